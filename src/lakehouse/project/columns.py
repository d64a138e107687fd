"""The columns of a contract, and what its other keys may ask of them."""

import re
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from lakehouse.errors import suggest
from lakehouse.project.model import Model, Name
from lakehouse.project.types import DataType, data_type

if TYPE_CHECKING:
    from lakehouse.project.formula import Formula

ENGINE_PREFIX = "_lh_"
_BIGQUERYS_OWN = ("_table_", "_file_", "_partition", "_row_timestamp", "__root__", "_colidentifier")

LINEAGE: dict[str, tuple[str, str]] = {
    "source_file": ("STRING", "The file that the row was loaded from."),
    "source_generation": ("INT64", "The generation of that file."),
    "source_line": ("INT64", "The row's line in that file."),
    "source_text": ("STRING", "The line as it was, if it could not be typed."),
    "source_error": ("STRING", "Why the line could not be typed."),
    "replay_of": ("STRING", "The record_id of the quarantined record that this row corrects."),
}
# Columns of the engine's tables, and values that a project's SELECTs and models are given.
RESERVED = {
    *("record_id", "source_table", "arrived_at", "raw_record", "quarantine_reasons", "quarantined_at"),
    *("quarantine_status", "record_hash", "delivery", "pending_dates", "batch_dates"),
}


def column_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,199}", name):
        raise ValueError(f'"{name}" is not a valid name. Use letters, digits and _, and do not start with a digit.')
    if name.lower().startswith(ENGINE_PREFIX):
        raise ValueError(f'"{name}" begins with {ENGINE_PREFIX}, which the engine keeps for itself. Choose another.')
    if name.lower().startswith(_BIGQUERYS_OWN):
        raise ValueError(f'"{name}" begins like the names that BigQuery keeps for itself. Choose another.')
    return name


ColumnName = Annotated[str, AfterValidator(column_name)]
Reason = Annotated[str, Field(pattern=r"^[A-Z][A-Z0-9_]*$")]
Text = Annotated[str, Field(min_length=1)]
Description = Annotated[str, Field(max_length=1024)]  # BigQuery's limit for a column.
ExternalName = Annotated[str, Field(pattern=r"^[^`\\{}\x00-\x1f]{1,300}$")]
Header = Annotated[str, Field(pattern=r"\S", max_length=1000)]
_ONE_OR_MORE = BeforeValidator(lambda given: [given] if isinstance(given, str) else given, str | list[str])


class Described(Model):
    description: Description = ""
    sensitivity: Name | None = None


class Column(Model):
    type: Annotated[str, AfterValidator(lambda text: str(data_type(text)))]
    description: Description = ""
    sensitivity: Name | None = None
    term: Text | None = None
    fields: dict[Text, Described] = Field(default_factory=dict)  # By dotted path.
    was: Annotated[list[ColumnName], _ONE_OR_MORE] = Field(default_factory=list)  # Its former names, oldest first.

    @property
    def data_type(self) -> DataType:
        return data_type(self.type)

    @property
    def levels(self) -> list[str]:
        """Its own sensitivity, and those of its fields."""
        return list(filter(None, [self.sensitivity, *(field.sensitivity for field in self.fields.values())]))

    @property
    def level(self) -> str | None:
        return next(iter(self.levels), None)

    @model_validator(mode="after")
    def _fields_exist(self) -> Self:
        known = [path[1:] for path, _ in self.data_type.parts("")][1:]
        for path in self.fields:
            if path not in known:
                raise ValueError(f'fields: {self.type} has no field "{path}". {suggest(path, known)}')
        return self


class SourceColumn(Column):
    named: ExternalName | None = None
    header: Header | None = None


class CleanedColumn(Column):
    upper: bool = False
    derived: bool = False

    @model_validator(mode="after")
    def _upper_is_for_text(self) -> Self:
        if self.upper and self.type != "STRING":
            raise ValueError(f"upper applies to STRING, not {self.type}. Remove it.")
        return self


class ReferenceColumn(CleanedColumn, SourceColumn):
    pass


class EntityColumn(CleanedColumn):
    required: bool = False
    invalid: Reason | None = None
    erasable_by: ColumnName | None = None
    sql: Text | None = None
    scale: Annotated[int, Field(ge=0, le=38)] | None = None
    one_of: Annotated[list[str | int], Field(min_length=1)] | None = None
    # These stand for a check and for keys of the source, so they are left out of the entity's fingerprint.
    references: Name | None = Field(None, exclude=True)
    named: ExternalName | None = Field(None, exclude=True)
    header: Header | None = Field(None, exclude=True)

    @property
    def formula(self) -> "Formula | None":
        return _formula_of(self.sql) if self.sql else None

    @field_validator("sql")
    @classmethod
    def _is_expression(cls, sql: str | None) -> str | None:
        if sql:
            _formula_of(sql)
        return sql

    @field_validator("one_of", mode="before")
    @classmethod
    def _can_match(cls, values: Any, info: ValidationInfo) -> Any:
        if isinstance(values, list) and (kind := info.data.get("type")):
            for value in values:
                _must_be_possible(value, kind, upper=bool(info.data.get("upper")))
        return values

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if self.derived and (self.sql or self.one_of):
            raise ValueError("sql and one_of work on records, which lack a derived column. Remove `derived`.")
        if (self.sql or self.derived) and (self.named or self.header):
            raise ValueError("a computed column is not read from anywhere. Remove named and header.")
        return self


def _formula_of(sql: str) -> "Formula":
    # Airflow loads the project at each parse of a DAG file, and most projects can do without sqlglot.
    from lakehouse.project.formula import formula_of

    return formula_of(sql)


def _must_be_possible(value: object, kind: str, *, upper: bool) -> None:
    if kind not in ("STRING", "INT64"):
        raise ValueError(f"it applies to STRING and INT64, not {kind}. Write a rule instead.")
    if value is None:
        raise ValueError("NULL passes already, unless the column is required. Remove it, or put it in quotes.")
    if kind == "INT64" and not (type(value) is int and -(2**63) <= value < 2**63):
        raise ValueError(f"{value!r:.60} is not an INT64. Write a whole number, without quotes.")
    if kind == "STRING" and not isinstance(value, str):
        raise ValueError(f"YAML reads one value as {value!r:.60}, which is not text. Put it in quotes.")
    if isinstance(value, str) and (not value or value != (value.upper() if upper else value).strip()):
        cleaning = "trimmed and upper-cased" if upper else "trimmed, and blank is NULL"
        raise ValueError(f"{value!r:.60} can never match, since text is {cleaning}. Correct it.")


Columns = Mapping[str, Column]


def must_exist(what: str, names: Iterable[str | None], columns: Iterable[str]) -> None:
    known = list(columns)
    for name in names:
        if name and name not in known:
            raise ValueError(f'{what} column "{name}" is not in columns. {suggest(name, known)}')


def must_have_type(what: str, name: str | None, columns: Columns, *wanted: str) -> None:
    must_exist(what, [name], columns)
    if name and columns[name].type not in wanted:
        raise ValueError(f'{what} column "{name}" must be {" or ".join(wanted)}, not {columns[name].type}.')


def must_be_free(names: Iterable[str | None], taken: Iterable[str], advice: str = "Choose another.") -> None:
    """Of `taken`, and of each other: BigQuery ignores case in a column's name."""
    seen = {name.lower() for name in taken}
    for name in filter(None, names):
        if name.lower() in seen:
            raise ValueError(f'the column name "{name}" is already taken here. {advice}')
        seen.add(name.lower())


def must_be_key(what: str, key: list[str], columns: Columns) -> None:
    must_exist(what, key, columns)
    for name in key:
        if key.count(name) > 1:
            raise ValueError(f'{what} column "{name}" must appear once.')
        if not columns[name].data_type.can_be_key:
            raise ValueError(f'{what} column "{name}" cannot be {columns[name].data_type.kind}.')
