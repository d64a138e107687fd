{#- Opens the dates after @through, and makes them pending, so that the next publication restates them. -#}
{% from "pipeline/transaction.sql" import begin, mark_dates, mark_whole_tables with context %}
{{ begin() }}

-- A table that has left the project keeps its closed rows, so it stays closed.
CREATE TEMP TABLE reopened AS
SELECT *
FROM ({% include "pipeline/gold/closed_tables.sql" +%})
WHERE closed_through > @through AND table_name IN UNNEST({{ project.gold | literals }});

{% for contract in project.gold.values() if contract.signed %}
{% set closed = tables.closed_table(project, contract) %}
INSERT INTO {{ ops.changes }} (version, run_id, table_name, rows_written, rows_removed, changed_at)
SELECT _lh_version, 'reopen', '{{ closed.name }}', 0, COUNT(*), CURRENT_TIMESTAMP() FROM {{ closed }} WHERE `{{ contract.date }}` > @through;

DELETE FROM {{ closed }} WHERE `{{ contract.date }}` > @through;

{% endfor %}
-- A table is not closed at all once none of its dates is. An earlier close stands, though, even of a month with no rows.
INSERT INTO {{ ops.closes }} (table_name, date_column, action, closed_through, person, reason, version, ordered_at)
SELECT
  table_name, date_column, 'reopen',
  IF(
    CASE table_name
      WHEN '' THEN FALSE
{% for contract in project.gold.values() if contract.signed %}
      WHEN '{{ contract.name }}' THEN EXISTS (SELECT 1 FROM {{ tables.closed_table(project, contract) }})
{% endfor %}
    END OR EXISTS (SELECT 1 FROM {{ ops.dates }} WHERE business_date <= @through)
    OR table_name IN (SELECT table_name FROM {{ ops.closes }} WHERE action = 'close' AND closed_through <= @through),
    @through, NULL
  ),
  @person, @reason, _lh_version, CURRENT_TIMESTAMP()
FROM reopened;

{% call mark_dates() %}
    SELECT business_date FROM {{ ops.dates }} WHERE business_date > @through AND business_date <= (SELECT MAX(closed_through) FROM reopened)
{% endcall %}
{{ mark_whole_tables(project.gold | list, "table_name IN (SELECT table_name FROM reopened INTERSECT DISTINCT SELECT table_name FROM " ~ ops.whole_tables ~ ")") }}
COMMIT TRANSACTION;
