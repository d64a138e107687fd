-- One row for each delivery. `payload` is NULL unless the source's text is a JSON object.
-- The columns under the contract's `cast` stay text here: the engine types them, and quarantines what does not parse.
SELECT
  delivery,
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
  {{ json_text("total_amount") }} AS fare_amount,
  {{ json_text("booking_timestamp") }} AS event_timestamp,
  {{ json_text("revision") }} AS revision
FROM deliveries
