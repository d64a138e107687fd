"""The expressions with which deliveries.sql parses and classifies the rows of one source."""

from dataclasses import dataclass

from lakehouse.pipeline.silver.casts import Cast
from lakehouse.pipeline.silver.casts.patterns import rewritten
from lakehouse.pipeline.silver.erasure import Erasure, content_of
from lakehouse.pipeline.silver.reasons import HALF_CHARACTER, PLACEHOLDER, has_text, placeholders_of, reasons_of
from lakehouse.project import Entity, Project, Source
from lakehouse.project.columns import EntityColumn
from lakehouse.project.types import DataType
from lakehouse.schema.tables import Table, bronze_table
from lakehouse.warehouse.bronze_rows import record_id_of
from lakehouse.warehouse.expressions import cleaned, member_text, quoted, rebuilt, record_id, short_hash

_MODULUS = 1_000_000_007


@dataclass(frozen=True)
class Deliveries:
    source: Source
    entity: Entity
    table: Table
    record_id: str
    erasure: Erasure
    placeholder = PLACEHOLDER

    @classmethod
    def of(cls, project: Project, source: Source) -> "Deliveries":
        entity = project.entities[source.feeds]
        return cls(
            source, entity, bronze_table(project, source), record_id_of(project, source), Erasure(project, entity)
        )

    @property
    def arrival(self) -> str:
        return quoted(self.source.arrival_column)

    @property
    def arrival_checksum(self) -> str:
        """A number for a row, whose sum shows that a day lost one row and gained another."""
        return f"IFNULL(ABS(MOD(UNIX_MICROS({self.arrival}), {_MODULUS})), 0)"

    @property
    def id_has_all_content(self) -> bool:
        return not (self.source.duplicate_on or self.source.is_snapshot)

    def content_checksum(self, digest: str = "") -> str:
        """A number for a row, whose sum shows that a row was edited. `digest` has its record's id, if that is known."""
        content = record_id(self.source.name, (c for c in self.table.columns if c.name in self.source.given))
        return f"MOD({short_hash(digest or (self.record_id if self.id_has_all_content else content))}, {_MODULUS})"

    @property
    def original(self) -> list[str]:
        """The fields of raw_record. Bytes are in base64."""

        def as_text(value: str, kind: DataType) -> str:
            return f"TO_BASE64({value})" if kind.kind == "BYTES" else value

        return [
            f"{rebuilt(value, column.data_type, as_text) if 'BYTES' in column.type else value} AS {quoted(column)}"
            for column in self.table.columns
            for value in [quoted(column, "_lh_raw.")]
        ]

    @property
    def visible(self) -> list[str]:
        """The bronze columns that the source's SELECT can read. With json_in, `payload` is the engine's."""
        return [c.name for c in self.table.columns if not (self.source.json_in and c.name.lower() == "payload")]

    @property
    def matched_by_name(self) -> list[str]:
        """The entity's columns, for a source without a SELECT."""
        visible = {name.lower() for name in self.visible}
        return [
            quoted(name) if name.lower() in visible else f"{self._in_place_of(name)} AS `{name}`"
            for name in self.entity.delivered
        ]

    def _in_place_of(self, name: str) -> str:
        """The value of a column that is not visible. Older payloads have a renamed one under a former name."""
        column = self.entity.columns[name]
        if hidden := next((each for each in self.source.columns if each.lower() == name.lower()), None):
            return quoted(hidden, "delivery.original.")
        if self.source.format == "debezium":
            return f"`_lh_value_{name}`"
        if not self.source.json_in:
            return f"CAST(NULL AS {column.data_type.sql})"
        members = [member_text(each) for each in (name, *reversed(column.was))]
        return f"COALESCE({', '.join(members)})" if column.was else members[0]

    @property
    def members(self) -> dict[str, EntityColumn]:
        """The entity's columns that are read from the payload."""
        return {name: column for name, column in self.entity.delivered.items() if self.source.is_member(name)}

    @property
    def change_columns(self) -> list[str]:
        """Those that the format gives."""
        return [name for name in self.entity.given if name not in self.entity.shown]

    @property
    def placeholders(self) -> dict[str, str]:
        return placeholders_of(self.entity)

    @property
    def payload(self) -> str:
        """The JSON text, with U+FFFD for each half of an emoji, at which PARSE_JSON would fail."""
        whole = r"\\\\|\\u[dD][89abAB]..\\u[dD][c-fC-F].."
        # RE2 cannot look around, so what is whole is marked too, and then unmarked.
        rewrites = [(rf"({whole})|\\u[dD][89a-fA-F]..", f"\\1{HALF_CHARACTER}"), (f"({whole}){HALF_CHARACTER}", r"\1")]
        text = quoted(self.source.json_in or "")
        return rf"IF(REGEXP_CONTAINS({text}, r'\\u[dD]'), {rewritten(text, rewrites)}, {text})"

    @property
    def casts(self) -> dict[str, Cast]:
        source, columns = self.source, self.entity.columns
        return {name: Cast(name, columns[name].type, source.read, bool(source.json_in)) for name in source.cast}

    @property
    def tidied(self) -> list[str]:
        """The first step of each cast."""
        return [f"{cast.tidied(quoted(name))} AS `_lh_text_{name}`" for name, cast in self.casts.items()]

    @property
    def parsed(self) -> list[str]:
        """The entity's columns, cast and cleaned."""
        items = []
        for name, column in self.entity.delivered.items():
            value = quoted(name)
            if cast := self.casts.get(name):
                items.append(f"{cast.has_text(value)} AS {has_text(name)}")
                value = cast.value(value, f"`_lh_text_{name}`")
            items.append(f"{self._cleaned(value, column)} AS `{name}`")
        return [*items, *(f"delivery.{name}" for name in self.change_columns)]

    def _cleaned(self, value: str, column: EntityColumn) -> str:
        """A database tells "K-7" from "K-7 ", so its copy must."""
        return cleaned(value, column.type, column.upper, trims=not self.entity.format)

    def computed(self, name: str) -> str:
        """The value of a column that has `sql`."""
        column = self.entity.columns[name]
        assert column.formula
        return self._cleaned(f"SAFE_CAST({column.formula.safe} AS {column.data_type.sql})", column)

    @property
    def content(self) -> str:
        return content_of(self.source)

    @property
    def reasons(self) -> dict[str, str]:
        return reasons_of(self.source, self.entity)
