-- The checks that only warn, in one job.
WITH flights AS (
  SELECT
    sales.flight_id,
    CONCAT(
      IF(COALESCE(schedule.seat_capacity, sales.aircraft_seats) IS NULL, 'capacity_known ', ''),
      IF(origin.iata_code IS NULL OR destination.iata_code IS NULL, 'airport_known ', ''),
      IF(sales.route_id != schedule.route_id, 'route_matches_flight ', ''),
      IF(sales.seats_sold_again > 0, 'seat_sold_once ', ''),
      IF(sales.oldest_rate_days > 7, 'fx_rate_fresh ', '')
    ) AS failed
  FROM {{ ref('flight_sales') }} AS sales
  LEFT JOIN {{ ref('stg_flights') }} AS schedule ON sales.flight_id = schedule.flight_id
  LEFT JOIN {{ source('bronze', 'ref_airports') }} AS origin ON LEFT(sales.route_id, 3) = origin.iata_code
  LEFT JOIN {{ source('bronze', 'ref_airports') }} AS destination ON RIGHT(sales.route_id, 3) = destination.iata_code
),

days AS (
  SELECT source_table, DATE(arrived_at) AS arrival_date, COUNT(*) AS delivered, COUNTIF(faults != '') AS rejected
  FROM {{ ref('judged_bookings') }}
  WHERE arrived_at >= TIMESTAMP_SUB(TIMESTAMP '{{ var('since') }}', INTERVAL 7 DAY)
  GROUP BY 1, 2
),

sources AS (
  SELECT
    source_table,
    CONCAT(
      IF(100 * rejected > 5 * delivered, 'quarantine_rate ', ''),
      IF(delivered / AVG(delivered) OVER week NOT BETWEEN 0.2 AND 5, 'unusual_volume ', ''),
      IF(DATE_DIFF(DATE '{{ var('until') }}', MAX(arrival_date) OVER (PARTITION BY source_table), DAY) > 1, 'stale_source ', '')
    ) AS failed
  FROM days
  WINDOW week AS (PARTITION BY source_table ORDER BY arrival_date ROWS BETWEEN 7 PRECEDING AND 1 PRECEDING)
)

SELECT flight_id AS offender, failed FROM flights WHERE failed != ''
UNION ALL
SELECT source_table, failed FROM sources WHERE failed != ''
