{#-
  The parts of merge.sql that keep silver.reports_<source>: for each sender and date, the file that stands, or why there
  is none. It changes in the same transaction as the rows, so that gold never sees one without the other.
-#}
{% from "macros.sql" import same, differences, apply, mark_dates %}
{% from "values.sql" import clean %}


{#- The highest generation of each sender and date, among the files whose rows silver has read. -#}
{% macro standing_files(source) -%}
SELECT *
FROM (
  SELECT
    {% for name in source.files.fields %}
    {% set column = source.columns[name] %}
    {{ clean("SAFE_CAST(JSON_VALUE(name_values, '$." ~ name ~ "') AS " ~ column.type ~ ")", {"type": column.type, "upper": false}) }} AS `{{ name }}`,
    {% endfor %}
    TRIM(source_file) AS source_file,
    source_generation
  FROM {{ ops.files }}
  WHERE table_name = '{{ source.name }}' AND state = 'LOADED' AND NOT pending
)
WHERE TRUE{% for name in source.files.fields %} AND `{{ name }}` IS NOT NULL{% endfor +%}
QUALIFY ROW_NUMBER() OVER (
  {{ "PARTITION BY " ~ source.files.fields | names if source.files.fields }} ORDER BY source_generation DESC, source_file DESC
) = 1
{%- endmacro %}


{% macro find_standing_files() %}
{% for source in project.reporting %}
CREATE TEMP TABLE standing_{{ source.name }} AS
{{ standing_files(source) }};

{% endfor %}
{% endmacro %}


{#- The files that have begun or ceased to stand. -#}
{% macro turned_over(source) -%}
SELECT source_file, source_generation
FROM (
  SELECT source_file, source_generation FROM standing_{{ source.name }}
  UNION ALL
  SELECT DISTINCT source_file, source_generation FROM {{ silver["reports_" ~ source.name] }} WHERE status = 'REPORTED'
)
GROUP BY source_file, source_generation
HAVING COUNT(*) = 1
{%- endmacro %}


{#- Conditions that hold if no report can have changed, given that no reference has. -#}
{% macro reports_unchanged() %}
{% for source in project.reporting %}
  AND NOT EXISTS ({{ turned_over(source) }})
{% if source.files.complete %}
{% set reports, day = silver["reports_" ~ source.name], "`" ~ source.name_date ~ "`" %}
  AND NOT EXISTS (SELECT 1 FROM {{ reports }} WHERE status = 'AWAITED' AND {{ day }} <= @overdue_{{ source.name }})
  AND NOT EXISTS (
    SELECT run_date FROM UNNEST(@run_dates) AS run_date EXCEPT DISTINCT SELECT {{ day }} FROM {{ reports }}
  )
{% endif %}
{% endfor %}
{% endmacro %}


{#- More keys to recompute: the rows of each snapshot that stood, and of the one that now does. -#}
{% macro replaced_keys(entity) %}
{% for source in project.reporting if source.files.snapshot and source.feeds == entity.name +%}
UNION DISTINCT
SELECT {{ entity.key | names }}
FROM {{ silver["records_" ~ entity.name] }}
INNER JOIN ({{ turned_over(source) }}) USING (source_file, source_generation)
{%- endfor %}
{% endmacro %}


{#- Leaves the records of replaced snapshots out of an entity's current state. -#}
{% macro only_standing(entity) %}
{% for source in project.reporting if source.files.snapshot and source.feeds == entity.name %}
{% if loop.first +%}
  INNER JOIN (
{% endif %}
    {{ "UNION DISTINCT " if not loop.first }}SELECT source_file, source_generation FROM standing_{{ source.name }}
{% if loop.last %}
  ) USING (source_file, source_generation)
{%- endif %}
{% endfor %}
{% endmacro %}


{#- Comes after all other dates are marked, so that none of them can be judged without its senders. -#}
{% macro update_reports(changes, thorough) %}
{% for source in project.reporting %}
{% set fields, table, day = source.files.fields, "reports_" ~ source.name, "`" ~ source.name_date ~ "`" %}
{% set columns = columns_of("silver", table) %}
{% do changes.update({table: "changed_" ~ table}) %}
CREATE TEMP TABLE changed_{{ table }} AS
WITH
{% if source.files.complete %}
days AS (
  SELECT business_date AS {{ day }} FROM {{ ops.dates }}
  UNION DISTINCT
  SELECT run_date FROM UNNEST(@run_dates) AS run_date
{% for other in project.reporting if other.name_date %}
  UNION DISTINCT
  SELECT `{{ other.name_date }}` FROM standing_{{ other.name }}
{% endfor %}
),

senders AS (
{{ project_sql(source.files.complete.senders) }}
),

{% endif %}
wanted AS (
  SELECT *, 'REPORTED' AS status FROM standing_{{ source.name }}
{% if source.files.complete %}
  UNION ALL
  SELECT
    {{ fields | names }},
    NULL,
    NULL,
    CASE WHEN LOGICAL_OR(closed) THEN 'CLOSED' WHEN {{ day }} <= @overdue_{{ source.name }} THEN 'MISSING' ELSE 'AWAITED' END
  FROM senders
  WHERE
    {% for name in fields %}`{{ name }}` IS NOT NULL AND {% endfor +%}
    NOT EXISTS (SELECT 1 FROM standing_{{ source.name }} AS standing WHERE {{ same(fields, "standing", "senders") }})
  GROUP BY {{ fields | names }}
{% endif %}
)

{{ differences(silver[table], "wanted", fields or ["status"], columns) }};

{{ apply("changed_" ~ table, silver[table], fields or ["status"], columns) }}

{% if source.name_date %}
{% call mark_dates() %}
    SELECT {{ day }} AS business_date FROM {{ silver[table] if thorough else "changed_" ~ table }}
{% endcall +%}
{% endif %}
{% endfor %}
{% endmacro %}


{#- A check's query: one row a source and pending date, which names the senders that have this status. -#}
{% macro senders_that_are(status) %}
{% for source in project.reporting if source.files.complete %}
{% set sender = source.files.fields | reject("eq", source.name_date) | list %}
{{ "UNION ALL" if not loop.first }}
SELECT
  `{{ source.name_date }}` AS business_date,
  '{{ source.name }}' AS source_table,
  COUNT(*) AS {{ status | lower }},
{% if sender %}
  STRING_AGG(
    CONCAT({% for name in sender %}{{ ", '/', " if not loop.first }}CAST(`{{ name }}` AS STRING){% endfor %}), ', '
    ORDER BY {{ sender | names }}
  ) AS senders
{% else %}
  '{{ source.name }}' AS senders
{% endif %}
FROM {{ silver["reports_" ~ source.name] }}
WHERE `{{ source.name_date }}` IN UNNEST(pending_dates) AND status = '{{ status }}'
GROUP BY 1
{% endfor %}
{% endmacro %}
