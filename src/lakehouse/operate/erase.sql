{#- A merge that first adds to the ledger of erasures, and then erases the copies. The names come from erase_statements.py. -#}
{% from "pipeline/transaction.sql" import begin, mark_whole_tables with context %}
{% from "operate/erase_values.sql" import declare_values, find_values, json_string with context %}
{#- JSON text, with null for each value of the person's and for each string that mentions one. -#}
{% macro redacted(json) -%}
IF({{ json }} IS NULL, NULL, ARRAY_TO_STRING(ARRAY(
      SELECT IF(STARTS_WITH(_lh_part, '"') AND NOT ENDS_WITH(_lh_part, ':') AND {{ mentions("_lh_part") }}, 'null', _lh_part)
      FROM UNNEST(REGEXP_EXTRACT_ALL(IFNULL(REGEXP_REPLACE({{ json }}, _lh_members, r'\1:null\2'), {{ json }}), r'{{ json_string }}|[^"]+')) AS _lh_part WITH OFFSET AS _lh_at
      ORDER BY _lh_at
    ), ''))
{%- endmacro %}
{% macro needs_redaction(json) -%}
REGEXP_CONTAINS({{ json }}, _lh_members) OR {{ mentions(json) }}
{%- endmacro %}
{% include "pipeline/silver/merge_variables.sql" +%}
{{ declare_values() }}
DECLARE _lh_pending ARRAY<DATE>;
{{ begin() }}

{{ find_values() }}

IF EXISTS (SELECT 1 FROM {{ staged }} WHERE {{ mentions("JSON_QUERY(_lh_text, '$.reason')") }}) THEN
  SELECT ERROR('The reason is kept, so it must not have a value that is erased. Leave that out.');
END IF;

-- If silver was built by other rules than these, setup must see whether the order holds under these too.
UPDATE {{ ops.state }}
SET
  erasure_rules = IF(
    (erased_subjects = 0 OR erasure_rules = @silver_rules) AND NOT EXISTS (
      SELECT 1
      FROM {{ ops.accounting }}
      WHERE source_table IN UNNEST({{ project.sources | literals }}) AND CONCAT(source_table, ' ', IFNULL(rules, '')) NOT IN UNNEST(@source_rules)
    ),
    @silver_rules, 'mixed'
  ),
  erasable_columns = ARRAY(SELECT DISTINCT entry FROM UNNEST(ARRAY_CONCAT(IFNULL(erasable_columns, ARRAY<STRING>[]), IFNULL(@erasable_columns, ARRAY<STRING>[]))) AS entry),
  erased_subjects = erased_subjects + (
    SELECT COUNT(*) FROM ({{ subjects }} EXCEPT DISTINCT SELECT subject FROM {{ ops.erasures }})
  )
WHERE TRUE;

INSERT INTO {{ ops.erasures }} (column_name, subject, person, reason, erased_at)
SELECT @erased_column, _lh_subject, @person, JSON_VALUE(_lh_text, '$.reason'), CURRENT_TIMESTAMP()
FROM {{ staged }}
CROSS JOIN UNNEST(_lh_ordered) AS _lh_subject;

-- A build that is under way has the values, and must not be published.
DELETE FROM {{ ops.builds }} WHERE published_in IS NULL;

-- These ledgers may have a value from before its column was erasable, or under another name.
IF _lh_has_values THEN
  UPDATE {{ ops.verdicts }}
  SET examples = ARRAY(
    SELECT {{ redacted("_lh_example") }}
    FROM UNNEST(examples) AS _lh_example WITH OFFSET AS _lh_place
    ORDER BY _lh_place
  )
  WHERE {{ needs_redaction("ARRAY_TO_STRING(examples, ' ')") }};

  UPDATE {{ ops.lines }}
  SET
    line_before = {{ redacted("line_before") }},
    line_after = {{ redacted("line_after") }}
  WHERE {{ needs_redaction("ARRAY_TO_STRING([line_before, line_after], ' ')") }};
END IF;

{% include "pipeline/silver/merge_steps.sql" %}
-- Erase the copies. A date that is current has none, unless its table is signed. One that is held may not be published for a long time.

SET _lh_pending = ARRAY(SELECT business_date FROM {{ ops.dates }} WHERE state != 'CURRENT');

{% for table in copies_elsewhere %}
{% set is_whole = table.gold and table.gold.name in plan.whole_tables %}
{% set has_any %}{% if table.gold and not (is_whole or table.gold.signed) %}{{ table.gold.date | quoted }} IN UNNEST(_lh_pending) AND {% endif %}({{ table.has_any }}){% endset %}
IF EXISTS (SELECT 1 FROM {{ table }} WHERE {{ has_any }}) THEN
  UPDATE {{ table }}
  SET
{% for name, condition in table.cells.items() %}
    {{ name }} = IF({{ condition }}, NULL, {{ name }}){{ "," if not loop.last }}
{% endfor %}
  WHERE {{ has_any }};
{{ mark_whole_tables([table.gold.name] if is_whole else []) -}}
END IF;

{% endfor %}
COMMIT TRANSACTION;
