-- No flight has more sold bookings than its capacity plus overbooking_allowance.
-- Without a scheduled capacity, the smallest known one among the bookings' aircraft types counts.
SELECT
  bookings.flight_date AS business_date,
  bookings.flight_id,
  COUNT(*) AS sold,
  COALESCE(MIN(flights.seat_capacity), MIN(aircraft.max_seats)) AS capacity
FROM {{ silver.stg_flight_bookings }} AS bookings
LEFT JOIN {{ silver.stg_flights }} AS flights
  ON bookings.flight_id = flights.flight_id AND flights.flight_date IN UNNEST(pending_dates)
LEFT JOIN {{ silver.ref_aircraft }} AS aircraft ON bookings.aircraft_type = aircraft.aircraft_type
WHERE bookings.flight_date IN UNNEST(pending_dates) AND bookings.is_sold
GROUP BY bookings.flight_date, bookings.flight_id
HAVING sold - {{ value("overbooking_allowance") }} > capacity
