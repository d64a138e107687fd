-- Each sold fare that is not in USD has one rate on or before its sale date. Add or correct it in ref_fx_rates.
SELECT
  bookings.flight_date AS business_date,
  bookings.booking_id,
  bookings.currency,
  bookings.sale_date,
  IF(rates.rate_date IS NULL, 'no rate', 'rates disagree') AS problem
FROM {{ silver.stg_flight_bookings }} AS bookings
LEFT JOIN {{ silver.ref_fx_rates }} AS rates
  ON bookings.currency = rates.currency AND bookings.sale_date BETWEEN rates.rate_date AND rates.last_date
WHERE
  bookings.flight_date IN UNNEST(pending_dates)
  AND bookings.is_sold
  AND bookings.currency != 'USD'
  AND rates.usd_per_unit IS NULL
