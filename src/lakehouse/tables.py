"""Every table of a project, worked out from its contracts and the ledgers' definitions."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from lakehouse.config import contracts
from lakehouse.config.contracts import LINEAGE, Entity, Source
from lakehouse.config.yaml_file import read_mapping
from lakehouse.errors import InputError
from lakehouse.project import Layer, Project

# The format of the engine's own tables. Raise it with any change that older code must not write to.
SCHEMA_VERSION = 1
STATUS_VIEW = "publication_status"


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    description: str = ""
    sensitivity: str | None = None


@dataclass(frozen=True)
class Table:
    layer: Layer
    name: str
    description: str
    owner: str
    columns: tuple[Column, ...]
    partition_by: str | None = None
    cluster_by: tuple[str, ...] = ()

    def id(self, project: Project) -> str:
        return f"{project.dataset(self.layer)}.{self.name}"


ORIGIN = (
    Column("record_id", "STRING", "A hash of the source and of the record's content."),
    Column("source_table", "STRING", "The bronze table that delivered the record."),
    Column("arrived_at", "TIMESTAMP", "When the record first arrived."),
)
RECORD_HASH = Column("record_hash", "INT64", "The start of record_id as a number, which costs far less to search.")
REJECTION = (
    Column("quarantine_reasons", "ARRAY<STRING>", "Every reason that applies."),
    Column("quarantine_status", "STRING", "OPEN, RESOLVED or DISMISSED."),
    Column("quarantined_at", "TIMESTAMP", "When the pipeline rejected the record."),
)


@cache
def tables_of(project: Project) -> tuple[Table, ...]:
    tables = tuple(_tables(project))
    names = [("gold", STATUS_VIEW), *((table.layer, table.name) for table in tables)]
    for layer, name in names:
        if names.count((layer, name)) > 1:
            raise InputError(f'include/contracts: two {layer} tables would be named "{name}". Rename one.')
    return tables


def table_named(project: Project, layer: Layer, name: str) -> Table:
    return next(table for table in tables_of(project) if (table.layer, table.name) == (layer, name))


def _tables(project: Project) -> Iterator[Table]:
    for source in project.sources.values():
        lineage = [Column(name, kind, text) for name, (kind, text) in LINEAGE.items()]
        level = _sensitivity([source])
        lineage = [replace(c, sensitivity=level) if c.name == "source_text" else c for c in lineage]
        columns = (*_columns(source.columns), *lineage)
        yield Table("bronze", source.name, source.description, source.owner, columns, source.arrival)
    yield from map(_reports_table, project.reporting)
    for reference in project.references.values():
        yield Table("bronze", reference.name, reference.description, reference.owner, _columns(reference.given))
        yield Table("silver", reference.name, reference.description, reference.owner, _columns(reference.columns))
    for entity in project.entities.values():
        yield from _entity_tables(
            entity, [source for source in project.sources.values() if source.feeds == entity.name]
        )
    for gold in project.gold.values():
        columns = (*_columns(gold.columns), *_stamp(gold.updated_at))
        yield Table("gold", gold.name, gold.description, gold.owner, columns, gold.date, tuple(gold.cluster_by))
    for path in sorted(Path(__file__).with_name("ledgers").glob("*.yaml")):
        ledger = read_mapping(path, path.name)
        columns = tuple(Column(name, *column) for name, column in ledger["columns"].items())
        yield Table(
            "ops", path.stem, ledger["description"], project.settings.owner, columns, ledger.get("partition_by")
        )


def _reports_table(source: Source) -> Table:
    assert source.files
    columns = (
        *_columns({name: source.columns[name] for name in source.files.fields}),
        Column("status", "STRING", "REPORTED, CLOSED, AWAITED or, after the deadline, MISSING."),
        Column("source_file", "STRING", "The file that stands."),
        Column("source_generation", "INT64", "Its generation."),
    )
    return Table("silver", f"reports_{source.name}", f"Who has sent a file to {source.name}.", source.owner, columns)


def _entity_tables(entity: Entity, sources: list[Source]) -> Iterator[Table]:
    name, owner, given, key = entity.name, entity.owner, _columns(entity.given), tuple(entity.key[:4])
    about = f"Every distinct accepted record of {name}, with its first arrival."
    yield Table("silver", f"records_{name}", about, owner, (*ORIGIN, RECORD_HASH, *given), "arrived_at", key)

    raw = Column("raw_record", "STRING", "The bronze row, as JSON.", _sensitivity([*sources, entity]))
    about = f"Every distinct rejected record of {name}."
    yield Table(
        "quarantine", f"quarantine_invalid_{name}", about, owner, (*ORIGIN, raw, *given, *REJECTION), "arrived_at"
    )

    about = f"Keys of {name} whose records changed since the last merge."
    yield Table("ops", f"touched_{name}", about, owner, tuple(column for column in given if column.name in entity.key))
    if entity.table:
        columns = (*_columns(entity.columns), *ORIGIN, *_stamp(entity.updated_at))
        yield Table("silver", entity.table, entity.description, owner, columns, entity.date, tuple(entity.cluster_by))


def _columns(columns: Mapping[str, contracts.Column]) -> tuple[Column, ...]:
    return tuple(Column(name, column.type, column.description, column.sensitivity) for name, column in columns.items())


def _stamp(name: str | None) -> tuple[Column, ...]:
    return (Column(name, "TIMESTAMP", "When the pipeline last wrote this row."),) if name else ()


def _sensitivity(holders: Iterable[Source | Entity]) -> str | None:
    """A copy of a whole row is as sensitive as its first sensitive column."""
    return next((c.sensitivity for holder in holders for c in holder.columns.values() if c.sensitivity), None)
