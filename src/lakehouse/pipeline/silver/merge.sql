{#- The names come from merge.py, which leaves out what has no work. A full run recomputes every key and marks every date. -#}
{% from "pipeline/transaction.sql" import begin with context %}
{% from "pipeline/results.sql" import result_of_merge with context %}
{% include "pipeline/silver/merge_variables.sql" +%}
{{ begin(needs_setup=true) }}

{% include "pipeline/silver/merge_steps.sql" %}
COMMIT TRANSACTION;

{{ result_of_merge() }}
