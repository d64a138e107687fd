{#- Text is trimmed, and blank is NULL. -#}
{% macro clean(value, column) -%}
{% if column.type != "STRING" %}{{ value }}
{%- elif column.upper %}UPPER(NULLIF(TRIM({{ value }}), ''))
{%- else %}NULLIF(TRIM({{ value }}), ''){% endif %}
{%- endmacro %}


{#- NULL unless the text is of the type. The patterns say what is accepted, instead of leaving that to SAFE_CAST. -#}
{% macro parse(text, type) -%}
{% set day = "[0-9]{4}-[0-9]{2}-[0-9]{2}" %}
{% set patterns = {
  "INT64": "[+-]?[0-9]{1,19}",
  "NUMERIC": "[+-]?(?:[0-9]+[.]?[0-9]*|[.][0-9]+)(?:[eE][+-]?[0-9]{1,4})?",
  "BOOL": "(?i:true|false)",
  "DATE": day,
  "TIMESTAMP": day ~ "(?:[T ](?:[01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](?:[.][0-9]{1,6})?"
    ~ "(?:Z| UTC|[+-](?:0[0-9]|1[0-4])(?::[0-5][0-9])?)?)?",
} %}
{% if type == "TIMESTAMP" %}
  {#- ISO 8601 also allows no seconds, more than six decimals and an offset without a colon. CAST does not. -#}
  {% set text = "REGEXP_REPLACE(" ~ text ~ ", r'([T ][0-9]{2}:[0-9]{2})($|[Z+-])', r'\\1:00\\2')" %}
  {% set text = "REGEXP_REPLACE(" ~ text ~ ", r'([.][0-9]{6})[0-9]+', r'\\1')" %}
  {% set text = "REGEXP_REPLACE(" ~ text ~ ", r'([+-][0-9]{2})([0-9]{2})$', r'\\1:\\2')" %}
{% endif %}
{% if type in ("DATE", "TIMESTAMP") %}
  {#- Year 0, or an offset that may lead out of the years 1 to 9999. -#}
  {% set text = "REGEXP_REPLACE(" ~ text ~ ", r'^(?:0000|0001-01-01.*[+](?:0[1-9]|1|00:[1-5])|9999-12-31.+-)', '?')" %}
{% endif %}
{% if type == "STRING" %}{{ text }}
{%- else %}SAFE_CAST(REGEXP_EXTRACT({{ text }}, r'^{{ patterns[type] if type in patterns else patterns.NUMERIC }}$') AS {{ type }})
{%- endif %}
{%- endmacro %}
