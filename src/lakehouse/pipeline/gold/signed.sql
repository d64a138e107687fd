{#- What a signed table shows. `contract` is its contract. -#}
{% from "pipeline/differences.sql" import differences, replace_dates %}

{% macro closed_through(contract) -%}
IFNULL((
  SELECT closed_through FROM {{ ops.closes }} WHERE table_name = '{{ contract.name }}' ORDER BY version DESC LIMIT 1
), DATE '0001-01-01')
{%- endmacro %}


{#- Part of publish.sql, after the computed table is written. `is_built` is a condition on the rows that this build has. -#}
{% macro show_signed(contract, is_built) -%}
{% set shown, versions, adjustments, computed, closed = tables.gold_tables_of(project, contract) %}
{% set columns, day = shown.content | names, contract.date | quoted %}
{% set row_of = "TO_JSON_STRING(STRUCT(" ~ shown.content | fields ~ "))" %}
-- {{ contract.name }} shows its closed rows as they were closed, and the others as they are computed.
CREATE TEMP TABLE {{ shown.changed }} AS
WITH _lh_wanted AS (
  SELECT {{ columns }} FROM {{ closed }} WHERE {{ is_built }}
  UNION ALL
  SELECT {{ columns }} FROM {{ computed }} WHERE {{ is_built }} AND {{ day }} > {{ closed_through(contract) | indent(2) }}
)

{{ differences(shown, shown ~ " WHERE " ~ is_built, "_lh_wanted") }};

IF EXISTS (SELECT 1 FROM {{ shown.changed }}) THEN
  {{ replace_dates(shown) | indent(2) }}
END IF;

-- The versions are compared with the table itself, which may also have changed while it was not signed.
UPDATE {{ versions }}
SET shown_until = CURRENT_TIMESTAMP()
WHERE {{ is_built }} AND shown_until IS NULL AND {{ row_of }} NOT IN (SELECT {{ row_of }} FROM {{ shown }} WHERE {{ is_built }});

INSERT INTO {{ versions }} ({{ columns }}, shown_from)
SELECT {{ columns }}, CURRENT_TIMESTAMP()
FROM {{ shown }}
WHERE {{ is_built }} AND {{ row_of }} NOT IN (SELECT {{ row_of }} FROM {{ versions }} WHERE {{ is_built }} AND shown_until IS NULL);
{% if contract.numbers %}
{% set key = (contract.key + [contract.date]) | unique | list | names %}

-- What is shown and its adjustments must add up to what is computed. On a date that was reopened, that takes them back.
IF EXISTS (SELECT 1 FROM {{ ops.closes }} WHERE table_name = '{{ contract.name }}') THEN
  INSERT INTO {{ adjustments }} ({{ key }}, {{ contract.numbers | names }}, adjusted_at, adjusted_in_run)
  SELECT {{ key }}, {{ contract.numbers | names }}, CURRENT_TIMESTAMP(), @run_id
  FROM (
    SELECT
      {{ key }}
{%- for name in contract.numbers %},
      IFNULL(SUM(_lh_sign * `{{ name }}`), 0) AS `{{ name }}`
{%- if contract.columns[name].type == "FLOAT64" %}, MAX(ABS(`{{ name }}`)) AS `_lh_size_{{ name }}`{% endif %}
{%- endfor +%}
    FROM (
{% for table, sign in {computed: 1, shown: -1, adjustments: -1}.items() %}
      {{ "UNION ALL " if not loop.first }}SELECT {{ key }}, {{ contract.numbers | names }}, {{ sign }} AS _lh_sign FROM {{ table }} WHERE {{ is_built }}
{% endfor %}
    )
    GROUP BY {{ key }}
  )
  -- A sum of floats is never exact.
  WHERE {% for name in contract.numbers %}{{ " OR " if not loop.first }}ABS(`{{ name }}`) > {{ "1e-9 * `_lh_size_" ~ name ~ "`" if contract.columns[name].type == "FLOAT64" else 0 }}{% endfor %};

  SET _lh_adjusted = @@row_count;

  INSERT INTO {{ ops.changes }} (version, run_id, table_name, rows_written, rows_removed, changed_at)
  SELECT _lh_version, @run_id, '{{ adjustments.name }}', _lh_adjusted, 0, CURRENT_TIMESTAMP() FROM UNNEST([1]) WHERE _lh_adjusted > 0;
END IF;
{% endif %}
{%- endmacro %}
