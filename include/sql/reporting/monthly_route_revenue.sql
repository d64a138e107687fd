-- Sold bookings and their fares in USD, by month and route.
-- Owner: revenue-accounting
SELECT
  route_id,
  DATE_TRUNC(flight_date, MONTH) AS flight_month,
  SUM(total_confirmed_bookings) AS sold_bookings,
  SUM(total_gross_revenue) AS gross_revenue
FROM {{ gold.fact_daily_flight_revenue }}
GROUP BY route_id, flight_month
