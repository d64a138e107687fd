-- Each delivery of a booking event, parsed, with the reasons to reject it. Arrival days are replaced whole.
WITH payloads AS (
  SELECT
    *,
    IF(JSON_TYPE(SAFE.PARSE_JSON(raw_record, wide_number_mode => 'round')) = 'object', raw_record, NULL) AS payload
  FROM (
    SELECT 'raw_booking_events' AS source_table, ingested_at AS arrived_at, raw_payload AS raw_record
    FROM {{ source('bronze', 'raw_booking_events') }}
    UNION ALL
    SELECT 'raw_booking_messages', publish_time, data FROM {{ source('bronze', 'raw_booking_messages') }}
  )
),

deliveries AS (
  SELECT
    source_table,
    arrived_at,
    JSON_VALUE(payload, '$.booking_id') AS booking_id,
    JSON_VALUE(payload, '$.passenger_id') AS customer_id,
    JSON_VALUE(payload, '$.flight_id') AS flight_id,
    CONCAT(
      TRIM(JSON_VALUE(payload, '$.origin_airport')), '-', TRIM(JSON_VALUE(payload, '$.destination_airport'))
    ) AS route_id,
    JSON_VALUE(payload, '$.seat_number') AS seat_number,
    JSON_VALUE(payload, '$.aircraft_type') AS aircraft_type,
    JSON_VALUE(payload, '$.booking_status') AS booking_status,
    JSON_VALUE(payload, '$.currency') AS currency,
    SAFE_CAST(JSON_VALUE(payload, '$.total_amount') AS NUMERIC) AS fare_amount,
    SAFE_CAST(JSON_VALUE(payload, '$.booking_timestamp') AS TIMESTAMP) AS event_timestamp,
    JSON_VALUE(payload, '$.total_amount') AS fare_text,
    JSON_VALUE(payload, '$.revision') AS revision_text,
    payload IS NULL AS malformed,
    raw_record
  FROM payloads
  UNION ALL
  SELECT
    'raw_flight_bookings', ingestion_timestamp, booking_id, customer_id, flight_id, route_id, seat_number,
    aircraft_type, booking_status, currency, fare_amount, event_timestamp, NULL, NULL, FALSE, NULL
  FROM {{ source('bronze', 'raw_flight_bookings') }}
),

cleaned AS (
  SELECT
    * REPLACE (
      NULLIF(TRIM(booking_id), '') AS booking_id,
      NULLIF(TRIM(customer_id), '') AS customer_id,
      NULLIF(TRIM(flight_id), '') AS flight_id,
      UPPER(TRIM(route_id)) AS route_id,
      NULLIF(TRIM(seat_number), '') AS seat_number,
      NULLIF(TRIM(aircraft_type), '') AS aircraft_type,
      UPPER(TRIM(booking_status)) AS booking_status,
      UPPER(TRIM(currency)) AS currency
    ),
    SAFE_CAST(revision_text AS INT64) AS revision
  FROM deliveries
),

judged AS (
  SELECT
    *,
    IF(malformed, 'MALFORMED_PAYLOAD ', CONCAT(
      IF(booking_id IS NULL, 'MISSING_BOOKING_ID ', ''),
      IF(customer_id IS NULL, 'MISSING_CUSTOMER_ID ', ''),
      IF(flight_id IS NULL, 'MISSING_FLIGHT_ID ', ''),
      IF(event_timestamp IS NULL, 'MISSING_EVENT_TIMESTAMP ', ''),
      IF(fare_text IS NOT NULL AND fare_amount IS NULL OR fare_amount >= 1000000000, 'INVALID_FARE ', ''),
      IF(revision_text IS NOT NULL AND revision IS NULL, 'INVALID_REVISION ', ''),
      IF(fare_amount > 0 OR booking_status = 'CANCELLED' AND IFNULL(fare_amount, 0) = 0, '', 'NEGATIVE_OR_ZERO_FARE '),
      IF(event_timestamp > TIMESTAMP_ADD(arrived_at, INTERVAL 24 HOUR), 'FUTURE_EVENT_TIMESTAMP ', ''),
      IF(booking_status IN ('CONFIRMED', 'CHECKED_IN', 'PENDING', 'CANCELLED'), '', 'UNKNOWN_STATUS '),
      IF(currency IN ('USD', 'EUR', 'GBP'), '', 'UNKNOWN_CURRENCY '),
      IF(REGEXP_CONTAINS(route_id, r'^[A-Z]{3}-[A-Z]{3}$'), '', 'INVALID_ROUTE ')
    )) AS faults
  FROM cleaned
)

SELECT * EXCEPT (fare_text, revision_text, malformed, raw_record), IF(faults = '', NULL, raw_record) AS raw_record
FROM judged
