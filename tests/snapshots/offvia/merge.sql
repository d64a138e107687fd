DECLARE _lh_record_days, _lh_key_dates, _lh_old_dates ARRAY<DATE>;
DECLARE _lh_lost_keys INT64;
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

-- Copy the reference ref_aircraft.
CREATE TEMP TABLE _lh_changed_ref_aircraft AS
WITH cleaned AS (
  SELECT *
  FROM (
    SELECT
      NULLIF(TRIM(`aircraft_type`), '') AS `aircraft_type`,
      `max_seats` AS `max_seats`
    FROM `local.offvia_bronze.ref_aircraft`
  )
  WHERE `aircraft_type` IS NOT NULL
  QUALIFY ROW_NUMBER() OVER (PARTITION BY `aircraft_type`, `max_seats`) = 1
),

_lh_wanted AS (
  SELECT *
  FROM cleaned AS _lh_cleaned
  QUALIFY ROW_NUMBER() OVER (PARTITION BY `aircraft_type` ORDER BY `aircraft_type` IS NULL, `aircraft_type`, `max_seats` IS NULL, `max_seats`) = 1
)

SELECT *
FROM (
  SELECT *, SUM(IF(_lh_is_new, 1, -1)) OVER (PARTITION BY `aircraft_type`, `max_seats`) != 0 AS _lh_differs
  FROM (
    SELECT FALSE AS _lh_is_new, `aircraft_type`, `max_seats`
    FROM `local.offvia_silver.ref_aircraft`
    UNION ALL
    SELECT TRUE AS _lh_is_new, `aircraft_type`, `max_seats`
    FROM _lh_wanted
  )
)
QUALIFY LOGICAL_OR(_lh_differs) OVER (PARTITION BY `aircraft_type`);

-- If it has lost many of its keys, silver keeps each until it is back, or someone has it forgotten.
SET _lh_lost_keys = (
  SELECT IF(
    (
      (COUNT(*) = (SELECT COUNT(*) FROM `local.offvia_silver.ref_aircraft`) OR COUNT(*) >= 20 AND 10 * COUNT(*) > (SELECT COUNT(*) FROM `local.offvia_silver.ref_aircraft`))
      OR NOT EXISTS (SELECT 1 FROM `local.offvia_bronze.ref_aircraft`)
      OR EXISTS (SELECT 1 FROM `local.offvia_ops.lost_references` WHERE table_name = 'ref_aircraft')
    ),
    COUNT(*), 0
  )
  FROM (SELECT `aircraft_type` FROM _lh_changed_ref_aircraft GROUP BY `aircraft_type` HAVING NOT LOGICAL_OR(_lh_is_new))
  WHERE `aircraft_type` IS NOT NULL
);

IF _lh_lost_keys > 0 OR EXISTS (SELECT 1 FROM `local.offvia_ops.lost_references` WHERE table_name = 'ref_aircraft') THEN
  DELETE FROM `local.offvia_ops.lost_references` WHERE table_name = 'ref_aircraft';

  INSERT INTO `local.offvia_ops.lost_references` (table_name, missing_rows) SELECT 'ref_aircraft', _lh_lost_keys FROM UNNEST([1]) WHERE _lh_lost_keys > 0;

  DELETE FROM _lh_changed_ref_aircraft AS _lh_changed
  WHERE _lh_lost_keys > 0 AND EXISTS (SELECT 1 FROM (SELECT `aircraft_type` FROM _lh_changed_ref_aircraft GROUP BY `aircraft_type` HAVING NOT LOGICAL_OR(_lh_is_new)) AS _lh_missing WHERE _lh_missing.`aircraft_type` = _lh_changed.`aircraft_type`);
END IF;

IF EXISTS (SELECT 1 FROM _lh_changed_ref_aircraft) THEN
  MERGE `local.offvia_silver.ref_aircraft` AS _lh_stored
  USING (
    SELECT * FROM _lh_changed_ref_aircraft WHERE _lh_is_new
    UNION ALL
    SELECT * FROM _lh_changed_ref_aircraft WHERE NOT _lh_is_new QUALIFY ROW_NUMBER() OVER (PARTITION BY `aircraft_type`) = 1
  ) AS _lh_changed
  ON _lh_stored.`aircraft_type` = _lh_changed.`aircraft_type` AND NOT _lh_changed._lh_is_new
  WHEN MATCHED THEN DELETE
  WHEN NOT MATCHED AND _lh_changed._lh_is_new THEN
    INSERT (`aircraft_type`, `max_seats`)
    VALUES (_lh_changed.`aircraft_type`, _lh_changed.`max_seats`);
END IF;

-- No key matches NULL, which is what old rows have in a column that has joined the key.
IF EXISTS (SELECT 1 FROM _lh_changed_ref_aircraft WHERE NOT _lh_is_new AND (`aircraft_type` IS NULL)) THEN
  DELETE FROM `local.offvia_silver.ref_aircraft` WHERE `aircraft_type` IS NULL;
END IF;

IF EXISTS (SELECT 1 FROM `local.offvia_ops.doubts` WHERE contract = 'ref_aircraft') OR EXISTS (SELECT `aircraft_type` FROM (SELECT *
FROM (
  SELECT
    NULLIF(TRIM(`aircraft_type`), '') AS `aircraft_type`,
    `max_seats` AS `max_seats`
  FROM `local.offvia_bronze.ref_aircraft`
)
WHERE `aircraft_type` IS NOT NULL
QUALIFY ROW_NUMBER() OVER (PARTITION BY `aircraft_type`, `max_seats`) = 1) GROUP BY `aircraft_type` HAVING COUNT(*) > 1) THEN
  DELETE FROM `local.offvia_ops.doubts` WHERE contract = 'ref_aircraft';

  INSERT INTO `local.offvia_ops.doubts` (check_name, contract, key_hash, row_key)
  SELECT 'ties_settled', 'ref_aircraft', TO_HEX(SHA256(TO_JSON_STRING([TO_JSON_STRING(`aircraft_type`)]))), TO_JSON_STRING(STRUCT(`aircraft_type` AS `aircraft_type`)) FROM (SELECT `aircraft_type` FROM (SELECT *
FROM (
  SELECT
    NULLIF(TRIM(`aircraft_type`), '') AS `aircraft_type`,
    `max_seats` AS `max_seats`
  FROM `local.offvia_bronze.ref_aircraft`
)
WHERE `aircraft_type` IS NOT NULL
QUALIFY ROW_NUMBER() OVER (PARTITION BY `aircraft_type`, `max_seats`) = 1) GROUP BY `aircraft_type` HAVING COUNT(*) > 1);

  INSERT INTO _lh_changed_ref_aircraft (_lh_is_new, `aircraft_type`, `max_seats`, _lh_differs)
  SELECT TRUE, `aircraft_type`, `max_seats`, FALSE
  FROM (SELECT * FROM `local.offvia_silver.ref_aircraft`)
  WHERE TO_HEX(SHA256(TO_JSON_STRING([TO_JSON_STRING(`aircraft_type`)]))) IN (SELECT key_hash FROM `local.offvia_ops.doubts` WHERE contract = 'ref_aircraft' AND check_name != 'newest_accepted');
END IF;

-- Copy the reference ref_airports.
CREATE TEMP TABLE _lh_changed_ref_airports AS
WITH cleaned AS (
  SELECT *
  FROM (
    SELECT
      UPPER(NULLIF(TRIM(`iata_code`), '')) AS `iata_code`,
      NULLIF(TRIM(`airport_name`), '') AS `airport_name`,
      NULLIF(TRIM(`city`), '') AS `city`,
      NULLIF(TRIM(`country`), '') AS `country`
    FROM `local.offvia_bronze.ref_airports`
  )
  WHERE `iata_code` IS NOT NULL
  QUALIFY ROW_NUMBER() OVER (PARTITION BY `iata_code`, `airport_name`, `city`, `country`) = 1
),

_lh_wanted AS (
  SELECT *
  FROM cleaned AS _lh_cleaned
  QUALIFY ROW_NUMBER() OVER (PARTITION BY `iata_code` ORDER BY `iata_code` IS NULL, `iata_code`, `airport_name` IS NULL, `airport_name`, `city` IS NULL, `city`, `country` IS NULL, `country`) = 1
)

SELECT *
FROM (
  SELECT *, SUM(IF(_lh_is_new, 1, -1)) OVER (PARTITION BY `iata_code`, `airport_name`, `city`, `country`) != 0 AS _lh_differs
  FROM (
    SELECT FALSE AS _lh_is_new, `iata_code`, `airport_name`, `city`, `country`
    FROM `local.offvia_silver.ref_airports`
    UNION ALL
    SELECT TRUE AS _lh_is_new, `iata_code`, `airport_name`, `city`, `country`
    FROM _lh_wanted
  )
)
QUALIFY LOGICAL_OR(_lh_differs) OVER (PARTITION BY `iata_code`);

-- If it has lost many of its keys, silver keeps each until it is back, or someone has it forgotten.
SET _lh_lost_keys = (
  SELECT IF(
    (
      (COUNT(*) = (SELECT COUNT(*) FROM `local.offvia_silver.ref_airports`) OR COUNT(*) >= 20 AND 10 * COUNT(*) > (SELECT COUNT(*) FROM `local.offvia_silver.ref_airports`))
      OR NOT EXISTS (SELECT 1 FROM `local.offvia_bronze.ref_airports`)
      OR EXISTS (SELECT 1 FROM `local.offvia_ops.lost_references` WHERE table_name = 'ref_airports')
    ),
    COUNT(*), 0
  )
  FROM (SELECT `iata_code` FROM _lh_changed_ref_airports GROUP BY `iata_code` HAVING NOT LOGICAL_OR(_lh_is_new))
  WHERE `iata_code` IS NOT NULL
);

IF _lh_lost_keys > 0 OR EXISTS (SELECT 1 FROM `local.offvia_ops.lost_references` WHERE table_name = 'ref_airports') THEN
  DELETE FROM `local.offvia_ops.lost_references` WHERE table_name = 'ref_airports';

  INSERT INTO `local.offvia_ops.lost_references` (table_name, missing_rows) SELECT 'ref_airports', _lh_lost_keys FROM UNNEST([1]) WHERE _lh_lost_keys > 0;

  DELETE FROM _lh_changed_ref_airports AS _lh_changed
  WHERE _lh_lost_keys > 0 AND EXISTS (SELECT 1 FROM (SELECT `iata_code` FROM _lh_changed_ref_airports GROUP BY `iata_code` HAVING NOT LOGICAL_OR(_lh_is_new)) AS _lh_missing WHERE _lh_missing.`iata_code` = _lh_changed.`iata_code`);
END IF;

IF EXISTS (SELECT 1 FROM _lh_changed_ref_airports) THEN
  MERGE `local.offvia_silver.ref_airports` AS _lh_stored
  USING (
    SELECT * FROM _lh_changed_ref_airports WHERE _lh_is_new
    UNION ALL
    SELECT * FROM _lh_changed_ref_airports WHERE NOT _lh_is_new QUALIFY ROW_NUMBER() OVER (PARTITION BY `iata_code`) = 1
  ) AS _lh_changed
  ON _lh_stored.`iata_code` = _lh_changed.`iata_code` AND NOT _lh_changed._lh_is_new
  WHEN MATCHED THEN DELETE
  WHEN NOT MATCHED AND _lh_changed._lh_is_new THEN
    INSERT (`iata_code`, `airport_name`, `city`, `country`)
    VALUES (_lh_changed.`iata_code`, _lh_changed.`airport_name`, _lh_changed.`city`, _lh_changed.`country`);
END IF;

-- No key matches NULL, which is what old rows have in a column that has joined the key.
IF EXISTS (SELECT 1 FROM _lh_changed_ref_airports WHERE NOT _lh_is_new AND (`iata_code` IS NULL)) THEN
  DELETE FROM `local.offvia_silver.ref_airports` WHERE `iata_code` IS NULL;
END IF;

IF EXISTS (SELECT 1 FROM `local.offvia_ops.doubts` WHERE contract = 'ref_airports') OR EXISTS (SELECT `iata_code` FROM (SELECT *
FROM (
  SELECT
    UPPER(NULLIF(TRIM(`iata_code`), '')) AS `iata_code`,
    NULLIF(TRIM(`airport_name`), '') AS `airport_name`,
    NULLIF(TRIM(`city`), '') AS `city`,
    NULLIF(TRIM(`country`), '') AS `country`
  FROM `local.offvia_bronze.ref_airports`
)
WHERE `iata_code` IS NOT NULL
QUALIFY ROW_NUMBER() OVER (PARTITION BY `iata_code`, `airport_name`, `city`, `country`) = 1) GROUP BY `iata_code` HAVING COUNT(*) > 1) THEN
  DELETE FROM `local.offvia_ops.doubts` WHERE contract = 'ref_airports';

  INSERT INTO `local.offvia_ops.doubts` (check_name, contract, key_hash, row_key)
  SELECT 'ties_settled', 'ref_airports', TO_HEX(SHA256(TO_JSON_STRING([TO_JSON_STRING(`iata_code`)]))), TO_JSON_STRING(STRUCT(`iata_code` AS `iata_code`)) FROM (SELECT `iata_code` FROM (SELECT *
FROM (
  SELECT
    UPPER(NULLIF(TRIM(`iata_code`), '')) AS `iata_code`,
    NULLIF(TRIM(`airport_name`), '') AS `airport_name`,
    NULLIF(TRIM(`city`), '') AS `city`,
    NULLIF(TRIM(`country`), '') AS `country`
  FROM `local.offvia_bronze.ref_airports`
)
WHERE `iata_code` IS NOT NULL
QUALIFY ROW_NUMBER() OVER (PARTITION BY `iata_code`, `airport_name`, `city`, `country`) = 1) GROUP BY `iata_code` HAVING COUNT(*) > 1);

  INSERT INTO _lh_changed_ref_airports (_lh_is_new, `iata_code`, `airport_name`, `city`, `country`, _lh_differs)
  SELECT TRUE, `iata_code`, `airport_name`, `city`, `country`, FALSE
  FROM (SELECT * FROM `local.offvia_silver.ref_airports`)
  WHERE TO_HEX(SHA256(TO_JSON_STRING([TO_JSON_STRING(`iata_code`)]))) IN (SELECT key_hash FROM `local.offvia_ops.doubts` WHERE contract = 'ref_airports' AND check_name != 'newest_accepted');
END IF;

-- Copy the reference ref_fx_rates.
CREATE TEMP TABLE _lh_changed_ref_fx_rates AS
WITH cleaned AS (
  SELECT *
  FROM (
    SELECT
      `rate_date` AS `rate_date`,
      UPPER(NULLIF(TRIM(`currency`), '')) AS `currency`,
      `usd_per_unit` AS `usd_per_unit`
    FROM `local.offvia_bronze.ref_fx_rates`
  )
  WHERE `currency` IS NOT NULL AND `rate_date` IS NOT NULL
  QUALIFY ROW_NUMBER() OVER (PARTITION BY `rate_date`, `currency`, `usd_per_unit`) = 1
),

_lh_wanted AS (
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
)

SELECT *
FROM (
  SELECT *, SUM(IF(_lh_is_new, 1, -1)) OVER (PARTITION BY `rate_date`, `currency`, `usd_per_unit`, `last_date`) != 0 AS _lh_differs
  FROM (
    SELECT FALSE AS _lh_is_new, `rate_date`, `currency`, `usd_per_unit`, `last_date`
    FROM `local.offvia_silver.ref_fx_rates`
    UNION ALL
    SELECT TRUE AS _lh_is_new, `rate_date`, `currency`, `usd_per_unit`, `last_date`
    FROM _lh_wanted
  )
)
QUALIFY LOGICAL_OR(_lh_differs) OVER (PARTITION BY `currency`, `rate_date`);

-- If it has lost many of its keys, silver keeps each until it is back, or someone has it forgotten.
SET _lh_lost_keys = (
  SELECT IF(
    (
      (COUNT(*) = (SELECT COUNT(*) FROM `local.offvia_silver.ref_fx_rates`) OR COUNT(*) >= 20 AND 10 * COUNT(*) > (SELECT COUNT(*) FROM `local.offvia_silver.ref_fx_rates`))
      OR NOT EXISTS (SELECT 1 FROM `local.offvia_bronze.ref_fx_rates`)
      OR EXISTS (SELECT 1 FROM `local.offvia_ops.lost_references` WHERE table_name = 'ref_fx_rates')
    ),
    COUNT(*), 0
  )
  FROM (SELECT `currency`, `rate_date` FROM _lh_changed_ref_fx_rates GROUP BY `currency`, `rate_date` HAVING NOT LOGICAL_OR(_lh_is_new))
  WHERE `currency` IS NOT NULL AND `rate_date` IS NOT NULL
);

IF _lh_lost_keys > 0 OR EXISTS (SELECT 1 FROM `local.offvia_ops.lost_references` WHERE table_name = 'ref_fx_rates') THEN
  DELETE FROM `local.offvia_ops.lost_references` WHERE table_name = 'ref_fx_rates';

  INSERT INTO `local.offvia_ops.lost_references` (table_name, missing_rows) SELECT 'ref_fx_rates', _lh_lost_keys FROM UNNEST([1]) WHERE _lh_lost_keys > 0;

  -- Its SELECT may relate the rows to each other, so it takes no change at all meanwhile.
  DELETE FROM _lh_changed_ref_fx_rates AS _lh_changed
  WHERE _lh_lost_keys > 0;
END IF;

IF EXISTS (SELECT 1 FROM _lh_changed_ref_fx_rates) THEN
  MERGE `local.offvia_silver.ref_fx_rates` AS _lh_stored
  USING (
    SELECT * FROM _lh_changed_ref_fx_rates WHERE _lh_is_new
    UNION ALL
    SELECT * FROM _lh_changed_ref_fx_rates WHERE NOT _lh_is_new QUALIFY ROW_NUMBER() OVER (PARTITION BY `currency`, `rate_date`) = 1
  ) AS _lh_changed
  ON _lh_stored.`currency` = _lh_changed.`currency` AND _lh_stored.`rate_date` = _lh_changed.`rate_date` AND NOT _lh_changed._lh_is_new
  WHEN MATCHED THEN DELETE
  WHEN NOT MATCHED AND _lh_changed._lh_is_new THEN
    INSERT (`rate_date`, `currency`, `usd_per_unit`, `last_date`)
    VALUES (_lh_changed.`rate_date`, _lh_changed.`currency`, _lh_changed.`usd_per_unit`, _lh_changed.`last_date`);
END IF;

-- No key matches NULL, which is what old rows have in a column that has joined the key.
IF EXISTS (SELECT 1 FROM _lh_changed_ref_fx_rates WHERE NOT _lh_is_new AND (`currency` IS NULL OR `rate_date` IS NULL)) THEN
  DELETE FROM `local.offvia_silver.ref_fx_rates` WHERE `currency` IS NULL OR `rate_date` IS NULL;
END IF;

IF EXISTS (SELECT 1 FROM `local.offvia_ops.doubts` WHERE contract = 'ref_fx_rates') THEN
  DELETE FROM `local.offvia_ops.doubts` WHERE contract = 'ref_fx_rates';
END IF;

-- Recompute the due keys of flights.
CREATE TEMP TABLE _lh_keys_flights AS
WITH _lh_due AS (
  SELECT `flight_id` FROM `local.offvia_ops.touched_flights`
)

SELECT `flight_id`, ARRAY_AGG(DISTINCT DATE(arrived_at) IGNORE NULLS) AS _lh_days
FROM _lh_due
LEFT JOIN `local.offvia_silver.records_flights` USING (`flight_id`)
GROUP BY `flight_id`;

SET _lh_record_days = ARRAY(SELECT DISTINCT _lh_day FROM _lh_keys_flights CROSS JOIN UNNEST(_lh_days) AS _lh_day);

SET _lh_key_dates = ARRAY(
  SELECT DISTINCT `flight_date` FROM `local.offvia_silver.stg_flights` INNER JOIN _lh_keys_flights USING (`flight_id`) WHERE `flight_date` IS NOT NULL
);


CREATE TEMP TABLE _lh_changed_stg_flights AS
WITH _lh_records AS (
  SELECT * FROM (
    SELECT `record_id`, `source_table`, `arrived_at`, `flight_id`, `carrier_code`, `flight_number`, `origin_airport`, `destination_airport`, `aircraft_model`, `seat_capacity`, `departure_scheduled_time`, `event_timestamp`
    FROM `local.offvia_silver.records_flights` INNER JOIN (SELECT `flight_id` FROM _lh_keys_flights) USING (`flight_id`)
    WHERE DATE(arrived_at) IN UNNEST(_lh_record_days)
  )
),

records AS (  -- noqa: ST03
  SELECT `record_id`, `source_table`, `arrived_at`, `flight_id`, `carrier_code`, `flight_number`, `origin_airport`, `destination_airport`, `aircraft_model`, `seat_capacity`, `departure_scheduled_time`, `event_timestamp` FROM _lh_records
),

winners AS (
  SELECT `record_id`, `source_table`, `arrived_at`, `flight_id`, `carrier_code`, `flight_number`, `origin_airport`, `destination_airport`, `aircraft_model`, `seat_capacity`, `departure_scheduled_time`, `event_timestamp`
  FROM _lh_records
  QUALIFY ROW_NUMBER() OVER (
    PARTITION BY `flight_id`
    ORDER BY event_timestamp DESC, arrived_at DESC, record_id DESC
  ) = 1
),

_lh_wanted AS (
SELECT
  *,
  CONCAT(origin_airport, '-', destination_airport) AS route_id,
  DATE(departure_scheduled_time) AS flight_date
FROM winners
)

SELECT *
FROM (
  SELECT *, SUM(IF(_lh_is_new, 1, -1)) OVER (PARTITION BY `flight_id`, `carrier_code`, `flight_number`, `origin_airport`, `destination_airport`, `aircraft_model`, `seat_capacity`, `departure_scheduled_time`, `event_timestamp`, `route_id`, `flight_date`, `record_id`, `source_table`, `arrived_at`) != 0 AS _lh_differs
  FROM (
    SELECT FALSE AS _lh_is_new, `flight_id`, `carrier_code`, `flight_number`, `origin_airport`, `destination_airport`, `aircraft_model`, `seat_capacity`, `departure_scheduled_time`, `event_timestamp`, `route_id`, `flight_date`, `record_id`, `source_table`, `arrived_at`
    FROM `local.offvia_silver.stg_flights` INNER JOIN (SELECT `flight_id` FROM _lh_keys_flights) USING (`flight_id`) WHERE (`flight_date` IN UNNEST(_lh_key_dates) OR `flight_date` IS NULL)
    UNION ALL
    SELECT TRUE AS _lh_is_new, `flight_id`, `carrier_code`, `flight_number`, `origin_airport`, `destination_airport`, `aircraft_model`, `seat_capacity`, `departure_scheduled_time`, `event_timestamp`, `route_id`, `flight_date`, `record_id`, `source_table`, `arrived_at`
    FROM _lh_wanted
  )
)
QUALIFY LOGICAL_OR(_lh_differs) OVER (PARTITION BY `flight_id`);

IF EXISTS (SELECT 1 FROM _lh_changed_stg_flights) THEN
  SET _lh_old_dates = (
    SELECT IF(
      COUNT(DISTINCT `flight_date`) > 4000,
      ERROR('More than 4,000 dates of stg_flights would change, which BigQuery refuses. If they are stray, add a rule that bounds the date.'),
      ARRAY_AGG(DISTINCT IF(_lh_is_new, NULL, `flight_date`) IGNORE NULLS)
    )
    FROM _lh_changed_stg_flights
  );

  MERGE `local.offvia_silver.stg_flights` AS _lh_stored
  USING (
    SELECT * FROM _lh_changed_stg_flights WHERE _lh_is_new
    UNION ALL
    SELECT * FROM _lh_changed_stg_flights WHERE NOT _lh_is_new QUALIFY ROW_NUMBER() OVER (PARTITION BY `flight_id`) = 1
  ) AS _lh_changed
  ON _lh_stored.`flight_id` = _lh_changed.`flight_id` AND NOT _lh_changed._lh_is_new
    AND (_lh_stored.`flight_date` IN UNNEST(_lh_old_dates) OR _lh_stored.`flight_date` IS NULL)
  WHEN MATCHED THEN DELETE
  WHEN NOT MATCHED AND _lh_changed._lh_is_new THEN
    INSERT (`flight_id`, `carrier_code`, `flight_number`, `origin_airport`, `destination_airport`, `aircraft_model`, `seat_capacity`, `departure_scheduled_time`, `event_timestamp`, `route_id`, `flight_date`, `record_id`, `source_table`, `arrived_at`, `silver_transformed_at`)
    VALUES (_lh_changed.`flight_id`, _lh_changed.`carrier_code`, _lh_changed.`flight_number`, _lh_changed.`origin_airport`, _lh_changed.`destination_airport`, _lh_changed.`aircraft_model`, _lh_changed.`seat_capacity`, _lh_changed.`departure_scheduled_time`, _lh_changed.`event_timestamp`, _lh_changed.`route_id`, _lh_changed.`flight_date`, _lh_changed.`record_id`, _lh_changed.`source_table`, _lh_changed.`arrived_at`, CURRENT_TIMESTAMP());
END IF;

IF EXISTS (SELECT `flight_id`, record_id, arrived_at FROM `local.offvia_quarantine.quarantine_invalid_flights` INNER JOIN (SELECT `flight_id` FROM _lh_keys_flights) USING (`flight_id`) WHERE quarantine_status = 'OPEN') OR EXISTS (SELECT 1 FROM `local.offvia_ops.doubts` WHERE contract = 'flights') THEN
MERGE `local.offvia_ops.doubts` AS _lh_stored
USING (
  WITH _lh_rows AS (
    SELECT `flight_id`, `flight_date` AS _lh_date, arrived_at AS _lh_won_at, TRUE AS _lh_is_new FROM `local.offvia_silver.stg_flights` INNER JOIN (SELECT `flight_id` FROM _lh_keys_flights) USING (`flight_id`) WHERE (`flight_date` IN UNNEST(_lh_key_dates) OR `flight_date` IS NULL)
    UNION ALL
    SELECT `flight_id`, `flight_date`, arrived_at, _lh_is_new FROM _lh_changed_stg_flights
  ),

  _lh_found AS (
    SELECT 'newest_accepted' AS _lh_check, `flight_id`, record_id, _lh_date
    FROM (SELECT `flight_id`, record_id, arrived_at FROM `local.offvia_quarantine.quarantine_invalid_flights` INNER JOIN (SELECT `flight_id` FROM _lh_keys_flights) USING (`flight_id`) WHERE quarantine_status = 'OPEN')
    INNER JOIN _lh_rows USING (`flight_id`)
    WHERE _lh_is_new AND arrived_at >= _lh_won_at
  )

  SELECT DISTINCT TRUE AS is_new, _lh_check AS check_name, TO_HEX(SHA256(TO_JSON_STRING([TO_JSON_STRING(`flight_id`)]))) AS key_hash, TO_JSON_STRING(STRUCT(`flight_id` AS `flight_id`)) AS row_key, record_id, _lh_date AS business_date
  FROM _lh_found
  QUALIFY _lh_date IS NOT NULL OR COUNT(_lh_date) OVER (PARTITION BY _lh_check, `flight_id`) = 0
  UNION ALL
  SELECT DISTINCT FALSE, '', TO_HEX(SHA256(TO_JSON_STRING([TO_JSON_STRING(`flight_id`)]))), '', '', CAST(NULL AS DATE) FROM _lh_keys_flights
) AS _lh_new
ON _lh_stored.contract = 'flights' AND _lh_stored.key_hash = _lh_new.key_hash AND NOT _lh_new.is_new
WHEN MATCHED THEN DELETE
WHEN NOT MATCHED AND _lh_new.is_new THEN
  INSERT (check_name, contract, key_hash, row_key, record_id, business_date)
  VALUES (_lh_new.check_name, 'flights', _lh_new.key_hash, _lh_new.row_key, _lh_new.record_id, _lh_new.business_date);
END IF;


-- Recompute the due keys of bookings.
CREATE TEMP TABLE _lh_keys_bookings AS
WITH _lh_due AS (
  SELECT `booking_id` FROM `local.offvia_ops.touched_bookings`
  UNION DISTINCT
  SELECT `booking_id` FROM `local.offvia_ops.touched_cancellations`
  UNION DISTINCT
  SELECT `booking_id`
  FROM `local.offvia_silver.records_bookings` AS _lh_downstream
  WHERE EXISTS (SELECT 1 FROM _lh_changed_stg_flights AS _lh_upstream WHERE _lh_downstream.`flight_id` = _lh_upstream.`flight_id`)
)

SELECT `booking_id`, ARRAY_AGG(DISTINCT DATE(arrived_at) IGNORE NULLS) AS _lh_days
FROM _lh_due
LEFT JOIN `local.offvia_silver.records_bookings` USING (`booking_id`)
GROUP BY `booking_id`;

SET _lh_record_days = ARRAY(SELECT DISTINCT _lh_day FROM _lh_keys_bookings CROSS JOIN UNNEST(_lh_days) AS _lh_day);

SET _lh_key_dates = ARRAY(
  SELECT DISTINCT `flight_date` FROM `local.offvia_silver.stg_flight_bookings` INNER JOIN _lh_keys_bookings USING (`booking_id`) WHERE `flight_date` IS NOT NULL
);


CREATE TEMP TABLE _lh_changed_stg_flight_bookings AS
WITH _lh_records AS (
  SELECT * FROM (
    SELECT `record_id`, `source_table`, `arrived_at`, `booking_id`, `customer_id`, `flight_id`, `route_id`, `seat_number`, `aircraft_type`, `booking_status`, `fare_amount`, `currency`, `event_timestamp`, `revision`
    FROM `local.offvia_silver.records_bookings` INNER JOIN (SELECT `booking_id` FROM _lh_keys_bookings) USING (`booking_id`)
    WHERE DATE(arrived_at) IN UNNEST(_lh_record_days)
  )
),

records AS (  -- noqa: ST03
  SELECT `record_id`, `source_table`, `arrived_at`, `booking_id`, `customer_id`, `flight_id`, `route_id`, `seat_number`, `aircraft_type`, `booking_status`, `fare_amount`, `currency`, `event_timestamp`, `revision` FROM _lh_records
),

winners AS (
  SELECT `record_id`, `source_table`, `arrived_at`, `booking_id`, `customer_id`, `flight_id`, `route_id`, `seat_number`, `aircraft_type`, `booking_status`, `fare_amount`, `currency`, `event_timestamp`, `revision`
  FROM _lh_records
  QUALIFY ROW_NUMBER() OVER (
    PARTITION BY `booking_id`
    ORDER BY IFNULL(revision, 0) DESC, event_timestamp DESC, arrived_at DESC, record_id DESC
  ) = 1
),

_lh_wanted AS (
-- `winners` has the winning record of each booking to recompute, and `records` has all of their records.
WITH cancellations AS (
  SELECT
    booking_id,
    MAX(event_timestamp) AS cancelled_at
  FROM `local.offvia_silver.records_cancellations`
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
  LEFT JOIN `local.offvia_silver.stg_flights` AS flights ON winners.flight_id = flights.flight_id
)

SELECT
  *,
  booking_status IN ('CONFIRMED', 'CHECKED_IN') AS is_sold
FROM bookings
)

SELECT *
FROM (
  SELECT *, SUM(IF(_lh_is_new, 1, -1)) OVER (PARTITION BY `booking_id`, `customer_id`, `flight_id`, `route_id`, `seat_number`, `aircraft_type`, `booking_status`, `fare_amount`, `currency`, `event_timestamp`, `revision`, `flight_date`, `sale_date`, `cancelled_at`, `is_sold`, `record_id`, `source_table`, `arrived_at`) != 0 AS _lh_differs
  FROM (
    SELECT FALSE AS _lh_is_new, `booking_id`, `customer_id`, `flight_id`, `route_id`, `seat_number`, `aircraft_type`, `booking_status`, `fare_amount`, `currency`, `event_timestamp`, `revision`, `flight_date`, `sale_date`, `cancelled_at`, `is_sold`, `record_id`, `source_table`, `arrived_at`
    FROM `local.offvia_silver.stg_flight_bookings` INNER JOIN (SELECT `booking_id` FROM _lh_keys_bookings) USING (`booking_id`) WHERE (`flight_date` IN UNNEST(_lh_key_dates) OR `flight_date` IS NULL)
    UNION ALL
    SELECT TRUE AS _lh_is_new, `booking_id`, `customer_id`, `flight_id`, `route_id`, `seat_number`, `aircraft_type`, `booking_status`, `fare_amount`, `currency`, `event_timestamp`, `revision`, `flight_date`, `sale_date`, `cancelled_at`, `is_sold`, `record_id`, `source_table`, `arrived_at`
    FROM _lh_wanted
  )
)
QUALIFY LOGICAL_OR(_lh_differs) OVER (PARTITION BY `booking_id`);

IF EXISTS (SELECT 1 FROM _lh_changed_stg_flight_bookings) THEN
  SET _lh_old_dates = (
    SELECT IF(
      COUNT(DISTINCT `flight_date`) > 4000,
      ERROR('More than 4,000 dates of stg_flight_bookings would change, which BigQuery refuses. If they are stray, add a rule that bounds the date.'),
      ARRAY_AGG(DISTINCT IF(_lh_is_new, NULL, `flight_date`) IGNORE NULLS)
    )
    FROM _lh_changed_stg_flight_bookings
  );

  MERGE `local.offvia_silver.stg_flight_bookings` AS _lh_stored
  USING (
    SELECT * FROM _lh_changed_stg_flight_bookings WHERE _lh_is_new
    UNION ALL
    SELECT * FROM _lh_changed_stg_flight_bookings WHERE NOT _lh_is_new QUALIFY ROW_NUMBER() OVER (PARTITION BY `booking_id`) = 1
  ) AS _lh_changed
  ON _lh_stored.`booking_id` = _lh_changed.`booking_id` AND NOT _lh_changed._lh_is_new
    AND (_lh_stored.`flight_date` IN UNNEST(_lh_old_dates) OR _lh_stored.`flight_date` IS NULL)
  WHEN MATCHED THEN DELETE
  WHEN NOT MATCHED AND _lh_changed._lh_is_new THEN
    INSERT (`booking_id`, `customer_id`, `flight_id`, `route_id`, `seat_number`, `aircraft_type`, `booking_status`, `fare_amount`, `currency`, `event_timestamp`, `revision`, `flight_date`, `sale_date`, `cancelled_at`, `is_sold`, `record_id`, `source_table`, `arrived_at`, `silver_transformed_at`)
    VALUES (_lh_changed.`booking_id`, _lh_changed.`customer_id`, _lh_changed.`flight_id`, _lh_changed.`route_id`, _lh_changed.`seat_number`, _lh_changed.`aircraft_type`, _lh_changed.`booking_status`, _lh_changed.`fare_amount`, _lh_changed.`currency`, _lh_changed.`event_timestamp`, _lh_changed.`revision`, _lh_changed.`flight_date`, _lh_changed.`sale_date`, _lh_changed.`cancelled_at`, _lh_changed.`is_sold`, _lh_changed.`record_id`, _lh_changed.`source_table`, _lh_changed.`arrived_at`, CURRENT_TIMESTAMP());
END IF;

IF EXISTS (SELECT `booking_id`, record_id, arrived_at FROM `local.offvia_quarantine.quarantine_invalid_bookings` INNER JOIN (SELECT `booking_id` FROM _lh_keys_bookings) USING (`booking_id`) WHERE quarantine_status = 'OPEN') OR EXISTS (SELECT 1 FROM `local.offvia_ops.doubts` WHERE contract = 'bookings') THEN
MERGE `local.offvia_ops.doubts` AS _lh_stored
USING (
  WITH _lh_rows AS (
    SELECT `booking_id`, `flight_date` AS _lh_date, arrived_at AS _lh_won_at, TRUE AS _lh_is_new FROM `local.offvia_silver.stg_flight_bookings` INNER JOIN (SELECT `booking_id` FROM _lh_keys_bookings) USING (`booking_id`) WHERE (`flight_date` IN UNNEST(_lh_key_dates) OR `flight_date` IS NULL)
    UNION ALL
    SELECT `booking_id`, `flight_date`, arrived_at, _lh_is_new FROM _lh_changed_stg_flight_bookings
  ),

  _lh_found AS (
    SELECT 'newest_accepted' AS _lh_check, `booking_id`, record_id, _lh_date
    FROM (SELECT `booking_id`, record_id, arrived_at FROM `local.offvia_quarantine.quarantine_invalid_bookings` INNER JOIN (SELECT `booking_id` FROM _lh_keys_bookings) USING (`booking_id`) WHERE quarantine_status = 'OPEN')
    INNER JOIN _lh_rows USING (`booking_id`)
    WHERE _lh_is_new AND arrived_at >= _lh_won_at
  )

  SELECT DISTINCT TRUE AS is_new, _lh_check AS check_name, TO_HEX(SHA256(TO_JSON_STRING([TO_JSON_STRING(`booking_id`)]))) AS key_hash, TO_JSON_STRING(STRUCT(`booking_id` AS `booking_id`)) AS row_key, record_id, _lh_date AS business_date
  FROM _lh_found
  QUALIFY _lh_date IS NOT NULL OR COUNT(_lh_date) OVER (PARTITION BY _lh_check, `booking_id`) = 0
  UNION ALL
  SELECT DISTINCT FALSE, '', TO_HEX(SHA256(TO_JSON_STRING([TO_JSON_STRING(`booking_id`)]))), '', '', CAST(NULL AS DATE) FROM _lh_keys_bookings
) AS _lh_new
ON _lh_stored.contract = 'bookings' AND _lh_stored.key_hash = _lh_new.key_hash AND NOT _lh_new.is_new
WHEN MATCHED THEN DELETE
WHEN NOT MATCHED AND _lh_new.is_new THEN
  INSERT (check_name, contract, key_hash, row_key, record_id, business_date)
  VALUES (_lh_new.check_name, 'bookings', _lh_new.key_hash, _lh_new.row_key, _lh_new.record_id, _lh_new.business_date);
END IF;


-- Leave for gold the dates and the whole tables that the changes reach.
MERGE `local.offvia_ops.dates` AS _lh_stored
USING (
  -- BigQuery takes no correlated subquery in a WHEN clause.
  SELECT
    business_date,
    ARRAY(SELECT DISTINCT _lh_day FROM UNNEST(ARRAY_CONCAT(IFNULL(tied_to, ARRAY<DATE>[]), IFNULL(_lh_days, ARRAY<DATE>[]))) AS _lh_day) AS tied_to
  FROM (
    SELECT DISTINCT business_date
    FROM (
      SELECT business_date FROM `local.offvia_ops.dates` WHERE EXISTS (SELECT 1 FROM _lh_changed_ref_airports)
      UNION ALL
      SELECT IFNULL(_lh_1, (SELECT MAX(business_date) FROM `local.offvia_ops.dates`))
      FROM (
        SELECT DISTINCT _lh_row.`flight_date` AS _lh_1
        FROM _lh_changed_stg_flights AS _lh_row
        UNION ALL
        SELECT DISTINCT _lh_row.`flight_date` AS _lh_1
        FROM _lh_changed_stg_flight_bookings AS _lh_row
        UNION ALL
        SELECT DISTINCT _lh_row.`flight_date` AS _lh_1
        FROM `local.offvia_silver.stg_flight_bookings` AS _lh_row
        INNER JOIN (
          SELECT DISTINCT _lh_row.`aircraft_type` AS _lh_1
          FROM _lh_changed_ref_aircraft AS _lh_row
        ) AS _lh_before ON _lh_row.`aircraft_type` = _lh_before._lh_1
      )
      UNION ALL
      SELECT business_date FROM (
        WITH changed AS (SELECT * FROM _lh_changed_ref_fx_rates)

        SELECT business_date FROM (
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
  FROM `local.offvia_silver.stg_flight_bookings` AS bookings
  INNER JOIN repriced
    ON bookings.currency = repriced.currency AND bookings.sale_date BETWEEN repriced.rate_date AND repriced.last_date
  WHERE bookings.is_sold
        )
      )
      UNION ALL
      SELECT business_date FROM `local.offvia_ops.dates` WHERE version = _lh_version AND NOT only_compared
    )
    WHERE business_date IS NOT NULL
  )
  LEFT JOIN `local.offvia_ops.dates` USING (business_date)
  CROSS JOIN (
    SELECT ARRAY_AGG(DISTINCT _lh_day IGNORE NULLS) AS _lh_days
    FROM (
      SELECT _lh_day
      FROM (
        SELECT _lh_row._lh_is_new, _lh_row.`flight_date` AS _lh_day, TO_JSON_STRING(STRUCT(_lh_row.`flight_id`)) AS _lh_link
        FROM _lh_changed_stg_flights AS _lh_row
      )
      GROUP BY _lh_day, _lh_link
      HAVING NOT LOGICAL_OR(_lh_is_new)
    )
  )
) AS marked
ON _lh_stored.business_date = marked.business_date
WHEN MATCHED THEN
  UPDATE SET
    version = _lh_version, state = 'WAITING', reason = 'not judged yet', failed_audit = CAST(NULL AS STRING),
    tied_to = marked.tied_to,
    only_compared = FALSE
WHEN NOT MATCHED THEN
  INSERT (business_date, version, state, reason, only_compared, tied_to)
  VALUES (marked.business_date, _lh_version, 'WAITING', 'not judged yet', FALSE, marked.tied_to);

MERGE `local.offvia_ops.whole_tables` AS _lh_stored
USING (SELECT table_name FROM UNNEST(ARRAY<STRING>['dim_flight_routes']) AS table_name WHERE table_name = 'dim_flight_routes' AND (EXISTS (SELECT 1 FROM _lh_changed_ref_airports) OR EXISTS (SELECT 1 FROM _lh_changed_stg_flight_bookings) OR EXISTS (SELECT 1 FROM _lh_changed_stg_flights))) AS marked
ON _lh_stored.table_name = marked.table_name
WHEN MATCHED THEN
  UPDATE SET
    version = _lh_version, state = 'WAITING', reason = 'not judged yet', failed_audit = CAST(NULL AS STRING),
    only_compared = FALSE
WHEN NOT MATCHED THEN
  INSERT (table_name, version, state, reason, only_compared)
  VALUES (marked.table_name, _lh_version, 'WAITING', 'not judged yet', FALSE);

DELETE FROM `local.offvia_ops.touched_cancellations` WHERE TRUE;
DELETE FROM `local.offvia_ops.touched_flights` WHERE TRUE;
DELETE FROM `local.offvia_ops.touched_bookings` WHERE TRUE;

-- Record what was done. Under another plan than the last one, the dates above are not all that gold needs.
INSERT INTO `local.offvia_ops.changes` (version, run_id, table_name, rows_written, rows_removed, changed_at)
SELECT _lh_version, @run_id, table_name, COUNTIF(_lh_is_new), COUNTIF(NOT _lh_is_new), CURRENT_TIMESTAMP()
FROM (
  SELECT 'ref_aircraft' AS table_name, _lh_is_new FROM _lh_changed_ref_aircraft WHERE _lh_differs
  UNION ALL SELECT 'ref_airports' AS table_name, _lh_is_new FROM _lh_changed_ref_airports WHERE _lh_differs
  UNION ALL SELECT 'ref_fx_rates' AS table_name, _lh_is_new FROM _lh_changed_ref_fx_rates WHERE _lh_differs
  UNION ALL SELECT 'stg_flights' AS table_name, _lh_is_new FROM _lh_changed_stg_flights WHERE _lh_differs
  UNION ALL SELECT 'stg_flight_bookings' AS table_name, _lh_is_new FROM _lh_changed_stg_flight_bookings WHERE _lh_differs
)
GROUP BY table_name;

IF EXISTS (SELECT 1 FROM `local.offvia_ops.state` WHERE refilling OR marked_by != @gold_rules) THEN
  UPDATE `local.offvia_ops.state`
  SET
    marked_by = IF(marked_by = @gold_rules, marked_by, NULL),
    refilling = FALSE
  WHERE TRUE;
END IF;

DROP TABLE _lh_changed_stg_flight_bookings;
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
WHERE state != 'CURRENT';
