kind: gold
description: One row a scheduled flight, sold or not.
owner: revenue-accounting
key: [flight_date, flight_id]
date: flight_date
cluster_by: [carrier_code, origin_airport, destination_airport]
updated_at: transformed_at
columns:
  flight_date: {type: DATE, term: flight date, description: The UTC date of departure.}
  flight_id: {type: STRING, description: Names one departure.}
  carrier_code: {type: STRING, description: The operating carrier.}
  flight_number: {type: STRING, description: The number that passengers see.}
  origin_airport: {type: STRING, description: Where it departs.}
  destination_airport: {type: STRING, description: Where it lands.}
  aircraft_model: {type: STRING, description: The planned aircraft.}
  seat_capacity: {type: INT64, description: "Seats for sale, if known."}
  total_passengers_booked: {type: INT64, term: sold booking, description: Sold bookings.}
  seat_occupancy_percentage: {type: NUMERIC, term: occupancy, description: "Sold bookings per 100 seats, or NULL without a capacity."}
  total_gross_revenue: {type: NUMERIC, term: gross revenue, description: "Sold fares in USD, each rounded to cents and then summed."}
  average_ticket_price: {type: NUMERIC, description: "Revenue per sold booking in USD, or NULL without a sale."}
  route_performance_tier: {type: STRING, description: "HIGH_PROFIT from 85% occupancy, BREAK_EVEN from 60%, else UNDERPERFORMING."}
