{#-
  A quarantined row may name its person wrongly, or not at all. Its fix then says whose values it has. The ledger
  of resolutions links the two, since bronze may expire, and keeps what was found, since accept reads few of its days.
-#}
{% from "pipeline/silver/deliveries.sql" import classify with context %}

{#-
  The ids of the quarantined records whose fixes name a person of this erasure. A fix that is not yet accepted, or whose
  link the ledger lacks, is found among these bronze rows.
-#}
{% macro originals_of(erasure, deliveries, rows) -%}
{% set is_erased %}{% for person in erasure.persons %}{{ " OR " if not loop.first }}{{ erasure.is_erased(person) }}{% endfor %}{% endset %}
SELECT _lh_replay_of
FROM (
{% call classify(deliveries, erases=false) %}{{ rows }} WHERE replay_of IS NOT NULL{% endcall +%}
)
WHERE {{ is_erased }}
UNION ALL
SELECT record_id
FROM {{ ops.resolutions }}
WHERE fix_id IN (SELECT record_id FROM {{ erasure.records }} WHERE {{ is_erased }})
{%- endmacro %}


{% macro erase_originals(deliveries, rejects, rows) -%}
{% set erasure = deliveries.erasure %}
IF EXISTS (SELECT 1 FROM {{ ops.erasures }}) AND EXISTS (SELECT 1 FROM {{ ops.resolutions }} WHERE quarantine_status = 'RESOLVED') THEN
  CREATE TEMP TABLE _lh_originals AS
  {{ originals_of(erasure, deliveries, rows) }};

  UPDATE {{ ops.resolutions }} SET is_erased = TRUE WHERE record_id IN (SELECT _lh_replay_of FROM _lh_originals);

  UPDATE {{ rejects }}
  SET
{% for name, value in erasure.of_rejects(erasure.persons, "TRUE").items() %}
    {{ name }} = {{ value }}{{ "," if not loop.last }}
{% endfor %}
  WHERE record_id IN (SELECT _lh_replay_of FROM _lh_originals);

  DROP TABLE _lh_originals;
END IF;
{%- endmacro %}
