"""The statements of the operator's commands, the page and the alerts."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import partial
from typing import Any
from zoneinfo import ZoneInfo

from lakehouse import steps
from lakehouse.config.contracts import Entity, Gold, Source
from lakehouse.operate.cells import text_of
from lakehouse.operate.report import Page, Row
from lakehouse.project import Project
from lakehouse.reasons import reasons_of
from lakehouse.statement import Parameter, Statement
from lakehouse.tables import table_named
from lakehouse.templates import render
from lakehouse.window import TICK, Window, midnight

# How much of a record's id is shown and compared. operate/macros.sql has the same number.
SHORT_ID = 16
JOBS_COLUMNS = {
    "creation_time": "TIMESTAMP",
    "parent_job_id": "STRING",
    "total_bytes_billed": "INT64",
    "labels": "ARRAY<STRUCT<key STRING, value STRING>>",
}


@dataclass(frozen=True)
class Choice:
    """Which quarantined records are meant. What is blank narrows nothing."""

    status: str = "OPEN"
    source: str = ""
    rule: str = ""
    ids: Sequence[str] = ()

    @property
    def parameters(self) -> dict[str, Any]:
        return {**vars(self), "ids": [each[:SHORT_ID] for each in self.ids]}


def plain(project: Project, name: str, **parameters: Any) -> Statement:
    """A template that needs nothing but parameters."""
    return render(project, f"operate/{name}.sql", parameters)


def jobs_view(project: Project) -> str:
    return f"{project.environment.project}.region-{project.environment.location.lower()}.INFORMATION_SCHEMA.JOBS"


def sources(project: Project) -> Statement:
    return plain(project, "sources", sources=list(project.sources))


def missing_windows(project: Project, page: Page) -> Statement:
    began = midnight(project.settings.start_date).replace(tzinfo=ZoneInfo(project.settings.time_zone))
    return plain(project, "missing_windows", began=began, **page.parameters)


def accounting(project: Project, page: Page, through: date = date.max) -> Statement:
    return plain(project, "accounting", through=through, **page.parameters)


def findings(project: Project, page: Page, day: date | None = None) -> Statement:
    return plain(project, "findings", day=Parameter("DATE", day), **page.parameters)


def costs(project: Project, page: Page) -> Statement:
    parameters = {"name": project.name[:63], "environment": project.environment_name[:63], **page.parameters}
    return render(project, "operate/costs.sql", parameters, jobs_view=jobs_view(project))


def changed_lines(project: Project, day: date, page: Page | None) -> Statement:
    """Without a page, their sums by cause."""
    return render(project, "operate/changed_lines.sql", {"day": day, **(page or Page()).parameters}, summary=not page)


def order_of(entity: Entity) -> list[str]:
    """As in merge.sql."""
    return [*entity.order_by, "arrived_at DESC", "record_id DESC"]


def of_key(project: Project, name: str, entity: Entity, key: Sequence[Any]) -> Statement:
    return render(project, f"operate/{name}.sql", _key(entity, key), entity=entity, order=order_of(entity))


def deliveries(project: Project, source: Source, key: Sequence[Any], since: datetime) -> Statement:
    parameters = {"since": since, **_key(project.entities[source.feeds], key)}
    return render(project, "operate/deliveries.sql", parameters, **_judging(project, source))


def gold_row(project: Project, table: Gold, values: Row) -> Statement:
    parameters = {f"key_{at}": str(values[name]) for at, name in enumerate(table.key)}
    return render(project, "operate/gold_row.sql", parameters, table=table)


def judge_fixes(project: Project, source: Source, fixes: Sequence[Row]) -> Statement:
    return render(project, "operate/judge_fixes.sql", {"fixes": _as_json(fixes)}, **_judging(project, source))


def replay(project: Project, source: Source, fixes: Sequence[Row], person: str, reason: str) -> Statement:
    arrivals = [fix[source.arrival].astimezone(UTC) for fix in fixes]
    run = steps.Run("replay", Window(min(arrivals), max(arrivals) + TICK))
    extra: dict[str, Any] = {"fixes": _as_json(fixes), "person": person, "reason": reason}
    return steps.accept(project, source, run, lookback=False, template="operate/replay.sql", **extra)


def incident(project: Project, act: str) -> Statement:
    return render(project, "operate/incident.sql", act=act)


def incident_acts(project: Project) -> list[str]:
    return sorted(path.name for path in (project.root / "include/seeds/incident").glob("[!.]*.sql"))


def examples(project: Project) -> dict[str, Callable[[], Statement]]:
    """Each statement with example values, for `render` and `check`."""
    page, day, choice = Page(), project.settings.start_date, Choice().parameters
    values = {**choice, **page.parameters, "day": day, "is_open": True, "alerts": [], "warnings": []}
    values |= dict.fromkeys(("check_name", "fingerprint", "person", "reason"), "")
    names = ["dates", "publications", "waive", "dismiss", "open_alerts", "note_alerts", "failing"]
    names += ["quarantine_reasons", "quarantine_list", "quarantine_records"]
    found: dict[str, Callable[[], Statement]] = {name: partial(plain, project, name, **values) for name in names}
    found["sources"] = partial(sources, project)
    for paged in (missing_windows, accounting, findings, costs):
        found[paged.__name__] = partial(paged, project, page)
    for name, entity in project.entities.items():
        for query in ("records", "current_row")[: 2 if entity.table else 1]:
            found[f"{query}_{name}"] = partial(of_key, project, query, entity, [None] * len(entity.key))
    # These wrap the SQL that each accept task has, and are as slow to check. One source stands for all.
    for name, source in list(project.sources.items())[:1]:
        key, fixes = [None] * len(project.entities[source.feeds].key), [{source.arrival: midnight(day)}]
        found[f"deliveries_{name}"] = partial(deliveries, project, source, key, midnight(day))
        found[f"judge_fixes_{name}"] = partial(judge_fixes, project, source, fixes)
        found[f"replay_{name}"] = partial(replay, project, source, fixes, "", "")
    for name, table in project.gold.items():
        found[f"gold_row_{name}"] = partial(gold_row, project, table, dict.fromkeys(table.key, ""))
    if why := project.settings.why:
        entity = project.entities[why.entity]
        found["published_lines"] = partial(of_key, project, "published_lines", entity, [None] * len(entity.key))
        found["changed_lines"] = partial(changed_lines, project, day, page)
        found["causes"] = partial(changed_lines, project, day, None)
    found |= {f"incident_{act.removesuffix('.sql')}": partial(incident, project, act) for act in incident_acts(project)}
    return {f"operate.{name}": make for name, make in found.items()}


def _key(entity: Entity, key: Sequence[Any]) -> dict[str, Parameter]:
    return {f"key_{at}": Parameter(entity.columns[name].type, key[at]) for at, name in enumerate(entity.key)}


def _judging(project: Project, source: Source) -> dict[str, Any]:
    """What judge_deliveries.sql needs."""
    entity = project.entities[source.feeds]
    columns = [column.name for column in table_named(project, "bronze", source.name).columns]
    return {"source": source, "entity": entity, "reasons": reasons_of(source, entity), "raw_columns": columns}


def _as_json(rows: Sequence[Row]) -> list[str]:
    return [json.dumps({name: text_of(value) for name, value in row.items() if value is not None}) for row in rows]
