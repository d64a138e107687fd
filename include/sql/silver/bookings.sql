-- `winners` has the winning record of each booking to recompute, and `records` has all of their records.
WITH cancellations AS (
  SELECT
    booking_id,
    MAX(event_timestamp) AS cancelled_at
  FROM {{ silver.records_cancellations }}
  WHERE booking_id IN (SELECT winners.booking_id FROM winners)
  GROUP BY booking_id
),

-- A check-in repeats the fare, and must not re-price it.
sales AS (
  SELECT
    booking_id,
    fare_amount,
    currency,
    MIN(DATE(event_timestamp)) AS sale_date
  FROM records
  GROUP BY booking_id, fare_amount, currency
),

bookings AS (
  SELECT
    winners.* REPLACE (IF(cancellations.cancelled_at IS NULL, winners.booking_status, 'CANCELLED') AS booking_status),
    sales.sale_date,
    cancellations.cancelled_at,
    COALESCE(flights.flight_date, DATE(winners.event_timestamp)) AS flight_date
  FROM winners
  LEFT JOIN cancellations
    ON winners.booking_id = cancellations.booking_id AND winners.event_timestamp <= cancellations.cancelled_at
  LEFT JOIN sales
    ON
      winners.booking_id = sales.booking_id
      AND winners.fare_amount = sales.fare_amount
      AND winners.currency = sales.currency
  LEFT JOIN {{ silver.stg_flights }} AS flights ON winners.flight_id = flights.flight_id
)

SELECT
  *,
  booking_status IN ('CONFIRMED', 'CHECKED_IN') AS is_sold
FROM bookings
