-- Silver has one row a key, and its required columns are present.
SELECT CAST(NULL AS DATE) AS business_date, '' AS table_name, '' AS row_key, '' AS problem
FROM UNNEST([1])
WHERE FALSE
{% for entity in project.entities.values() if entity.table %}
{% set public_key = entity.key | reject("in", sensitive) | list %}
{% set row_key = "TO_JSON_STRING(STRUCT(" ~ public_key | fields ~ "))" if public_key else "''" %}
{% set day = "`" ~ entity.date ~ "`" if entity.date else "CAST(NULL AS DATE)" %}
{% set is_pending = "(" ~ day ~ " IN UNNEST(pending_dates) OR " ~ day ~ " IS NULL)" if entity.date else "TRUE" %}
UNION ALL
SELECT {{ day }}, '{{ entity.table }}', {{ row_key }}, 'a required column is NULL'
FROM {{ silver[entity.table] }}
WHERE {{ is_pending }} AND ({% for name in entity.required %}{{ " OR " if not loop.first }}`{{ name }}` IS NULL{% endfor %})
UNION ALL
SELECT MIN(IF({{ is_pending }}, {{ day }}, NULL)), '{{ entity.table }}', {{ row_key }}, 'the key is repeated'
FROM {{ silver[entity.table] }} AS stored
{% if entity.date %}
WHERE EXISTS (
  SELECT 1
  FROM {{ silver[entity.table] }} AS pending
  WHERE {{ is_pending }}{% for name in entity.key %} AND pending.`{{ name }}` = stored.`{{ name }}`{% endfor +%}
)
{% endif %}
GROUP BY {{ entity.key | names }}
HAVING COUNT(*) > 1
{% endfor %}
