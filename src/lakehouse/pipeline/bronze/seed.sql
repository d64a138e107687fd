{#-
  Applies each seed row once per content. A row that changed in its file replaces the table's row with that key.
  A row that is new to the ledger yields to one that the table already has. A reference's row that the ledger
  knows under a former key is only noted again.
-#}
{% from "pipeline/transaction.sql" import begin, drop_if_sensitive with context %}
{% set unapplied %}
SELECT seeds.*, applied.row_hash IS NOT NULL AS replaces, applied.row_hash IS NULL AND is_known IS NOT NULL AS has_new_key
FROM (
  SELECT
    JSON_VALUE(_lh_seed, '$.table') AS table_name,
    JSON_VALUE(_lh_seed, '$.key') AS row_key,
    JSON_VALUE(_lh_seed, '$.hash') AS row_hash,
    _lh_seed
  FROM {% if staged %}(SELECT _lh_text AS _lh_seed FROM {{ staged }}){% else %}UNNEST(@seeds) AS _lh_seed{% endif +%}
) AS seeds
LEFT JOIN {{ ops.seeds }} AS applied USING (table_name, row_key)
LEFT JOIN (SELECT DISTINCT table_name AS known_table, row_hash AS known_hash, TRUE AS is_known FROM {{ ops.seeds }})
  ON seeds.table_name = known_table AND seeds.row_hash = known_hash
WHERE seeds.row_hash IS DISTINCT FROM applied.row_hash
{% endset %}
{{ begin(unless=["NOT EXISTS (\n" ~ unapplied ~ ")"]) }}

CREATE TEMP TABLE unapplied AS
{{ unapplied | trim }};

{% for table, contract in seeded.items() %}
{% set columns = table.columns | selectattr("name", "in", contract.given) | list %}
CREATE TEMP TABLE _lh_seed_{{ contract.name }} AS
SELECT
  {% for column in columns %}
  {{ column | from_json("unapplied._lh_seed", "$.values") }} AS `{{ column.name }}`,
  {% endfor %}
  replaces AS _lh_replaces
FROM unapplied
WHERE table_name = '{{ contract.name }}'{{ " AND NOT has_new_key" if contract.name in project.references }};

{% if contract.name in project.references %}
DELETE FROM {{ table }} AS _lh_stored
WHERE EXISTS (SELECT 1 FROM _lh_seed_{{ contract.name }} AS _lh_seed WHERE _lh_seed._lh_replaces AND {{ same_key(contract, "_lh_stored", "_lh_seed") }});

{% endif %}
INSERT INTO {{ table }} ({{ columns | names }})
SELECT {{ columns | names }}
FROM _lh_seed_{{ contract.name }} AS _lh_seed
{%- if contract.name in project.references +%}
WHERE NOT EXISTS (SELECT 1 FROM {{ table }} AS _lh_stored WHERE {{ same_key(contract, "_lh_stored", "_lh_seed") }})
{%- endif %};

{% endfor %}
MERGE {{ ops.seeds }} AS _lh_stored
USING unapplied
ON _lh_stored.table_name = unapplied.table_name AND _lh_stored.row_key = unapplied.row_key
WHEN MATCHED THEN UPDATE SET row_hash = unapplied.row_hash
WHEN NOT MATCHED THEN
  INSERT (table_name, row_key, row_hash) VALUES (unapplied.table_name, unapplied.row_key, unapplied.row_hash);

{% for table, contract in seeded.items() %}
{{ drop_if_sensitive(table, ["_lh_seed_" ~ contract.name]) -}}
{% endfor %}
{{ drop_if_sensitive({"columns": seeded | sum("columns", ())}, ["unapplied"]) -}}
COMMIT TRANSACTION;
