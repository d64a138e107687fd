{#- `index` is an Index of index.py. -#}
{% set unknown = -1 %}

{#- A query for the days on which one of these hashes may be stored. Each of `queries` returns some. -#}
{% macro days_with(index, list, queries) -%}
SELECT DISTINCT arrival_date
FROM {{ index.table }}
CROSS JOIN UNNEST(`{{ list }}`) AS _lh_hash
WHERE arrival_date IS NOT NULL AND _lh_hash IN (
  {{ queries | join("\n  UNION ALL\n  ") }}
)
{%- endmacro %}


{#- The same for the records of a source that are in this table. One that has lost its hash may be any of them. -#}
{% macro days_with_records(index, source, table) -%}
{{ days_with(index, "from_" ~ source.name, ["SELECT record_hash FROM " ~ table, "SELECT " ~ unknown]) }}
{%- endmacro %}


{#- Adds these records. `count` is 1 for one that is stored now, and -1 for one that was removed, whose hashes stay. -#}
{% macro add_to(index, records, count) -%}
INSERT INTO {{ index.table }} (arrival_date, `layout`, `record_count`, {{ index.lists | names }})
SELECT
  _lh_day,
  '{{ index.layout }}',
  SUM(_lh_count),
{% for list in index.lists %}
  ARRAY_AGG(IF(_lh_list = '{{ list }}', _lh_hash, NULL) IGNORE NULLS){{ "," if not loop.last }}
{% endfor %}
FROM (
  SELECT DATE(arrived_at) AS _lh_day, CONCAT('from_', source_table) AS _lh_list, IFNULL(record_hash, {{ unknown }}) AS _lh_hash, {{ count }} AS _lh_count
  FROM {{ records }}
{% for list, columns in index.hashed %}
  UNION ALL
  SELECT _lh_day, '{{ list }}', {{ index.hash(columns) }}, 0
  FROM (SELECT DISTINCT DATE(arrived_at) AS _lh_day, {{ columns | names }} FROM {{ records }})
{% endfor %}
)
-- A row may hold 100 MB.
GROUP BY _lh_day, MOD(_lh_hash, 256);
{%- endmacro %}


{% macro renew(index) -%}
DELETE FROM {{ index.table }} WHERE TRUE;

{{ add_to(index, index.records, 1) }}
{%- endmacro %}


{#- Counting a table's rows is free. To empty the index is all that it takes to have it made again. -#}
{% macro renew_if_outdated(index) -%}
IF EXISTS (SELECT 1 FROM {{ index.table }} WHERE `layout` != '{{ index.layout }}')
  OR (SELECT IFNULL(SUM(`record_count`), 0) FROM {{ index.table }}) != (SELECT COUNT(*) FROM {{ index.records }}) THEN
  {{ renew(index) | indent(2) }}
END IF;
{%- endmacro %}
