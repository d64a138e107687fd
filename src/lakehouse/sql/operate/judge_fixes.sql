{#- The fixes that the source's own rules would reject. -#}
{% set to_judge %}({% include "operate/fixes.sql" +%}){% endset %}
SELECT JSON_VALUE(raw_record, '$.replay_of') AS record_id, TRIM(faults) AS faults
FROM (
{% include "judge_deliveries.sql" +%}
)
WHERE faults != ''
