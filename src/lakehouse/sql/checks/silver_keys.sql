-- Silver has one row a key, and its required columns are present.
SELECT CAST(NULL AS DATE) AS business_date, '' AS table_name, '' AS row_key, 0 AS copies, FALSE AS incomplete
FROM UNNEST([1])
WHERE FALSE
{% for entity in project.entities.values() if entity.table %}
{% set public_key = entity.key | reject("in", sensitive) | list %}
{% set day = "`" ~ entity.date ~ "`" if entity.date else "CAST(NULL AS DATE)" %}
UNION ALL
SELECT
  MIN(IF({{ day }} IN UNNEST(pending_dates), {{ day }}, NULL)),
  '{{ entity.table }}',
  {{ "TO_JSON_STRING(STRUCT(" ~ public_key | fields ~ "))" if public_key else "''" }},
  COUNT(*),
  LOGICAL_OR({% for name in entity.required %}{{ " OR " if not loop.first }}`{{ name }}` IS NULL{% endfor %})
FROM {{ silver[entity.table] }} AS stored
{% if entity.date %}
WHERE {% for name in entity.key %}`{{ name }}` IS NULL OR {% endfor %}EXISTS (
  SELECT 1
  FROM {{ silver[entity.table] }} AS pending
  WHERE
    (pending.{{ day }} IN UNNEST(pending_dates) OR pending.{{ day }} IS NULL)
    {%- for name in entity.key %} AND pending.`{{ name }}` = stored.`{{ name }}`{% endfor +%}
)
{% endif %}
GROUP BY {{ entity.key | names }}
HAVING COUNT(*) > 1 OR LOGICAL_OR({% for name in entity.required %}{{ " OR " if not loop.first }}`{{ name }}` IS NULL{% endfor %})
{% endfor %}
