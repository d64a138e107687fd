kind: source
description: Cancellations from customer service.
owner: reservations
feeds: cancellations
arrival: ingestion_timestamp
columns:
  booking_id: {type: STRING, description: The booking that was cancelled.}
  reason: {type: STRING, description: Why.}
  event_timestamp: {type: TIMESTAMP, description: When it was cancelled.}
  ingestion_timestamp: {type: TIMESTAMP, description: When the row arrived.}
