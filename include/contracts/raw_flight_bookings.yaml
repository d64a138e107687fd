kind: source
description: Booking events from the reservation system, as typed rows.
owner: reservations
feeds: bookings
arrival: ingestion_timestamp
fresh_within_hours: 24
columns:
  booking_id: {type: STRING, description: The booking that the event is about.}
  customer_id: {type: STRING, sensitivity: restricted, description: Who booked.}
  flight_id: {type: STRING, description: The departure that was booked.}
  route_id: {type: STRING, description: "Origin and destination, such as JFK-LHR."}
  seat_number: {type: STRING, description: "The seat, if one was chosen."}
  aircraft_type: {type: STRING, description: The aircraft that the booking expects.}
  booking_status: {type: STRING, description: The status after the event.}
  fare_amount: {type: NUMERIC, description: "The fare, in its currency."}
  currency: {type: STRING, description: The fare's currency.}
  event_timestamp: {type: TIMESTAMP, description: When it happened.}
  ingestion_timestamp: {type: TIMESTAMP, description: When the row arrived.}
