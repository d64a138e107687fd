"""An entity's index: on which arrival days a record, a key or a followed key may be stored.

A search pays for 8 bytes a hash there, and in the records for the column and the arrival time of every row.
A hash too many only costs the read of a day, since whatever it finds is compared by the values themselves.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

from lakehouse.project import Entity, Project
from lakehouse.schema.tables import Table, index_table, records_table
from lakehouse.warehouse.expressions import quoted, short_hash


@dataclass(frozen=True)
class Index:
    entity: Entity
    records: Table
    table: Table

    @classmethod
    def of(cls, project: Project, entity: Entity) -> "Index":
        return cls(entity, records_table(project, entity), index_table(project, entity))

    @property
    def lists(self) -> list[str]:
        """Its columns of hashes."""
        return [column.name for column in self.table.columns if column.data_type.element]

    @property
    def hashed(self) -> list[tuple[str, list[str]]]:
        """What is hashed besides the records' ids: the list, and the columns of the records."""
        keys = [("of_keys", self.entity.key)] if self.entity.table else []
        return keys + [("of_followed", columns) for columns in self.entity.follows_by_other_columns]

    @property
    def layout(self) -> str:
        """Changes whenever the same records would give other hashes."""
        recipe = [self.lists, [(name, self.hash(columns)) for name, columns in self.hashed]]
        return hashlib.sha256(repr(recipe).encode()).hexdigest()[:8]

    def hashes_in(self, table: str, columns: Sequence[str], given_as: Sequence[str] = ()) -> str:
        """A query of another table, which has values of these columns of the records, perhaps under other names."""
        return f"SELECT {self.hash(columns, given_as)} FROM {table}"

    def hash(self, columns: Sequence[str], given_as: Sequence[str] = ()) -> str:
        texts = [
            quoted(name) if kind == "STRING" else f"TO_JSON_STRING(CAST({quoted(name)} AS {kind}))"
            for column, name in zip(columns, given_as or columns, strict=True)
            for kind in [self.records.types[column]]
        ]
        text = texts[0] if len(texts) == 1 else "CONCAT(" + ", ' ', ".join(texts) + ")"
        return short_hash(f"TO_HEX(SHA256({text}))")
