SELECT
  routes.route_id,
  LEFT(routes.route_id, 3) AS origin_iata,
  origin.airport_name AS origin_airport_name,
  origin.city AS origin_city,
  origin.country AS origin_country,
  RIGHT(routes.route_id, 3) AS destination_iata,
  destination.airport_name AS destination_airport_name,
  destination.city AS destination_city,
  destination.country AS destination_country
FROM (
  SELECT route_id FROM {{ ref('stg_flight_bookings') }}
  UNION DISTINCT
  SELECT route_id FROM {{ ref('stg_flights') }}
) AS routes
LEFT JOIN {{ source('bronze', 'ref_airports') }} AS origin ON LEFT(routes.route_id, 3) = origin.iata_code
LEFT JOIN {{ source('bronze', 'ref_airports') }} AS destination ON RIGHT(routes.route_id, 3) = destination.iata_code
