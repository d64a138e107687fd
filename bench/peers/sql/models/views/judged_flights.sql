SELECT
  *,
  CONCAT(
    IF(flight_id IS NULL, 'MISSING_FLIGHT_ID ', ''),
    IF(departure_scheduled_time IS NULL, 'MISSING_DEPARTURE_SCHEDULED_TIME ', ''),
    IF(event_timestamp <= TIMESTAMP_ADD(arrived_at, INTERVAL 24 HOUR), '', 'INVALID_EVENT_TIMESTAMP '),
    IF(REGEXP_CONTAINS(CONCAT(origin_airport, '-', destination_airport), r'^[A-Z]{3}-[A-Z]{3}$'), '', 'INVALID_ROUTE '),
    IF(seat_capacity <= 0, 'INVALID_CAPACITY ', '')
  ) AS faults
FROM (
  SELECT
    NULLIF(TRIM(flight_id), '') AS flight_id,
    NULLIF(TRIM(carrier_code), '') AS carrier_code,
    NULLIF(TRIM(flight_number), '') AS flight_number,
    UPPER(TRIM(origin_airport)) AS origin_airport,
    UPPER(TRIM(destination_airport)) AS destination_airport,
    NULLIF(TRIM(aircraft_model), '') AS aircraft_model,
    seat_capacity,
    departure_scheduled_time,
    event_timestamp,
    ingestion_timestamp AS arrived_at
  FROM {{ source('bronze', 'raw_flights') }}
)
