"""The structure: all of a project that setup must see before a step may write by it."""

import hashlib
from functools import cache
from typing import NamedTuple

from lakehouse.project import Project, Source
from lakehouse.project.sql_text import without_comments
from lakehouse.schema.tables import external_table, tables_of


class Origin(NamedTuple):
    """Where a source's rows come from and go, and what tells them apart."""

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


@cache
def structure_of(project: Project) -> str:
    """A fingerprint. It leaves out rules and descriptions, which may change between two setups."""
    tables = [
        (table.id, table.partition_by, [(c.name, c.type, c.was, c.levels) for c in table.columns])
        for table in tables_of(project)
    ]
    return hashlib.sha256(repr([tables, origins_of(project)]).encode()).hexdigest()[:16]
