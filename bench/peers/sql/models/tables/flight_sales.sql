-- One pass over the sold bookings serves both facts and most checks.
SELECT
  sold.flight_date,
  sold.flight_id,
  sold.route_id,
  COUNT(*) AS bookings,
  COUNT(sold.fare_usd) AS fares,
  SUM(sold.fare_usd) AS revenue,
  MIN(aircraft.max_seats) AS aircraft_seats,
  COUNT(sold.seat_number) - COUNT(DISTINCT UPPER(sold.seat_number)) AS seats_sold_again,
  MAX(DATE_DIFF(sold.sale_date, sold.rate_date, DAY)) AS oldest_rate_days
FROM {{ ref('sold_bookings') }} AS sold
LEFT JOIN {{ source('bronze', 'ref_aircraft') }} AS aircraft ON sold.aircraft_type = aircraft.aircraft_type
GROUP BY 1, 2, 3
