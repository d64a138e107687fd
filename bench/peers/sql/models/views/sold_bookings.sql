SELECT
  bookings.*,
  rates.rate_date,
  CAST(ROUND(bookings.fare_amount * IF(bookings.currency = 'USD', 1, rates.usd_per_unit), 2) AS NUMERIC) AS fare_usd
FROM {{ ref('stg_flight_bookings') }} AS bookings
LEFT JOIN {{ ref('daily_rates') }} AS rates ON bookings.currency = rates.currency AND bookings.sale_date = rates.sale_date
WHERE bookings.is_sold
