kind: source
description: Booking events from web and partner channels, as JSON text.
owner: reservations
feeds: bookings
arrival: ingested_at
fresh_within_hours: 24
duplicate_on: [raw_payload]
json_in: raw_payload
select: silver/booking_payload.sql
cast: [fare_amount, event_timestamp, revision]
columns:
  raw_payload: {type: STRING, sensitivity: restricted, description: The event as it was sent.}
  ingested_at: {type: TIMESTAMP, description: When the row arrived.}
  source_system: {type: STRING, description: The channel that sent it.}
  event_id: {type: STRING, description: The sender's id for the event.}
  message_published_at: {type: TIMESTAMP, description: When the sender published it.}
  schema_version: {type: STRING, description: The sender's version of the payload.}
  message_id: {type: STRING, description: The broker's id for this delivery.}
