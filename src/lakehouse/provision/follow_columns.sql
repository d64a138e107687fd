{#- Makes stored ids and JSON follow the columns that were renamed or retyped. The names come from stored_columns.py. -#}
{% from "pipeline/transaction.sql" import begin, stop_if with context %}
{#- The JSON object in `column`, with these members, each from under its name or its former one. -#}
{% macro rebuilt(column, members, former, others="") -%}
CONCAT('{', ARRAY_TO_STRING([
{% for name in members %}
    CONCAT('"{{ name }}":', COALESCE({% for each in [name, former.get(name)] if each %}JSON_QUERY({{ column }}, '$.{{ each }}'), {% endfor %}'null')){{ "," if others or not loop.last }}
{% endfor %}
    {{ others }}
  ], ','), '}')
{%- endmacro %}
{#- The same for a flat object, whose text stays otherwise as it is. -#}
{% macro replaced(column, former) -%}
{{ "REPLACE(" * former | length }}{{ column }}{% for new, old in former.items() %}, '"{{ old }}":', '"{{ new }}":'){% endfor %}
{%- endmacro %}
{{ begin() }}

{% set is_done %}EXISTS (SELECT 1 FROM {{ ops.state }} WHERE ARRAY_TO_STRING(stored_columns, ' ') = ARRAY_TO_STRING(IFNULL(@entries, ARRAY<STRING>[]), ' ')){% endset %}
{{ stop_if(is_done) }}

-- 1. Give each record the id that its rows in bronze have now, and keep what people decided about it.

{% for name, former_id in former_ids.items() %}
{% set source = project.sources[name] %}
{% set entity, own = project.entities[source.feeds], tables.bronze_table(project, source) %}
{% set records = tables.records_table(project, entity) %}
CREATE OR REPLACE TEMP TABLE _lh_ids AS
SELECT _lh_old, _lh_new
FROM (
  SELECT
    {{ former_id | indent(4) }} AS _lh_old,
    {{ record_id_of(project, source) | indent(4) }} AS _lh_new,
    {{ source.arrival_column | quoted }} AS _lh_arrival
  FROM (
    SELECT {{ own.columns | names }} FROM {{ bronze[name] }}
{% if source.table and not source.append_only %}
    -- Its fixes are hidden while they name the former ids.
    UNION ALL
    SELECT {{ own.columns | names }} FROM {{ own }}
{% endif %}
  )
)
QUALIFY ROW_NUMBER() OVER (PARTITION BY _lh_old ORDER BY _lh_arrival IS NULL, _lh_arrival, _lh_new) = 1 AND _lh_old != _lh_new;

-- Current state has the ids too, and they break ties.
INSERT INTO {{ tables.touched_table(project, entity) }} ({{ entity.key | names }})
SELECT DISTINCT {{ entity.key | names }} FROM {{ records }} WHERE record_id IN (SELECT _lh_old FROM _lh_ids);

UPDATE {{ records }}
SET record_id = _lh_new, record_hash = {{ "_lh_new" | short_hash }}
FROM _lh_ids
WHERE record_id = _lh_old;

UPDATE {{ ops.repeats }} SET record_id = _lh_new FROM _lh_ids WHERE record_id = _lh_old;

UPDATE {{ tables.quarantine_table(project, entity) }} SET record_id = _lh_new FROM _lh_ids WHERE record_id = _lh_old;

UPDATE {{ ops.resolutions }} SET record_id = _lh_new FROM _lh_ids WHERE record_id = _lh_old;
UPDATE {{ ops.resolutions }} SET fix_id = _lh_new FROM _lh_ids WHERE fix_id = _lh_old;

{% if not project.environment.bronze_from %}
UPDATE {{ own }} SET replay_of = _lh_new FROM _lh_ids WHERE replay_of = _lh_old;

{% endif %}
{% if loop.last %}
DROP TABLE _lh_ids;

{% endif %}
{% endfor %}
-- 2. Rename the columns wherever their names are kept as text.

{% for name, source in project.sources.items() if name in renames %}
{% set members = tables.bronze_table(project, source).columns | map(attribute="name") | list %}
UPDATE {{ tables.quarantine_table(project, project.entities[source.feeds]) }}
SET raw_record = {{ rebuilt("raw_record", members, renames[name], "CONCAT('\"_lh_erased\":', JSON_QUERY(raw_record, '$._lh_erased'))") }}
WHERE source_table = '{{ name }}' AND raw_record IS NOT NULL;

{% if source.files %}
UPDATE {{ ops.files }} SET name_values = {{ replaced("name_values", renames[name]) }} WHERE table_name = '{{ name }}';

{% endif %}
{% endfor %}
{% for name, entity in project.entities.items() if name in renames %}
{% set former, why = renames[name], project.settings.why %}
{% for old, new in reasons(entity, project.sources.values() | selectattr("feeds", "eq", name) | list, former).items() %}
UPDATE {{ tables.quarantine_table(project, entity) }}
SET quarantine_reasons = ARRAY(
  SELECT IF(_lh_reason = '{{ old }}', '{{ new }}', _lh_reason) AS _lh_renamed FROM UNNEST(quarantine_reasons) AS _lh_reason ORDER BY _lh_renamed
)
WHERE '{{ old }}' IN UNNEST(quarantine_reasons);

{% endfor %}
{% if why and why.entity == name and (entity.key + why.columns) | select("in", former) | list %}
{% set members = why.columns | reject("in", sensitive) | list %}
UPDATE {{ ops.lines }}
SET
{% for column in ("line_before", "line_after") if members | select("in", former) | list %}
  {{ column }} = IF({{ column }} IS NULL, NULL, {{ rebuilt(column, members, former) }}),
{% endfor %}
  line_key = {{ replaced("line_key", former) }}
WHERE TRUE;

{% endif %}
{% endfor %}
{% if has_seeds %}
-- A seed that is as it was must not be applied again, over an edit in the warehouse.
UPDATE {{ ops.seeds }}
SET row_key = JSON_VALUE(_lh_seed, '$.key'), row_hash = JSON_VALUE(_lh_seed, '$.hash')
FROM (SELECT _lh_seed FROM UNNEST(@seeds) AS _lh_seed)
WHERE
  table_name = JSON_VALUE(_lh_seed, '$.table')
  AND row_key = JSON_VALUE(_lh_seed, '$.former_key')
  AND row_hash = JSON_VALUE(_lh_seed, '$.former_hash');

{% endif %}
-- 3. If only names have changed, silver still follows the rules.

UPDATE {{ ops.accounting }}
SET rules = _lh_rules[OFFSET(1)]
FROM (SELECT SPLIT(entry, '>') AS _lh_rules FROM UNNEST(@source_rules) AS entry)
WHERE rules = _lh_rules[OFFSET(0)];

UPDATE {{ ops.state }}
SET
  stored_columns = IFNULL(@entries, ARRAY<STRING>[]),
  merged_by = ARRAY(
    SELECT SPLIT(entry, '>')[OFFSET(1)] FROM UNNEST(@entity_rules) AS entry WHERE SPLIT(entry, '>')[OFFSET(0)] IN UNNEST(merged_by)
  )
WHERE TRUE;

COMMIT TRANSACTION;
