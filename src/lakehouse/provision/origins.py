"""Where each source's rows come from and go, and what tells them apart. `state` keeps a note of it."""

import json
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from lakehouse.project import Project, Source
from lakehouse.project.sql_text import without_comments
from lakehouse.provision.remedies import statements
from lakehouse.provision.stored_columns import StoredColumns
from lakehouse.schema.tables import external_table, quarantine_table
from lakehouse.warehouse import Row, Statement, Warehouse, render


class Origin(NamedTuple):
    feeds: str
    # The columns that make a record's id.
    identity: list[str]
    # Of a table that is read in place, in the names that its owner uses.
    table: str = ""
    arrival: str = ""


def origins_of(project: Project) -> dict[str, Origin]:
    return {name: _origin(project, source) for name, source in project.sources.items()}


def _origin(project: Project, source: Source) -> Origin:
    if not source.table:
        return Origin(source.feeds, source.identity)
    column = source.columns.get(source.arrival)
    arrival = column.named if column and column.named else without_comments(source.arrival)
    return Origin(source.feeds, source.identity, external_table(project, source).id, arrival)


def noted_in(state: Row | None) -> dict[str, Origin]:
    return {name: Origin(*rest) for name, *rest in map(json.loads, (state or {}).get("origins") or [])}


def refusals(warehouse: Warehouse, noted: Mapping[str, Origin], columns: StoredColumns) -> Iterator[str]:
    project = warehouse.project
    changed = {name: origin for name, origin in origins_of(project).items() if noted.get(name, origin) != origin}
    for counted in warehouse.ask("provision/counted_sources.sql") if changed else ():
        if (name := counted["source_table"]) not in changed:
            continue
        source, before, now = project.sources[name], noted[name], changed[name]
        if before.feeds != now.feeds and counted["missing_rows"]:
            yield (
                f"{source.file}: {before.feeds} has the only copy of {counted['missing_rows']:,} rows that have left "
                f"{name}, and they cannot move. Let it feed {before.feeds} or, with that in place, `forget` them first."
            )
        former_names = source.columns[source.arrival].was if source.arrival in source.columns else ()
        if source.append_only and before.table and now.table and before.arrival not in (now.arrival, *former_names):
            yield (
                f"{source.file}: its rows were counted by `arrival: {before.arrival}`, and by another they would pass "
                "for lost and count twice. Put it back. Or run this statement, then `lakehouse reconcile`, and "
                f"`lakehouse forget {name}` for the days that it reports:\n"
            ) + statements(project, "accept_origin", source=name)
        if _has_other_ids(source, before, columns) and (decided := _decisions(warehouse, source, columns)):
            yield (
                f"{source.file}: {decided:,} rows were fixed or dismissed under ids made of "
                f"{', '.join(before.identity)}, and those ids would change. Keep these columns, `duplicate_on` and "
                "`append_only` as they were. Or, to have each of those rows judged anew, run:\n"
            ) + statements(project, "accept_origin", source=name)


def _has_other_ids(source: Source, before: Origin, columns: StoredColumns) -> bool:
    """Ids follow a renamed column, and one that the contract has gained."""
    stored = {column.name: column.names for column in columns.before[source.name]}
    gained = source.columns.keys() - stored.keys()
    now = [stored.get(name, [name.lower()]) for name in source.identity if name not in gained]
    former = {name.lower() for name in before.identity if name not in gained}
    return len(now) != len(former) or not all(former.intersection(names) for names in now)


def _decisions(warehouse: Warehouse, source: Source, columns: StoredColumns) -> int:
    rejects = quarantine_table(warehouse.project, warehouse.project.entities[source.feeds])
    if not columns.found[rejects]:
        return 0
    return int(warehouse.run(decided_rows(warehouse.project, source))[0]["decided"])


def decided_rows(project: Project, source: Source) -> Statement:
    rejects = quarantine_table(project, project.entities[source.feeds])
    return render(project, "provision/decided_rows.sql", source=source, rejects=rejects)


def follow(project: Project, noted: Mapping[str, Origin]) -> Statement | None:
    """Another table may have other values in as many rows, so its days are read again."""
    origins = origins_of(project)
    if all(noted.get(name) == origin for name, origin in origins.items()):
        return None
    moved = [name for name, origin in origins.items() if noted.get(name, origin).table != origin.table]
    entries = [json.dumps([name, *origin]) for name, origin in {**noted, **origins}.items()]
    return render(project, "provision/note_origins.sql", {"entries": entries}, moved=moved)
