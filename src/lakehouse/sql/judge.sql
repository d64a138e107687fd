{#- Runs every check on every pending date, records the verdicts, and holds or clears each date. -#}
{% from "macros.sql" import take_turn, stop_if, differences, mark_dates %}
{% from "operate/macros.sql" import redacted %}
{% set columns = columns_of("ops", "verdicts", without="judged_at") %}
DECLARE turn INT64;
DECLARE pending_dates ARRAY<DATE>;

{{ take_turn() }}

IF EXISTS (SELECT 1 FROM {{ ops.state }} WHERE gold_rules IS DISTINCT FROM @gold_rules) THEN
  {% call mark_dates() %}    SELECT business_date FROM {{ ops.dates }}{% endcall +%}
END IF;

SET pending_dates = ARRAY(SELECT business_date FROM {{ ops.dates }} WHERE state != 'CURRENT');

CREATE TEMP TABLE offences AS
{% for check in project.checks.values() %}
{{ "UNION ALL" if not loop.first }}
SELECT '{{ check.name }}' AS check_name, offender.business_date, TO_JSON_STRING(offender) AS detail
FROM (
{{ check_sql(check) }}
) AS offender
{% endfor %};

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
  SELECT
    check_name,
    business_date,
    COUNT(*) AS offenders,
    ARRAY_AGG(LEFT({{ redacted("detail") }}, 1000) ORDER BY detail LIMIT 20) AS examples,
    CONCAT(CAST(COUNT(*) AS STRING), ':', CAST(BIT_XOR(FARM_FINGERPRINT(detail)) AS STRING)) AS fingerprint
  FROM offences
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
  summaries.fingerprint
FROM checks
CROSS JOIN subjects
LEFT JOIN summaries
  ON checks.check_name = summaries.check_name AND subjects.business_date IS NOT DISTINCT FROM summaries.business_date
LEFT JOIN (SELECT DISTINCT check_name, business_date, fingerprint FROM {{ ops.waivers }}) AS waived
  ON
    checks.check_name = waived.check_name
    AND subjects.business_date = waived.business_date
    AND summaries.fingerprint = waived.fingerprint;

CREATE TEMP TABLE changed_verdicts AS
WITH stored AS (
  SELECT verdicts.*
  FROM {{ ops.verdicts }} AS verdicts
  LEFT JOIN {{ ops.dates }} AS dates ON verdicts.business_date = dates.business_date AND verdicts.version = dates.version
  WHERE verdicts.business_date IS NULL OR dates.state != 'CURRENT'
)

{{ differences("stored", "found", ["check_name", "business_date"], columns) }};

-- A block, or a failure without a date, applies to every pending date.
CREATE TEMP TABLE changed_dates AS
WITH applying AS (
  SELECT DISTINCT pending_date, found.check_name, found.policy, found.outcome
  FROM found
  CROSS JOIN UNNEST(pending_dates) AS pending_date
  WHERE
    found.outcome != 'PASSED'
    AND (found.business_date = pending_date OR found.policy = 'block' OR found.business_date IS NULL AND found.policy != 'warn')
),

decided AS (
  SELECT
    pending_date,
    LOGICAL_OR(outcome = 'FAILED' AND policy IN ('block', 'hold')) AS held,
    STRING_AGG(IF(outcome = 'FAILED' AND policy != 'warn', check_name, NULL), ', ' ORDER BY check_name) AS new_reason,
    STRING_AGG(IF(outcome = 'WAIVED' OR policy = 'warn', check_name, NULL), ', ' ORDER BY check_name) AS new_warnings
  FROM applying
  GROUP BY pending_date
)

SELECT business_date, new_state, new_reason, new_warnings
FROM (
  SELECT *, CASE WHEN held THEN 'HELD' WHEN new_reason IS NOT NULL THEN 'WAITING' ELSE 'CLEARED' END AS new_state
  FROM {{ ops.dates }}
  LEFT JOIN decided ON business_date = pending_date
  WHERE state != 'CURRENT'
)
WHERE state != new_state OR reason IS DISTINCT FROM new_reason OR warnings IS DISTINCT FROM new_warnings;

{% set unchanged %}
NOT EXISTS (SELECT 1 FROM changed_verdicts) AND NOT EXISTS (SELECT 1 FROM changed_dates)
  AND EXISTS (SELECT 1 FROM {{ ops.state }} WHERE gold_rules = @gold_rules)
{% endset %}
{{ stop_if(unchanged) }}

DELETE FROM {{ ops.verdicts }} AS stored
WHERE EXISTS (
  SELECT 1
  FROM changed_verdicts AS changed
  WHERE
    changed.check_name = stored.check_name
    AND changed.version = stored.version
    AND changed.business_date IS NOT DISTINCT FROM stored.business_date
);

INSERT INTO {{ ops.verdicts }} ({{ columns | names }}, judged_at)
SELECT {{ columns | names }}, CURRENT_TIMESTAMP() FROM changed_verdicts WHERE is_new;

UPDATE {{ ops.dates }} AS stored
SET state = new_state, reason = new_reason, warnings = new_warnings
FROM changed_dates
WHERE stored.business_date = changed_dates.business_date;

UPDATE {{ ops.state }} SET gold_rules = @gold_rules WHERE TRUE;

COMMIT TRANSACTION;
