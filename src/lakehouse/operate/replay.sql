{#- Appends fixes to bronze, resolves their originals, and leaves their days to be read again. -#}
{% from "pipeline/transaction.sql" import begin with context %}
{% from "pipeline/silver/deliveries.sql" import classify with context %}
{% from "pipeline/silver/erase_originals.sql" import erase_originals with context %}
{{ begin() }}

CREATE TEMP TABLE _lh_fixes AS
SELECT *
FROM (
{% include "operate/fixes.sql" +%}
)
WHERE replay_of NOT IN (SELECT record_id FROM {{ ops.resolutions }} WHERE quarantine_status = 'RESOLVED');

INSERT INTO {{ deliveries.table }} ({{ deliveries.table.columns | names }})
SELECT {{ deliveries.table.columns | names }} FROM _lh_fixes;

INSERT INTO {{ ops.resolutions }} (record_id, quarantine_status, person, reason, decided_at, replay_id, fix_id)
SELECT replay_of, 'RESOLVED', @person, @reason, CURRENT_TIMESTAMP(), @replay_id, _lh_fix_id
FROM _lh_fixes
LEFT JOIN (
  SELECT _lh_replay_of, MIN(record_id) AS _lh_fix_id
  FROM (
{% call classify(deliveries, erases=false) %}_lh_fixes{% endcall +%}
  )
  GROUP BY _lh_replay_of
) ON replay_of = _lh_replay_of;

UPDATE {{ rejects }}
SET quarantine_status = 'RESOLVED'
WHERE record_id IN (SELECT replay_of FROM _lh_fixes);

{% if deliveries.entity.erasable %}
{{ erase_originals(deliveries, rejects, "_lh_fixes") }}

{% endif %}
MERGE {{ ops.accounting }} AS _lh_stored
USING (SELECT DISTINCT DATE({{ deliveries.arrival }}) AS arrival_date FROM _lh_fixes) AS fixed
ON _lh_stored.source_table = '{{ deliveries.source.name }}' AND _lh_stored.arrival_date = fixed.arrival_date
WHEN MATCHED THEN UPDATE SET due = TRUE
WHEN NOT MATCHED THEN
  INSERT (source_table, arrival_date, feeds, bronze_rows, accepted, duplicates, quarantined, due, version)
  VALUES ('{{ deliveries.source.name }}', fixed.arrival_date, '{{ deliveries.entity.name }}', 0, 0, 0, 0, TRUE, _lh_version);

DROP TABLE _lh_fixes;

COMMIT TRANSACTION;
