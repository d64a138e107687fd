WITH records AS (
  SELECT
    flight_id, carrier_code, flight_number, origin_airport, destination_airport, aircraft_model, seat_capacity,
    departure_scheduled_time, event_timestamp, MIN(arrived_at) AS first_arrival
  FROM {{ ref('judged_flights') }}
  WHERE faults = ''
  {% if is_incremental() %}
    AND flight_id IN (SELECT flight_id FROM {{ ref('judged_flights') }} WHERE arrived_at >= '{{ var('since') }}')
  {% endif %}
  GROUP BY 1, 2, 3, 4, 5, 6, 7, 8, 9
)

SELECT *, CONCAT(origin_airport, '-', destination_airport) AS route_id, DATE(departure_scheduled_time) AS flight_date
FROM records
QUALIFY ROW_NUMBER() OVER (PARTITION BY flight_id ORDER BY event_timestamp DESC, first_arrival DESC) = 1
