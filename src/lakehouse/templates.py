"""Fills the engine's SQL templates, and the project's SELECTs inside them."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, get_args

import jinja2

from lakehouse.config.yaml_file import read_text
from lakehouse.errors import InputError, suggest
from lakehouse.project import ENGINE_SQL, SETTINGS_FILE, Check, Layer, Project
from lakehouse.statement import Parameter, Statement
from lakehouse.tables import SCHEMA_VERSION, STATUS_VIEW, Column, table_named, tables_of

_NOT_COMPARABLE = ("ARRAY", "FLOAT64")


def render(project: Project, template: str, parameters: Mapping[str, Any] | None = None, **context: Any) -> Statement:
    """A template of the engine. Values go in `parameters`; `context` is for validated names and flags alone."""
    rendering = _Rendering(project)
    sql = rendering.fill(template, context)
    given = {**(parameters or {}), **{f"value_{name}": value for name, value in project.values.items()}}
    used = {name: Parameter.of(value) for name, value in given.items() if re.search(rf"@{name}\b", sql)}
    return Statement(sql, used, tuple(rendering.files))


def render_file(project: Project, path: Path) -> str:
    """One of the project's own SQL files, alone."""
    return _Rendering(project).file(path)


class _Dataset:
    """Turns `silver.stg_x` into the table's quoted id."""

    def __init__(self, project: Project, layer: Layer) -> None:
        self._id = project.dataset(layer)
        self._layer = layer
        self._tables = [table.name for table in tables_of(project) if table.layer == layer]
        self._tables += [STATUS_VIEW] if layer == "gold" else []

    def __getitem__(self, name: str) -> str:
        if name not in self._tables:
            raise jinja2.TemplateError(f'{self._layer} has no table "{name}". {suggest(name, self._tables)}')
        return f"`{self._id}.{name}`"


class _Rendering:
    def __init__(self, project: Project) -> None:
        self._project = project
        self.files: dict[str, None] = {}
        self._jinja = jinja2.Environment(
            loader=jinja2.FileSystemLoader(ENGINE_SQL),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            extensions=["jinja2.ext.do"],
            bytecode_cache=_COMPILED,
        )
        self._jinja.filters |= {"names": _names, "fields": _fields, "comparable": _comparable}
        self._jinja.globals |= {layer: _Dataset(project, layer) for layer in get_args(Layer) if layer != "candidates"}
        self._jinja.globals |= {
            "value": self._value,
            "json_text": _json_text,
            "project": project,
            "schema_version": SCHEMA_VERSION,
            "sensitive": {c.name for table in tables_of(project) for c in table.columns if c.sensitivity},
            "columns_of": self._columns_of,
            "project_sql": lambda name: self.file(project.sql_path(name)),
            "project_text": lambda text, contract: self._text(text, f"include/contracts/{contract}.yaml"),
            "setting_text": lambda text: self._text(text, SETTINGS_FILE),
            "check_sql": self._check,
        }

    def fill(self, template: str, context: Mapping[str, Any]) -> str:
        return re.sub(r"\A\s+", "", self._jinja.get_template(template).render(context)).rstrip() + "\n"

    def _check(self, check: Check) -> str:
        if check.path.is_relative_to(ENGINE_SQL):
            return self.fill(check.path.relative_to(ENGINE_SQL).as_posix(), {})
        return self.file(check.path)

    def file(self, path: Path) -> str:
        label = path.relative_to(self._project.root).as_posix()
        # Editors end a query with a semicolon, but here it becomes a subquery.
        return re.sub(r";(\s*--.*)*\s*\Z", "", self._text(read_text(path, label), label))

    def _text(self, text: str, label: str) -> str:
        self.files[label] = None
        try:
            return self._jinja.from_string(text).render()
        except jinja2.TemplateSyntaxError as error:
            raise InputError(f"{label}: line {error.lineno}: {error.message}") from None
        except (jinja2.TemplateError, TypeError) as error:
            raise InputError(f"{label}: {error}") from None

    def _value(self, name: str) -> str:
        if name not in self._project.values:
            known = suggest(name, self._project.values)
            raise jinja2.TemplateError(f'"{name}" is not under values in {SETTINGS_FILE}. {known}')
        return f"@value_{name}"

    def _columns_of(self, layer: Layer, table: str, without: str | None = None) -> list[Column]:
        return [column for column in table_named(self._project, layer, table).columns if column.name != without]


class _CompiledTemplates(jinja2.BytecodeCache):
    """Each rendering has an environment of its own, and compiling the templates would be most of its time."""

    def __init__(self) -> None:
        self._code: dict[str, bytes] = {}

    def load_bytecode(self, bucket: jinja2.bccache.Bucket) -> None:
        if bucket.key in self._code:
            bucket.bytecode_from_string(self._code[bucket.key])

    def dump_bytecode(self, bucket: jinja2.bccache.Bucket) -> None:
        self._code[bucket.key] = bucket.bytecode_to_string()


_COMPILED = _CompiledTemplates()


def _names(columns: Iterable[Column | str], prefix: str = "") -> str:
    return ", ".join(f"{prefix}`{column if isinstance(column, str) else column.name}`" for column in columns)


def _fields(names: Iterable[str], prefix: str = "") -> str:
    """For a STRUCT. BigQuery names a field after its column, but the emulator needs the alias."""
    return ", ".join(f"{prefix}`{name}` AS `{name}`" for name in names)


def _comparable(columns: Iterable[Column]) -> str:
    return ", ".join(
        f"TO_JSON_STRING(`{c.name}`)" if c.type.startswith(_NOT_COMPARABLE) else f"`{c.name}`" for c in columns
    )


def _json_text(path: str) -> str:
    """Unlike JSON_VALUE alone, it keeps an object or an array as text, which is then invalid instead of missing."""
    if not re.fullmatch(r"\w+(\.\w+|\[\d+\])*", path):
        raise jinja2.TemplateError(f'json_text takes a path such as "price" or "price.amount", not "{path}".')
    return f"COALESCE(JSON_VALUE(payload, '$.{path}'), NULLIF(JSON_QUERY(payload, '$.{path}'), 'null'))"
