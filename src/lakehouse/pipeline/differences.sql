{#-
  A step compares the rows that a table has with those that it should have, and writes only what differs.
  `table` is a Table of schema/tables.py, and `table.changed` is the temporary table of its differences.
-#}

{#- A query for all stored (NOT is_new) and wanted (is_new) rows of each key in which the two sides differ. -#}
{% macro differences(table, stored, wanted) -%}
{% set compared %}
  SELECT *, SUM(IF(_lh_is_new, 1, -1)) OVER (PARTITION BY {{ table.content | comparable }}) != 0 AS _lh_differs
  FROM (
    SELECT FALSE AS _lh_is_new, {{ table.content | names }}
    FROM {{ stored }}
    UNION ALL
    SELECT TRUE AS _lh_is_new, {{ table.content | names }}
    FROM {{ wanted }}
  )
{%- endset %}
SELECT *
FROM (
{% if table.replaced_by %}
{{ compared }}
)
QUALIFY LOGICAL_OR(_lh_differs) OVER (PARTITION BY {{ table.replaced_by | names }})
{%- else %}
  -- The table is replaced whole. A window without a partition would send all its rows to one worker.
  WITH _lh_compared AS (
  {{ compared | indent(2) }}
  )

  SELECT * FROM _lh_compared WHERE EXISTS (SELECT 1 FROM _lh_compared WHERE _lh_differs)
)
{%- endif %}
{%- endmacro %}


{% macro insert_new(table) -%}
INSERT INTO {{ table }} ({{ table.content | names }}{{ ", " ~ table.stamp | quoted if table.stamp }})
SELECT {{ table.content | names }}{{ ", CURRENT_TIMESTAMP()" if table.stamp }}
FROM {{ table.changed }}
WHERE _lh_is_new;
{%- endmacro %}


{#- Replaces the dates that differ, or all of a table that has none, in one statement. -#}
{% macro replace_dates(table) -%}
{% set day = table.partition_by %}
{% if day %}
SET _lh_old_dates = ARRAY(SELECT DISTINCT `{{ day }}` FROM {{ table.changed }} WHERE `{{ day }}` IS NOT NULL);

{% endif %}
MERGE {{ table }} AS _lh_stored
USING (SELECT * FROM {{ table.changed }} WHERE _lh_is_new) AS _lh_changed
ON FALSE
WHEN NOT MATCHED BY SOURCE{% if day %} AND (_lh_stored.`{{ day }}` IN UNNEST(_lh_old_dates) OR _lh_stored.`{{ day }}` IS NULL){% endif %} THEN DELETE
WHEN NOT MATCHED THEN
  {{ insert_changed(table) | indent(2) }};
{%- endmacro %}


{#- What a MERGE does with a wanted row of `_lh_changed`. -#}
{% macro insert_changed(table) -%}
INSERT ({{ table.content | names }}{{ ", " ~ table.stamp | quoted if table.stamp }})
VALUES ({{ table.content | names("_lh_changed.") }}{{ ", CURRENT_TIMESTAMP()" if table.stamp }})
{%- endmacro %}


{#- Deletes the stored rows and inserts the wanted ones. A dated table is read only in the partitions that change. -#}
{% macro apply(table) -%}
IF EXISTS (SELECT 1 FROM {{ table.changed }}) THEN
{% if table.partition_by %}
  SET _lh_old_dates = (
    SELECT IF(
      COUNT(DISTINCT `{{ table.partition_by }}`) > 4000,
      ERROR('More than 4,000 dates of {{ table.name }} would change, which BigQuery refuses. If they are stray, add a rule that bounds the date.'),
      ARRAY_AGG(DISTINCT IF(_lh_is_new, NULL, `{{ table.partition_by }}`) IGNORE NULLS)
    )
    FROM {{ table.changed }}
  );

{% endif %}
  MERGE {{ table }} AS _lh_stored
  USING (
    SELECT * FROM {{ table.changed }} WHERE _lh_is_new
    UNION ALL
    SELECT * FROM {{ table.changed }} WHERE NOT _lh_is_new QUALIFY ROW_NUMBER() OVER (PARTITION BY {{ table.replaced_by | names }}) = 1
  ) AS _lh_changed
  ON {{ same(table.replaced_by, "_lh_stored", "_lh_changed") }} AND NOT _lh_changed._lh_is_new
{% if table.partition_by %}
    AND (_lh_stored.`{{ table.partition_by }}` IN UNNEST(_lh_old_dates) OR _lh_stored.`{{ table.partition_by }}` IS NULL)
{% endif %}
  WHEN MATCHED THEN DELETE
  WHEN NOT MATCHED AND _lh_changed._lh_is_new THEN
    {{ insert_changed(table) | indent(4) }};
END IF;
{%- endmacro %}
