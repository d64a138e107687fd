{#- Turns Debezium's encodings into the text that `cast` reads. What nothing settles is left as it is, and is then invalid. -#}

{#- The caller's rows, with `_lh_value_<column>` for each member of their `_lh_image`. -#}
{% macro texts(deliveries) -%}
{% set members = deliveries.members %}
SELECT
  *
{%- for name, column in members.items() %},
  {{ _decoded("`_lh_sent_" ~ name ~ "`", "`_lh_field_" ~ name ~ "`", name, column, deliveries) | trim | indent(2) }} AS `_lh_value_{{ name }}`
{%- endfor +%}
FROM (
  SELECT
    *
{%- for name, column in members.items() %},
{% set paths = [name] + column.was | reverse | list %}
    COALESCE({% for path in paths %}JSON_VALUE(_lh_image, '$.{{ path }}'), NULLIF(JSON_QUERY(_lh_image, '$.{{ path }}'), 'null'){{ ", " if not loop.last }}{% endfor %}) AS `_lh_sent_{{ name }}`
{%- if column.type in ("NUMERIC", "BIGNUMERIC", "FLOAT64", "INT64", "TIMESTAMP", "DATETIME", "DATE", "TIME") %},
    (SELECT MAX(_lh_field) FROM UNNEST(_lh_fields) AS _lh_field WHERE JSON_VALUE(_lh_field, '$.field') IN UNNEST({{ paths | literals }})) AS `_lh_field_{{ name }}`
{%- endif %}
{%- endfor +%}
  FROM (
    SELECT
      *,
      IF(
        JSON_VALUE(_lh_schema, '$.fields[1].field') = 'after', JSON_QUERY_ARRAY(_lh_schema, '$.fields[1].fields'), JSON_QUERY_ARRAY(_lh_schema, '$.fields')
      ) AS _lh_fields
    FROM (
      SELECT *, COALESCE(JSON_QUERY(_lh_payload, '$.schema'), JSON_QUERY(_lh_payload, '$.data.schema')) AS _lh_schema
      FROM (
{{ caller() }}
      )
    )
  )
)
{%- endmacro %}


{% macro _decoded(text, field, name, column, deliveries) -%}
{% set of_mongodb %}REGEXP_EXTRACT({{ text }}, r'^\{\s*"\$(?:oid|number[A-Z][a-z]+)"\s*:\s*"([^"]*)"\s*\}$'){% endset %}
{% if column.type in ("NUMERIC", "BIGNUMERIC", "FLOAT64", "INT64") %}
{% set member %}
COALESCE({% for path in [name] + column.was | reverse | list %}NULLIF(JSON_QUERY(_lh_image, '$.{{ path }}'), 'null'){{ ", " if not loop.last }}{% endfor %})
{%- endset %}
{% set is_text %}STARTS_WITH({{ member }}, '"'){% endset %}
COALESCE(
  {{ _unpacked(text, "IF(" ~ is_text ~ ", IFNULL(JSON_VALUE(" ~ field ~ ", '$.parameters.scale'), IF(" ~ field ~ " IS NULL, " ~ ("CAST(NULL AS STRING)" if column.scale is none else "'" ~ column.scale ~ "'") ~ ", NULL)), NULL)") }},
  {{ _unpacked("JSON_VALUE(" ~ member ~ ", '$.value')", "JSON_VALUE(" ~ member ~ ", '$.scale')") }},
  {{ of_mongodb }},
  {{ text }}
)
{% elif column.type in ("TIMESTAMP", "DATETIME", "DATE", "TIME") and name not in deliveries.source.read.epoch %}
{{ _moment(text, field, column.type) }}
{% elif column.type == "JSON" %}
IF(REGEXP_CONTAINS({{ text }}, r'^[\[{"\s]*({{ deliveries.placeholder }}|X19kZWJleml1bV91bmF2|95,\s*95,\s*100,\s*101,\s*98,\s*101,\s*122,)'), '"{{ deliveries.placeholder }}"', {{ text }})
{% else %}
IFNULL({{ of_mongodb }}, {{ text }})
{% endif %}
{%- endmacro %}


{#- A whole number in two's complement, of up to 12 bytes, and then its scale. Without a scale, it is NULL. -#}
{% macro _unpacked(base64, scale) -%}
{% set hex %}TO_HEX(SAFE.FROM_BASE64(REGEXP_EXTRACT({{ base64 }}, r'^(?:[A-Za-z0-9+/]{4}){0,3}[A-Za-z0-9+/]{2}[A-Za-z0-9+/=]{2}$'))){% endset %}
{% set wide %}LPAD({{ hex }}, 24, IF({{ hex }} >= '8', 'f', '0')){% endset %}
CONCAT(
    CAST(
      CAST(SAFE_CAST(CONCAT('0x', LEFT({{ wide }}, 12)) AS INT64) - IF({{ hex }} >= '8', 281474976710656, 0) AS NUMERIC) * 281474976710656
      + SAFE_CAST(CONCAT('0x', RIGHT({{ wide }}, 12)) AS INT64) AS STRING
    ),
    'e', CAST(-SAFE_CAST({{ scale }} AS INT64) AS STRING)
  )
{%- endmacro %}


{#- The schema names the unit. Without one, a date counts days, and the digits of a timestamp tell it from 1973 to 2286. -#}
{% macro _moment(text, field, kind) -%}
{% set of_mongodb %}REGEXP_EXTRACT({{ text }}, r'^\{\s*"\$date"\s*:\s*(?:\{\s*"\$numberLong"\s*:\s*)?"?([^"}\s]+)'){% endset %}
{% set count %}SAFE_CAST(REGEXP_EXTRACT({{ text }}, r'^-?\d+$') AS INT64){% endset %}
{% set unit %}REGEXP_EXTRACT(JSON_VALUE({{ field }}, '$.name'), r'\.(\w+)$'){% endset %}
{% set digits %}IF({{ field }} IS NULL, LENGTH(LTRIM({{ text }}, '-')), NULL){% endset %}
{% set instant %}
CASE
    WHEN {{ unit }} = 'Date'{{ " OR " ~ digits ~ " <= 7" if kind == "DATE" }} THEN TIMESTAMP(SAFE.DATE_FROM_UNIX_DATE({{ count }}))
{% for names, lengths, value in (("'Timestamp', 'Time'", "12, 13", "SAFE.TIMESTAMP_MILLIS(%s)"), ("'MicroTimestamp', 'MicroTime'", "15, 16", "SAFE.TIMESTAMP_MICROS(%s)"), ("'NanoTimestamp', 'NanoTime'", "18, 19", "SAFE.TIMESTAMP_MICROS(DIV(%s, 1000))")) %}
    WHEN {{ unit }} IN ({{ names }}){{ " OR " ~ digits ~ " IN (" ~ lengths ~ ")" if kind != "TIME" }} THEN {{ value | format(count) }}
{% endfor %}
  END
{%- endset %}
COALESCE(
  FORMAT_TIMESTAMP('{{ "%H:%M:%E6S" if kind == "TIME" else "%Y-%m-%d %H:%M:%E6S" }}', {{ instant }}),
  FORMAT_TIMESTAMP('%Y-%m-%d %H:%M:%E6S{{ "Z" if kind == "TIMESTAMP" }}', SAFE.TIMESTAMP_MILLIS(SAFE_CAST({{ of_mongodb }} AS INT64))),
  {{ of_mongodb }},
  IF({{ count }} IS NULL, {{ text }}, 'a count of an unknown unit')
)
{%- endmacro %}
