{#- Records files and moves their staged rows to bronze. A generation that is loaded already is left out of both. -#}
{% from "macros.sql" import take_turn, stop_if, same %}
{% from "values.sql" import clean %}
{% set file_key = ["source_file", "source_generation"] %}
{% set given = columns_of("ops", "files") | rejectattr("name", "in", ["reading_rules", "recorded_at"]) | list %}
DECLARE turn INT64;

{{ take_turn() }}

CREATE TEMP TABLE new_files AS
SELECT *
FROM (
  SELECT
    {% for column in given %}
    CAST(JSON_VALUE(entry, '$.{{ column.name }}') AS {{ column.type }}) AS `{{ column.name }}`{{ "," if not loop.last }}
    {% endfor %}
  FROM UNNEST(@files) AS entry
) AS offered
WHERE NOT EXISTS (
  SELECT 1 FROM {{ ops.files }} AS known WHERE known.state = 'LOADED' AND {{ same(file_key, "known", "offered") }}
);

{{ stop_if("NOT EXISTS (SELECT 1 FROM new_files)") }}

{% if table %}
{% set columns = columns_of("bronze", table.name) %}
{% set new_rows %}
{{ staging }} AS staged
INNER JOIN (SELECT source_file, source_generation FROM new_files) AS wanted ON {{ same(file_key, "staged", "wanted") }}
{%- endset %}
ASSERT (SELECT COUNT(*) FROM {{ new_rows }}) = (SELECT SUM(row_count) FROM new_files)
AS 'The load job did not stage every row that was read, so nothing was loaded. Load the files again.';

{% if table.name in project.references %}
{% macro key_of(alias, name) %}{{ clean(alias ~ ".`" ~ name ~ "`", table.columns[name]) }}{% endmacro %}
DELETE FROM {{ bronze[table.name] }} AS stored
WHERE EXISTS (
  SELECT 1
  FROM {{ new_rows }}
  WHERE {% for name in table.key %}{{ " AND " if not loop.first }}{{ key_of("stored", name) }} = {{ key_of("staged", name) }}{% endfor +%}
);

{% endif %}
INSERT INTO {{ bronze[table.name] }} ({{ columns | names }})
SELECT {{ columns | names("staged.") }}
FROM {{ new_rows }}
{%- if table.name in project.references +%}
QUALIFY ROW_NUMBER() OVER (
  PARTITION BY {% for name in table.key %}{{ ", " if not loop.first }}{{ key_of("staged", name) }}{% endfor +%}
  ORDER BY staged.source_generation DESC, staged.source_line DESC
) = 1
{%- endif %};

{% endif %}
-- A file that was refused or ignored under earlier settings.
DELETE FROM {{ ops.files }} AS known
WHERE EXISTS (SELECT 1 FROM new_files WHERE {{ same(file_key, "known", "new_files") }});

INSERT INTO {{ ops.files }} ({{ given | names }}, reading_rules, recorded_at)
SELECT {{ given | names }}, @reading_rules, CURRENT_TIMESTAMP() FROM new_files;

COMMIT TRANSACTION;
