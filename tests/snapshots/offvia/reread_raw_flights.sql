DECLARE _lh_days ARRAY<DATE> DEFAULT IFNULL(@days, ARRAY<DATE>[]);
DECLARE _lh_known_days ARRAY<DATE>;
DECLARE _lh_read_through TIMESTAMP;
DECLARE _lh_version INT64;

BEGIN TRANSACTION;

UPDATE `local.offvia_ops.state` SET version = version + 1 WHERE TRUE;

SET _lh_version = (
  SELECT IF(MAX(schema_version) = 3, MAX(version), ERROR('The ledgers do not match this release. Run `lakehouse setup`.'))
  FROM `local.offvia_ops.state` AS _lh_state
  WHERE IF(
    JSON_VALUE(TO_JSON_STRING(_lh_state), '$.structure') IS DISTINCT FROM @structure OR erased_subjects > 0 AND erasure_rules IS DISTINCT FROM @silver_rules,
    ERROR('The tables were set up for other contracts than these. Run `lakehouse setup`.'), TRUE
  )
);

-- The window may end within its last day. That day is read at least as far as before, and through each loaded file.
SET _lh_read_through = (
  SELECT MAX(instant)
  FROM (
    SELECT @last_instant AS instant
    UNION ALL
    SELECT last_arrival FROM `local.offvia_ops.accounting` WHERE source_table = 'raw_flights' AND arrival_date = DATE(@last_instant)
    UNION ALL
    SELECT TIMESTAMP '9999-12-31 23:59:59.999999'
    FROM `local.offvia_ops.files`
    WHERE table_name = 'raw_flights' AND pending AND DATE(landed_at) = DATE(@last_instant)
  )
);

-- 1. Parse and judge each row that these days have now.

SET _lh_known_days = ARRAY(
  SELECT DISTINCT DATE(arrived_at)
  FROM (
    SELECT record_hash, arrived_at FROM `local.offvia_silver.records_flights`
    UNION ALL
    SELECT SAFE_CAST(CONCAT('0x', LEFT(record_id, 15)) AS INT64), arrived_at FROM `local.offvia_quarantine.quarantine_invalid_flights`
  )
  WHERE arrived_at IS NOT NULL AND (record_hash IS NULL OR record_hash IN (
    SELECT SAFE_CAST(CONCAT('0x', LEFT(_lh_id, 15)) AS INT64)
    FROM (
      SELECT TO_HEX(SHA256(CONCAT(
        'raw_flights',
        IF(`aircraft_model` IS NULL, '', CONCAT(' aircraft_model=', TO_JSON_STRING(`aircraft_model`))),
        IF(`carrier_code` IS NULL, '', CONCAT(' carrier_code=', TO_JSON_STRING(`carrier_code`))),
        IF(`departure_scheduled_time` IS NULL, '', CONCAT(' departure_scheduled_time=', TO_JSON_STRING(`departure_scheduled_time`))),
        IF(`destination_airport` IS NULL, '', CONCAT(' destination_airport=', TO_JSON_STRING(`destination_airport`))),
        IF(`event_timestamp` IS NULL, '', CONCAT(' event_timestamp=', TO_JSON_STRING(`event_timestamp`))),
        IF(`flight_id` IS NULL, '', CONCAT(' flight_id=', TO_JSON_STRING(`flight_id`))),
        IF(`flight_number` IS NULL, '', CONCAT(' flight_number=', TO_JSON_STRING(`flight_number`))),
        IF(`origin_airport` IS NULL, '', CONCAT(' origin_airport=', TO_JSON_STRING(`origin_airport`))),
        IF(`seat_capacity` IS NULL, '', CONCAT(' seat_capacity=', TO_JSON_STRING(`seat_capacity`))),
        IF(`source_text` IS NULL, '', CONCAT(' source_text=', TO_JSON_STRING(`source_text`)))
      ))) AS _lh_id
      FROM `local.offvia_bronze.raw_flights`
      WHERE (DATE(`ingestion_timestamp`) IN UNNEST(_lh_days) OR `ingestion_timestamp` IS NULL AND DATE '0001-01-01' IN UNNEST(_lh_days)) AND IFNULL(`ingestion_timestamp` <= _lh_read_through OR DATE(`ingestion_timestamp`) != DATE(@last_instant), TRUE)
      UNION ALL SELECT record_id FROM `local.offvia_ops.repeats` WHERE source_table = 'raw_flights' AND (DATE(arrived_at) IN UNNEST(_lh_days) OR arrived_at IS NULL AND DATE '0001-01-01' IN UNNEST(_lh_days))
    )
  ))
);

CREATE TEMP TABLE _lh_present AS
SELECT _lh_row.* REPLACE (
  IF(
    _lh_faults = '' AND raw_record IS NOT NULL
    -- To dismiss a delivery for its arrival time says nothing against another of the same record.
    AND NOT IFNULL(_lh_is_spared OR _lh_is_of_arrival AND arrived_at IS DISTINCT FROM _lh_decided_at, FALSE)
    , 'DECIDED_EARLIER ', _lh_faults
  ) AS _lh_faults
)
FROM (
WITH deliveries AS (
  SELECT
    STRUCT(
      _lh_record_id AS record_id,
      _lh_raw.`ingestion_timestamp` AS arrived_at,
      MOD(SAFE_CAST(CONCAT('0x', LEFT(_lh_record_id, 15)) AS INT64), 1000000007) AS checksum,
      CASE
        WHEN _lh_raw.source_error IS NOT NULL THEN 'UNREADABLE_LINE '
      END AS fault,
      STRUCT(_lh_raw.`flight_id` AS `flight_id`, _lh_raw.`carrier_code` AS `carrier_code`, _lh_raw.`flight_number` AS `flight_number`, _lh_raw.`origin_airport` AS `origin_airport`, _lh_raw.`destination_airport` AS `destination_airport`, _lh_raw.`aircraft_model` AS `aircraft_model`, _lh_raw.`seat_capacity` AS `seat_capacity`, _lh_raw.`departure_scheduled_time` AS `departure_scheduled_time`, _lh_raw.`event_timestamp` AS `event_timestamp`, _lh_raw.`ingestion_timestamp` AS `ingestion_timestamp`, _lh_raw.`source_file` AS `source_file`, _lh_raw.`source_generation` AS `source_generation`, _lh_raw.`source_line` AS `source_line`, _lh_raw.`source_text` AS `source_text`, _lh_raw.`source_error` AS `source_error`, _lh_raw.`replay_of` AS `replay_of`) AS original
    ) AS delivery,
    _lh_raw.`flight_id`, _lh_raw.`carrier_code`, _lh_raw.`flight_number`, _lh_raw.`origin_airport`, _lh_raw.`destination_airport`, _lh_raw.`aircraft_model`, _lh_raw.`seat_capacity`, _lh_raw.`departure_scheduled_time`, _lh_raw.`event_timestamp`, _lh_raw.`ingestion_timestamp`, _lh_raw.`source_file`, _lh_raw.`source_generation`, _lh_raw.`source_line`, _lh_raw.`source_text`, _lh_raw.`source_error`, _lh_raw.`replay_of`
  FROM (
    SELECT
      TO_HEX(SHA256(CONCAT(
        'raw_flights',
        IF(`aircraft_model` IS NULL, '', CONCAT(' aircraft_model=', TO_JSON_STRING(`aircraft_model`))),
        IF(`carrier_code` IS NULL, '', CONCAT(' carrier_code=', TO_JSON_STRING(`carrier_code`))),
        IF(`departure_scheduled_time` IS NULL, '', CONCAT(' departure_scheduled_time=', TO_JSON_STRING(`departure_scheduled_time`))),
        IF(`destination_airport` IS NULL, '', CONCAT(' destination_airport=', TO_JSON_STRING(`destination_airport`))),
        IF(`event_timestamp` IS NULL, '', CONCAT(' event_timestamp=', TO_JSON_STRING(`event_timestamp`))),
        IF(`flight_id` IS NULL, '', CONCAT(' flight_id=', TO_JSON_STRING(`flight_id`))),
        IF(`flight_number` IS NULL, '', CONCAT(' flight_number=', TO_JSON_STRING(`flight_number`))),
        IF(`origin_airport` IS NULL, '', CONCAT(' origin_airport=', TO_JSON_STRING(`origin_airport`))),
        IF(`seat_capacity` IS NULL, '', CONCAT(' seat_capacity=', TO_JSON_STRING(`seat_capacity`))),
        IF(`source_text` IS NULL, '', CONCAT(' source_text=', TO_JSON_STRING(`source_text`)))
      ))) AS _lh_record_id,
      `flight_id`, `carrier_code`, `flight_number`, `origin_airport`, `destination_airport`, `aircraft_model`, `seat_capacity`, `departure_scheduled_time`, `event_timestamp`, `ingestion_timestamp`, `source_file`, `source_generation`, `source_line`, `source_text`, `source_error`, `replay_of`
    FROM `local.offvia_bronze.raw_flights`
WHERE (DATE(`ingestion_timestamp`) IN UNNEST(_lh_days) OR `ingestion_timestamp` IS NULL AND DATE '0001-01-01' IN UNNEST(_lh_days)) AND IFNULL(`ingestion_timestamp` <= _lh_read_through OR DATE(`ingestion_timestamp`) != DATE(@last_instant), TRUE)
  ) AS _lh_raw
),

_lh_selected AS (
  SELECT delivery, `flight_id`, `carrier_code`, `flight_number`, `origin_airport`, `destination_airport`, `aircraft_model`, `seat_capacity`, `departure_scheduled_time`, `event_timestamp`
  FROM deliveries AS _lh_deliveries
),

_lh_parsed AS (
  SELECT
    delivery,
    delivery.arrived_at,
    NULLIF(TRIM(`flight_id`), '') AS `flight_id`,
    NULLIF(TRIM(`carrier_code`), '') AS `carrier_code`,
    NULLIF(TRIM(`flight_number`), '') AS `flight_number`,
    UPPER(NULLIF(TRIM(`origin_airport`), '')) AS `origin_airport`,
    UPPER(NULLIF(TRIM(`destination_airport`), '')) AS `destination_airport`,
    NULLIF(TRIM(`aircraft_model`), '') AS `aircraft_model`,
    `seat_capacity` AS `seat_capacity`,
    `departure_scheduled_time` AS `departure_scheduled_time`,
    `event_timestamp` AS `event_timestamp`
  FROM _lh_selected
),

_lh_faulted AS (
  SELECT
    *,
    IFNULL(delivery.fault, CONCAT(
      IF(DATE(`arrived_at`) > DATE_ADD(CURRENT_DATE(), INTERVAL 1 DAY), 'FUTURE_ARRIVAL_TIME ', ''),
      IF(`event_timestamp` IS NOT NULL AND `arrived_at` IS NOT NULL AND NOT IFNULL((
        TIMESTAMP_DIFF(event_timestamp, arrived_at, MICROSECOND) <= 86400000000
      ), FALSE), 'FUTURE_EVENT_TIMESTAMP ', ''),
      IF(NOT IFNULL((
        IFNULL(seat_capacity, 1) > 0
      ), FALSE), 'INVALID_CAPACITY ', ''),
      IF(NOT IFNULL((
        REGEXP_CONTAINS(origin_airport, r'^[A-Z]{3}$') AND REGEXP_CONTAINS(destination_airport, r'^[A-Z]{3}$')
      ), FALSE), 'INVALID_ROUTE ', ''),
      IF(`arrived_at` IS NULL, 'MISSING_ARRIVAL_TIME ', ''),
      IF(`departure_scheduled_time` IS NULL, 'MISSING_DEPARTURE_SCHEDULED_TIME ', ''),
      IF(`event_timestamp` IS NULL, 'MISSING_EVENT_TIMESTAMP ', ''),
      IF(`flight_id` IS NULL, 'MISSING_FLIGHT_ID ', ''),
      IF(`departure_scheduled_time` IS NOT NULL AND `arrived_at` IS NOT NULL AND NOT IFNULL((
        ABS(TIMESTAMP_DIFF(departure_scheduled_time, arrived_at, DAY)) <= 1800
      ), FALSE), 'STRAY_DATE ', '')
    )) AS _lh_faults
  FROM _lh_parsed
)

SELECT
  delivery.record_id,
  'raw_flights' AS source_table,
  arrived_at,
  SAFE_CAST(CONCAT('0x', LEFT(delivery.record_id, 15)) AS INT64) AS record_hash,
  `flight_id`, `carrier_code`, `flight_number`, `origin_airport`, `destination_airport`, `aircraft_model`, `seat_capacity`, `departure_scheduled_time`, `event_timestamp`,
  _lh_faults,
  delivery.checksum AS _lh_checksum,
  CAST(NULL AS INT64) AS _lh_copies,
  -- A fix has its original's id if it only changed what the id leaves out, such as the arrival time.
  IF(
    _lh_faults = '' AND (_lh_decided IS NULL OR _lh_decided = delivery.original.replay_of), NULL, TO_JSON_STRING(delivery.original)
  ) AS raw_record
FROM _lh_faulted
LEFT JOIN (SELECT DISTINCT record_id AS _lh_decided FROM `local.offvia_ops.resolutions`) ON delivery.record_id = _lh_decided
) AS _lh_row
LEFT JOIN (
  SELECT
    record_id AS _lh_decided_id,
    arrived_at AS _lh_decided_at,
    quarantine_status = 'DISMISSED' AND record_id IN (SELECT record_id FROM `local.offvia_silver.records_flights` WHERE (DATE(arrived_at) IN UNNEST(_lh_known_days) OR arrived_at IS NULL)) AS _lh_is_spared,
    quarantine_status = 'DISMISSED' AND NOT EXISTS (
      SELECT 1 FROM UNNEST(quarantine_reasons) AS _lh_reason WHERE _lh_reason NOT IN UNNEST(ARRAY<STRING>['MISSING_ARRIVAL_TIME', 'FUTURE_ARRIVAL_TIME', 'FUTURE_EVENT_TIMESTAMP', 'STRAY_DATE'])
    ) AS _lh_is_of_arrival
  FROM `local.offvia_quarantine.quarantine_invalid_flights`
  WHERE (DATE(arrived_at) IN UNNEST(_lh_known_days) OR arrived_at IS NULL) AND quarantine_status != 'OPEN'
  QUALIFY ROW_NUMBER() OVER (PARTITION BY record_id ORDER BY arrived_at) = 1
) ON record_id = _lh_decided_id;

-- 2. Compare each day with what was counted, and find the stored rows that bronze has lost.

CREATE TEMP TABLE _lh_compared AS
WITH counted AS (
  SELECT * FROM `local.offvia_ops.accounting` WHERE source_table = 'raw_flights' AND arrival_date IN UNNEST(_lh_days)
),

arrived AS (
  SELECT
    arrival_date,
    COUNT(*) AS present_rows,
    MAX(arrived_at) AS last_arrival,
    SUM(checksum) AS arrival_checksum,
    COUNTIF(IFNULL(arrived_at <= counted.last_arrival, TRUE)) AS earlier_rows,
    SUM(IF(arrived_at <= counted.last_arrival, checksum, 0)) AS earlier_checksum
  FROM (
    SELECT IFNULL(DATE(`ingestion_timestamp`), DATE '0001-01-01') AS arrival_date, `ingestion_timestamp` AS arrived_at, IFNULL(ABS(MOD(UNIX_MICROS(`ingestion_timestamp`), 1000000007)), 0) AS checksum
    FROM `local.offvia_bronze.raw_flights`
    WHERE (DATE(`ingestion_timestamp`) IN UNNEST(_lh_days) OR `ingestion_timestamp` IS NULL AND DATE '0001-01-01' IN UNNEST(_lh_days)) AND IFNULL(`ingestion_timestamp` <= _lh_read_through OR DATE(`ingestion_timestamp`) != DATE(@last_instant), TRUE)
  )
  LEFT JOIN counted USING (arrival_date)
  GROUP BY arrival_date
)

SELECT
  arrival_date,
  IFNULL(present_rows, 0) AS present_rows,
  arrived.last_arrival,
  IFNULL(arrived.arrival_checksum, 0) AS arrival_checksum,
  counted.bronze_rows AS counted_rows,
  counted.duplicates AS counted_duplicates,
  counted.quarantined AS counted_quarantined,
  counted.last_arrival AS counted_through,
  counted.content_checksum IS NULL AS has_no_repeats_noted,
  -- A day that still has a row for each arrival that was counted has lost none, and what differs there was edited.
  -- But where rows share an arrival, as in a daily load, only its key tells that a row is the same.
  counted.bronze_rows IS NOT NULL AND counted.is_future IS NOT TRUE AND (
    IFNULL(counted.missing_rows, 0) > 0
    OR IFNULL(earlier_rows, 0) != counted.bronze_rows
    OR IFNULL(earlier_checksum != counted.arrival_checksum, FALSE)
    OR arrival_date IN (
      SELECT DATE(arrived_at)
      FROM (
        SELECT `flight_id`, arrived_at
        FROM `local.offvia_silver.records_flights`
        WHERE
          source_table = 'raw_flights' AND (DATE(arrived_at) IN UNNEST(_lh_days) OR arrived_at IS NULL AND DATE '0001-01-01' IN UNNEST(_lh_days)) AND record_id NOT IN (SELECT record_id FROM _lh_present)
          AND arrived_at IN (SELECT arrived_at FROM _lh_present GROUP BY arrived_at HAVING COUNT(*) > 1)
        EXCEPT DISTINCT
        SELECT `flight_id`, arrived_at FROM _lh_present
      )
    )
  )
  AS keeps_missing
FROM arrived
FULL JOIN counted USING (arrival_date);

CREATE TEMP TABLE _lh_missing AS
WITH _lh_stored AS (
  SELECT
    record_id, source_table, arrived_at, SAFE_CAST(CONCAT('0x', LEFT(record_id, 15)) AS INT64) AS record_hash, `flight_id`, `carrier_code`, `flight_number`, `origin_airport`, `destination_airport`, `aircraft_model`, `seat_capacity`, `departure_scheduled_time`, `event_timestamp`, raw_record, _lh_faults,
    0 AS _lh_checksum, CAST(NULL AS INT64) AS _lh_copies, TRUE AS _lh_is_stored
  FROM (
    SELECT record_id, source_table, arrived_at, `flight_id`, `carrier_code`, `flight_number`, `origin_airport`, `destination_airport`, `aircraft_model`, `seat_capacity`, `departure_scheduled_time`, `event_timestamp`, CAST(NULL AS STRING) AS raw_record, '' AS _lh_faults
    FROM `local.offvia_silver.records_flights`
    WHERE source_table = 'raw_flights' AND (DATE(arrived_at) IN UNNEST(_lh_days) OR arrived_at IS NULL AND DATE '0001-01-01' IN UNNEST(_lh_days))
    UNION ALL
    SELECT record_id, source_table, arrived_at, `flight_id`, `carrier_code`, `flight_number`, `origin_airport`, `destination_airport`, `aircraft_model`, `seat_capacity`, `departure_scheduled_time`, `event_timestamp`, raw_record, CONCAT(ARRAY_TO_STRING(quarantine_reasons, ' '), ' ')
    FROM `local.offvia_quarantine.quarantine_invalid_flights`
    WHERE source_table = 'raw_flights' AND (DATE(arrived_at) IN UNNEST(_lh_days) OR arrived_at IS NULL AND DATE '0001-01-01' IN UNNEST(_lh_days))
  )
)

SELECT _lh_stored.*
FROM _lh_stored
WHERE
  IFNULL(DATE(arrived_at), DATE '0001-01-01') IN (SELECT arrival_date FROM _lh_compared WHERE keeps_missing)
  AND NOT EXISTS (
    SELECT 1 FROM _lh_present
    WHERE _lh_present.record_id = _lh_stored.record_id AND IFNULL(_lh_present.arrived_at = _lh_stored.arrived_at, TRUE)
  )
  -- A new record with the same key and arrival is this row, edited.
  AND NOT EXISTS (
    SELECT 1
    FROM (SELECT * FROM _lh_present WHERE record_id NOT IN (SELECT record_id FROM _lh_stored WHERE record_id IS NOT NULL)) AS _lh_edited
    WHERE _lh_edited.`flight_id` = _lh_stored.`flight_id` AND _lh_edited.`arrived_at` = _lh_stored.`arrived_at`
  );

-- 3. Rank the deliveries of each record: the present ones, the missing ones, and the one that another day has.

CREATE TEMP TABLE _lh_ranked_flights AS
SELECT
  *,
  ROW_NUMBER() OVER _lh_deliveries = 1 AS _lh_is_kept,
  arrived_at IS DISTINCT FROM FIRST_VALUE(arrived_at) OVER _lh_deliveries AS _lh_is_apart,
  FALSE AS _lh_differs
FROM (
  SELECT *
  FROM (
    SELECT record_id, source_table, arrived_at, record_hash, `flight_id`, `carrier_code`, `flight_number`, `origin_airport`, `destination_airport`, `aircraft_model`, `seat_capacity`, `departure_scheduled_time`, `event_timestamp`, raw_record, _lh_faults, _lh_checksum, _lh_copies, FALSE AS _lh_is_stored FROM _lh_present
    UNION ALL
    SELECT * FROM _lh_missing
    UNION ALL
    SELECT * FROM (SELECT
      record_id, source_table, arrived_at, SAFE_CAST(CONCAT('0x', LEFT(record_id, 15)) AS INT64) AS record_hash, `flight_id`, `carrier_code`, `flight_number`, `origin_airport`, `destination_airport`, `aircraft_model`, `seat_capacity`, `departure_scheduled_time`, `event_timestamp`, raw_record, _lh_faults,
      0 AS _lh_checksum, CAST(NULL AS INT64) AS _lh_copies, TRUE AS _lh_is_stored
    FROM (
      SELECT record_id, source_table, arrived_at, `flight_id`, `carrier_code`, `flight_number`, `origin_airport`, `destination_airport`, `aircraft_model`, `seat_capacity`, `departure_scheduled_time`, `event_timestamp`, CAST(NULL AS STRING) AS raw_record, '' AS _lh_faults
      FROM `local.offvia_silver.records_flights`
      WHERE (DATE(arrived_at) IN UNNEST(_lh_known_days) OR arrived_at IS NULL) AND source_table = 'raw_flights' AND NOT IFNULL((DATE(arrived_at) IN UNNEST(_lh_days) OR arrived_at IS NULL AND DATE '0001-01-01' IN UNNEST(_lh_days)), FALSE)
      UNION ALL
      SELECT record_id, source_table, arrived_at, `flight_id`, `carrier_code`, `flight_number`, `origin_airport`, `destination_airport`, `aircraft_model`, `seat_capacity`, `departure_scheduled_time`, `event_timestamp`, raw_record, CONCAT(ARRAY_TO_STRING(quarantine_reasons, ' '), ' ')
      FROM `local.offvia_quarantine.quarantine_invalid_flights`
      WHERE (DATE(arrived_at) IN UNNEST(_lh_known_days) OR arrived_at IS NULL) AND source_table = 'raw_flights' AND NOT IFNULL((DATE(arrived_at) IN UNNEST(_lh_days) OR arrived_at IS NULL AND DATE '0001-01-01' IN UNNEST(_lh_days)), FALSE)
    ))
    WHERE record_id IN (SELECT record_id FROM _lh_present UNION ALL SELECT record_id FROM _lh_missing UNION ALL SELECT record_id FROM `local.offvia_ops.repeats` WHERE source_table = 'raw_flights' AND (DATE(arrived_at) IN UNNEST(_lh_days) OR arrived_at IS NULL AND DATE '0001-01-01' IN UNNEST(_lh_days)))
  )
)
WINDOW _lh_deliveries AS (
  PARTITION BY record_hash, record_id, _lh_faults = ''
  ORDER BY
    arrived_at IS NULL,
    arrived_at, raw_record, _lh_is_stored DESC
);

-- 4. Make the records and the quarantine what that says.

CREATE TEMP TABLE _lh_changed_records_flights AS
WITH _lh_stored AS (
  SELECT * FROM `local.offvia_silver.records_flights` WHERE source_table = 'raw_flights' AND (DATE(arrived_at) IN UNNEST(_lh_days) OR arrived_at IS NULL AND DATE '0001-01-01' IN UNNEST(_lh_days))
  UNION ALL
  SELECT * FROM `local.offvia_silver.records_flights` WHERE (DATE(arrived_at) IN UNNEST(_lh_known_days) OR arrived_at IS NULL) AND source_table = 'raw_flights' AND NOT IFNULL((DATE(arrived_at) IN UNNEST(_lh_days) OR arrived_at IS NULL AND DATE '0001-01-01' IN UNNEST(_lh_days)), FALSE) AND record_id IN (SELECT record_id FROM _lh_ranked_flights)
),

_lh_wanted AS (
  SELECT * FROM _lh_ranked_flights WHERE _lh_is_kept AND _lh_faults = ''
)

SELECT *
FROM (
  SELECT *, SUM(IF(_lh_is_new, 1, -1)) OVER (PARTITION BY `record_id`, `source_table`, `arrived_at`, `record_hash`, `flight_id`, `carrier_code`, `flight_number`, `origin_airport`, `destination_airport`, `aircraft_model`, `seat_capacity`, `departure_scheduled_time`, `event_timestamp`) != 0 AS _lh_differs
  FROM (
    SELECT FALSE AS _lh_is_new, `record_id`, `source_table`, `arrived_at`, `record_hash`, `flight_id`, `carrier_code`, `flight_number`, `origin_airport`, `destination_airport`, `aircraft_model`, `seat_capacity`, `departure_scheduled_time`, `event_timestamp`
    FROM _lh_stored
    UNION ALL
    SELECT TRUE AS _lh_is_new, `record_id`, `source_table`, `arrived_at`, `record_hash`, `flight_id`, `carrier_code`, `flight_number`, `origin_airport`, `destination_airport`, `aircraft_model`, `seat_capacity`, `departure_scheduled_time`, `event_timestamp`
    FROM _lh_wanted
  )
)
QUALIFY LOGICAL_OR(_lh_differs) OVER (PARTITION BY `record_id`);

IF EXISTS (SELECT 1 FROM _lh_changed_records_flights WHERE NOT _lh_is_new) THEN
  DELETE FROM `local.offvia_silver.records_flights`
  WHERE
    ((DATE(arrived_at) IN UNNEST(_lh_days) OR arrived_at IS NULL AND DATE '0001-01-01' IN UNNEST(_lh_days)) OR (DATE(arrived_at) IN UNNEST(_lh_known_days) OR arrived_at IS NULL)) AND source_table = 'raw_flights'
    AND IFNULL(record_id, '') IN (SELECT IFNULL(record_id, '') FROM _lh_changed_records_flights WHERE NOT _lh_is_new);
END IF;

INSERT INTO `local.offvia_silver.records_flights` (`record_id`, `source_table`, `arrived_at`, `record_hash`, `flight_id`, `carrier_code`, `flight_number`, `origin_airport`, `destination_airport`, `aircraft_model`, `seat_capacity`, `departure_scheduled_time`, `event_timestamp`)
SELECT `record_id`, `source_table`, `arrived_at`, `record_hash`, `flight_id`, `carrier_code`, `flight_number`, `origin_airport`, `destination_airport`, `aircraft_model`, `seat_capacity`, `departure_scheduled_time`, `event_timestamp`
FROM _lh_changed_records_flights
WHERE _lh_is_new;

CREATE TEMP TABLE _lh_changed_quarantine_invalid_flights AS
WITH _lh_stored AS (
  SELECT * FROM `local.offvia_quarantine.quarantine_invalid_flights` WHERE source_table = 'raw_flights' AND (DATE(arrived_at) IN UNNEST(_lh_days) OR arrived_at IS NULL AND DATE '0001-01-01' IN UNNEST(_lh_days))
  UNION ALL
  SELECT * FROM `local.offvia_quarantine.quarantine_invalid_flights` WHERE (DATE(arrived_at) IN UNNEST(_lh_known_days) OR arrived_at IS NULL) AND source_table = 'raw_flights' AND NOT IFNULL((DATE(arrived_at) IN UNNEST(_lh_days) OR arrived_at IS NULL AND DATE '0001-01-01' IN UNNEST(_lh_days)), FALSE) AND record_id IN (SELECT record_id FROM _lh_ranked_flights)
),

_lh_wanted AS (
  SELECT *, SPLIT(TRIM(_lh_faults), ' ') AS quarantine_reasons, IFNULL(_lh_decision, 'OPEN') AS quarantine_status
  FROM _lh_ranked_flights
  LEFT JOIN (
    SELECT record_id, quarantine_status AS _lh_decision
    FROM `local.offvia_ops.resolutions`
    QUALIFY ROW_NUMBER() OVER (PARTITION BY record_id ORDER BY decided_at DESC) = 1
  ) USING (record_id)
  WHERE _lh_is_kept AND _lh_faults != ''
)

SELECT *
FROM (
  SELECT *, SUM(IF(_lh_is_new, 1, -1)) OVER (PARTITION BY `record_id`, `source_table`, `arrived_at`, `raw_record`, `flight_id`, `carrier_code`, `flight_number`, `origin_airport`, `destination_airport`, `aircraft_model`, `seat_capacity`, `departure_scheduled_time`, `event_timestamp`, TO_JSON_STRING(IFNULL(`quarantine_reasons`, [])), `quarantine_status`) != 0 AS _lh_differs
  FROM (
    SELECT FALSE AS _lh_is_new, `record_id`, `source_table`, `arrived_at`, `raw_record`, `flight_id`, `carrier_code`, `flight_number`, `origin_airport`, `destination_airport`, `aircraft_model`, `seat_capacity`, `departure_scheduled_time`, `event_timestamp`, `quarantine_reasons`, `quarantine_status`
    FROM _lh_stored
    UNION ALL
    SELECT TRUE AS _lh_is_new, `record_id`, `source_table`, `arrived_at`, `raw_record`, `flight_id`, `carrier_code`, `flight_number`, `origin_airport`, `destination_airport`, `aircraft_model`, `seat_capacity`, `departure_scheduled_time`, `event_timestamp`, `quarantine_reasons`, `quarantine_status`
    FROM _lh_wanted
  )
)
QUALIFY LOGICAL_OR(_lh_differs) OVER (PARTITION BY `record_id`);

IF EXISTS (SELECT 1 FROM _lh_changed_quarantine_invalid_flights WHERE NOT _lh_is_new) THEN
  DELETE FROM `local.offvia_quarantine.quarantine_invalid_flights`
  WHERE
    ((DATE(arrived_at) IN UNNEST(_lh_days) OR arrived_at IS NULL AND DATE '0001-01-01' IN UNNEST(_lh_days)) OR (DATE(arrived_at) IN UNNEST(_lh_known_days) OR arrived_at IS NULL)) AND source_table = 'raw_flights'
    AND IFNULL(record_id, '') IN (SELECT IFNULL(record_id, '') FROM _lh_changed_quarantine_invalid_flights WHERE NOT _lh_is_new);
END IF;

INSERT INTO `local.offvia_quarantine.quarantine_invalid_flights` (`record_id`, `source_table`, `arrived_at`, `raw_record`, `flight_id`, `carrier_code`, `flight_number`, `origin_airport`, `destination_airport`, `aircraft_model`, `seat_capacity`, `departure_scheduled_time`, `event_timestamp`, `quarantine_reasons`, `quarantine_status`, `quarantined_at`)
SELECT `record_id`, `source_table`, `arrived_at`, `raw_record`, `flight_id`, `carrier_code`, `flight_number`, `origin_airport`, `destination_airport`, `aircraft_model`, `seat_capacity`, `departure_scheduled_time`, `event_timestamp`, `quarantine_reasons`, `quarantine_status`, CURRENT_TIMESTAMP()
FROM _lh_changed_quarantine_invalid_flights
WHERE _lh_is_new;

INSERT INTO `local.offvia_ops.touched_flights` (`flight_id`)
SELECT `flight_id` FROM _lh_changed_records_flights
UNION DISTINCT
SELECT `flight_id` FROM _lh_changed_quarantine_invalid_flights WHERE `flight_id` IS NOT NULL
UNION DISTINCT
SELECT `flight_id`
FROM _lh_ranked_flights
WHERE _lh_faults = '' AND (_lh_differs);

-- 5. Account for each row, and note the repeats.

-- Bronze, the deliveries and the records table are counted apart, so that a lost or doubled row unbalances the day.
MERGE `local.offvia_ops.accounting` AS _lh_stored
USING (
  WITH outcomes AS (
    SELECT
      IFNULL(DATE(arrived_at), DATE '0001-01-01') AS arrival_date,
      COUNTIF(_lh_faults = '' AND NOT _lh_is_kept) AS duplicates,
      COUNTIF(_lh_faults != '') AS quarantined,
      COUNTIF(_lh_is_stored) AS stored_rows,
      COUNTIF(_lh_is_stored AND _lh_faults != '') AS stored_rejects,
      SUM(_lh_checksum) AS content_checksum
    FROM _lh_ranked_flights
    WHERE (DATE(arrived_at) IN UNNEST(_lh_days) OR arrived_at IS NULL AND DATE '0001-01-01' IN UNNEST(_lh_days))
    GROUP BY 1
  ),

  _lh_changed AS (
    SELECT TO_JSON_STRING(STRUCT(`record_id` AS `record_id`, `arrived_at` AS `arrived_at`)) AS delivery, TO_JSON_STRING(STRUCT(`flight_id` AS `flight_id`, `arrived_at` AS `arrived_at`)) AS row_of_key, _lh_is_new, TRUE AS is_valid
    FROM _lh_changed_records_flights
    UNION ALL SELECT TO_JSON_STRING(STRUCT(`record_id` AS `record_id`, `arrived_at` AS `arrived_at`)) AS delivery, TO_JSON_STRING(STRUCT(`flight_id` AS `flight_id`, `arrived_at` AS `arrived_at`)) AS row_of_key, _lh_is_new, FALSE AS is_valid
    FROM _lh_changed_quarantine_invalid_flights
  ),

  -- The rows that were counted before and are still there: stored as they were, edited, or noted as repeats.
  still_there AS (
    SELECT arrival_date, COUNT(*) AS seen, COUNTIF(_lh_faults != '') AS seen_rejects
    FROM (
      SELECT IFNULL(DATE(arrived_at), DATE '0001-01-01') AS arrival_date, arrived_at, _lh_faults, _lh_is_apart, TO_JSON_STRING(STRUCT(`record_id` AS `record_id`, `arrived_at` AS `arrived_at`)) AS delivery, TO_JSON_STRING(STRUCT(`flight_id` AS `flight_id`, `arrived_at` AS `arrived_at`)) AS row_of_key
      FROM _lh_ranked_flights
      WHERE NOT _lh_is_stored
    )
    INNER JOIN _lh_compared USING (arrival_date)
    WHERE keeps_missing AND IFNULL(arrived_at <= counted_through, TRUE) AND (
      -- A fix may have the id and the arrival of its original, which is no less there for that.
      (
        _lh_faults = '' AND delivery NOT IN (SELECT delivery FROM _lh_changed WHERE is_valid)
        OR _lh_faults != '' AND delivery NOT IN (SELECT delivery FROM _lh_changed WHERE NOT is_valid)
      ) AND (NOT _lh_is_apart OR has_no_repeats_noted)
      OR row_of_key IN (SELECT row_of_key FROM _lh_changed WHERE NOT _lh_is_new)
      OR delivery IN (SELECT TO_JSON_STRING(STRUCT(`record_id` AS `record_id`, `arrived_at` AS `arrived_at`)) FROM `local.offvia_ops.repeats` WHERE source_table = 'raw_flights' AND (DATE(arrived_at) IN UNNEST(_lh_days) OR arrived_at IS NULL AND DATE '0001-01-01' IN UNNEST(_lh_days)))
    )
    GROUP BY arrival_date
  ),

  -- A missing row that has no stored record was a repeat. If the ledger knows of too few of those, the day is unbalanced.
  recounted AS (
    SELECT
      *,
      IF(keeps_missing, GREATEST(counted_rows - IFNULL(seen, 0) - IFNULL(stored_rows, 0), 0), 0) AS missing_repeats,
      IF(keeps_missing, GREATEST(counted_quarantined - IFNULL(seen_rejects, 0) - IFNULL(stored_rejects, 0), 0), 0) AS missing_rejects
    FROM _lh_compared
    LEFT JOIN outcomes USING (arrival_date)
    LEFT JOIN still_there USING (arrival_date)
    LEFT JOIN (SELECT DATE(arrived_at) AS arrival_date, COUNT(*) AS accepted FROM `local.offvia_silver.records_flights` WHERE source_table = 'raw_flights' AND (DATE(arrived_at) IN UNNEST(_lh_days) OR arrived_at IS NULL AND DATE '0001-01-01' IN UNNEST(_lh_days)) GROUP BY 1) USING (arrival_date)
    LEFT JOIN (SELECT arrival_date, SUM(doubled_rows) AS doubled_rows FROM (SELECT source_table, IFNULL(DATE(arrived_at), DATE '0001-01-01') AS arrival_date, COUNT(*) - MAX(_lh_copies) AS doubled_rows
    FROM _lh_ranked_flights
    WHERE _lh_copies IS NOT NULL
    GROUP BY 1, 2, record_hash
    HAVING COUNT(*) > MAX(_lh_copies)) GROUP BY 1) USING (arrival_date)
  )

  SELECT
    arrival_date,
    0 AS overtaken,
    present_rows + IFNULL(stored_rows, 0) + missing_repeats AS bronze_rows,
    IFNULL(accepted, 0) AS accepted,
    IFNULL(duplicates, 0) + LEAST(missing_repeats - LEAST(missing_repeats, missing_rejects), IFNULL(counted_duplicates, 0)) AS duplicates,
    IFNULL(quarantined, 0) + LEAST(missing_repeats, missing_rejects) AS quarantined,
    IFNULL(stored_rows, 0) + missing_repeats AS missing_rows,
    IFNULL(doubled_rows, 0) AS doubled_rows,
    IF(keeps_missing, GREATEST(counted_through, IFNULL(last_arrival, counted_through)), last_arrival) AS last_arrival,
    arrival_checksum,
    IFNULL(content_checksum, 0) AS content_checksum
  FROM recounted
  UNION ALL
  -- The delivery that another day had stored became a duplicate.
  SELECT DATE(arrived_at), COUNT(*), NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL
  FROM _lh_ranked_flights
  WHERE _lh_faults = '' AND NOT _lh_is_kept AND NOT (DATE(arrived_at) IN UNNEST(_lh_days) OR arrived_at IS NULL AND DATE '0001-01-01' IN UNNEST(_lh_days))
  GROUP BY 1
) AS recount
ON _lh_stored.source_table = 'raw_flights' AND _lh_stored.arrival_date = recount.arrival_date
WHEN MATCHED AND recount.overtaken > 0 THEN
  UPDATE SET accepted = _lh_stored.accepted - recount.overtaken, duplicates = _lh_stored.duplicates + recount.overtaken
WHEN MATCHED AND recount.bronze_rows = 0 THEN DELETE
WHEN MATCHED THEN
  UPDATE SET
    bronze_rows = recount.bronze_rows,
    accepted = recount.accepted,
    duplicates = recount.duplicates,
    quarantined = recount.quarantined,
    missing_rows = recount.missing_rows,
    doubled_rows = recount.doubled_rows,
    last_arrival = recount.last_arrival,
    arrival_checksum = recount.arrival_checksum,
    content_checksum = recount.content_checksum,
    feeds = 'flights', rules = @rules_raw_flights, read_at = @read_at, due = FALSE, stale = FALSE,
    is_future = recount.arrival_date > DATE_ADD(CURRENT_DATE(), INTERVAL 1 DAY),
    version = IF(_lh_stored.bronze_rows = recount.bronze_rows, _lh_stored.version, _lh_version)
WHEN NOT MATCHED AND recount.overtaken = 0 AND recount.bronze_rows > 0 THEN
  INSERT (source_table, arrival_date, bronze_rows, accepted, duplicates, quarantined, missing_rows, doubled_rows, last_arrival, arrival_checksum, content_checksum, feeds, rules, read_at, due, stale, is_future, version)
  VALUES (
    'raw_flights', recount.arrival_date, recount.bronze_rows, recount.accepted, recount.duplicates, recount.quarantined, recount.missing_rows, recount.doubled_rows, recount.last_arrival, recount.arrival_checksum, recount.content_checksum,
    'flights', @rules_raw_flights, @read_at, FALSE, FALSE, recount.arrival_date > DATE_ADD(CURRENT_DATE(), INTERVAL 1 DAY), _lh_version
  );

-- A record stays while any delivery of it does. If one has left these days, the days of its repeats must be read again.
IF EXISTS (
  SELECT record_id, MIN(IFNULL(DATE(arrived_at), DATE '0001-01-01')) AS left_day
  FROM _lh_changed_records_flights
  GROUP BY record_id
  HAVING NOT LOGICAL_OR(_lh_is_new)
  UNION ALL SELECT record_id, MIN(IFNULL(DATE(arrived_at), DATE '0001-01-01')) AS left_day
  FROM _lh_changed_quarantine_invalid_flights
  GROUP BY record_id
  HAVING NOT LOGICAL_OR(_lh_is_new)
) THEN
  UPDATE `local.offvia_ops.accounting`
  SET due = TRUE
  WHERE source_table = 'raw_flights' AND arrival_date NOT IN UNNEST(_lh_days) AND (
    arrival_date IN (SELECT DATE(arrived_at) FROM `local.offvia_ops.repeats` WHERE record_id IN (SELECT record_id FROM (  SELECT record_id, MIN(IFNULL(DATE(arrived_at), DATE '0001-01-01')) AS left_day
  FROM _lh_changed_records_flights
  GROUP BY record_id
  HAVING NOT LOGICAL_OR(_lh_is_new)
  UNION ALL SELECT record_id, MIN(IFNULL(DATE(arrived_at), DATE '0001-01-01')) AS left_day
  FROM _lh_changed_quarantine_invalid_flights
  GROUP BY record_id
  HAVING NOT LOGICAL_OR(_lh_is_new)
)))
    -- Earlier releases noted no repeats.
    OR content_checksum IS NULL AND duplicates + quarantined > 0 AND arrival_date > (SELECT MIN(left_day) FROM (  SELECT record_id, MIN(IFNULL(DATE(arrived_at), DATE '0001-01-01')) AS left_day
  FROM _lh_changed_records_flights
  GROUP BY record_id
  HAVING NOT LOGICAL_OR(_lh_is_new)
  UNION ALL SELECT record_id, MIN(IFNULL(DATE(arrived_at), DATE '0001-01-01')) AS left_day
  FROM _lh_changed_quarantine_invalid_flights
  GROUP BY record_id
  HAVING NOT LOGICAL_OR(_lh_is_new)
))
  );
END IF;

DELETE FROM `local.offvia_ops.repeats` AS _lh_stored
WHERE source_table = 'raw_flights' AND (DATE(arrived_at) IN UNNEST(_lh_days) OR arrived_at IS NULL AND DATE '0001-01-01' IN UNNEST(_lh_days)) AND (
  IFNULL(DATE(arrived_at), DATE '0001-01-01') NOT IN (SELECT arrival_date FROM _lh_compared WHERE keeps_missing)
  OR EXISTS (SELECT 1 FROM _lh_ranked_flights AS _lh_new WHERE _lh_new.`record_id` = _lh_stored.`record_id` AND _lh_new.`arrived_at` = _lh_stored.`arrived_at`)
);

INSERT INTO `local.offvia_ops.repeats` (source_table, record_id, arrived_at, is_valid, differs)
SELECT DISTINCT source_table, record_id, arrived_at, _lh_faults = '' AS is_valid, _lh_differs AS differs
FROM _lh_ranked_flights
WHERE (_lh_is_apart OR _lh_differs) AND arrived_at IS NOT NULL;

UPDATE `local.offvia_ops.files` SET pending = FALSE WHERE table_name = 'raw_flights' AND pending AND DATE(landed_at) IN UNNEST(_lh_days);

INSERT INTO `local.offvia_ops.changes` (version, run_id, table_name, rows_written, rows_removed, changed_at)
SELECT _lh_version, @run_id, table_name, COUNTIF(_lh_is_new), COUNTIF(NOT _lh_is_new), CURRENT_TIMESTAMP()
FROM (
  SELECT 'records_flights' AS table_name, _lh_is_new FROM _lh_changed_records_flights WHERE _lh_differs
  UNION ALL SELECT 'quarantine_invalid_flights' AS table_name, _lh_is_new FROM _lh_changed_quarantine_invalid_flights WHERE _lh_differs
)
GROUP BY table_name;

DROP TABLE _lh_present;
DROP TABLE _lh_missing;
DROP TABLE _lh_ranked_flights;
DROP TABLE _lh_changed_quarantine_invalid_flights;
COMMIT TRANSACTION;

SELECT kind, table_name AS name, SUM(IF(kind = 'written', rows_written, rows_removed)) AS amount, CAST(NULL AS STRING) AS reason
FROM `local.offvia_ops.changes`
CROSS JOIN UNNEST(['written', 'removed']) AS kind
WHERE version = _lh_version
GROUP BY 1, 2
UNION ALL
SELECT
  kind, source_table,
  SUM(CASE kind WHEN 'accepted' THEN accepted WHEN 'duplicate' THEN duplicates WHEN 'quarantined' THEN quarantined ELSE bronze_rows END),
  CONCAT(CAST(MIN(arrival_date) AS STRING), ' ', CAST(MAX(arrival_date) AS STRING))
FROM `local.offvia_ops.accounting`
CROSS JOIN UNNEST(['arrived', 'accepted', 'duplicate', 'quarantined']) AS kind
WHERE source_table = 'raw_flights' AND arrival_date IN UNNEST(_lh_days)
GROUP BY 1, 2;
