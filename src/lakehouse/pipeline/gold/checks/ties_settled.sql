-- Nothing is picked by chance: `order_by` or arrival decides between a key's records, and a reference has one row a key.
{% set undecided = project.entities.values() | rejectattr("ties") | list %}
SELECT
  business_date,
  contract AS table_name,
  row_key,
  STRING_AGG(LEFT(record_id, 12), ' ' ORDER BY record_id) AS record_ids,
  IF(contract IN UNNEST({{ project.references | literals }}), 'remove one of its rows', 'send a later record, or give the entity an order_by or `ties`') AS advice
FROM {{ ops.doubts }}
WHERE check_name = 'ties_settled' AND contract IN UNNEST({{ (undecided | map(attribute="name") | list + project.references | list) | literals }})
GROUP BY business_date, contract, key_hash, row_key
{% for entity in undecided if not entity.table and project.sources_of(entity) | selectattr("duplicate_on") | list %}
UNION ALL
SELECT DISTINCT CAST(NULL AS DATE), '{{ entity.name }}', '{}', LEFT(record_id, 12), 'its deliveries share their duplicate_on, and differ. Give the entity `ties`'
FROM {{ ops.repeats }}
WHERE differs AND source_table IN UNNEST({{ project.sources_of(entity) | map(attribute="name") | list | literals }})
{% endfor %}
