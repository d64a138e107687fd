{#- The stored records of a key. `places` ranks an accepted one by the first term of the order, the first two, and so on. -#}
{% from "operate/macros.sql" import has_key %}
SELECT
  record_id,
  arrived_at,
  CAST(NULL AS STRING) AS quarantine_status,
  [
{% for _ in order %}
    DENSE_RANK() OVER (ORDER BY {% for term in order[:loop.index] %}{{ project_text(term, entity.name) }}{{ ", " if not loop.last }}{% endfor %}){{ "," if not loop.last }}
{% endfor %}
  ] AS places
FROM {{ silver["records_" ~ entity.name] }}
WHERE {{ has_key(entity) }}
UNION ALL
SELECT record_id, arrived_at, quarantine_status, ARRAY<INT64>[]
FROM {{ quarantine["quarantine_invalid_" ~ entity.name] }}
WHERE {{ has_key(entity) }}
