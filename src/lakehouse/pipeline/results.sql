{#- The query with which a step's script ends. Its task reads that as the job's result, and so sends no other job. -#}

{% macro _changes() -%}
SELECT kind, table_name AS name, SUM(IF(kind = 'written', rows_written, rows_removed)) AS amount, CAST(NULL AS STRING) AS reason
FROM {{ ops.changes }}
CROSS JOIN UNNEST(['written', 'removed']) AS kind
WHERE version = _lh_version
GROUP BY 1, 2
{%- endmacro %}


{% macro _dates() -%}
SELECT
  IF(state = 'CLEARED' AND failed_audit IS NULL, 'cleared', IF(state = 'WAITING', 'waiting', 'held')) AS kind,
  CAST(business_date AS STRING) AS name,
  0 AS amount,
  NULLIF(IF(state = 'CLEARED', failed_audit, reason), 'not judged yet') AS reason
FROM {{ ops.dates }}
WHERE state != 'CURRENT'
{%- endmacro %}


{% macro result_of_accept(of_these_days) -%}
{{ _changes() }}
UNION ALL
SELECT
  kind, source_table,
  SUM(CASE kind WHEN 'accepted' THEN accepted WHEN 'duplicate' THEN duplicates WHEN 'quarantined' THEN quarantined ELSE bronze_rows END),
  CONCAT(CAST(MIN(arrival_date) AS STRING), ' ', CAST(MAX(arrival_date) AS STRING))
FROM {{ ops.accounting }}
CROSS JOIN UNNEST(['arrived', 'accepted', 'duplicate', 'quarantined']) AS kind
WHERE {{ of_these_days }}
GROUP BY 1, 2;
{%- endmacro %}


{% macro result_of_merge() -%}
{{ _changes() }}
UNION ALL
{{ _dates() }};
{%- endmacro %}


{% macro result_of_judge() -%}
{{ _dates() }}
UNION ALL
SELECT 'to build', '', cleared, CAST(NULL AS STRING) FROM ({% include "pipeline/gold/cleared_dates.sql" +%})
UNION ALL
SELECT 'finding', check_name, 0, {{ ["business_date", "outcome", "offenders", "examples", "fingerprint"] | as_json }}
FROM {{ ops.verdicts }}
LEFT JOIN {{ ops.dates }} USING (business_date, version)
WHERE stage IS NULL AND outcome != 'PASSED' AND (business_date IS NULL OR state != 'CURRENT');
{%- endmacro %}


{% macro result_of_publish() -%}
{{ _changes() }}
UNION ALL
{{ _dates() }}
UNION ALL
SELECT 'published', CAST(business_date AS STRING), 0, NULL FROM {{ ops.publications }} WHERE published_in = _lh_version
UNION ALL
SELECT DISTINCT 'table', table_name, 0, CAST(NULL AS STRING)
FROM (SELECT table_name, published_in FROM {{ ops.table_dates }} UNION ALL SELECT table_name, published_in FROM {{ ops.whole_tables }})
WHERE published_in = _lh_version;
{%- endmacro %}
