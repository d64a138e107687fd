kind: source
description: Schedule events, one each time that a departure is planned or changed.
owner: network-planning
feeds: flights
arrival: ingestion_timestamp
columns:
  flight_id: {type: STRING, description: Names one departure.}
  carrier_code: {type: STRING, description: The operating carrier.}
  flight_number: {type: STRING, description: The number that passengers see.}
  origin_airport: {type: STRING, description: Where it departs.}
  destination_airport: {type: STRING, description: Where it lands.}
  aircraft_model: {type: STRING, description: The planned aircraft.}
  seat_capacity: {type: INT64, description: Seats for sale.}
  departure_scheduled_time: {type: TIMESTAMP, description: When it should depart.}
  event_timestamp: {type: TIMESTAMP, description: When the schedule was set.}
  ingestion_timestamp: {type: TIMESTAMP, description: When the row arrived.}
