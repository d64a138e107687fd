{#- Part of merge.sql: what the plan says that the changes reach. `changes` has each table's changed rows, by its name. -#}
{% from "pipeline/routes.sql" import follow with context %}
{% from "pipeline/transaction.sql" import mark_dates with context %}

{% macro any_changed(tables) -%}
{% for table in tables | unique %}{{ " OR " if not loop.first }}EXISTS (SELECT 1 FROM {{ changes[table] }}){% else %}FALSE{% endfor %}
{%- endmacro %}


{#- A row that gives no date fails the audit, so it takes the latest date, to bring a build about. -#}
{% macro _dates_reached(routes) -%}
SELECT business_date FROM {{ ops.dates }} WHERE {{ any_changed(routes | selectattr("reaches_all") | map(attribute="table")) }}
{% if routes | rejectattr("reaches_all") | list %}
UNION ALL
SELECT IFNULL(_lh_1, (SELECT MAX(business_date) FROM {{ ops.dates }}))
FROM (
{% for route in routes if not route.reaches_all %}
{% if not loop.first %}
  UNION ALL
{% endif %}
  {{ follow(route, changes[route.table]) | indent(2) }}
{% endfor %}
)
{% endif %}
{%- endmacro %}


{#- The dates that have lost a row from which one of these hops starts. -#}
{% macro _dates_with_losses(hops) -%}
SELECT ARRAY_AGG(DISTINCT _lh_day IGNORE NULLS) AS _lh_days
FROM (
{% for hop in hops %}
{% if not loop.first %}
  UNION ALL
{% endif %}
  SELECT _lh_day
  FROM (
    SELECT _lh_row._lh_is_new, {{ hop.matching[0] }} AS _lh_day, TO_JSON_STRING(STRUCT({{ hop.gives | join(", ") or "TRUE" }})) AS _lh_link
    FROM {{ changes[hop.table] }} AS _lh_row{% for array, alias in hop.arrays %} CROSS JOIN UNNEST({{ array }}) AS {{ alias }}{% endfor +%}
  )
  GROUP BY _lh_day, _lh_link
  HAVING NOT LOGICAL_OR(_lh_is_new)
{% endfor %}
)
{%- endmacro %}


{#-
  Makes pending the dates that these routes, and the `dates_using` of these tables, reach.
  A hold follows the rows that a date has, by `held_hops`. One that it has lost leads nowhere, so each date that this merge
  has reached, in this statement or an earlier one, is tied to it.
-#}
{% macro mark_reached(routes, by_select=[], held_hops=[]) -%}
{% if routes or by_select or held_hops %}
{% call mark_dates(tied_to=_dates_with_losses(held_hops) if held_hops else "") %}
    {{ _dates_reached(routes) | trim | indent(4) }}
{% for each in by_select %}
    UNION ALL
    SELECT business_date FROM (
      WITH changed AS (SELECT * FROM {{ each.table.changed }})

      SELECT business_date FROM (
{{ project_sql(each.contract.dates_using) }}
      )
    )
{% endfor %}
{% if held_hops %}
    UNION ALL
    SELECT business_date FROM {{ ops.dates }} WHERE version = _lh_version AND NOT only_compared
{% endif %}
{% endcall %}
{% endif %}
{% endmacro %}
