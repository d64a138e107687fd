DECLARE batch_dates, _lh_old_dates, _lh_explained_dates, _lh_revised_dates ARRAY<DATE>;
DECLARE _lh_adjusted INT64;
DECLARE _lh_version INT64;

BEGIN TRANSACTION;

UPDATE `local.offvia_ops.state` SET version = version + 1 WHERE TRUE;

SET _lh_version = (
  SELECT IF(MAX(schema_version) = 3, MAX(version), ERROR('The ledgers do not match this release. Run `lakehouse setup`.'))
  FROM `local.offvia_ops.state` AS _lh_state
  WHERE IF(
    JSON_VALUE(TO_JSON_STRING(_lh_state), '$.structure') IS DISTINCT FROM @structure,
    ERROR('The tables were set up for other contracts than these. Run `lakehouse setup`.'), TRUE
  )
);

-- 1. Find the parts of the build: dates, dates of tables, and whole tables. Its rollups were computed from all of them.

CREATE TEMP TABLE parts AS
SELECT *, NOT (is_latest AND state = 'CURRENT') AS is_due
FROM (
  SELECT
    batch.business_date, CAST(NULL AS STRING) AS table_name, batch.version = dates.version AS is_latest,
    dates.state, dates.reason, dates.only_compared
  FROM `local.offvia_candidates.example_batch` AS batch
  LEFT JOIN `local.offvia_ops.dates` AS dates ON batch.business_date = dates.business_date
  WHERE batch.is_cleared
  UNION ALL
  SELECT
    batch.business_date, built, batch.version = dates.version,
    IF(own.version = dates.version, own.state, 'WAITING'), IF(own.version = dates.version, own.reason, NULL), dates.only_compared
  FROM `local.offvia_candidates.example_batch` AS batch
  CROSS JOIN UNNEST(batch.table_names) AS built
  LEFT JOIN `local.offvia_ops.dates` AS dates ON batch.business_date = dates.business_date
  LEFT JOIN `local.offvia_ops.table_dates` AS own ON batch.business_date = own.business_date AND built = own.table_name
  UNION ALL
  SELECT NULL, built, whole.version <= builds.snapshot, whole.state, whole.reason, whole.only_compared
  FROM `local.offvia_ops.builds` AS builds
  CROSS JOIN UNNEST(builds.whole_tables) AS built
  LEFT JOIN `local.offvia_ops.whole_tables` AS whole ON built = whole.table_name
  WHERE builds.prefix = @prefix
);

-- A build is dropped if the ledgers have turned against it, or a later one was published. Another run then has its dates.
IF NOT EXISTS (SELECT 1 FROM parts WHERE state != 'CURRENT')
  OR EXISTS (SELECT 1 FROM parts WHERE reason != 'not judged yet')
  OR NOT EXISTS (
    SELECT 1
    FROM `local.offvia_ops.builds`
    INNER JOIN `local.offvia_ops.state` USING (gold_rules)
    WHERE prefix = @prefix AND gold_rules = @gold_rules AND published_in IS NULL AND refilling IS NOT TRUE
  )
  OR EXISTS (
    SELECT 1
    FROM `local.offvia_ops.builds` AS own
    CROSS JOIN `local.offvia_ops.builds` AS other
    WHERE own.prefix = @prefix AND other.published_in IS NOT NULL AND other.snapshot > own.snapshot
  )
  -- Or if gold has changed under the tables that read it, in a part that it would not replace.
  OR EXISTS (
    SELECT table_name, business_date
    FROM (
      SELECT table_name, business_date, published_in FROM `local.offvia_ops.table_dates`
      UNION ALL
      SELECT table_name, NULL, published_in FROM `local.offvia_ops.whole_tables`
    )
    WHERE published_in > (
      SELECT MAX(snapshot)
      FROM (SELECT snapshot FROM `local.offvia_candidates.example_batch` UNION ALL SELECT snapshot FROM `local.offvia_ops.builds` WHERE prefix = @prefix)
    )
    EXCEPT DISTINCT
    SELECT table_name, business_date FROM parts
  ) THEN
  ROLLBACK TRANSACTION;
  SELECT 'dropped' AS kind, '' AS name, 0 AS amount, '' AS reason;
  RETURN;
END IF;

SET batch_dates = ARRAY(SELECT DISTINCT business_date FROM parts WHERE business_date IS NOT NULL AND is_due);

-- 2. Find what differs: dates, or a table that has none.

CREATE TEMP TABLE _lh_changed_dim_flight_routes AS
SELECT *
FROM (
  -- The table is replaced whole. A window without a partition would send all its rows to one worker.
  WITH _lh_compared AS (
    SELECT *, SUM(IF(_lh_is_new, 1, -1)) OVER (PARTITION BY `route_id`, `origin_iata`, `origin_airport_name`, `origin_city`, `origin_country`, `destination_iata`, `destination_airport_name`, `destination_city`, `destination_country`) != 0 AS _lh_differs
    FROM (
      SELECT FALSE AS _lh_is_new, `route_id`, `origin_iata`, `origin_airport_name`, `origin_city`, `origin_country`, `destination_iata`, `destination_airport_name`, `destination_city`, `destination_country`
      FROM `local.offvia_gold.dim_flight_routes` WHERE EXISTS (SELECT 1 FROM parts WHERE table_name = 'dim_flight_routes')
      UNION ALL
      SELECT TRUE AS _lh_is_new, `route_id`, `origin_iata`, `origin_airport_name`, `origin_city`, `origin_country`, `destination_iata`, `destination_airport_name`, `destination_city`, `destination_country`
      FROM `local.offvia_candidates.example_dim_flight_routes` WHERE EXISTS (SELECT 1 FROM parts WHERE table_name = 'dim_flight_routes')
    )
  )

  SELECT * FROM _lh_compared WHERE EXISTS (SELECT 1 FROM _lh_compared WHERE _lh_differs)
);

CREATE TEMP TABLE _lh_changed_fact_daily_flight_revenue AS
SELECT *
FROM (
  SELECT *, SUM(IF(_lh_is_new, 1, -1)) OVER (PARTITION BY `flight_date`, `route_id`, `origin_city`, `destination_city`, `total_confirmed_bookings`, `total_gross_revenue`, `average_ticket_fare`) != 0 AS _lh_differs
  FROM (
    SELECT FALSE AS _lh_is_new, `flight_date`, `route_id`, `origin_city`, `destination_city`, `total_confirmed_bookings`, `total_gross_revenue`, `average_ticket_fare`
    FROM `local.offvia_gold.fact_daily_flight_revenue` WHERE (`flight_date` IN UNNEST(batch_dates) OR `flight_date` IS NULL) AND IFNULL(`flight_date` IN (SELECT business_date FROM parts WHERE table_name = 'fact_daily_flight_revenue' AND is_due), TRUE)
    UNION ALL
    SELECT TRUE AS _lh_is_new, `flight_date`, `route_id`, `origin_city`, `destination_city`, `total_confirmed_bookings`, `total_gross_revenue`, `average_ticket_fare`
    FROM `local.offvia_candidates.example_fact_daily_flight_revenue` WHERE (`flight_date` IN UNNEST(batch_dates) OR `flight_date` IS NULL) AND IFNULL(`flight_date` IN (SELECT business_date FROM parts WHERE table_name = 'fact_daily_flight_revenue' AND is_due), TRUE) AND `flight_date` IS NOT NULL
  )
)
QUALIFY LOGICAL_OR(_lh_differs) OVER (PARTITION BY `flight_date`);

CREATE TEMP TABLE _lh_changed_fct_flight_performance AS
SELECT *
FROM (
  SELECT *, SUM(IF(_lh_is_new, 1, -1)) OVER (PARTITION BY `flight_date`, `flight_id`, `carrier_code`, `flight_number`, `origin_airport`, `destination_airport`, `aircraft_model`, `seat_capacity`, `total_passengers_booked`, `seat_occupancy_percentage`, `total_gross_revenue`, `average_ticket_price`, `route_performance_tier`) != 0 AS _lh_differs
  FROM (
    SELECT FALSE AS _lh_is_new, `flight_date`, `flight_id`, `carrier_code`, `flight_number`, `origin_airport`, `destination_airport`, `aircraft_model`, `seat_capacity`, `total_passengers_booked`, `seat_occupancy_percentage`, `total_gross_revenue`, `average_ticket_price`, `route_performance_tier`
    FROM `local.offvia_gold.fct_flight_performance` WHERE (`flight_date` IN UNNEST(batch_dates) OR `flight_date` IS NULL) AND IFNULL(`flight_date` IN (SELECT business_date FROM parts WHERE table_name = 'fct_flight_performance' AND is_due), TRUE)
    UNION ALL
    SELECT TRUE AS _lh_is_new, `flight_date`, `flight_id`, `carrier_code`, `flight_number`, `origin_airport`, `destination_airport`, `aircraft_model`, `seat_capacity`, `total_passengers_booked`, `seat_occupancy_percentage`, `total_gross_revenue`, `average_ticket_price`, `route_performance_tier`
    FROM `local.offvia_candidates.example_fct_flight_performance` WHERE (`flight_date` IN UNNEST(batch_dates) OR `flight_date` IS NULL) AND IFNULL(`flight_date` IN (SELECT business_date FROM parts WHERE table_name = 'fct_flight_performance' AND is_due), TRUE) AND `flight_date` IS NOT NULL
  )
)
QUALIFY LOGICAL_OR(_lh_differs) OVER (PARTITION BY `flight_date`);

CREATE TEMP TABLE _lh_changed_route_revenue_trend AS
SELECT *
FROM (
  SELECT *, SUM(IF(_lh_is_new, 1, -1)) OVER (PARTITION BY `flight_date`, `route_id`, `total_gross_revenue`, `trailing_week_revenue`, `month_to_date_revenue`) != 0 AS _lh_differs
  FROM (
    SELECT FALSE AS _lh_is_new, `flight_date`, `route_id`, `total_gross_revenue`, `trailing_week_revenue`, `month_to_date_revenue`
    FROM `local.offvia_gold.route_revenue_trend` WHERE EXISTS (SELECT 1 FROM parts WHERE table_name = 'route_revenue_trend')
    UNION ALL
    SELECT TRUE AS _lh_is_new, `flight_date`, `route_id`, `total_gross_revenue`, `trailing_week_revenue`, `month_to_date_revenue`
    FROM `local.offvia_candidates.example_route_revenue_trend` WHERE EXISTS (SELECT 1 FROM parts WHERE table_name = 'route_revenue_trend') AND `flight_date` IS NOT NULL
  )
)
QUALIFY LOGICAL_OR(_lh_differs) OVER (PARTITION BY `flight_date`);

SET _lh_explained_dates = ARRAY(
  SELECT business_date FROM parts WHERE is_due AND business_date IS NOT NULL AND table_name = 'fact_daily_flight_revenue'
);

-- Before gold changes, note for `why` each date's total, and the lines that differ from those last published.
INSERT INTO `local.offvia_ops.totals` (business_date, version, published_in, total_before, total_after)
SELECT business_date, version, _lh_version, IFNULL(total_before, 0), IFNULL(total_after, 0)
FROM `local.offvia_candidates.example_batch`
LEFT JOIN (
  SELECT `flight_date` AS business_date, CAST(SUM(`total_gross_revenue`) AS NUMERIC) AS total_before
  FROM `local.offvia_gold.fact_daily_flight_revenue`
  WHERE `flight_date` IN UNNEST(_lh_explained_dates)
  GROUP BY 1
) USING (business_date)
LEFT JOIN (
  SELECT `flight_date` AS business_date, CAST(SUM(`total_gross_revenue`) AS NUMERIC) AS total_after
  FROM `local.offvia_candidates.example_fact_daily_flight_revenue`
  WHERE `flight_date` IN UNNEST(_lh_explained_dates)
  GROUP BY 1
) USING (business_date)
WHERE business_date IN UNNEST(_lh_explained_dates);

-- A date that a reconciliation has found right has nothing to explain.
SET _lh_revised_dates = ARRAY(
  SELECT DISTINCT business_date
  FROM parts
  WHERE business_date IN UNNEST(_lh_explained_dates) AND (
    (only_compared AND is_latest) IS NOT TRUE OR business_date IN (SELECT `flight_date` FROM _lh_changed_fact_daily_flight_revenue)
  )
);

INSERT INTO `local.offvia_ops.lines` (
  business_date, published_in, line_key, cause, amount_before, amount_after, line_before, line_after
)
-- Few lines ever change, so a join with those that did costs less than ranking them all.
WITH revised AS (
  SELECT business_date, line_key, MAX(published_in) AS revised_in
  FROM `local.offvia_ops.lines`
  WHERE business_date IN UNNEST(_lh_revised_dates) AND line_before IS NOT NULL
  GROUP BY 1, 2
),

latest AS (
  SELECT business_date, line_key, amount_after AS amount_before, line_after AS line_before
  FROM `local.offvia_ops.lines`
  LEFT JOIN revised USING (business_date, line_key)
  WHERE business_date IN UNNEST(_lh_revised_dates) AND line_after IS NOT NULL AND published_in >= IFNULL(revised_in, 0)
),

built AS (
  SELECT
    `flight_date` AS business_date,
    TO_JSON_STRING(STRUCT(`booking_id` AS `booking_id`)) AS line_key,
    CAST(SUM(`fare_usd`) AS NUMERIC) AS amount_after,
    MIN(TO_JSON_STRING(STRUCT(`currency` AS `currency`, `fare_amount` AS `fare_amount`, `flight_id` AS `flight_id`, `route_id` AS `route_id`, `usd_per_unit` AS `usd_per_unit`))) AS line_after
  FROM `local.offvia_candidates.example_sold_bookings`
  WHERE `flight_date` IN UNNEST(_lh_revised_dates)
  GROUP BY 1, 2
),

still_here AS (
  SELECT `flight_date` AS business_date, TO_JSON_STRING(STRUCT(`booking_id` AS `booking_id`)) AS line_key, IFNULL((
    IF(booking_status = 'CANCELLED', 'cancellation', 'no longer sold')
  ), 'dropped') AS dropped_as
  FROM `local.offvia_silver.stg_flight_bookings`
  WHERE `flight_date` IN UNNEST(_lh_revised_dates)
),

-- These dates were published before `why` was configured. Their lines start here, and gold's own key tells the change.
unexplained AS (
  SELECT business_date FROM `local.offvia_ops.totals` WHERE published_in = _lh_version AND total_before != 0
  EXCEPT DISTINCT
  SELECT business_date FROM `local.offvia_ops.lines` WHERE business_date IN UNNEST(_lh_revised_dates)
),

compared AS (
  SELECT *
  FROM latest
  FULL JOIN built USING (business_date, line_key)
  WHERE amount_before IS DISTINCT FROM amount_after OR line_before IS DISTINCT FROM line_after
)

SELECT
  business_date,
  _lh_version,
  line_key,
  CASE
    WHEN is_unexplained THEN 'already there'
    WHEN line_before IS NULL THEN @added
    WHEN line_after IS NULL THEN dropped_as
    WHEN
      JSON_VALUE(line_before, '$.flight_id') IS DISTINCT FROM JSON_VALUE(line_after, '$.flight_id')
      OR JSON_VALUE(line_before, '$.route_id') IS DISTINCT FROM JSON_VALUE(line_after, '$.route_id')
      THEN @causes[OFFSET(0)]
    WHEN
      JSON_VALUE(line_before, '$.fare_amount') IS DISTINCT FROM JSON_VALUE(line_after, '$.fare_amount')
      OR JSON_VALUE(line_before, '$.currency') IS DISTINCT FROM JSON_VALUE(line_after, '$.currency')
      THEN @causes[OFFSET(1)]
    WHEN
      JSON_VALUE(line_before, '$.usd_per_unit') IS DISTINCT FROM JSON_VALUE(line_after, '$.usd_per_unit')
      THEN @causes[OFFSET(2)]
    ELSE 'other change'
  END,
  IF(is_unexplained, amount_after, amount_before),
  amount_after,
  line_before,
  line_after
FROM compared
LEFT JOIN still_here USING (business_date, line_key)
LEFT JOIN (SELECT business_date, TRUE AS is_unexplained FROM unexplained) USING (business_date)
QUALIFY ROW_NUMBER() OVER (PARTITION BY business_date, line_key ORDER BY dropped_as) = 1
UNION ALL
SELECT _lh_day, _lh_version, _lh_key, 'change in gold', SUM(IF(_lh_is_new, 0, _lh_total)), SUM(IF(_lh_is_new, _lh_total, 0)), '{}', NULL
FROM (
  SELECT
    `flight_date` AS _lh_day, TO_JSON_STRING(STRUCT(`flight_date` AS `flight_date`, `route_id` AS `route_id`)) AS _lh_key,
    IFNULL(CAST(`total_gross_revenue` AS NUMERIC), 0) AS _lh_total, _lh_is_new
  FROM _lh_changed_fact_daily_flight_revenue
  WHERE _lh_differs AND `flight_date` IN (SELECT business_date FROM unexplained)
)
GROUP BY _lh_day, _lh_key;

-- 3. Replace it.

IF EXISTS (SELECT 1 FROM _lh_changed_dim_flight_routes) THEN
  MERGE `local.offvia_gold.dim_flight_routes` AS _lh_stored
  USING (SELECT * FROM _lh_changed_dim_flight_routes WHERE _lh_is_new) AS _lh_changed
  ON FALSE
  WHEN NOT MATCHED BY SOURCE THEN DELETE
  WHEN NOT MATCHED THEN
    INSERT (`route_id`, `origin_iata`, `origin_airport_name`, `origin_city`, `origin_country`, `destination_iata`, `destination_airport_name`, `destination_city`, `destination_country`)
    VALUES (_lh_changed.`route_id`, _lh_changed.`origin_iata`, _lh_changed.`origin_airport_name`, _lh_changed.`origin_city`, _lh_changed.`origin_country`, _lh_changed.`destination_iata`, _lh_changed.`destination_airport_name`, _lh_changed.`destination_city`, _lh_changed.`destination_country`);
END IF;

IF EXISTS (SELECT 1 FROM _lh_changed_fact_daily_flight_revenue) THEN
  SET _lh_old_dates = ARRAY(SELECT DISTINCT `flight_date` FROM _lh_changed_fact_daily_flight_revenue WHERE `flight_date` IS NOT NULL);

  MERGE `local.offvia_gold.fact_daily_flight_revenue` AS _lh_stored
  USING (SELECT * FROM _lh_changed_fact_daily_flight_revenue WHERE _lh_is_new) AS _lh_changed
  ON FALSE
  WHEN NOT MATCHED BY SOURCE AND (_lh_stored.`flight_date` IN UNNEST(_lh_old_dates) OR _lh_stored.`flight_date` IS NULL) THEN DELETE
  WHEN NOT MATCHED THEN
    INSERT (`flight_date`, `route_id`, `origin_city`, `destination_city`, `total_confirmed_bookings`, `total_gross_revenue`, `average_ticket_fare`, `gold_updated_at`)
    VALUES (_lh_changed.`flight_date`, _lh_changed.`route_id`, _lh_changed.`origin_city`, _lh_changed.`destination_city`, _lh_changed.`total_confirmed_bookings`, _lh_changed.`total_gross_revenue`, _lh_changed.`average_ticket_fare`, CURRENT_TIMESTAMP());
END IF;

IF EXISTS (SELECT 1 FROM _lh_changed_fct_flight_performance) THEN
  SET _lh_old_dates = ARRAY(SELECT DISTINCT `flight_date` FROM _lh_changed_fct_flight_performance WHERE `flight_date` IS NOT NULL);

  MERGE `local.offvia_gold.fct_flight_performance` AS _lh_stored
  USING (SELECT * FROM _lh_changed_fct_flight_performance WHERE _lh_is_new) AS _lh_changed
  ON FALSE
  WHEN NOT MATCHED BY SOURCE AND (_lh_stored.`flight_date` IN UNNEST(_lh_old_dates) OR _lh_stored.`flight_date` IS NULL) THEN DELETE
  WHEN NOT MATCHED THEN
    INSERT (`flight_date`, `flight_id`, `carrier_code`, `flight_number`, `origin_airport`, `destination_airport`, `aircraft_model`, `seat_capacity`, `total_passengers_booked`, `seat_occupancy_percentage`, `total_gross_revenue`, `average_ticket_price`, `route_performance_tier`, `transformed_at`)
    VALUES (_lh_changed.`flight_date`, _lh_changed.`flight_id`, _lh_changed.`carrier_code`, _lh_changed.`flight_number`, _lh_changed.`origin_airport`, _lh_changed.`destination_airport`, _lh_changed.`aircraft_model`, _lh_changed.`seat_capacity`, _lh_changed.`total_passengers_booked`, _lh_changed.`seat_occupancy_percentage`, _lh_changed.`total_gross_revenue`, _lh_changed.`average_ticket_price`, _lh_changed.`route_performance_tier`, CURRENT_TIMESTAMP());
END IF;

IF EXISTS (SELECT 1 FROM _lh_changed_route_revenue_trend) THEN
  SET _lh_old_dates = ARRAY(SELECT DISTINCT `flight_date` FROM _lh_changed_route_revenue_trend WHERE `flight_date` IS NOT NULL);

  MERGE `local.offvia_gold.route_revenue_trend` AS _lh_stored
  USING (SELECT * FROM _lh_changed_route_revenue_trend WHERE _lh_is_new) AS _lh_changed
  ON FALSE
  WHEN NOT MATCHED BY SOURCE AND (_lh_stored.`flight_date` IN UNNEST(_lh_old_dates) OR _lh_stored.`flight_date` IS NULL) THEN DELETE
  WHEN NOT MATCHED THEN
    INSERT (`flight_date`, `route_id`, `total_gross_revenue`, `trailing_week_revenue`, `month_to_date_revenue`)
    VALUES (_lh_changed.`flight_date`, _lh_changed.`route_id`, _lh_changed.`total_gross_revenue`, _lh_changed.`trailing_week_revenue`, _lh_changed.`month_to_date_revenue`);
END IF;

-- After a reconciliation, name the models whose gold was wrong although their silver was not.
IF EXISTS (SELECT 1 FROM parts WHERE only_compared AND is_latest AND state = 'CLEARED') THEN
  INSERT INTO `local.offvia_ops.verdicts` (check_name, version, policy, outcome, offenders, examples, judged_at, stage)
  WITH compared AS (
    SELECT * FROM parts WHERE only_compared AND is_latest AND state = 'CLEARED'
  ),

  wrong AS (
    
    SELECT 'dim_flight_routes' AS model, CAST(NULL AS DATE) AS wrong_on
    FROM _lh_changed_dim_flight_routes
    WHERE
      _lh_differs AND 'dim_flight_routes' IN (SELECT table_name FROM compared)
    UNION ALL
    SELECT 'fact_daily_flight_revenue' AS model, `flight_date` AS wrong_on
    FROM _lh_changed_fact_daily_flight_revenue
    WHERE _lh_differs AND `flight_date` IN (SELECT business_date FROM compared WHERE table_name = 'fact_daily_flight_revenue')
    UNION ALL
    SELECT 'fct_flight_performance' AS model, `flight_date` AS wrong_on
    FROM _lh_changed_fct_flight_performance
    WHERE _lh_differs AND `flight_date` IN (SELECT business_date FROM compared WHERE table_name = 'fct_flight_performance')
    UNION ALL
    SELECT 'route_revenue_trend' AS model, `flight_date` AS wrong_on
    FROM _lh_changed_route_revenue_trend
    WHERE
      _lh_differs AND 'route_revenue_trend' IN (SELECT table_name FROM compared)
      AND NOT EXISTS (SELECT 1 FROM _lh_changed_dim_flight_routes)
      AND NOT EXISTS (SELECT 1 FROM _lh_changed_fact_daily_flight_revenue)
      AND NOT EXISTS (SELECT 1 FROM _lh_changed_fct_flight_performance)
  ),

  models AS (
    SELECT model, COUNT(*) AS differing_rows, MIN(wrong_on) AS first_date, MAX(wrong_on) AS last_date FROM wrong GROUP BY model
  )

  SELECT 'gold_reconciles', 0, 'warn', 'FAILED', offenders, examples, CURRENT_TIMESTAMP(), 'publish'
  FROM (SELECT COUNT(*) AS offenders, ARRAY_AGG(TO_JSON_STRING(models) ORDER BY model) AS examples FROM models)
  WHERE offenders > 0;
END IF;

-- 4. Record the publication. What silver has changed since the audit stays pending.

UPDATE `local.offvia_ops.table_dates` AS stored
SET state = IF(is_latest, 'CURRENT', stored.state), failed_audit = NULL, published_at = CURRENT_TIMESTAMP(), published_in = _lh_version
FROM parts
WHERE stored.table_name = parts.table_name AND stored.business_date = parts.business_date AND is_due;

UPDATE `local.offvia_ops.dates` AS stored
SET state = IF(is_latest, 'CURRENT', stored.state), failed_audit = NULL, published_at = CURRENT_TIMESTAMP(), tied_to = IF(is_latest, ARRAY<DATE>[], stored.tied_to)
FROM parts
WHERE stored.business_date = parts.business_date AND parts.table_name IS NULL AND is_due;

UPDATE `local.offvia_ops.whole_tables` AS stored
SET state = IF(is_latest, 'CURRENT', stored.state), failed_audit = NULL, published_at = CURRENT_TIMESTAMP(), published_in = _lh_version
FROM parts
WHERE stored.table_name = parts.table_name AND parts.business_date IS NULL;

UPDATE `local.offvia_ops.builds` SET published_in = _lh_version, dates = batch_dates WHERE prefix = @prefix;

-- An audit's failure is over once nothing is held by it.
IF EXISTS (SELECT 1 FROM `local.offvia_ops.verdicts` WHERE stage = 'audit' AND outcome = 'FAILED') THEN
  INSERT INTO `local.offvia_ops.past_findings` (check_name, business_date, policy, offenders, judged_at, ended_at)
  SELECT check_name, business_date, policy, offenders, judged_at, CURRENT_TIMESTAMP() FROM `local.offvia_ops.verdicts` WHERE stage = 'audit' AND outcome = 'FAILED' AND (
    business_date IN (SELECT business_date FROM parts WHERE table_name IS NULL)
    OR business_date IS NULL AND check_name NOT IN (
      SELECT name
      FROM (SELECT failed_audit FROM `local.offvia_ops.table_dates` UNION ALL SELECT failed_audit FROM `local.offvia_ops.whole_tables`)
      CROSS JOIN UNNEST(SPLIT(failed_audit, ', ')) AS name
    )
  );

  DELETE FROM `local.offvia_ops.verdicts` WHERE stage = 'audit' AND outcome = 'FAILED' AND (
    business_date IN (SELECT business_date FROM parts WHERE table_name IS NULL)
    OR business_date IS NULL AND check_name NOT IN (
      SELECT name
      FROM (SELECT failed_audit FROM `local.offvia_ops.table_dates` UNION ALL SELECT failed_audit FROM `local.offvia_ops.whole_tables`)
      CROSS JOIN UNNEST(SPLIT(failed_audit, ', ')) AS name
    )
  );
END IF;

INSERT INTO `local.offvia_ops.publications` (business_date, version, snapshot, changed, run_id, published_at, published_in)
SELECT
  batch.business_date,
  batch.version,
  batch.snapshot,
  FALSE
  OR IFNULL(batch.business_date IN (SELECT `flight_date` FROM _lh_changed_fact_daily_flight_revenue), FALSE)
  OR IFNULL(batch.business_date IN (SELECT `flight_date` FROM _lh_changed_fct_flight_performance), FALSE),
  @run_id,
  CURRENT_TIMESTAMP(),
  _lh_version
FROM `local.offvia_candidates.example_batch` AS batch
WHERE batch.business_date IN UNNEST(batch_dates);

INSERT INTO `local.offvia_ops.changes` (version, run_id, table_name, rows_written, rows_removed, changed_at)
SELECT _lh_version, @run_id, table_name, COUNTIF(_lh_is_new), COUNTIF(NOT _lh_is_new), CURRENT_TIMESTAMP()
FROM (
  SELECT 'dim_flight_routes' AS table_name, _lh_is_new FROM _lh_changed_dim_flight_routes WHERE _lh_differs
  UNION ALL SELECT 'fact_daily_flight_revenue' AS table_name, _lh_is_new FROM _lh_changed_fact_daily_flight_revenue WHERE _lh_differs
  UNION ALL SELECT 'fct_flight_performance' AS table_name, _lh_is_new FROM _lh_changed_fct_flight_performance WHERE _lh_differs
  UNION ALL SELECT 'route_revenue_trend' AS table_name, _lh_is_new FROM _lh_changed_route_revenue_trend WHERE _lh_differs
)
GROUP BY table_name;

COMMIT TRANSACTION;

SELECT kind, table_name AS name, SUM(IF(kind = 'written', rows_written, rows_removed)) AS amount, CAST(NULL AS STRING) AS reason
FROM `local.offvia_ops.changes`
CROSS JOIN UNNEST(['written', 'removed']) AS kind
WHERE version = _lh_version
GROUP BY 1, 2
UNION ALL
SELECT
  IF(state = 'CLEARED' AND failed_audit IS NULL, 'cleared', IF(state = 'WAITING', 'waiting', 'held')) AS kind,
  CAST(business_date AS STRING) AS name,
  0 AS amount,
  NULLIF(IF(state = 'CLEARED', failed_audit, reason), 'not judged yet') AS reason
FROM `local.offvia_ops.dates`
WHERE state != 'CURRENT'
UNION ALL
SELECT 'published', CAST(business_date AS STRING), 0, NULL FROM `local.offvia_ops.publications` WHERE published_in = _lh_version
UNION ALL
SELECT DISTINCT 'table', table_name, 0, CAST(NULL AS STRING)
FROM (SELECT table_name, published_in FROM `local.offvia_ops.table_dates` UNION ALL SELECT table_name, published_in FROM `local.offvia_ops.whole_tables`)
WHERE published_in = _lh_version;
