"""Splits a long range into a few large steps, sized by the rows that are still to be read."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from itertools import groupby

from lakehouse.pipeline import EARLIEST, FIRST_READABLE, TICK, Mode, Run, Window
from lakehouse.pipeline.silver.accept import MOST_DAYS, accept
from lakehouse.pipeline.silver.deliveries import Deliveries
from lakehouse.pipeline.silver.index import Index
from lakehouse.project import Project, silver_rules
from lakehouse.schema.tables import bronze_table, quarantine_table, records_table
from lakehouse.warehouse import Row, Statement, Warehouse, render

USUAL_STEPS = 10
MOST_STEPS = 500  # Airflow maps a task over at most 1,024 items.


@dataclass(frozen=True)
class Step:
    source: str
    first_date: date
    last_date: date
    rows: int
    # The rows among them that no run has counted.
    new_rows: int

    def statement(self, project: Project, run: Run) -> Statement:
        days = Window.of_days(self.first_date, self.last_date)
        # A day beyond the range is one that any run reads.
        window = Window(min(days.start, run.window.last_instant), min(days.end, run.window.end))
        return accept(project, project.sources[self.source], replace(run, given_window=window), lookback=False)

    def bronze_read(self, project: Project) -> Statement:
        table = bronze_table(project, project.sources[self.source])
        days = {"first_date": self.first_date, "last_date": self.last_date}
        return render(project, "pipeline/silver/bronze_read.sql", days, table=table)


def mark_stale(project: Project, run: Run) -> Statement:
    fed_by = {
        table: [source.name for source in project.sources.values() if source.feeds == entity.name]
        for entity in project.entities.values()
        for table in (records_table(project, entity), quarantine_table(project, entity))
    }
    rules = {"refresh": run.mode == Mode.REFRESH, "silver_rules": silver_rules(project)}
    indexes = [Index.of(project, entity) for entity in project.entities.values()]
    parameters = {**rules, "sources": list(project.sources)}
    return render(project, "pipeline/silver/mark_stale.sql", parameters, fed_by=fed_by, indexes=indexes)


def whole_history(warehouse: Warehouse, run: Run) -> Run:
    """A full run reads from the first row to as far as this or any earlier run has come."""
    reached = warehouse.ask("pipeline/read_so_far.sql")[0]["last_instant"]
    ends = [FIRST_READABLE, reached and reached + TICK, run.window.end if run.given_window else None]
    return replace(run, given_window=Window(EARLIEST, max(filter(None, ends))))


def arrival_days(project: Project, run: Run) -> Statement:
    parameters = run.read_range(project.settings.lookback_days)
    deliveries = [Deliveries.of(project, source) for source in project.sources.values()]
    return render(
        project, "pipeline/silver/arrival_days.sql", parameters, is_full=run.is_full, all_deliveries=deliveries
    )


def plan(warehouse: Warehouse, run: Run, *, all_stale: bool = False) -> list[Step]:
    """Days that are done are left out, which is all that resuming takes."""
    days = warehouse.run(arrival_days(warehouse.project, run))
    due = [day for day in days if all_stale or day["differs"] or (run.is_full and day["stale"])]
    settings = warehouse.project.settings
    # Each step searches all of history for its records, so their number does not grow with it unless asked to.
    steps = MOST_STEPS // 2 if "backfill_step_rows" in settings.model_fields_set else USUAL_STEPS
    size = max(settings.backfill_step_rows, sum(day["bronze_rows"] for day in due) // steps)
    return [
        _step(source, batch)
        for source, of_source in groupby(due, lambda day: day["source_table"])
        if source in warehouse.project.sources
        # Any step of a source that is updated in place would read all its days.
        for batch in (
            _batches(list(of_source), size) if warehouse.project.sources[source].append_only else [[*of_source]]
        )
    ]


def _step(source: str, days: list[Row]) -> Step:
    rows = sum(day["bronze_rows"] for day in days)
    new_rows = sum(max(day["bronze_rows"] - day["counted_rows"], 0) for day in days)
    return Step(source, days[0]["arrival_date"], days[-1]["arrival_date"], rows, new_rows)


def _batches(days: list[Row], size: int) -> Iterator[list[Row]]:
    batch: list[Row] = []
    for day in days:
        if batch and (sum(each["bronze_rows"] for each in (*batch, day)) > size or len(batch) == MOST_DAYS):
            yield batch
            batch = []
        batch.append(day)
    yield batch
