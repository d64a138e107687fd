"""The statement of each step of the pipeline."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from lakehouse import seeds
from lakehouse.config.contracts import Source
from lakehouse.errors import InputError, LakehouseError
from lakehouse.files.days import merge_parameters
from lakehouse.project import Project
from lakehouse.reasons import reasons_of
from lakehouse.statement import Statement
from lakehouse.tables import table_named
from lakehouse.templates import render
from lakehouse.window import EARLIEST, Window


@dataclass(frozen=True)
class Run:
    """What the statements of one DAG run depend on."""

    id: str
    given_window: Window | None = None
    # Read all of bronze again and compare every row, as reconciliation and a full refresh do.
    thorough: bool = False
    refresh: bool = False
    # The prefix of the candidates that passed their audit.
    candidates: str | None = None

    @property
    def window(self) -> Window:
        if not self.given_window:
            raise InputError(
                "This run has no data interval. Trigger it again, with first_date and last_date in the form."
            )
        return self.given_window

    def read_range(self, lookback_days: int) -> dict[str, object]:
        """The parameters that bound a read of bronze. A plan and its steps must agree on them."""
        read_from = EARLIEST if self.thorough else self.window.read_from(lookback_days)
        return {"read_from": read_from, "last_instant": self.window.last_instant}


def steps_of(project: Project) -> dict[str, Callable[[Run], Statement]]:
    """By task id."""
    return {
        "seed": lambda run: seeds.seed(project),
        "record_bronze": partial(record_window, project, "bronze"),
        **{f"accept_{name}": partial(accept, project, source) for name, source in project.sources.items()},
        "merge": partial(merge, project),
        "record_silver": partial(record_window, project, "silver"),
        "judge": lambda run: render(project, "judge.sql", {"gold_rules": project.gold_rules}),
        "publish": partial(publish, project),
        "mark_stale": partial(mark_stale, project),
    }


def accept(
    project: Project, source: Source, run: Run, *, lookback: bool = True, template: str = "accept.sql", **extra: object
) -> Statement:
    """A `template` that extends accept.sql takes its own parameters from `extra`."""
    entity = project.entities[source.feeds]
    days_back = project.settings.lookback_days if lookback else 0
    parameters = {**run.read_range(days_back), "silver_rules": project.silver_rules, "run_id": run.id}
    rejects = table_named(project, "quarantine", f"quarantine_invalid_{entity.name}").columns
    return render(
        project,
        template,
        parameters | extra,
        source=source,
        entity=entity,
        thorough=run.thorough,
        reasons=reasons_of(source, entity),
        raw_columns=[column.name for column in table_named(project, "bronze", source.name).columns],
        record_columns=table_named(project, "silver", f"records_{entity.name}").columns,
        reject_columns=[column for column in rejects if column.name != "quarantined_at"],
    )


def merge(project: Project, run: Run) -> Statement:
    window = None if run.thorough else run.given_window  # Reading history again opens no new date.
    parameters = {"silver_rules": project.silver_rules, "run_id": run.id, **merge_parameters(project, window)}
    return render(project, "merge.sql", parameters, thorough=run.thorough)


def publish(project: Project, run: Run) -> Statement:
    if not re.fullmatch(r"[a-z0-9_]+", run.candidates or ""):
        raise LakehouseError("No candidates passed their audit in this run. Clear the task that builds them.")
    dataset = project.dataset("candidates")
    why = project.settings.why
    parameters = {"run_id": run.id, "added": why and why.added, "causes": why and list(why.changed)}
    return render(project, "publish.sql", parameters, candidate=lambda n: f"`{dataset}.{run.candidates}_{n}`")


def mark_stale(project: Project, run: Run) -> Statement:
    parameters = {"refresh": run.refresh, "silver_rules": project.silver_rules, "sources": list(project.sources)}
    return render(project, "mark_stale.sql", parameters)


def record_window(project: Project, layer: str, run: Run) -> Statement:
    # A full refresh needs no dates, and then covers nothing new.
    window = Window(EARLIEST, EARLIEST) if run.refresh and not run.given_window else run.window
    return render(project, "record_window.sql", {"run_id": run.id, **_range(layer, window)})


def window_gaps(project: Project, layer: str, window: Window) -> Statement:
    return render(project, "window_gaps.sql", _range(layer, window))


def gate(project: Project, check: str) -> Statement:
    return render(project, "gate.sql", {"check_name": check})


def _range(layer: str, window: Window) -> dict[str, object]:
    return {"layer": layer, "window_start": window.start, "window_end": window.end}
