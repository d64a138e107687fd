{#- Starts a transaction that conflicts with every other writer, and puts its number in the variable `turn`. -#}
{% macro take_turn(writes_silver=false) -%}
BEGIN TRANSACTION;

UPDATE {{ ops.state }}
SET version = version + 1
{%- if writes_silver %}, silver_rules = IF(silver_rules != @silver_rules, 'mixed', @silver_rules){% endif +%}
WHERE TRUE;

SET turn = (
  SELECT IF(MAX(schema_version) = {{ schema_version }}, MAX(version), ERROR('The ledgers do not match this release. Run `lakehouse setup`.'))
  FROM {{ ops.state }}
);
{%- endmacro %}


{#- Ends the script without having changed a row. -#}
{% macro stop_if(condition) -%}
IF {{ condition }} THEN
  ROLLBACK TRANSACTION;
  RETURN;
END IF;
{%- endmacro %}


{% macro same(key, left, right, right_key=none) -%}
{% for name in key %}{{ left }}.`{{ name }}` = {{ right }}.`{{ (right_key or key)[loop.index0] }}`
{%- if not loop.last %} AND {% endif %}{% endfor %}
{%- endmacro %}


{#- A query for all stored (NOT is_new) and wanted (is_new) rows of each key in which the two sides differ. -#}
{% macro differences(stored, wanted, key, columns) -%}
SELECT *
FROM (
  SELECT *, SUM(IF(is_new, 1, -1)) OVER (PARTITION BY {{ columns | comparable }}) != 0 AS differs
  FROM (
    SELECT FALSE AS is_new, {{ columns | names }} FROM {{ stored }}
    UNION ALL
    SELECT TRUE AS is_new, {{ columns | names }} FROM {{ wanted }}
  )
)
QUALIFY LOGICAL_OR(differs) OVER ({% if key %}PARTITION BY {{ key | names }}{% endif %})
{%- endmacro %}


{#- Applies differences. `day` is the target's partition date, which limits the MERGE to the partitions that change. -#}
{% macro apply(changed, target, key, columns, stamp=none, day=none) -%}
IF EXISTS (SELECT 1 FROM {{ changed }}) THEN
{% if day %}
  SET old_dates = ARRAY(SELECT DISTINCT `{{ day }}` FROM {{ changed }} WHERE NOT is_new AND `{{ day }}` IS NOT NULL);
{% endif %}
  MERGE {{ target }} AS stored
  USING (
    SELECT * FROM {{ changed }} QUALIFY is_new OR ROW_NUMBER() OVER (PARTITION BY {{ key | names }}, is_new) = 1
  ) AS changed
  ON {{ same(key, "stored", "changed") }} AND NOT changed.is_new
{% if day %}
    AND (stored.`{{ day }}` IN UNNEST(old_dates) OR stored.`{{ day }}` IS NULL)
{% endif %}
  WHEN MATCHED THEN DELETE
  WHEN NOT MATCHED AND changed.is_new THEN
    INSERT ({{ columns | names }}{% if stamp %}, `{{ stamp }}`{% endif %})
    VALUES ({{ columns | names("changed.") }}{% if stamp %}, CURRENT_TIMESTAMP(){% endif %});
END IF;
{%- endmacro %}


{#- `tables` maps a table's name to the temporary table with its differences. -#}
{% macro note_changes(tables) -%}
INSERT INTO {{ ops.changes }} (version, run_id, table_name, rows_written, rows_removed, changed_at)
SELECT turn, @run_id, table_name, COUNTIF(is_new), COUNTIF(NOT is_new), CURRENT_TIMESTAMP()
FROM (
{% for name, changed in tables.items() %}
  {% if not loop.first %}UNION ALL {% endif %}SELECT '{{ name }}' AS table_name, is_new FROM {{ changed }} WHERE differs
{% endfor %}
)
GROUP BY table_name;
{%- endmacro %}


{#- Gives a new version to each business_date that the caller's query returns. -#}
{% macro mark_dates() -%}
MERGE {{ ops.dates }} AS stored
USING (
  SELECT DISTINCT business_date
  FROM (
{{ caller() }}
  )
  WHERE business_date IS NOT NULL
) AS marked
ON stored.business_date = marked.business_date
WHEN MATCHED THEN UPDATE SET version = turn, state = 'WAITING', reason = 'not judged yet'
WHEN NOT MATCHED THEN
  INSERT (business_date, version, state, reason) VALUES (marked.business_date, turn, 'WAITING', 'not judged yet');
{%- endmacro %}


{#- Days of the accounting that are news: counted since the last publication, or the latest. -#}
{% macro recent_day() -%}
(
  version > (SELECT IFNULL(MAX(snapshot), 0) FROM {{ ops.publications }})
  OR arrival_date = (SELECT MAX(arrival_date) FROM {{ ops.accounting }})
)
{%- endmacro %}
