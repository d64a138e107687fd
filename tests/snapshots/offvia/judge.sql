DECLARE pending_dates ARRAY<DATE>;
DECLARE _lh_version INT64;

IF EXISTS (SELECT 1 FROM `local.offvia_ops.state` WHERE gold_rules = @gold_rules AND marked_by = @gold_rules)
  AND NOT EXISTS (SELECT 1 FROM (SELECT state FROM `local.offvia_ops.dates` UNION ALL SELECT state FROM `local.offvia_ops.whole_tables`) WHERE state != 'CURRENT') THEN
  IF NOT EXISTS (
WITH offences AS (
SELECT
  'row_accounting' AS check_name, _lh_offender.business_date, TO_JSON_STRING(_lh_offender) AS detail,
  CONCAT('of ', COALESCE(JSON_VALUE(TO_JSON_STRING(_lh_offender), '$.source_table'), JSON_VALUE(TO_JSON_STRING(_lh_offender), '$.table_name'), '*')) AS scope
FROM (
-- Each bronze row that was read counts once: as accepted, as a duplicate or as quarantined.
-- A source's SELECT must return exactly one row for each delivery.
SELECT
  CAST(NULL AS DATE) AS business_date, source_table, arrival_date, bronze_rows, accepted, duplicates, quarantined,
  NULLIF(doubled_rows, 0) AS doubled_rows, NULLIF(missing_rows, 0) AS missing_rows
FROM `local.offvia_ops.accounting`
WHERE (bronze_rows = accepted + duplicates + quarantined AND IFNULL(doubled_rows, 0) = 0) IS NOT TRUE
) AS _lh_offender
UNION ALL
SELECT
  'refresh_finished' AS check_name, _lh_offender.business_date, TO_JSON_STRING(_lh_offender) AS detail,
  CONCAT('of ', COALESCE(JSON_VALUE(TO_JSON_STRING(_lh_offender), '$.source_table'), JSON_VALUE(TO_JSON_STRING(_lh_offender), '$.table_name'), '*')) AS scope
FROM (
-- Nothing is published from silver that is half rebuilt, or that other rules have built.
SELECT CAST(NULL AS DATE) AS business_date, '*' AS table_name, 'a table was created again, and the next silver run fills it' AS advice
FROM `local.offvia_ops.state`
WHERE refilling
UNION DISTINCT
SELECT NULL, source_table, 'the next silver run reads its days again'
FROM `local.offvia_ops.accounting`
WHERE source_table IN UNNEST(ARRAY<STRING>['raw_booking_events', 'raw_booking_messages', 'raw_cancellations', 'raw_flight_bookings', 'raw_flights']) AND (due OR CONCAT(source_table, ' ', IFNULL(rules, '')) NOT IN UNNEST(@source_rules))
UNION DISTINCT
SELECT NULL, SPLIT(entry, ' ')[OFFSET(0)], 'the next silver run computes its keys again'
FROM UNNEST(@entity_rules) AS entry
WHERE entry NOT IN (SELECT merged FROM `local.offvia_ops.state` CROSS JOIN UNNEST(merged_by) AS merged) AND EXISTS (SELECT 1 FROM `local.offvia_ops.accounting`)
) AS _lh_offender
UNION ALL
SELECT
  'keys_present' AS check_name, _lh_offender.business_date, TO_JSON_STRING(_lh_offender) AS detail,
  CONCAT('of ', COALESCE(JSON_VALUE(TO_JSON_STRING(_lh_offender), '$.source_table'), JSON_VALUE(TO_JSON_STRING(_lh_offender), '$.table_name'), '*')) AS scope
FROM (
-- No mirror, copy or reference has lost all its keys, or 20 that are over a tenth of them, and no source has lost its contract.
SELECT CAST(NULL AS DATE) AS business_date, table_name, missing_rows, CONCAT('restore them, or run lakehouse forget ', forgotten) AS advice
FROM (
  SELECT table_name, missing_rows, table_name AS forgotten FROM `local.offvia_ops.lost_references` WHERE table_name IN UNNEST(ARRAY<STRING>['ref_aircraft', 'ref_airports', 'ref_fx_rates'])
  UNION ALL
  SELECT IFNULL(feeds, '*'), SUM(bronze_rows), source_table
  FROM `local.offvia_ops.accounting`
  WHERE source_table NOT IN UNNEST(ARRAY<STRING>['raw_booking_events', 'raw_booking_messages', 'raw_cancellations', 'raw_flight_bookings', 'raw_flights']) AND IFNULL(feeds IN UNNEST(ARRAY<STRING>['cancellations', 'flights', 'bookings']), TRUE)
  GROUP BY 1, 3
)
) AS _lh_offender
UNION ALL
SELECT
  'ties_settled' AS check_name, _lh_offender.business_date, TO_JSON_STRING(_lh_offender) AS detail,
  CONCAT('of ', COALESCE(JSON_VALUE(TO_JSON_STRING(_lh_offender), '$.source_table'), JSON_VALUE(TO_JSON_STRING(_lh_offender), '$.table_name'), '*')) AS scope
FROM (
-- Nothing is picked by chance: `order_by` or arrival decides between a key's records, and a reference has one row a key.
SELECT
  business_date,
  contract AS table_name,
  row_key,
  STRING_AGG(LEFT(record_id, 12), ' ' ORDER BY record_id) AS record_ids,
  IF(contract IN UNNEST(ARRAY<STRING>['ref_aircraft', 'ref_airports', 'ref_fx_rates']), 'remove one of its rows', 'send a later record, or give the entity an order_by or `ties`') AS advice
FROM `local.offvia_ops.doubts`
WHERE check_name = 'ties_settled' AND contract IN UNNEST(ARRAY<STRING>['cancellations', 'ref_aircraft', 'ref_airports', 'ref_fx_rates'])
GROUP BY business_date, contract, key_hash, row_key
) AS _lh_offender
UNION ALL
SELECT
  'newest_accepted' AS check_name, _lh_offender.business_date, TO_JSON_STRING(_lh_offender) AS detail,
  CONCAT('of ', COALESCE(JSON_VALUE(TO_JSON_STRING(_lh_offender), '$.source_table'), JSON_VALUE(TO_JSON_STRING(_lh_offender), '$.table_name'), '*')) AS scope
FROM (
-- No key shows an older record because its newest delivery is in the quarantine.
SELECT business_date, contract AS table_name, row_key, LEFT(record_id, 12) AS quarantined_record
FROM `local.offvia_ops.doubts`
WHERE
  check_name = 'newest_accepted'
  AND contract IN UNNEST(ARRAY<STRING>['cancellations', 'flights', 'bookings'])
  AND record_id NOT IN (SELECT record_id FROM `local.offvia_ops.resolutions`)
) AS _lh_offender
UNION ALL
SELECT
  'quarantine_rate' AS check_name, _lh_offender.business_date, TO_JSON_STRING(_lh_offender) AS detail,
  CONCAT('of ', COALESCE(JSON_VALUE(TO_JSON_STRING(_lh_offender), '$.source_table'), JSON_VALUE(TO_JSON_STRING(_lh_offender), '$.table_name'), '*')) AS scope
FROM (
-- No source had more than quarantine_percent of a day's rows rejected.
SELECT CAST(NULL AS DATE) AS business_date, source_table, arrival_date, bronze_rows, quarantined
FROM `local.offvia_ops.accounting`
WHERE
  bronze_rows >= @value_volume_floor
  AND 100 * quarantined > @value_quarantine_percent * bronze_rows
  AND (
  version > (
  SELECT IFNULL(MAX(snapshot), 0)
  FROM (SELECT snapshot FROM `local.offvia_ops.publications` UNION ALL SELECT snapshot FROM `local.offvia_ops.builds` WHERE published_in IS NOT NULL)
)
  OR arrival_date = (SELECT MAX(arrival_date) FROM `local.offvia_ops.accounting` WHERE arrival_date <= DATE_ADD(CURRENT_DATE(), INTERVAL 1 DAY))
)
) AS _lh_offender
UNION ALL
SELECT
  'stale_source' AS check_name, _lh_offender.business_date, TO_JSON_STRING(_lh_offender) AS detail,
  CONCAT('of ', COALESCE(JSON_VALUE(TO_JSON_STRING(_lh_offender), '$.source_table'), JSON_VALUE(TO_JSON_STRING(_lh_offender), '$.table_name'), '*')) AS scope
FROM (
-- Each source delivered a row within its fresh_within_hours before the end of the latest window.
SELECT CAST(NULL AS DATE) AS business_date, source_table, last_arrival, fresh_within_hours
FROM (
  SELECT '' AS source_table, CAST(NULL AS INT64) AS fresh_within_hours
  UNION ALL SELECT 'raw_booking_events', 24
  UNION ALL SELECT 'raw_flight_bookings', 24
)
LEFT JOIN (
  SELECT source_table, MAX(last_arrival) AS last_arrival FROM `local.offvia_ops.accounting` WHERE arrival_date <= DATE_ADD(CURRENT_DATE(), INTERVAL 1 DAY) GROUP BY source_table
) USING (source_table)
CROSS JOIN (
  SELECT MIN(window_start) AS began, MAX(window_end) AS reached
  FROM (SELECT layer, window_start, LEAST(window_end, recorded_at) AS window_end
FROM `local.offvia_ops.windows`
WHERE window_start < LEAST(window_end, recorded_at))
  WHERE layer = 'silver'
)
WHERE TIMESTAMP_DIFF(reached, IFNULL(last_arrival, began), MINUTE) > 60 * fresh_within_hours
) AS _lh_offender
UNION ALL
SELECT
  'unusual_volume' AS check_name, _lh_offender.business_date, TO_JSON_STRING(_lh_offender) AS detail,
  CONCAT('of ', COALESCE(JSON_VALUE(TO_JSON_STRING(_lh_offender), '$.source_table'), JSON_VALUE(TO_JSON_STRING(_lh_offender), '$.table_name'), '*')) AS scope
FROM (
-- A finished day brought no more than volume_factor times, and no less than that fraction of, a source's usual rows.
SELECT CAST(NULL AS DATE) AS business_date, source_table, arrival_date, bronze_rows, CAST(usual_rows AS INT64) AS usual_rows
FROM (
  SELECT *, AVG(bronze_rows) OVER days_before AS usual_rows, COUNT(*) OVER days_before AS days_known
  FROM `local.offvia_ops.accounting`
  WINDOW days_before AS (PARTITION BY source_table ORDER BY arrival_date ROWS BETWEEN 7 PRECEDING AND 1 PRECEDING)
)
WHERE
  days_known >= 3
  AND GREATEST(bronze_rows, usual_rows) >= @value_volume_floor
  AND GREATEST(bronze_rows, usual_rows) > @value_volume_factor * LEAST(bronze_rows, usual_rows)
  AND arrival_date < (SELECT DATE(MAX(window_end)) FROM (SELECT layer, window_start, LEAST(window_end, recorded_at) AS window_end
FROM `local.offvia_ops.windows`
WHERE window_start < LEAST(window_end, recorded_at)) WHERE layer = 'silver')
  AND (
  version > (
  SELECT IFNULL(MAX(snapshot), 0)
  FROM (SELECT snapshot FROM `local.offvia_ops.publications` UNION ALL SELECT snapshot FROM `local.offvia_ops.builds` WHERE published_in IS NOT NULL)
)
  OR arrival_date = (SELECT MAX(arrival_date) FROM `local.offvia_ops.accounting` WHERE arrival_date <= DATE_ADD(CURRENT_DATE(), INTERVAL 1 DAY))
)
) AS _lh_offender
UNION ALL
SELECT
  'bronze_intact' AS check_name, _lh_offender.business_date, TO_JSON_STRING(_lh_offender) AS detail,
  CONCAT('of ', COALESCE(JSON_VALUE(TO_JSON_STRING(_lh_offender), '$.source_table'), JSON_VALUE(TO_JSON_STRING(_lh_offender), '$.table_name'), '*')) AS scope
FROM (
-- Bronze has lost no rows that should still be there, none is stamped in the future, and each latest file has a valid row.
SELECT
  CAST(NULL AS DATE) AS business_date,
  source_table,
  problem,
  SUM(affected) AS affected_rows,
  MIN(arrival_date) AS first_date,
  MAX(arrival_date) AS last_date
FROM (
  SELECT source_table, 'rows are stamped in the future, and quarantined' AS problem, bronze_rows AS affected, arrival_date
  FROM `local.offvia_ops.accounting`
  WHERE is_future
  UNION ALL
  SELECT source_table, 'rows are missing, and stand until lakehouse forget', missing_rows, arrival_date
  FROM `local.offvia_ops.accounting`
  WHERE source_table = 'raw_booking_events' AND missing_rows > 0 AND NOT FALSE
  UNION ALL
  SELECT source_table, 'rows are missing, and stand until lakehouse forget', missing_rows, arrival_date
  FROM `local.offvia_ops.accounting`
  WHERE source_table = 'raw_booking_messages' AND missing_rows > 0 AND NOT FALSE
  UNION ALL
  SELECT source_table, 'rows are missing, and stand until lakehouse forget', missing_rows, arrival_date
  FROM `local.offvia_ops.accounting`
  WHERE source_table = 'raw_cancellations' AND missing_rows > 0 AND NOT FALSE
  UNION ALL
  SELECT source_table, 'rows are missing, and stand until lakehouse forget', missing_rows, arrival_date
  FROM `local.offvia_ops.accounting`
  WHERE source_table = 'raw_flight_bookings' AND missing_rows > 0 AND NOT FALSE
  UNION ALL
  SELECT source_table, 'rows are missing, and stand until lakehouse forget', missing_rows, arrival_date
  FROM `local.offvia_ops.accounting`
  WHERE source_table = 'raw_flights' AND missing_rows > 0 AND NOT FALSE
)
GROUP BY source_table, problem
) AS _lh_offender
)

SELECT business_date
FROM (
SELECT
    check_name, business_date,
    SUM(repeats) AS offenders,
    ARRAY_AGG(LEFT(example, 1000) ORDER BY detail LIMIT 20) AS examples,
    CONCAT(
      CAST(SUM(repeats) AS STRING),
      ':',
      CAST(BIT_XOR(FARM_FINGERPRINT(IF(repeats = 1, detail, CONCAT(detail, CAST(repeats AS STRING))))) AS STRING)
    ) AS fingerprint
  FROM (
    SELECT check_name, business_date, detail, MIN('') AS example, COUNT(*) AS repeats
    FROM offences
    GROUP BY check_name, business_date, detail
  )
  GROUP BY check_name, business_date
) AS summaries
FULL JOIN (
  SELECT check_name, business_date, fingerprint
  FROM `local.offvia_ops.verdicts`
  LEFT JOIN `local.offvia_ops.dates` USING (business_date, version)
  WHERE stage IS NULL AND (business_date IS NULL OR state IS NOT NULL) AND check_name IN UNNEST(ARRAY<STRING>['row_accounting', 'refresh_finished', 'keys_present', 'ties_settled', 'newest_accepted', 'quarantine_rate', 'stale_source', 'unusual_volume', 'bronze_intact'])
) AS judged USING (check_name, business_date)
GROUP BY check_name, business_date
HAVING MAX(summaries.fingerprint) IS DISTINCT FROM MAX(judged.fingerprint)
) THEN
    SELECT
      IF(state = 'CLEARED' AND failed_audit IS NULL, 'cleared', IF(state = 'WAITING', 'waiting', 'held')) AS kind,
      CAST(business_date AS STRING) AS name,
      0 AS amount,
      NULLIF(IF(state = 'CLEARED', failed_audit, reason), 'not judged yet') AS reason
    FROM `local.offvia_ops.dates`
    WHERE state != 'CURRENT'
    UNION ALL
    SELECT 'to build', '', cleared, CAST(NULL AS STRING) FROM (SELECT
      (SELECT COUNT(*) FROM `local.offvia_ops.dates` WHERE state = 'CLEARED')
      + (SELECT COUNT(*) FROM `local.offvia_ops.table_dates` AS table_dates INNER JOIN `local.offvia_ops.dates` AS dates USING (business_date, version) WHERE dates.state != 'CURRENT' AND table_dates.state = 'CLEARED')
      + (SELECT COUNT(*) FROM `local.offvia_ops.whole_tables` WHERE state = 'CLEARED') AS cleared)
    UNION ALL
    SELECT 'finding', check_name, 0, TO_JSON_STRING(STRUCT(`business_date` AS `business_date`, `outcome` AS `outcome`, `offenders` AS `offenders`, `examples` AS `examples`, `fingerprint` AS `fingerprint`))
    FROM `local.offvia_ops.verdicts`
    LEFT JOIN `local.offvia_ops.dates` USING (business_date, version)
    WHERE stage IS NULL AND outcome != 'PASSED' AND (business_date IS NULL OR state != 'CURRENT');
    RETURN;
  END IF;
END IF;

BEGIN TRANSACTION;

UPDATE `local.offvia_ops.state` SET version = version + 1 WHERE TRUE;

SET _lh_version = (
  SELECT IF(MAX(schema_version) = 3, MAX(version), ERROR('The ledgers do not match this release. Run `lakehouse setup`.'))
  FROM `local.offvia_ops.state`
);

-- 1. Find the pending dates. Under changed rules, that is all of them.

IF EXISTS (SELECT 1 FROM `local.offvia_ops.state` WHERE gold_rules IS DISTINCT FROM @gold_rules OR marked_by IS DISTINCT FROM @gold_rules) THEN
  -- Undoing a change in place is a rollback. Another directory with former rules, or without a check that holds, is behind.
  IF EXISTS (
    SELECT 1
    FROM `local.offvia_ops.state`
    CROSS JOIN (
      SELECT COUNT(*) AS dropped_holds
      FROM `local.offvia_ops.verdicts`
      LEFT JOIN `local.offvia_ops.dates` USING (business_date, version)
      WHERE
        outcome = 'FAILED' AND policy IN ('block', 'hold') AND stage IS NULL AND (business_date IS NULL OR state = 'HELD')
        AND check_name NOT IN UNNEST(ARRAY<STRING>['silver_keys', 'row_accounting', 'refresh_finished', 'keys_present', 'ties_settled', 'newest_accepted', 'quarantine_rate', 'stale_source', 'unusual_volume', 'bronze_intact', 'no_overbooking', 'fx_rate_known', 'capacity_known', 'airport_known', 'route_matches_flight', 'seat_sold_once', 'fx_rate_fresh'])
    )
    WHERE
      gold_rules != @gold_rules
      AND checkout != @checkout
      AND approved_gold_rules IS DISTINCT FROM @gold_rules
      AND (@gold_rules IN UNNEST(former_gold_rules) OR dropped_holds > 0)
  ) THEN
    SELECT ERROR('Another checkout has judged gold by newer checks or models. Update this one or, to go back to its rules, run `lakehouse setup --roll-back`.');
  END IF;

  UPDATE `local.offvia_ops.state`
  SET
    former_gold_rules = ARRAY_CONCAT(IFNULL(former_gold_rules, ARRAY<STRING>[]), [IFNULL(gold_rules, '')]),
    checkout = @checkout,
    approved_gold_rules = NULL
  WHERE gold_rules IS DISTINCT FROM @gold_rules;

  DELETE FROM `local.offvia_ops.whole_tables` WHERE table_name NOT IN UNNEST(ARRAY<STRING>['dim_flight_routes', 'route_revenue_trend']);

  DELETE FROM `local.offvia_ops.table_dates` WHERE table_name NOT IN UNNEST(ARRAY<STRING>['fact_daily_flight_revenue', 'fct_flight_performance']);

MERGE `local.offvia_ops.dates` AS _lh_stored
USING (
  SELECT DISTINCT business_date
  FROM (
    SELECT business_date FROM `local.offvia_ops.dates`
    UNION ALL
    SELECT DISTINCT _lh_row.`flight_date` AS _lh_1
    FROM `local.offvia_silver.stg_flights` AS _lh_row
    UNION ALL
    SELECT DISTINCT _lh_row.`flight_date` AS _lh_1
    FROM `local.offvia_silver.stg_flight_bookings` AS _lh_row
    UNION ALL
    SELECT `flight_date` FROM `local.offvia_gold.fact_daily_flight_revenue`
    UNION ALL
    SELECT `flight_date` FROM `local.offvia_gold.fct_flight_performance`
  )
  WHERE business_date IS NOT NULL
) AS marked
ON _lh_stored.business_date = marked.business_date
WHEN MATCHED THEN
  UPDATE SET
    version = _lh_version, state = 'WAITING', reason = 'not judged yet', failed_audit = CAST(NULL AS STRING),
    only_compared = FALSE
WHEN NOT MATCHED THEN
  INSERT (business_date, version, state, reason, only_compared)
  VALUES (marked.business_date, _lh_version, 'WAITING', 'not judged yet', FALSE);
MERGE `local.offvia_ops.whole_tables` AS _lh_stored
USING (SELECT table_name FROM UNNEST(ARRAY<STRING>['dim_flight_routes', 'route_revenue_trend']) AS table_name WHERE TRUE) AS marked
ON _lh_stored.table_name = marked.table_name
WHEN MATCHED THEN
  UPDATE SET
    version = _lh_version, state = 'WAITING', reason = 'not judged yet', failed_audit = CAST(NULL AS STRING),
    only_compared = FALSE
WHEN NOT MATCHED THEN
  INSERT (table_name, version, state, reason, only_compared)
  VALUES (marked.table_name, _lh_version, 'WAITING', 'not judged yet', FALSE);

  UPDATE `local.offvia_ops.whole_tables`
  SET gold_inputs = CASE table_name
    WHEN 'dim_flight_routes' THEN ARRAY<STRING>[]
    WHEN 'route_revenue_trend' THEN ARRAY<STRING>['dim_flight_routes', 'fact_daily_flight_revenue']
  END
  WHERE TRUE;

END IF;

-- 2. Run every check.

CREATE TEMP TABLE offences AS
SELECT
  'row_accounting' AS check_name, _lh_offender.business_date, TO_JSON_STRING(_lh_offender) AS detail,
  CONCAT('of ', COALESCE(JSON_VALUE(TO_JSON_STRING(_lh_offender), '$.source_table'), JSON_VALUE(TO_JSON_STRING(_lh_offender), '$.table_name'), '*')) AS scope
FROM (
-- Each bronze row that was read counts once: as accepted, as a duplicate or as quarantined.
-- A source's SELECT must return exactly one row for each delivery.
SELECT
  CAST(NULL AS DATE) AS business_date, source_table, arrival_date, bronze_rows, accepted, duplicates, quarantined,
  NULLIF(doubled_rows, 0) AS doubled_rows, NULLIF(missing_rows, 0) AS missing_rows
FROM `local.offvia_ops.accounting`
WHERE (bronze_rows = accepted + duplicates + quarantined AND IFNULL(doubled_rows, 0) = 0) IS NOT TRUE
) AS _lh_offender
UNION ALL
SELECT
  'refresh_finished' AS check_name, _lh_offender.business_date, TO_JSON_STRING(_lh_offender) AS detail,
  CONCAT('of ', COALESCE(JSON_VALUE(TO_JSON_STRING(_lh_offender), '$.source_table'), JSON_VALUE(TO_JSON_STRING(_lh_offender), '$.table_name'), '*')) AS scope
FROM (
-- Nothing is published from silver that is half rebuilt, or that other rules have built.
SELECT CAST(NULL AS DATE) AS business_date, '*' AS table_name, 'a table was created again, and the next silver run fills it' AS advice
FROM `local.offvia_ops.state`
WHERE refilling
UNION DISTINCT
SELECT NULL, source_table, 'the next silver run reads its days again'
FROM `local.offvia_ops.accounting`
WHERE source_table IN UNNEST(ARRAY<STRING>['raw_booking_events', 'raw_booking_messages', 'raw_cancellations', 'raw_flight_bookings', 'raw_flights']) AND (due OR CONCAT(source_table, ' ', IFNULL(rules, '')) NOT IN UNNEST(@source_rules))
UNION DISTINCT
SELECT NULL, SPLIT(entry, ' ')[OFFSET(0)], 'the next silver run computes its keys again'
FROM UNNEST(@entity_rules) AS entry
WHERE entry NOT IN (SELECT merged FROM `local.offvia_ops.state` CROSS JOIN UNNEST(merged_by) AS merged) AND EXISTS (SELECT 1 FROM `local.offvia_ops.accounting`)
) AS _lh_offender
UNION ALL
SELECT
  'keys_present' AS check_name, _lh_offender.business_date, TO_JSON_STRING(_lh_offender) AS detail,
  CONCAT('of ', COALESCE(JSON_VALUE(TO_JSON_STRING(_lh_offender), '$.source_table'), JSON_VALUE(TO_JSON_STRING(_lh_offender), '$.table_name'), '*')) AS scope
FROM (
-- No mirror, copy or reference has lost all its keys, or 20 that are over a tenth of them, and no source has lost its contract.
SELECT CAST(NULL AS DATE) AS business_date, table_name, missing_rows, CONCAT('restore them, or run lakehouse forget ', forgotten) AS advice
FROM (
  SELECT table_name, missing_rows, table_name AS forgotten FROM `local.offvia_ops.lost_references` WHERE table_name IN UNNEST(ARRAY<STRING>['ref_aircraft', 'ref_airports', 'ref_fx_rates'])
  UNION ALL
  SELECT IFNULL(feeds, '*'), SUM(bronze_rows), source_table
  FROM `local.offvia_ops.accounting`
  WHERE source_table NOT IN UNNEST(ARRAY<STRING>['raw_booking_events', 'raw_booking_messages', 'raw_cancellations', 'raw_flight_bookings', 'raw_flights']) AND IFNULL(feeds IN UNNEST(ARRAY<STRING>['cancellations', 'flights', 'bookings']), TRUE)
  GROUP BY 1, 3
)
) AS _lh_offender
UNION ALL
SELECT
  'ties_settled' AS check_name, _lh_offender.business_date, TO_JSON_STRING(_lh_offender) AS detail,
  CONCAT('of ', COALESCE(JSON_VALUE(TO_JSON_STRING(_lh_offender), '$.source_table'), JSON_VALUE(TO_JSON_STRING(_lh_offender), '$.table_name'), '*')) AS scope
FROM (
-- Nothing is picked by chance: `order_by` or arrival decides between a key's records, and a reference has one row a key.
SELECT
  business_date,
  contract AS table_name,
  row_key,
  STRING_AGG(LEFT(record_id, 12), ' ' ORDER BY record_id) AS record_ids,
  IF(contract IN UNNEST(ARRAY<STRING>['ref_aircraft', 'ref_airports', 'ref_fx_rates']), 'remove one of its rows', 'send a later record, or give the entity an order_by or `ties`') AS advice
FROM `local.offvia_ops.doubts`
WHERE check_name = 'ties_settled' AND contract IN UNNEST(ARRAY<STRING>['cancellations', 'ref_aircraft', 'ref_airports', 'ref_fx_rates'])
GROUP BY business_date, contract, key_hash, row_key
) AS _lh_offender
UNION ALL
SELECT
  'newest_accepted' AS check_name, _lh_offender.business_date, TO_JSON_STRING(_lh_offender) AS detail,
  CONCAT('of ', COALESCE(JSON_VALUE(TO_JSON_STRING(_lh_offender), '$.source_table'), JSON_VALUE(TO_JSON_STRING(_lh_offender), '$.table_name'), '*')) AS scope
FROM (
-- No key shows an older record because its newest delivery is in the quarantine.
SELECT business_date, contract AS table_name, row_key, LEFT(record_id, 12) AS quarantined_record
FROM `local.offvia_ops.doubts`
WHERE
  check_name = 'newest_accepted'
  AND contract IN UNNEST(ARRAY<STRING>['cancellations', 'flights', 'bookings'])
  AND record_id NOT IN (SELECT record_id FROM `local.offvia_ops.resolutions`)
) AS _lh_offender
UNION ALL
SELECT
  'quarantine_rate' AS check_name, _lh_offender.business_date, TO_JSON_STRING(_lh_offender) AS detail,
  CONCAT('of ', COALESCE(JSON_VALUE(TO_JSON_STRING(_lh_offender), '$.source_table'), JSON_VALUE(TO_JSON_STRING(_lh_offender), '$.table_name'), '*')) AS scope
FROM (
-- No source had more than quarantine_percent of a day's rows rejected.
SELECT CAST(NULL AS DATE) AS business_date, source_table, arrival_date, bronze_rows, quarantined
FROM `local.offvia_ops.accounting`
WHERE
  bronze_rows >= @value_volume_floor
  AND 100 * quarantined > @value_quarantine_percent * bronze_rows
  AND (
  version > (
  SELECT IFNULL(MAX(snapshot), 0)
  FROM (SELECT snapshot FROM `local.offvia_ops.publications` UNION ALL SELECT snapshot FROM `local.offvia_ops.builds` WHERE published_in IS NOT NULL)
)
  OR arrival_date = (SELECT MAX(arrival_date) FROM `local.offvia_ops.accounting` WHERE arrival_date <= DATE_ADD(CURRENT_DATE(), INTERVAL 1 DAY))
)
) AS _lh_offender
UNION ALL
SELECT
  'stale_source' AS check_name, _lh_offender.business_date, TO_JSON_STRING(_lh_offender) AS detail,
  CONCAT('of ', COALESCE(JSON_VALUE(TO_JSON_STRING(_lh_offender), '$.source_table'), JSON_VALUE(TO_JSON_STRING(_lh_offender), '$.table_name'), '*')) AS scope
FROM (
-- Each source delivered a row within its fresh_within_hours before the end of the latest window.
SELECT CAST(NULL AS DATE) AS business_date, source_table, last_arrival, fresh_within_hours
FROM (
  SELECT '' AS source_table, CAST(NULL AS INT64) AS fresh_within_hours
  UNION ALL SELECT 'raw_booking_events', 24
  UNION ALL SELECT 'raw_flight_bookings', 24
)
LEFT JOIN (
  SELECT source_table, MAX(last_arrival) AS last_arrival FROM `local.offvia_ops.accounting` WHERE arrival_date <= DATE_ADD(CURRENT_DATE(), INTERVAL 1 DAY) GROUP BY source_table
) USING (source_table)
CROSS JOIN (
  SELECT MIN(window_start) AS began, MAX(window_end) AS reached
  FROM (SELECT layer, window_start, LEAST(window_end, recorded_at) AS window_end
FROM `local.offvia_ops.windows`
WHERE window_start < LEAST(window_end, recorded_at))
  WHERE layer = 'silver'
)
WHERE TIMESTAMP_DIFF(reached, IFNULL(last_arrival, began), MINUTE) > 60 * fresh_within_hours
) AS _lh_offender
UNION ALL
SELECT
  'unusual_volume' AS check_name, _lh_offender.business_date, TO_JSON_STRING(_lh_offender) AS detail,
  CONCAT('of ', COALESCE(JSON_VALUE(TO_JSON_STRING(_lh_offender), '$.source_table'), JSON_VALUE(TO_JSON_STRING(_lh_offender), '$.table_name'), '*')) AS scope
FROM (
-- A finished day brought no more than volume_factor times, and no less than that fraction of, a source's usual rows.
SELECT CAST(NULL AS DATE) AS business_date, source_table, arrival_date, bronze_rows, CAST(usual_rows AS INT64) AS usual_rows
FROM (
  SELECT *, AVG(bronze_rows) OVER days_before AS usual_rows, COUNT(*) OVER days_before AS days_known
  FROM `local.offvia_ops.accounting`
  WINDOW days_before AS (PARTITION BY source_table ORDER BY arrival_date ROWS BETWEEN 7 PRECEDING AND 1 PRECEDING)
)
WHERE
  days_known >= 3
  AND GREATEST(bronze_rows, usual_rows) >= @value_volume_floor
  AND GREATEST(bronze_rows, usual_rows) > @value_volume_factor * LEAST(bronze_rows, usual_rows)
  AND arrival_date < (SELECT DATE(MAX(window_end)) FROM (SELECT layer, window_start, LEAST(window_end, recorded_at) AS window_end
FROM `local.offvia_ops.windows`
WHERE window_start < LEAST(window_end, recorded_at)) WHERE layer = 'silver')
  AND (
  version > (
  SELECT IFNULL(MAX(snapshot), 0)
  FROM (SELECT snapshot FROM `local.offvia_ops.publications` UNION ALL SELECT snapshot FROM `local.offvia_ops.builds` WHERE published_in IS NOT NULL)
)
  OR arrival_date = (SELECT MAX(arrival_date) FROM `local.offvia_ops.accounting` WHERE arrival_date <= DATE_ADD(CURRENT_DATE(), INTERVAL 1 DAY))
)
) AS _lh_offender
UNION ALL
SELECT
  'bronze_intact' AS check_name, _lh_offender.business_date, TO_JSON_STRING(_lh_offender) AS detail,
  CONCAT('of ', COALESCE(JSON_VALUE(TO_JSON_STRING(_lh_offender), '$.source_table'), JSON_VALUE(TO_JSON_STRING(_lh_offender), '$.table_name'), '*')) AS scope
FROM (
-- Bronze has lost no rows that should still be there, none is stamped in the future, and each latest file has a valid row.
SELECT
  CAST(NULL AS DATE) AS business_date,
  source_table,
  problem,
  SUM(affected) AS affected_rows,
  MIN(arrival_date) AS first_date,
  MAX(arrival_date) AS last_date
FROM (
  SELECT source_table, 'rows are stamped in the future, and quarantined' AS problem, bronze_rows AS affected, arrival_date
  FROM `local.offvia_ops.accounting`
  WHERE is_future
  UNION ALL
  SELECT source_table, 'rows are missing, and stand until lakehouse forget', missing_rows, arrival_date
  FROM `local.offvia_ops.accounting`
  WHERE source_table = 'raw_booking_events' AND missing_rows > 0 AND NOT FALSE
  UNION ALL
  SELECT source_table, 'rows are missing, and stand until lakehouse forget', missing_rows, arrival_date
  FROM `local.offvia_ops.accounting`
  WHERE source_table = 'raw_booking_messages' AND missing_rows > 0 AND NOT FALSE
  UNION ALL
  SELECT source_table, 'rows are missing, and stand until lakehouse forget', missing_rows, arrival_date
  FROM `local.offvia_ops.accounting`
  WHERE source_table = 'raw_cancellations' AND missing_rows > 0 AND NOT FALSE
  UNION ALL
  SELECT source_table, 'rows are missing, and stand until lakehouse forget', missing_rows, arrival_date
  FROM `local.offvia_ops.accounting`
  WHERE source_table = 'raw_flight_bookings' AND missing_rows > 0 AND NOT FALSE
  UNION ALL
  SELECT source_table, 'rows are missing, and stand until lakehouse forget', missing_rows, arrival_date
  FROM `local.offvia_ops.accounting`
  WHERE source_table = 'raw_flights' AND missing_rows > 0 AND NOT FALSE
)
GROUP BY source_table, problem
) AS _lh_offender;


-- These have looked at all dates. One on which they find something else than last time is pending again.
SET pending_dates = ARRAY(
  SELECT business_date
  FROM (
    SELECT business_date
    FROM (
    SELECT
        check_name, business_date,
        SUM(repeats) AS offenders,
        ARRAY_AGG(LEFT(example, 1000) ORDER BY detail LIMIT 20) AS examples,
        CONCAT(
          CAST(SUM(repeats) AS STRING),
          ':',
          CAST(BIT_XOR(FARM_FINGERPRINT(IF(repeats = 1, detail, CONCAT(detail, CAST(repeats AS STRING))))) AS STRING)
        ) AS fingerprint
      FROM (
        SELECT check_name, business_date, detail, MIN('') AS example, COUNT(*) AS repeats
        FROM offences
        GROUP BY check_name, business_date, detail
      )
      GROUP BY check_name, business_date
    ) AS summaries
    FULL JOIN (
      SELECT check_name, business_date, fingerprint
      FROM `local.offvia_ops.verdicts`
      LEFT JOIN `local.offvia_ops.dates` USING (business_date, version)
      WHERE stage IS NULL AND (business_date IS NULL OR state IS NOT NULL) AND check_name IN UNNEST(ARRAY<STRING>['row_accounting', 'refresh_finished', 'keys_present', 'ties_settled', 'newest_accepted', 'quarantine_rate', 'stale_source', 'unusual_volume', 'bronze_intact'])
    ) AS judged USING (check_name, business_date)
    GROUP BY check_name, business_date
    HAVING MAX(summaries.fingerprint) IS DISTINCT FROM MAX(judged.fingerprint)
  )
  WHERE business_date IS NOT NULL AND business_date NOT IN (SELECT business_date FROM `local.offvia_ops.dates` WHERE state != 'CURRENT')
);

IF ARRAY_LENGTH(pending_dates) > 0 THEN
MERGE `local.offvia_ops.dates` AS _lh_stored
USING (
  SELECT DISTINCT business_date
  FROM (
    SELECT business_date FROM UNNEST(pending_dates) AS business_date
  )
  WHERE business_date IS NOT NULL
) AS marked
ON _lh_stored.business_date = marked.business_date
WHEN MATCHED THEN
  UPDATE SET
    version = _lh_version, state = 'WAITING', reason = 'not judged yet', failed_audit = CAST(NULL AS STRING),
    only_compared = FALSE
WHEN NOT MATCHED THEN
  INSERT (business_date, version, state, reason, only_compared)
  VALUES (marked.business_date, _lh_version, 'WAITING', 'not judged yet', FALSE);
END IF;

SET pending_dates = ARRAY(SELECT business_date FROM `local.offvia_ops.dates` WHERE state != 'CURRENT');

INSERT INTO offences
SELECT
  'silver_keys' AS check_name, _lh_offender.business_date, TO_JSON_STRING(_lh_offender) AS detail,
  CONCAT('of ', COALESCE(JSON_VALUE(TO_JSON_STRING(_lh_offender), '$.source_table'), JSON_VALUE(TO_JSON_STRING(_lh_offender), '$.table_name'), '*')) AS scope
FROM (
-- Silver has one row a key, and its required columns are present.
SELECT CAST(NULL AS DATE) AS business_date, '' AS table_name, '' AS row_key, '' AS problem
FROM UNNEST([1])
WHERE FALSE
UNION ALL
SELECT `flight_date`, 'stg_flights', TO_JSON_STRING(STRUCT(`flight_id` AS `flight_id`)), 'a required column is NULL'
FROM `local.offvia_silver.stg_flights`
WHERE (`flight_date` IN UNNEST(pending_dates) OR `flight_date` IS NULL) AND (`flight_id` IS NULL OR `departure_scheduled_time` IS NULL OR `event_timestamp` IS NULL OR `flight_date` IS NULL)
UNION ALL
SELECT MIN(_lh_day), 'stg_flights', TO_JSON_STRING(STRUCT(`flight_id` AS `flight_id`)), 'the key is repeated'
FROM `local.offvia_silver.stg_flights`
INNER JOIN (SELECT `flight_id`, MIN(`flight_date`) AS _lh_day FROM `local.offvia_silver.stg_flights` WHERE (`flight_date` IN UNNEST(pending_dates) OR `flight_date` IS NULL) GROUP BY `flight_id`) USING (`flight_id`)
GROUP BY `flight_id`
HAVING COUNT(*) > 1
UNION ALL
SELECT `flight_date`, 'stg_flight_bookings', TO_JSON_STRING(STRUCT(`booking_id` AS `booking_id`)), 'a required column is NULL'
FROM `local.offvia_silver.stg_flight_bookings`
WHERE (`flight_date` IN UNNEST(pending_dates) OR `flight_date` IS NULL) AND (`booking_id` IS NULL OR `customer_id` IS NULL OR `flight_id` IS NULL OR `event_timestamp` IS NULL OR `flight_date` IS NULL OR `is_sold` IS NULL)
UNION ALL
SELECT MIN(_lh_day), 'stg_flight_bookings', TO_JSON_STRING(STRUCT(`booking_id` AS `booking_id`)), 'the key is repeated'
FROM `local.offvia_silver.stg_flight_bookings`
INNER JOIN (SELECT `booking_id`, MIN(`flight_date`) AS _lh_day FROM `local.offvia_silver.stg_flight_bookings` WHERE (`flight_date` IN UNNEST(pending_dates) OR `flight_date` IS NULL) GROUP BY `booking_id`) USING (`booking_id`)
GROUP BY `booking_id`
HAVING COUNT(*) > 1
) AS _lh_offender
UNION ALL
SELECT
  'no_overbooking' AS check_name, _lh_offender.business_date, TO_JSON_STRING(_lh_offender) AS detail,
  'no_overbooking' AS scope
FROM (
SELECT * FROM (
-- No flight has more sold bookings than its capacity plus overbooking_allowance.
-- Without a scheduled capacity, the smallest known one among the bookings' aircraft types counts.
WITH sales AS (
  SELECT
    flight_date,
    flight_id,
    aircraft_type,
    COUNT(*) AS bookings
  FROM (SELECT * FROM `local.offvia_silver.stg_flight_bookings` AS _lh_row WHERE _lh_row.`flight_date` IN UNNEST(pending_dates) OR _lh_row.`flight_date` IS NULL)
  WHERE is_sold
  GROUP BY flight_date, flight_id, aircraft_type
)

SELECT
  sales.flight_date AS business_date,
  sales.flight_id,
  SUM(sales.bookings) AS sold,
  COALESCE(MIN(flights.seat_capacity), MIN(aircraft.max_seats)) AS capacity
FROM sales
LEFT JOIN (SELECT * FROM `local.offvia_silver.stg_flights` AS _lh_row WHERE _lh_row.`flight_date` IN UNNEST(pending_dates) OR _lh_row.`flight_date` IS NULL) AS flights
  ON sales.flight_id = flights.flight_id AND sales.flight_date = flights.flight_date
LEFT JOIN `local.offvia_silver.ref_aircraft` AS aircraft ON sales.aircraft_type = aircraft.aircraft_type
GROUP BY sales.flight_date, sales.flight_id
HAVING sold - @value_overbooking_allowance > capacity
) AS _lh_row WHERE _lh_row.`business_date` IN UNNEST(pending_dates) OR _lh_row.`business_date` IS NULL
) AS _lh_offender
UNION ALL
SELECT
  'fx_rate_known' AS check_name, _lh_offender.business_date, TO_JSON_STRING(_lh_offender) AS detail,
  'fx_rate_known' AS scope
FROM (
SELECT * FROM (
-- Each sold fare that is not in USD has one rate on or before its sale date. Add or correct it in ref_fx_rates.
WITH sales AS (
  SELECT
    flight_date,
    booking_id,
    currency,
    sale_date
  FROM (SELECT * FROM `local.offvia_silver.stg_flight_bookings` AS _lh_row WHERE _lh_row.`flight_date` IN UNNEST(pending_dates) OR _lh_row.`flight_date` IS NULL)
  WHERE is_sold AND currency != 'USD'
),

days AS (
  SELECT DISTINCT
    currency,
    sale_date
  FROM sales
),

unpriced AS (
  SELECT
    days.currency,
    days.sale_date,
    IF(rates.rate_date IS NULL, 'no rate', 'rates disagree') AS problem
  FROM days
  LEFT JOIN `local.offvia_silver.ref_fx_rates` AS rates
    ON days.currency = rates.currency AND days.sale_date BETWEEN rates.rate_date AND rates.last_date
  WHERE rates.usd_per_unit IS NULL
)

SELECT
  sales.flight_date AS business_date,
  sales.booking_id,
  sales.currency,
  sales.sale_date,
  unpriced.problem
FROM sales
INNER JOIN unpriced ON sales.currency = unpriced.currency AND sales.sale_date IS NOT DISTINCT FROM unpriced.sale_date
) AS _lh_row WHERE _lh_row.`business_date` IN UNNEST(pending_dates) OR _lh_row.`business_date` IS NULL
) AS _lh_offender
UNION ALL
SELECT
  'capacity_known' AS check_name, _lh_offender.business_date, TO_JSON_STRING(_lh_offender) AS detail,
  'capacity_known' AS scope
FROM (
SELECT * FROM (
-- Each flight with a sale has a capacity, from its schedule or an aircraft type. Without one it cannot be overbooked.
WITH sales AS (
  SELECT DISTINCT
    flight_date,
    flight_id,
    aircraft_type
  FROM (SELECT * FROM `local.offvia_silver.stg_flight_bookings` AS _lh_row WHERE _lh_row.`flight_date` IN UNNEST(pending_dates) OR _lh_row.`flight_date` IS NULL)
  WHERE is_sold
)

SELECT
  sales.flight_date AS business_date,
  sales.flight_id
FROM sales
LEFT JOIN (SELECT * FROM `local.offvia_silver.stg_flights` AS _lh_row WHERE _lh_row.`flight_date` IN UNNEST(pending_dates) OR _lh_row.`flight_date` IS NULL) AS flights
  ON sales.flight_id = flights.flight_id AND sales.flight_date = flights.flight_date
LEFT JOIN `local.offvia_silver.ref_aircraft` AS aircraft ON sales.aircraft_type = aircraft.aircraft_type
GROUP BY sales.flight_date, sales.flight_id
HAVING COUNT(COALESCE(flights.seat_capacity, aircraft.max_seats)) = 0
) AS _lh_row WHERE _lh_row.`business_date` IN UNNEST(pending_dates) OR _lh_row.`business_date` IS NULL
) AS _lh_offender
UNION ALL
SELECT
  'airport_known' AS check_name, _lh_offender.business_date, TO_JSON_STRING(_lh_offender) AS detail,
  'airport_known' AS scope
FROM (
SELECT * FROM (
-- Each airport of a sold route is in ref_airports. An unknown one keeps its revenue, with no city.
WITH routes AS (
  SELECT DISTINCT
    flight_date,
    route_id
  FROM (SELECT * FROM `local.offvia_silver.stg_flight_bookings` AS _lh_row WHERE _lh_row.`flight_date` IN UNNEST(pending_dates) OR _lh_row.`flight_date` IS NULL)
  WHERE is_sold
)

SELECT DISTINCT
  routes.flight_date AS business_date,
  airport
FROM routes
CROSS JOIN UNNEST(SPLIT(routes.route_id, '-')) AS airport
WHERE airport NOT IN (SELECT airports.iata_code FROM `local.offvia_silver.ref_airports` AS airports)
) AS _lh_row WHERE _lh_row.`business_date` IN UNNEST(pending_dates) OR _lh_row.`business_date` IS NULL
) AS _lh_offender
UNION ALL
SELECT
  'route_matches_flight' AS check_name, _lh_offender.business_date, TO_JSON_STRING(_lh_offender) AS detail,
  'route_matches_flight' AS scope
FROM (
SELECT * FROM (
-- Each sold booking names the route that its flight flies.
SELECT
  bookings.flight_date AS business_date,
  bookings.booking_id,
  bookings.route_id AS booked_route,
  flights.route_id AS flown_route
FROM (SELECT * FROM `local.offvia_silver.stg_flight_bookings` AS _lh_row WHERE _lh_row.`flight_date` IN UNNEST(pending_dates) OR _lh_row.`flight_date` IS NULL) AS bookings
INNER JOIN (SELECT * FROM `local.offvia_silver.stg_flights` AS _lh_row WHERE _lh_row.`flight_date` IN UNNEST(pending_dates) OR _lh_row.`flight_date` IS NULL) AS flights
  ON bookings.flight_id = flights.flight_id AND bookings.flight_date = flights.flight_date
WHERE bookings.is_sold AND bookings.route_id != flights.route_id
) AS _lh_row WHERE _lh_row.`business_date` IN UNNEST(pending_dates) OR _lh_row.`business_date` IS NULL
) AS _lh_offender
UNION ALL
SELECT
  'seat_sold_once' AS check_name, _lh_offender.business_date, TO_JSON_STRING(_lh_offender) AS detail,
  'seat_sold_once' AS scope
FROM (
SELECT * FROM (
-- No seat of a flight is sold twice.
SELECT
  flight_date AS business_date,
  flight_id,
  UPPER(seat_number) AS seat,
  COUNT(*) AS sold
FROM (SELECT * FROM `local.offvia_silver.stg_flight_bookings` AS _lh_row WHERE _lh_row.`flight_date` IN UNNEST(pending_dates) OR _lh_row.`flight_date` IS NULL)
WHERE is_sold AND seat_number IS NOT NULL
GROUP BY flight_date, flight_id, seat
HAVING sold > 1
) AS _lh_row WHERE _lh_row.`business_date` IN UNNEST(pending_dates) OR _lh_row.`business_date` IS NULL
) AS _lh_offender
UNION ALL
SELECT
  'fx_rate_fresh' AS check_name, _lh_offender.business_date, TO_JSON_STRING(_lh_offender) AS detail,
  'fx_rate_fresh' AS scope
FROM (
SELECT * FROM (
-- No fare is converted at a rate that was more than fx_rate_max_age_days old on its sale date.
WITH sales AS (
  SELECT
    flight_date,
    currency,
    sale_date,
    COUNT(*) AS fares
  FROM (SELECT * FROM `local.offvia_silver.stg_flight_bookings` AS _lh_row WHERE _lh_row.`flight_date` IN UNNEST(pending_dates) OR _lh_row.`flight_date` IS NULL)
  WHERE is_sold
  GROUP BY flight_date, currency, sale_date
)

SELECT
  sales.flight_date AS business_date,
  sales.currency,
  rates.rate_date,
  SUM(sales.fares) AS fares
FROM sales
INNER JOIN `local.offvia_silver.ref_fx_rates` AS rates
  ON sales.currency = rates.currency AND sales.sale_date BETWEEN rates.rate_date AND rates.last_date
WHERE DATE_DIFF(sales.sale_date, rates.rate_date, DAY) > @value_fx_rate_max_age_days
GROUP BY sales.flight_date, sales.currency, rates.rate_date
) AS _lh_row WHERE _lh_row.`business_date` IN UNNEST(pending_dates) OR _lh_row.`business_date` IS NULL
) AS _lh_offender;


-- 3. Give each check a verdict for each pending date, and one for what has no date.

CREATE TEMP TABLE found AS
WITH checks AS (
  SELECT 'silver_keys' AS check_name, 'block' AS policy
  UNION ALL SELECT 'row_accounting' AS check_name, 'block' AS policy
  UNION ALL SELECT 'refresh_finished' AS check_name, 'wait' AS policy
  UNION ALL SELECT 'keys_present' AS check_name, 'hold' AS policy
  UNION ALL SELECT 'ties_settled' AS check_name, 'hold' AS policy
  UNION ALL SELECT 'newest_accepted' AS check_name, 'warn' AS policy
  UNION ALL SELECT 'quarantine_rate' AS check_name, 'warn' AS policy
  UNION ALL SELECT 'stale_source' AS check_name, 'warn' AS policy
  UNION ALL SELECT 'unusual_volume' AS check_name, 'warn' AS policy
  UNION ALL SELECT 'bronze_intact' AS check_name, 'warn' AS policy
  UNION ALL SELECT 'no_overbooking' AS check_name, 'hold' AS policy
  UNION ALL SELECT 'fx_rate_known' AS check_name, 'hold' AS policy
  UNION ALL SELECT 'capacity_known' AS check_name, 'warn' AS policy
  UNION ALL SELECT 'airport_known' AS check_name, 'warn' AS policy
  UNION ALL SELECT 'route_matches_flight' AS check_name, 'warn' AS policy
  UNION ALL SELECT 'seat_sold_once' AS check_name, 'warn' AS policy
  UNION ALL SELECT 'fx_rate_fresh' AS check_name, 'warn' AS policy
),

subjects AS (
  SELECT business_date, version FROM `local.offvia_ops.dates` WHERE state != 'CURRENT'
  UNION ALL
  SELECT NULL, 0
),

summaries AS (
SELECT
    check_name, business_date,
    SUM(repeats) AS offenders,
    ARRAY_AGG(LEFT(example, 1000) ORDER BY detail LIMIT 20) AS examples,
    CONCAT(
      CAST(SUM(repeats) AS STRING),
      ':',
      CAST(BIT_XOR(FARM_FINGERPRINT(IF(repeats = 1, detail, CONCAT(detail, CAST(repeats AS STRING))))) AS STRING)
    ) AS fingerprint
  FROM (
    SELECT check_name, business_date, detail, MIN(REGEXP_REPLACE(detail, r'(?i)"(attributes|customer_id|data|raw_payload|raw_record|source_text)":(?:"(?:[^"\\]|\\.)*"|[^,}[{]+)', r'"\1":"restricted"')) AS example, COUNT(*) AS repeats
    FROM offences
    GROUP BY check_name, business_date, detail
  )
  GROUP BY check_name, business_date
),

concerned AS (
  SELECT check_name, business_date, ARRAY_AGG(DISTINCT table_name ORDER BY table_name) AS table_names
  FROM (SELECT DISTINCT check_name, business_date, scope FROM offences)
  INNER JOIN (SELECT JSON_VALUE(entry, '$[0]') AS scope, JSON_VALUE_ARRAY(entry, '$[1]') AS scope_tables FROM UNNEST(@scopes) AS entry) USING (scope)
  CROSS JOIN UNNEST(scope_tables) AS table_name
  GROUP BY check_name, business_date
)

SELECT
  checks.check_name,
  subjects.business_date,
  subjects.version,
  checks.policy,
  CASE
    WHEN summaries.offenders IS NULL THEN 'PASSED'
    WHEN waived.check_name IS NOT NULL AND checks.policy != 'block' THEN 'WAIVED'
    ELSE 'FAILED'
  END AS outcome,
  IFNULL(summaries.offenders, 0) AS offenders,
  IFNULL(summaries.examples, ARRAY<STRING>[]) AS examples,
  summaries.fingerprint,
  CAST(NULL AS STRING) AS stage,
  IFNULL(concerned.table_names, ARRAY<STRING>[]) AS table_names
FROM checks
CROSS JOIN subjects
LEFT JOIN summaries
  ON checks.check_name = summaries.check_name AND subjects.business_date IS NOT DISTINCT FROM summaries.business_date
LEFT JOIN concerned
  ON checks.check_name = concerned.check_name AND subjects.business_date IS NOT DISTINCT FROM concerned.business_date
LEFT JOIN (SELECT DISTINCT check_name, business_date, fingerprint FROM `local.offvia_ops.waivers`) AS waived
  ON
    checks.check_name = waived.check_name
    AND subjects.business_date = waived.business_date
    AND summaries.fingerprint = waived.fingerprint;

CREATE TEMP TABLE _lh_changed_verdicts AS
WITH _lh_stored AS (
  SELECT verdicts.*
  FROM `local.offvia_ops.verdicts` AS verdicts
  LEFT JOIN `local.offvia_ops.dates` AS dates ON verdicts.business_date = dates.business_date AND verdicts.version = dates.version
  WHERE verdicts.stage IS NULL AND (verdicts.business_date IS NULL OR dates.state != 'CURRENT')
)

SELECT *
FROM (
  SELECT *, SUM(IF(_lh_is_new, 1, -1)) OVER (PARTITION BY `check_name`, `business_date`, `version`, `policy`, `outcome`, `offenders`, TO_JSON_STRING(IFNULL(`examples`, [])), `fingerprint`, `stage`, TO_JSON_STRING(IFNULL(`table_names`, []))) != 0 AS _lh_differs
  FROM (
    SELECT FALSE AS _lh_is_new, `check_name`, `business_date`, `version`, `policy`, `outcome`, `offenders`, `examples`, `fingerprint`, `stage`, `table_names`
    FROM _lh_stored
    UNION ALL
    SELECT TRUE AS _lh_is_new, `check_name`, `business_date`, `version`, `policy`, `outcome`, `offenders`, `examples`, `fingerprint`, `stage`, `table_names`
    FROM found
  )
)
QUALIFY LOGICAL_OR(_lh_differs) OVER (PARTITION BY `check_name`, `business_date`);

-- 4. Clear or hold each date and table.

CREATE TEMP TABLE decided AS
WITH of_dates AS (
  SELECT
    pending_date,
    LOGICAL_OR(outcome = 'FAILED' AND policy IN ('block', 'hold')) AS held,
    STRING_AGG(DISTINCT IF(outcome = 'FAILED' AND policy != 'warn', check_name, NULL), ', ' ORDER BY IF(outcome = 'FAILED' AND policy != 'warn', check_name, NULL)) AS new_reason,
    STRING_AGG(DISTINCT IF(outcome = 'WAIVED' OR policy = 'warn', check_name, NULL), ', ' ORDER BY IF(outcome = 'WAIVED' OR policy = 'warn', check_name, NULL)) AS new_warnings
  FROM (
    -- A block, or a failure without a date, applies to every pending date of the tables that depend on it.
    SELECT pending_date, check_name, policy, outcome, table_names
    FROM found
    CROSS JOIN UNNEST(pending_dates) AS pending_date
    WHERE outcome != 'PASSED' AND (
      business_date = pending_date
      OR (policy = 'block' OR business_date IS NULL AND policy != 'warn') AND ARRAY_LENGTH(table_names) > 0
    )
  )
  GROUP BY pending_date
),

-- A whole table would show the rows of a date that is held or waits. A dimension does, and a rollup reads only gold.
of_whole_tables AS (
  SELECT
    pending_table,
    LOGICAL_OR(outcome = 'FAILED' AND policy IN ('block', 'hold')) AS held,
    STRING_AGG(DISTINCT IF(outcome = 'FAILED' AND policy != 'warn', check_name, NULL), ', ' ORDER BY IF(outcome = 'FAILED' AND policy != 'warn', check_name, NULL)) AS new_reason
  FROM found
  CROSS JOIN UNNEST(table_names) AS pending_table
  WHERE
    pending_table IN UNNEST(ARRAY<STRING>[])
    OR pending_table IN UNNEST(ARRAY<STRING>['dim_flight_routes']) AND (business_date IS NULL OR policy = 'block')
  GROUP BY pending_table
)

SELECT business_date, table_name, new_state, new_reason, new_warnings
FROM (
  SELECT business_date, CAST(NULL AS STRING) AS table_name, state, reason, warnings, CASE WHEN held THEN 'HELD' WHEN new_reason IS NOT NULL THEN 'WAITING' ELSE 'CLEARED' END AS new_state, new_reason, new_warnings
  FROM `local.offvia_ops.dates`
  LEFT JOIN of_dates ON business_date = pending_date
  UNION ALL
  SELECT NULL, table_name, state, reason, NULL, CASE WHEN held THEN 'HELD' WHEN new_reason IS NOT NULL THEN 'WAITING' ELSE 'CLEARED' END, new_reason, NULL
  FROM `local.offvia_ops.whole_tables`
  LEFT JOIN of_whole_tables ON table_name = pending_table
)
WHERE state != 'CURRENT' AND (state != new_state OR reason IS DISTINCT FROM new_reason OR warnings IS DISTINCT FROM new_warnings);

IF NOT EXISTS (SELECT 1 FROM _lh_changed_verdicts) AND NOT EXISTS (SELECT 1 FROM decided) AND EXISTS (SELECT 1 FROM `local.offvia_ops.state` WHERE gold_rules = @gold_rules AND marked_by = @gold_rules) THEN
  ROLLBACK TRANSACTION;
  SELECT
    IF(state = 'CLEARED' AND failed_audit IS NULL, 'cleared', IF(state = 'WAITING', 'waiting', 'held')) AS kind,
    CAST(business_date AS STRING) AS name,
    0 AS amount,
    NULLIF(IF(state = 'CLEARED', failed_audit, reason), 'not judged yet') AS reason
  FROM `local.offvia_ops.dates`
  WHERE state != 'CURRENT'
  UNION ALL
  SELECT 'to build', '', cleared, CAST(NULL AS STRING) FROM (SELECT
    (SELECT COUNT(*) FROM `local.offvia_ops.dates` WHERE state = 'CLEARED')
    + (SELECT COUNT(*) FROM `local.offvia_ops.table_dates` AS table_dates INNER JOIN `local.offvia_ops.dates` AS dates USING (business_date, version) WHERE dates.state != 'CURRENT' AND table_dates.state = 'CLEARED')
    + (SELECT COUNT(*) FROM `local.offvia_ops.whole_tables` WHERE state = 'CLEARED') AS cleared)
  UNION ALL
  SELECT 'finding', check_name, 0, TO_JSON_STRING(STRUCT(`business_date` AS `business_date`, `outcome` AS `outcome`, `offenders` AS `offenders`, `examples` AS `examples`, `fingerprint` AS `fingerprint`))
  FROM `local.offvia_ops.verdicts`
  LEFT JOIN `local.offvia_ops.dates` USING (business_date, version)
  WHERE stage IS NULL AND outcome != 'PASSED' AND (business_date IS NULL OR state != 'CURRENT');
  RETURN;
END IF;

UPDATE `local.offvia_ops.dates` AS _lh_stored
SET state = new_state, reason = new_reason, warnings = new_warnings
FROM decided
WHERE _lh_stored.business_date = decided.business_date;

UPDATE `local.offvia_ops.whole_tables` AS _lh_stored
SET state = new_state, reason = new_reason
FROM decided
WHERE _lh_stored.table_name = decided.table_name;

-- A table that has received this version of a date stays current while others are held on it.
MERGE `local.offvia_ops.table_dates` AS _lh_stored
USING (
  SELECT table_name, business_date, version, CASE WHEN held THEN 'HELD' WHEN new_reason IS NOT NULL THEN 'WAITING' ELSE 'CLEARED' END AS new_state, new_reason
  FROM `local.offvia_ops.dates`
  CROSS JOIN UNNEST(ARRAY<STRING>['fact_daily_flight_revenue', 'fct_flight_performance']) AS table_name
  LEFT JOIN (
    SELECT
      pending_date, pending_table,
      LOGICAL_OR(outcome = 'FAILED' AND policy IN ('block', 'hold')) AS held,
      STRING_AGG(DISTINCT IF(outcome = 'FAILED' AND policy != 'warn', check_name, NULL), ', ' ORDER BY IF(outcome = 'FAILED' AND policy != 'warn', check_name, NULL)) AS new_reason
    FROM (
      -- A block, or a failure without a date, applies to every pending date of the tables that depend on it.
      SELECT pending_date, check_name, policy, outcome, table_names
      FROM found
      CROSS JOIN UNNEST(pending_dates) AS pending_date
      WHERE outcome != 'PASSED' AND (
        business_date = pending_date
        OR (policy = 'block' OR business_date IS NULL AND policy != 'warn') AND ARRAY_LENGTH(table_names) > 0
      )
    )
    CROSS JOIN UNNEST(table_names) AS pending_table
    GROUP BY pending_date, pending_table
  ) ON business_date = pending_date AND table_name = pending_table
  WHERE state != 'CURRENT'
) AS judged
ON _lh_stored.table_name = judged.table_name AND _lh_stored.business_date = judged.business_date
WHEN MATCHED AND NOT (_lh_stored.version = judged.version AND _lh_stored.state = 'CURRENT' AND judged.new_state = 'CLEARED') THEN
  UPDATE SET
    version = judged.version, state = judged.new_state, reason = judged.new_reason,
    failed_audit = IF(_lh_stored.version = judged.version, _lh_stored.failed_audit, NULL)
WHEN NOT MATCHED THEN
  INSERT (table_name, business_date, version, state, reason)
  VALUES (judged.table_name, judged.business_date, judged.version, judged.new_state, judged.new_reason);

-- 5. Write the verdicts that differ.

-- A failure without a date is kept when it ends, for the history of the checks.
IF EXISTS (SELECT 1 FROM _lh_changed_verdicts WHERE NOT _lh_is_new AND business_date IS NULL AND outcome = 'FAILED') THEN
  INSERT INTO `local.offvia_ops.past_findings` (check_name, policy, offenders, examples, judged_at, ended_at)
  SELECT check_name, policy, offenders, IF(check_name IN UNNEST(ARRAY<STRING>['row_accounting', 'refresh_finished', 'keys_present', 'quarantine_rate', 'stale_source', 'unusual_volume', 'bronze_intact']), examples, ARRAY<STRING>[]), judged_at, CURRENT_TIMESTAMP()
  FROM `local.offvia_ops.verdicts`
  WHERE
    stage IS NULL AND business_date IS NULL AND outcome = 'FAILED'
    AND check_name IN (SELECT check_name FROM _lh_changed_verdicts WHERE business_date IS NULL);
END IF;

-- A date's earlier passes go too, or the ledger would grow with each change of a reference.
MERGE `local.offvia_ops.verdicts` AS _lh_stored
USING (
  SELECT *, FALSE AS is_replaced FROM _lh_changed_verdicts WHERE _lh_is_new
  UNION ALL
  SELECT *, TRUE FROM _lh_changed_verdicts QUALIFY ROW_NUMBER() OVER (PARTITION BY check_name, business_date) = 1
) AS _lh_changed
ON
  _lh_changed.is_replaced
  AND _lh_stored.stage IS NULL
  AND _lh_changed.check_name = _lh_stored.check_name
  AND IFNULL(CAST(_lh_changed.business_date AS STRING), '') = IFNULL(CAST(_lh_stored.business_date AS STRING), '')
  AND (_lh_changed.version = _lh_stored.version OR _lh_stored.outcome = 'PASSED')
WHEN MATCHED THEN DELETE
WHEN NOT MATCHED AND NOT _lh_changed.is_replaced THEN
  INSERT (`check_name`, `business_date`, `version`, `policy`, `outcome`, `offenders`, `examples`, `fingerprint`, `stage`, `table_names`, `judged_at`)
  VALUES (_lh_changed.`check_name`, _lh_changed.`business_date`, _lh_changed.`version`, _lh_changed.`policy`, _lh_changed.`outcome`, _lh_changed.`offenders`, _lh_changed.`examples`, _lh_changed.`fingerprint`, _lh_changed.`stage`, _lh_changed.`table_names`, CURRENT_TIMESTAMP());

IF NOT EXISTS (SELECT 1 FROM `local.offvia_ops.state` WHERE gold_rules = @gold_rules AND marked_by = @gold_rules) THEN
  UPDATE `local.offvia_ops.state` SET gold_rules = @gold_rules, marked_by = @gold_rules, built_whole = ARRAY<STRING>['dim_flight_routes', 'route_revenue_trend'] WHERE TRUE;
END IF;

COMMIT TRANSACTION;

SELECT
  IF(state = 'CLEARED' AND failed_audit IS NULL, 'cleared', IF(state = 'WAITING', 'waiting', 'held')) AS kind,
  CAST(business_date AS STRING) AS name,
  0 AS amount,
  NULLIF(IF(state = 'CLEARED', failed_audit, reason), 'not judged yet') AS reason
FROM `local.offvia_ops.dates`
WHERE state != 'CURRENT'
UNION ALL
SELECT 'to build', '', cleared, CAST(NULL AS STRING) FROM (SELECT
  (SELECT COUNT(*) FROM `local.offvia_ops.dates` WHERE state = 'CLEARED')
  + (SELECT COUNT(*) FROM `local.offvia_ops.table_dates` AS table_dates INNER JOIN `local.offvia_ops.dates` AS dates USING (business_date, version) WHERE dates.state != 'CURRENT' AND table_dates.state = 'CLEARED')
  + (SELECT COUNT(*) FROM `local.offvia_ops.whole_tables` WHERE state = 'CLEARED') AS cleared)
UNION ALL
SELECT 'finding', check_name, 0, TO_JSON_STRING(STRUCT(`business_date` AS `business_date`, `outcome` AS `outcome`, `offenders` AS `offenders`, `examples` AS `examples`, `fingerprint` AS `fingerprint`))
FROM `local.offvia_ops.verdicts`
LEFT JOIN `local.offvia_ops.dates` USING (business_date, version)
WHERE stage IS NULL AND outcome != 'PASSED' AND (business_date IS NULL OR state != 'CURRENT');
