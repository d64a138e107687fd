"""Accept: turns bronze's rows into records and quarantine. It appends new rows, and rereads days that have changed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

from lakehouse.pipeline import LATEST, Run
from lakehouse.pipeline.silver.deliveries import Deliveries
from lakehouse.pipeline.silver.reasons import DECIDED_EARLIER, arrival_reasons
from lakehouse.project import LINEAGE, Entity, Project, Source, silver_rules, source_rules
from lakehouse.project.computed import with_inputs
from lakehouse.schema.tables import Table, quarantine_table, records_table, touched_table
from lakehouse.warehouse import Parameter, Statement, render
from lakehouse.warehouse.expressions import as_json

# The rows that have no arrival time count on this day.
NO_DAY = "DATE '0001-01-01'"


@dataclass(frozen=True)
class Intake:
    """Some sources of one entity, and the tables that their rows go to."""

    entity: Entity
    sources: list[Deliveries]
    records: Table
    rejects: Table
    touched: Table

    @classmethod
    def of(cls, project: Project, entity: Entity, sources: Sequence[Source]) -> "Intake":
        tables = (table(project, entity) for table in (records_table, quarantine_table, touched_table))
        return cls(entity, [Deliveries.of(project, source) for source in sources], *tables)

    @property
    def ranked(self) -> str:
        """The temporary table of the deliveries."""
        return f"_lh_ranked_{self.entity.name}"

    @property
    def with_variants(self) -> list[str]:
        """The sources in which two deliveries of one record can differ."""
        return [each.source.name for each in self.sources if each.source.duplicate_on]

    @property
    def content(self) -> str:
        """The values in which they must not. Those that tell where or when a row came always do."""
        origin = {*LINEAGE, *(each.source.arrival_column for each in self.sources)}
        shown = [name for name in self.entity.given if name in self.entity.shown]
        return as_json([name for name in shown if not with_inputs([name], self.entity.columns) & origin])

    @property
    def follows_repeats(self) -> bool:
        """Whether a repeat can change a key's row, or put it in doubt."""
        return bool(self.entity.table) and self.entity.ties != "first_delivery"


def append(project: Project, days: Mapping[str, Sequence[date]], run: Run, read_at: datetime) -> Statement:
    """Takes the rows of each source's days that came after the last one that was counted."""
    sources = [project.sources[name] for name in days]
    intakes = [
        Intake.of(project, entity, own)
        for entity in project.entities.values()
        if (own := [source for source in sources if source.feeds == entity.name])
    ]
    parameters = {f"days_{name}": Parameter("ARRAY<DATE>", list(own)) for name, own in days.items()}
    return _render(project, "accept", sources, run, parameters | {"read_at": read_at}, intakes=intakes)


def reread(
    project: Project, source: Source, days: Sequence[date], run: Run, read_at: datetime, *, forgets: bool = False
) -> Statement:
    """Reads the days whole. The rows that they have lost keep their records, unless it `forgets`."""
    parameters = {"days": Parameter("ARRAY<DATE>", list(days)), "read_at": read_at}
    intake = Intake.of(project, project.entities[source.feeds], [source])
    return _render(project, "reread", [source], run, parameters, intake=intake, forgets=forgets)


def _render(
    project: Project, name: str, sources: Sequence[Source], run: Run, parameters: dict[str, Any], **context: Any
) -> Statement:
    # An update in place moves a row to a day that the window may lack. Its key must not vanish meanwhile.
    is_bounded = run.given_window and all(source.append_only for source in sources)
    parameters = parameters | {
        "silver_rules": silver_rules(project),
        "last_instant": run.window.last_instant if is_bounded else LATEST,
        "run_id": run.id,
        **{f"rules_{source}": rules for source, rules in source_rules(project).items()},
    }
    context |= {"decided_earlier": DECIDED_EARLIER, "arrival_reasons": arrival_reasons, "no_day": NO_DAY}
    return render(project, f"pipeline/silver/{name}.sql", parameters, **context)
