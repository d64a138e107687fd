sources:
  - name: bronze
    schema: offvia_bronze
    tables:
      - {name: raw_flight_bookings, config: {event_time: ingestion_timestamp}}
      - {name: raw_booking_events, config: {event_time: ingested_at}}
      - {name: raw_booking_messages, config: {event_time: publish_time}}
      - {name: raw_cancellations}
      - {name: raw_flights}
      - {name: ref_aircraft}
      - {name: ref_airports}
      - {name: ref_fx_rates}
