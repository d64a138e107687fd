SELECT
  sales.flight_date,
  sales.route_id,
  routes.origin_city,
  routes.destination_city,
  SUM(sales.bookings) AS total_confirmed_bookings,
  SUM(sales.revenue) AS total_gross_revenue,
  ROUND(CAST(CAST(SUM(sales.revenue) AS NUMERIC) / SUM(sales.fares) AS NUMERIC), 2) AS average_ticket_fare,
  CURRENT_TIMESTAMP() AS gold_updated_at
FROM {{ ref('flight_sales') }} AS sales
LEFT JOIN {{ ref('dim_flight_routes') }} AS routes ON sales.route_id = routes.route_id
GROUP BY 1, 2, 3, 4
