-- `days` has every date that the pipeline knows.
SELECT
  days.business_date,
  stores.store_id,
  closures.store_id IS NOT NULL AS closed
FROM days
CROSS JOIN {{ silver.ref_stores }} AS stores
LEFT JOIN {{ silver.ref_store_closures }} AS closures
  ON stores.store_id = closures.store_id AND days.business_date = closures.closed_date
