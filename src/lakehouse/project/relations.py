"""What must hold between contracts."""

from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import NoReturn

from lakehouse.errors import InputError, suggest
from lakehouse.project.columns import LINEAGE
from lakehouse.project.contracts import Contract, Entity, Reference, Source
from lakehouse.project.files import ROW_IDENTITY
from lakehouse.project.types import same_type


def check_source(source: Source, entities: Mapping[str, Entity]) -> None:
    if not (entity := entities.get(source.feeds)):
        _refuse(source, f'feeds "{source.feeds}", which is not an entity. {suggest(source.feeds, entities)}')
    for name in source.cast:
        if name in entity.given and entity.given[name].sql:
            _refuse(source, f'cast column "{name}" is computed by its `sql`. Cast what it is computed from.')
        if name not in entity.given:
            _refuse(source, f'cast column "{name}" is not in {entity.name}. {suggest(name, entity.given)}')
        if entity.columns[name].data_type.is_nested:
            _refuse(source, f'cast column "{name}" is nested. Build it in a `select`.')
        if name in source.read.epoch and (kind := entity.columns[name].type) not in ("TIMESTAMP", "DATETIME", "DATE"):
            _refuse(source, f'read.epoch column "{name}" must be TIMESTAMP or DATETIME or DATE, not {kind}.')
    if entity.history and not source.append_only and source.format != "fivetran":
        _refuse(
            entity,
            f"history needs every change, and {source.name} keeps only each row's latest. Feed it from a change log.",
        )
    if source.select:
        return
    types = {name: kind for name, (kind, _) in LINEAGE.items()} | {n.lower(): c.type for n, c in source.columns.items()}
    for name, column in entity.delivered.items():
        wanted, found = "STRING" if name in source.cast else column.type, types.get(name.lower())
        if source.json_in and not found:  # It is the payload's member of that name.
            found = "STRING"
        if not found and (name in entity.required or name in source.cast):
            _refuse(source, f'{entity.name} needs "{name}". Add the column, or a `select` that gives it.')
        if not found:
            _must_be_renamed_together(source, entity, name)
        if found and not same_type(found, wanted):
            fix = "List it under `cast`." if found == "STRING" else "Change one, or add a `select`."
            _refuse(source, f'"{name}" is {found}, but {entity.name} wants {wanted}. {fix}')


def _must_be_renamed_together(source: Source, entity: Entity, name: str) -> None:
    """Columns are matched by name, so one that is renamed on one side alone would be NULL from now on."""
    names = {each.lower() for each in (name, *entity.columns[name].was)}
    for own, column in source.columns.items():
        if names & {each.lower() for each in (own, *column.was)} and own not in entity.columns:
            _refuse(source, f'"{own}" is "{name}" in {entity.name}. Rename it in both, or add a `select`.')


def check_lineage(entity: Entity, sources: Sequence[Source]) -> None:
    """Only a loaded file fills these columns. Elsewhere, the user means a column of their own, which would be NULL."""
    readers = [source for source in sources if (source.table or source.json_in) and not source.select]
    if not readers or any(source.files for source in sources):
        return
    for name in (name for name in entity.delivered if name.lower() in LINEAGE):
        how = "a source's `select`" if readers[0].json_in else f"`named: {name}`"
        _refuse(entity, f'the engine keeps the name "{name}" for loaded files. Choose another, and read it with {how}.')


def check_snapshots(sources: Mapping[str, Source], entities: Mapping[str, Entity]) -> None:
    for snapshot in (source for source in sources.values() if source.is_snapshot):
        entity = entities[snapshot.feeds]
        if not entity.table or sorted(entity.key) != sorted(ROW_IDENTITY):
            key = ", ".join(ROW_IDENTITY)
            _refuse(entity, f"{snapshot.name} is a snapshot, so this needs a `table` and `key: [{key}]`.")
        for other in sources.values():
            if other.feeds == entity.name and not other.is_snapshot:
                _refuse(other, f"{entity.name} holds the snapshots of {snapshot.name}. Feed another entity.")


def in_merge_order(entities: Mapping[str, Entity], references: Mapping[str, Reference]) -> dict[str, Entity]:
    """Each entity after those that it follows."""
    known: dict[str, Entity | Reference] = {**entities, **references}
    for entity in entities.values():
        for name, columns in entity.follows.items():
            if not (upstream := known.get(name)):
                _refuse(entity, f'follows "{name}", which is no entity or reference. {suggest(name, known)}')
            if [entity.columns[c].type for c in columns] != [upstream.columns[c].type for c in upstream.key]:
                _refuse(entity, f"follows.{name} must list columns that match its key: {', '.join(upstream.key)}.")
    try:
        order = list(TopologicalSorter({e.name: list(e.follows) for e in entities.values()}).static_order())
    except CycleError as error:
        _refuse(entities[error.args[1][0]], f"follows goes in a circle: {' -> '.join(error.args[1])}. Remove one link.")
    return {name: entities[name] for name in order if name in entities}


def _refuse(contract: Contract, problem: str) -> NoReturn:
    raise InputError(f"{contract.file}: {problem}")
