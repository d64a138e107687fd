DECLARE _lh_record_days, _lh_key_dates, _lh_old_dates ARRAY<DATE>;
DECLARE _lh_lost_keys INT64;
DECLARE _lh_version INT64;

BEGIN TRANSACTION;

UPDATE `local.birchline_ops.state` SET version = version + 1 WHERE TRUE;

SET _lh_version = (
  SELECT IF(MAX(schema_version) = 3, MAX(version), ERROR('The ledgers do not match this release. Run `lakehouse setup`.'))
  FROM `local.birchline_ops.state` AS _lh_state
  WHERE IF(
    JSON_VALUE(TO_JSON_STRING(_lh_state), '$.structure') IS DISTINCT FROM @structure,
    ERROR('The tables were set up for other contracts than these. Run `lakehouse setup`.'), TRUE
  )
);

-- Copy the reference ref_store_closures.
CREATE TEMP TABLE _lh_changed_ref_store_closures AS
WITH cleaned AS (
  SELECT *
  FROM (
    SELECT
      `store_id` AS `store_id`,
      `closed_date` AS `closed_date`
    FROM `local.birchline_bronze.ref_store_closures`
  )
  WHERE `store_id` IS NOT NULL AND `closed_date` IS NOT NULL
  QUALIFY ROW_NUMBER() OVER (PARTITION BY `store_id`, `closed_date`) = 1
),

_lh_wanted AS (
  SELECT *
  FROM cleaned AS _lh_cleaned
  QUALIFY ROW_NUMBER() OVER (PARTITION BY `store_id`, `closed_date` ORDER BY `store_id` IS NULL, `store_id`, `closed_date` IS NULL, `closed_date`) = 1
)

SELECT *
FROM (
  SELECT *, SUM(IF(_lh_is_new, 1, -1)) OVER (PARTITION BY `store_id`, `closed_date`) != 0 AS _lh_differs
  FROM (
    SELECT FALSE AS _lh_is_new, `store_id`, `closed_date`
    FROM `local.birchline_silver.ref_store_closures`
    UNION ALL
    SELECT TRUE AS _lh_is_new, `store_id`, `closed_date`
    FROM _lh_wanted
  )
)
QUALIFY LOGICAL_OR(_lh_differs) OVER (PARTITION BY `store_id`, `closed_date`);

-- If it has lost many of its keys, silver keeps each until it is back, or someone has it forgotten.
SET _lh_lost_keys = (
  SELECT IF(
    (
      (COUNT(*) = (SELECT COUNT(*) FROM `local.birchline_silver.ref_store_closures`) OR COUNT(*) >= 20 AND 10 * COUNT(*) > (SELECT COUNT(*) FROM `local.birchline_silver.ref_store_closures`))
      OR NOT EXISTS (SELECT 1 FROM `local.birchline_bronze.ref_store_closures`)
      OR EXISTS (SELECT 1 FROM `local.birchline_ops.lost_references` WHERE table_name = 'ref_store_closures')
    ),
    COUNT(*), 0
  )
  FROM (SELECT `store_id`, `closed_date` FROM _lh_changed_ref_store_closures GROUP BY `store_id`, `closed_date` HAVING NOT LOGICAL_OR(_lh_is_new))
  WHERE `store_id` IS NOT NULL AND `closed_date` IS NOT NULL
);

IF _lh_lost_keys > 0 OR EXISTS (SELECT 1 FROM `local.birchline_ops.lost_references` WHERE table_name = 'ref_store_closures') THEN
  DELETE FROM `local.birchline_ops.lost_references` WHERE table_name = 'ref_store_closures';

  INSERT INTO `local.birchline_ops.lost_references` (table_name, missing_rows) SELECT 'ref_store_closures', _lh_lost_keys FROM UNNEST([1]) WHERE _lh_lost_keys > 0;

  DELETE FROM _lh_changed_ref_store_closures AS _lh_changed
  WHERE _lh_lost_keys > 0 AND EXISTS (SELECT 1 FROM (SELECT `store_id`, `closed_date` FROM _lh_changed_ref_store_closures GROUP BY `store_id`, `closed_date` HAVING NOT LOGICAL_OR(_lh_is_new)) AS _lh_missing WHERE _lh_missing.`store_id` = _lh_changed.`store_id` AND _lh_missing.`closed_date` = _lh_changed.`closed_date`);
END IF;

IF EXISTS (SELECT 1 FROM _lh_changed_ref_store_closures) THEN
  MERGE `local.birchline_silver.ref_store_closures` AS _lh_stored
  USING (
    SELECT * FROM _lh_changed_ref_store_closures WHERE _lh_is_new
    UNION ALL
    SELECT * FROM _lh_changed_ref_store_closures WHERE NOT _lh_is_new QUALIFY ROW_NUMBER() OVER (PARTITION BY `store_id`, `closed_date`) = 1
  ) AS _lh_changed
  ON _lh_stored.`store_id` = _lh_changed.`store_id` AND _lh_stored.`closed_date` = _lh_changed.`closed_date` AND NOT _lh_changed._lh_is_new
  WHEN MATCHED THEN DELETE
  WHEN NOT MATCHED AND _lh_changed._lh_is_new THEN
    INSERT (`store_id`, `closed_date`)
    VALUES (_lh_changed.`store_id`, _lh_changed.`closed_date`);
END IF;

-- No key matches NULL, which is what old rows have in a column that has joined the key.
IF EXISTS (SELECT 1 FROM _lh_changed_ref_store_closures WHERE NOT _lh_is_new AND (`store_id` IS NULL OR `closed_date` IS NULL)) THEN
  DELETE FROM `local.birchline_silver.ref_store_closures` WHERE `store_id` IS NULL OR `closed_date` IS NULL;
END IF;

IF EXISTS (SELECT 1 FROM `local.birchline_ops.doubts` WHERE contract = 'ref_store_closures') OR EXISTS (SELECT `store_id`, `closed_date` FROM (SELECT *
FROM (
  SELECT
    `store_id` AS `store_id`,
    `closed_date` AS `closed_date`
  FROM `local.birchline_bronze.ref_store_closures`
)
WHERE `store_id` IS NOT NULL AND `closed_date` IS NOT NULL
QUALIFY ROW_NUMBER() OVER (PARTITION BY `store_id`, `closed_date`) = 1) GROUP BY `store_id`, `closed_date` HAVING COUNT(*) > 1) THEN
  DELETE FROM `local.birchline_ops.doubts` WHERE contract = 'ref_store_closures';

  INSERT INTO `local.birchline_ops.doubts` (check_name, contract, key_hash, row_key)
  SELECT 'ties_settled', 'ref_store_closures', TO_HEX(SHA256(TO_JSON_STRING([TO_JSON_STRING(`store_id`), TO_JSON_STRING(`closed_date`)]))), TO_JSON_STRING(STRUCT(`store_id` AS `store_id`, `closed_date` AS `closed_date`)) FROM (SELECT `store_id`, `closed_date` FROM (SELECT *
FROM (
  SELECT
    `store_id` AS `store_id`,
    `closed_date` AS `closed_date`
  FROM `local.birchline_bronze.ref_store_closures`
)
WHERE `store_id` IS NOT NULL AND `closed_date` IS NOT NULL
QUALIFY ROW_NUMBER() OVER (PARTITION BY `store_id`, `closed_date`) = 1) GROUP BY `store_id`, `closed_date` HAVING COUNT(*) > 1);

  INSERT INTO _lh_changed_ref_store_closures (_lh_is_new, `store_id`, `closed_date`, _lh_differs)
  SELECT TRUE, `store_id`, `closed_date`, FALSE
  FROM (SELECT * FROM `local.birchline_silver.ref_store_closures`)
  WHERE TO_HEX(SHA256(TO_JSON_STRING([TO_JSON_STRING(`store_id`), TO_JSON_STRING(`closed_date`)]))) IN (SELECT key_hash FROM `local.birchline_ops.doubts` WHERE contract = 'ref_store_closures' AND check_name != 'newest_accepted');
END IF;

-- Copy the reference ref_stores.
CREATE TEMP TABLE _lh_changed_ref_stores AS
WITH cleaned AS (
  SELECT *
  FROM (
    SELECT
      `store_id` AS `store_id`
    FROM `local.birchline_bronze.ref_stores`
  )
  WHERE `store_id` IS NOT NULL
  QUALIFY ROW_NUMBER() OVER (PARTITION BY `store_id`) = 1
),

_lh_wanted AS (
  SELECT *
  FROM cleaned AS _lh_cleaned
  QUALIFY ROW_NUMBER() OVER (PARTITION BY `store_id` ORDER BY `store_id` IS NULL, `store_id`) = 1
)

SELECT *
FROM (
  SELECT *, SUM(IF(_lh_is_new, 1, -1)) OVER (PARTITION BY `store_id`) != 0 AS _lh_differs
  FROM (
    SELECT FALSE AS _lh_is_new, `store_id`
    FROM `local.birchline_silver.ref_stores`
    UNION ALL
    SELECT TRUE AS _lh_is_new, `store_id`
    FROM _lh_wanted
  )
)
QUALIFY LOGICAL_OR(_lh_differs) OVER (PARTITION BY `store_id`);

-- If it has lost many of its keys, silver keeps each until it is back, or someone has it forgotten.
SET _lh_lost_keys = (
  SELECT IF(
    (
      (COUNT(*) = (SELECT COUNT(*) FROM `local.birchline_silver.ref_stores`) OR COUNT(*) >= 20 AND 10 * COUNT(*) > (SELECT COUNT(*) FROM `local.birchline_silver.ref_stores`))
      OR NOT EXISTS (SELECT 1 FROM `local.birchline_bronze.ref_stores`)
      OR EXISTS (SELECT 1 FROM `local.birchline_ops.lost_references` WHERE table_name = 'ref_stores')
    ),
    COUNT(*), 0
  )
  FROM (SELECT `store_id` FROM _lh_changed_ref_stores GROUP BY `store_id` HAVING NOT LOGICAL_OR(_lh_is_new))
  WHERE `store_id` IS NOT NULL
);

IF _lh_lost_keys > 0 OR EXISTS (SELECT 1 FROM `local.birchline_ops.lost_references` WHERE table_name = 'ref_stores') THEN
  DELETE FROM `local.birchline_ops.lost_references` WHERE table_name = 'ref_stores';

  INSERT INTO `local.birchline_ops.lost_references` (table_name, missing_rows) SELECT 'ref_stores', _lh_lost_keys FROM UNNEST([1]) WHERE _lh_lost_keys > 0;

  DELETE FROM _lh_changed_ref_stores AS _lh_changed
  WHERE _lh_lost_keys > 0 AND EXISTS (SELECT 1 FROM (SELECT `store_id` FROM _lh_changed_ref_stores GROUP BY `store_id` HAVING NOT LOGICAL_OR(_lh_is_new)) AS _lh_missing WHERE _lh_missing.`store_id` = _lh_changed.`store_id`);
END IF;

IF EXISTS (SELECT 1 FROM _lh_changed_ref_stores) THEN
  MERGE `local.birchline_silver.ref_stores` AS _lh_stored
  USING (
    SELECT * FROM _lh_changed_ref_stores WHERE _lh_is_new
    UNION ALL
    SELECT * FROM _lh_changed_ref_stores WHERE NOT _lh_is_new QUALIFY ROW_NUMBER() OVER (PARTITION BY `store_id`) = 1
  ) AS _lh_changed
  ON _lh_stored.`store_id` = _lh_changed.`store_id` AND NOT _lh_changed._lh_is_new
  WHEN MATCHED THEN DELETE
  WHEN NOT MATCHED AND _lh_changed._lh_is_new THEN
    INSERT (`store_id`)
    VALUES (_lh_changed.`store_id`);
END IF;

-- No key matches NULL, which is what old rows have in a column that has joined the key.
IF EXISTS (SELECT 1 FROM _lh_changed_ref_stores WHERE NOT _lh_is_new AND (`store_id` IS NULL)) THEN
  DELETE FROM `local.birchline_silver.ref_stores` WHERE `store_id` IS NULL;
END IF;

IF EXISTS (SELECT 1 FROM `local.birchline_ops.doubts` WHERE contract = 'ref_stores') OR EXISTS (SELECT `store_id` FROM (SELECT *
FROM (
  SELECT
    `store_id` AS `store_id`
  FROM `local.birchline_bronze.ref_stores`
)
WHERE `store_id` IS NOT NULL
QUALIFY ROW_NUMBER() OVER (PARTITION BY `store_id`) = 1) GROUP BY `store_id` HAVING COUNT(*) > 1) THEN
  DELETE FROM `local.birchline_ops.doubts` WHERE contract = 'ref_stores';

  INSERT INTO `local.birchline_ops.doubts` (check_name, contract, key_hash, row_key)
  SELECT 'ties_settled', 'ref_stores', TO_HEX(SHA256(TO_JSON_STRING([TO_JSON_STRING(`store_id`)]))), TO_JSON_STRING(STRUCT(`store_id` AS `store_id`)) FROM (SELECT `store_id` FROM (SELECT *
FROM (
  SELECT
    `store_id` AS `store_id`
  FROM `local.birchline_bronze.ref_stores`
)
WHERE `store_id` IS NOT NULL
QUALIFY ROW_NUMBER() OVER (PARTITION BY `store_id`) = 1) GROUP BY `store_id` HAVING COUNT(*) > 1);

  INSERT INTO _lh_changed_ref_stores (_lh_is_new, `store_id`, _lh_differs)
  SELECT TRUE, `store_id`, FALSE
  FROM (SELECT * FROM `local.birchline_silver.ref_stores`)
  WHERE TO_HEX(SHA256(TO_JSON_STRING([TO_JSON_STRING(`store_id`)]))) IN (SELECT key_hash FROM `local.birchline_ops.doubts` WHERE contract = 'ref_stores' AND check_name != 'newest_accepted');
END IF;

CREATE TEMP TABLE _lh_latest_raw_pos_sales AS
SELECT * EXCEPT (_lh_landed_at)
FROM (
  SELECT
    SAFE_CAST(JSON_VALUE(name_values, '$.store_id') AS INT64) AS `store_id`,
    SAFE_CAST(JSON_VALUE(name_values, '$.business_date') AS DATE) AS `business_date`,
    TRIM(source_file) AS source_file,
    source_generation,
    landed_at AS _lh_landed_at
  FROM `local.birchline_ops.files`
  WHERE table_name = 'raw_pos_sales' AND state = 'LOADED' AND NOT pending AND (row_count = 0 OR IFNULL(accepted, row_count - unreadable) > 0)
)
WHERE `store_id` IS NOT NULL AND `business_date` IS NOT NULL
QUALIFY ROW_NUMBER() OVER (
PARTITION BY `store_id`, `business_date` ORDER BY _lh_landed_at DESC, source_generation DESC, source_file DESC
) = 1;

-- Recompute the due keys of pos_sales.
CREATE TEMP TABLE _lh_keys_pos_sales AS
WITH _lh_due AS (
  SELECT `source_file`, `source_generation`, `source_line` FROM `local.birchline_ops.touched_pos_sales`
  UNION DISTINCT
  SELECT `source_file`, `source_generation`, `source_line` FROM `local.birchline_silver.records_pos_sales` INNER JOIN (
  SELECT source_file, source_generation
  FROM (
    SELECT source_file, source_generation FROM _lh_latest_raw_pos_sales
    UNION ALL
    SELECT DISTINCT source_file, source_generation FROM `local.birchline_silver.reports_raw_pos_sales` WHERE status = 'REPORTED'
  )
  GROUP BY source_file, source_generation
  HAVING COUNT(*) = 1
  ) USING (source_file, source_generation)
)

SELECT `source_file`, `source_generation`, `source_line`, ARRAY_AGG(DISTINCT DATE(arrived_at) IGNORE NULLS) AS _lh_days
FROM _lh_due
LEFT JOIN `local.birchline_silver.records_pos_sales` USING (`source_file`, `source_generation`, `source_line`)
GROUP BY `source_file`, `source_generation`, `source_line`;

SET _lh_record_days = ARRAY(SELECT DISTINCT _lh_day FROM _lh_keys_pos_sales CROSS JOIN UNNEST(_lh_days) AS _lh_day);

SET _lh_key_dates = ARRAY(
  SELECT DISTINCT `business_date` FROM `local.birchline_silver.stg_pos_sales` INNER JOIN _lh_keys_pos_sales USING (`source_file`, `source_generation`, `source_line`) WHERE `business_date` IS NOT NULL
);


CREATE TEMP TABLE _lh_records_pos_sales AS
SELECT * EXCEPT (_lh_repeated_at), GREATEST(arrived_at, IFNULL(_lh_repeated_at, arrived_at)) AS _lh_last_arrival
FROM (
  SELECT `record_id`, `source_table`, `arrived_at`, `store_id`, `business_date`, `transaction_id`, `sold_at`, `sku`, `quantity`, `amount`, `source_file`, `source_generation`, `source_line`
  FROM `local.birchline_silver.records_pos_sales` INNER JOIN (SELECT `source_file`, `source_generation`, `source_line` FROM _lh_keys_pos_sales) USING (`source_file`, `source_generation`, `source_line`)
  INNER JOIN (
    SELECT source_file, source_generation FROM _lh_latest_raw_pos_sales
  ) USING (source_file, source_generation)
  WHERE DATE(arrived_at) IN UNNEST(_lh_record_days)
)
LEFT JOIN (
  SELECT record_id, MAX(arrived_at) AS _lh_repeated_at, LOGICAL_OR(differs) AS _lh_differs
  FROM `local.birchline_ops.repeats`
  WHERE is_valid AND source_table IN UNNEST(ARRAY<STRING>['raw_pos_sales'])
  GROUP BY record_id
) USING (record_id);

CREATE TEMP TABLE _lh_changed_stg_pos_sales AS
WITH _lh_records AS (
  SELECT * FROM _lh_records_pos_sales
),

records AS (  -- noqa: ST03
  SELECT `record_id`, `source_table`, `arrived_at`, `store_id`, `business_date`, `transaction_id`, `sold_at`, `sku`, `quantity`, `amount`, `source_file`, `source_generation`, `source_line` FROM _lh_records
),

winners AS (
  SELECT `record_id`, `source_table`, `arrived_at`, `store_id`, `business_date`, `transaction_id`, `sold_at`, `sku`, `quantity`, `amount`, `source_file`, `source_generation`, `source_line`
  FROM _lh_records
  QUALIFY ROW_NUMBER() OVER (
    PARTITION BY `source_file`, `source_generation`, `source_line`
    ORDER BY arrived_at DESC, record_id DESC
  ) = 1
),

_lh_wanted AS (
  SELECT * FROM winners
)

SELECT *
FROM (
  SELECT *, SUM(IF(_lh_is_new, 1, -1)) OVER (PARTITION BY `store_id`, `business_date`, `transaction_id`, `sold_at`, `sku`, `quantity`, `amount`, `source_file`, `source_generation`, `source_line`, `record_id`, `source_table`, `arrived_at`) != 0 AS _lh_differs
  FROM (
    SELECT FALSE AS _lh_is_new, `store_id`, `business_date`, `transaction_id`, `sold_at`, `sku`, `quantity`, `amount`, `source_file`, `source_generation`, `source_line`, `record_id`, `source_table`, `arrived_at`
    FROM `local.birchline_silver.stg_pos_sales` INNER JOIN (SELECT `source_file`, `source_generation`, `source_line` FROM _lh_keys_pos_sales) USING (`source_file`, `source_generation`, `source_line`) WHERE (`business_date` IN UNNEST(_lh_key_dates) OR `business_date` IS NULL)
    UNION ALL
    SELECT TRUE AS _lh_is_new, `store_id`, `business_date`, `transaction_id`, `sold_at`, `sku`, `quantity`, `amount`, `source_file`, `source_generation`, `source_line`, `record_id`, `source_table`, `arrived_at`
    FROM _lh_wanted
  )
)
QUALIFY LOGICAL_OR(_lh_differs) OVER (PARTITION BY `source_file`, `source_generation`, `source_line`);

IF EXISTS (SELECT 1 FROM _lh_changed_stg_pos_sales) THEN
  SET _lh_old_dates = (
    SELECT IF(
      COUNT(DISTINCT `business_date`) > 4000,
      ERROR('More than 4,000 dates of stg_pos_sales would change, which BigQuery refuses. If they are stray, add a rule that bounds the date.'),
      ARRAY_AGG(DISTINCT IF(_lh_is_new, NULL, `business_date`) IGNORE NULLS)
    )
    FROM _lh_changed_stg_pos_sales
  );

  MERGE `local.birchline_silver.stg_pos_sales` AS _lh_stored
  USING (
    SELECT * FROM _lh_changed_stg_pos_sales WHERE _lh_is_new
    UNION ALL
    SELECT * FROM _lh_changed_stg_pos_sales WHERE NOT _lh_is_new QUALIFY ROW_NUMBER() OVER (PARTITION BY `source_file`, `source_generation`, `source_line`) = 1
  ) AS _lh_changed
  ON _lh_stored.`source_file` = _lh_changed.`source_file` AND _lh_stored.`source_generation` = _lh_changed.`source_generation` AND _lh_stored.`source_line` = _lh_changed.`source_line` AND NOT _lh_changed._lh_is_new
    AND (_lh_stored.`business_date` IN UNNEST(_lh_old_dates) OR _lh_stored.`business_date` IS NULL)
  WHEN MATCHED THEN DELETE
  WHEN NOT MATCHED AND _lh_changed._lh_is_new THEN
    INSERT (`store_id`, `business_date`, `transaction_id`, `sold_at`, `sku`, `quantity`, `amount`, `source_file`, `source_generation`, `source_line`, `record_id`, `source_table`, `arrived_at`)
    VALUES (_lh_changed.`store_id`, _lh_changed.`business_date`, _lh_changed.`transaction_id`, _lh_changed.`sold_at`, _lh_changed.`sku`, _lh_changed.`quantity`, _lh_changed.`amount`, _lh_changed.`source_file`, _lh_changed.`source_generation`, _lh_changed.`source_line`, _lh_changed.`record_id`, _lh_changed.`source_table`, _lh_changed.`arrived_at`);
END IF;

MERGE `local.birchline_ops.doubts` AS _lh_stored
USING (
  WITH _lh_rows AS (
    SELECT `source_file`, `source_generation`, `source_line`, `business_date` AS _lh_date, arrived_at AS _lh_won_at, TRUE AS _lh_is_new FROM `local.birchline_silver.stg_pos_sales` INNER JOIN (SELECT `source_file`, `source_generation`, `source_line` FROM _lh_keys_pos_sales) USING (`source_file`, `source_generation`, `source_line`) WHERE (`business_date` IN UNNEST(_lh_key_dates) OR `business_date` IS NULL)
    UNION ALL
    SELECT `source_file`, `source_generation`, `source_line`, `business_date`, arrived_at, _lh_is_new FROM _lh_changed_stg_pos_sales
  ),

  _lh_holding AS (
    SELECT '' AS _lh_check, `source_file`, `source_generation`, `source_line`, record_id, `business_date` AS _lh_date FROM `local.birchline_silver.records_pos_sales` WHERE FALSE
    UNION ALL
    SELECT 'ties_settled', * FROM (
      SELECT `source_file`, `source_generation`, `source_line`, record_id, `business_date` AS _lh_date
      FROM (
        SELECT *, IF(FALSE, '', TO_JSON_STRING(STRUCT(`store_id` AS `store_id`, `business_date` AS `business_date`, `transaction_id` AS `transaction_id`, `sold_at` AS `sold_at`, `sku` AS `sku`, `quantity` AS `quantity`, `amount` AS `amount`))) AS _lh_value
        FROM (
          SELECT *
          FROM (
            SELECT * FROM (SELECT *, 1 AS _lh_rank FROM _lh_records_pos_sales AS _lh_records) WHERE _lh_rank = 1
          )
          QUALIFY COUNT(*) OVER _lh_rivals > 1 AND (arrived_at = MAX(arrived_at) OVER _lh_rivals OR _lh_last_arrival = MAX(_lh_last_arrival) OVER _lh_rivals)
          WINDOW _lh_rivals AS (PARTITION BY `source_file`, `source_generation`, `source_line`)
        )
      )
      QUALIFY MIN(_lh_value) OVER (PARTITION BY `source_file`, `source_generation`, `source_line`) != MAX(_lh_value) OVER (PARTITION BY `source_file`, `source_generation`, `source_line`)
    )
  ),

  _lh_found AS (
    SELECT 'newest_accepted' AS _lh_check, `source_file`, `source_generation`, `source_line`, record_id, _lh_date
    FROM (SELECT `source_file`, `source_generation`, `source_line`, record_id, arrived_at FROM `local.birchline_quarantine.quarantine_invalid_pos_sales` INNER JOIN (SELECT `source_file`, `source_generation`, `source_line` FROM _lh_keys_pos_sales) USING (`source_file`, `source_generation`, `source_line`) WHERE quarantine_status = 'OPEN')
    INNER JOIN _lh_rows USING (`source_file`, `source_generation`, `source_line`)
    WHERE _lh_is_new AND arrived_at >= _lh_won_at
    -- Each date that the key has, had or could have is in doubt.
    UNION ALL
    SELECT _lh_check, `source_file`, `source_generation`, `source_line`, record_id, _lh_date FROM _lh_holding
    UNION ALL
    SELECT _lh_check, `source_file`, `source_generation`, `source_line`, record_id, _lh_rows._lh_date FROM _lh_holding INNER JOIN _lh_rows USING (`source_file`, `source_generation`, `source_line`)
    UNION ALL
    SELECT _lh_check, `source_file`, `source_generation`, `source_line`, record_id, _lh_former_date
    FROM _lh_holding
    INNER JOIN (
      SELECT check_name AS _lh_former_check, key_hash AS _lh_hash, business_date AS _lh_former_date FROM `local.birchline_ops.doubts` WHERE contract = 'pos_sales'
    ) ON _lh_check = _lh_former_check AND TO_HEX(SHA256(TO_JSON_STRING([TO_JSON_STRING(`source_file`), TO_JSON_STRING(`source_generation`), TO_JSON_STRING(`source_line`)]))) = _lh_hash
  )

  SELECT DISTINCT TRUE AS is_new, _lh_check AS check_name, TO_HEX(SHA256(TO_JSON_STRING([TO_JSON_STRING(`source_file`), TO_JSON_STRING(`source_generation`), TO_JSON_STRING(`source_line`)]))) AS key_hash, TO_JSON_STRING(STRUCT(`source_file` AS `source_file`, `source_generation` AS `source_generation`, `source_line` AS `source_line`)) AS row_key, record_id, _lh_date AS business_date
  FROM _lh_found
  QUALIFY _lh_date IS NOT NULL OR COUNT(_lh_date) OVER (PARTITION BY _lh_check, `source_file`, `source_generation`, `source_line`) = 0
  UNION ALL
  SELECT DISTINCT FALSE, '', TO_HEX(SHA256(TO_JSON_STRING([TO_JSON_STRING(`source_file`), TO_JSON_STRING(`source_generation`), TO_JSON_STRING(`source_line`)]))), '', '', CAST(NULL AS DATE) FROM _lh_keys_pos_sales
) AS _lh_new
ON _lh_stored.contract = 'pos_sales' AND _lh_stored.key_hash = _lh_new.key_hash AND NOT _lh_new.is_new
WHEN MATCHED THEN DELETE
WHEN NOT MATCHED AND _lh_new.is_new THEN
  INSERT (check_name, contract, key_hash, row_key, record_id, business_date)
  VALUES (_lh_new.check_name, 'pos_sales', _lh_new.key_hash, _lh_new.row_key, _lh_new.record_id, _lh_new.business_date);

IF EXISTS (SELECT 1 FROM `local.birchline_ops.doubts` WHERE contract = 'pos_sales' AND check_name != 'newest_accepted') THEN
  INSERT INTO _lh_changed_stg_pos_sales (_lh_is_new, `store_id`, `business_date`, `transaction_id`, `sold_at`, `sku`, `quantity`, `amount`, `source_file`, `source_generation`, `source_line`, `record_id`, `source_table`, `arrived_at`, _lh_differs)
  SELECT TRUE, `store_id`, `business_date`, `transaction_id`, `sold_at`, `sku`, `quantity`, `amount`, `source_file`, `source_generation`, `source_line`, `record_id`, `source_table`, `arrived_at`, FALSE
  FROM (SELECT * FROM `local.birchline_silver.stg_pos_sales` INNER JOIN (SELECT `source_file`, `source_generation`, `source_line` FROM _lh_keys_pos_sales) USING (`source_file`, `source_generation`, `source_line`) WHERE (`business_date` IN UNNEST(_lh_key_dates) OR `business_date` IS NULL))
  WHERE TO_HEX(SHA256(TO_JSON_STRING([TO_JSON_STRING(`source_file`), TO_JSON_STRING(`source_generation`), TO_JSON_STRING(`source_line`)]))) IN (SELECT key_hash FROM `local.birchline_ops.doubts` WHERE contract = 'pos_sales' AND check_name != 'newest_accepted');
END IF;


-- Leave for gold the dates and the whole tables that the changes reach.
MERGE `local.birchline_ops.dates` AS _lh_stored
USING (
  SELECT DISTINCT business_date
  FROM (
    SELECT business_date FROM `local.birchline_ops.dates` WHERE FALSE
    UNION ALL
    SELECT IFNULL(_lh_1, (SELECT MAX(business_date) FROM `local.birchline_ops.dates`))
    FROM (
      SELECT DISTINCT _lh_row.`business_date` AS _lh_1
      FROM _lh_changed_stg_pos_sales AS _lh_row
    )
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

-- After all other dates are marked, so that none of them can be judged without its senders.
CREATE TEMP TABLE _lh_changed_reports_raw_pos_sales AS
WITH
days AS (
  SELECT business_date AS `business_date` FROM `local.birchline_ops.dates`
  UNION DISTINCT
  SELECT run_date FROM UNNEST(@run_dates) AS run_date
  UNION DISTINCT
  SELECT `business_date` FROM _lh_latest_raw_pos_sales
),

_lh_senders AS (
-- `days` has every date that the pipeline knows.
SELECT
  days.business_date,
  stores.store_id,
  closures.store_id IS NOT NULL AS closed
FROM days
CROSS JOIN `local.birchline_silver.ref_stores` AS stores
LEFT JOIN `local.birchline_silver.ref_store_closures` AS closures
  ON stores.store_id = closures.store_id AND days.business_date = closures.closed_date
),

_lh_wanted AS (
  SELECT *, 'REPORTED' AS status FROM _lh_latest_raw_pos_sales
  UNION ALL
  SELECT
    `store_id`, `business_date`,
    NULL,
    NULL,
    CASE WHEN LOGICAL_OR(closed) THEN 'CLOSED' WHEN `business_date` <= @overdue_raw_pos_sales THEN 'MISSING' ELSE 'AWAITED' END
  FROM _lh_senders
  WHERE
    `store_id` IS NOT NULL AND `business_date` IS NOT NULL
    AND NOT EXISTS (SELECT 1 FROM _lh_latest_raw_pos_sales AS _lh_latest WHERE _lh_latest.`store_id` = _lh_senders.`store_id` AND _lh_latest.`business_date` = _lh_senders.`business_date`)
  GROUP BY `store_id`, `business_date`
)

SELECT *
FROM (
  SELECT *, SUM(IF(_lh_is_new, 1, -1)) OVER (PARTITION BY `store_id`, `business_date`, `status`, `source_file`, `source_generation`) != 0 AS _lh_differs
  FROM (
    SELECT FALSE AS _lh_is_new, `store_id`, `business_date`, `status`, `source_file`, `source_generation`
    FROM `local.birchline_silver.reports_raw_pos_sales`
    UNION ALL
    SELECT TRUE AS _lh_is_new, `store_id`, `business_date`, `status`, `source_file`, `source_generation`
    FROM _lh_wanted
  )
)
QUALIFY LOGICAL_OR(_lh_differs) OVER (PARTITION BY `store_id`, `business_date`);

IF EXISTS (SELECT 1 FROM _lh_changed_reports_raw_pos_sales) THEN
  MERGE `local.birchline_silver.reports_raw_pos_sales` AS _lh_stored
  USING (
    SELECT * FROM _lh_changed_reports_raw_pos_sales WHERE _lh_is_new
    UNION ALL
    SELECT * FROM _lh_changed_reports_raw_pos_sales WHERE NOT _lh_is_new QUALIFY ROW_NUMBER() OVER (PARTITION BY `store_id`, `business_date`) = 1
  ) AS _lh_changed
  ON _lh_stored.`store_id` = _lh_changed.`store_id` AND _lh_stored.`business_date` = _lh_changed.`business_date` AND NOT _lh_changed._lh_is_new
  WHEN MATCHED THEN DELETE
  WHEN NOT MATCHED AND _lh_changed._lh_is_new THEN
    INSERT (`store_id`, `business_date`, `status`, `source_file`, `source_generation`)
    VALUES (_lh_changed.`store_id`, _lh_changed.`business_date`, _lh_changed.`status`, _lh_changed.`source_file`, _lh_changed.`source_generation`);
END IF;

MERGE `local.birchline_ops.dates` AS _lh_stored
USING (
  SELECT DISTINCT business_date
  FROM (
    SELECT business_date FROM `local.birchline_ops.dates` WHERE FALSE
    UNION ALL
    SELECT IFNULL(_lh_1, (SELECT MAX(business_date) FROM `local.birchline_ops.dates`))
    FROM (
      SELECT DISTINCT _lh_row.`business_date` AS _lh_1
      FROM _lh_changed_reports_raw_pos_sales AS _lh_row
      UNION ALL
      SELECT DISTINCT _lh_row.`business_date` AS _lh_1
      FROM `local.birchline_silver.reports_raw_pos_sales` AS _lh_row
      INNER JOIN (
        SELECT DISTINCT _lh_row.`store_id` AS _lh_1
        FROM _lh_changed_ref_stores AS _lh_row
      ) AS _lh_before ON _lh_row.`store_id` = _lh_before._lh_1
    )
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


DELETE FROM `local.birchline_ops.touched_pos_sales` WHERE TRUE;

-- Record what was done. Under another plan than the last one, the dates above are not all that gold needs.
INSERT INTO `local.birchline_ops.changes` (version, run_id, table_name, rows_written, rows_removed, changed_at)
SELECT _lh_version, @run_id, table_name, COUNTIF(_lh_is_new), COUNTIF(NOT _lh_is_new), CURRENT_TIMESTAMP()
FROM (
  SELECT 'ref_store_closures' AS table_name, _lh_is_new FROM _lh_changed_ref_store_closures WHERE _lh_differs
  UNION ALL SELECT 'ref_stores' AS table_name, _lh_is_new FROM _lh_changed_ref_stores WHERE _lh_differs
  UNION ALL SELECT 'reports_raw_pos_sales' AS table_name, _lh_is_new FROM _lh_changed_reports_raw_pos_sales WHERE _lh_differs
  UNION ALL SELECT 'stg_pos_sales' AS table_name, _lh_is_new FROM _lh_changed_stg_pos_sales WHERE _lh_differs
)
GROUP BY table_name;

IF EXISTS (SELECT 1 FROM `local.birchline_ops.state` WHERE refilling OR marked_by != @gold_rules) THEN
  UPDATE `local.birchline_ops.state`
  SET
    marked_by = IF(marked_by = @gold_rules, marked_by, NULL),
    refilling = FALSE
  WHERE TRUE;
END IF;

COMMIT TRANSACTION;

SELECT kind, table_name AS name, SUM(IF(kind = 'written', rows_written, rows_removed)) AS amount, CAST(NULL AS STRING) AS reason
FROM `local.birchline_ops.changes`
CROSS JOIN UNNEST(['written', 'removed']) AS kind
WHERE version = _lh_version
GROUP BY 1, 2
UNION ALL
SELECT
  IF(state = 'CLEARED' AND failed_audit IS NULL, 'cleared', IF(state = 'WAITING', 'waiting', 'held')) AS kind,
  CAST(business_date AS STRING) AS name,
  0 AS amount,
  NULLIF(IF(state = 'CLEARED', failed_audit, reason), 'not judged yet') AS reason
FROM `local.birchline_ops.dates`
WHERE state != 'CURRENT';
