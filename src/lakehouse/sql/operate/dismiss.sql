{% from "macros.sql" import take_turn %}
{% from "operate/macros.sql" import chosen %}
DECLARE turn INT64;

{{ take_turn() }}

CREATE TEMP TABLE dismissed AS
{{ chosen() }};

INSERT INTO {{ ops.resolutions }} (record_id, quarantine_status, person, reason, decided_at)
SELECT record_id, 'DISMISSED', @person, @reason, CURRENT_TIMESTAMP() FROM dismissed;

{% for name in project.entities %}
UPDATE {{ quarantine["quarantine_invalid_" ~ name] }}
SET quarantine_status = 'DISMISSED'
WHERE record_id IN (SELECT record_id FROM dismissed);

{% endfor %}
COMMIT TRANSACTION;

SELECT COUNT(*) AS records FROM dismissed;
