DECLARE _lh_known_days ARRAY<DATE>;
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

-- cancellations: 1. Find the days on which the new rows' records are stored already.
SET _lh_known_days = ARRAY(
  SELECT DISTINCT DATE(arrived_at)
  FROM (
    SELECT record_hash, arrived_at FROM `local.offvia_silver.records_cancellations`
    UNION ALL
    SELECT SAFE_CAST(CONCAT('0x', LEFT(record_id, 15)) AS INT64), arrived_at FROM `local.offvia_quarantine.quarantine_invalid_cancellations`
  )
  WHERE arrived_at IS NOT NULL AND (record_hash IS NULL OR record_hash IN (
    SELECT SAFE_CAST(CONCAT('0x', LEFT(_lh_id, 15)) AS INT64)
    FROM (
      SELECT TO_HEX(SHA256(CONCAT(
        'raw_cancellations',
        IF(`booking_id` IS NULL, '', CONCAT(' booking_id=', TO_JSON_STRING(`booking_id`))),
        IF(`event_timestamp` IS NULL, '', CONCAT(' event_timestamp=', TO_JSON_STRING(`event_timestamp`))),
        IF(`reason` IS NULL, '', CONCAT(' reason=', TO_JSON_STRING(`reason`))),
        IF(`source_text` IS NULL, '', CONCAT(' source_text=', TO_JSON_STRING(`source_text`)))
      ))) AS _lh_id
      FROM `local.offvia_bronze.raw_cancellations`
      LEFT JOIN (
        SELECT arrival_date AS _lh_day, last_arrival AS _lh_counted_through FROM `local.offvia_ops.accounting` WHERE source_table = 'raw_cancellations'
      ) ON DATE(`ingestion_timestamp`) = _lh_day
      WHERE
        DATE(`ingestion_timestamp`) IN UNNEST(@days_raw_cancellations)
        AND IFNULL(`ingestion_timestamp` > _lh_counted_through, TRUE)
        AND (`ingestion_timestamp` <= @last_instant OR DATE(`ingestion_timestamp`) != DATE(@last_instant))
    )
  ))
);

-- cancellations: 2. Parse and judge each new row, and rank it among the deliveries of its record.
CREATE TEMP TABLE _lh_ranked_cancellations AS
WITH _lh_new AS (
  SELECT record_id, source_table, arrived_at, record_hash, `booking_id`, `reason`, `event_timestamp`, raw_record, _lh_faults, _lh_checksum, _lh_copies, FALSE AS _lh_is_stored
  FROM (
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
      STRUCT(_lh_raw.`booking_id` AS `booking_id`, _lh_raw.`reason` AS `reason`, _lh_raw.`event_timestamp` AS `event_timestamp`, _lh_raw.`ingestion_timestamp` AS `ingestion_timestamp`, _lh_raw.`source_file` AS `source_file`, _lh_raw.`source_generation` AS `source_generation`, _lh_raw.`source_line` AS `source_line`, _lh_raw.`source_text` AS `source_text`, _lh_raw.`source_error` AS `source_error`, _lh_raw.`replay_of` AS `replay_of`) AS original
    ) AS delivery,
    _lh_raw.`booking_id`, _lh_raw.`reason`, _lh_raw.`event_timestamp`, _lh_raw.`ingestion_timestamp`, _lh_raw.`source_file`, _lh_raw.`source_generation`, _lh_raw.`source_line`, _lh_raw.`source_text`, _lh_raw.`source_error`, _lh_raw.`replay_of`
  FROM (
    SELECT
      TO_HEX(SHA256(CONCAT(
        'raw_cancellations',
        IF(`booking_id` IS NULL, '', CONCAT(' booking_id=', TO_JSON_STRING(`booking_id`))),
        IF(`event_timestamp` IS NULL, '', CONCAT(' event_timestamp=', TO_JSON_STRING(`event_timestamp`))),
        IF(`reason` IS NULL, '', CONCAT(' reason=', TO_JSON_STRING(`reason`))),
        IF(`source_text` IS NULL, '', CONCAT(' source_text=', TO_JSON_STRING(`source_text`)))
      ))) AS _lh_record_id,
      `booking_id`, `reason`, `event_timestamp`, `ingestion_timestamp`, `source_file`, `source_generation`, `source_line`, `source_text`, `source_error`, `replay_of`
    FROM `local.offvia_bronze.raw_cancellations`
LEFT JOIN (
  SELECT arrival_date AS _lh_day, last_arrival AS _lh_counted_through FROM `local.offvia_ops.accounting` WHERE source_table = 'raw_cancellations'
) ON DATE(`ingestion_timestamp`) = _lh_day
WHERE
  DATE(`ingestion_timestamp`) IN UNNEST(@days_raw_cancellations)
  AND IFNULL(`ingestion_timestamp` > _lh_counted_through, TRUE)
  AND (`ingestion_timestamp` <= @last_instant OR DATE(`ingestion_timestamp`) != DATE(@last_instant))
  ) AS _lh_raw
),

_lh_selected AS (
  SELECT delivery, `booking_id`, `reason`, `event_timestamp`
  FROM deliveries AS _lh_deliveries
),

_lh_parsed AS (
  SELECT
    delivery,
    delivery.arrived_at,
    NULLIF(TRIM(`booking_id`), '') AS `booking_id`,
    NULLIF(TRIM(`reason`), '') AS `reason`,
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
      IF(`arrived_at` IS NULL, 'MISSING_ARRIVAL_TIME ', ''),
      IF(`booking_id` IS NULL, 'MISSING_BOOKING_ID ', ''),
      IF(`event_timestamp` IS NULL, 'MISSING_EVENT_TIMESTAMP ', '')
    )) AS _lh_faults
  FROM _lh_parsed
)

SELECT
  delivery.record_id,
  'raw_cancellations' AS source_table,
  arrived_at,
  SAFE_CAST(CONCAT('0x', LEFT(delivery.record_id, 15)) AS INT64) AS record_hash,
  `booking_id`, `reason`, `event_timestamp`,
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
    quarantine_status = 'DISMISSED' AND record_id IN (SELECT record_id FROM `local.offvia_silver.records_cancellations` WHERE (DATE(arrived_at) IN UNNEST(_lh_known_days) OR arrived_at IS NULL)) AS _lh_is_spared,
    quarantine_status = 'DISMISSED' AND NOT EXISTS (
      SELECT 1 FROM UNNEST(quarantine_reasons) AS _lh_reason WHERE _lh_reason NOT IN UNNEST(ARRAY<STRING>['MISSING_ARRIVAL_TIME', 'FUTURE_ARRIVAL_TIME', 'FUTURE_EVENT_TIMESTAMP'])
    ) AS _lh_is_of_arrival
  FROM `local.offvia_quarantine.quarantine_invalid_cancellations`
  WHERE (DATE(arrived_at) IN UNNEST(_lh_known_days) OR arrived_at IS NULL) AND quarantine_status != 'OPEN'
  QUALIFY ROW_NUMBER() OVER (PARTITION BY record_id ORDER BY arrived_at) = 1
) ON record_id = _lh_decided_id
  )
)

SELECT
  *,
  ROW_NUMBER() OVER _lh_deliveries = 1 AS _lh_is_kept,
  arrived_at IS DISTINCT FROM FIRST_VALUE(arrived_at) OVER _lh_deliveries AS _lh_is_apart,
  FALSE AS _lh_differs
FROM (
  SELECT *
  FROM (
    SELECT * FROM _lh_new
    UNION ALL
    SELECT * FROM (SELECT
      record_id, source_table, arrived_at, SAFE_CAST(CONCAT('0x', LEFT(record_id, 15)) AS INT64) AS record_hash, `booking_id`, `reason`, `event_timestamp`, raw_record, _lh_faults,
      0 AS _lh_checksum, CAST(NULL AS INT64) AS _lh_copies, TRUE AS _lh_is_stored
    FROM (
      SELECT record_id, source_table, arrived_at, `booking_id`, `reason`, `event_timestamp`, CAST(NULL AS STRING) AS raw_record, '' AS _lh_faults
      FROM `local.offvia_silver.records_cancellations`
      WHERE (DATE(arrived_at) IN UNNEST(_lh_known_days) OR arrived_at IS NULL)
      UNION ALL
      SELECT record_id, source_table, arrived_at, `booking_id`, `reason`, `event_timestamp`, raw_record, CONCAT(ARRAY_TO_STRING(quarantine_reasons, ' '), ' ')
      FROM `local.offvia_quarantine.quarantine_invalid_cancellations`
      WHERE (DATE(arrived_at) IN UNNEST(_lh_known_days) OR arrived_at IS NULL)
    )) WHERE record_id IN (SELECT record_id FROM _lh_new)
  )
)
WINDOW _lh_deliveries AS (
  PARTITION BY record_hash, record_id, _lh_faults = ''
  ORDER BY
    arrived_at IS NULL,
    arrived_at, raw_record, _lh_is_stored DESC
);

-- cancellations: 3. Store each new reject and record. A backfill may bring an earlier delivery of a stored one.
IF EXISTS (SELECT 1 FROM _lh_ranked_cancellations WHERE _lh_faults != '' OR _lh_is_stored AND NOT _lh_is_kept) THEN
  IF EXISTS (SELECT 1 FROM _lh_ranked_cancellations WHERE _lh_is_stored AND NOT _lh_is_kept) THEN
    DELETE FROM `local.offvia_silver.records_cancellations`
    WHERE (DATE(arrived_at) IN UNNEST(_lh_known_days) OR arrived_at IS NULL) AND record_id IN (SELECT record_id FROM _lh_ranked_cancellations WHERE _lh_is_kept AND NOT _lh_is_stored AND _lh_faults = '');
    DELETE FROM `local.offvia_quarantine.quarantine_invalid_cancellations`
    WHERE (DATE(arrived_at) IN UNNEST(_lh_known_days) OR arrived_at IS NULL) AND record_id IN (SELECT record_id FROM _lh_ranked_cancellations WHERE _lh_is_kept AND NOT _lh_is_stored AND _lh_faults != '');
  END IF;

  INSERT INTO `local.offvia_quarantine.quarantine_invalid_cancellations` (`record_id`, `source_table`, `arrived_at`, `raw_record`, `booking_id`, `reason`, `event_timestamp`, `quarantine_reasons`, `quarantine_status`, quarantined_at)
  SELECT `record_id`, `source_table`, `arrived_at`, `raw_record`, `booking_id`, `reason`, `event_timestamp`, `quarantine_reasons`, `quarantine_status`, CURRENT_TIMESTAMP()
  FROM (
    SELECT *, SPLIT(TRIM(_lh_faults), ' ') AS quarantine_reasons, IFNULL(_lh_decision, 'OPEN') AS quarantine_status
    FROM _lh_ranked_cancellations
    LEFT JOIN (
      SELECT record_id, quarantine_status AS _lh_decision
      FROM `local.offvia_ops.resolutions`
      QUALIFY ROW_NUMBER() OVER (PARTITION BY record_id ORDER BY decided_at DESC) = 1
    ) USING (record_id)
    WHERE _lh_is_kept AND _lh_faults != ''
  )
  WHERE NOT _lh_is_stored;
END IF;

INSERT INTO `local.offvia_silver.records_cancellations` (`record_id`, `source_table`, `arrived_at`, `record_hash`, `booking_id`, `reason`, `event_timestamp`)
SELECT `record_id`, `source_table`, `arrived_at`, `record_hash`, `booking_id`, `reason`, `event_timestamp` FROM _lh_ranked_cancellations WHERE _lh_is_kept AND NOT _lh_is_stored AND _lh_faults = '';

-- cancellations: 4. Leave their keys for merge.
INSERT INTO `local.offvia_ops.touched_cancellations` (`booking_id`)
SELECT DISTINCT `booking_id`
FROM _lh_ranked_cancellations
WHERE IF(_lh_faults = '', _lh_is_kept AND NOT _lh_is_stored OR _lh_differs, FALSE);

-- flights: 1. Find the days on which the new rows' records are stored already.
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
      LEFT JOIN (
        SELECT arrival_date AS _lh_day, last_arrival AS _lh_counted_through FROM `local.offvia_ops.accounting` WHERE source_table = 'raw_flights'
      ) ON DATE(`ingestion_timestamp`) = _lh_day
      WHERE
        DATE(`ingestion_timestamp`) IN UNNEST(@days_raw_flights)
        AND IFNULL(`ingestion_timestamp` > _lh_counted_through, TRUE)
        AND (`ingestion_timestamp` <= @last_instant OR DATE(`ingestion_timestamp`) != DATE(@last_instant))
    )
  ))
);

-- flights: 2. Parse and judge each new row, and rank it among the deliveries of its record.
CREATE TEMP TABLE _lh_ranked_flights AS
WITH _lh_new AS (
  SELECT record_id, source_table, arrived_at, record_hash, `flight_id`, `carrier_code`, `flight_number`, `origin_airport`, `destination_airport`, `aircraft_model`, `seat_capacity`, `departure_scheduled_time`, `event_timestamp`, raw_record, _lh_faults, _lh_checksum, _lh_copies, FALSE AS _lh_is_stored
  FROM (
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
LEFT JOIN (
  SELECT arrival_date AS _lh_day, last_arrival AS _lh_counted_through FROM `local.offvia_ops.accounting` WHERE source_table = 'raw_flights'
) ON DATE(`ingestion_timestamp`) = _lh_day
WHERE
  DATE(`ingestion_timestamp`) IN UNNEST(@days_raw_flights)
  AND IFNULL(`ingestion_timestamp` > _lh_counted_through, TRUE)
  AND (`ingestion_timestamp` <= @last_instant OR DATE(`ingestion_timestamp`) != DATE(@last_instant))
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
) ON record_id = _lh_decided_id
  )
)

SELECT
  *,
  ROW_NUMBER() OVER _lh_deliveries = 1 AS _lh_is_kept,
  arrived_at IS DISTINCT FROM FIRST_VALUE(arrived_at) OVER _lh_deliveries AS _lh_is_apart,
  FALSE AS _lh_differs
FROM (
  SELECT *
  FROM (
    SELECT * FROM _lh_new
    UNION ALL
    SELECT * FROM (SELECT
      record_id, source_table, arrived_at, SAFE_CAST(CONCAT('0x', LEFT(record_id, 15)) AS INT64) AS record_hash, `flight_id`, `carrier_code`, `flight_number`, `origin_airport`, `destination_airport`, `aircraft_model`, `seat_capacity`, `departure_scheduled_time`, `event_timestamp`, raw_record, _lh_faults,
      0 AS _lh_checksum, CAST(NULL AS INT64) AS _lh_copies, TRUE AS _lh_is_stored
    FROM (
      SELECT record_id, source_table, arrived_at, `flight_id`, `carrier_code`, `flight_number`, `origin_airport`, `destination_airport`, `aircraft_model`, `seat_capacity`, `departure_scheduled_time`, `event_timestamp`, CAST(NULL AS STRING) AS raw_record, '' AS _lh_faults
      FROM `local.offvia_silver.records_flights`
      WHERE (DATE(arrived_at) IN UNNEST(_lh_known_days) OR arrived_at IS NULL)
      UNION ALL
      SELECT record_id, source_table, arrived_at, `flight_id`, `carrier_code`, `flight_number`, `origin_airport`, `destination_airport`, `aircraft_model`, `seat_capacity`, `departure_scheduled_time`, `event_timestamp`, raw_record, CONCAT(ARRAY_TO_STRING(quarantine_reasons, ' '), ' ')
      FROM `local.offvia_quarantine.quarantine_invalid_flights`
      WHERE (DATE(arrived_at) IN UNNEST(_lh_known_days) OR arrived_at IS NULL)
    )) WHERE record_id IN (SELECT record_id FROM _lh_new)
  )
)
WINDOW _lh_deliveries AS (
  PARTITION BY record_hash, record_id, _lh_faults = ''
  ORDER BY
    arrived_at IS NULL,
    arrived_at, raw_record, _lh_is_stored DESC
);

-- flights: 3. Store each new reject and record. A backfill may bring an earlier delivery of a stored one.
IF EXISTS (SELECT 1 FROM _lh_ranked_flights WHERE _lh_faults != '' OR _lh_is_stored AND NOT _lh_is_kept) THEN
  IF EXISTS (SELECT 1 FROM _lh_ranked_flights WHERE _lh_is_stored AND NOT _lh_is_kept) THEN
    DELETE FROM `local.offvia_silver.records_flights`
    WHERE (DATE(arrived_at) IN UNNEST(_lh_known_days) OR arrived_at IS NULL) AND record_id IN (SELECT record_id FROM _lh_ranked_flights WHERE _lh_is_kept AND NOT _lh_is_stored AND _lh_faults = '');
    DELETE FROM `local.offvia_quarantine.quarantine_invalid_flights`
    WHERE (DATE(arrived_at) IN UNNEST(_lh_known_days) OR arrived_at IS NULL) AND record_id IN (SELECT record_id FROM _lh_ranked_flights WHERE _lh_is_kept AND NOT _lh_is_stored AND _lh_faults != '');
  END IF;

  INSERT INTO `local.offvia_quarantine.quarantine_invalid_flights` (`record_id`, `source_table`, `arrived_at`, `raw_record`, `flight_id`, `carrier_code`, `flight_number`, `origin_airport`, `destination_airport`, `aircraft_model`, `seat_capacity`, `departure_scheduled_time`, `event_timestamp`, `quarantine_reasons`, `quarantine_status`, quarantined_at)
  SELECT `record_id`, `source_table`, `arrived_at`, `raw_record`, `flight_id`, `carrier_code`, `flight_number`, `origin_airport`, `destination_airport`, `aircraft_model`, `seat_capacity`, `departure_scheduled_time`, `event_timestamp`, `quarantine_reasons`, `quarantine_status`, CURRENT_TIMESTAMP()
  FROM (
    SELECT *, SPLIT(TRIM(_lh_faults), ' ') AS quarantine_reasons, IFNULL(_lh_decision, 'OPEN') AS quarantine_status
    FROM _lh_ranked_flights
    LEFT JOIN (
      SELECT record_id, quarantine_status AS _lh_decision
      FROM `local.offvia_ops.resolutions`
      QUALIFY ROW_NUMBER() OVER (PARTITION BY record_id ORDER BY decided_at DESC) = 1
    ) USING (record_id)
    WHERE _lh_is_kept AND _lh_faults != ''
  )
  WHERE NOT _lh_is_stored;
END IF;

INSERT INTO `local.offvia_silver.records_flights` (`record_id`, `source_table`, `arrived_at`, `record_hash`, `flight_id`, `carrier_code`, `flight_number`, `origin_airport`, `destination_airport`, `aircraft_model`, `seat_capacity`, `departure_scheduled_time`, `event_timestamp`)
SELECT `record_id`, `source_table`, `arrived_at`, `record_hash`, `flight_id`, `carrier_code`, `flight_number`, `origin_airport`, `destination_airport`, `aircraft_model`, `seat_capacity`, `departure_scheduled_time`, `event_timestamp` FROM _lh_ranked_flights WHERE _lh_is_kept AND NOT _lh_is_stored AND _lh_faults = '';

-- flights: 4. Leave their keys for merge.
INSERT INTO `local.offvia_ops.touched_flights` (`flight_id`)
SELECT DISTINCT `flight_id`
FROM _lh_ranked_flights
WHERE IF(_lh_faults = '', _lh_is_kept AND NOT _lh_is_stored OR _lh_differs, _lh_is_kept AND NOT _lh_is_stored AND `flight_id` IS NOT NULL);

-- bookings: 1. Find the days on which the new rows' records are stored already.
SET _lh_known_days = ARRAY(
  SELECT DISTINCT DATE(arrived_at)
  FROM (
    SELECT record_hash, arrived_at FROM `local.offvia_silver.records_bookings`
    UNION ALL
    SELECT SAFE_CAST(CONCAT('0x', LEFT(record_id, 15)) AS INT64), arrived_at FROM `local.offvia_quarantine.quarantine_invalid_bookings`
  )
  WHERE arrived_at IS NOT NULL AND (record_hash IS NULL OR record_hash IN (
    SELECT SAFE_CAST(CONCAT('0x', LEFT(_lh_id, 15)) AS INT64)
    FROM (
      SELECT TO_HEX(SHA256(CONCAT(
        'raw_booking_events',
        IF(`raw_payload` IS NULL, '', CONCAT(' raw_payload=', TO_JSON_STRING(`raw_payload`))),
        IF(`source_text` IS NULL, '', CONCAT(' source_text=', TO_JSON_STRING(`source_text`)))
      ))) AS _lh_id
      FROM `local.offvia_bronze.raw_booking_events`
      LEFT JOIN (
        SELECT arrival_date AS _lh_day, last_arrival AS _lh_counted_through FROM `local.offvia_ops.accounting` WHERE source_table = 'raw_booking_events'
      ) ON DATE(`ingested_at`) = _lh_day
      WHERE
        DATE(`ingested_at`) IN UNNEST(@days_raw_booking_events)
        AND IFNULL(`ingested_at` > _lh_counted_through, TRUE)
        AND (`ingested_at` <= @last_instant OR DATE(`ingested_at`) != DATE(@last_instant))
      UNION ALL SELECT TO_HEX(SHA256(CONCAT(
        'raw_booking_messages',
        IF(`data` IS NULL, '', CONCAT(' data=', TO_JSON_STRING(`data`))),
        IF(`source_text` IS NULL, '', CONCAT(' source_text=', TO_JSON_STRING(`source_text`)))
      ))) AS _lh_id
      FROM `local.offvia_bronze.raw_booking_messages`
      LEFT JOIN (
        SELECT arrival_date AS _lh_day, last_arrival AS _lh_counted_through FROM `local.offvia_ops.accounting` WHERE source_table = 'raw_booking_messages'
      ) ON DATE(`publish_time`) = _lh_day
      WHERE
        DATE(`publish_time`) IN UNNEST(@days_raw_booking_messages)
        AND IFNULL(`publish_time` > _lh_counted_through, TRUE)
        AND (`publish_time` <= @last_instant OR DATE(`publish_time`) != DATE(@last_instant))
      UNION ALL SELECT TO_HEX(SHA256(CONCAT(
        'raw_flight_bookings',
        IF(`aircraft_type` IS NULL, '', CONCAT(' aircraft_type=', TO_JSON_STRING(`aircraft_type`))),
        IF(`booking_id` IS NULL, '', CONCAT(' booking_id=', TO_JSON_STRING(`booking_id`))),
        IF(`booking_status` IS NULL, '', CONCAT(' booking_status=', TO_JSON_STRING(`booking_status`))),
        IF(`currency` IS NULL, '', CONCAT(' currency=', TO_JSON_STRING(`currency`))),
        IF(`customer_id` IS NULL, '', CONCAT(' customer_id=', TO_JSON_STRING(`customer_id`))),
        IF(`event_timestamp` IS NULL, '', CONCAT(' event_timestamp=', TO_JSON_STRING(`event_timestamp`))),
        IF(`fare_amount` IS NULL, '', CONCAT(' fare_amount=', TO_JSON_STRING(`fare_amount`))),
        IF(`flight_id` IS NULL, '', CONCAT(' flight_id=', TO_JSON_STRING(`flight_id`))),
        IF(`route_id` IS NULL, '', CONCAT(' route_id=', TO_JSON_STRING(`route_id`))),
        IF(`seat_number` IS NULL, '', CONCAT(' seat_number=', TO_JSON_STRING(`seat_number`))),
        IF(`source_text` IS NULL, '', CONCAT(' source_text=', TO_JSON_STRING(`source_text`)))
      ))) AS _lh_id
      FROM `local.offvia_bronze.raw_flight_bookings`
      LEFT JOIN (
        SELECT arrival_date AS _lh_day, last_arrival AS _lh_counted_through FROM `local.offvia_ops.accounting` WHERE source_table = 'raw_flight_bookings'
      ) ON DATE(`ingestion_timestamp`) = _lh_day
      WHERE
        DATE(`ingestion_timestamp`) IN UNNEST(@days_raw_flight_bookings)
        AND IFNULL(`ingestion_timestamp` > _lh_counted_through, TRUE)
        AND (`ingestion_timestamp` <= @last_instant OR DATE(`ingestion_timestamp`) != DATE(@last_instant))
    )
  ))
);

-- bookings: 2. Parse and judge each new row, and rank it among the deliveries of its record.
CREATE TEMP TABLE _lh_ranked_bookings AS
WITH _lh_new AS (
  SELECT record_id, source_table, arrived_at, record_hash, `booking_id`, `customer_id`, `flight_id`, `route_id`, `seat_number`, `aircraft_type`, `booking_status`, `fare_amount`, `currency`, `event_timestamp`, `revision`, raw_record, _lh_faults, _lh_checksum, _lh_copies, FALSE AS _lh_is_stored
  FROM (
SELECT _lh_row.* REPLACE (
  IF(
    _lh_faults = '' AND raw_record IS NOT NULL
    -- To dismiss a delivery for its arrival time says nothing against another of the same record.
    AND NOT IFNULL(_lh_is_spared OR _lh_is_of_arrival AND arrived_at IS DISTINCT FROM _lh_decided_at, FALSE)
    -- A corrected delivery has the same id.
    AND IFNULL(JSON_VALUE(raw_record, '$._lh_erased'), TO_HEX(SHA256(CONCAT(record_id, IFNULL(CONCAT(' event_id=', NULLIF(JSON_QUERY(raw_record, '$.event_id'), 'null')), ''), IFNULL(CONCAT(' message_id=', NULLIF(JSON_QUERY(raw_record, '$.message_id'), 'null')), ''), IFNULL(CONCAT(' message_published_at=', NULLIF(JSON_QUERY(raw_record, '$.message_published_at'), 'null')), ''), IFNULL(CONCAT(' raw_payload=', NULLIF(JSON_QUERY(raw_record, '$.raw_payload'), 'null')), ''), IFNULL(CONCAT(' schema_version=', NULLIF(JSON_QUERY(raw_record, '$.schema_version'), 'null')), ''), IFNULL(CONCAT(' source_system=', NULLIF(JSON_QUERY(raw_record, '$.source_system'), 'null')), ''))))) = _lh_decided_content
    , 'DECIDED_EARLIER ', _lh_faults
  ) AS _lh_faults
)
FROM (
WITH deliveries AS (
  SELECT
    STRUCT(
      _lh_record_id AS record_id,
      _lh_raw.`ingested_at` AS arrived_at,
      _lh_checksum AS checksum,
      CASE
        WHEN _lh_raw.source_error IS NOT NULL THEN 'UNREADABLE_LINE '
        WHEN _lh_payload IS NULL THEN 'MALFORMED_PAYLOAD '
      END AS fault,
      _lh_payload != _lh_raw.`raw_payload` AS _lh_is_mended,
      COUNT(*) OVER (PARTITION BY SAFE_CAST(CONCAT('0x', LEFT(_lh_record_id, 15)) AS INT64), DATE(_lh_raw.`ingested_at`)) AS copies,
      STRUCT(_lh_raw.`raw_payload` AS `raw_payload`, _lh_raw.`ingested_at` AS `ingested_at`, _lh_raw.`source_system` AS `source_system`, _lh_raw.`event_id` AS `event_id`, _lh_raw.`message_published_at` AS `message_published_at`, _lh_raw.`schema_version` AS `schema_version`, _lh_raw.`message_id` AS `message_id`, _lh_raw.`source_file` AS `source_file`, _lh_raw.`source_generation` AS `source_generation`, _lh_raw.`source_line` AS `source_line`, _lh_raw.`source_text` AS `source_text`, _lh_raw.`source_error` AS `source_error`, _lh_raw.`replay_of` AS `replay_of`) AS original
    ) AS delivery,
    _lh_payload AS payload,
    _lh_raw.`raw_payload`, _lh_raw.`ingested_at`, _lh_raw.`source_system`, _lh_raw.`event_id`, _lh_raw.`message_published_at`, _lh_raw.`schema_version`, _lh_raw.`message_id`, _lh_raw.`source_file`, _lh_raw.`source_generation`, _lh_raw.`source_line`, _lh_raw.`source_text`, _lh_raw.`source_error`, _lh_raw.`replay_of`
  FROM (
    SELECT
      TO_HEX(SHA256(CONCAT(
        'raw_booking_events',
        IF(`raw_payload` IS NULL, '', CONCAT(' raw_payload=', TO_JSON_STRING(`raw_payload`))),
        IF(`source_text` IS NULL, '', CONCAT(' source_text=', TO_JSON_STRING(`source_text`)))
      ))) AS _lh_record_id,
      MOD(SAFE_CAST(CONCAT('0x', LEFT(TO_HEX(SHA256(CONCAT(
        'raw_booking_events',
        IF(`event_id` IS NULL, '', CONCAT(' event_id=', TO_JSON_STRING(`event_id`))),
        IF(`ingested_at` IS NULL, '', CONCAT(' ingested_at=', TO_JSON_STRING(`ingested_at`))),
        IF(`message_id` IS NULL, '', CONCAT(' message_id=', TO_JSON_STRING(`message_id`))),
        IF(`message_published_at` IS NULL, '', CONCAT(' message_published_at=', TO_JSON_STRING(`message_published_at`))),
        IF(`raw_payload` IS NULL, '', CONCAT(' raw_payload=', TO_JSON_STRING(`raw_payload`))),
        IF(`schema_version` IS NULL, '', CONCAT(' schema_version=', TO_JSON_STRING(`schema_version`))),
        IF(`source_system` IS NULL, '', CONCAT(' source_system=', TO_JSON_STRING(`source_system`)))
      ))), 15)) AS INT64), 1000000007) AS _lh_checksum,
      `raw_payload`, `ingested_at`, `source_system`, `event_id`, `message_published_at`, `schema_version`, `message_id`, `source_file`, `source_generation`, `source_line`, `source_text`, `source_error`, `replay_of`,
      IF(
        JSON_TYPE(SAFE.PARSE_JSON(IF(REGEXP_CONTAINS(`raw_payload`, r'\\u[dD]'), REGEXP_REPLACE(REGEXP_REPLACE(`raw_payload`,
          r'(\\\\|\\u[dD][89abAB]..\\u[dD][c-fC-F]..)|\\u[dD][89a-fA-F]..', r'\1�'),
          r'(\\\\|\\u[dD][89abAB]..\\u[dD][c-fC-F]..)�', r'\1'), `raw_payload`), wide_number_mode => 'round')) = 'object',
        IF(REGEXP_CONTAINS(`raw_payload`, r'\\u[dD]'), REGEXP_REPLACE(REGEXP_REPLACE(`raw_payload`,
          r'(\\\\|\\u[dD][89abAB]..\\u[dD][c-fC-F]..)|\\u[dD][89a-fA-F]..', r'\1�'),
          r'(\\\\|\\u[dD][89abAB]..\\u[dD][c-fC-F]..)�', r'\1'), `raw_payload`),
        NULL
      ) AS _lh_payload
    FROM `local.offvia_bronze.raw_booking_events`
LEFT JOIN (
  SELECT arrival_date AS _lh_day, last_arrival AS _lh_counted_through FROM `local.offvia_ops.accounting` WHERE source_table = 'raw_booking_events'
) ON DATE(`ingested_at`) = _lh_day
WHERE
  DATE(`ingested_at`) IN UNNEST(@days_raw_booking_events)
  AND IFNULL(`ingested_at` > _lh_counted_through, TRUE)
  AND (`ingested_at` <= @last_instant OR DATE(`ingested_at`) != DATE(@last_instant))
  ) AS _lh_raw
),

_lh_selected AS (
-- One row for each delivery. `payload` is NULL unless the source's text is a JSON object.
-- The columns under the contract's `cast` stay text here: the engine types them, and quarantines what does not parse.
SELECT
  delivery,
  JSON_VALUE(payload, '$.booking_id') AS booking_id,
  JSON_VALUE(payload, '$.passenger_id') AS customer_id,
  JSON_VALUE(payload, '$.flight_id') AS flight_id,
  CONCAT(
    TRIM(JSON_VALUE(payload, '$.origin_airport')), '-', TRIM(JSON_VALUE(payload, '$.destination_airport'))
  ) AS route_id,
  JSON_VALUE(payload, '$.seat_number') AS seat_number,
  JSON_VALUE(payload, '$.aircraft_type') AS aircraft_type,
  JSON_VALUE(payload, '$.booking_status') AS booking_status,
  JSON_VALUE(payload, '$.currency') AS currency,
  COALESCE(JSON_VALUE(payload, '$.total_amount'), NULLIF(JSON_QUERY(payload, '$.total_amount'), 'null')) AS fare_amount,
  COALESCE(JSON_VALUE(payload, '$.booking_timestamp'), NULLIF(JSON_QUERY(payload, '$.booking_timestamp'), 'null')) AS event_timestamp,
  COALESCE(JSON_VALUE(payload, '$.revision'), NULLIF(JSON_QUERY(payload, '$.revision'), 'null')) AS revision
FROM deliveries
),

_lh_parsed AS (
  SELECT
    delivery,
    delivery.arrived_at,
    NULLIF(TRIM(`booking_id`), '') AS `booking_id`,
    NULLIF(TRIM(`customer_id`), '') AS `customer_id`,
    NULLIF(TRIM(`flight_id`), '') AS `flight_id`,
    UPPER(NULLIF(TRIM(`route_id`), '')) AS `route_id`,
    NULLIF(TRIM(`seat_number`), '') AS `seat_number`,
    NULLIF(TRIM(`aircraft_type`), '') AS `aircraft_type`,
    UPPER(NULLIF(TRIM(`booking_status`), '')) AS `booking_status`,
    IFNULL(LOWER(TRIM(`fare_amount`)) NOT IN ('', '\u005cn', 'null'), FALSE) AS `_lh_has_fare_amount`,
    IF(REGEXP_CONTAINS(`fare_amount`, r'^-?\d{1,18}(?:\.\d{1,9})?$'), SAFE_CAST(`fare_amount` AS NUMERIC), SAFE_CAST(TRANSLATE(REGEXP_EXTRACT(REGEXP_REPLACE(`_lh_text_fare_amount`,
      r'^[+-]?\d+,\d+(?:[eE][+-]?\d{1,4})?$', r'?'), r'^[+-]?(?:(?:\d+|[1-9]\d{0,2}(?:[,]\d{2,3})*[,]\d{3}|[1-9]\d{0,2}(?:[ ]\d{2,3})*[ ]\d{3})(?:[.]\d*)?|[.]\d+)(?:[eE][+-]?\d{1,4})?$'), '., ', '.') AS NUMERIC)) AS `fare_amount`,
    UPPER(NULLIF(TRIM(`currency`), '')) AS `currency`,
    IFNULL(LOWER(TRIM(`event_timestamp`)) NOT IN ('', '\u005cn', 'null'), FALSE) AS `_lh_has_event_timestamp`,
    IF(REGEXP_CONTAINS(`event_timestamp`, r'^(?:19|20)\d\d-\d\d-\d\d[T ](?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d{1,6})?(?:Z|[+-](?:0\d|1[0-3]):[0-5]\d)?$'), SAFE_CAST(`event_timestamp` AS TIMESTAMP), COALESCE(SAFE_CAST(REGEXP_REPLACE(CONCAT(CONCAT(CONCAT(`_lh_text_event_timestamp`[SAFE_OFFSET(1)],
      '-', LPAD(CAST(IFNULL(SAFE_CAST(`_lh_text_event_timestamp`[SAFE_OFFSET(2)] AS INT64), DIV(STRPOS('jan feb mar apr may jun jul aug sep oct nov dec ', LEFT(`_lh_text_event_timestamp`[SAFE_OFFSET(2)], 3)) + 3, 4)) AS STRING), 2, '0'),
      '-', LPAD(CAST(`_lh_text_event_timestamp`[SAFE_OFFSET(3)] AS STRING), 2, '0')),
      ' ', CONCAT(LPAD(CAST(IF(`_lh_text_event_timestamp`[SAFE_OFFSET(8)] = '', SAFE_CAST(CONCAT('0', `_lh_text_event_timestamp`[SAFE_OFFSET(4)]) AS INT64),
      IF(SAFE_CAST(CONCAT('0', `_lh_text_event_timestamp`[SAFE_OFFSET(4)]) AS INT64) BETWEEN 1 AND 12, MOD(SAFE_CAST(CONCAT('0', `_lh_text_event_timestamp`[SAFE_OFFSET(4)]) AS INT64), 12), NULL) + IF(`_lh_text_event_timestamp`[SAFE_OFFSET(8)] = 'p', 12, 0)) AS STRING), 2, '0'),
      ':', LPAD(CAST(`_lh_text_event_timestamp`[SAFE_OFFSET(5)] AS STRING), 2, '0'), ':', LPAD(CAST(`_lh_text_event_timestamp`[SAFE_OFFSET(6)] AS STRING), 2, '0'),
      '.', RPAD(`_lh_text_event_timestamp`[SAFE_OFFSET(7)], 6, '0'))),
      REGEXP_REPLACE(REGEXP_REPLACE(REGEXP_REPLACE(REGEXP_REPLACE(`_lh_text_event_timestamp`[SAFE_OFFSET(9)],
      r'^(?:z|utc|gmt|)$', r'+0'),
      r'^[a-z]*([+-])(\d\d?):?(\d\d)$|^[a-z]*([+-])(\d\d?)$', r'\1\4\2\5:\3'),
      r':$', r':00'),
      r'([+-])(\d):', r'\10\2:')),
      r'^(?:0000|0001-01-01.*[+](?:0[1-9]|1|00:[1-5])|9999-12-31.+-)', r'?') AS TIMESTAMP),
      TIMESTAMP_MICROS(SAFE_CAST(RPAD(REPLACE(REGEXP_EXTRACT(`_lh_text_event_timestamp`[SAFE_OFFSET(0)], r'^(?:1\d{9}(?:\.\d+)?|1\d{12}|1\d{15})$'), '.', ''), 16, '0') AS INT64)))) AS `event_timestamp`,
    IFNULL(LOWER(TRIM(`revision`)) NOT IN ('', '\u005cn', 'null'), FALSE) AS `_lh_has_revision`,
    IF(REGEXP_CONTAINS(`revision`, r'^-?\d{1,18}$'), SAFE_CAST(`revision` AS INT64), SAFE_CAST(REGEXP_EXTRACT(CAST(SAFE_CAST(TRANSLATE(REGEXP_EXTRACT(REGEXP_REPLACE(`_lh_text_revision`,
      r'^[+-]?\d+,\d+(?:[eE][+-]?\d{1,4})?$', r'?'), r'^[+-]?(?:(?:\d+|[1-9]\d{0,2}(?:[,]\d{2,3})*[,]\d{3}|[1-9]\d{0,2}(?:[ ]\d{2,3})*[ ]\d{3})(?:[.]\d*)?|[.]\d+)(?:[eE][+-]?\d{1,4})?$'), '., ', '.') AS BIGNUMERIC) AS STRING), r'^(-?\d+)(?:[.]0*)?$') AS INT64)) AS `revision`
  FROM (
    SELECT
      *,
      IF(REGEXP_CONTAINS(`fare_amount`, r'^-?\d{1,18}(?:\.\d{1,9})?$'), NULL, REGEXP_REPLACE(REGEXP_REPLACE(REGEXP_REPLACE(TRANSLATE(IF(IFNULL(LOWER(TRIM(`fare_amount`)) NOT IN ('', '\u005cn', 'null'), FALSE), TRIM(`fare_amount`), NULL), '０１２３４５６７８９＋，－．／：', '0123456789+,-./:'),
        r'[\pZ\x27\x{2019}]', r' '),
        r'\x{2212}', r'-'),
        r'^\((.*)\)$|^(.*)-$', r'-\1\2')) AS `_lh_text_fare_amount`,
      IF(REGEXP_CONTAINS(`event_timestamp`, r'^(?:19|20)\d\d-\d\d-\d\d[T ](?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d{1,6})?(?:Z|[+-](?:0\d|1[0-3]):[0-5]\d)?$'), NULL, SPLIT(REGEXP_REPLACE(REGEXP_REPLACE(REGEXP_REPLACE(REGEXP_REPLACE(REGEXP_REPLACE(REGEXP_REPLACE(REGEXP_REPLACE(REGEXP_REPLACE(REGEXP_REPLACE(REGEXP_REPLACE(REGEXP_REPLACE(REGEXP_REPLACE(REGEXP_REPLACE(LOWER(TRANSLATE(IF(IFNULL(LOWER(TRIM(`event_timestamp`)) NOT IN ('', '\u005cn', 'null'), FALSE), TRIM(`event_timestamp`), NULL), '０１２３４５６７８９＋，－．／：', '0123456789+,-./:')),
        r'[\s\pZ]+', r' '),
        r'\|', r'?'),
        r'^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ', r''),
        r'^((?:19|20)\d\d)(\d\d)(\d\d)[t ]?(\d\d):?(\d\d):?(\d\d)', r'Y\1|\2|\3| \4:\5:\6'),
        r'^((?:19|20)\d\d)(\d\d)(\d\d)[t ]?(\d\d):?(\d\d)($|\D.*)', r'Y\1|\2|\3| \4:\5\6'),
        r'^((?:19|20)\d\d)(\d\d)(\d\d)$', r'Y\1|\2|\3|'),
        r'^(\d{4})[-/.](\d\d?|[a-z]+)[-/.](\d\d?)($|\D.*)', r'Y\1|\2|\3|\4'),
        r'^([a-z]{3,9})\.?[-/ ](\d\d?)(?:st|nd|rd|th)?,?[-/ ](\d{4})($|\D.*)', r'Y\3|\1|\2|\4'),
        r'^(\d\d?)(?:st|nd|rd|th)?\.?[-/ ]?([a-z]{3,9})\.?,?[-/ ]?(\d{4}|\d\d)($|\D.*)', r'Y\3|\2|\1|\4'),
        r'^Y(69|[7-9]\d)\|', r'Y19\1|'),
        r'^Y(\d\d)\|', r'Y20\1|'),
        r'^Y(\d+)\|(\d\d?|jan|janu|january|feb|febr|february|mar|marc|march|apr|apri|april|may|jun|june|jul|july|aug|augu|august|sep|sept|september|oct|octo|october|nov|nove|november|dec|dece|december)\|(\d+)\|(?:(?:t|,? | at )([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d)(?:[.,](\d{1,6})\d*)?)?(?: ?([ap])\.?m\.?)?(?: ?(z|utc|gmt|(?:utc|gmt)?[+-](?:0?\d|1[0-4])(?::?[0-5]\d)?))?)?$', r'|\1|\2|\3|\4|\5|\6|\7|\8|\9'),
        r'^Y.*', r'?'), '|')) AS `_lh_text_event_timestamp`,
      IF(REGEXP_CONTAINS(`revision`, r'^-?\d{1,18}$'), NULL, REGEXP_REPLACE(REGEXP_REPLACE(REGEXP_REPLACE(TRANSLATE(IF(IFNULL(LOWER(TRIM(`revision`)) NOT IN ('', '\u005cn', 'null'), FALSE), TRIM(`revision`), NULL), '０１２３４５６７８９＋，－．／：', '0123456789+,-./:'),
        r'[\pZ\x27\x{2019}]', r' '),
        r'\x{2212}', r'-'),
        r'^\((.*)\)$|^(.*)-$', r'-\1\2')) AS `_lh_text_revision`
    FROM _lh_selected
  )
),

_lh_faulted AS (
  SELECT
    *,
    IFNULL(delivery.fault, CONCAT(
      IF(delivery._lh_is_mended AND STRPOS(TO_JSON_STRING(STRUCT(`booking_id` AS `booking_id`, `customer_id` AS `customer_id`, `flight_id` AS `flight_id`, `route_id` AS `route_id`, `seat_number` AS `seat_number`, `aircraft_type` AS `aircraft_type`, `booking_status` AS `booking_status`, `fare_amount` AS `fare_amount`, `currency` AS `currency`, `event_timestamp` AS `event_timestamp`, `revision` AS `revision`)), '�') > 0, 'BROKEN_CHARACTER ', ''),
      IF(DATE(`arrived_at`) > DATE_ADD(CURRENT_DATE(), INTERVAL 1 DAY), 'FUTURE_ARRIVAL_TIME ', ''),
      IF(NOT (`event_timestamp` IS NULL AND `_lh_has_event_timestamp`) AND `event_timestamp` IS NOT NULL AND `arrived_at` IS NOT NULL AND NOT IFNULL((
        TIMESTAMP_DIFF(event_timestamp, arrived_at, MICROSECOND) <= 86400000000
      ), FALSE), 'FUTURE_EVENT_TIMESTAMP ', ''),
      IF(`event_timestamp` IS NULL AND `_lh_has_event_timestamp`, 'INVALID_EVENT_TIMESTAMP ', ''),
      IF(`fare_amount` IS NULL AND `_lh_has_fare_amount` OR NOT (`fare_amount` IS NULL AND `_lh_has_fare_amount`) AND NOT IFNULL((
        IFNULL(fare_amount, 0) < 1000000000
      ), FALSE), 'INVALID_FARE ', ''),
      IF(`revision` IS NULL AND `_lh_has_revision`, 'INVALID_REVISION ', ''),
      IF(NOT IFNULL((
        REGEXP_CONTAINS(route_id, r'^[A-Z]{3}-[A-Z]{3}$')
      ), FALSE), 'INVALID_ROUTE ', ''),
      IF(`arrived_at` IS NULL, 'MISSING_ARRIVAL_TIME ', ''),
      IF(`booking_id` IS NULL, 'MISSING_BOOKING_ID ', ''),
      IF(`customer_id` IS NULL, 'MISSING_CUSTOMER_ID ', ''),
      IF(`event_timestamp` IS NULL AND NOT `_lh_has_event_timestamp`, 'MISSING_EVENT_TIMESTAMP ', ''),
      IF(`flight_id` IS NULL, 'MISSING_FLIGHT_ID ', ''),
      IF(NOT (`fare_amount` IS NULL AND `_lh_has_fare_amount`) AND NOT IFNULL((
        fare_amount > 0 OR (booking_status = 'CANCELLED' AND IFNULL(fare_amount, 0) = 0)
      ), FALSE), 'NEGATIVE_OR_ZERO_FARE ', ''),
      IF(NOT (`event_timestamp` IS NULL AND `_lh_has_event_timestamp`) AND `event_timestamp` IS NOT NULL AND `arrived_at` IS NOT NULL AND NOT IFNULL((
        TIMESTAMP_DIFF(arrived_at, event_timestamp, DAY) <= 1800
      ), FALSE), 'STRAY_DATE ', ''),
      IF(NOT IFNULL((
        currency IN ('USD', 'EUR', 'GBP')
      ), FALSE), 'UNKNOWN_CURRENCY ', ''),
      IF(NOT IFNULL((
        booking_status IN ('CONFIRMED', 'CHECKED_IN', 'PENDING', 'CANCELLED')
      ), FALSE), 'UNKNOWN_STATUS ', '')
    )) AS _lh_faults
  FROM _lh_parsed
)

SELECT
  delivery.record_id,
  'raw_booking_events' AS source_table,
  arrived_at,
  SAFE_CAST(CONCAT('0x', LEFT(delivery.record_id, 15)) AS INT64) AS record_hash,
  `booking_id`, `customer_id`, `flight_id`, `route_id`, `seat_number`, `aircraft_type`, `booking_status`, `fare_amount`, `currency`, `event_timestamp`, `revision`,
  _lh_faults,
  delivery.checksum AS _lh_checksum,
  delivery.copies AS _lh_copies,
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
    FALSE AS _lh_is_spared,
    IFNULL(JSON_VALUE(raw_record, '$._lh_erased'), TO_HEX(SHA256(CONCAT(record_id, IFNULL(CONCAT(' event_id=', NULLIF(JSON_QUERY(raw_record, '$.event_id'), 'null')), ''), IFNULL(CONCAT(' message_id=', NULLIF(JSON_QUERY(raw_record, '$.message_id'), 'null')), ''), IFNULL(CONCAT(' message_published_at=', NULLIF(JSON_QUERY(raw_record, '$.message_published_at'), 'null')), ''), IFNULL(CONCAT(' raw_payload=', NULLIF(JSON_QUERY(raw_record, '$.raw_payload'), 'null')), ''), IFNULL(CONCAT(' schema_version=', NULLIF(JSON_QUERY(raw_record, '$.schema_version'), 'null')), ''), IFNULL(CONCAT(' source_system=', NULLIF(JSON_QUERY(raw_record, '$.source_system'), 'null')), ''))))) AS _lh_decided_content,
    quarantine_status = 'DISMISSED' AND NOT EXISTS (
      SELECT 1 FROM UNNEST(quarantine_reasons) AS _lh_reason WHERE _lh_reason NOT IN UNNEST(ARRAY<STRING>['MISSING_ARRIVAL_TIME', 'FUTURE_ARRIVAL_TIME', 'FUTURE_EVENT_TIMESTAMP', 'STRAY_DATE'])
    ) AS _lh_is_of_arrival
  FROM `local.offvia_quarantine.quarantine_invalid_bookings`
  WHERE (DATE(arrived_at) IN UNNEST(_lh_known_days) OR arrived_at IS NULL) AND quarantine_status != 'OPEN'
  QUALIFY ROW_NUMBER() OVER (PARTITION BY record_id ORDER BY arrived_at) = 1
) ON record_id = _lh_decided_id
  )
  UNION ALL SELECT record_id, source_table, arrived_at, record_hash, `booking_id`, `customer_id`, `flight_id`, `route_id`, `seat_number`, `aircraft_type`, `booking_status`, `fare_amount`, `currency`, `event_timestamp`, `revision`, raw_record, _lh_faults, _lh_checksum, _lh_copies, FALSE AS _lh_is_stored
  FROM (
SELECT _lh_row.* REPLACE (
  IF(
    _lh_faults = '' AND raw_record IS NOT NULL
    -- To dismiss a delivery for its arrival time says nothing against another of the same record.
    AND NOT IFNULL(_lh_is_spared OR _lh_is_of_arrival AND arrived_at IS DISTINCT FROM _lh_decided_at, FALSE)
    -- A corrected delivery has the same id.
    AND IFNULL(JSON_VALUE(raw_record, '$._lh_erased'), TO_HEX(SHA256(CONCAT(record_id, IFNULL(CONCAT(' attributes=', NULLIF(JSON_QUERY(raw_record, '$.attributes'), 'null')), ''), IFNULL(CONCAT(' data=', NULLIF(JSON_QUERY(raw_record, '$.data'), 'null')), ''), IFNULL(CONCAT(' message_id=', NULLIF(JSON_QUERY(raw_record, '$.message_id'), 'null')), ''), IFNULL(CONCAT(' subscription_name=', NULLIF(JSON_QUERY(raw_record, '$.subscription_name'), 'null')), ''))))) = _lh_decided_content
    , 'DECIDED_EARLIER ', _lh_faults
  ) AS _lh_faults
)
FROM (
WITH deliveries AS (
  SELECT
    STRUCT(
      _lh_record_id AS record_id,
      _lh_raw.`publish_time` AS arrived_at,
      _lh_checksum AS checksum,
      CASE
        WHEN _lh_raw.source_error IS NOT NULL THEN 'UNREADABLE_LINE '
        WHEN _lh_payload IS NULL THEN 'MALFORMED_PAYLOAD '
      END AS fault,
      _lh_payload != _lh_raw.`data` AS _lh_is_mended,
      COUNT(*) OVER (PARTITION BY SAFE_CAST(CONCAT('0x', LEFT(_lh_record_id, 15)) AS INT64), DATE(_lh_raw.`publish_time`)) AS copies,
      STRUCT(_lh_raw.`data` AS `data`, _lh_raw.`publish_time` AS `publish_time`, _lh_raw.`message_id` AS `message_id`, _lh_raw.`subscription_name` AS `subscription_name`, _lh_raw.`attributes` AS `attributes`, _lh_raw.`source_file` AS `source_file`, _lh_raw.`source_generation` AS `source_generation`, _lh_raw.`source_line` AS `source_line`, _lh_raw.`source_text` AS `source_text`, _lh_raw.`source_error` AS `source_error`, _lh_raw.`replay_of` AS `replay_of`) AS original
    ) AS delivery,
    _lh_payload AS payload,
    _lh_raw.`data`, _lh_raw.`publish_time`, _lh_raw.`message_id`, _lh_raw.`subscription_name`, _lh_raw.`attributes`, _lh_raw.`source_file`, _lh_raw.`source_generation`, _lh_raw.`source_line`, _lh_raw.`source_text`, _lh_raw.`source_error`, _lh_raw.`replay_of`
  FROM (
    SELECT
      TO_HEX(SHA256(CONCAT(
        'raw_booking_messages',
        IF(`data` IS NULL, '', CONCAT(' data=', TO_JSON_STRING(`data`))),
        IF(`source_text` IS NULL, '', CONCAT(' source_text=', TO_JSON_STRING(`source_text`)))
      ))) AS _lh_record_id,
      MOD(SAFE_CAST(CONCAT('0x', LEFT(TO_HEX(SHA256(CONCAT(
        'raw_booking_messages',
        IF(`attributes` IS NULL, '', CONCAT(' attributes=', TO_JSON_STRING(`attributes`))),
        IF(`data` IS NULL, '', CONCAT(' data=', TO_JSON_STRING(`data`))),
        IF(`message_id` IS NULL, '', CONCAT(' message_id=', TO_JSON_STRING(`message_id`))),
        IF(`publish_time` IS NULL, '', CONCAT(' publish_time=', TO_JSON_STRING(`publish_time`))),
        IF(`subscription_name` IS NULL, '', CONCAT(' subscription_name=', TO_JSON_STRING(`subscription_name`)))
      ))), 15)) AS INT64), 1000000007) AS _lh_checksum,
      `data`, `publish_time`, `message_id`, `subscription_name`, `attributes`, `source_file`, `source_generation`, `source_line`, `source_text`, `source_error`, `replay_of`,
      IF(
        JSON_TYPE(SAFE.PARSE_JSON(IF(REGEXP_CONTAINS(`data`, r'\\u[dD]'), REGEXP_REPLACE(REGEXP_REPLACE(`data`,
          r'(\\\\|\\u[dD][89abAB]..\\u[dD][c-fC-F]..)|\\u[dD][89a-fA-F]..', r'\1�'),
          r'(\\\\|\\u[dD][89abAB]..\\u[dD][c-fC-F]..)�', r'\1'), `data`), wide_number_mode => 'round')) = 'object',
        IF(REGEXP_CONTAINS(`data`, r'\\u[dD]'), REGEXP_REPLACE(REGEXP_REPLACE(`data`,
          r'(\\\\|\\u[dD][89abAB]..\\u[dD][c-fC-F]..)|\\u[dD][89a-fA-F]..', r'\1�'),
          r'(\\\\|\\u[dD][89abAB]..\\u[dD][c-fC-F]..)�', r'\1'), `data`),
        NULL
      ) AS _lh_payload
    FROM `local.offvia_bronze.raw_booking_messages`
LEFT JOIN (
  SELECT arrival_date AS _lh_day, last_arrival AS _lh_counted_through FROM `local.offvia_ops.accounting` WHERE source_table = 'raw_booking_messages'
) ON DATE(`publish_time`) = _lh_day
WHERE
  DATE(`publish_time`) IN UNNEST(@days_raw_booking_messages)
  AND IFNULL(`publish_time` > _lh_counted_through, TRUE)
  AND (`publish_time` <= @last_instant OR DATE(`publish_time`) != DATE(@last_instant))
  ) AS _lh_raw
),

_lh_selected AS (
-- One row for each delivery. `payload` is NULL unless the source's text is a JSON object.
-- The columns under the contract's `cast` stay text here: the engine types them, and quarantines what does not parse.
SELECT
  delivery,
  JSON_VALUE(payload, '$.booking_id') AS booking_id,
  JSON_VALUE(payload, '$.passenger_id') AS customer_id,
  JSON_VALUE(payload, '$.flight_id') AS flight_id,
  CONCAT(
    TRIM(JSON_VALUE(payload, '$.origin_airport')), '-', TRIM(JSON_VALUE(payload, '$.destination_airport'))
  ) AS route_id,
  JSON_VALUE(payload, '$.seat_number') AS seat_number,
  JSON_VALUE(payload, '$.aircraft_type') AS aircraft_type,
  JSON_VALUE(payload, '$.booking_status') AS booking_status,
  JSON_VALUE(payload, '$.currency') AS currency,
  COALESCE(JSON_VALUE(payload, '$.total_amount'), NULLIF(JSON_QUERY(payload, '$.total_amount'), 'null')) AS fare_amount,
  COALESCE(JSON_VALUE(payload, '$.booking_timestamp'), NULLIF(JSON_QUERY(payload, '$.booking_timestamp'), 'null')) AS event_timestamp,
  COALESCE(JSON_VALUE(payload, '$.revision'), NULLIF(JSON_QUERY(payload, '$.revision'), 'null')) AS revision
FROM deliveries
),

_lh_parsed AS (
  SELECT
    delivery,
    delivery.arrived_at,
    NULLIF(TRIM(`booking_id`), '') AS `booking_id`,
    NULLIF(TRIM(`customer_id`), '') AS `customer_id`,
    NULLIF(TRIM(`flight_id`), '') AS `flight_id`,
    UPPER(NULLIF(TRIM(`route_id`), '')) AS `route_id`,
    NULLIF(TRIM(`seat_number`), '') AS `seat_number`,
    NULLIF(TRIM(`aircraft_type`), '') AS `aircraft_type`,
    UPPER(NULLIF(TRIM(`booking_status`), '')) AS `booking_status`,
    IFNULL(LOWER(TRIM(`fare_amount`)) NOT IN ('', '\u005cn', 'null'), FALSE) AS `_lh_has_fare_amount`,
    IF(REGEXP_CONTAINS(`fare_amount`, r'^-?\d{1,18}(?:\.\d{1,9})?$'), SAFE_CAST(`fare_amount` AS NUMERIC), SAFE_CAST(TRANSLATE(REGEXP_EXTRACT(REGEXP_REPLACE(`_lh_text_fare_amount`,
      r'^[+-]?\d+,\d+(?:[eE][+-]?\d{1,4})?$', r'?'), r'^[+-]?(?:(?:\d+|[1-9]\d{0,2}(?:[,]\d{2,3})*[,]\d{3}|[1-9]\d{0,2}(?:[ ]\d{2,3})*[ ]\d{3})(?:[.]\d*)?|[.]\d+)(?:[eE][+-]?\d{1,4})?$'), '., ', '.') AS NUMERIC)) AS `fare_amount`,
    UPPER(NULLIF(TRIM(`currency`), '')) AS `currency`,
    IFNULL(LOWER(TRIM(`event_timestamp`)) NOT IN ('', '\u005cn', 'null'), FALSE) AS `_lh_has_event_timestamp`,
    IF(REGEXP_CONTAINS(`event_timestamp`, r'^(?:19|20)\d\d-\d\d-\d\d[T ](?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d{1,6})?(?:Z|[+-](?:0\d|1[0-3]):[0-5]\d)?$'), SAFE_CAST(`event_timestamp` AS TIMESTAMP), COALESCE(SAFE_CAST(REGEXP_REPLACE(CONCAT(CONCAT(CONCAT(`_lh_text_event_timestamp`[SAFE_OFFSET(1)],
      '-', LPAD(CAST(IFNULL(SAFE_CAST(`_lh_text_event_timestamp`[SAFE_OFFSET(2)] AS INT64), DIV(STRPOS('jan feb mar apr may jun jul aug sep oct nov dec ', LEFT(`_lh_text_event_timestamp`[SAFE_OFFSET(2)], 3)) + 3, 4)) AS STRING), 2, '0'),
      '-', LPAD(CAST(`_lh_text_event_timestamp`[SAFE_OFFSET(3)] AS STRING), 2, '0')),
      ' ', CONCAT(LPAD(CAST(IF(`_lh_text_event_timestamp`[SAFE_OFFSET(8)] = '', SAFE_CAST(CONCAT('0', `_lh_text_event_timestamp`[SAFE_OFFSET(4)]) AS INT64),
      IF(SAFE_CAST(CONCAT('0', `_lh_text_event_timestamp`[SAFE_OFFSET(4)]) AS INT64) BETWEEN 1 AND 12, MOD(SAFE_CAST(CONCAT('0', `_lh_text_event_timestamp`[SAFE_OFFSET(4)]) AS INT64), 12), NULL) + IF(`_lh_text_event_timestamp`[SAFE_OFFSET(8)] = 'p', 12, 0)) AS STRING), 2, '0'),
      ':', LPAD(CAST(`_lh_text_event_timestamp`[SAFE_OFFSET(5)] AS STRING), 2, '0'), ':', LPAD(CAST(`_lh_text_event_timestamp`[SAFE_OFFSET(6)] AS STRING), 2, '0'),
      '.', RPAD(`_lh_text_event_timestamp`[SAFE_OFFSET(7)], 6, '0'))),
      REGEXP_REPLACE(REGEXP_REPLACE(REGEXP_REPLACE(REGEXP_REPLACE(`_lh_text_event_timestamp`[SAFE_OFFSET(9)],
      r'^(?:z|utc|gmt|)$', r'+0'),
      r'^[a-z]*([+-])(\d\d?):?(\d\d)$|^[a-z]*([+-])(\d\d?)$', r'\1\4\2\5:\3'),
      r':$', r':00'),
      r'([+-])(\d):', r'\10\2:')),
      r'^(?:0000|0001-01-01.*[+](?:0[1-9]|1|00:[1-5])|9999-12-31.+-)', r'?') AS TIMESTAMP),
      TIMESTAMP_MICROS(SAFE_CAST(RPAD(REPLACE(REGEXP_EXTRACT(`_lh_text_event_timestamp`[SAFE_OFFSET(0)], r'^(?:1\d{9}(?:\.\d+)?|1\d{12}|1\d{15})$'), '.', ''), 16, '0') AS INT64)))) AS `event_timestamp`,
    IFNULL(LOWER(TRIM(`revision`)) NOT IN ('', '\u005cn', 'null'), FALSE) AS `_lh_has_revision`,
    IF(REGEXP_CONTAINS(`revision`, r'^-?\d{1,18}$'), SAFE_CAST(`revision` AS INT64), SAFE_CAST(REGEXP_EXTRACT(CAST(SAFE_CAST(TRANSLATE(REGEXP_EXTRACT(REGEXP_REPLACE(`_lh_text_revision`,
      r'^[+-]?\d+,\d+(?:[eE][+-]?\d{1,4})?$', r'?'), r'^[+-]?(?:(?:\d+|[1-9]\d{0,2}(?:[,]\d{2,3})*[,]\d{3}|[1-9]\d{0,2}(?:[ ]\d{2,3})*[ ]\d{3})(?:[.]\d*)?|[.]\d+)(?:[eE][+-]?\d{1,4})?$'), '., ', '.') AS BIGNUMERIC) AS STRING), r'^(-?\d+)(?:[.]0*)?$') AS INT64)) AS `revision`
  FROM (
    SELECT
      *,
      IF(REGEXP_CONTAINS(`fare_amount`, r'^-?\d{1,18}(?:\.\d{1,9})?$'), NULL, REGEXP_REPLACE(REGEXP_REPLACE(REGEXP_REPLACE(TRANSLATE(IF(IFNULL(LOWER(TRIM(`fare_amount`)) NOT IN ('', '\u005cn', 'null'), FALSE), TRIM(`fare_amount`), NULL), '０１２３４５６７８９＋，－．／：', '0123456789+,-./:'),
        r'[\pZ\x27\x{2019}]', r' '),
        r'\x{2212}', r'-'),
        r'^\((.*)\)$|^(.*)-$', r'-\1\2')) AS `_lh_text_fare_amount`,
      IF(REGEXP_CONTAINS(`event_timestamp`, r'^(?:19|20)\d\d-\d\d-\d\d[T ](?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d{1,6})?(?:Z|[+-](?:0\d|1[0-3]):[0-5]\d)?$'), NULL, SPLIT(REGEXP_REPLACE(REGEXP_REPLACE(REGEXP_REPLACE(REGEXP_REPLACE(REGEXP_REPLACE(REGEXP_REPLACE(REGEXP_REPLACE(REGEXP_REPLACE(REGEXP_REPLACE(REGEXP_REPLACE(REGEXP_REPLACE(REGEXP_REPLACE(REGEXP_REPLACE(LOWER(TRANSLATE(IF(IFNULL(LOWER(TRIM(`event_timestamp`)) NOT IN ('', '\u005cn', 'null'), FALSE), TRIM(`event_timestamp`), NULL), '０１２３４５６７８９＋，－．／：', '0123456789+,-./:')),
        r'[\s\pZ]+', r' '),
        r'\|', r'?'),
        r'^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ', r''),
        r'^((?:19|20)\d\d)(\d\d)(\d\d)[t ]?(\d\d):?(\d\d):?(\d\d)', r'Y\1|\2|\3| \4:\5:\6'),
        r'^((?:19|20)\d\d)(\d\d)(\d\d)[t ]?(\d\d):?(\d\d)($|\D.*)', r'Y\1|\2|\3| \4:\5\6'),
        r'^((?:19|20)\d\d)(\d\d)(\d\d)$', r'Y\1|\2|\3|'),
        r'^(\d{4})[-/.](\d\d?|[a-z]+)[-/.](\d\d?)($|\D.*)', r'Y\1|\2|\3|\4'),
        r'^([a-z]{3,9})\.?[-/ ](\d\d?)(?:st|nd|rd|th)?,?[-/ ](\d{4})($|\D.*)', r'Y\3|\1|\2|\4'),
        r'^(\d\d?)(?:st|nd|rd|th)?\.?[-/ ]?([a-z]{3,9})\.?,?[-/ ]?(\d{4}|\d\d)($|\D.*)', r'Y\3|\2|\1|\4'),
        r'^Y(69|[7-9]\d)\|', r'Y19\1|'),
        r'^Y(\d\d)\|', r'Y20\1|'),
        r'^Y(\d+)\|(\d\d?|jan|janu|january|feb|febr|february|mar|marc|march|apr|apri|april|may|jun|june|jul|july|aug|augu|august|sep|sept|september|oct|octo|october|nov|nove|november|dec|dece|december)\|(\d+)\|(?:(?:t|,? | at )([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d)(?:[.,](\d{1,6})\d*)?)?(?: ?([ap])\.?m\.?)?(?: ?(z|utc|gmt|(?:utc|gmt)?[+-](?:0?\d|1[0-4])(?::?[0-5]\d)?))?)?$', r'|\1|\2|\3|\4|\5|\6|\7|\8|\9'),
        r'^Y.*', r'?'), '|')) AS `_lh_text_event_timestamp`,
      IF(REGEXP_CONTAINS(`revision`, r'^-?\d{1,18}$'), NULL, REGEXP_REPLACE(REGEXP_REPLACE(REGEXP_REPLACE(TRANSLATE(IF(IFNULL(LOWER(TRIM(`revision`)) NOT IN ('', '\u005cn', 'null'), FALSE), TRIM(`revision`), NULL), '０１２３４５６７８９＋，－．／：', '0123456789+,-./:'),
        r'[\pZ\x27\x{2019}]', r' '),
        r'\x{2212}', r'-'),
        r'^\((.*)\)$|^(.*)-$', r'-\1\2')) AS `_lh_text_revision`
    FROM _lh_selected
  )
),

_lh_faulted AS (
  SELECT
    *,
    IFNULL(delivery.fault, CONCAT(
      IF(delivery._lh_is_mended AND STRPOS(TO_JSON_STRING(STRUCT(`booking_id` AS `booking_id`, `customer_id` AS `customer_id`, `flight_id` AS `flight_id`, `route_id` AS `route_id`, `seat_number` AS `seat_number`, `aircraft_type` AS `aircraft_type`, `booking_status` AS `booking_status`, `fare_amount` AS `fare_amount`, `currency` AS `currency`, `event_timestamp` AS `event_timestamp`, `revision` AS `revision`)), '�') > 0, 'BROKEN_CHARACTER ', ''),
      IF(DATE(`arrived_at`) > DATE_ADD(CURRENT_DATE(), INTERVAL 1 DAY), 'FUTURE_ARRIVAL_TIME ', ''),
      IF(NOT (`event_timestamp` IS NULL AND `_lh_has_event_timestamp`) AND `event_timestamp` IS NOT NULL AND `arrived_at` IS NOT NULL AND NOT IFNULL((
        TIMESTAMP_DIFF(event_timestamp, arrived_at, MICROSECOND) <= 86400000000
      ), FALSE), 'FUTURE_EVENT_TIMESTAMP ', ''),
      IF(`event_timestamp` IS NULL AND `_lh_has_event_timestamp`, 'INVALID_EVENT_TIMESTAMP ', ''),
      IF(`fare_amount` IS NULL AND `_lh_has_fare_amount` OR NOT (`fare_amount` IS NULL AND `_lh_has_fare_amount`) AND NOT IFNULL((
        IFNULL(fare_amount, 0) < 1000000000
      ), FALSE), 'INVALID_FARE ', ''),
      IF(`revision` IS NULL AND `_lh_has_revision`, 'INVALID_REVISION ', ''),
      IF(NOT IFNULL((
        REGEXP_CONTAINS(route_id, r'^[A-Z]{3}-[A-Z]{3}$')
      ), FALSE), 'INVALID_ROUTE ', ''),
      IF(`arrived_at` IS NULL, 'MISSING_ARRIVAL_TIME ', ''),
      IF(`booking_id` IS NULL, 'MISSING_BOOKING_ID ', ''),
      IF(`customer_id` IS NULL, 'MISSING_CUSTOMER_ID ', ''),
      IF(`event_timestamp` IS NULL AND NOT `_lh_has_event_timestamp`, 'MISSING_EVENT_TIMESTAMP ', ''),
      IF(`flight_id` IS NULL, 'MISSING_FLIGHT_ID ', ''),
      IF(NOT (`fare_amount` IS NULL AND `_lh_has_fare_amount`) AND NOT IFNULL((
        fare_amount > 0 OR (booking_status = 'CANCELLED' AND IFNULL(fare_amount, 0) = 0)
      ), FALSE), 'NEGATIVE_OR_ZERO_FARE ', ''),
      IF(NOT (`event_timestamp` IS NULL AND `_lh_has_event_timestamp`) AND `event_timestamp` IS NOT NULL AND `arrived_at` IS NOT NULL AND NOT IFNULL((
        TIMESTAMP_DIFF(arrived_at, event_timestamp, DAY) <= 1800
      ), FALSE), 'STRAY_DATE ', ''),
      IF(NOT IFNULL((
        currency IN ('USD', 'EUR', 'GBP')
      ), FALSE), 'UNKNOWN_CURRENCY ', ''),
      IF(NOT IFNULL((
        booking_status IN ('CONFIRMED', 'CHECKED_IN', 'PENDING', 'CANCELLED')
      ), FALSE), 'UNKNOWN_STATUS ', '')
    )) AS _lh_faults
  FROM _lh_parsed
)

SELECT
  delivery.record_id,
  'raw_booking_messages' AS source_table,
  arrived_at,
  SAFE_CAST(CONCAT('0x', LEFT(delivery.record_id, 15)) AS INT64) AS record_hash,
  `booking_id`, `customer_id`, `flight_id`, `route_id`, `seat_number`, `aircraft_type`, `booking_status`, `fare_amount`, `currency`, `event_timestamp`, `revision`,
  _lh_faults,
  delivery.checksum AS _lh_checksum,
  delivery.copies AS _lh_copies,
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
    FALSE AS _lh_is_spared,
    IFNULL(JSON_VALUE(raw_record, '$._lh_erased'), TO_HEX(SHA256(CONCAT(record_id, IFNULL(CONCAT(' attributes=', NULLIF(JSON_QUERY(raw_record, '$.attributes'), 'null')), ''), IFNULL(CONCAT(' data=', NULLIF(JSON_QUERY(raw_record, '$.data'), 'null')), ''), IFNULL(CONCAT(' message_id=', NULLIF(JSON_QUERY(raw_record, '$.message_id'), 'null')), ''), IFNULL(CONCAT(' subscription_name=', NULLIF(JSON_QUERY(raw_record, '$.subscription_name'), 'null')), ''))))) AS _lh_decided_content,
    quarantine_status = 'DISMISSED' AND NOT EXISTS (
      SELECT 1 FROM UNNEST(quarantine_reasons) AS _lh_reason WHERE _lh_reason NOT IN UNNEST(ARRAY<STRING>['MISSING_ARRIVAL_TIME', 'FUTURE_ARRIVAL_TIME', 'FUTURE_EVENT_TIMESTAMP', 'STRAY_DATE'])
    ) AS _lh_is_of_arrival
  FROM `local.offvia_quarantine.quarantine_invalid_bookings`
  WHERE (DATE(arrived_at) IN UNNEST(_lh_known_days) OR arrived_at IS NULL) AND quarantine_status != 'OPEN'
  QUALIFY ROW_NUMBER() OVER (PARTITION BY record_id ORDER BY arrived_at) = 1
) ON record_id = _lh_decided_id
  )
  UNION ALL SELECT record_id, source_table, arrived_at, record_hash, `booking_id`, `customer_id`, `flight_id`, `route_id`, `seat_number`, `aircraft_type`, `booking_status`, `fare_amount`, `currency`, `event_timestamp`, `revision`, raw_record, _lh_faults, _lh_checksum, _lh_copies, FALSE AS _lh_is_stored
  FROM (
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
      STRUCT(_lh_raw.`booking_id` AS `booking_id`, _lh_raw.`customer_id` AS `customer_id`, _lh_raw.`flight_id` AS `flight_id`, _lh_raw.`route_id` AS `route_id`, _lh_raw.`seat_number` AS `seat_number`, _lh_raw.`aircraft_type` AS `aircraft_type`, _lh_raw.`booking_status` AS `booking_status`, _lh_raw.`fare_amount` AS `fare_amount`, _lh_raw.`currency` AS `currency`, _lh_raw.`event_timestamp` AS `event_timestamp`, _lh_raw.`ingestion_timestamp` AS `ingestion_timestamp`, _lh_raw.`source_file` AS `source_file`, _lh_raw.`source_generation` AS `source_generation`, _lh_raw.`source_line` AS `source_line`, _lh_raw.`source_text` AS `source_text`, _lh_raw.`source_error` AS `source_error`, _lh_raw.`replay_of` AS `replay_of`) AS original
    ) AS delivery,
    _lh_raw.`booking_id`, _lh_raw.`customer_id`, _lh_raw.`flight_id`, _lh_raw.`route_id`, _lh_raw.`seat_number`, _lh_raw.`aircraft_type`, _lh_raw.`booking_status`, _lh_raw.`fare_amount`, _lh_raw.`currency`, _lh_raw.`event_timestamp`, _lh_raw.`ingestion_timestamp`, _lh_raw.`source_file`, _lh_raw.`source_generation`, _lh_raw.`source_line`, _lh_raw.`source_text`, _lh_raw.`source_error`, _lh_raw.`replay_of`
  FROM (
    SELECT
      TO_HEX(SHA256(CONCAT(
        'raw_flight_bookings',
        IF(`aircraft_type` IS NULL, '', CONCAT(' aircraft_type=', TO_JSON_STRING(`aircraft_type`))),
        IF(`booking_id` IS NULL, '', CONCAT(' booking_id=', TO_JSON_STRING(`booking_id`))),
        IF(`booking_status` IS NULL, '', CONCAT(' booking_status=', TO_JSON_STRING(`booking_status`))),
        IF(`currency` IS NULL, '', CONCAT(' currency=', TO_JSON_STRING(`currency`))),
        IF(`customer_id` IS NULL, '', CONCAT(' customer_id=', TO_JSON_STRING(`customer_id`))),
        IF(`event_timestamp` IS NULL, '', CONCAT(' event_timestamp=', TO_JSON_STRING(`event_timestamp`))),
        IF(`fare_amount` IS NULL, '', CONCAT(' fare_amount=', TO_JSON_STRING(`fare_amount`))),
        IF(`flight_id` IS NULL, '', CONCAT(' flight_id=', TO_JSON_STRING(`flight_id`))),
        IF(`route_id` IS NULL, '', CONCAT(' route_id=', TO_JSON_STRING(`route_id`))),
        IF(`seat_number` IS NULL, '', CONCAT(' seat_number=', TO_JSON_STRING(`seat_number`))),
        IF(`source_text` IS NULL, '', CONCAT(' source_text=', TO_JSON_STRING(`source_text`)))
      ))) AS _lh_record_id,
      `booking_id`, `customer_id`, `flight_id`, `route_id`, `seat_number`, `aircraft_type`, `booking_status`, `fare_amount`, `currency`, `event_timestamp`, `ingestion_timestamp`, `source_file`, `source_generation`, `source_line`, `source_text`, `source_error`, `replay_of`
    FROM `local.offvia_bronze.raw_flight_bookings`
LEFT JOIN (
  SELECT arrival_date AS _lh_day, last_arrival AS _lh_counted_through FROM `local.offvia_ops.accounting` WHERE source_table = 'raw_flight_bookings'
) ON DATE(`ingestion_timestamp`) = _lh_day
WHERE
  DATE(`ingestion_timestamp`) IN UNNEST(@days_raw_flight_bookings)
  AND IFNULL(`ingestion_timestamp` > _lh_counted_through, TRUE)
  AND (`ingestion_timestamp` <= @last_instant OR DATE(`ingestion_timestamp`) != DATE(@last_instant))
  ) AS _lh_raw
),

_lh_selected AS (
  SELECT delivery, `booking_id`, `customer_id`, `flight_id`, `route_id`, `seat_number`, `aircraft_type`, `booking_status`, `fare_amount`, `currency`, `event_timestamp`, CAST(NULL AS INT64) AS `revision`
  FROM deliveries AS _lh_deliveries
),

_lh_parsed AS (
  SELECT
    delivery,
    delivery.arrived_at,
    NULLIF(TRIM(`booking_id`), '') AS `booking_id`,
    NULLIF(TRIM(`customer_id`), '') AS `customer_id`,
    NULLIF(TRIM(`flight_id`), '') AS `flight_id`,
    UPPER(NULLIF(TRIM(`route_id`), '')) AS `route_id`,
    NULLIF(TRIM(`seat_number`), '') AS `seat_number`,
    NULLIF(TRIM(`aircraft_type`), '') AS `aircraft_type`,
    UPPER(NULLIF(TRIM(`booking_status`), '')) AS `booking_status`,
    `fare_amount` AS `fare_amount`,
    UPPER(NULLIF(TRIM(`currency`), '')) AS `currency`,
    `event_timestamp` AS `event_timestamp`,
    `revision` AS `revision`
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
        IFNULL(fare_amount, 0) < 1000000000
      ), FALSE), 'INVALID_FARE ', ''),
      IF(NOT IFNULL((
        REGEXP_CONTAINS(route_id, r'^[A-Z]{3}-[A-Z]{3}$')
      ), FALSE), 'INVALID_ROUTE ', ''),
      IF(`arrived_at` IS NULL, 'MISSING_ARRIVAL_TIME ', ''),
      IF(`booking_id` IS NULL, 'MISSING_BOOKING_ID ', ''),
      IF(`customer_id` IS NULL, 'MISSING_CUSTOMER_ID ', ''),
      IF(`event_timestamp` IS NULL, 'MISSING_EVENT_TIMESTAMP ', ''),
      IF(`flight_id` IS NULL, 'MISSING_FLIGHT_ID ', ''),
      IF(NOT IFNULL((
        fare_amount > 0 OR (booking_status = 'CANCELLED' AND IFNULL(fare_amount, 0) = 0)
      ), FALSE), 'NEGATIVE_OR_ZERO_FARE ', ''),
      IF(`event_timestamp` IS NOT NULL AND `arrived_at` IS NOT NULL AND NOT IFNULL((
        TIMESTAMP_DIFF(arrived_at, event_timestamp, DAY) <= 1800
      ), FALSE), 'STRAY_DATE ', ''),
      IF(NOT IFNULL((
        currency IN ('USD', 'EUR', 'GBP')
      ), FALSE), 'UNKNOWN_CURRENCY ', ''),
      IF(NOT IFNULL((
        booking_status IN ('CONFIRMED', 'CHECKED_IN', 'PENDING', 'CANCELLED')
      ), FALSE), 'UNKNOWN_STATUS ', '')
    )) AS _lh_faults
  FROM _lh_parsed
)

SELECT
  delivery.record_id,
  'raw_flight_bookings' AS source_table,
  arrived_at,
  SAFE_CAST(CONCAT('0x', LEFT(delivery.record_id, 15)) AS INT64) AS record_hash,
  `booking_id`, `customer_id`, `flight_id`, `route_id`, `seat_number`, `aircraft_type`, `booking_status`, `fare_amount`, `currency`, `event_timestamp`, `revision`,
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
    quarantine_status = 'DISMISSED' AND record_id IN (SELECT record_id FROM `local.offvia_silver.records_bookings` WHERE (DATE(arrived_at) IN UNNEST(_lh_known_days) OR arrived_at IS NULL)) AS _lh_is_spared,
    quarantine_status = 'DISMISSED' AND NOT EXISTS (
      SELECT 1 FROM UNNEST(quarantine_reasons) AS _lh_reason WHERE _lh_reason NOT IN UNNEST(ARRAY<STRING>['MISSING_ARRIVAL_TIME', 'FUTURE_ARRIVAL_TIME', 'FUTURE_EVENT_TIMESTAMP', 'STRAY_DATE'])
    ) AS _lh_is_of_arrival
  FROM `local.offvia_quarantine.quarantine_invalid_bookings`
  WHERE (DATE(arrived_at) IN UNNEST(_lh_known_days) OR arrived_at IS NULL) AND quarantine_status != 'OPEN'
  QUALIFY ROW_NUMBER() OVER (PARTITION BY record_id ORDER BY arrived_at) = 1
) ON record_id = _lh_decided_id
  )
)

SELECT
  *,
  ROW_NUMBER() OVER _lh_deliveries = 1 AS _lh_is_kept,
  arrived_at IS DISTINCT FROM FIRST_VALUE(arrived_at) OVER _lh_deliveries AS _lh_is_apart,
  _lh_variant IS DISTINCT FROM FIRST_VALUE(_lh_variant) OVER _lh_deliveries AS _lh_differs
FROM (
  SELECT *, IF(source_table IN UNNEST(ARRAY<STRING>['raw_booking_events', 'raw_booking_messages']) AND _lh_faults = '', SHA256(TO_JSON_STRING(STRUCT(`booking_id` AS `booking_id`, `customer_id` AS `customer_id`, `flight_id` AS `flight_id`, `route_id` AS `route_id`, `seat_number` AS `seat_number`, `aircraft_type` AS `aircraft_type`, `booking_status` AS `booking_status`, `fare_amount` AS `fare_amount`, `currency` AS `currency`, `event_timestamp` AS `event_timestamp`, `revision` AS `revision`))), NULL) AS _lh_variant
  FROM (
    SELECT * FROM _lh_new
    UNION ALL
    SELECT * FROM (SELECT
      record_id, source_table, arrived_at, SAFE_CAST(CONCAT('0x', LEFT(record_id, 15)) AS INT64) AS record_hash, `booking_id`, `customer_id`, `flight_id`, `route_id`, `seat_number`, `aircraft_type`, `booking_status`, `fare_amount`, `currency`, `event_timestamp`, `revision`, raw_record, _lh_faults,
      0 AS _lh_checksum, CAST(NULL AS INT64) AS _lh_copies, TRUE AS _lh_is_stored
    FROM (
      SELECT record_id, source_table, arrived_at, `booking_id`, `customer_id`, `flight_id`, `route_id`, `seat_number`, `aircraft_type`, `booking_status`, `fare_amount`, `currency`, `event_timestamp`, `revision`, CAST(NULL AS STRING) AS raw_record, '' AS _lh_faults
      FROM `local.offvia_silver.records_bookings`
      WHERE (DATE(arrived_at) IN UNNEST(_lh_known_days) OR arrived_at IS NULL)
      UNION ALL
      SELECT record_id, source_table, arrived_at, `booking_id`, `customer_id`, `flight_id`, `route_id`, `seat_number`, `aircraft_type`, `booking_status`, `fare_amount`, `currency`, `event_timestamp`, `revision`, raw_record, CONCAT(ARRAY_TO_STRING(quarantine_reasons, ' '), ' ')
      FROM `local.offvia_quarantine.quarantine_invalid_bookings`
      WHERE (DATE(arrived_at) IN UNNEST(_lh_known_days) OR arrived_at IS NULL)
    )) WHERE record_id IN (SELECT record_id FROM _lh_new)
  )
)
WINDOW _lh_deliveries AS (
  PARTITION BY record_hash, record_id, _lh_faults = ''
  ORDER BY
    arrived_at IS NULL,
    arrived_at, _lh_variant DESC, raw_record, _lh_is_stored DESC
);

-- bookings: 3. Store each new reject and record. A backfill may bring an earlier delivery of a stored one.
IF EXISTS (SELECT 1 FROM _lh_ranked_bookings WHERE _lh_faults != '' OR _lh_is_stored AND NOT _lh_is_kept) THEN
  IF EXISTS (SELECT 1 FROM _lh_ranked_bookings WHERE _lh_is_stored AND NOT _lh_is_kept) THEN
    DELETE FROM `local.offvia_silver.records_bookings`
    WHERE (DATE(arrived_at) IN UNNEST(_lh_known_days) OR arrived_at IS NULL) AND record_id IN (SELECT record_id FROM _lh_ranked_bookings WHERE _lh_is_kept AND NOT _lh_is_stored AND _lh_faults = '');
    DELETE FROM `local.offvia_quarantine.quarantine_invalid_bookings`
    WHERE (DATE(arrived_at) IN UNNEST(_lh_known_days) OR arrived_at IS NULL) AND record_id IN (SELECT record_id FROM _lh_ranked_bookings WHERE _lh_is_kept AND NOT _lh_is_stored AND _lh_faults != '');
  END IF;

  INSERT INTO `local.offvia_quarantine.quarantine_invalid_bookings` (`record_id`, `source_table`, `arrived_at`, `raw_record`, `booking_id`, `customer_id`, `flight_id`, `route_id`, `seat_number`, `aircraft_type`, `booking_status`, `fare_amount`, `currency`, `event_timestamp`, `revision`, `quarantine_reasons`, `quarantine_status`, quarantined_at)
  SELECT `record_id`, `source_table`, `arrived_at`, `raw_record`, `booking_id`, `customer_id`, `flight_id`, `route_id`, `seat_number`, `aircraft_type`, `booking_status`, `fare_amount`, `currency`, `event_timestamp`, `revision`, `quarantine_reasons`, `quarantine_status`, CURRENT_TIMESTAMP()
  FROM (
    SELECT *, SPLIT(TRIM(_lh_faults), ' ') AS quarantine_reasons, IFNULL(_lh_decision, 'OPEN') AS quarantine_status
    FROM _lh_ranked_bookings
    LEFT JOIN (
      SELECT record_id, quarantine_status AS _lh_decision
      FROM `local.offvia_ops.resolutions`
      QUALIFY ROW_NUMBER() OVER (PARTITION BY record_id ORDER BY decided_at DESC) = 1
    ) USING (record_id)
    WHERE _lh_is_kept AND _lh_faults != ''
  )
  WHERE NOT _lh_is_stored;
END IF;

INSERT INTO `local.offvia_silver.records_bookings` (`record_id`, `source_table`, `arrived_at`, `record_hash`, `booking_id`, `customer_id`, `flight_id`, `route_id`, `seat_number`, `aircraft_type`, `booking_status`, `fare_amount`, `currency`, `event_timestamp`, `revision`)
SELECT `record_id`, `source_table`, `arrived_at`, `record_hash`, `booking_id`, `customer_id`, `flight_id`, `route_id`, `seat_number`, `aircraft_type`, `booking_status`, `fare_amount`, `currency`, `event_timestamp`, `revision` FROM _lh_ranked_bookings WHERE _lh_is_kept AND NOT _lh_is_stored AND _lh_faults = '';

-- bookings: 4. Leave their keys for merge.
INSERT INTO `local.offvia_ops.touched_bookings` (`booking_id`)
SELECT DISTINCT `booking_id`
FROM _lh_ranked_bookings
WHERE IF(_lh_faults = '', _lh_is_kept AND NOT _lh_is_stored OR _lh_differs, _lh_is_kept AND NOT _lh_is_stored AND `booking_id` IS NOT NULL);

-- 5. Note when each record came again, which may leave a tie.
INSERT INTO `local.offvia_ops.repeats` (source_table, record_id, arrived_at, is_valid, differs)
SELECT DISTINCT source_table, record_id, arrived_at, _lh_faults = '' AS is_valid, _lh_differs AS differs
FROM _lh_ranked_cancellations
WHERE (_lh_is_apart OR _lh_differs) AND arrived_at IS NOT NULL
UNION ALL SELECT DISTINCT source_table, record_id, arrived_at, _lh_faults = '' AS is_valid, _lh_differs AS differs
FROM _lh_ranked_flights
WHERE (_lh_is_apart OR _lh_differs) AND arrived_at IS NOT NULL
UNION ALL SELECT DISTINCT source_table, record_id, arrived_at, _lh_faults = '' AS is_valid, _lh_differs AS differs
FROM _lh_ranked_bookings
WHERE (_lh_is_apart OR _lh_differs) AND arrived_at IS NOT NULL;

-- 6. Account for each row. Bronze and the deliveries are counted apart, so that a lost or doubled row unbalances its day.
MERGE `local.offvia_ops.accounting` AS _lh_stored
USING (
  WITH in_bronze AS (
    SELECT
      'raw_cancellations' AS source_table, DATE(`ingestion_timestamp`) AS arrival_date,
      'cancellations' AS feeds, @rules_raw_cancellations AS rules,
      COUNT(*) AS bronze_rows, MAX(`ingestion_timestamp`) AS last_arrival, SUM(IFNULL(ABS(MOD(UNIX_MICROS(`ingestion_timestamp`), 1000000007)), 0)) AS arrival_checksum
    FROM `local.offvia_bronze.raw_cancellations`
    LEFT JOIN (
      SELECT arrival_date AS _lh_day, last_arrival AS _lh_counted_through FROM `local.offvia_ops.accounting` WHERE source_table = 'raw_cancellations'
    ) ON DATE(`ingestion_timestamp`) = _lh_day
    WHERE
      DATE(`ingestion_timestamp`) IN UNNEST(@days_raw_cancellations)
      AND IFNULL(`ingestion_timestamp` > _lh_counted_through, TRUE)
      AND (`ingestion_timestamp` <= @last_instant OR DATE(`ingestion_timestamp`) != DATE(@last_instant))
    GROUP BY 2
    UNION ALL SELECT
      'raw_flights' AS source_table, DATE(`ingestion_timestamp`) AS arrival_date,
      'flights' AS feeds, @rules_raw_flights AS rules,
      COUNT(*) AS bronze_rows, MAX(`ingestion_timestamp`) AS last_arrival, SUM(IFNULL(ABS(MOD(UNIX_MICROS(`ingestion_timestamp`), 1000000007)), 0)) AS arrival_checksum
    FROM `local.offvia_bronze.raw_flights`
    LEFT JOIN (
      SELECT arrival_date AS _lh_day, last_arrival AS _lh_counted_through FROM `local.offvia_ops.accounting` WHERE source_table = 'raw_flights'
    ) ON DATE(`ingestion_timestamp`) = _lh_day
    WHERE
      DATE(`ingestion_timestamp`) IN UNNEST(@days_raw_flights)
      AND IFNULL(`ingestion_timestamp` > _lh_counted_through, TRUE)
      AND (`ingestion_timestamp` <= @last_instant OR DATE(`ingestion_timestamp`) != DATE(@last_instant))
    GROUP BY 2
    UNION ALL SELECT
      'raw_booking_events' AS source_table, DATE(`ingested_at`) AS arrival_date,
      'bookings' AS feeds, @rules_raw_booking_events AS rules,
      COUNT(*) AS bronze_rows, MAX(`ingested_at`) AS last_arrival, SUM(IFNULL(ABS(MOD(UNIX_MICROS(`ingested_at`), 1000000007)), 0)) AS arrival_checksum
    FROM `local.offvia_bronze.raw_booking_events`
    LEFT JOIN (
      SELECT arrival_date AS _lh_day, last_arrival AS _lh_counted_through FROM `local.offvia_ops.accounting` WHERE source_table = 'raw_booking_events'
    ) ON DATE(`ingested_at`) = _lh_day
    WHERE
      DATE(`ingested_at`) IN UNNEST(@days_raw_booking_events)
      AND IFNULL(`ingested_at` > _lh_counted_through, TRUE)
      AND (`ingested_at` <= @last_instant OR DATE(`ingested_at`) != DATE(@last_instant))
    GROUP BY 2
    UNION ALL SELECT
      'raw_booking_messages' AS source_table, DATE(`publish_time`) AS arrival_date,
      'bookings' AS feeds, @rules_raw_booking_messages AS rules,
      COUNT(*) AS bronze_rows, MAX(`publish_time`) AS last_arrival, SUM(IFNULL(ABS(MOD(UNIX_MICROS(`publish_time`), 1000000007)), 0)) AS arrival_checksum
    FROM `local.offvia_bronze.raw_booking_messages`
    LEFT JOIN (
      SELECT arrival_date AS _lh_day, last_arrival AS _lh_counted_through FROM `local.offvia_ops.accounting` WHERE source_table = 'raw_booking_messages'
    ) ON DATE(`publish_time`) = _lh_day
    WHERE
      DATE(`publish_time`) IN UNNEST(@days_raw_booking_messages)
      AND IFNULL(`publish_time` > _lh_counted_through, TRUE)
      AND (`publish_time` <= @last_instant OR DATE(`publish_time`) != DATE(@last_instant))
    GROUP BY 2
    UNION ALL SELECT
      'raw_flight_bookings' AS source_table, DATE(`ingestion_timestamp`) AS arrival_date,
      'bookings' AS feeds, @rules_raw_flight_bookings AS rules,
      COUNT(*) AS bronze_rows, MAX(`ingestion_timestamp`) AS last_arrival, SUM(IFNULL(ABS(MOD(UNIX_MICROS(`ingestion_timestamp`), 1000000007)), 0)) AS arrival_checksum
    FROM `local.offvia_bronze.raw_flight_bookings`
    LEFT JOIN (
      SELECT arrival_date AS _lh_day, last_arrival AS _lh_counted_through FROM `local.offvia_ops.accounting` WHERE source_table = 'raw_flight_bookings'
    ) ON DATE(`ingestion_timestamp`) = _lh_day
    WHERE
      DATE(`ingestion_timestamp`) IN UNNEST(@days_raw_flight_bookings)
      AND IFNULL(`ingestion_timestamp` > _lh_counted_through, TRUE)
      AND (`ingestion_timestamp` <= @last_instant OR DATE(`ingestion_timestamp`) != DATE(@last_instant))
    GROUP BY 2
  ),

  outcomes AS (
    SELECT
      source_table, DATE(arrived_at) AS arrival_date,
      COUNTIF(_lh_faults = '' AND _lh_is_kept AND NOT _lh_is_stored) - COUNTIF(_lh_is_stored) AS accepted,
      COUNTIF(_lh_faults = '' AND NOT _lh_is_kept) AS duplicates,
      COUNTIF(_lh_faults != '') AS quarantined,
      SUM(_lh_checksum) AS content_checksum
    FROM _lh_ranked_cancellations
    WHERE NOT _lh_is_stored OR NOT _lh_is_kept AND _lh_faults = ''
    GROUP BY 1, 2
    UNION ALL SELECT
      source_table, DATE(arrived_at) AS arrival_date,
      COUNTIF(_lh_faults = '' AND _lh_is_kept AND NOT _lh_is_stored) - COUNTIF(_lh_is_stored) AS accepted,
      COUNTIF(_lh_faults = '' AND NOT _lh_is_kept) AS duplicates,
      COUNTIF(_lh_faults != '') AS quarantined,
      SUM(_lh_checksum) AS content_checksum
    FROM _lh_ranked_flights
    WHERE NOT _lh_is_stored OR NOT _lh_is_kept AND _lh_faults = ''
    GROUP BY 1, 2
    UNION ALL SELECT
      source_table, DATE(arrived_at) AS arrival_date,
      COUNTIF(_lh_faults = '' AND _lh_is_kept AND NOT _lh_is_stored) - COUNTIF(_lh_is_stored) AS accepted,
      COUNTIF(_lh_faults = '' AND NOT _lh_is_kept) AS duplicates,
      COUNTIF(_lh_faults != '') AS quarantined,
      SUM(_lh_checksum) AS content_checksum
    FROM _lh_ranked_bookings
    WHERE NOT _lh_is_stored OR NOT _lh_is_kept AND _lh_faults = ''
    GROUP BY 1, 2
  ),

  doubled AS (
    SELECT source_table, arrival_date, SUM(doubled_rows) AS doubled_rows
    FROM (
      (SELECT source_table, IFNULL(DATE(arrived_at), DATE '0001-01-01') AS arrival_date, COUNT(*) - MAX(_lh_copies) AS doubled_rows
      FROM _lh_ranked_cancellations
      WHERE _lh_copies IS NOT NULL
      GROUP BY 1, 2, record_hash
      HAVING COUNT(*) > MAX(_lh_copies))
      UNION ALL (SELECT source_table, IFNULL(DATE(arrived_at), DATE '0001-01-01') AS arrival_date, COUNT(*) - MAX(_lh_copies) AS doubled_rows
      FROM _lh_ranked_flights
      WHERE _lh_copies IS NOT NULL
      GROUP BY 1, 2, record_hash
      HAVING COUNT(*) > MAX(_lh_copies))
      UNION ALL (SELECT source_table, IFNULL(DATE(arrived_at), DATE '0001-01-01') AS arrival_date, COUNT(*) - MAX(_lh_copies) AS doubled_rows
      FROM _lh_ranked_bookings
      WHERE _lh_copies IS NOT NULL
      GROUP BY 1, 2, record_hash
      HAVING COUNT(*) > MAX(_lh_copies))
    )
    GROUP BY 1, 2
  )

  SELECT
    source_table, arrival_date, feeds, rules, last_arrival,
    IFNULL(bronze_rows, 0) AS bronze_rows,
    IFNULL(accepted, 0) AS accepted,
    IFNULL(duplicates, 0) AS duplicates,
    IFNULL(quarantined, 0) AS quarantined,
    IFNULL(doubled_rows, 0) AS doubled_rows,
    IFNULL(arrival_checksum, 0) AS arrival_checksum,
    IFNULL(content_checksum, 0) AS content_checksum
  FROM in_bronze
  FULL JOIN outcomes USING (source_table, arrival_date)
  LEFT JOIN doubled USING (source_table, arrival_date)
) AS added
ON _lh_stored.source_table = added.source_table AND _lh_stored.arrival_date = added.arrival_date
WHEN MATCHED THEN
  UPDATE SET
    bronze_rows = _lh_stored.bronze_rows + added.bronze_rows,
    accepted = _lh_stored.accepted + added.accepted,
    duplicates = _lh_stored.duplicates + added.duplicates,
    quarantined = _lh_stored.quarantined + added.quarantined,
    doubled_rows = _lh_stored.doubled_rows + added.doubled_rows,
    arrival_checksum = _lh_stored.arrival_checksum + added.arrival_checksum,
    content_checksum = _lh_stored.content_checksum + added.content_checksum,
    last_arrival = IFNULL(added.last_arrival, _lh_stored.last_arrival),
    rules = IF(added.rules != _lh_stored.rules, NULL, _lh_stored.rules),
    read_at = IF(added.bronze_rows > 0, @read_at, _lh_stored.read_at),
    version = IF(added.bronze_rows > 0, _lh_version, _lh_stored.version)
WHEN NOT MATCHED AND added.bronze_rows > 0 THEN
  INSERT (
    source_table, arrival_date, feeds, rules, last_arrival, bronze_rows, accepted, duplicates, quarantined, doubled_rows,
    arrival_checksum, content_checksum, missing_rows, is_future, due, stale, read_at, version
  )
  VALUES (
    added.source_table, added.arrival_date, added.feeds, added.rules, added.last_arrival, added.bronze_rows, added.accepted,
    added.duplicates, added.quarantined, added.doubled_rows, added.arrival_checksum, added.content_checksum,
    0, FALSE, FALSE, FALSE, @read_at, _lh_version
  );

INSERT INTO `local.offvia_ops.changes` (version, run_id, table_name, rows_written, rows_removed, changed_at)
SELECT _lh_version, @run_id, table_name, COUNTIF(_lh_is_kept), COUNTIF(NOT _lh_is_kept), CURRENT_TIMESTAMP()
FROM (
  SELECT IF(_lh_faults = '', 'records_cancellations', 'quarantine_invalid_cancellations') AS table_name, _lh_is_kept
  FROM _lh_ranked_cancellations
  WHERE _lh_is_kept != _lh_is_stored
  UNION ALL SELECT IF(_lh_faults = '', 'records_flights', 'quarantine_invalid_flights') AS table_name, _lh_is_kept
  FROM _lh_ranked_flights
  WHERE _lh_is_kept != _lh_is_stored
  UNION ALL SELECT IF(_lh_faults = '', 'records_bookings', 'quarantine_invalid_bookings') AS table_name, _lh_is_kept
  FROM _lh_ranked_bookings
  WHERE _lh_is_kept != _lh_is_stored
)
GROUP BY table_name;

DROP TABLE _lh_ranked_cancellations;
DROP TABLE _lh_ranked_flights;
DROP TABLE _lh_ranked_bookings;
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
WHERE source_table = 'raw_cancellations' AND arrival_date IN UNNEST(@days_raw_cancellations)
OR source_table = 'raw_flights' AND arrival_date IN UNNEST(@days_raw_flights)
OR source_table = 'raw_booking_events' AND arrival_date IN UNNEST(@days_raw_booking_events)
OR source_table = 'raw_booking_messages' AND arrival_date IN UNNEST(@days_raw_booking_messages)
OR source_table = 'raw_flight_bookings' AND arrival_date IN UNNEST(@days_raw_flight_bookings)
GROUP BY 1, 2;
