{#- The names come from judge.py. -#}
{% from "pipeline/transaction.sql" import begin, stop_if, mark_dates, mark_whole_tables with context %}
{% from "pipeline/routes.sql" import all_dates with context %}
{% from "pipeline/results.sql" import result_of_judge with context %}
{% from "pipeline/gold/offences.sql" import summarize %}
{% from "pipeline/gold/run_checks.sql" import offences_of, run_checks with context %}
{% from "pipeline/differences.sql" import differences, insert_changed %}
{% set has_same_rules %}EXISTS (SELECT 1 FROM {{ ops.state }} WHERE gold_rules = @gold_rules AND marked_by = @gold_rules){% endset %}
{#- The dates on which the checks that look at all dates find something else than last time. NULL is among them if so. -#}
{% set found_anew %}
SELECT business_date
FROM (
  {% call summarize("check_name, business_date") %}''{% endcall +%}
) AS summaries
FULL JOIN (
  SELECT check_name, business_date, fingerprint
  FROM {{ ops.verdicts }}
  LEFT JOIN {{ ops.dates }} USING (business_date, version)
  WHERE stage IS NULL AND (business_date IS NULL OR state IS NOT NULL) AND check_name IN UNNEST({{ whole_checks | literals }})
) AS judged USING (check_name, business_date)
GROUP BY check_name, business_date
HAVING MAX(summaries.fingerprint) IS DISTINCT FROM MAX(judged.fingerprint)
{%- endset %}
{% set nothing_is_pending %}
{{ has_same_rules }}
  AND NOT EXISTS (SELECT 1 FROM (SELECT state FROM {{ ops.dates }} UNION ALL SELECT state FROM {{ ops.whole_tables }}) WHERE state != 'CURRENT')
{%- endset %}
{% set nothing_is_found_anew %}
NOT EXISTS (
WITH offences AS (
{{ offences_of(whole_checks) }}
)

{{ found_anew }}
)
{%- endset %}
DECLARE pending_dates ARRAY<DATE>;
{{ begin(unless=[nothing_is_pending, nothing_is_found_anew] if can_end_early else [], then=result_of_judge()) }}

-- 1. Find the pending dates. Under changed rules, that is all of them.

IF EXISTS (SELECT 1 FROM {{ ops.state }} WHERE gold_rules IS DISTINCT FROM @gold_rules OR marked_by IS DISTINCT FROM @gold_rules) THEN
{% if not is_release %}
  -- Undoing a change in place is a rollback. Another directory with former rules, or without a check that holds, is behind.
  IF EXISTS (
    SELECT 1
    FROM {{ ops.state }}
    CROSS JOIN (
      SELECT COUNT(*) AS dropped_holds
      FROM {{ ops.verdicts }}
      LEFT JOIN {{ ops.dates }} USING (business_date, version)
      WHERE
        outcome = 'FAILED' AND policy IN ('block', 'hold') AND stage IS NULL AND (business_date IS NULL OR state = 'HELD')
        AND check_name NOT IN UNNEST({{ project.checks | literals }})
    )
    WHERE
      gold_rules != @gold_rules
      AND checkout != @checkout
      AND approved_gold_rules IS DISTINCT FROM @gold_rules
      AND (@gold_rules IN UNNEST(former_gold_rules) OR dropped_holds > 0)
  ) THEN
    SELECT ERROR('Another checkout has judged gold by newer checks or models. Update this one or, to go back to its rules, run `lakehouse setup --roll-back`.');
  END IF;

{% endif %}
  UPDATE {{ ops.state }}
  SET
    former_gold_rules = ARRAY_CONCAT(IFNULL(former_gold_rules, ARRAY<STRING>[]), [IFNULL(gold_rules, '')]),
    checkout = @checkout,
    approved_gold_rules = NULL
  WHERE gold_rules IS DISTINCT FROM @gold_rules;

  DELETE FROM {{ ops.whole_tables }} WHERE table_name NOT IN UNNEST({{ plan.whole_tables | literals }});

  DELETE FROM {{ ops.table_dates }} WHERE table_name NOT IN UNNEST({{ plan.gold_of_kind("by date") | literals }});

{% call mark_dates() %}
    {{ all_dates() | trim | indent(4) }}
{% endcall %}
{{ mark_whole_tables(plan.whole_tables) }}
{% if plan.whole_tables %}
  UPDATE {{ ops.whole_tables }}
  SET gold_inputs = CASE table_name
{% for name in plan.whole_tables %}
    WHEN '{{ name }}' THEN {{ (plan.gold[name].gold_inputs if plan.gold[name].kind == "rollup" else []) | literals }}
{% endfor %}
  END
  WHERE TRUE;

{% endif %}
END IF;

{{ mark_whole_tables(plan.on_the_clock, "table_name IN (SELECT table_name FROM " ~ ops.whole_tables ~ " WHERE state = 'CURRENT')") -}}
-- 2. Run every check.

{{ run_checks(whole_checks, is_first=true) }}
-- These have looked at all dates. One on which they find something else than last time is pending again.
SET pending_dates = ARRAY(
  SELECT business_date
  FROM (
    {{ found_anew | indent(4) }}
  )
  WHERE business_date IS NOT NULL AND business_date NOT IN (SELECT business_date FROM {{ ops.dates }} WHERE state != 'CURRENT')
);

IF ARRAY_LENGTH(pending_dates) > 0 THEN
{% call mark_dates() %}
    SELECT business_date FROM UNNEST(pending_dates) AS business_date
{% endcall %}
END IF;

SET pending_dates = ARRAY(SELECT business_date FROM {{ ops.dates }} WHERE state != 'CURRENT');

{{ run_checks(dated_checks, is_first=false) }}
-- 3. Give each check a verdict for each pending date, and one for what has no date.

CREATE TEMP TABLE found AS
WITH checks AS (
{% for check in project.checks.values() %}
  {{ "UNION ALL " if not loop.first }}SELECT '{{ check.name }}' AS check_name, '{{ check.policy }}' AS policy
{% endfor %}
),

subjects AS (
  SELECT business_date, version FROM {{ ops.dates }} WHERE state != 'CURRENT'
  UNION ALL
  SELECT NULL, 0
),

summaries AS (
  {% call summarize("check_name, business_date") %}{{ detail }}{% endcall +%}
),

concerned AS (
  SELECT check_name, business_date, ARRAY_AGG(DISTINCT table_name ORDER BY table_name) AS table_names
  FROM (SELECT DISTINCT check_name, business_date, scope FROM offences)
  INNER JOIN (SELECT JSON_VALUE(entry, '$[0]') AS scope, JSON_VALUE_ARRAY(entry, '$[1]') AS scope_tables FROM UNNEST(@scopes) AS entry) USING (scope)
  CROSS JOIN UNNEST(scope_tables) AS table_name
  GROUP BY check_name, business_date
)

SELECT
  checks.check_name,
  subjects.business_date,
  subjects.version,
  checks.policy,
  CASE
    WHEN summaries.offenders IS NULL THEN 'PASSED'
    WHEN waived.check_name IS NOT NULL AND checks.policy != 'block' THEN 'WAIVED'
    ELSE 'FAILED'
  END AS outcome,
  IFNULL(summaries.offenders, 0) AS offenders,
  IFNULL(summaries.examples, ARRAY<STRING>[]) AS examples,
  summaries.fingerprint,
  CAST(NULL AS STRING) AS stage,
  IFNULL(concerned.table_names, ARRAY<STRING>[]) AS table_names
FROM checks
CROSS JOIN subjects
LEFT JOIN summaries
  ON checks.check_name = summaries.check_name AND subjects.business_date IS NOT DISTINCT FROM summaries.business_date
LEFT JOIN concerned
  ON checks.check_name = concerned.check_name AND subjects.business_date IS NOT DISTINCT FROM concerned.business_date
LEFT JOIN (SELECT DISTINCT check_name, business_date, fingerprint FROM {{ ops.waivers }}) AS waived
  ON
    checks.check_name = waived.check_name
    AND subjects.business_date = waived.business_date
    AND summaries.fingerprint = waived.fingerprint;

CREATE TEMP TABLE {{ verdicts.changed }} AS
WITH _lh_stored AS (
  SELECT verdicts.*
  FROM {{ ops.verdicts }} AS verdicts
  LEFT JOIN {{ ops.dates }} AS dates ON verdicts.business_date = dates.business_date AND verdicts.version = dates.version
  WHERE verdicts.stage IS NULL AND (verdicts.business_date IS NULL OR dates.state != 'CURRENT')
)

{{ differences(verdicts, "_lh_stored", "found") }};

-- 4. Clear or hold each date and table.

{% include "pipeline/gold/decide.sql" +%}

-- 5. Write the verdicts that differ.

-- A failure without a date is kept when it ends, for the history of the checks.
IF EXISTS (SELECT 1 FROM {{ verdicts.changed }} WHERE NOT _lh_is_new AND business_date IS NULL AND outcome = 'FAILED') THEN
  INSERT INTO {{ ops.past_findings }} (check_name, policy, offenders, examples, judged_at, ended_at)
  SELECT check_name, policy, offenders, IF(check_name IN UNNEST({{ impersonal_checks | literals }}), examples, ARRAY<STRING>[]), judged_at, CURRENT_TIMESTAMP()
  FROM {{ ops.verdicts }}
  WHERE
    stage IS NULL AND business_date IS NULL AND outcome = 'FAILED'
    AND check_name IN (SELECT check_name FROM {{ verdicts.changed }} WHERE business_date IS NULL);
END IF;

-- A date's earlier passes go too, or the ledger would grow with each change of a reference.
MERGE {{ ops.verdicts }} AS _lh_stored
USING (
  SELECT *, FALSE AS is_replaced FROM {{ verdicts.changed }} WHERE _lh_is_new
  UNION ALL
  SELECT *, TRUE FROM {{ verdicts.changed }} QUALIFY ROW_NUMBER() OVER (PARTITION BY check_name, business_date) = 1
) AS _lh_changed
ON
  _lh_changed.is_replaced
  AND _lh_stored.stage IS NULL
  AND _lh_changed.check_name = _lh_stored.check_name
  AND IFNULL(CAST(_lh_changed.business_date AS STRING), '') = IFNULL(CAST(_lh_stored.business_date AS STRING), '')
  AND (_lh_changed.version = _lh_stored.version OR _lh_stored.outcome = 'PASSED')
WHEN MATCHED THEN DELETE
WHEN NOT MATCHED AND NOT _lh_changed.is_replaced THEN
  {{ insert_changed(verdicts) | indent(2) }};

IF NOT {{ has_same_rules }} THEN
  UPDATE {{ ops.state }} SET gold_rules = @gold_rules, marked_by = @gold_rules, built_whole = {{ built_whole | literals }} WHERE TRUE;
END IF;

COMMIT TRANSACTION;

{{ result_of_judge() }}
