{% from "operate/macros.sql" import has_key %}
SELECT {{ entity.columns | reject("in", sensitive) | list | names }}{{ ", " if entity.columns | reject("in", sensitive) | list }}record_id
FROM {{ silver[entity.table] }}
WHERE {{ has_key(entity) }}
