{#-
  Copies the references, recomputes the current state of each touched key from all its records, and marks the dates
  that changed. A `thorough` run recomputes every key, marks every date, and ends a full refresh.
-#}
{% from "macros.sql" import take_turn, stop_if, same, differences, apply, note_changes, mark_dates %}
{% from "values.sql" import clean %}
{% from "files/reports.sql" import find_standing_files, reports_unchanged, replaced_keys, only_standing, update_reports %}
{% set stateful = project.entities.values() | selectattr("table") | list %}
{% set changes = {} %}
DECLARE turn INT64;
DECLARE record_days ARRAY<DATE>;
DECLARE old_dates ARRAY<DATE>;

{{ take_turn(writes_silver=true) }}

{% for reference in project.references.values() %}
CREATE TEMP TABLE changed_{{ reference.name }} AS
WITH cleaned AS (
  SELECT *
  FROM (
    SELECT DISTINCT
      {% for name, column in reference.given.items() %}
      {{ clean("`" ~ name ~ "`", column) }} AS `{{ name }}`{{ "," if not loop.last }}
      {% endfor %}
    FROM {{ bronze[reference.name] }}
  )
  WHERE {% for name in reference.key %}{{ " AND " if not loop.first }}`{{ name }}` IS NOT NULL{% endfor +%}
),

wanted AS (
{% if reference.select %}
{{ project_sql(reference.select) }}
{% else %}
  SELECT *
  FROM cleaned
  QUALIFY ROW_NUMBER() OVER (
    PARTITION BY {{ reference.key | names }}
    ORDER BY {% for name in reference.given %}`{{ name }}` IS NULL, `{{ name }}`{{ ", " if not loop.last }}{% endfor +%}
  ) = 1
{% endif %}
)

{{ differences(silver[reference.name], "wanted", reference.key, columns_of("silver", reference.name)) }};

{% endfor %}
{{ find_standing_files() }}
{%- if not thorough %}
{% set nothing_to_do %}
{% for name in project.entities %}{{ " AND " if not loop.first }}NOT EXISTS (SELECT 1 FROM {{ ops["touched_" ~ name] }})
{% endfor %}
{% for name in project.references %}  AND NOT EXISTS (SELECT 1 FROM changed_{{ name }})
{% endfor %}
{{ reports_unchanged() }}
{%- endset %}
{{ stop_if(nothing_to_do) }}
{% endif %}

{% for reference in project.references.values() %}
{{ apply("changed_" ~ reference.name, silver[reference.name], reference.key, columns_of("silver", reference.name)) }}
{% do changes.update({reference.name: "changed_" ~ reference.name}) %}

{% endfor %}
{% for entity in stateful %}
{% set records = silver["records_" ~ entity.name] %}
{% set columns = columns_of("silver", entity.table, without=entity.updated_at) %}
{% set touched = "" if thorough else " INNER JOIN keys_" ~ entity.name ~ " USING (" ~ entity.key | names ~ ")" %}
{% set day = entity.date and not thorough and "`" ~ entity.date ~ "`" %}
{% if not thorough %}
CREATE TEMP TABLE keys_{{ entity.name }} AS
SELECT DISTINCT {{ entity.key | names }} FROM {{ ops["touched_" ~ entity.name] }}
{%- for name, link in entity.follows.items() +%}
{% set leader = project.contracts[name] %}
{% set moved = ops["touched_" ~ name] if name in project.entities and not leader.table else "changed_" ~ name %}
UNION DISTINCT
{% if link == entity.key %}
SELECT {{ leader.key | names }} FROM {{ moved }}
{%- else %}
SELECT {{ entity.key | names }}
FROM {{ records }} AS follower
WHERE EXISTS (SELECT 1 FROM {{ moved }} AS leader WHERE {{ same(link, "follower", "leader", leader.key) }})
{%- endif %}
{%- endfor %}{{ replaced_keys(entity) }};

-- Find the keys' partitions first, so that the other columns are read only there.
SET record_days = ARRAY(SELECT DISTINCT DATE(arrived_at) FROM {{ records }}{{ touched }} WHERE arrived_at IS NOT NULL);
{% if day %}
SET old_dates = ARRAY(SELECT DISTINCT {{ day }} FROM {{ silver[entity.table] }}{{ touched }} WHERE {{ day }} IS NOT NULL);
{% endif %}

{% endif %}
CREATE TEMP TABLE changed_{{ entity.name }} AS
WITH records AS (
  SELECT {{ columns_of("silver", "records_" ~ entity.name, without="record_hash") | names }}
  FROM {{ records }}{{ touched }}{{ only_standing(entity) }}
{% if not thorough %}
  WHERE DATE(arrived_at) IN UNNEST(record_days)
{% endif %}
),

winners AS (
  SELECT *
  FROM records
  QUALIFY ROW_NUMBER() OVER (
    PARTITION BY {{ entity.key | names }}
    ORDER BY {% for term in entity.order_by %}{{ project_text(term, entity.name) }}, {% endfor %}arrived_at DESC, record_id DESC
  ) = 1
),

wanted AS (
{{ project_sql(entity.select) if entity.select else "  SELECT * FROM winners" }}
)

{% set on_their_dates = " WHERE " ~ day ~ " IN UNNEST(old_dates) OR " ~ day ~ " IS NULL" if day else "" %}
{{ differences(silver[entity.table] ~ touched ~ on_their_dates, "wanted", entity.key, columns) }};

{{ apply("changed_" ~ entity.name, silver[entity.table], entity.key, columns, entity.updated_at, entity.date) }}
{% do changes.update({entity.table: "changed_" ~ entity.name}) %}
{% if thorough %}

-- No key matches NULL, so the MERGE cannot remove such a row.
DELETE FROM {{ silver[entity.table] }}
WHERE {% for name in entity.key %}{{ " OR " if not loop.first }}`{{ name }}` IS NULL{% endfor %};
{% endif %}

{% endfor %}
{% for name in project.entities %}
DELETE FROM {{ ops["touched_" ~ name] }} WHERE TRUE;
{% endfor %}

{% call mark_dates() %}
    SELECT business_date FROM {{ ops.dates }} WHERE {{ "TRUE" if thorough else "FALSE" }}
{%- for contract in project.references.values() | list + stateful if not contract.dates_using and not contract["date"] | default %} OR EXISTS (SELECT 1 FROM changed_{{ contract.name }}){% endfor +%}
{% for entity in stateful if entity.date %}
    UNION ALL
    SELECT `{{ entity.date }}` FROM {{ silver[entity.table] if thorough else "changed_" ~ entity.name }}
{% endfor %}
{% for gold_table in project.gold.values() if gold_table.date and thorough %}
    UNION ALL
    SELECT `{{ gold_table.date }}` FROM {{ gold[gold_table.name] }}
{% endfor %}
{% for contract in project.references.values() | list + stateful if contract.dates_using %}
    UNION ALL
    SELECT business_date FROM (
      WITH changed AS (SELECT * FROM changed_{{ contract.name }})

      SELECT business_date FROM (
{{ project_sql(contract.dates_using) }}
      )
    )
{% endfor %}
{% endcall %}

{{ update_reports(changes, thorough) }}
{%- if changes %}
{{ note_changes(changes) }}
{% endif %}
{% if thorough %}

UPDATE {{ ops.state }}
SET refreshing = FALSE
WHERE NOT EXISTS (SELECT 1 FROM {{ ops.accounting }} WHERE stale);
{% endif %}

COMMIT TRANSACTION;
