{#- Each delivery of a key from one source, and whether a run has read it. Bronze is read from @since on. -#}
{% from "operate/macros.sql" import has_key, public_json %}
{% set arrival = "`" ~ source.arrival ~ "`" %}
{% set to_judge = bronze[source.name] ~ " WHERE " ~ arrival ~ " >= @since OR " ~ arrival ~ " IS NULL" %}
WITH judged AS (
{% include "judge_deliveries.sql" +%}
),

-- Deliveries of one record at one instant cannot be told apart.
delivered AS (
  SELECT record_id, source_table, arrived_at, faults, MIN({{ public_json(entity.given) }}) AS record, COUNT(*) AS copies
  FROM judged
  WHERE {{ has_key(entity) }}
  GROUP BY record_id, source_table, arrived_at, faults
)

SELECT delivered.*, IFNULL(arrived_at <= last_arrival, arrived_at IS NULL AND bronze_rows > 0) AS is_read
FROM delivered
LEFT JOIN {{ ops.accounting }} AS counted
  ON delivered.source_table = counted.source_table AND IFNULL(DATE(arrived_at), DATE '0001-01-01') = arrival_date
