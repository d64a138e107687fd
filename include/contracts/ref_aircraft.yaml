kind: reference
description: Seats by aircraft type, for flights whose schedule gives no capacity.
owner: network-planning
key: [aircraft_type]
columns:
  aircraft_type: {type: STRING, description: As bookings name it.}
  max_seats: {type: INT64, description: The most seats that it has.}
