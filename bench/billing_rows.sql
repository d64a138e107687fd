-- Sixty days of the billing example. Nine rows in ten are page views, of which one in 50 comes again a day later.
CREATE TEMP TABLE numbers AS
SELECT
  number,
  LEFT(TO_HEX(MD5(CAST(number AS STRING))), 16) AS id,
  TIMESTAMP_ADD(TIMESTAMP '2026-08-01', INTERVAL number * 96 SECOND) AS happened_at
FROM UNNEST(GENERATE_ARRAY(0, 60 * 900 - 1)) AS number;

INSERT INTO billing_bronze.raw_page_views (view_id, visitor, seen_at, loaded_at)
SELECT id, LEFT(TO_HEX(MD5(CAST(DIV(number, 5) AS STRING))), 16), happened_at, TIMESTAMP_ADD(happened_at, INTERVAL days_late DAY)
FROM numbers
CROSS JOIN UNNEST([0, 1]) AS days_late
WHERE days_late = 0 OR MOD(number, 50) = 0;

INSERT INTO billing_bronze.raw_subscriptions (subscription_id, revision, plan, mrr, started_on, loaded_at)
SELECT id, 1, 'team', 310, DATE(happened_at), happened_at FROM numbers WHERE MOD(number, 30) = 0;

-- An invoice is issued, and paid ten days later.
INSERT INTO billing_bronze.raw_invoices (invoice_id, revision, subscription_id, issued_on, service_days, amount, paid_on, loaded_at)
SELECT
  id, revision, id, DATE(happened_at), 31, 310, IF(revision = 2, DATE_ADD(DATE(happened_at), INTERVAL 10 DAY), NULL),
  TIMESTAMP_ADD(happened_at, INTERVAL 10 * (revision - 1) DAY)
FROM numbers
CROSS JOIN UNNEST([1, 2]) AS revision
WHERE MOD(number, 30) = 0;

INSERT INTO billing_bronze.raw_refunds (refund_id, invoice_id, refunded_on, amount, loaded_at)
SELECT id, id, DATE(happened_at), 10, happened_at FROM numbers WHERE MOD(number, 300) = 0;
