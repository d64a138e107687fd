{#- The bronze rows in @fixes, each of which is JSON with its values as text. -#}
SELECT
{% for column in columns_of("bronze", source.name) %}
  CAST(JSON_VALUE(fix, '$.{{ column.name }}') AS {{ column.type }}) AS `{{ column.name }}`{{ "," if not loop.last }}
{% endfor %}
FROM UNNEST(@fixes) AS fix
