{#-
  A query with one row for each bronze row that the caller names after FROM: the record, parsed, and its `_lh_faults`,
  which are blank if it is valid. `deliveries` comes from deliveries.py. Accept, trace and replay share it.
  Without `erases`, the rows keep the values of erased persons, and must not be stored.
-#}
{% from "pipeline/silver/deletes.sql" import is_delete with context %}
{% macro classify(deliveries, erases=true) -%}
{% set source, entity = deliveries.source, deliveries.entity %}
{% set bronze_rows %}
    SELECT
      {{ deliveries.record_id | indent(6) }} AS _lh_record_id,
{% if not deliveries.id_has_all_content %}
      {{ deliveries.content_checksum() | indent(6) }} AS _lh_checksum,
{% endif %}
      {{ deliveries.table.columns | names }}
      {%- if source.json_in %},
      IF(
        JSON_TYPE(SAFE.PARSE_JSON({{ deliveries.payload | indent(8) }}, wide_number_mode => 'round')) = 'object',
        {{ deliveries.payload | indent(8) }},
        NULL
      ) AS _lh_payload
      {%- endif +%}
    FROM {{ caller() | trim }}
{% endset %}
WITH deliveries AS (
  SELECT
    STRUCT(
      _lh_record_id AS record_id,
      _lh_raw.`{{ source.arrival_column }}` AS arrived_at,
      {{ deliveries.content_checksum('_lh_record_id') if deliveries.id_has_all_content else '_lh_checksum' }} AS checksum,
      CASE
        WHEN _lh_raw.source_error IS NOT NULL THEN 'UNREADABLE_LINE '
{% if source.json_in %}
        WHEN _lh_payload IS NULL{{ " AND _lh_change != 'none'" if source.format }} THEN 'MALFORMED_PAYLOAD '
{% endif %}
      END AS fault,
{% if source.json_in %}
      _lh_payload != _lh_raw.`{{ source.json_in }}` AS _lh_is_mended,
{% endif %}
{% if source.select %}
      COUNT(*) OVER (PARTITION BY {{ "_lh_record_id" | short_hash }}, DATE(_lh_raw.`{{ source.arrival_column }}`)) AS copies,
{% endif %}
{% for name in deliveries.change_columns %}
      {{ name }} AS {{ name }},
{% endfor %}
      STRUCT({{ deliveries.original | join(", ") }}) AS original
    ) AS delivery,
{% if source.json_in %}
    _lh_payload AS payload,
{% endif %}
{% for name in deliveries.members if source.format == "debezium" %}
    `_lh_value_{{ name }}`,
{% endfor %}
    {{ deliveries.visible | names("_lh_raw.") }}
  FROM (
{% if source.format %}
{% import "pipeline/silver/formats/" ~ source.format ~ ".sql" as format with context %}
{% call format.events(deliveries) +%}
{{ bronze_rows }}{% endcall +%}
{% else %}
{{ bronze_rows -}}
{% endif %}
  ) AS _lh_raw
),

_lh_selected AS (
{% if source.select %}
{{ project_sql(source.select) }}
{% else %}
  SELECT delivery, {{ deliveries.matched_by_name | join(", ") }}
  FROM deliveries AS _lh_deliveries
{% endif %}
),

_lh_parsed AS (
  SELECT
    delivery,
    delivery.arrived_at,
    {{ deliveries.parsed | join(",\n") | indent(4) }}
{% if source.cast %}
  FROM (
    SELECT
      *,
      {{ deliveries.tidied | join(",\n") | indent(6) }}
    FROM _lh_selected
  )
{% else %}
  FROM _lh_selected
{% endif %}
),

{% for stage in entity.stages %}
_lh_computed_{{ loop.index }} AS (
  SELECT
    *,
{% for name in stage %}
    {{ deliveries.computed(name) }} AS `{{ name }}`{{ "," if not loop.last }}
{% endfor %}
  FROM {{ "_lh_parsed" if loop.first else "_lh_computed_" ~ loop.index0 }}
),

{% endfor %}
{% set complete = "_lh_computed_" ~ entity.stages | length if entity.stages else "_lh_parsed" %}
_lh_faulted AS (
  SELECT
    *,
    IFNULL(delivery.fault, CONCAT(
{% for reason, applies in deliveries.reasons.items() %}
      IF({{ project_text(applies, entity.name) }}, '{{ reason }} ', ''){{ "," if not loop.last }}
{% endfor %}
    )) AS _lh_faults
{% if entity.deleted_when %}
  FROM (SELECT *, {{ is_delete(entity) }} AS _lh_deletes FROM {{ complete }})
{% else %}
  FROM {{ complete }}
{% endif %}
)

{% if entity.erasable and erases %}
-- The rules have seen the erasable values, so a row's outcome does not depend on an erasure.
SELECT * EXCEPT (_lh_subjects) REPLACE (
{% for name, value in deliveries.erasure.of_rejects(deliveries.erasure.persons).items() %}
  {{ value }} AS {{ name }}{{ "," if not loop.last }}
{% endfor %}
)
FROM (SELECT ARRAY_AGG(subject) AS _lh_subjects FROM {{ ops.erasures }})
CROSS JOIN (
{% endif %}
SELECT
  delivery.record_id,
  '{{ source.name }}' AS source_table,
  arrived_at,
  {{ "delivery.record_id" | short_hash }} AS record_hash,
  {{ entity.given | names }},
  _lh_faults,
  delivery.checksum AS _lh_checksum,
  {{ "delivery.copies" if source.select else "CAST(NULL AS INT64)" }} AS _lh_copies,
{% if source in project.sources_with_reports %}
  delivery.original.source_file AS _lh_file,
  delivery.original.source_generation AS _lh_generation,
{% endif %}
{% if not erases %}
  delivery.original.replay_of AS _lh_replay_of,
{% endif %}
  -- A fix has its original's id if it only changed what the id leaves out, such as the arrival time.
  IF(
    _lh_faults = '' AND (_lh_decided IS NULL OR _lh_decided = delivery.original.replay_of), NULL, TO_JSON_STRING(delivery.original)
  ) AS raw_record
FROM _lh_faulted
LEFT JOIN (SELECT DISTINCT record_id AS _lh_decided FROM {{ ops.resolutions }}) ON delivery.record_id = _lh_decided
{%- if entity.erasable and erases +%}
)
{%- endif %}
{%- endmacro %}
