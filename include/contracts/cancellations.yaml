kind: entity
description: Cancellations. They have no state of their own, and bookings read them.
owner: revenue-accounting
key: [booking_id]
columns:
  booking_id: {type: STRING, description: The booking that was cancelled.}
  reason: {type: STRING, description: Why.}
  event_timestamp: {type: TIMESTAMP, required: true, description: When it was cancelled.}
rules:
  FUTURE_EVENT_TIMESTAMP: TIMESTAMP_DIFF(event_timestamp, arrived_at, MICROSECOND) <= 86400000000
