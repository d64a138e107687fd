{#- The statements that setup prints for a person to run. The names come from remedies.py. -#}
{% if remedy == "copy" %}
{% set copy %}`{{ table.id }}_copy`{% endset %}
CREATE TABLE {{ copy }}
{% if partition %}
PARTITION BY {{ partition }}
{% endif %}
AS SELECT
  {{ values | join(",\n  ") }}
FROM {{ table }};
DROP TABLE {{ table }};
ALTER TABLE {{ copy }} RENAME TO `{{ table.name }}`;
{% elif remedy == "drop_columns" %}
{% for name, value in merged.items() %}
UPDATE {{ table }} SET `{{ name }}` = {{ value }} WHERE `{{ name }}` IS NULL;
{% endfor %}
{% for name in columns %}
ALTER TABLE {{ table }} DROP COLUMN `{{ name }}`;
{% endfor %}
{% elif remedy == "drop_policies" %}
{% for reader in readers %}
REVOKE `roles/bigquery.dataViewer` ON TABLE {{ table }} FROM {{ reader | tojson }};
{% endfor %}
DROP ALL ROW ACCESS POLICIES ON {{ table }};
{% elif remedy == "drop" %}
DROP {{ kind | default("TABLE") }} {{ table }};
{% elif remedy == "delete_erasures" %}
DELETE FROM {{ ops.erasures }} WHERE LOWER(column_name) = '{{ column }}';
UPDATE {{ ops.state }} SET erased_subjects = (SELECT COUNT(DISTINCT subject) FROM {{ ops.erasures }}) WHERE TRUE;
{% elif remedy == "accept_origin" %}
UPDATE {{ ops.state }} SET origins = ARRAY(SELECT entry FROM UNNEST(origins) AS entry WHERE JSON_VALUE(entry, '$[0]') != '{{ source }}') WHERE TRUE;
{% elif remedy == "accept_other_rules" %}
UPDATE {{ ops.state }} SET silver_rules = '{{ rules }}' WHERE TRUE;
{% elif remedy == "accept_erasures" %}
UPDATE {{ ops.state }} SET erased_subjects = (SELECT COUNT(DISTINCT subject) FROM {{ ops.erasures }}) WHERE TRUE;
{% elif remedy == "accept_erasable_columns" %}
UPDATE {{ ops.state }} SET erasable_columns = ARRAY<STRING>[] WHERE TRUE;
{% elif remedy == "accept_erasure_rules" %}
UPDATE {{ ops.state }} SET erasure_rules = '{{ rules }}' WHERE TRUE;
{% endif %}
