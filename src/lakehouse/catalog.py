"""Every statement that a project can send, with example values, for `render` and `check`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from lakehouse import planning, seeds, steps
from lakehouse.files import ledger
from lakehouse.governance.reporting import views_of
from lakehouse.operate import queries
from lakehouse.preview import preview, previewed_tables
from lakehouse.project import Project
from lakehouse.statement import Statement
from lakehouse.steps import Run
from lakehouse.templates import render
from lakehouse.window import Window

EXAMPLE_PREFIX = "example"


def statements_of(project: Project, window: Window | None = None) -> dict[str, Callable[[], Statement]]:
    """By task id, where a task sends it."""
    day = project.settings.start_date
    window = window or Window.of_days(day, day)
    run = Run("example", window, candidates=EXAMPLE_PREFIX)
    thorough = replace(run, thorough=True)
    of_run = steps.steps_of(project) | {"plan": partial(planning.arrival_days, project)}
    varying = [name for name in of_run if name.startswith("accept_") or name in ("merge", "plan")]
    return {
        **{name: partial(step, run) for name, step in of_run.items()},
        **{f"thorough_{name}": partial(of_run[name], thorough) for name in varying},
        "bronze_ready": partial(steps.window_gaps, project, "bronze", window),
        "silver_ready": partial(steps.window_gaps, project, "silver", window),
        **{f"gates.{name}": partial(render, project, "one_check.sql", check=c) for name, c in project.checks.items()},
        "verdicts": partial(steps.gate, project, "example"),
        "any_cleared": partial(render, project, "cleared_dates.sql"),
        "report": partial(render, project, "run_changes.sql", {"run_id": run.id}),
        "bronze_read": partial(planning.Step(next(iter(project.sources)), day, day, 0, 0).bronze_read, project),
        **ledger.statements(project),
        **queries.examples(project),
        "sample": partial(seeds.sample, project),
        "record_migration": partial(render, project, "record_migration.sql", {"changes": []}),
        **{
            name: partial(render, project, f"{name}.sql")
            for name in ("read_state", "read_so_far", "publication_status")
        },
        **{f"reporting.{view.name}": partial(view.statement, project) for view in views_of(project)},
        **{f"show_{table.name}": partial(preview, project, table) for table in previewed_tables(project)},
    }
