DECLARE _lh_version INT64;

IF NOT EXISTS (
SELECT seeds.*, applied.row_hash IS NOT NULL AS replaces, applied.row_hash IS NULL AND is_known IS NOT NULL AS has_new_key
FROM (
  SELECT
    JSON_VALUE(_lh_seed, '$.table') AS table_name,
    JSON_VALUE(_lh_seed, '$.key') AS row_key,
    JSON_VALUE(_lh_seed, '$.hash') AS row_hash,
    _lh_seed
  FROM UNNEST(@seeds) AS _lh_seed
) AS seeds
LEFT JOIN `local.offvia_ops.seeds` AS applied USING (table_name, row_key)
LEFT JOIN (SELECT DISTINCT table_name AS known_table, row_hash AS known_hash, TRUE AS is_known FROM `local.offvia_ops.seeds`)
  ON seeds.table_name = known_table AND seeds.row_hash = known_hash
WHERE seeds.row_hash IS DISTINCT FROM applied.row_hash
) THEN
  RETURN;
END IF;

BEGIN TRANSACTION;

UPDATE `local.offvia_ops.state` SET version = version + 1 WHERE TRUE;

SET _lh_version = (
  SELECT IF(MAX(schema_version) = 3, MAX(version), ERROR('The ledgers do not match this release. Run `lakehouse setup`.'))
  FROM `local.offvia_ops.state`
);

CREATE TEMP TABLE unapplied AS
SELECT seeds.*, applied.row_hash IS NOT NULL AS replaces, applied.row_hash IS NULL AND is_known IS NOT NULL AS has_new_key
FROM (
  SELECT
    JSON_VALUE(_lh_seed, '$.table') AS table_name,
    JSON_VALUE(_lh_seed, '$.key') AS row_key,
    JSON_VALUE(_lh_seed, '$.hash') AS row_hash,
    _lh_seed
  FROM UNNEST(@seeds) AS _lh_seed
) AS seeds
LEFT JOIN `local.offvia_ops.seeds` AS applied USING (table_name, row_key)
LEFT JOIN (SELECT DISTINCT table_name AS known_table, row_hash AS known_hash, TRUE AS is_known FROM `local.offvia_ops.seeds`)
  ON seeds.table_name = known_table AND seeds.row_hash = known_hash
WHERE seeds.row_hash IS DISTINCT FROM applied.row_hash;

CREATE TEMP TABLE _lh_seed_ref_aircraft AS
SELECT
  CAST(JSON_VALUE(unapplied._lh_seed, '$.values.aircraft_type') AS STRING) AS `aircraft_type`,
  CAST(JSON_VALUE(unapplied._lh_seed, '$.values.max_seats') AS INT64) AS `max_seats`,
  replaces AS _lh_replaces
FROM unapplied
WHERE table_name = 'ref_aircraft' AND NOT has_new_key;

DELETE FROM `local.offvia_bronze.ref_aircraft` AS _lh_stored
WHERE EXISTS (SELECT 1 FROM _lh_seed_ref_aircraft AS _lh_seed WHERE _lh_seed._lh_replaces AND NULLIF(TRIM(_lh_stored.`aircraft_type`), '') = NULLIF(TRIM(_lh_seed.`aircraft_type`), ''));

INSERT INTO `local.offvia_bronze.ref_aircraft` (`aircraft_type`, `max_seats`)
SELECT `aircraft_type`, `max_seats`
FROM _lh_seed_ref_aircraft AS _lh_seed
WHERE NOT EXISTS (SELECT 1 FROM `local.offvia_bronze.ref_aircraft` AS _lh_stored WHERE NULLIF(TRIM(_lh_stored.`aircraft_type`), '') = NULLIF(TRIM(_lh_seed.`aircraft_type`), ''));

CREATE TEMP TABLE _lh_seed_ref_airports AS
SELECT
  CAST(JSON_VALUE(unapplied._lh_seed, '$.values.iata_code') AS STRING) AS `iata_code`,
  CAST(JSON_VALUE(unapplied._lh_seed, '$.values.airport_name') AS STRING) AS `airport_name`,
  CAST(JSON_VALUE(unapplied._lh_seed, '$.values.city') AS STRING) AS `city`,
  CAST(JSON_VALUE(unapplied._lh_seed, '$.values.country') AS STRING) AS `country`,
  replaces AS _lh_replaces
FROM unapplied
WHERE table_name = 'ref_airports' AND NOT has_new_key;

DELETE FROM `local.offvia_bronze.ref_airports` AS _lh_stored
WHERE EXISTS (SELECT 1 FROM _lh_seed_ref_airports AS _lh_seed WHERE _lh_seed._lh_replaces AND UPPER(NULLIF(TRIM(_lh_stored.`iata_code`), '')) = UPPER(NULLIF(TRIM(_lh_seed.`iata_code`), '')));

INSERT INTO `local.offvia_bronze.ref_airports` (`iata_code`, `airport_name`, `city`, `country`)
SELECT `iata_code`, `airport_name`, `city`, `country`
FROM _lh_seed_ref_airports AS _lh_seed
WHERE NOT EXISTS (SELECT 1 FROM `local.offvia_bronze.ref_airports` AS _lh_stored WHERE UPPER(NULLIF(TRIM(_lh_stored.`iata_code`), '')) = UPPER(NULLIF(TRIM(_lh_seed.`iata_code`), '')));

MERGE `local.offvia_ops.seeds` AS _lh_stored
USING unapplied
ON _lh_stored.table_name = unapplied.table_name AND _lh_stored.row_key = unapplied.row_key
WHEN MATCHED THEN UPDATE SET row_hash = unapplied.row_hash
WHEN NOT MATCHED THEN
  INSERT (table_name, row_key, row_hash) VALUES (unapplied.table_name, unapplied.row_key, unapplied.row_hash);

COMMIT TRANSACTION;
