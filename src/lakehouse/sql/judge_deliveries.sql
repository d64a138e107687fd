{#- The query that parses and judges each bronze row in `to_judge`. Part of accept.sql, trace and replay. -#}
{% from "values.sql" import clean, parse %}
WITH deliveries AS (
  SELECT
    STRUCT(
      TO_HEX(SHA256(CONCAT(
        '{{ source.name }}'
        {%- for name in source.identity %},
        IF(raw.`{{ name }}` IS NULL, '', CONCAT(' {{ name }}=', TO_JSON_STRING(raw.`{{ name }}`)))
        {%- endfor +%}
      ))) AS record_id,
      raw.`{{ source.arrival }}` AS arrived_at,
      CASE
        WHEN raw.source_error IS NOT NULL THEN 'UNREADABLE_LINE '
{% if source.json_in %}
        WHEN NOT is_object THEN 'MALFORMED_PAYLOAD '
{% endif %}
      END AS fault,
      STRUCT({{ raw_columns | fields("raw.") }}) AS original
    ) AS delivery,
{% if source.json_in %}
    IF(is_object, raw.`{{ source.json_in }}`, NULL) AS payload,
{% endif %}
    {{ raw_columns | reject("eq", "payload" if source.json_in else "") | names("raw.") }}
  FROM (
    SELECT
      {{ raw_columns | names }}
{% if source.json_in %}
      , IFNULL(JSON_TYPE(SAFE.PARSE_JSON(`{{ source.json_in }}`, wide_number_mode => 'round')) = 'object', FALSE) AS is_object
{% endif %}
    FROM {{ to_judge }}
  ) AS raw
),

selected AS (
{% if source.select %}
{{ project_sql(source.select) }}
{% else %}
  SELECT
    delivery
    {%- for name, column in entity.given.items() %},
    {% if name not in raw_columns %}CAST(NULL AS {{ column.type }}) AS {% endif %}`{{ name }}`
    {%- endfor +%}
  FROM deliveries
{% endif %}
),

parsed AS (
  SELECT
    delivery,
    delivery.arrived_at
    {%- for name, column in entity.given.items() %},
    {% if name in source.cast %}
    NULLIF(TRIM(`{{ name }}`), '') IS NOT NULL AS `_has_{{ name }}`,
    {{ clean(parse("TRIM(`" ~ name ~ "`)", column.type), column) }} AS `{{ name }}`
    {%- else %}
    {{ clean("`" ~ name ~ "`", column) }} AS `{{ name }}`
    {%- endif %}
    {%- endfor +%}
  FROM selected
),

faulted AS (
  SELECT
    *,
    IFNULL(delivery.fault, CONCAT(
      ''
      {%- for reason, faults in reasons.items() %},
      IF(
      {% for fault in faults %}
        {{ "OR " if not loop.first }}(
        {%- if fault.rule %}
          {%- for name in fault.unless_unreadable %}NOT (`_has_{{ name }}` AND `{{ name }}` IS NULL) AND {% endfor %}
          {%- for name in fault.unless_null %}`{{ name }}` IS NOT NULL AND {% endfor %}NOT IFNULL((
          {{ project_text(fault.rule, entity.name) }}
        ), FALSE)
        {%- else %}`{{ fault.column }}` IS NULL
          {%- if fault.column in source.cast %} AND {{ "NOT " if not fault.present }}`_has_{{ fault.column }}`{% endif %}
        {%- endif %})
      {% endfor %}
        , '{{ reason }} ', ''
      )
      {%- endfor +%}
    )) AS faults
  FROM parsed
)

SELECT
  delivery.record_id,
  '{{ source.name }}' AS source_table,
  arrived_at,
  CAST(CONCAT('0x', LEFT(delivery.record_id, 15)) AS INT64) AS record_hash,
  {{ entity.given | names }},
  faults,
  IF(faults = '', NULL, TO_JSON_STRING(delivery.original)) AS raw_record
FROM faulted
