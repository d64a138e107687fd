SELECT
  TRIM(booking_id) AS booking_id,
  event_timestamp,
  ingestion_timestamp AS arrived_at,
  CONCAT(
    IF(TRIM(booking_id) != '', '', 'MISSING_BOOKING_ID '),
    IF(event_timestamp <= TIMESTAMP_ADD(ingestion_timestamp, INTERVAL 24 HOUR), '', 'INVALID_EVENT_TIMESTAMP ')
  ) AS faults
FROM {{ source('bronze', 'raw_cancellations') }}
