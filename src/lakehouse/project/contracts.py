"""include/contracts/: one file a table. docs/contracts.md describes each key."""

import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, PositiveInt, field_validator, model_validator
from pydantic.json_schema import SkipJsonSchema

from lakehouse.errors import suggest
from lakehouse.project.columns import (
    ENGINE_PREFIX,
    LINEAGE,
    RESERVED,
    Column,
    ColumnName,
    Columns,
    EntityColumn,
    Reason,
    ReferenceColumn,
    SourceColumn,
    Text,
    must_be_free,
    must_be_key,
    must_exist,
    must_have_type,
)
from lakehouse.project.computed import stages_of, with_governance, with_inputs
from lakehouse.project.environment import TableId
from lakehouse.project.files import ROW_IDENTITY, Files
from lakehouse.project.formats import FORMATS, FormatName, with_format_defaults
from lakehouse.project.model import Model, Name
from lakehouse.project.read_options import ReadOptions
from lakehouse.project.sql_text import as_term, words_of
from lakehouse.project.validation import fault_at

# Holds the value of an `arrival` that is an expression.
ARRIVAL_COLUMN = f"{ENGINE_PREFIX}arrival"
PSEUDO_COLUMNS = {"_PARTITIONTIME": "TIMESTAMP", "_PARTITIONDATE": "DATE"}
SPAN = ("valid_from", "valid_to")
OF_SIGNED = ("shown_from", "shown_until", "adjusted_at", "adjusted_in_run")
NUMBERS = ("INT64", "NUMERIC", "BIGNUMERIC", "FLOAT64")
NOT_CLUSTERED = ("BYTES", "TIME", "FLOAT64")
Clustering = Annotated[list[ColumnName], Field(max_length=4)]
Incremental = Annotated[bool, Field(description="Whether `check` refuses this table if it would be built whole.")]


class Contract(Model):
    name: Name  # from the file's name
    description: Annotated[Text, Field(max_length=16_384)]  # BigQuery's limit for a table.
    owner: Text

    @property
    def file(self) -> str:
        """The file in which its user wrote it."""
        return f"include/contracts/{self.name}.yaml"


def _must_be_former(columns: Columns, taken: Iterable[str | None]) -> None:
    """Setup tells by the names alone whether a column is yet to be renamed."""
    holders = {name.lower(): name for name in (*filter(None, taken), *columns)}
    for name, column in columns.items():
        for former in column.was:
            if (holder := holders.setdefault(former.lower(), name)) != name:
                raise ValueError(
                    f'"{name}" was "{former}", which is or was the name of "{holder}" too. '
                    "Use a name again only after setup has renamed its column, and `was` is removed."
                )


def _must_be_readable(columns: Mapping[str, SourceColumn], table: str | None, taken: set[str]) -> None:
    must_be_free(columns, taken, "Choose another" + (", and give this one under `named`." if table else "."))
    _must_be_former(columns, taken)
    if not table and any(column.named for column in columns.values()):
        raise ValueError("named is a column's name in someone else's table. Name that table with `table`.")
    headers = [(column.header or name).strip() for name, column in columns.items()]
    if twice := [header for header in headers if headers.count(header) > 1]:
        raise ValueError(f'the header "{twice[0]}" would feed two columns. Give each its own, under `header`.')


def _must_count_time(read: ReadOptions, columns: Columns, cast: list[str]) -> None:
    must_exist("read.epoch", read.epoch, [*columns, *cast])
    for name in read.epoch.keys() - set(cast):
        must_have_type("read.epoch", name, columns, "TIMESTAMP", "DATETIME", "DATE")


def _must_cluster(names: list[str], columns: Columns) -> None:
    must_exist("cluster_by", names, columns)
    for name in names:
        if (kind := columns[name].data_type.kind) in (*NOT_CLUSTERED, "ARRAY", "STRUCT", "JSON"):
            raise ValueError(f'cluster_by column "{name}" cannot be {kind}.')


class Source(Contract):
    """A bronze table of deliveries: the pipeline's own, or someone else's."""

    feeds: Name
    arrival: Text
    columns: dict[ColumnName, SourceColumn] = Field(min_length=1)
    duplicate_on: list[Text] = Field(default_factory=list)
    json_in: ColumnName | None = None
    select: Text | None = None
    cast: list[ColumnName] = Field(default_factory=list)
    fresh_within_hours: PositiveInt | None = None
    retention_days: PositiveInt | None = None
    files: Files | None = None
    read: ReadOptions = ReadOptions()
    table: TableId | None = None
    append_only: bool = True
    format: FormatName | None = None
    taken: ColumnName | None = None

    @model_validator(mode="before")
    @classmethod
    def _with_format_defaults(cls, data: Any) -> Any:
        return with_format_defaults(data) if isinstance(data, dict) else data

    @property
    def optional_columns(self) -> list[str]:
        """Those that are read from the row as JSON, since someone else's table may lack them, or have another type."""
        names = (*FORMATS[self.format].optional, self.taken) if self.format else ()
        return [name for name, column in self.columns.items() if name in names and column.type == "STRING"]

    def is_member(self, name: str) -> bool:
        """Whether its entity's column is read from the payload."""
        return bool(self.json_in) and name.lower() not in map(str.lower, (*self.columns, *LINEAGE))

    @property
    def holds_on_loss(self) -> bool:
        """Whether a missing row may be a delete, or a table that is being loaded again. Nothing tells which."""
        return not self.append_only or self.format == "airbyte"

    @property
    def arrival_column(self) -> str:
        return self.arrival if self.arrival in self.columns else ARRIVAL_COLUMN

    @property
    def arrives_by_partition(self) -> bool:
        return any(name.lower() in words_of(self.arrival) for name in PSEUDO_COLUMNS)

    @property
    def given(self) -> dict[str, SourceColumn]:
        """Its columns, among which is the arrival time."""
        if self.arrival in self.columns:
            return self.columns
        return {**self.columns, ARRIVAL_COLUMN: SourceColumn(type="TIMESTAMP", description="When the row arrived.")}

    @property
    def is_snapshot(self) -> bool:
        return bool(self.files and self.files.snapshot)

    @property
    def name_date(self) -> str | None:
        """The DATE column that its files' names give."""
        return next((n for n in self.files.fields if self.columns[n].type == "DATE"), None) if self.files else None

    @property
    def identity(self) -> list[str]:
        """The columns in which two deliveries of one record agree. Sorted, so that reordering changes no id."""
        # A row that is updated in place back to an earlier value is no repeat.
        # Nor is one that Airbyte reads again, or that a later shard or copy has.
        is_dated = self.holds_on_loss or self.format == "shards" or self.taken == self.arrival
        content = self.given.keys() - (set() if is_dated else {self.arrival_column})
        named = [self.arrival_column if name == self.arrival else name for name in self.duplicate_on]
        return sorted({*(ROW_IDENTITY if self.is_snapshot else named or content), "source_text"}, key=str.lower)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        _must_be_readable(self.columns, self.table, {"delivery", *LINEAGE})
        _must_count_time(self.read, self.columns, self.cast)
        self._check_arrival()
        self._check_format()
        must_have_type("json_in", self.json_in, self.columns, "STRING")
        must_exist("duplicate_on", self.duplicate_on, [*self.columns, *LINEAGE, self.arrival])
        if self.files:
            self.files.check_columns({name: column.type for name, column in self.columns.items()})
        if self.is_snapshot and (self.duplicate_on or self.table):
            key = "table" if self.table else "duplicate_on"
            raise ValueError(f"a snapshot's rows are told apart by file and line. Remove {key}.")
        for key in ("duplicate_on", "retention_days", "files"):
            if getattr(self, key) and not self.append_only:
                raise ValueError(f"with `append_only: false`, silver follows the table's present rows. Remove {key}.")
        return self

    def _check_format(self) -> None:
        if bool(self.taken) != (self.format == "snapshots"):
            raise ValueError("`format: snapshots` and `taken`, the column that dates each copy, go together.")
        must_have_type("taken", self.taken, self.columns, "DATE", "DATETIME", "TIMESTAMP", "STRING")
        if (self.table or "").endswith("*") != (self.format == "shards"):
            raise ValueError("`format: shards` and a `table` that ends in *, such as site.events_*, go together.")
        if self.format == "shards" and self.arrival != FORMATS["shards"].arrival:
            raise ValueError("a shard's name gives its arrival. Remove arrival.")
        if self.format == "debezium" and self.select:
            raise ValueError("`format: debezium` gives the columns by their names. Move `select` to the entity.")
        if self.format and self.duplicate_on:
            raise ValueError(f"`format: {self.format}` knows which rows are repeats. Remove duplicate_on.")
        if self.format in ("debezium", "shards", "snapshots") and not self.append_only:
            raise ValueError(f"`format: {self.format}` needs every row that was written. Remove append_only.")

    def _check_arrival(self) -> None:
        if self.table and self.arrival in self.columns and self.columns[self.arrival].type in ("DATE", "DATETIME"):
            raise ValueError(f"arrival must be a TIMESTAMP. Write TIMESTAMP({self.arrival}).")
        if re.fullmatch(r"\w+", self.arrival) and not self.arrives_by_partition:
            must_have_type("arrival", self.arrival, self.columns, "TIMESTAMP")
        elif not self.table:
            raise ValueError(
                "arrival partitions the pipeline's own table, so only with `table` can it be an expression."
            )
        elif any(word.startswith("current_") for word in words_of(self.arrival) - {*map(str.lower, self.columns)}):
            raise ValueError("arrival must not depend on the clock, or rows would move between days. Use a column.")


class Reference(Contract):
    """A small bronze table that people edit, copied to silver."""

    key: list[ColumnName] = Field(min_length=1)
    columns: dict[ColumnName, ReferenceColumn]
    select: Text | None = None
    dates_using: Text | None = None
    read: ReadOptions = ReadOptions()
    table: TableId | None = None

    @property
    def given(self) -> dict[str, ReferenceColumn]:
        return {name: column for name, column in self.columns.items() if not column.derived}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        _must_be_readable(self.columns, self.table, {*RESERVED, *LINEAGE})
        _must_count_time(self.read, self.columns, [])
        if (self.table or "").endswith("*"):
            raise ValueError("a reference is one table. Read shards into an entity, with `format: shards`.")
        must_be_key("key", self.key, self.columns)
        must_exist("key", self.key, self.given)
        if self.given != self.columns and not self.select:
            raise ValueError("a derived column needs a `select` that computes it.")
        return self


class From(Model):
    """The keys of an entity's own source. The rest of that source follows from the entity."""

    arrival: Text | None = None
    table: TableId | None = None
    format: FormatName | None = None
    taken: ColumnName | None = None
    append_only: bool = True
    duplicate_on: list[Text] = Field(default_factory=list)
    json_in: ColumnName | None = None
    cast: list[ColumnName] = Field(default_factory=list)
    fresh_within_hours: PositiveInt | None = None
    retention_days: PositiveInt | None = None
    files: Files | None = None
    read: ReadOptions = ReadOptions()

    @model_validator(mode="before")
    @classmethod
    def _has_no_select(cls, data: Any) -> Any:
        if isinstance(data, dict) and "select" in data:
            raise fault_at(("select",), "a source with a SELECT needs its own contract, of `kind: source`.")
        return data


class History(Model):
    table: Name
    valid_from: ColumnName | None = None  # A format gives one.
    track: list[ColumnName] = Field(min_length=1)


class Entity(Contract):
    """The records of one or more sources and, if it names a table, the current state of each key."""

    key: list[ColumnName] = Field(min_length=1)
    columns: dict[ColumnName, EntityColumn]
    rules: dict[Reason, Text] = Field(default_factory=dict)
    # What a reason means, in words.
    reasons: dict[Reason, Text] = Field(default_factory=dict, exclude=True)
    table: Name | None = None
    order_by: list[Annotated[Text, AfterValidator(as_term)]] = Field(default_factory=list)
    ties: Literal["first_delivery", "last_delivery"] | None = None
    select: Text | None = None
    follows: dict[Name, list[ColumnName]] = Field(default_factory=dict)
    date: ColumnName | None = None
    dates_using: Text | None = None
    cluster_by: Clustering = Field(default_factory=list)
    updated_at: ColumnName | None = None
    deleted_when: Text | None = None
    history: History | None = None
    # It becomes a source, which has a fingerprint of its own.
    from_: From | None = Field(None, alias="from", exclude=True)
    # That of its sources.
    format: SkipJsonSchema[FormatName | None] = None
    incremental: Incremental = False

    @property
    def given(self) -> dict[str, EntityColumn]:
        return {name: column for name, column in self.columns.items() if not column.derived}

    @property
    def shown(self) -> dict[str, EntityColumn]:
        """The columns of its current state. Those that a `format` adds are only in the records."""
        return {name: column for name, column in self.columns.items() if not name.startswith(ENGINE_PREFIX)}

    @property
    def delivered(self) -> dict[str, EntityColumn]:
        """The columns that a source gives."""
        return {name: column for name, column in self.given.items() if not column.sql and name in self.shown}

    @property
    def stages(self) -> list[list[str]]:
        return stages_of(self.columns)

    @property
    def required(self) -> list[str]:
        implied = (*self.key, self.date, self.history and self.history.valid_from)
        return [name for name, column in self.shown.items() if column.required or name in implied]

    @property
    def placing(self) -> list[str]:
        """The columns that give a record its key and its place among the key's others. A delete needs only these."""
        ordering = words_of(" ".join(self.order_by))
        implied = (*self.key, self.history and self.history.valid_from)
        needed = with_inputs((name for name in self.given if name in implied or name.lower() in ordering), self.columns)
        return [name for name in self.given if name in needed]

    @property
    def follows_by_other_columns(self) -> list[list[str]]:
        """The columns of each `follows` that is not by the key itself."""
        return [columns for columns in self.follows.values() if columns != self.key]

    @property
    def erasable(self) -> dict[str, str]:
        """Each erasable column, and the one that names its person."""
        return {name: column.erasable_by for name, column in self.columns.items() if column.erasable_by}

    @field_validator("columns")
    @classmethod
    def _with_governance(cls, columns: dict[str, EntityColumn]) -> dict[str, EntityColumn]:
        return with_governance(columns)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        must_be_free([*self.columns, self.updated_at], RESERVED)
        _must_be_former(self.columns, [*RESERVED, self.updated_at])
        for name, column in self.columns.items():
            if (column.named or column.header) and not self.from_:
                raise fault_at(("columns", name), "named and header need `from`. Put them on the source's column.")
        for reason in sorted(self.reasons.keys() - self.rules.keys()):
            raise fault_at(("reasons", reason), f"there is no such rule. {suggest(reason, self.rules)}")
        must_be_key("key", self.key, self.columns)
        must_exist("key", self.key, self.given)
        must_have_type("date", self.date, self.columns, "DATE")
        _must_cluster(self.cluster_by, self.columns)
        must_exist("follows", (name for names in self.follows.values() for name in names), self.given)
        if self.given != self.columns and not self.select:
            raise ValueError("a derived column needs a `select` that computes it.")
        of_state = ("order_by", "select", "follows", "date", "dates_using", "cluster_by", "updated_at")
        for key in (*of_state, "deleted_when", "history"):
            if getattr(self, key) and not self.table:
                raise ValueError(f"{key} describes current state. Name its table with `table`.")
        if self.history:
            self._check_history(self.history)
        self._check_erasable()
        return self

    def _check_history(self, history: History) -> None:
        if history.valid_from != "arrived_at":
            must_have_type("history.valid_from", history.valid_from, self.given, "TIMESTAMP", "DATETIME", "DATE")
        for name in history.track:
            if name in self.columns.keys() - self.given.keys():
                raise ValueError(f'history is made from records, which lack the derived "{name}". Track its inputs.')
        must_exist("history.track", history.track, self.given)
        must_be_free([*self.key, *history.track], SPAN, "History has the key, valid_from and valid_to already.")

    def _check_erasable(self) -> None:
        deciding = {*self.placing, self.date, *(name for names in self.follows.values() for name in names)}
        for name, person in self.erasable.items():
            must_have_type("erasable_by", person, self.given, "STRING", "INT64")
            if name not in self.given:
                raise ValueError(f'"{name}" is derived. Put erasable_by on the columns that it is computed from.')
            if name in deciding or name.lower() in words_of(self.deleted_when or ""):
                raise ValueError(f'"{name}" decides which rows silver has, so erasing it would change totals.')


class Gold(Contract):
    """A published table. Dataform builds its candidates under the same name."""

    key: list[ColumnName] = Field(min_length=1)
    columns: dict[ColumnName, Column]
    date: ColumnName | None = None
    rollup: bool = False
    dimension: bool = False
    signed: bool = False
    cluster_by: Clustering = Field(default_factory=list)
    updated_at: ColumnName | None = None
    incremental: Incremental = False

    @property
    def numbers(self) -> list[str]:
        """The columns that can be adjusted."""
        return [name for name, column in self.columns.items() if column.type in NUMBERS and name not in self.key]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.dimension and (self.date or self.rollup):
            raise ValueError("a dimension has no date, and is no rollup. Remove one of these keys.")
        if self.signed and not self.date:
            raise ValueError("a close is by date, so a signed table needs a `date`.")
        must_be_free([*self.columns, self.updated_at], [*RESERVED, *OF_SIGNED * self.signed])
        _must_be_former(self.columns, [*RESERVED, self.updated_at])
        must_be_key("key", self.key, self.columns)
        must_have_type("date", self.date, self.columns, "DATE")
        _must_cluster(self.cluster_by, self.columns)
        return self


KINDS: dict[str, type[Contract]] = {"source": Source, "reference": Reference, "entity": Entity, "gold": Gold}
