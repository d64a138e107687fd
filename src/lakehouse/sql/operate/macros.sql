{#- A line's key in the ledger. -#}
{% macro line_key(entity) -%}
TO_JSON_STRING(STRUCT({{ entity.key | fields }}))
{%- endmacro %}


{#- A row has the key in the parameters @key_0, @key_1 and so on. -#}
{% macro has_key(entity) -%}
{% for name in entity.key %}{{ " AND " if not loop.first }}`{{ name }}` = @key_{{ loop.index0 }}{% endfor %}
{%- endmacro %}


{% macro public_json(columns) -%}
{% set public = columns | reject("in", sensitive) | list %}
{{- "TO_JSON_STRING(STRUCT(" ~ public | fields ~ "))" if public else "'{}'" }}
{%- endmacro %}


{#- The quarantined records of all entities that the filters let through. A blank filter lets all through. -#}
{% macro chosen(raw=false) -%}
SELECT *
FROM (
{% for name in project.entities %}
  {{ "UNION ALL" if not loop.first }}
  SELECT record_id, source_table, arrived_at, quarantine_reasons, quarantine_status{{ ", raw_record" if raw }}
  FROM {{ quarantine["quarantine_invalid_" ~ name] }}
{% endfor %}
)
WHERE
  @status IN ('', quarantine_status)
  AND @source IN ('', source_table)
  AND (@rule = '' OR @rule IN UNNEST(quarantine_reasons))
  AND (ARRAY_LENGTH(@ids) = 0 OR LEFT(record_id, 16) IN UNNEST(@ids))
{%- endmacro %}


{#- JSON text without the values of restricted columns, should a check return any. -#}
{% macro redacted(json) -%}
{% if sensitive %}REGEXP_REPLACE({{ json }}, r'(?i)"({{ sensitive | sort | join("|") }})":(?:"(?:[^"\\]|\\.)*"|[^,}[{]+)', r'"\1":"restricted"')
{%- else %}{{ json }}{% endif %}
{%- endmacro %}
