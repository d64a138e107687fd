{#- The daily path. It takes the rows that came after the last one that their day has counted. The names come from accept.py. -#}
{% from "pipeline/transaction.sql" import drop_if_sensitive with context %}
{% import "pipeline/silver/intake.sql" as parts with context %}
{% from "pipeline/results.sql" import result_of_accept with context %}
{% macro new_rows(deliveries) -%}
{% set name, arrival = deliveries.source.name, deliveries.arrival %}
{{ bronze.rows_of(name, "{day} IN UNNEST(@days_" ~ name ~ ")") }}
LEFT JOIN (
  SELECT arrival_date AS _lh_day, last_arrival AS _lh_counted_through FROM {{ ops.accounting }} WHERE source_table = '{{ name }}'
) ON DATE({{ arrival }}) = _lh_day
WHERE
  DATE({{ arrival }}) IN UNNEST(@days_{{ name }})
  AND IFNULL({{ arrival }} > _lh_counted_through, TRUE)
  AND ({{ arrival }} <= @last_instant OR DATE({{ arrival }}) != DATE(@last_instant))
{%- endmacro %}
{% set is_added, is_overtaken = "_lh_is_kept AND NOT _lh_is_stored", "_lh_is_stored AND NOT _lh_is_kept" %}
DECLARE _lh_known_days ARRAY<DATE>;
{{ parts.begin_reading(intakes) }}

{% for intake in intakes %}
{% set entity, records, rejects = intake.entity, intake.records, intake.rejects %}
-- {{ entity.name }}: 1. Find the days on which the new rows' records are stored already.
{{ parts.find_known_days(intake, new_rows) }}

-- {{ entity.name }}: 2. Parse and judge each new row, and rank it among the deliveries of its record.
CREATE TEMP TABLE {{ intake.ranked }} AS
WITH _lh_new AS (
{% for deliveries in intake.sources %}
  {{ "UNION ALL " if not loop.first }}SELECT {{ parts.columns_of(intake) }}
  FROM (
{{ parts.judged(intake, deliveries, new_rows) }}
  )
{% endfor %}
)

{% call parts.ranked(intake) %}
    SELECT * FROM _lh_new
    UNION ALL
    SELECT * FROM ({{ parts.stored(intake, parts.on_known_days) | indent(4) }}) WHERE record_id IN (SELECT record_id FROM _lh_new)
{% endcall %};

-- {{ entity.name }}: 3. Store each new reject and record. A backfill may bring an earlier delivery of a stored one.
IF EXISTS (SELECT 1 FROM {{ intake.ranked }} WHERE _lh_faults != '' OR {{ is_overtaken }}) THEN
  IF EXISTS (SELECT 1 FROM {{ intake.ranked }} WHERE {{ is_overtaken }}) THEN
{% for table, faults in {records: "=", rejects: "!="}.items() %}
    DELETE FROM {{ table }}
    WHERE {{ parts.on_known_days }} AND record_id IN (SELECT record_id FROM {{ intake.ranked }} WHERE {{ is_added }} AND _lh_faults {{ faults }} '');
{% endfor %}
  END IF;

  INSERT INTO {{ rejects }} ({{ rejects.content | names }}, quarantined_at)
  SELECT {{ rejects.content | names }}, CURRENT_TIMESTAMP()
  FROM (
    {{ parts.kept_rejects(intake) | indent(4) }}
  )
  WHERE NOT _lh_is_stored;
END IF;

INSERT INTO {{ records }} ({{ records.columns | names }})
SELECT {{ records.columns | names }} FROM {{ intake.ranked }} WHERE {{ is_added }} AND _lh_faults = '';

-- {{ entity.name }}: 4. Leave their keys for merge.
INSERT INTO {{ intake.touched }} ({{ entity.key | names }})
SELECT DISTINCT {{ entity.key | names }}
FROM {{ intake.ranked }}
WHERE IF(_lh_faults = '', {{ is_added }} OR _lh_differs{{ " OR _lh_is_apart" if intake.follows_repeats }}, {{ is_added ~ " AND " ~ entity.key | none_null if entity.table else "FALSE" }})
{%- if entity.format %} AND _lh_change != 'none'{% endif %};

{% endfor %}
-- 5. Note when each record came again, which may leave a tie.
INSERT INTO {{ ops.repeats }} (source_table, record_id, arrived_at, is_valid, differs)
{% for intake in intakes %}
{{ "UNION ALL " if not loop.first }}{{ parts.repeats_in(intake) }}{{ ";" if loop.last }}
{% endfor %}

-- 6. Account for each row. Bronze and the deliveries are counted apart, so that a lost or doubled row unbalances its day.
MERGE {{ ops.accounting }} AS _lh_stored
USING (
  WITH in_bronze AS (
{% for deliveries in intakes | sum("sources", []) %}
    {{ "UNION ALL " if not loop.first }}SELECT
      '{{ deliveries.source.name }}' AS source_table, DATE({{ deliveries.arrival }}) AS arrival_date,
      '{{ deliveries.entity.name }}' AS feeds, @rules_{{ deliveries.source.name }} AS rules,
      COUNT(*) AS bronze_rows, MAX({{ deliveries.arrival }}) AS last_arrival, SUM({{ deliveries.arrival_checksum }}) AS arrival_checksum
    FROM {{ new_rows(deliveries) | indent(4) }}
    GROUP BY 2
{% endfor %}
  ),

  outcomes AS (
{% for intake in intakes %}
    {{ "UNION ALL " if not loop.first }}SELECT
      source_table, DATE(arrived_at) AS arrival_date,
      COUNTIF(_lh_faults = '' AND {{ is_added }}) - COUNTIF(_lh_is_stored) AS accepted,
      COUNTIF(_lh_faults = '' AND NOT _lh_is_kept) AS duplicates,
      COUNTIF(_lh_faults != '') AS quarantined,
      SUM(_lh_checksum) AS content_checksum
    FROM {{ intake.ranked }}
    WHERE NOT _lh_is_stored OR NOT _lh_is_kept AND _lh_faults = ''
    GROUP BY 1, 2
{% endfor %}
  ),

  doubled AS (
    SELECT source_table, arrival_date, SUM(doubled_rows) AS doubled_rows
    FROM (
{% for intake in intakes %}
      {{ "UNION ALL " if not loop.first }}({{ parts.doubled_in(intake) | indent(6) }})
{% endfor %}
    )
    GROUP BY 1, 2
  )

  SELECT
    source_table, arrival_date, feeds, rules, last_arrival,
{% for name in ("bronze_rows", "accepted", "duplicates", "quarantined", "doubled_rows", "arrival_checksum", "content_checksum") %}
    IFNULL({{ name }}, 0) AS {{ name }}{{ "," if not loop.last }}
{% endfor %}
  FROM in_bronze
  FULL JOIN outcomes USING (source_table, arrival_date)
  LEFT JOIN doubled USING (source_table, arrival_date)
) AS added
ON _lh_stored.source_table = added.source_table AND _lh_stored.arrival_date = added.arrival_date
WHEN MATCHED THEN
  UPDATE SET
{% for name in ("bronze_rows", "accepted", "duplicates", "quarantined", "doubled_rows", "arrival_checksum", "content_checksum") %}
    {{ name }} = _lh_stored.{{ name }} + added.{{ name }},
{% endfor %}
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

INSERT INTO {{ ops.changes }} (version, run_id, table_name, rows_written, rows_removed, changed_at)
SELECT _lh_version, @run_id, table_name, COUNTIF(_lh_is_kept), COUNTIF(NOT _lh_is_kept), CURRENT_TIMESTAMP()
FROM (
{% for intake in intakes %}
  {{ "UNION ALL " if not loop.first }}SELECT IF(_lh_faults = '', '{{ intake.records.name }}', '{{ intake.rejects.name }}') AS table_name, _lh_is_kept
  FROM {{ intake.ranked }}
  WHERE _lh_is_kept != _lh_is_stored
{% endfor %}
)
GROUP BY table_name;

{% for intake in intakes %}
{{ drop_if_sensitive(intake.rejects, [intake.ranked]) -}}
{% endfor %}
COMMIT TRANSACTION;

{% set of_these_days %}
{% for deliveries in intakes | sum("sources", []) %}
{{ "OR " if not loop.first }}source_table = '{{ deliveries.source.name }}' AND arrival_date IN UNNEST(@days_{{ deliveries.source.name }})
{% endfor %}
{% endset %}
{{ result_of_accept(of_these_days | trim) }}
