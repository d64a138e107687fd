DECLARE _version INT64;

BEGIN TRANSACTION;

UPDATE `local.offvia_ops.state`
SET version = version + 1
WHERE TRUE;

SET _version = (
  SELECT IF(MAX(schema_version) = 2, MAX(version), ERROR('The ledgers do not match this release. Run `lakehouse setup`.'))
  FROM `local.offvia_ops.state`
);

-- Only a refresh removes the rows of a source that the project no longer has, and not those that are the last copy.
IF @refresh THEN
  SELECT ERROR(CONCAT(
    'Silver has the only copy of rows of ', source_table, ', which this project lacks. Nothing was changed. ',
    'Put its contract back. If those rows may go, run `lakehouse forget` on them before you remove it.'
  ))
  FROM `local.offvia_ops.accounting`
  WHERE source_table NOT IN UNNEST(@sources) AND missing_rows > 0;

  DELETE FROM `local.offvia_ops.accounting` WHERE source_table NOT IN UNNEST(@sources);
END IF;

UPDATE `local.offvia_ops.accounting`
SET stale = TRUE
WHERE source_table IN UNNEST(@sources) AND (
  NOT EXISTS (SELECT 1 FROM `local.offvia_ops.accounting` WHERE stale AND source_table IN UNNEST(@sources))
  OR @refresh AND NOT EXISTS (SELECT 1 FROM `local.offvia_ops.state` WHERE refreshing AND silver_rules = @silver_rules)
);

UPDATE `local.offvia_ops.state` SET refreshing = TRUE, silver_rules = @silver_rules, added_columns = ARRAY<STRING>[] WHERE @refresh;

UPDATE `local.offvia_ops.dates` SET predates_columns = FALSE WHERE @refresh AND predates_columns;

-- Reading a day again replaces its rows. These rows belong to no day that will be read.
DELETE FROM `local.offvia_silver.records_cancellations` AS stored
WHERE stored.record_id IS NULL OR NOT EXISTS (
  SELECT 1
  FROM `local.offvia_ops.accounting` AS counted
  WHERE
    counted.source_table = stored.source_table
    AND counted.arrival_date = IFNULL(DATE(stored.arrived_at), DATE '0001-01-01')
    AND (NOT @refresh OR counted.source_table IN UNNEST(ARRAY<STRING>['raw_cancellations']))
);

DELETE FROM `local.offvia_quarantine.quarantine_invalid_cancellations` AS stored
WHERE stored.record_id IS NULL OR NOT EXISTS (
  SELECT 1
  FROM `local.offvia_ops.accounting` AS counted
  WHERE
    counted.source_table = stored.source_table
    AND counted.arrival_date = IFNULL(DATE(stored.arrived_at), DATE '0001-01-01')
    AND (NOT @refresh OR counted.source_table IN UNNEST(ARRAY<STRING>['raw_cancellations']))
);

DELETE FROM `local.offvia_silver.records_flights` AS stored
WHERE stored.record_id IS NULL OR NOT EXISTS (
  SELECT 1
  FROM `local.offvia_ops.accounting` AS counted
  WHERE
    counted.source_table = stored.source_table
    AND counted.arrival_date = IFNULL(DATE(stored.arrived_at), DATE '0001-01-01')
    AND (NOT @refresh OR counted.source_table IN UNNEST(ARRAY<STRING>['raw_flights']))
);

DELETE FROM `local.offvia_quarantine.quarantine_invalid_flights` AS stored
WHERE stored.record_id IS NULL OR NOT EXISTS (
  SELECT 1
  FROM `local.offvia_ops.accounting` AS counted
  WHERE
    counted.source_table = stored.source_table
    AND counted.arrival_date = IFNULL(DATE(stored.arrived_at), DATE '0001-01-01')
    AND (NOT @refresh OR counted.source_table IN UNNEST(ARRAY<STRING>['raw_flights']))
);

DELETE FROM `local.offvia_silver.records_bookings` AS stored
WHERE stored.record_id IS NULL OR NOT EXISTS (
  SELECT 1
  FROM `local.offvia_ops.accounting` AS counted
  WHERE
    counted.source_table = stored.source_table
    AND counted.arrival_date = IFNULL(DATE(stored.arrived_at), DATE '0001-01-01')
    AND (NOT @refresh OR counted.source_table IN UNNEST(ARRAY<STRING>['raw_booking_events', 'raw_booking_messages', 'raw_flight_bookings']))
);

DELETE FROM `local.offvia_quarantine.quarantine_invalid_bookings` AS stored
WHERE stored.record_id IS NULL OR NOT EXISTS (
  SELECT 1
  FROM `local.offvia_ops.accounting` AS counted
  WHERE
    counted.source_table = stored.source_table
    AND counted.arrival_date = IFNULL(DATE(stored.arrived_at), DATE '0001-01-01')
    AND (NOT @refresh OR counted.source_table IN UNNEST(ARRAY<STRING>['raw_booking_events', 'raw_booking_messages', 'raw_flight_bookings']))
);

-- The first step that needs an index makes it again, from the records as they are.
DELETE FROM `local.offvia_ops.index_cancellations` WHERE TRUE;
DELETE FROM `local.offvia_ops.index_flights` WHERE TRUE;
DELETE FROM `local.offvia_ops.index_bookings` WHERE TRUE;

COMMIT TRANSACTION;
