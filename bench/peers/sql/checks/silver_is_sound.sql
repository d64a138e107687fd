-- The checks that stop a publication, in one job.
SELECT 'silver_keys' AS check_name, booking_id AS offender
FROM {{ ref('stg_flight_bookings') }}
GROUP BY booking_id
HAVING COUNT(*) > 1 OR booking_id IS NULL
UNION ALL
SELECT 'silver_keys', flight_id FROM {{ ref('stg_flights') }} GROUP BY flight_id HAVING COUNT(*) > 1 OR flight_id IS NULL
UNION ALL
SELECT 'fx_rate_known', flight_id FROM {{ ref('flight_sales') }} WHERE fares < bookings
UNION ALL
SELECT 'no_overbooking', flight_id
FROM {{ ref('flight_sales') }}
LEFT JOIN {{ ref('stg_flights') }} USING (flight_id)
GROUP BY flight_id
HAVING SUM(bookings) > COALESCE(MIN(seat_capacity), MIN(aircraft_seats))
UNION ALL
SELECT 'row_accounting', 'bookings'
FROM (
  SELECT ingestion_timestamp AS arrived_at, 1 AS copies FROM {{ source('bronze', 'raw_flight_bookings') }}
  UNION ALL
  SELECT ingested_at, 1 FROM {{ source('bronze', 'raw_booking_events') }}
  UNION ALL
  SELECT publish_time, 1 FROM {{ source('bronze', 'raw_booking_messages') }}
  UNION ALL
  SELECT arrived_at, -1 FROM {{ ref('judged_bookings') }}
)
WHERE arrived_at >= '{{ var('since') }}'
GROUP BY DATE(arrived_at)
HAVING SUM(copies) != 0
