kind: source
description: Booking events that a Pub/Sub subscription writes, in Pub/Sub's own columns.
owner: reservations
feeds: bookings
arrival: publish_time
duplicate_on: [data]
json_in: data
select: silver/booking_payload.sql
cast: [fare_amount, event_timestamp, revision]
columns:
  data: {type: STRING, sensitivity: restricted, description: The event as it was published.}
  publish_time: {type: TIMESTAMP, description: When Pub/Sub received it.}
  message_id: {type: STRING, description: Pub/Sub's id for the message.}
  subscription_name: {type: STRING, description: The subscription that wrote the row.}
  attributes: {type: STRING, sensitivity: restricted, description: "The message's attributes, as JSON."}
