{#- Moves audited candidates into gold, for the dates that are still cleared at the version they were built from. -#}
{% from "macros.sql" import take_turn, stop_if, differences, note_changes %}
{% set changes = {} %}
DECLARE turn INT64;
DECLARE batch_dates ARRAY<DATE>;
DECLARE old_dates ARRAY<DATE>;

{{ take_turn() }}

SET batch_dates = ARRAY(
  SELECT business_date
  FROM {{ candidate("batch") }}
  INNER JOIN {{ ops.dates }} USING (business_date, version)
  WHERE state = 'CLEARED'
);

{{ stop_if("ARRAY_LENGTH(batch_dates) = 0") }}

{% if project.settings.why %}
{% include "operate/record_lines.sql" +%}

{% endif %}
{% for table in project.gold.values() %}
{% set columns = columns_of("gold", table.name, without=table.updated_at) %}
{% set changed = "changed_" ~ table.name %}
{% set day = "`" ~ table.date ~ "`" %}
{% do changes.update({table.name: changed}) %}
CREATE TEMP TABLE {{ changed }} AS
{% if table.date %}
{% set stored = gold[table.name] ~ " WHERE " ~ day ~ " IN UNNEST(batch_dates) OR " ~ day ~ " IS NULL" %}
{{ differences(stored, candidate(table.name) ~ " WHERE " ~ day ~ " IN UNNEST(batch_dates)", [table.date], columns) }};

SET old_dates = ARRAY(SELECT DISTINCT {{ day }} FROM {{ changed }} WHERE {{ day }} IS NOT NULL);

DELETE FROM {{ gold[table.name] }} WHERE {{ day }} IN UNNEST(old_dates) OR {{ day }} IS NULL;
{% else %}
SELECT *
FROM (
{{ differences(gold[table.name], candidate(table.name), [], columns) }}
)
-- A table without dates is replaced whole, but never by candidates older than those it came from.
WHERE (SELECT MAX(snapshot) FROM {{ candidate("batch") }}) >= (SELECT IFNULL(MAX(snapshot), 0) FROM {{ ops.publications }});

DELETE FROM {{ gold[table.name] }} WHERE EXISTS (SELECT 1 FROM {{ changed }});
{% endif %}

INSERT INTO {{ gold[table.name] }} ({{ columns | names }}{% if table.updated_at %}, `{{ table.updated_at }}`{% endif %})
SELECT {{ columns | names }}{% if table.updated_at %}, CURRENT_TIMESTAMP(){% endif %} FROM {{ changed }} WHERE is_new;

{% endfor %}
UPDATE {{ ops.dates }}
SET state = 'CURRENT', published_at = CURRENT_TIMESTAMP()
WHERE business_date IN UNNEST(batch_dates);

INSERT INTO {{ ops.publications }} (business_date, version, snapshot, changed, run_id, published_at)
SELECT
  batch.business_date,
  batch.version,
  batch.snapshot,
  FALSE
{% for table in project.gold.values() if table.date %}
  OR IFNULL(batch.business_date IN (SELECT `{{ table.date }}` FROM changed_{{ table.name }}), FALSE)
{% endfor %}
  , @run_id,
  CURRENT_TIMESTAMP()
FROM {{ candidate("batch") }} AS batch
WHERE batch.business_date IN UNNEST(batch_dates);

{% if changes %}
{{ note_changes(changes) }}
{% endif %}

COMMIT TRANSACTION;
