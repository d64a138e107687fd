-- Keys, signs and totals, in one job. It runs after gold is replaced.
SELECT 'route key' AS check_name FROM {{ ref('dim_flight_routes') }} GROUP BY route_id HAVING COUNT(*) > 1 OR route_id IS NULL
UNION ALL
SELECT 'revenue key or sign'
FROM {{ ref('fact_daily_flight_revenue') }}
GROUP BY flight_date, route_id
HAVING COUNT(*) > 1 OR flight_date IS NULL OR route_id IS NULL OR IFNULL(MIN(total_gross_revenue), -1) < 0
UNION ALL
SELECT 'flight key or sign'
FROM {{ ref('fct_flight_performance') }}
GROUP BY flight_date, flight_id
HAVING COUNT(*) > 1 OR flight_date IS NULL OR flight_id IS NULL OR IFNULL(MIN(total_gross_revenue), -1) < 0
UNION ALL
SELECT 'revenue_reconciles'
FROM (
  SELECT sales.flight_date, sales.revenue AS by_route, IF(flights.flight_id IS NULL, 0, sales.revenue) AS by_flight
  FROM {{ ref('flight_sales') }} AS sales
  LEFT JOIN {{ ref('stg_flights') }} AS flights ON sales.flight_id = flights.flight_id
  UNION ALL
  SELECT flight_date, -total_gross_revenue, 0 FROM {{ ref('fact_daily_flight_revenue') }}
  UNION ALL
  SELECT flight_date, 0, -total_gross_revenue FROM {{ ref('fct_flight_performance') }}
)
GROUP BY flight_date
HAVING ABS(SUM(by_route)) > 0.01 OR ABS(SUM(by_flight)) > 0.01
