-- `lakehouse demo --incident` runs each file here, then the three DAGs for the arrival dates that it returns.
-- Two quiet weeks: three flights a day, each booked a few days ahead, by the reservation system or on the web.
CREATE TEMP TABLE flights AS
SELECT
  route.*,
  departs,
  CONCAT('OF-', route.number, '-', FORMAT_DATE('%m%d', departs)) AS flight_id
FROM UNNEST(GENERATE_DATE_ARRAY('2026-10-13', '2026-11-02')) AS departs
CROSS JOIN (
  SELECT '101' AS number, 'JFK' AS origin, 'LHR' AS destination, 'B787-9' AS aircraft, 290 AS seats, 620 AS fare
  UNION ALL SELECT '202', 'LAX', 'NRT', 'A350-900', 325, 480
  UNION ALL SELECT '302', 'SFO', 'SEA', 'A320-200', 180, 140
) AS route;

CREATE TEMP TABLE bookings AS
SELECT
  flights.*,
  seat,
  CONCAT('BK-', FORMAT_DATE('%m%d', departs), '-', number, '-', CAST(seat AS STRING)) AS booking_id,
  CAST(fare + MOD(seat * 37, 90) AS NUMERIC) AS price,
  TIMESTAMP_ADD(TIMESTAMP(DATE_SUB(departs, INTERVAL 1 + MOD(seat, 3) DAY)), INTERVAL 360 + seat * 9 MINUTE) AS booked_at
FROM flights
CROSS JOIN UNNEST(GENERATE_ARRAY(1, 110)) AS seat
WHERE seat <= 70 + MOD(EXTRACT(DAY FROM departs) * 11 + fare, 29) + IF(EXTRACT(DAYOFWEEK FROM departs) IN (1, 6), 12, 0);

IF NOT EXISTS (SELECT 1 FROM {{ bronze.raw_flights }} WHERE flight_id = 'OF-101-1013') THEN
  BEGIN TRANSACTION;

  INSERT INTO {{ bronze.ref_fx_rates }} (rate_date, currency, usd_per_unit)
  SELECT rate_date, 'GBP', NUMERIC '1.25' FROM UNNEST(GENERATE_DATE_ARRAY('2026-10-10', '2026-10-31', INTERVAL 7 DAY)) AS rate_date;

  INSERT INTO {{ bronze.raw_flights }} (
    flight_id, carrier_code, flight_number, origin_airport, destination_airport, aircraft_model, seat_capacity,
    departure_scheduled_time, event_timestamp, ingestion_timestamp
  )
  SELECT
    flight_id, 'OF', number, origin, destination, aircraft, seats,
    TIMESTAMP_ADD(TIMESTAMP(departs), INTERVAL 18 HOUR),
    TIMESTAMP(DATE_SUB(departs, INTERVAL 3 DAY)),
    TIMESTAMP(DATE_SUB(departs, INTERVAL 3 DAY))
  FROM flights;

  -- Every twentieth event is delivered twice.
  INSERT INTO {{ bronze.raw_flight_bookings }} (
    booking_id, customer_id, flight_id, route_id, seat_number, aircraft_type, booking_status, fare_amount, currency,
    event_timestamp, ingestion_timestamp
  )
  SELECT
    booking_id, CONCAT('CUST-', number, CAST(seat AS STRING)), flight_id, CONCAT(origin, '-', destination),
    CONCAT(CAST(seat AS STRING), 'A'), aircraft, 'CONFIRMED', price, IF(number = '101' AND MOD(seat, 10) = 1, 'GBP', 'USD'),
    booked_at, TIMESTAMP_ADD(booked_at, INTERVAL 2 * delivery SECOND)
  FROM bookings
  CROSS JOIN UNNEST([1, 2]) AS delivery
  WHERE MOD(seat, 4) != 0 AND (delivery = 1 OR MOD(seat, 20) = 7);

  -- The web shop falls silent after 27 October.
  INSERT INTO {{ bronze.raw_booking_events }} (raw_payload, ingested_at, source_system)
  SELECT
    TO_JSON_STRING(STRUCT(
      booking_id AS booking_id, CONCAT('CUST-', number, CAST(seat AS STRING)) AS passenger_id, flight_id AS flight_id,
      origin AS origin_airport, destination AS destination_airport, 'CONFIRMED' AS booking_status,
      price AS total_amount, 'USD' AS currency, booked_at AS booking_timestamp
    )),
    TIMESTAMP_ADD(booked_at, INTERVAL 3 SECOND),
    'web'
  FROM bookings
  WHERE MOD(seat, 4) = 0 AND booked_at < '2026-10-28';

  COMMIT TRANSACTION;
END IF;

SELECT DATE '2026-10-10' AS first_date, DATE '2026-10-23' AS last_date;
