{#- Forgets by which rules the tables that gain a column were built. The names come from refill.py. -#}
{% from "pipeline/transaction.sql" import begin with context %}
{{ begin() }}

UPDATE {{ ops.accounting }} SET rules = NULL WHERE source_table IN UNNEST({{ sources | literals }});

UPDATE {{ ops.state }}
SET
{% if has_gold %}
  marked_by = NULL,
{% endif %}
  merged_by = ARRAY(SELECT entry FROM UNNEST(merged_by) AS entry WHERE SPLIT(entry, ' ')[OFFSET(0)] NOT IN UNNEST({{ entities | literals }}))
WHERE TRUE;

COMMIT TRANSACTION;
