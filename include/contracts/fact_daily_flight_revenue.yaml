kind: gold
description: One row a flight date and route with a sale.
owner: revenue-accounting
key: [flight_date, route_id]
date: flight_date
cluster_by: [route_id]
updated_at: gold_updated_at
columns:
  flight_date: {type: DATE, term: flight date, description: The UTC date of departure.}
  route_id: {type: STRING, term: route, description: The route that was booked.}
  origin_city: {type: STRING, description: NULL if the airport is unknown.}
  destination_city: {type: STRING, description: NULL if the airport is unknown.}
  total_confirmed_bookings: {type: INT64, term: sold booking, description: Sold bookings.}
  total_gross_revenue: {type: NUMERIC, term: gross revenue, description: "Their fares in USD, each rounded to cents and then summed."}
  average_ticket_fare: {type: NUMERIC, description: "Revenue per sold booking, in USD."}
