-- One row a currency and day, with the range of sale dates that it prices. `cleaned` has bronze's distinct rows.
SELECT
  currency,
  rate_date,
  IF(COUNT(*) = 1, MIN(usd_per_unit), NULL) AS usd_per_unit,
  COALESCE(
    DATE_SUB(LEAD(rate_date) OVER (PARTITION BY currency ORDER BY rate_date), INTERVAL 1 DAY), DATE '9999-12-31'
  ) AS last_date
FROM cleaned
-- Anything else is a mistake, and counts as no rate.
WHERE usd_per_unit > 0 AND usd_per_unit < 1000000 AND currency != 'USD'
GROUP BY currency, rate_date
