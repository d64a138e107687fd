{#-
  A quarantined row may name its person wrongly, or not at all. Its fix then says whose values it has. Only bronze
  links the two, and accept reads few of its days, so the ledger of resolutions keeps what was found there.
-#}
{% from "pipeline/silver/deliveries.sql" import classify with context %}

{#- The ids of the quarantined records whose fixes, among these bronze rows, name a person of this erasure. -#}
{% macro originals_of(erasure, deliveries, rows) -%}
SELECT _lh_replay_of
FROM (
{% call classify(deliveries, erases=false) %}{{ rows }} WHERE replay_of IS NOT NULL{% endcall +%}
)
WHERE {% for person in erasure.persons %}{{ " OR " if not loop.first }}{{ erasure.is_erased(person) }}{% endfor %}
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
