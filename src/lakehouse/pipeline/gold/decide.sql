{#- Part of judge.sql. From the verdicts in `found`, it clears or holds each pending date, for each table. -#}
{% from "pipeline/routes.sql" import dates_showing with context %}
{% set new_state = "CASE WHEN held THEN 'HELD' WHEN new_reason IS NOT NULL THEN 'WAITING' ELSE 'CLEARED' END" %}
{% set decision %}
LOGICAL_OR(outcome = 'FAILED' AND policy IN ('block', 'hold')) AS held,
    STRING_AGG(DISTINCT IF(outcome = 'FAILED' AND policy != 'warn', check_name, NULL), ', ' ORDER BY IF(outcome = 'FAILED' AND policy != 'warn', check_name, NULL)) AS new_reason
{%- endset %}
{% set applying %}
(
    -- A block, or a failure without a date, applies to every pending date of the tables that depend on it.
    SELECT pending_date, check_name, policy, outcome, table_names
    FROM found
    CROSS JOIN UNNEST(pending_dates) AS pending_date
    WHERE outcome != 'PASSED' AND (
      business_date = pending_date
      OR (policy = 'block' OR business_date IS NULL AND policy != 'warn'){{ " AND ARRAY_LENGTH(table_names) > 0" if project.gold }}
    )
  )
{%- endset %}
{% for name, holds in plan.holds.items() %}
{% set failed %}SELECT business_date AS _lh_1 FROM found WHERE outcome = 'FAILED' AND check_name = '{{ name }}'{% endset %}
{% if loop.first %}
-- A failure also applies to each other date that would show its rows.
IF EXISTS (SELECT 1 FROM found WHERE outcome = 'FAILED' AND business_date IS NOT NULL AND check_name IN UNNEST({{ plan.holds | literals }})) THEN
{% endif %}
  INSERT INTO found (business_date, check_name, policy, outcome, table_names)
  SELECT _lh_1, '{{ name }}', '{{ project.checks[name].policy }}', 'FAILED', ARRAY_AGG(DISTINCT table_name)
  FROM (
{% for hold in holds %}
    {{ "UNION ALL " if not loop.first }}SELECT _lh_1, table_name
    FROM (
      {{ dates_showing(hold.routes, failed) | trim | indent(6) }}
    )
    CROSS JOIN UNNEST({{ hold.tables | literals }}) AS table_name
{% endfor %}
  )
  WHERE
    _lh_1 IN UNNEST(pending_dates)
    AND table_name IN (SELECT held_table FROM found CROSS JOIN UNNEST(table_names) AS held_table WHERE outcome = 'FAILED' AND check_name = '{{ name }}')
  GROUP BY _lh_1;
{% if loop.last %}
END IF;

{% endif %}
{% endfor %}
CREATE TEMP TABLE decided AS
WITH of_dates AS (
  SELECT
    pending_date,
    {{ decision }},
    STRING_AGG(DISTINCT IF(outcome = 'WAIVED' OR policy = 'warn', check_name, NULL), ', ' ORDER BY IF(outcome = 'WAIVED' OR policy = 'warn', check_name, NULL)) AS new_warnings
  FROM {{ applying }}
  GROUP BY pending_date
),

-- A whole table would show the rows of a date that is held or waits. A dimension does, and a rollup reads only gold.
of_whole_tables AS (
  SELECT
    pending_table,
    {{ decision }}
  FROM found
  CROSS JOIN UNNEST(table_names) AS pending_table
  WHERE
    pending_table IN UNNEST({{ plan.gold_of_kind("whole") | literals }})
    OR pending_table IN UNNEST({{ plan.gold_of_kind("dimension") | literals }}) AND (business_date IS NULL OR policy = 'block')
  GROUP BY pending_table
)

SELECT business_date, table_name, new_state, new_reason, new_warnings
FROM (
  SELECT business_date, CAST(NULL AS STRING) AS table_name, state, reason, warnings, {{ new_state }} AS new_state, new_reason, new_warnings
  FROM {{ ops.dates }}
  LEFT JOIN of_dates ON business_date = pending_date
  UNION ALL
  SELECT NULL, table_name, state, reason, NULL, {{ new_state }}, new_reason, NULL
  FROM {{ ops.whole_tables }}
  LEFT JOIN of_whole_tables ON table_name = pending_table
)
WHERE state != 'CURRENT' AND (state != new_state OR reason IS DISTINCT FROM new_reason OR warnings IS DISTINCT FROM new_warnings);

{% set unchanged %}
NOT EXISTS (SELECT 1 FROM {{ verdicts.changed }}) AND NOT EXISTS (SELECT 1 FROM decided) AND {{ has_same_rules }}
{%- endset %}
{{ stop_if(unchanged, then=result_of_judge()) }}

UPDATE {{ ops.dates }} AS _lh_stored
SET state = new_state, reason = new_reason, warnings = new_warnings
FROM decided
WHERE _lh_stored.business_date = decided.business_date;

{% if plan.whole_tables %}
UPDATE {{ ops.whole_tables }} AS _lh_stored
SET state = new_state, reason = new_reason
FROM decided
WHERE _lh_stored.table_name = decided.table_name;

{% endif %}
-- A table that has received this version of a date stays current while others are held on it.
MERGE {{ ops.table_dates }} AS _lh_stored
USING (
  SELECT table_name, business_date, version, {{ new_state }} AS new_state, new_reason
  FROM {{ ops.dates }}
  CROSS JOIN UNNEST({{ plan.gold_of_kind("by date") | literals }}) AS table_name
  LEFT JOIN (
    SELECT
      pending_date, pending_table,
      {{ decision | indent(2) }}
    FROM {{ applying | indent(2) }}
    CROSS JOIN UNNEST(table_names) AS pending_table
    GROUP BY pending_date, pending_table
  ) ON business_date = pending_date AND table_name = pending_table
  WHERE state != 'CURRENT'
) AS judged
ON _lh_stored.table_name = judged.table_name AND _lh_stored.business_date = judged.business_date
WHEN MATCHED AND NOT (_lh_stored.version = judged.version AND _lh_stored.state = 'CURRENT' AND judged.new_state = 'CLEARED') THEN
  UPDATE SET
    version = judged.version, state = judged.new_state, reason = judged.new_reason,
    failed_audit = IF(_lh_stored.version = judged.version, _lh_stored.failed_audit, NULL)
WHEN NOT MATCHED THEN
  INSERT (table_name, business_date, version, state, reason)
  VALUES (judged.table_name, judged.business_date, judged.version, judged.new_state, judged.new_reason);
