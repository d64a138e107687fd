kind: reference
description: Airports by IATA code.
owner: network-planning
key: [iata_code]
columns:
  iata_code: {type: STRING, upper: true, description: Three letters.}
  airport_name: {type: STRING, description: The airport's name.}
  city: {type: STRING, description: The city that it serves.}
  country: {type: STRING, description: Its country.}
