{#- What accept.sql and reread.sql share. `intake` is an Intake of accept.py, and `rows` gives a source's bronze rows. -#}
{% from "pipeline/transaction.sql" import begin with context %}
{% from "pipeline/silver/deliveries.sql" import classify with context %}
{% set on_known_days = "(DATE(arrived_at) IN UNNEST(_lh_known_days) OR arrived_at IS NULL)" %}

{#- Until setup has tried changed rules on the erased records, their values could come back. -#}
{% macro begin_reading(intakes) -%}
{{ begin(needs_setup=true, is_outdated="erased_subjects > 0 AND erasure_rules IS DISTINCT FROM @silver_rules") }}
{%- if intakes | selectattr("entity.erasable") | list +%}

IF EXISTS (SELECT 1 FROM {{ ops.state }} WHERE IFNULL(erased_subjects > (SELECT COUNT(DISTINCT subject) FROM {{ ops.erasures }}), TRUE)) THEN
  SELECT ERROR('The ledger of erasures may have lost orders, so nothing was read. Run `lakehouse setup`.');
END IF;
{%- endif %}
{%- endmacro %}


{#- Only the hashes are read of all history. The records themselves are then compared on the days that have one. -#}
{% macro find_known_days(intake, rows, more_ids="") -%}
SET _lh_known_days = ARRAY(
  SELECT DISTINCT DATE(arrived_at)
  FROM (
    SELECT record_hash, arrived_at FROM {{ intake.records }}
    UNION ALL
    SELECT {{ "record_id" | short_hash }}, arrived_at FROM {{ intake.rejects }}
  )
  WHERE arrived_at IS NOT NULL AND (record_hash IS NULL OR record_hash IN (
    SELECT {{ "_lh_id" | short_hash }}
    FROM (
{% for deliveries in intake.sources %}
      {{ "UNION ALL " if not loop.first }}SELECT {{ deliveries.record_id | indent(6) }} AS _lh_id
      FROM {{ rows(deliveries) | indent(6) }}
{% endfor %}
{% if more_ids %}
      UNION ALL {{ more_ids }}
{% endif %}
    )
  ))
);
{%- endmacro %}


{#- A source's deliveries with their faults. A relaxed rule does not bring back what was resolved or dismissed. -#}
{% macro judged(intake, deliveries, rows) -%}
{% set source = deliveries.source %}
SELECT _lh_row.* REPLACE (
  IF(
    _lh_faults = '' AND raw_record IS NOT NULL
    -- To dismiss a delivery for its arrival time says nothing against another of the same record.
    AND NOT IFNULL(_lh_is_spared OR _lh_is_of_arrival AND arrived_at IS DISTINCT FROM _lh_decided_at, FALSE)
{% if not deliveries.id_has_all_content %}
    -- A corrected delivery has the same id.
    AND {{ deliveries.content }} = _lh_decided_content
{% endif %}
    , '{{ decided_earlier }} ', _lh_faults
  ) AS _lh_faults
)
FROM (
{% call classify(deliveries) %}{{ rows(deliveries) }}{% endcall +%}
) AS _lh_row
LEFT JOIN (
  SELECT
    record_id AS _lh_decided_id,
    arrived_at AS _lh_decided_at,
{% if deliveries.id_has_all_content %}
    quarantine_status = 'DISMISSED' AND record_id IN (SELECT record_id FROM {{ intake.records }} WHERE {{ on_known_days }}) AS _lh_is_spared,
{% else %}
    FALSE AS _lh_is_spared,
    {{ deliveries.content }} AS _lh_decided_content,
{% endif %}
    quarantine_status = 'DISMISSED' AND NOT EXISTS (
      SELECT 1 FROM UNNEST(quarantine_reasons) AS _lh_reason WHERE _lh_reason NOT IN UNNEST({{ arrival_reasons(intake.entity) | literals }})
    ) AS _lh_is_of_arrival
  FROM {{ intake.rejects }}
  WHERE {{ on_known_days }} AND quarantine_status != 'OPEN'
  QUALIFY ROW_NUMBER() OVER (PARTITION BY record_id ORDER BY arrived_at) = 1
) ON record_id = _lh_decided_id
{%- endmacro %}


{#- The columns of a delivery that was just parsed, as `ranked` takes them. -#}
{% macro columns_of(intake) -%}
record_id, source_table, arrived_at, record_hash, {{ intake.entity.given | names }}, raw_record, _lh_faults, _lh_checksum, _lh_copies, FALSE AS _lh_is_stored
{%- endmacro %}


{#- The stored records and rejects that meet a condition, with those columns. -#}
{% macro stored(intake, condition) -%}
SELECT
  record_id, source_table, arrived_at, {{ "record_id" | short_hash }} AS record_hash, {{ intake.entity.given | names }}, raw_record, _lh_faults,
  0 AS _lh_checksum, CAST(NULL AS INT64) AS _lh_copies, TRUE AS _lh_is_stored
FROM (
  SELECT record_id, source_table, arrived_at, {{ intake.entity.given | names }}, CAST(NULL AS STRING) AS raw_record, '' AS _lh_faults
  FROM {{ intake.records }}
  WHERE {{ condition }}
  UNION ALL
  SELECT record_id, source_table, arrived_at, {{ intake.entity.given | names }}, raw_record, CONCAT(ARRAY_TO_STRING(quarantine_reasons, ' '), ' ')
  FROM {{ intake.rejects }}
  WHERE {{ condition }}
)
{%- endmacro %}


{#- Of a record's valid deliveries in the caller's query one is kept, and likewise of its rejected ones. -#}
{% macro ranked(intake) -%}
{% set has_variants %}source_table IN UNNEST({{ intake.with_variants | literals }}) AND _lh_faults = ''{% endset %}
SELECT
  *,
  ROW_NUMBER() OVER _lh_deliveries = 1 AS _lh_is_kept,
  arrived_at IS DISTINCT FROM FIRST_VALUE(arrived_at) OVER _lh_deliveries AS _lh_is_apart,
{% if intake.with_variants %}
  _lh_variant IS DISTINCT FROM FIRST_VALUE(_lh_variant) OVER _lh_deliveries AS _lh_differs
{% else %}
  FALSE AS _lh_differs
{% endif %}
FROM (
  SELECT *{% if intake.with_variants %}, IF({{ has_variants }}, SHA256({{ intake.content }}), NULL) AS _lh_variant{% endif +%}
  FROM (
{{ caller() | trim("\n") }}
  )
)
WINDOW _lh_deliveries AS (
  PARTITION BY record_hash, record_id, _lh_faults = ''
  ORDER BY
    arrived_at IS NULL,
{% if intake.with_variants and intake.entity.ties == "last_delivery" %}
    IF({{ has_variants }}, arrived_at, NULL) DESC,
{% endif %}
    arrived_at, {{ "_lh_variant DESC, " if intake.with_variants }}raw_record, _lh_is_stored DESC
)
{%- endmacro %}


{#- The rejects to keep, each with what people have decided about it. -#}
{% macro kept_rejects(intake) -%}
{% set erasure = intake.sources[0].erasure if intake.entity.erasable %}
SELECT *
{%- if erasure %} REPLACE (
{% for name, value in erasure.of_rejects(erasure.persons, "_lh_is_erased").items() %}
  {{ value }} AS {{ name }}{{ "," if not loop.last }}
{% endfor %}
)
{%- endif %}, SPLIT(TRIM(_lh_faults), ' ') AS quarantine_reasons, IFNULL(_lh_decision, 'OPEN') AS quarantine_status
FROM {{ intake.ranked }}
LEFT JOIN (
  SELECT record_id, quarantine_status AS _lh_decision{{ ", is_erased AS _lh_is_erased" if erasure }}
  FROM {{ ops.resolutions }}
  QUALIFY ROW_NUMBER() OVER (PARTITION BY record_id ORDER BY decided_at DESC) = 1
) USING (record_id)
WHERE _lh_is_kept AND _lh_faults != ''
{%- endmacro %}


{% macro repeats_in(intake) -%}
SELECT DISTINCT source_table, record_id, arrived_at, _lh_faults = '' AS is_valid, _lh_differs AS differs
FROM {{ intake.ranked }}
WHERE (_lh_is_apart OR _lh_differs) AND arrived_at IS NOT NULL
{%- endmacro %}


{#- For each source and day, the rows that the source's SELECT gave beyond one for each delivery. -#}
{% macro doubled_in(intake) -%}
SELECT source_table, IFNULL(DATE(arrived_at), {{ no_day }}) AS arrival_date, COUNT(*) - MAX(_lh_copies) AS doubled_rows
FROM {{ intake.ranked }}
WHERE _lh_copies IS NOT NULL
GROUP BY 1, 2, record_hash
HAVING COUNT(*) > MAX(_lh_copies)
{%- endmacro %}
