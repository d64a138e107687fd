{#- Starts a transaction that conflicts with every other writer. Its number is the script's `_lh_version`.
    With `needs_setup`, it fails unless setup has finished this project's structure, or if `is_outdated` holds of the state.
    The structure is read through JSON, so that an earlier release's ledger, which lacks it, gets the same advice.
    If the conditions in `unless` hold, which it tries in turn, the script ends with `then`, and has made no one wait. -#}
{% macro begin(needs_setup=false, is_outdated="", unless=[], then="") -%}
DECLARE _lh_version INT64;

{% for condition in unless %}
{{ "  " * loop.index0 }}IF {{ condition }} THEN
{% endfor %}
{% if unless %}
{% if then %}
{{ then | indent(2 * unless | length, first=true) }}
{% endif %}
{{ "  " * unless | length }}RETURN;
{% for _ in unless %}
{{ "  " * loop.revindex0 }}END IF;
{% endfor %}

{% endif %}
BEGIN TRANSACTION;

UPDATE {{ ops.state }} SET version = version + 1 WHERE TRUE;

SET _lh_version = (
  SELECT IF(MAX(schema_version) = {{ schema_version }}, MAX(version), ERROR('The ledgers do not match this release. Run `lakehouse setup`.'))
  FROM {{ ops.state }}
{%- if needs_setup %} AS _lh_state
  WHERE IF(
    JSON_VALUE(TO_JSON_STRING(_lh_state), '$.structure') IS DISTINCT FROM @structure{{ " OR " ~ is_outdated if is_outdated }},
    ERROR('The tables were set up for other contracts than these. Run `lakehouse setup`.'), TRUE
  )
{%- endif +%}
);
{%- endmacro %}


{#- Ends the script without having changed a row. -#}
{% macro stop_if(condition, then="") -%}
IF {{ condition }} THEN
  ROLLBACK TRANSACTION;
{% if then %}
  {{ then | indent(2) }}
{% endif %}
  RETURN;
END IF;
{%- endmacro %}


{#- BigQuery keeps temporary tables for a day, without policy tags. These hold values of the columns of `table`.
    Each statement takes time, so the others are left to expire. -#}
{% macro drop_if_sensitive(table, temporary_tables) -%}
{% if table.columns | map(attribute="name") | select("in", sensitive) | list %}
{% for name in temporary_tables %}
DROP TABLE {{ name }};
{% endfor %}
{% endif %}
{%- endmacro %}


{#- Counts the differences of these tables in the ledger. -#}
{% macro note_changes(tables) -%}
{% if tables %}
INSERT INTO {{ ops.changes }} (version, run_id, table_name, rows_written, rows_removed, changed_at)
SELECT _lh_version, @run_id, table_name, COUNTIF(_lh_is_new), COUNTIF(NOT _lh_is_new), CURRENT_TIMESTAMP()
FROM (
{% for table in tables %}
  {{ "UNION ALL " if not loop.first }}SELECT '{{ table.name }}' AS table_name, _lh_is_new FROM {{ table.changed }} WHERE _lh_differs
{% endfor %}
)
GROUP BY table_name;
{%- endif %}
{%- endmacro %}


{#-
  Gives a new version to each business_date that the caller's query returns, which makes it pending.
  `to_compare` says that its silver has not changed, so gold should turn out to be right already.
  `tied_to` is a query for one array, `_lh_days`, of the dates with which these are to be held.
-#}
{% macro mark_dates(to_compare=false, tied_to="") -%}
{% set marked %}
  SELECT DISTINCT business_date
  FROM (
{{ caller() | trim("\n") }}
  )
  WHERE business_date IS NOT NULL
{%- endset %}
MERGE {{ ops.dates }} AS _lh_stored
USING (
{% if tied_to %}
  -- BigQuery takes no correlated subquery in a WHEN clause.
  SELECT
    business_date,
    ARRAY(SELECT DISTINCT _lh_day FROM UNNEST(ARRAY_CONCAT(IFNULL(tied_to, ARRAY<DATE>[]), IFNULL(_lh_days, ARRAY<DATE>[]))) AS _lh_day) AS tied_to
  FROM (
  {{ marked | indent(2) }}
  )
  LEFT JOIN {{ ops.dates }} USING (business_date)
  CROSS JOIN (
    {{ tied_to | indent(4) }}
  )
{% else %}
{{ marked }}
{% endif %}
) AS marked
ON _lh_stored.business_date = marked.business_date
{{ _make_pending("business_date", to_compare, sets_ties=tied_to) }}
{% endmacro %}


{#- The same for these gold tables, which are published whole, if the condition holds. -#}
{% macro mark_whole_tables(tables, condition="TRUE", to_compare=false) -%}
{% if tables %}
MERGE {{ ops.whole_tables }} AS _lh_stored
USING (SELECT table_name FROM UNNEST({{ tables | literals }}) AS table_name WHERE {{ condition }}) AS marked
ON _lh_stored.table_name = marked.table_name
{{ _make_pending("table_name", to_compare) }}
{% endif %}
{% endmacro %}


{% macro _make_pending(key, to_compare, sets_ties=false) -%}
WHEN MATCHED THEN
  UPDATE SET
    version = _lh_version, state = 'WAITING', reason = 'not judged yet', failed_audit = CAST(NULL AS STRING),
{% if sets_ties %}
    tied_to = marked.tied_to,
{% endif %}
    only_compared = {{ "_lh_stored.state = 'CURRENT' OR IFNULL(_lh_stored.only_compared, FALSE)" if to_compare else "FALSE" }}
WHEN NOT MATCHED THEN
  INSERT ({{ key }}, version, state, reason, only_compared{{ ", tied_to" if sets_ties }})
  VALUES (marked.{{ key }}, _lh_version, 'WAITING', 'not judged yet', {{ "TRUE" if to_compare else "FALSE" }}{{ ", marked.tied_to" if sets_ties }});
{%- endmacro %}
