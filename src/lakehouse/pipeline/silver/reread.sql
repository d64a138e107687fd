{#-
  Reads some days of one source whole: those that have lost rows, gained backdated ones, been edited or been read by other
  rules, and those of loaded files. It writes only what differs. The names come from accept.py.
-#}
{% from "pipeline/transaction.sql" import drop_if_sensitive, note_changes with context %}
{% from "pipeline/differences.sql" import differences, insert_new %}
{% import "pipeline/silver/intake.sql" as parts with context %}
{% from "pipeline/results.sql" import result_of_accept with context %}
{% set deliveries, entity, records, rejects = intake.sources[0], intake.entity, intake.records, intake.rejects %}
{% set source, key = deliveries.source, entity.key | names %}
{% set day = "IFNULL(DATE(arrived_at), " ~ no_day ~ ")" %}
{% macro is_reread(column="arrived_at") -%}
(DATE({{ column }}) IN UNNEST(_lh_days) OR {{ column }} IS NULL AND {{ no_day }} IN UNNEST(_lh_days))
{%- endmacro %}
{% set is_own = "source_table = '" ~ source.name ~ "'" %}
{% set of_these_days = is_own ~ " AND " ~ is_reread() %}
{% macro rows(deliveries) -%}
{{ bronze.rows_of(source.name, "{day} IN UNNEST(_lh_days)") }}
WHERE {{ is_reread(deliveries.arrival) }} AND IFNULL({{ deliveries.arrival }} <= _lh_read_through OR DATE({{ deliveries.arrival }}) != DATE(@last_instant), TRUE)
{%- endmacro %}
DECLARE _lh_days ARRAY<DATE> DEFAULT IFNULL(@days, ARRAY<DATE>[]);
DECLARE _lh_known_days ARRAY<DATE>;
DECLARE _lh_read_through TIMESTAMP;
{{ parts.begin_reading([intake]) }}

-- The window may end within its last day. That day is read at least as far as before, and through each loaded file.
SET _lh_read_through = (
  SELECT MAX(instant)
  FROM (
    SELECT @last_instant AS instant
    UNION ALL
    SELECT last_arrival FROM {{ ops.accounting }} WHERE {{ is_own }} AND arrival_date = DATE(@last_instant)
    UNION ALL
    SELECT TIMESTAMP '9999-12-31 23:59:59.999999'
    FROM {{ ops.files }}
    WHERE table_name = '{{ source.name }}' AND pending AND DATE(landed_at) = DATE(@last_instant)
  )
);

{% if not source.append_only %}
-- A key that is missing may be back on another day.
SET _lh_days = ARRAY(
  SELECT arrival_date FROM UNNEST(_lh_days) AS arrival_date
  UNION DISTINCT
  SELECT arrival_date FROM {{ ops.accounting }} WHERE {{ is_own }} AND missing_rows > 0
);

{% endif %}
-- 1. Parse and judge each row that these days have now.

{% set repeated_here %}SELECT record_id FROM {{ ops.repeats }} WHERE {{ of_these_days }}{% endset %}
{{ parts.find_known_days(intake, rows, repeated_here) }}

CREATE TEMP TABLE _lh_present AS
{{ parts.judged(intake, deliveries, rows) }};

-- 2. Compare each day with what was counted, and find the stored rows that bronze has lost.

CREATE TEMP TABLE _lh_compared AS
WITH counted AS (
  SELECT * FROM {{ ops.accounting }} WHERE {{ is_own }} AND arrival_date IN UNNEST(_lh_days)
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
    SELECT IFNULL(DATE({{ deliveries.arrival }}), {{ no_day }}) AS arrival_date, {{ deliveries.arrival }} AS arrived_at, {{ deliveries.arrival_checksum }} AS checksum
    FROM {{ rows(deliveries) | indent(4) }}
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
{% if forgets or not source.append_only %}
  FALSE AS keeps_missing
{% else %}
  -- A day that still has a row for each arrival that was counted has lost none, and what differs there was edited.
  -- But where rows share an arrival, as in a daily load, only its key tells that a row is the same.
  counted.bronze_rows IS NOT NULL AND counted.is_future IS NOT TRUE AND (
    IFNULL(counted.missing_rows, 0) > 0
    OR IFNULL(earlier_rows, 0) != counted.bronze_rows
    OR IFNULL(earlier_checksum != counted.arrival_checksum, FALSE)
    OR arrival_date IN (
      SELECT DATE(arrived_at)
      FROM (
        SELECT {{ key }}, arrived_at
        FROM {{ records }}
        WHERE
          {{ of_these_days }} AND record_id NOT IN (SELECT record_id FROM _lh_present)
          AND arrived_at IN (SELECT arrived_at FROM _lh_present GROUP BY arrived_at HAVING COUNT(*) > 1)
        EXCEPT DISTINCT
        SELECT {{ key }}, arrived_at FROM _lh_present
      )
    )
  )
{% if source.format == "shards" %}
  -- The daily shard replaces the intraday one, whose rows arrive at midnight.
  AND NOT IFNULL(counted.last_arrival = TIMESTAMP(arrival_date) AND arrived.last_arrival > counted.last_arrival, FALSE)
{% endif %}
  AS keeps_missing
{% endif %}
FROM arrived
FULL JOIN counted USING (arrival_date);

CREATE TEMP TABLE _lh_missing AS
{% include "pipeline/silver/missing_rows.sql" +%};

-- 3. Rank the deliveries of each record: the present ones, the missing ones, and the one that another day has.

{% set elsewhere %}{{ parts.on_known_days }} AND {{ is_own }} AND NOT IFNULL({{ is_reread() }}, FALSE){% endset %}
CREATE TEMP TABLE {{ intake.ranked }} AS
{% call parts.ranked(intake) %}
    SELECT {{ parts.columns_of(intake) }} FROM _lh_present
    UNION ALL
    SELECT * FROM _lh_missing
    UNION ALL
    SELECT * FROM ({{ parts.stored(intake, elsewhere) | indent(4) }})
    WHERE record_id IN (SELECT record_id FROM _lh_present UNION ALL SELECT record_id FROM _lh_missing UNION ALL {{ repeated_here }})
{% endcall %};

-- 4. Make the records and the quarantine what that says.

{% for table, wanted in {records: "SELECT * FROM " ~ intake.ranked ~ " WHERE _lh_is_kept AND _lh_faults = ''", rejects: parts.kept_rejects(intake)}.items() %}
CREATE TEMP TABLE {{ table.changed }} AS
WITH _lh_stored AS (
  SELECT * FROM {{ table }} WHERE {{ of_these_days }}
  UNION ALL
  SELECT * FROM {{ table }} WHERE {{ elsewhere }} AND record_id IN (SELECT record_id FROM {{ intake.ranked }})
),

_lh_wanted AS (
  {{ wanted | indent(2) }}
)

{{ differences(table, "_lh_stored", "_lh_wanted") }};

IF EXISTS (SELECT 1 FROM {{ table.changed }} WHERE NOT _lh_is_new) THEN
  DELETE FROM {{ table }}
  WHERE
    ({{ is_reread() }} OR {{ parts.on_known_days }}) AND {{ is_own }}
    AND IFNULL(record_id, '') IN (SELECT IFNULL(record_id, '') FROM {{ table.changed }} WHERE NOT _lh_is_new);
END IF;

{{ insert_new(table) }}

{% endfor %}
INSERT INTO {{ intake.touched }} ({{ key }})
SELECT {{ key }} FROM {{ records.changed }}
{% if entity.table %}
UNION DISTINCT
SELECT {{ key }} FROM {{ rejects.changed }} WHERE {{ entity.key | none_null }}
{% endif %}
UNION DISTINCT
SELECT {{ key }}
FROM {{ intake.ranked }}
WHERE _lh_faults = '' AND (_lh_differs{{ " OR _lh_is_apart OR _lh_is_stored" if intake.follows_repeats }});

-- 5. Account for each row, and note the repeats.

{% include "pipeline/silver/recount.sql" +%}

DELETE FROM {{ ops.repeats }} AS _lh_stored
WHERE {{ of_these_days }} AND (
  {{ day }} NOT IN (SELECT arrival_date FROM _lh_compared WHERE keeps_missing)
  OR EXISTS (SELECT 1 FROM {{ intake.ranked }} AS _lh_new WHERE {{ same(["record_id", "arrived_at"], "_lh_new", "_lh_stored") }})
);

INSERT INTO {{ ops.repeats }} (source_table, record_id, arrived_at, is_valid, differs)
{{ parts.repeats_in(intake) }};

UPDATE {{ ops.files }} SET pending = FALSE WHERE table_name = '{{ source.name }}' AND pending AND DATE(landed_at) IN UNNEST(_lh_days);

{% if source in project.sources_with_reports %}
UPDATE {{ ops.files }}
SET accepted = valid
FROM (SELECT _lh_file, _lh_generation, COUNTIF(_lh_faults = '') AS valid FROM _lh_present GROUP BY 1, 2)
WHERE table_name = '{{ source.name }}' AND source_file = _lh_file AND source_generation = _lh_generation;

{% endif %}
{{ note_changes([records, rejects]) }}

{{ drop_if_sensitive(records, [records.changed]) -}}
{{ drop_if_sensitive(rejects, ["_lh_present", "_lh_missing", intake.ranked, rejects.changed]) -}}
COMMIT TRANSACTION;

{{ result_of_accept(is_own ~ " AND arrival_date IN UNNEST(_lh_days)") }}
