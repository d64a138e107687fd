{#- The names come from origins.py. The note comes last, so that an interrupted setup does this again. -#}
{% if moved %}
UPDATE {{ ops.accounting }} SET rules = NULL WHERE source_table IN UNNEST({{ moved | literals }});

{% endif %}
UPDATE {{ ops.state }} SET origins = IFNULL(@entries, ARRAY<STRING>[]) WHERE TRUE;
