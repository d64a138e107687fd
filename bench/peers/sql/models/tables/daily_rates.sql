-- One row a currency and sale date, so that bookings find their rate by equality.
WITH rates AS (
  SELECT
    currency,
    rate_date,
    IF(COUNT(DISTINCT usd_per_unit) = 1, MIN(usd_per_unit), NULL) AS usd_per_unit,
    LEAD(rate_date) OVER (PARTITION BY currency ORDER BY rate_date) AS next_date
  FROM {{ source('bronze', 'ref_fx_rates') }}
  WHERE usd_per_unit > 0 AND usd_per_unit < 1000000 AND currency != 'USD'
  GROUP BY currency, rate_date
)

SELECT currency, sale_date, rate_date, usd_per_unit
FROM rates
CROSS JOIN UNNEST(GENERATE_DATE_ARRAY(rate_date, IFNULL(next_date, DATE '{{ var('until') }}'))) AS sale_date
WHERE sale_date IS DISTINCT FROM next_date
