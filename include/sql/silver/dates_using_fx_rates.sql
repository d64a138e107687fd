-- `changed` has the old and the new form of each rate that changed. A new rate also shortens the one before it,
-- which alone re-prices nothing.
WITH repriced AS (
  SELECT
    currency,
    rate_date,
    MAX(last_date) AS last_date
  FROM changed
  GROUP BY currency, rate_date, usd_per_unit
  HAVING COUNT(*) = 1
)

SELECT bookings.flight_date AS business_date
FROM {{ silver.stg_flight_bookings }} AS bookings
INNER JOIN repriced
  ON bookings.currency = repriced.currency AND bookings.sale_date BETWEEN repriced.rate_date AND repriced.last_date
WHERE bookings.is_sold
