{#-
  Reads again each arrival day whose rows were not all counted, and makes the records and the quarantine of those
  days what bronze says. A `thorough` run also reads stale days, and rows that have no arrival time.
-#}
{% from "macros.sql" import take_turn, stop_if, differences, note_changes %}
{% set records = silver["records_" ~ entity.name] %}
{% set rejects = quarantine["quarantine_invalid_" ~ entity.name] %}
{% set arrival = "`" ~ source.arrival ~ "`" %}
{% set day_of = "IFNULL(DATE({}), DATE '0001-01-01')" if thorough else "DATE({})" %}
{#- BigQuery could not prune by a filter on IFNULL. -#}
{% set is_due = "(DATE({0}) IN UNNEST(due_days)" ~ (" OR {0} IS NULL AND DATE '0001-01-01' IN UNNEST(due_days))" if thorough else ")") %}
{% set due = is_due.format("arrived_at") %}
{% set in_range = "(" ~ arrival ~ " BETWEEN @read_from AND read_through OR DATE(" ~ arrival ~ ") IN UNNEST(file_days)" ~ (" OR " ~ arrival ~ " IS NULL)" if thorough else ")") %}

{#- Of a record's deliveries, in the due days or on any other, the first one stays. Most days only add rows. -#}
{% macro keep_first_deliveries(target, changed, columns, accepted) -%}
{% set on_other_days = "DATE(arrived_at) IN UNNEST(other_days)" ~ ("" if accepted else " OR arrived_at IS NULL") %}
CREATE TEMP TABLE {{ changed }} AS
WITH delivered AS (
  SELECT
    *{% if not accepted %},
    SPLIT(TRIM(faults), ' ') AS quarantine_reasons,
    IFNULL(decision, 'OPEN') AS quarantine_status
  FROM judged
  LEFT JOIN (
    SELECT record_id, quarantine_status AS decision
    FROM {{ ops.resolutions }}
    QUALIFY ROW_NUMBER() OVER (PARTITION BY record_id ORDER BY decided_at DESC) = 1
  ) USING (record_id)
  WHERE faults != ''
  {% else +%}
  FROM judged
  WHERE faults = ''
  {% endif %}
),

elsewhere AS (
  SELECT {{ columns | names }}
  FROM {{ target }}
  WHERE ({{ on_other_days }}) AND NOT IFNULL({{ due }}, FALSE) AND record_id IN (SELECT record_id FROM delivered)
),

stored AS (
  SELECT {{ columns | names }} FROM {{ target }} WHERE source_table = '{{ source.name }}' AND {{ due }}
  UNION ALL
  SELECT * FROM elsewhere
),

wanted AS (
  SELECT *
  FROM (SELECT {{ columns | names }} FROM delivered UNION ALL SELECT * FROM elsewhere)
  QUALIFY ROW_NUMBER() OVER (
    PARTITION BY record_id ORDER BY arrived_at IS NULL, arrived_at{{ ", raw_record" if not accepted }}
  ) = 1
)

{{ differences("stored", "wanted", ["record_id"], columns) }};

IF EXISTS (SELECT 1 FROM {{ changed }} WHERE NOT is_new) THEN
  DELETE FROM {{ target }}
  WHERE ({{ due }} OR {{ on_other_days }}) AND record_id IN (SELECT record_id FROM {{ changed }} WHERE NOT is_new);
END IF;

INSERT INTO {{ target }} ({{ columns | names }}{{ ", quarantined_at" if not accepted }})
SELECT {{ columns | names }}{{ ", CURRENT_TIMESTAMP()" if not accepted }} FROM {{ changed }} WHERE is_new;
{%- endmacro %}
DECLARE turn INT64;
DECLARE read_through TIMESTAMP;
DECLARE file_days ARRAY<DATE>;
DECLARE due_days ARRAY<DATE>;
DECLARE other_days ARRAY<DATE>;

{{ take_turn(writes_silver=true) }}
{% block before_reading scoped %}{% endblock %}

-- A day is replaced as a whole, so read at least as far into the last one as an earlier run did.
SET read_through = (
  SELECT GREATEST(@last_instant, IFNULL(MAX(last_arrival), @last_instant))
  FROM {{ ops.accounting }}
  WHERE source_table = '{{ source.name }}' AND arrival_date = DATE(@last_instant)
);

-- A loaded file is read by the next run, whatever its window.
SET file_days = ARRAY(SELECT DISTINCT DATE(landed_at) FROM {{ ops.files }} WHERE table_name = '{{ source.name }}' AND pending);

CREATE TEMP TABLE due AS
SELECT arrival_date, arrived.bronze_rows, arrived.last_arrival, IFNULL(counted.stale, FALSE) AS stale
FROM (
  SELECT {{ day_of.format(arrival) }} AS arrival_date, COUNT(*) AS bronze_rows, MAX({{ arrival }}) AS last_arrival
  FROM {{ bronze[source.name] }}
  WHERE {{ in_range }}
  GROUP BY 1
) AS arrived
FULL JOIN (
  SELECT *
  FROM {{ ops.accounting }}
  WHERE
    source_table = '{{ source.name }}'
    AND (arrival_date BETWEEN DATE(@read_from) AND DATE(@last_instant) OR arrival_date IN UNNEST(file_days))
) AS counted USING (arrival_date)
WHERE
  arrived.bronze_rows IS DISTINCT FROM counted.bronze_rows
  OR arrival_date IN UNNEST(file_days)
  OR counted.bronze_rows != counted.accepted + counted.duplicates + counted.quarantined
  {{- " OR counted.stale" if thorough }};

SET due_days = ARRAY(SELECT arrival_date FROM due);

{{ stop_if("ARRAY_LENGTH(due_days) = 0") }}

IF ARRAY_LENGTH(file_days) > 0 THEN
  UPDATE {{ ops.files }} SET pending = FALSE WHERE table_name = '{{ source.name }}' AND pending;
END IF;

{% set to_judge = bronze[source.name] ~ " WHERE " ~ in_range ~ " AND " ~ is_due.format(arrival) %}
CREATE TEMP TABLE judged AS
{% include "judge_deliveries.sql" %};

-- A record may have been delivered on any other day. Only this search reads them all, and it takes two columns.
SET other_days = ARRAY(
  SELECT DISTINCT DATE(arrived_at)
  FROM (
    SELECT arrived_at FROM {{ records }} WHERE record_hash IN (SELECT record_hash FROM judged)
    UNION ALL
    SELECT arrived_at FROM {{ records }} WHERE record_hash IS NULL
    UNION ALL
    SELECT arrived_at FROM {{ rejects }} WHERE record_id IN (SELECT record_id FROM judged WHERE faults != '')
  )
  WHERE arrived_at IS NOT NULL
);

{{ keep_first_deliveries(rejects, "changed_rejects", reject_columns, accepted=false) }}

{{ keep_first_deliveries(records, "changed_records", record_columns, accepted=true) }}

INSERT INTO {{ ops["touched_" ~ entity.name] }} ({{ entity.key | names }})
SELECT DISTINCT {{ entity.key | names }} FROM changed_records;

-- Bronze, the deliveries and the records table are counted apart, so that a lost or doubled row unbalances the day.
MERGE {{ ops.accounting }} AS stored
USING (
  WITH kept AS (
    SELECT record_id, DATE(arrived_at) AS arrival_date
    FROM {{ records }}
    WHERE source_table = '{{ source.name }}' AND DATE(arrived_at) IN UNNEST(due_days)
  ),

  -- A valid delivery is a duplicate if its record came earlier in the day, or is stored under an earlier day.
  delivered AS (
    SELECT
      record_id,
      {{ day_of.format("arrived_at") }} AS arrival_date,
      COUNTIF(faults = '') AS valid,
      COUNTIF(faults != '') AS rejected
    FROM judged
    GROUP BY 1, 2
  ),

  outcomes AS (
    SELECT
      arrival_date,
      COUNT(kept.record_id) AS accepted,
      SUM(GREATEST(IFNULL(valid, 0) - IF(kept.record_id IS NULL, 0, 1), 0)) AS duplicates,
      SUM(rejected) AS quarantined
    FROM delivered
    FULL JOIN kept USING (record_id, arrival_date)
    GROUP BY arrival_date
  )

  SELECT due.*, accepted, duplicates, quarantined, 0 AS overtaken
  FROM due
  LEFT JOIN outcomes USING (arrival_date)
  UNION ALL
  -- A first delivery on another day became a duplicate.
  SELECT DATE(arrived_at), NULL, NULL, NULL, NULL, NULL, NULL, COUNT(*)
  FROM changed_records
  WHERE NOT is_new AND NOT {{ due }}
  GROUP BY 1
) AS recount
ON stored.source_table = '{{ source.name }}' AND stored.arrival_date = recount.arrival_date
WHEN MATCHED AND recount.overtaken > 0 THEN
  UPDATE SET accepted = stored.accepted - recount.overtaken, duplicates = stored.duplicates + recount.overtaken
WHEN MATCHED AND recount.bronze_rows IS NULL THEN DELETE
WHEN MATCHED THEN
  UPDATE SET
    bronze_rows = recount.bronze_rows,
    accepted = IFNULL(recount.accepted, 0),
    duplicates = IFNULL(recount.duplicates, 0),
    quarantined = IFNULL(recount.quarantined, 0),
    last_arrival = recount.last_arrival,
    stale = {{ "FALSE" if thorough else "recount.stale" }},
    version = IF(stored.bronze_rows = recount.bronze_rows, stored.version, turn)
WHEN NOT MATCHED AND recount.overtaken = 0 THEN
  INSERT (source_table, arrival_date, bronze_rows, accepted, duplicates, quarantined, last_arrival, stale, version)
  VALUES (
    '{{ source.name }}', recount.arrival_date, recount.bronze_rows, IFNULL(recount.accepted, 0),
    IFNULL(recount.duplicates, 0), IFNULL(recount.quarantined, 0), recount.last_arrival, FALSE, turn
  );

{{ note_changes({"records_" ~ entity.name: "changed_records", "quarantine_invalid_" ~ entity.name: "changed_rejects"}) }}

COMMIT TRANSACTION;
