SELECT 'bookings' AS entity, booking_id AS row_key, arrived_at, faults FROM {{ ref('judged_bookings') }} WHERE faults != ''
UNION ALL
SELECT 'flights', flight_id, arrived_at, faults FROM {{ ref('judged_flights') }} WHERE faults != ''
UNION ALL
SELECT 'cancellations', booking_id, arrived_at, faults FROM {{ ref('judged_cancellations') }} WHERE faults != ''
