-- Each flight with a sale has a capacity, from its schedule or an aircraft type. Without one it cannot be overbooked.
SELECT
  bookings.flight_date AS business_date,
  bookings.flight_id
FROM {{ silver.stg_flight_bookings }} AS bookings
LEFT JOIN {{ silver.stg_flights }} AS flights
  ON bookings.flight_id = flights.flight_id AND flights.flight_date IN UNNEST(pending_dates)
LEFT JOIN {{ silver.ref_aircraft }} AS aircraft ON bookings.aircraft_type = aircraft.aircraft_type
WHERE bookings.flight_date IN UNNEST(pending_dates) AND bookings.is_sold
GROUP BY bookings.flight_date, bookings.flight_id
HAVING COUNT(COALESCE(flights.seat_capacity, aircraft.max_seats)) = 0
