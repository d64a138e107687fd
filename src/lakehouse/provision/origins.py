"""`state` notes each source's origin. Setup follows a change of it, or refuses one that no run could follow."""

import json
from collections.abc import Iterator, Mapping

from lakehouse.project import Project, Source
from lakehouse.provision.migrations.former_fingerprints import ACCEPTED, has_other_rules
from lakehouse.provision.remedies import statements
from lakehouse.provision.stored_columns import StoredColumns
from lakehouse.schema.structure import Origin, origins_of
from lakehouse.schema.tables import quarantine_table
from lakehouse.warehouse import Row, Statement, Warehouse, render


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
        if _has_other_ids(source, before, columns) and (decided := _decisions(warehouse, name, now.feeds, columns)):
            yield (
                f"{source.file}: {decided:,} rows were fixed or dismissed under ids made of "
                f"{', '.join(before.identity)}, and those ids would change. Keep these columns, `duplicate_on` and "
                "`append_only` as they were. Or, to have each of those rows judged anew, run:\n"
            ) + statements(project, "accept_origin", source=name)


def renamed_sources(warehouse: Warehouse, noted: Mapping[str, Origin], columns: StoredColumns) -> Iterator[str]:
    """An id has its source's name in it. A new source may be a former one under another name."""
    project = warehouse.project
    new = {source.feeds: source for name, source in project.sources.items() if name not in noted}
    for name, before in noted.items():
        source = None if name in project.sources else new.get(before.feeds)
        if source and (decided := _decisions(warehouse, name, before.feeds, columns)):
            yield (
                f"{source.file}: if this is {name} under another name, keep the old one, because {decided:,} of its "
                "rows were fixed or dismissed, and would be judged anew. If it is not, or to accept that, run:\n"
            ) + statements(project, "accept_origin", source=name)


def unknown_changes(warehouse: Warehouse, state: Row, columns: StoredColumns) -> Iterator[str]:
    """Before schema version 3, `state` had no origins, and told only that something had changed."""
    project = warehouse.project
    if not has_other_rules(project, state):
        return
    if at_risk := [
        name
        for name, source in project.sources.items()
        if (source.table and source.append_only) or _decisions(warehouse, name, source.feeds, columns)
    ]:
        yield (
            "The earlier release built silver by other contracts or SELECTs than these. Upgrade with those, and "
            f"change them afterwards. Or, if {', '.join(at_risk)} kept the same name, entity, columns, `arrival`, "
            "`duplicate_on` and `append_only`, run:\n"
        ) + statements(project, "accept_other_rules", rules=ACCEPTED)


def _has_other_ids(source: Source, before: Origin, columns: StoredColumns) -> bool:
    """Ids follow a renamed column, and one that the contract has gained."""
    stored = {column.name: column.names for column in columns.before[source.name]}
    gained = source.columns.keys() - stored.keys()
    now = [stored.get(name, [name.lower()]) for name in source.identity if name not in gained]
    former = {name.lower() for name in before.identity if name not in gained}
    return len(now) != len(former) or not all(former.intersection(names) for names in now)


def _decisions(warehouse: Warehouse, source: str, entity: str, columns: StoredColumns) -> int:
    rejects = quarantine_table(warehouse.project, warehouse.project.entities[entity])
    if not columns.found[rejects]:
        return 0
    return int(warehouse.run(decided_rows(warehouse.project, source, entity))[0]["decided"])


def decided_rows(project: Project, source: str, entity: str) -> Statement:
    rejects = quarantine_table(project, project.entities[entity])
    return render(project, "provision/decided_rows.sql", {"source": source}, rejects=rejects)


def follow(project: Project, noted: Mapping[str, Origin]) -> Statement | None:
    """Another table, or one of which there is no note, may have other values in as many rows, so it is read again."""
    origins = origins_of(project)
    if all(noted.get(name) == origin for name, origin in origins.items()):
        return None
    moved = [name for name, origin in origins.items() if origin.table != (noted[name].table if name in noted else "")]
    entries = [json.dumps([name, *origin]) for name, origin in {**noted, **origins}.items()]
    return render(project, "provision/note_origins.sql", {"entries": entries}, moved=moved)
