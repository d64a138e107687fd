-- How full each carrier's routes are, by month. It shows no revenue.
-- Owner: network-planning
SELECT
  carrier_code,
  origin_airport,
  destination_airport,
  DATE_TRUNC(flight_date, MONTH) AS flight_month,
  COUNT(*) AS flights,
  SUM(total_passengers_booked) AS passengers,
  ROUND(AVG(seat_occupancy_percentage), 2) AS average_occupancy_percentage
FROM {{ gold.fct_flight_performance }}
GROUP BY carrier_code, origin_airport, destination_airport, flight_month
