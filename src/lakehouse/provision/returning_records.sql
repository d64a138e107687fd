{#- Some erased records of these days that would have their values again, if accept read them by the present rules. -#}
{% from "pipeline/silver/deliveries.sql" import classify with context %}
{% set entity, erasure = deliveries.entity, deliveries.erasure %}
SELECT DISTINCT _lh_id AS record_id
FROM (
{% call classify(deliveries) %}{{ bronze[deliveries.source.name] }} WHERE DATE({{ deliveries.source.arrival_column | quoted }}) IN UNNEST(@days){% endcall +%}
)
INNER JOIN (
{% include "provision/erased_records.sql" +%}
) ON arrived_at = _lh_arrival
WHERE
  -- A new column changes a record's id, and a new spelling may change its key.
  (record_id = _lh_id OR {{ entity.key | as_json }} = _lh_key)
  -- This is the original of a fix, which accept erases whomever it names.
  AND NOT (raw_record IS NOT NULL AND record_id IN (SELECT record_id FROM {{ ops.resolutions }} WHERE is_erased))
  AND (
    (_lh_is_named OR _lh_is_marked) AND raw_record IS NOT NULL AND JSON_VALUE(raw_record, '$._lh_erased') IS NULL
{% for person in erasure.persons %}
    OR _lh_person = '{{ person }}' AND (_lh_is_named OR {{ person | quoted }} IS NOT NULL) AND ({{ erasure.has_value(person) }})
{% endfor %}
  )
ORDER BY 1
LIMIT {{ shown }}
