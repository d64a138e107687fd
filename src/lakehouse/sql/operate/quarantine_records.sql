{% from "operate/macros.sql" import chosen %}
{{ chosen(raw=true) }}
ORDER BY source_table, arrived_at, record_id
