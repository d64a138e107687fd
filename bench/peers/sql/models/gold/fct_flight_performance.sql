WITH sales AS (
  SELECT flight_id, SUM(bookings) AS passengers, SUM(fares) AS fares, SUM(revenue) AS revenue
  FROM {{ ref('flight_sales') }}
  GROUP BY flight_id
),

flights AS (
  SELECT
    flight_date, flight_id, carrier_code, flight_number, origin_airport, destination_airport, aircraft_model,
    seat_capacity,
    IFNULL(passengers, 0) AS total_passengers_booked,
    ROUND(CAST(CAST(100 * IFNULL(passengers, 0) AS NUMERIC) / seat_capacity AS NUMERIC), 2) AS seat_occupancy_percentage,
    IFNULL(revenue, 0) AS total_gross_revenue,
    ROUND(CAST(CAST(revenue AS NUMERIC) / fares AS NUMERIC), 2) AS average_ticket_price
  FROM {{ ref('stg_flights') }}
  LEFT JOIN sales USING (flight_id)
)

SELECT
  *,
  CASE
    WHEN seat_occupancy_percentage >= 85 THEN 'HIGH_PROFIT'
    WHEN seat_occupancy_percentage >= 60 THEN 'BREAK_EVEN'
    ELSE 'UNDERPERFORMING'
  END AS route_performance_tier,
  CURRENT_TIMESTAMP() AS transformed_at
FROM flights
