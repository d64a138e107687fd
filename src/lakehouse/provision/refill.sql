{#- Leaves the to-do lists that fill the `lost` tables again. The names come from refill.py. -#}
{% from "pipeline/transaction.sql" import begin, mark_dates with context %}
{{ begin() }}

-- 1. Work out a lost ledger from the tables that it described.

{% if "state" in lost_ledgers %}
SET _lh_version = (
  SELECT IFNULL(MAX(version), 0) + 1
  FROM (
    SELECT version FROM {{ ops.dates }}
    UNION ALL SELECT version FROM {{ ops.changes }}
    UNION ALL SELECT version FROM {{ ops.whole_tables }}
    UNION ALL SELECT IFNULL(published_in, snapshot) FROM {{ ops.builds }}
  )
);

UPDATE {{ ops.state }} SET version = GREATEST(version, _lh_version) WHERE TRUE;

{% endif %}
{% for source in project.sources.values() %}
{% set entity = project.entities[source.feeds] %}
{% set records, rejects = tables.records_table(project, entity), tables.quarantine_table(project, entity) %}
{% if "accounting" in lost_ledgers %}
INSERT INTO {{ ops.accounting }} (
  source_table, arrival_date, bronze_rows, accepted, duplicates, quarantined, last_arrival, stale, version, arrival_checksum
)
SELECT
  '{{ source.name }}', IFNULL(DATE(arrived_at), DATE '0001-01-01'), COUNT(*), COUNTIF(is_valid), 0, COUNTIF(NOT is_valid),
  MAX(arrived_at), FALSE, _lh_version, -1  -- No checksum is negative, so each day may have lost rows.
FROM (
  SELECT source_table, arrived_at, TRUE AS is_valid FROM {{ records }}
  UNION ALL
  SELECT source_table, arrived_at, FALSE FROM {{ rejects }}
)
WHERE
  source_table = '{{ source.name }}'
  AND IFNULL(DATE(arrived_at), DATE '0001-01-01') NOT IN (SELECT arrival_date FROM {{ ops.accounting }} WHERE source_table = '{{ source.name }}')
GROUP BY 2;

{% endif %}
{% if "files" in lost_ledgers %}
INSERT INTO {{ ops.files }} (
  source_file, source_generation, table_name, state, row_count, unreadable, name_values, landed_at, pending, recorded_at
)
SELECT
  source_file, source_generation, '{{ source.name }}', 'LOADED', COUNT(*), COUNT(source_error),
  MIN({{ (source.files.fields if source.files else []) | as_json }}), MIN(`{{ source.arrival_column }}`), TRUE, CURRENT_TIMESTAMP()
FROM {{ tables.bronze_table(project, source) }} AS _lh_loaded
WHERE
  source_generation IS NOT NULL AND replay_of IS NULL
  AND NOT EXISTS (SELECT 1 FROM {{ ops.files }} AS known WHERE {{ same(["source_file", "source_generation"], "known", "_lh_loaded") }})
GROUP BY source_file, source_generation;

{% endif %}
{% if "accounting" in lost_ledgers or records in lost or rejects in lost or tables.bronze_table(project, source) in lost %}
UPDATE {{ ops.accounting }} SET due = TRUE WHERE source_table = '{{ source.name }}';

{% endif %}
{% endfor %}
{% if "repeats" in lost_ledgers %}
-- A day without a checksum is from an earlier release, which noted no repeats.
UPDATE {{ ops.accounting }} SET due = TRUE WHERE duplicates + quarantined > 0 AND content_checksum IS NOT NULL;

{% endif %}
{% for entity in project.entities.values() if "resolutions" in lost_ledgers %}
INSERT INTO {{ ops.resolutions }} (record_id, quarantine_status, reason, decided_at, is_erased)
SELECT
  record_id, quarantine_status, 'from the quarantine, after this ledger was lost', CURRENT_TIMESTAMP(),
  quarantine_status = 'RESOLVED' AND JSON_VALUE(raw_record, '$._lh_erased') IS NOT NULL
FROM {{ tables.quarantine_table(project, entity) }}
WHERE quarantine_status != 'OPEN' AND record_id NOT IN (SELECT record_id FROM {{ ops.resolutions }});

{% endfor %}
-- 2. Have the next run apply the seeds of a lost reference, and recompute the keys of a lost table.

{% for reference in project.references.values() if tables.bronze_table(project, reference) in lost %}
DELETE FROM {{ ops.seeds }} WHERE table_name = '{{ reference.name }}';

INSERT INTO {{ ops.lost_references }} (table_name, missing_rows)
SELECT '{{ reference.name }}', kept
FROM (SELECT COUNT(*) AS kept FROM {{ silver[reference.name] }})
WHERE kept > 0 AND '{{ reference.name }}' NOT IN (SELECT table_name FROM {{ ops.lost_references }});

{% endfor %}
{% if pauses %}
UPDATE {{ ops.state }} SET refilling = TRUE, merged_by = ARRAY<STRING>[] WHERE TRUE;

{% endif %}
{% include "provision/refill_signed.sql" %}
-- 3. Make gold pending.

{% if pauses or lost_gold %}
{% call mark_dates() %}
    SELECT business_date FROM {{ ops.dates }}
{% endcall %}
UPDATE {{ ops.whole_tables }}
SET version = _lh_version, state = 'WAITING', reason = 'not judged yet', failed_audit = NULL, only_compared = FALSE
WHERE TRUE;

{% endif %}
{% if pauses or lost_gold or "whole_tables" in lost_ledgers or "table_dates" in lost_ledgers %}
-- The judge then finds the dates and the tables that the ledgers have lost.
UPDATE {{ ops.state }} SET marked_by = NULL WHERE TRUE;

{% endif %}
-- 4. Note the tables as they are now.

INSERT INTO {{ ops.changes }} (version, run_id, table_name, rows_written, rows_removed, changed_at)
SELECT _lh_version, 'setup', table_name, 0, 0, CURRENT_TIMESTAMP()
FROM UNNEST(@emptied) AS table_name
WHERE table_name IN (SELECT noted.table_name FROM {{ ops.changes }} AS noted);

-- One that no contract has stays noted, for setup to report. If its contract comes back, it counts as lost.
UPDATE {{ ops.tables }} SET created_at = NULL WHERE TRUE;

DELETE FROM {{ ops.tables }} WHERE table_id IN (SELECT JSON_VALUE(entry, '$[0]') FROM UNNEST(@created) AS entry);

INSERT INTO {{ ops.tables }} (table_id, created_at)
SELECT JSON_VALUE(entry, '$[0]'), CAST(JSON_VALUE(entry, '$[1]') AS TIMESTAMP) FROM UNNEST(@created) AS entry;

COMMIT TRANSACTION;
