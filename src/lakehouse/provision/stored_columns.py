"""Ids, hashes and JSON have columns' names and types in them. `state` says which, and they follow when those change."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from lakehouse.pipeline.bronze.seeds import rehashed
from lakehouse.project import Entity, Project, Source, entity_rules, source_rules
from lakehouse.project.types import DataType, same_type
from lakehouse.provision.alterations import WIDER, Alterations
from lakehouse.provision.remedies import statements
from lakehouse.provision.tables import LiveTables
from lakehouse.reader import Field
from lakehouse.schema import tables
from lakehouse.schema.tables import Column, stored_entry
from lakehouse.warehouse import Statement, Warehouse, render
from lakehouse.warehouse.bronze_rows import record_id_of
from lakehouse.warehouse.expressions import converted, quoted, record_id
from lakehouse.warehouse.fields import type_of

_NUMBERS = {*WIDER, *WIDER["INT64"]}


@dataclass(frozen=True)
class StoredColumns:
    project: Project
    found: LiveTables
    entries: list[str]  # As `state` has them.

    @cached_property
    def noted(self) -> dict[str, list[Column]]:
        noted: dict[str, list[Column]] = {}
        for path, kind, *was in map(json.loads, self.entries):
            contract, _, name = path.partition(".")
            noted.setdefault(contract, []).append(Column(name, kind, was=tuple(was)))
        return noted

    @cached_property
    def before(self) -> dict[str, dict[Column, Column]]:
        """For each contract, what its columns were when the stored rows were written. A new one is left out."""
        return {name: dict(self._before(name)) for name in tables.stored_columns(self.project)}

    def _before(self, name: str) -> Iterator[tuple[Column, Column]]:
        table = tables.table_of_records(self.project, name)
        fields = Alterations(table, live).fields if (live := self.found[table]) else {}
        for column in tables.stored_columns(self.project)[name]:
            if noted := next((each for each in self.noted.get(name, ()) if each.name.lower() in column.names), None):
                yield column, noted
            elif name in self.project.sources and name in self.noted:
                continue  # A producer may have filled it before the contract listed it.
            elif fields.get(column.name):  # `state` has no note of it, so the table says what it was.
                field = fields[column.name][0]
                if field.name.lower() != column.name.lower():
                    yield column, Column(field.name, str(type_of(field)))
                else:  # Someone may have renamed it by hand.
                    *earlier, last = column.was or [column.name]
                    yield column, Column(last, str(type_of(field)), was=tuple(earlier))

    @property
    def renames(self) -> dict[str, dict[str, str]]:
        """For each contract that has any, the former name of each column that has a new one."""
        found = {
            n: {c.name: was.name for c, was in each.items() if c.name != was.name} for n, each in self.before.items()
        }
        return {name: renames for name, renames in found.items() if renames}

    @cached_property
    def former_ids(self) -> dict[str, str]:
        """For each source whose ids change, the expression for a row's id as it is stored."""
        found = {}
        for name, source in self.project.sources.items():
            before = {column.name: was for column, was in self.before[name].items()}
            identity = {*source.identity} - (self._filled_already(source) - before.keys())
            columns = [c for c in tables.bronze_table(self.project, source).columns if c.name in identity]
            values = {
                c.name: converted(quoted(c), c.data_type, before[c.name].data_type, _cast_back)
                for c in columns
                if c.name in before and not same_type(c.type, before[c.name].type)
            }
            labelled = [replace(c, was=(before.get(c.name, c).hashed_as,)) for c in columns]
            if (former := record_id(name, labelled, values)) != record_id_of(self.project, source):
                found[name] = former
        return found

    def _filled_already(self, source: Source) -> set[str]:
        """The columns in which stored rows may have values. A NULL is in no id."""
        table = tables.bronze_table(self.project, source)
        if source.name not in self.noted or not (live := self.found[table]):
            return set()
        fields = Alterations(table, live).fields
        return {name for name in source.columns if source.table or fields[name]}

    def refusals(self, warehouse: Warehouse) -> Iterator[str]:
        for name, columns in tables.stored_columns(self.project).items():
            file, known = self.project.contracts[name].file, {each for column in columns for each in column.names}
            for noted in self.noted.get(name, ()):
                former = next((column for column in columns if column.name.lower() in noted.names), None)
                if former and noted.name.lower() not in known:
                    yield (
                        f'{file}: "{former.name}" has been renamed to "{noted.name}". Use the newer version of the '
                        f"project or, to go back, give the column `was: [{', '.join((*noted.was, noted.name))}]`."
                    )
            if isinstance(entity := self.project.contracts[name], Entity):
                yield from self._lost_orders(warehouse, entity)

    def _lost_orders(self, warehouse: Warehouse, entity: Entity) -> Iterator[str]:
        """An order is a hash of the column's name and the person's value, so it cannot be given another name."""
        if not self.found[tables.ledger_table(self.project, "erasures")]:
            return
        for column, was in self.before[entity.name].items():
            dropped = [name for name in was.names if name not in column.names]
            for name in dropped if column.name in entity.erasable.values() else ():
                if orders := warehouse.ask("provision/erasures_by.sql", column=name)[0]["orders"]:
                    yield (
                        f'include/contracts/{entity.name}.yaml: {orders} orders to erase name the column "{name}", '
                        f'and their values would come back. Keep "{name}" in the `was` of "{column.name}". Or, with it '
                        f"there, repeat each order by {column.name}, and run this before you remove it:\n"
                    ) + statements(self.project, "delete_erasures", column=name)

    @property
    def changes(self) -> list[str]:
        return [f"updated the record ids of {name}, which are hashes of what changed" for name in self.former_ids]

    def remember(self) -> Statement | None:
        """Before a table is altered, since it may be all that tells what its columns were."""
        entries = [stored_entry(name, was) for name, columns in self.before.items() for was in columns.values()]
        return self._note(entries) if self.renames or self.former_ids else None

    def follow(self) -> Statement | None:
        """After the tables are altered."""
        project, renames = self.project, self.renames
        entries = [stored_entry(name, c) for name, columns in tables.stored_columns(project).items() for c in columns]
        removed = self._removed_from_seeds()
        seeds = [json.dumps(row) for row in rehashed(project, renames, removed)] if renames or removed else []
        if not (renames or self.former_ids or seeds):
            return self._note(entries)
        rules = {
            of.__name__: [f"{former}>{of(project)[name]}" for name, former in of(project, renames).items()]
            for of in (source_rules, entity_rules)
        }
        return render(
            project,
            "provision/follow_columns.sql",
            {"entries": entries, "seeds": seeds, **rules},
            renames=renames,
            former_ids=self.former_ids,
            record_id_of=record_id_of,
            reasons=_reasons,
            has_seeds=bool(seeds),
            tables=tables,
        )

    def _removed_from_seeds(self) -> dict[str, list[Field]]:
        """The columns that a reference, or a source with a sample, has lost. Its seed may have them still."""
        removed: dict[str, list[Field]] = {}
        for name, before in self.before.items():
            for column in self.noted.get(name, ()):
                if column not in before.values():
                    removed.setdefault(name, []).append(Field(column.name, column.type))
        return removed

    def _note(self, entries: list[str]) -> Statement | None:
        return (
            render(self.project, "provision/note_columns.sql", {"entries": entries})
            if entries != self.entries
            else None
        )


def _cast_back(value: str, now: DataType, before: DataType) -> str:
    """BigQuery has no cast between some types. The ids of such a column change at the next full refresh."""
    kinds = {now.kind, before.kind}
    can_cast = kinds <= _NUMBERS or ("STRING" in kinds and not kinds & {"JSON", "ARRAY", "STRUCT"})
    return f"SAFE_CAST({value} AS {before.kind})" if can_cast else value


def _reasons(entity: Entity, sources: list[Source], renames: Mapping[str, str]) -> dict[str, str]:
    """The reasons that are named after a renamed column, by their former names."""
    cast = {name for source in sources for name in source.cast}
    invalid = [
        name for name, column in entity.columns.items() if (name in cast or column.one_of) and not column.invalid
    ]
    implied = {"MISSING": entity.required, "INVALID": invalid}
    return {
        f"{word}_{old.upper()}": f"{word}_{new.upper()}"
        for word, columns in implied.items()
        for new, old in renames.items()
        if new in columns and f"{word}_{old.upper()}" not in entity.rules
    }
