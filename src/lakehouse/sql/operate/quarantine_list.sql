{#- The page is picked from narrow columns first, so that only its own records are turned into JSON. -#}
{% from "operate/macros.sql" import chosen, public_json %}
WITH page AS (
  SELECT *
  FROM (
{{ chosen() }}
  )
  ORDER BY arrived_at DESC, record_id
  LIMIT @size OFFSET @skip
),

contents AS (
{% for name, entity in project.entities.items() %}
  {{ "UNION ALL" if not loop.first }}
  SELECT record_id, {{ public_json(entity.given) }} AS record
  FROM {{ quarantine["quarantine_invalid_" ~ name] }}
  INNER JOIN (SELECT record_id FROM page) USING (record_id)
{% endfor %}
),

decisions AS (
  SELECT record_id, person, reason
  FROM {{ ops.resolutions }}
  QUALIFY ROW_NUMBER() OVER (PARTITION BY record_id ORDER BY decided_at DESC) = 1
)

SELECT *
FROM page
INNER JOIN contents USING (record_id)
LEFT JOIN decisions USING (record_id)
ORDER BY arrived_at DESC, record_id
