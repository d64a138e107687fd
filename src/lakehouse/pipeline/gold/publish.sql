{#- The names come from publish.py. A signed table is written as its computed table, from which signed.sql goes on. -#}
{% from "pipeline/transaction.sql" import begin, stop_if, drop_if_sensitive, note_changes with context %}
{% from "pipeline/differences.sql" import differences, replace_dates %}
{% from "pipeline/results.sql" import result_of_publish with context %}
{% from "pipeline/gold/signed.sql" import show_signed with context %}
{% macro is_built(name) -%}
{% set day = project.gold[name].date %}
{% if name in plan.whole_tables %}
EXISTS (SELECT 1 FROM parts WHERE table_name = '{{ name }}')
{%- else %}
{{ day | on_dates("batch_dates") }} AND IFNULL(`{{ day }}` IN (SELECT business_date FROM parts WHERE table_name = '{{ name }}' AND is_due), TRUE)
{%- endif %}
{%- endmacro %}
DECLARE batch_dates, _lh_old_dates, _lh_explained_dates, _lh_revised_dates ARRAY<DATE>;
DECLARE _lh_adjusted INT64;
{{ begin(needs_setup=true) }}

-- 1. Find the parts of the build: dates, dates of tables, and whole tables. Its rollups were computed from all of them.

CREATE TEMP TABLE parts AS
SELECT *, NOT (is_latest AND state = 'CURRENT') AS is_due
FROM (
  SELECT
    batch.business_date, CAST(NULL AS STRING) AS table_name, batch.version = dates.version AS is_latest,
    dates.state, dates.reason, dates.only_compared
  FROM {{ candidate("batch") }} AS batch
  LEFT JOIN {{ ops.dates }} AS dates ON batch.business_date = dates.business_date
  WHERE batch.is_cleared
  UNION ALL
  SELECT
    batch.business_date, built, batch.version = dates.version,
    IF(own.version = dates.version, own.state, 'WAITING'), IF(own.version = dates.version, own.reason, NULL), dates.only_compared
  FROM {{ candidate("batch") }} AS batch
  CROSS JOIN UNNEST(batch.table_names) AS built
  LEFT JOIN {{ ops.dates }} AS dates ON batch.business_date = dates.business_date
  LEFT JOIN {{ ops.table_dates }} AS own ON batch.business_date = own.business_date AND built = own.table_name
  UNION ALL
  SELECT NULL, built, whole.version <= builds.snapshot, whole.state, whole.reason, whole.only_compared
  FROM {{ ops.builds }} AS builds
  CROSS JOIN UNNEST(builds.whole_tables) AS built
  LEFT JOIN {{ ops.whole_tables }} AS whole ON built = whole.table_name
  WHERE builds.prefix = @prefix
);

-- A build is dropped if the ledgers have turned against it, or a later one was published. Another run then has its dates.
{% set is_dropped %}
NOT EXISTS (SELECT 1 FROM parts WHERE state != 'CURRENT')
  OR EXISTS (SELECT 1 FROM parts WHERE reason != 'not judged yet')
  OR NOT EXISTS (
    SELECT 1
    FROM {{ ops.builds }}
    INNER JOIN {{ ops.state }} USING (gold_rules)
    WHERE prefix = @prefix AND gold_rules = @gold_rules AND published_in IS NULL AND refilling IS NOT TRUE
  )
  OR EXISTS (
    SELECT 1
    FROM {{ ops.builds }} AS own
    CROSS JOIN {{ ops.builds }} AS other
    WHERE own.prefix = @prefix AND other.published_in IS NOT NULL AND other.snapshot > own.snapshot
  )
{%- if plan.actions | selectattr("reads_published") | selectattr("type", "eq", "table") | list +%}
  -- Or if gold has changed under the tables that read it, in a part that it would not replace.
  OR EXISTS (
    SELECT table_name, business_date
    FROM (
      SELECT table_name, business_date, published_in FROM {{ ops.table_dates }}
      UNION ALL
      SELECT table_name, NULL, published_in FROM {{ ops.whole_tables }}
    )
    WHERE published_in > (
      SELECT MAX(snapshot)
      FROM (SELECT snapshot FROM {{ candidate("batch") }} UNION ALL SELECT snapshot FROM {{ ops.builds }} WHERE prefix = @prefix)
    )
    EXCEPT DISTINCT
    SELECT table_name, business_date FROM parts
  )
{%- endif %}
{%- endset %}
{{ stop_if(is_dropped, then="SELECT 'dropped' AS kind, '' AS name, 0 AS amount, '' AS reason;") }}

SET batch_dates = ARRAY(SELECT DISTINCT business_date FROM parts WHERE business_date IS NOT NULL AND is_due);

-- 2. Find what differs: dates, or a table that has none.

{% for name, table in computed.items() %}
CREATE TEMP TABLE {{ table.changed }} AS
{{ differences(table, table ~ " WHERE " ~ is_built(name), candidate(name) ~ " WHERE " ~ is_built(name) ~ (" AND `" ~ table.partition_by ~ "` IS NOT NULL" if table.partition_by else "")) }};

{% endfor %}
{% if why %}
{% include "pipeline/gold/lines.sql" +%}

{% endif %}
-- 3. Replace it.

{% for name, table in computed.items() %}
IF EXISTS (SELECT 1 FROM {{ table.changed }}) THEN
  {{ replace_dates(table) | indent(2) }}
END IF;

{% if project.gold[name].signed %}
{{ show_signed(project.gold[name], is_built(name)) }}

{% endif %}
{% endfor %}
{% if computed %}
{% include "pipeline/gold/reconciles.sql" +%}

{% endif %}
-- 4. Record the publication. What silver has changed since the audit stays pending.

{% set published = "state = IF(is_latest, 'CURRENT', stored.state), failed_audit = NULL, published_at = CURRENT_TIMESTAMP()" %}
UPDATE {{ ops.table_dates }} AS stored
SET {{ published }}, published_in = _lh_version
FROM parts
WHERE stored.table_name = parts.table_name AND stored.business_date = parts.business_date AND is_due;

UPDATE {{ ops.dates }} AS stored
SET {{ published }}, tied_to = IF(is_latest, ARRAY<DATE>[], stored.tied_to)
FROM parts
WHERE stored.business_date = parts.business_date AND parts.table_name IS NULL AND is_due;

{% if plan.whole_tables %}
UPDATE {{ ops.whole_tables }} AS stored
SET {{ published }}, published_in = _lh_version
FROM parts
WHERE stored.table_name = parts.table_name AND parts.business_date IS NULL;

{% endif %}
UPDATE {{ ops.builds }} SET published_in = _lh_version, dates = batch_dates WHERE prefix = @prefix;

-- An audit's failure is over once nothing is held by it.
IF EXISTS (SELECT 1 FROM {{ ops.verdicts }} WHERE stage = 'audit' AND outcome = 'FAILED') THEN
{% set is_over %}
stage = 'audit' AND outcome = 'FAILED' AND (
    business_date IN (SELECT business_date FROM parts WHERE table_name IS NULL)
    OR business_date IS NULL AND check_name NOT IN (
      SELECT name
      FROM (SELECT failed_audit FROM {{ ops.table_dates }} UNION ALL SELECT failed_audit FROM {{ ops.whole_tables }})
      CROSS JOIN UNNEST(SPLIT(failed_audit, ', ')) AS name
    )
  )
{%- endset %}
  INSERT INTO {{ ops.past_findings }} (check_name, business_date, policy, offenders, judged_at, ended_at)
  SELECT check_name, business_date, policy, offenders, judged_at, CURRENT_TIMESTAMP() FROM {{ ops.verdicts }} WHERE {{ is_over }};

  DELETE FROM {{ ops.verdicts }} WHERE {{ is_over }};
END IF;

INSERT INTO {{ ops.publications }} (business_date, version, snapshot, changed, run_id, published_at, published_in)
SELECT
  batch.business_date,
  batch.version,
  batch.snapshot,
  FALSE
{%- for name, table in computed.items() if name not in plan.whole_tables +%}
  OR IFNULL(batch.business_date IN (SELECT `{{ table.partition_by }}` FROM {{ table.changed }}), FALSE)
{%- endfor %},
  @run_id,
  CURRENT_TIMESTAMP(),
  _lh_version
FROM {{ candidate("batch") }} AS batch
WHERE batch.business_date IN UNNEST(batch_dates);

{{ note_changes(written) }}

{% for table in written %}
{{ drop_if_sensitive(table, [table.changed]) -}}
{% endfor %}
COMMIT TRANSACTION;

{{ result_of_publish() }}
