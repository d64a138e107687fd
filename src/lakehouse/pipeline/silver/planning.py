"""Finds the arrival days that have work, and splits it into a few large steps."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from itertools import groupby

from google.api_core.exceptions import Forbidden

from lakehouse.pipeline import EARLIEST, FIRST_READABLE, TICK, Mode, Run, Window
from lakehouse.pipeline.silver.accept import NO_DAY, append, reread
from lakehouse.pipeline.silver.deliveries import Deliveries
from lakehouse.pipeline.silver.partitions import partitioned_tables
from lakehouse.project import Project, Source, source_entries
from lakehouse.schema.tables import Table, bronze_table, quarantine_table, records_table
from lakehouse.warehouse import Row, Statement, Warehouse, render

USUAL_STEPS = 10
MOST_STEPS = 500  # Airflow maps a task over at most 1,024 items.
MOST_DAYS = 3000  # BigQuery lets a job write to 4,000 partitions.
MOST_SOURCES = 10  # And a transaction to 100 tables, in a script of 1 MB.


@dataclass(frozen=True)
class Step:
    """It appends the new rows of some sources, or rereads some days of one."""

    days: dict[str, list[date]]
    rereads: bool
    read_at: datetime
    rows: int = 0
    # The rows among them that no run has counted.
    new_rows: int = 0
    is_refresh: bool = False

    @property
    def first_date(self) -> date:
        return min(map(min, self.days.values()))

    @property
    def last_date(self) -> date:
        return max(map(max, self.days.values()))

    @property
    def work(self) -> str:
        return "refresh" if self.is_refresh else "reread" if self.rereads else "append"

    def statement(self, project: Project, run: Run) -> Statement:
        if not self.rereads:
            return append(project, self.days, run, self.read_at)
        [(source, days)] = self.days.items()
        return reread(project, project.sources[source], days, run, self.read_at)

    def bronze_reads(self, project: Project) -> Iterator[Statement]:
        for source, days in self.days.items():
            table, bounds = (
                bronze_table(project, project.sources[source]),
                {"first_date": days[0], "last_date": days[-1]},
            )
            yield render(project, "pipeline/silver/bronze_read.sql", bounds, table=table)


def mark_stale(project: Project, run: Run) -> Statement:
    stored = [table(project, e) for e in project.entities.values() for table in (records_table, quarantine_table)]
    parameters = {"refresh": run.mode == Mode.REFRESH, "sources": list(project.sources)}
    return render(project, "pipeline/silver/mark_stale.sql", parameters, stored=stored, no_day=NO_DAY)


def whole_history(warehouse: Warehouse, run: Run) -> Run:
    """A full run reads from the first row to as far as this or any earlier run has come."""
    reached = warehouse.ask("pipeline/read_so_far.sql")[0]["last_instant"]
    ends = [FIRST_READABLE, reached and reached + TICK, run.window.end if run.given_window else None]
    return replace(run, given_window=Window(EARLIEST, max(filter(None, ends))))


def arrival_days(
    project: Project,
    run: Run,
    sources: Collection[Source] = (),
    partitioned: dict[str, list[Table]] | None = None,
    *,
    lists_all: bool = False,
) -> Statement:
    """`partitioned` has the tables of each source whose partitions BigQuery can list. The others' days are counted."""
    sources, lookback, partitioned = (
        sources or project.sources.values(),
        project.settings.lookback_days,
        partitioned or {},
    )
    by_dataset = defaultdict(list)
    for name, tables in partitioned.items():
        for table in tables:
            by_dataset[table.dataset].append((name, table.name))
    parameters = run.read_range(lookback) | {
        "lookback_days": lookback,
        "sources": [source.name for source in sources],
        "source_rules": source_entries(project),
    }
    deliveries = [Deliveries.of(project, source) for source in sources]
    unlisted = [each for each in deliveries if each.source.append_only and each.source.name not in partitioned]
    return render(
        project,
        "pipeline/silver/arrival_days.sql",
        parameters,
        is_full=run.is_full,
        lists_all=lists_all,
        all_deliveries=deliveries,
        partitioned=by_dataset,
        counted_whole=[] if run.is_full else unlisted,
        no_day=NO_DAY,
    )


def due_days(warehouse: Warehouse, run: Run, sources: Collection[Source], *, lists_all: bool = False) -> list[Row]:
    def ask(partitioned: dict[str, list[Table]]) -> list[Row]:
        return warehouse.run(arrival_days(warehouse.project, run, sources, partitioned, lists_all=lists_all))

    partitioned = {} if run.is_full else partitioned_tables(warehouse, sources)
    try:
        return ask(partitioned)
    except Forbidden:  # A grant on a table does not let the pipeline list its partitions, as one on its dataset does.
        return ask({name: tables for name, tables in partitioned.items() if len(tables) == 1})


def plan(warehouse: Warehouse, run: Run, *, lists_all: bool = False) -> list[Step]:
    """Days that are done are left out, which is all that resuming takes."""
    project = warehouse.project
    due = due_days(warehouse, run, project.sources.values(), lists_all=lists_all)
    # Each step searches all of history for its records, so their number does not grow with it unless asked to.
    most = MOST_STEPS // 2 if "backfill_step_rows" in project.settings.model_fields_set else USUAL_STEPS
    size = max(project.settings.backfill_step_rows, sum(day["bronze_rows"] for day in due) // most)
    steps: list[Step] = []
    for source, days in groupby((day for day in due if day["work"] != "append"), lambda day: day["source_table"]):
        # A mirror's keys move between its days, so those are read together.
        own = list(days)
        steps += map(step_of, _batches(own, size) if project.sources[source].append_only else [own])
    return [*steps, *map(step_of, _batches([day for day in due if day["work"] == "append"], size))]


def step_for(warehouse: Warehouse, run: Run, source: Source) -> Statement | None:
    """All the work of one source, in one job."""
    due = due_days(warehouse, run, [source])[:MOST_DAYS]
    return step_of(due).statement(warehouse.project, run) if due else None


def step_of(due: Sequence[Row]) -> Step:
    days = {name: [day["arrival_date"] for day in own] for name, own in groupby(due, lambda day: day["source_table"])}
    rereads = any(day["work"] != "append" for day in due)
    rows = sum(day["bronze_rows"] for day in due)
    new_rows = sum(max(day["bronze_rows"] - day["counted_rows"], 0) for day in due)
    return Step(days, rereads, due[0]["read_at"], rows, new_rows, any(day["is_outdated"] for day in due))


def _batches(days: list[Row], size: int) -> Iterator[list[Row]]:
    batch: list[Row] = []
    rows, sources = 0, set[str]()
    for day in days:
        rows, sources = rows + day["bronze_rows"], sources | {day["source_table"]}
        if batch and (rows > size or len(batch) == MOST_DAYS or len(sources) > MOST_SOURCES):
            yield batch
            batch, rows, sources = [], day["bronze_rows"], {day["source_table"]}
        batch.append(day)
    if batch:
        yield batch
