SELECT
  *,
  CONCAT(origin_airport, '-', destination_airport) AS route_id,
  DATE(departure_scheduled_time) AS flight_date
FROM winners
