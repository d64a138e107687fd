-- Recomputes each booking that has a new event, a new cancellation or a new schedule.
WITH records AS (
  SELECT
    source_table, booking_id, customer_id, flight_id, route_id, seat_number, aircraft_type, booking_status,
    fare_amount, currency, event_timestamp, revision, MIN(arrived_at) AS first_arrival
  FROM {{ ref('judged_bookings') }}
  WHERE faults = ''
  {% if is_incremental() %}
    AND booking_id IN (
      SELECT booking_id FROM {{ ref('judged_bookings') }} WHERE arrived_at >= '{{ var('since') }}'
      UNION ALL
      SELECT booking_id FROM {{ ref('judged_cancellations') }} WHERE arrived_at >= '{{ var('since') }}'
      UNION ALL
      SELECT booking_id
      FROM {{ this }}
      WHERE flight_id IN (SELECT flight_id FROM {{ ref('stg_flights') }} WHERE first_arrival >= '{{ var('since') }}')
    )
  {% endif %}
  GROUP BY 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12
),

winners AS (
  SELECT *, DATE(MIN(event_timestamp) OVER (PARTITION BY booking_id, fare_amount, currency)) AS sale_date
  FROM records
  QUALIFY ROW_NUMBER() OVER (
    PARTITION BY booking_id ORDER BY IFNULL(revision, 0) DESC, event_timestamp DESC, first_arrival DESC
  ) = 1
),

cancellations AS (
  SELECT booking_id, MAX(event_timestamp) AS cancelled_at
  FROM {{ ref('judged_cancellations') }}
  WHERE faults = ''
  GROUP BY booking_id
)

SELECT
  winners.* REPLACE (IF(cancellations.cancelled_at IS NULL, winners.booking_status, 'CANCELLED') AS booking_status),
  cancellations.cancelled_at,
  COALESCE(flights.flight_date, DATE(winners.event_timestamp)) AS flight_date,
  cancellations.cancelled_at IS NULL AND winners.booking_status IN ('CONFIRMED', 'CHECKED_IN') AS is_sold
FROM winners
LEFT JOIN cancellations
  ON winners.booking_id = cancellations.booking_id AND winners.event_timestamp <= cancellations.cancelled_at
LEFT JOIN {{ ref('stg_flights') }} AS flights ON winners.flight_id = flights.flight_id
