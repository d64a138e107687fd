"""What a table expects of a file: its name and its columns."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from lakehouse.errors import InputError, suggest
from lakehouse.project import Entity, Project, Reference, Source
from lakehouse.project.computed import with_inputs
from lakehouse.project.sql_text import code_only
from lakehouse.reader import Field

Loadable = Source | Reference


def loadable_tables(project: Project) -> Mapping[str, Loadable]:
    return {**project.sources, **project.references}


def loadable(project: Project, name: str) -> Loadable:
    tables = loadable_tables(project)
    # People paste the name with its dataset.
    if not (table := tables.get(name.rpartition(".")[2])):
        raise InputError(f'There is no raw or reference table "{name}". {suggest(name, tables)}')
    return table


def pattern_of(table: Loadable) -> str | None:
    return table.files.pattern if isinstance(table, Source) and table.files else None


def name_values(table: Loadable, name: str) -> dict[str, object] | None:
    """None if the name is outside the table's pattern. A table without one takes any name."""
    if isinstance(table, Source) and table.files:
        return table.files.values_in(name, {column: spec.type for column, spec in table.columns.items()})
    return {}


def object_name(table: Loadable, path: Path) -> str:
    """The name that a file on disk would have in the landing bucket. Folders that the pattern fixes are implied."""
    wanted = (pattern_of(table) or "*").split("/")
    given = ["_"] * len(wanted) + list(path.absolute().parts)
    folders = zip(wanted[:-1], given[-len(wanted) : -1], strict=True)
    name = "/".join([*(found if re.search(r"[{*]", part) else part for part, found in folders), path.name])
    return name.encode(errors="backslashreplace").decode()


def fields_of(project: Project, table: Loadable, *, keep_arrival: bool = False) -> list[Field]:
    """The columns to read from the file."""
    if isinstance(table, Reference):
        # A row replaces the one with its key, so a column that was left out would erase values.
        return [
            Field(name, column.type, True, column.header, has_contract=True) for name, column in table.given.items()
        ]
    given_elsewhere = [*(table.files.fields if table.files else ()), *(() if keep_arrival else (table.arrival_column,))]
    needed = () if table.select else _needed(project.entities[table.feeds])
    required = {name.lower() for name in (table.arrival_column, table.json_in, *needed) if name}
    return [
        Field(name, column.type, name.lower() in required, column.header, has_contract=True)
        for name, column in table.given.items()
        if name not in given_elsewhere
    ]


def is_flat(table: Loadable) -> bool:
    """Whether its copies are Parquet. BigQuery takes JSON, and arrays as they are, only from JSON Lines."""
    return not any(column.data_type.kind in ("JSON", "ARRAY", "STRUCT") for column in table.given.values())


def reading_rules(project: Project) -> str:
    """A fingerprint of all that decides whether an object in the landing bucket can be loaded."""
    rules = [(s.name, pattern_of(s), s.read, fields_of(project, s)) for s in project.sources.values() if s.files]
    return hashlib.sha256(repr(rules).encode()).hexdigest()[:16]


def _needed(entity: Entity) -> Iterator[str]:
    """Columns without which every row would be quarantined: required ones, and those whose NULL fails a rule."""
    yield from entity.required
    formulas = (entity.columns[name].sql for name in with_inputs(entity.required, entity.columns))
    for rule in (*entity.rules.values(), *filter(None, formulas)):
        code = re.sub(r"\b(ifnull|coalesce)\s*\([^()]*", "", code_only(rule))
        yield from set(re.findall(r"\w+", code)) - set(re.findall(r"(\w+)\s+is\b", code))
