[
  "raw_flight_bookings", "raw_booking_events", "raw_booking_messages", "raw_cancellations", "raw_flights",
  "ref_aircraft", "ref_airports", "ref_fx_rates",
].forEach((name) => declare({ schema: "offvia_bronze", name }));
