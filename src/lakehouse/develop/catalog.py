"""Every statement that a project can send, with example values, for `render` and `check`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from lakehouse.operate.preview import preview, previewed_tables
from lakehouse.operate.sample_statements import sample_statements
from lakehouse.pipeline import Mode, Run, Window
from lakehouse.pipeline.bronze import ledger, seeds
from lakehouse.pipeline.gold import audit, judge
from lakehouse.pipeline.gold.publish import publish
from lakehouse.pipeline.progress import record_window, window_gaps
from lakehouse.pipeline.silver import planning
from lakehouse.pipeline.silver.accept import append, reread
from lakehouse.pipeline.silver.merge import Work, merge, work_query
from lakehouse.plan import plan_of
from lakehouse.project import Project, views_of
from lakehouse.provision import erasures
from lakehouse.provision.migrations import MIGRATIONS
from lakehouse.provision.origins import decided_rows
from lakehouse.provision.refill import NEEDED_LEDGERS, known_tables, refill
from lakehouse.provision.views import status_query, view_query
from lakehouse.schema.tables import STATUS_VIEWS, bronze_table, tables_of
from lakehouse.warehouse import Statement, render
from lakehouse.warehouse.staging import STAND_IN

EXAMPLE_PREFIX = "example"


def statements_of(project: Project, window: Window | None = None) -> dict[str, Callable[[], Statement]]:
    """By task id, where a task sends it."""
    day, plan = project.settings.start_date, plan_of(project)
    window = window or Window.of_days(day, day)
    run = Run("example", window, candidates=EXAMPLE_PREFIX)
    full, any_check = replace(run, mode=Mode.RECONCILE), next(iter(project.checks.values()))
    now, work, sources = window.start, Work.everything(project), project.sources
    own = {name: [bronze_table(project, source)] for name, source in sources.items() if source.append_only}
    days = [window.start.date()]
    return {
        "record_bronze": partial(record_window, project, "bronze", run),
        "plan": partial(
            planning.arrival_days, project, run, (), {n: t for n, t in own.items() if not sources[n].table}
        ),
        "accept": partial(append, project, dict.fromkeys([*own][: planning.MOST_SOURCES] or sources, days), run, now),
        **{f"accept_{name}": partial(append, project, {name: days}, run, now) for name in own},
        **{f"reread_{name}": partial(reread, project, source, days, run, now) for name, source in sources.items()},
        "merge_work": partial(work_query, project, run),
        "merge": partial(merge, project, run, work),
        "record_silver": partial(record_window, project, "silver", run),
        "judge": partial(judge.judge, project),
        "publish": partial(publish, project, run),
        "mark_stale": partial(planning.mark_stale, project, full),
        "full_plan": partial(planning.arrival_days, project, full),
        "full_merge": partial(merge, project, full, Work(project.contracts, project.entities)),
        "bronze_ready": partial(window_gaps, project, "bronze", window),
        "silver_ready": partial(window_gaps, project, "silver", window),
        **{f"gates.{name}": partial(judge.one_check, project, check) for name, check in project.checks.items()},
        "gate": partial(judge.gate, project, any_check),
        "verdicts": partial(judge.verdicts, project, any_check),
        "roll_back": partial(judge.roll_back, project),
        "begin_build": partial(audit.begin_build, project, plan, EXAMPLE_PREFIX),
        "audit": partial(audit.audit, project, plan, EXAMPLE_PREFIX, []),
        "leave_out": partial(audit.leave_out, project, plan, EXAMPLE_PREFIX, [], []),
        "record_audit": partial(audit.record_audit, project, plan, EXAMPLE_PREFIX, []),
        "any_cleared": partial(render, project, "pipeline/gold/cleared_dates.sql"),
        "report": partial(render, project, "pipeline/run_changes.sql", {"run_id": run.id}),
        "bronze_read": lambda: next(planning.Step(dict.fromkeys(sources, days), False, now).bronze_reads(project)),
        **ledger.statements(project),
        **sample_statements(project),
        "seed": partial(seeds.seed, project, STAND_IN),
        "sample": partial(seeds.sample, project),
        "record_setup": partial(render, project, "provision/record_setup.sql", {"changes": []}),
        **{f"migration_{each.version}": partial(each.statement, project) for each in MIGRATIONS},
        "known_tables": partial(known_tables, project, {"resolutions"}),
        "known_tables_after_loss": partial(known_tables, project, NEEDED_LEDGERS),
        "before_changes": partial(render, project, "provision/before_changes.sql"),
        "new_columns": partial(render, project, "provision/new_columns.sql", sources=[], entities=[], has_gold=True),
        "counted_sources": partial(render, project, "provision/counted_sources.sql"),
        "decided_rows": lambda: decided_rows(project, "any", next(iter(project.entities))),
        "note_structure": partial(render, project, "provision/note_structure.sql", {"is_finished": True}),
        "note_origins": partial(render, project, "provision/note_origins.sql", {"entries": []}, moved=["any"]),
        "refill": partial(refill, project, tables_of(project), {}, tables_of(project)),
        **erasures.sample_statements(project),
        "read_so_far": partial(render, project, "pipeline/read_so_far.sql"),
        **{view: partial(status_query, project, view) for view in STATUS_VIEWS},
        **{f"reporting.{view.name}": partial(view_query, project, view) for view in views_of(project)},
        **{f"show_{table.name}": partial(preview, project, table) for table in previewed_tables(project)},
    }
