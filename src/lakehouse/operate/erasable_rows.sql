{#- How many rows of each table have a value that an order would erase. The names come from erase_statements.py. -#}
{% from "operate/erase_values.sql" import declare_values, find_values with context %}
{% from "pipeline/silver/erase_originals.sql" import originals_of with context %}
{% macro count(table, condition) %}
UNION ALL
SELECT '{{ table.short_id }}', COUNT(*) FROM {{ table }} CROSS JOIN _lh_order WHERE {{ condition }}
{%- endmacro %}
{{ declare_values() }}

{{ find_values() }}

WITH _lh_order AS (
  SELECT _lh_ordered AS _lh_subjects
)

SELECT '' AS table_name, 0 AS erased_rows FROM _lh_order WHERE FALSE
{% for erasure in ordered %}
{% for table, columns in erasure.in_silver.items() %}
{{ count(table, erasure.has_any(columns)) }}
{% endfor %}
{% set has_any %}
{{ erasure.reject_has_any(erasure.persons) }}
{% for source in erasure.sources %}
{% set deliveries = deliveries_of(project, source) %}
  OR JSON_VALUE(raw_record, '$._lh_erased') IS NULL AND record_id IN ({{ originals_of(erasure, deliveries, deliveries.table) }})
{% endfor %}
{% endset %}
{{ count(tables.quarantine_table(project, erasure.entity), has_any | trim) }}
{% endfor %}
{% for table in copies_elsewhere %}
{{ count(table, table.has_any) }}
{% endfor %}
ORDER BY table_name
