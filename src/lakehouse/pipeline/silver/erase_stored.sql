{#- Part of merge. Accept erases what it parses, and this what is stored, which may have left bronze. -#}
{% from "pipeline/silver/erase_originals.sql" import erase_originals with context %}
{% macro update(table, values, condition) %}
  UPDATE {{ table }}
  SET
{% for name, value in values.items() %}
    {{ name }} = {{ value }}{{ "," if not loop.last }}
{% endfor %}
  WHERE {{ condition }};
{%- endmacro %}
-- Apply the ledger of erasures to gold, the records and the quarantine. Their keys are then recomputed.
IF EXISTS (SELECT 1 FROM {{ ops.erasures }}) THEN
{% for erasure in erasures %}
{% set entity = erasure.entity %}
{% set records, rejects = tables.records_table(project, entity), tables.quarantine_table(project, entity) %}
{% for (table, column), is_copy in erasure.in_gold.items() if erases %}
{% if table.name not in plan.whole_tables %}
{% call mark_dates() %}
    SELECT `{{ table.partition_by }}` AS business_date FROM {{ table }} WHERE {{ is_copy }}
{% endcall %}
{% endif %}
  -- A held date is not published again.
{{ update(table, {column | quoted: "CAST(NULL AS " ~ column.type ~ ")"}, is_copy) }}

{% endfor %}
{# This comes first, since the column that names the person may be erasable itself. #}
{% for source in erasure.sources %}
{% set deliveries = deliveries_of(project, source) %}
{{ erase_originals(deliveries, rejects, deliveries.table) }}

{% endfor %}
  INSERT INTO {{ tables.touched_table(project, entity) }} ({{ entity.key | names }})
  SELECT DISTINCT {{ entity.key | names }} FROM {{ records }} WHERE {{ erasure.has_any(erasure.columns) }};

{{ update(records, erasure.values_of(erasure.columns), erasure.has_any(erasure.columns)) }}

{% for person in erasure.persons %}
{% set is_concerned %}record_id IN (
    SELECT record_id
    FROM {{ rejects }}
    CROSS JOIN (SELECT ARRAY_AGG(subject) AS _lh_subjects FROM {{ ops.erasures }})
    WHERE {{ erasure.reject_has_any([person]) }}
  ){% endset %}
{{ update(rejects, erasure.of_rejects([person], "TRUE"), is_concerned) }}

{% endfor %}
{% endfor %}
END IF;
