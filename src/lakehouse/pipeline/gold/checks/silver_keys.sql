-- Silver has one row a key, and its required columns are present.
SELECT CAST(NULL AS DATE) AS business_date, '' AS table_name, '' AS row_key, '' AS problem
FROM UNNEST([1])
WHERE FALSE
{% for keyed in keyed_tables %}
UNION ALL
SELECT {{ keyed.day }}, '{{ keyed.table.name }}', {{ keyed.row_key }}, 'a required column is NULL'
FROM {{ keyed.table }}
WHERE {{ keyed.is_pending }} AND ({{ keyed.required | any_null }})
UNION ALL
{% set key = keyed.entity.key | names %}
SELECT {{ "MIN(_lh_day)" if keyed.entity.date else keyed.day }}, '{{ keyed.table.name }}', {{ keyed.row_key }}, 'the key is repeated'
FROM {{ keyed.table }}
{% if keyed.entity.date %}
INNER JOIN (SELECT {{ key }}, MIN({{ keyed.day }}) AS _lh_day FROM {{ keyed.table }} WHERE {{ keyed.is_pending }} GROUP BY {{ key }}) USING ({{ key }})
{% endif %}
GROUP BY {{ key }}
HAVING COUNT(*) > 1
{% endfor %}
