-- No fare is converted at a rate that was more than fx_rate_max_age_days old on its sale date.
SELECT
  bookings.flight_date AS business_date,
  bookings.currency,
  rates.rate_date,
  COUNT(*) AS fares
FROM {{ silver.stg_flight_bookings }} AS bookings
INNER JOIN {{ silver.ref_fx_rates }} AS rates
  ON bookings.currency = rates.currency AND bookings.sale_date BETWEEN rates.rate_date AND rates.last_date
WHERE
  bookings.flight_date IN UNNEST(pending_dates)
  AND bookings.is_sold
  AND DATE_DIFF(bookings.sale_date, rates.rate_date, DAY) > {{ value("fx_rate_max_age_days") }}
GROUP BY bookings.flight_date, bookings.currency, rates.rate_date
