{#- The body of merge.sql, and of an erasure. -#}
{% from "pipeline/transaction.sql" import drop_if_sensitive, note_changes, mark_dates, mark_whole_tables with context %}
{% from "pipeline/routes.sql" import all_dates with context %}
{% from "pipeline/silver/invalidation.sql" import any_changed, mark_reached with context %}
{% from "pipeline/silver/current_state.sql" import recompute with context %}
{% from "pipeline/silver/references.sql" import copy_reference with context %}
{% from "pipeline/silver/reports.sql" import latest_files, update_reports with context %}
{% if erasures and (erases or is_full) %}
{% include "pipeline/silver/erase_stored.sql" +%}

{% endif %}
{% for copy in copies %}
-- Copy the reference {{ copy.contract.name }}.
{{ copy_reference(copy) }}
{% endfor %}
{% for reports in all_reports %}
CREATE TEMP TABLE {{ reports.latest_files }} AS
{{ latest_files(reports) }};

{% endfor %}
{% for state in states %}
-- Recompute {{ "all" if state.takes_all_keys else "the due" }} keys of {{ state.contract.name }}.
{{ recompute(state) }}
{% endfor %}
-- Leave for gold the dates and the whole tables that the changes reach.
{% if is_full %}
{% call mark_dates(to_compare=is_reconciliation) %}
    {{ all_dates() | trim | indent(4) }}
{% endcall %}
{{ mark_whole_tables(plan.whole_tables, to_compare=is_reconciliation) }}
DELETE FROM {{ ops.verdicts }} WHERE stage = 'publish';

{% endif %}
{% if all_reports %}
{{ mark_reached(early_routes, marking_by_select) }}
{% for reports in all_reports %}
{{ update_reports(reports) }}
{% endfor %}
{{ mark_reached(late_routes, held_hops=held_hops) }}
{% else %}
{{ mark_reached(early_routes, marking_by_select, held_hops) }}
{% endif %}
{% set reached = [] %}
{% set has_changed %}
{% for name in plan.gold_of_kind("whole", "dimension") if plan.gold[name].inputs | select("in", changes) | list %}
{% do reached.append(name) %}
  {{ "OR " if not loop.first }}table_name = '{{ name }}' AND ({{ any_changed(plan.gold[name].inputs | select("in", changes)) }})
{% endfor %}
{% endset %}
{{ mark_whole_tables(reached, has_changed | trim) }}
{% for table in touched %}
DELETE FROM {{ table }} WHERE TRUE;
{% endfor %}

-- Record what was done. Under another plan than the last one, the dates above are not all that gold needs.
{{ note_changes(written) }}

{% set has_taken_all = states | selectattr("takes_all_keys") | list %}
IF {{ "TRUE" if has_taken_all else "EXISTS (SELECT 1 FROM " ~ ops.state ~ " WHERE refilling OR marked_by != @gold_rules)" }} THEN
  UPDATE {{ ops.state }}
  SET
{% if has_taken_all %}
    merged_by = ARRAY(SELECT entry FROM UNNEST(@entity_rules) AS entry WHERE entry IN UNNEST(@merged_by) OR entry IN UNNEST(merged_by)),
{% endif %}
    marked_by = IF(marked_by = @gold_rules, marked_by, NULL),
    refilling = FALSE
  WHERE TRUE;
END IF;

{% for table in written %}
{{ drop_if_sensitive(table, [table.changed]) -}}
{% endfor %}
{% for state in states %}
{{ drop_if_sensitive(state.intake.records, [state.own_records] | select) -}}
{{ drop_if_sensitive(state.intake.touched, [] if state.takes_all_keys else [state.due_keys]) -}}
{% endfor %}
