{#- What an order to erase is about. `staged` has the order as JSON, and `erasures` concern that order alone. -#}
{% macro declare_values() -%}
DECLARE _lh_ordered ARRAY<STRING>;
DECLARE _lh_has_values BOOL;
DECLARE _lh_members STRING;
DECLARE _lh_values ARRAY<STRING>;
DECLARE _lh_unshared ARRAY<STRING>;
{%- endmacro %}


{#- The pattern for a string in JSON. It takes the colon after a member's name too, and a string that was cut short. -#}
{% set json_string = '"(?:[^"\\\\]|\\\\.)*"?:?' %}


{#- Each erasable value as JSON, of the person or of everyone else. A fixed row is not someone else's: its fix tells. -#}
{% macro stored_values(is_theirs) -%}
{% for erasure in ordered %}
{% for table in (tables.records_table(project, erasure.entity), tables.quarantine_table(project, erasure.entity)) %}
{% set is_unfixed = "" if loop.first else " AND quarantine_status != 'RESOLVED'" %}
{% for column, by in erasure.columns.items() if by == erased_column %}
    SELECT TO_JSON_STRING({{ column | quoted }}) AS _lh_json, {{ "TRUE" if has_text(column.data_type) else "FALSE" }} AS _lh_is_text FROM {{ table }}
    WHERE {% if is_theirs %}{{ erasure.is_erased(by) }}{% else %}{{ by | quoted }} IS NOT NULL AND NOT {{ erasure.is_erased(by) }}{{ is_unfixed }}{% endif +%}
    UNION ALL
{% endfor %}
{% endfor %}
{% endfor %}
    SELECT 'null', FALSE
{%- endmacro %}


{% macro find_values() -%}
-- The subjects of the order, hashed as pipeline/silver/erasure.py does.
SET _lh_ordered = ARRAY(
  SELECT TO_HEX(SHA256(CONCAT(LOWER(@erased_column), ' ', _lh_value)))
  FROM {{ staged }}
  CROSS JOIN UNNEST(JSON_VALUE_ARRAY(_lh_text, '$.spellings')) AS _lh_value
);

CREATE TEMP TABLE _lh_theirs AS
SELECT DISTINCT *
FROM (
{{ stored_values(true) }}
)
WHERE _lh_json NOT IN ('null', '[]');

SET _lh_has_values = EXISTS (SELECT 1 FROM _lh_theirs);

-- This pattern finds a short value in JSON, under the name of an erasable column.
SET _lh_members = (
  SELECT CONCAT('("(?i:{{ erasable | join("|") }})"):(?:', STRING_AGG(REGEXP_REPLACE(_lh_json, r'([^\w[:^ascii:]])', r'\\\1'), '|'), ')([,}])')
  FROM _lh_theirs
  WHERE LENGTH(_lh_json) < 100
);

-- These find the person's texts anywhere. The first words of a long one are enough.
SET _lh_values = ARRAY(
  SELECT DISTINCT _lh_value
  FROM (
    SELECT REGEXP_EXTRACT({{ words("_lh_string") }}, r'^.{2,300} ') AS _lh_value
    FROM _lh_theirs
    CROSS JOIN UNNEST(REGEXP_EXTRACT_ALL(_lh_json, r'{{ json_string }}')) AS _lh_string
    WHERE _lh_is_text AND NOT ENDS_WITH(_lh_string, ':')
  )
  WHERE _lh_value IS NOT NULL
);

-- A text that someone else has too, such as a city, is not the person's wherever it stands.
SET _lh_unshared = ARRAY(
  SELECT _lh_value FROM UNNEST(_lh_values) AS _lh_value
  EXCEPT DISTINCT
  SELECT _lh_value
  FROM (
{{ stored_values(false) }}
  )
  CROSS JOIN UNNEST(_lh_values) AS _lh_value
  WHERE _lh_is_text AND STRPOS({{ words("_lh_json") }}, _lh_value) > 0
);

DROP TABLE _lh_theirs;
{%- endmacro %}
