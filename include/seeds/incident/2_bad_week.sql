-- A week in which things go wrong. docs/runbook.md walks through it.
IF NOT EXISTS (SELECT 1 FROM {{ bronze.raw_flight_bookings }} WHERE booking_id = 'BK-GROUP-1') THEN
  BEGIN TRANSACTION;

  -- 24 October: a retry storm delivers the day before again, four times.
  INSERT INTO {{ bronze.raw_flight_bookings }} (
    booking_id, customer_id, flight_id, route_id, seat_number, aircraft_type, booking_status, fare_amount, currency,
    event_timestamp, ingestion_timestamp
  )
  SELECT
    booking_id, customer_id, flight_id, route_id, seat_number, aircraft_type, booking_status, fare_amount, currency,
    event_timestamp, TIMESTAMP_ADD(TIMESTAMP '2026-10-24 03:00:00', INTERVAL retry * retry MINUTE)
  FROM {{ bronze.raw_flight_bookings }}
  CROSS JOIN UNNEST([1, 2, 3, 4]) AS retry
  WHERE DATE(ingestion_timestamp) = '2026-10-23';

  -- 24 October: three cancellations, a flight that is put off by a day, a fare that is corrected, and a late rate.
  INSERT INTO {{ bronze.raw_cancellations }} (booking_id, reason, event_timestamp, ingestion_timestamp)
  SELECT booking_id, 'changed plans', TIMESTAMP '2026-10-24 09:00:00', TIMESTAMP '2026-10-24 09:00:04'
  FROM UNNEST(['BK-1024-101-2', 'BK-1024-101-5', 'BK-1024-202-9']) AS booking_id;

  INSERT INTO {{ bronze.raw_flights }} (
    flight_id, carrier_code, flight_number, origin_airport, destination_airport, aircraft_model, seat_capacity,
    departure_scheduled_time, event_timestamp, ingestion_timestamp
  )
  VALUES (
    'OF-302-1024', 'OF', '302', 'SFO', 'SEA', 'A320-200', 180,
    TIMESTAMP '2026-10-25 07:00:00', TIMESTAMP '2026-10-24 11:00:00', TIMESTAMP '2026-10-24 11:00:02'
  );

  INSERT INTO {{ bronze.raw_flight_bookings }} (
    booking_id, customer_id, flight_id, route_id, seat_number, aircraft_type, booking_status, fare_amount, currency,
    event_timestamp, ingestion_timestamp
  )
  VALUES (
    'BK-1024-202-3', 'CUST-2023', 'OF-202-1024', 'LAX-NRT', '3A', 'A350-900', 'CONFIRMED', NUMERIC '549.50', 'USD',
    TIMESTAMP '2026-10-24 10:00:00', TIMESTAMP '2026-10-24 10:00:02'
  );

  INSERT INTO {{ bronze.ref_fx_rates }} (rate_date, currency, usd_per_unit)
  VALUES (DATE '2026-10-22', 'GBP', NUMERIC '1.2731');

  -- 26 October: a release sends 40 fares with the wrong sign, and cuts three payloads short.
  INSERT INTO {{ bronze.raw_flight_bookings }} (
    booking_id, customer_id, flight_id, route_id, aircraft_type, booking_status, fare_amount, currency,
    event_timestamp, ingestion_timestamp
  )
  SELECT
    CONCAT('BK-SIGN-', CAST(n AS STRING)), CONCAT('CUST-7', CAST(n AS STRING)), 'OF-202-1027', 'LAX-NRT', 'A350-900',
    'CONFIRMED', CAST(-480 - n AS NUMERIC), 'USD', booked_at, TIMESTAMP_ADD(booked_at, INTERVAL 2 SECOND)
  FROM (
    SELECT n, TIMESTAMP_ADD(TIMESTAMP '2026-10-26 14:00:00', INTERVAL n MINUTE) AS booked_at
    FROM UNNEST(GENERATE_ARRAY(1, 40)) AS n
  );

  INSERT INTO {{ bronze.raw_booking_events }} (raw_payload, ingested_at, source_system)
  SELECT CONCAT('{"booking_id": "BK-CUT-', CAST(n AS STRING), '", "passenger_id": "CU'), TIMESTAMP '2026-10-26 14:30:00', 'web'
  FROM UNNEST([1, 2, 3]) AS n;

  -- 25 October: a group booking runs wild, and brings a flight with 180 seats to 400 passengers.
  INSERT INTO {{ bronze.raw_flight_bookings }} (
    booking_id, customer_id, flight_id, route_id, aircraft_type, booking_status, fare_amount, currency,
    event_timestamp, ingestion_timestamp
  )
  SELECT
    CONCAT('BK-GROUP-', CAST(n AS STRING)), 'CUST-900', 'OF-302-1026', 'SFO-SEA', 'A320-200', 'CONFIRMED', NUMERIC '99', 'USD',
    TIMESTAMP '2026-10-25 16:00:00', TIMESTAMP '2026-10-25 16:00:05'
  FROM UNNEST(GENERATE_ARRAY(1, 400)) AS n
  WHERE n <= 400 - (
    SELECT COUNT(DISTINCT booking_id)
    FROM (
      SELECT booking_id, flight_id FROM {{ bronze.raw_flight_bookings }}
      UNION ALL
      SELECT JSON_VALUE(raw_payload, '$.booking_id'), JSON_VALUE(raw_payload, '$.flight_id')
      FROM {{ bronze.raw_booking_events }}
    )
    WHERE flight_id = 'OF-302-1026'
  );

  COMMIT TRANSACTION;
END IF;

SELECT DATE '2026-10-24' AS first_date, DATE '2026-10-30' AS last_date;
