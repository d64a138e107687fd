"""Fills the engine's SQL templates, and the project's SELECTs inside them."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_args

import jinja2

from lakehouse.errors import InputError, suggest
from lakehouse.project import SETTINGS_FILE, Check, Layer, Project, read_text
from lakehouse.project.sql_text import indented, must_not_quote_a_value
from lakehouse.schema.structure import structure_of
from lakehouse.schema.tables import SCHEMA_VERSION, STATUS_VIEWS, sensitive_names, tables_of
from lakehouse.warehouse import bronze_rows, expressions
from lakehouse.warehouse.statement import Parameter, Statement

_FILTERS = (
    *("quoted", "names", "fields", "literals", "as_json", "from_json", "from_text", "short_hash"),
    *("comparable", "any_null", "none_null", "on_dates", "key_hash"),
)

_PACKAGE = Path(__file__).parents[1]
_JINJA = jinja2.Environment(
    loader=jinja2.FileSystemLoader(_PACKAGE),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    extensions=["jinja2.ext.do"],
)
_JINJA.filters |= {name: getattr(expressions, name) for name in _FILTERS} | {"indent": indented}
_JINJA.globals |= {"same": expressions.same, "tomorrow": expressions.TOMORROW, "schema_version": SCHEMA_VERSION}


def render(project: Project, template: str, parameters: Mapping[str, Any] | None = None, **context: Any) -> Statement:
    """`template` is a path in the package. Values go in `parameters`; `context` is for what was validated."""
    rendering = _Rendering(project, context)
    sql = _JINJA.get_template(template).render(rendering.context).strip() + "\n"
    values = {f"value_{name}": value for name, value in project.values.items()}
    given = {"structure": structure_of(project), **(parameters or {}), **values}
    used = {name: Parameter.of(value) for name, value in given.items() if re.search(rf"@{name}\b", sql)}
    return Statement(sql, used, tuple(rendering.files))


class _Dataset:
    """Turns `silver.stg_x` into the table's quoted id, and a `bronze.x` that is read in place into a subquery."""

    def __init__(self, project: Project, layer: Layer) -> None:
        self._project = project
        self._id = project.names.dataset(layer)
        self._layer = layer
        self._tables = [table.name for table in tables_of(project) if table.layer == layer]
        self._tables += STATUS_VIEWS if layer == "gold" else ()

    def __getitem__(self, name: str) -> str:
        return self.rows_of(name)

    def rows_of(self, name: str, days: str | None = None) -> str:
        """`days` prunes a table that is read in place: see bronze_rows.py."""
        if name not in self._tables:
            raise jinja2.TemplateError(f'{self._layer} has no table "{name}". {suggest(name, self._tables)}')
        if self._layer == "bronze" and (contract := self._project.read_in_place.get(name)):
            names = bronze_rows.names_for(self._project, contract, days)
            return _JINJA.get_template("warehouse/bronze_rows.sql").render(names, project=self._project)
        return f"`{self._id}.{name}`"


class _Rendering:
    """Notes which of the project's files went into a statement."""

    def __init__(self, project: Project, context: dict[str, Any]) -> None:
        self._project = project
        self.files: dict[str, None] = {}
        self._of_users = context | {
            **{layer: _Dataset(project, layer) for layer in get_args(Layer) if layer != "candidates"},
            "value": self._value,
            "json_text": _json_text,
            "project": project,
            "sensitive": sensitive_names(project),
        }
        # The project's own SQL cannot include a file, whose edits no fingerprint would show.
        self.context = self._of_users | {
            "project_sql": lambda name: self._file(project.sql_path(name)),
            "project_text": lambda text, contract: self._text(text, project.contracts[contract].file),
            "setting_text": lambda text: self._text(text, SETTINGS_FILE),
            "check_sql": self._check,
        }

    def _check(self, check: Check) -> str:
        if key := check.foreign_key:
            self.files[key.entity.file] = None
            return _JINJA.get_template("pipeline/gold/references.sql").render(self.context, foreign_key=key)
        if check.is_built_in:
            return _JINJA.get_template(f"pipeline/gold/checks/{check.path.name}").render(self.context).strip()
        return self._file(check.path)

    def _file(self, path: Path) -> str:
        label = path.relative_to(self._project.root).as_posix()
        # Editors end a query with a semicolon, but here it becomes a subquery.
        return re.sub(r";(\s*--.*)*\s*\Z", "", self._text(read_text(path, label), label))

    def _text(self, text: str, label: str) -> str:
        self.files[label] = None
        try:
            sql = _JINJA.from_string(text, self._of_users).render()
            must_not_quote_a_value(sql)
        except jinja2.TemplateSyntaxError as error:
            raise InputError(f"{label}: line {error.lineno}: {error.message}") from None
        except (jinja2.TemplateError, TypeError, ValueError) as error:
            raise InputError(f"{label}: {error}") from None
        return sql

    def _value(self, name: str) -> str:
        if name not in self._project.values:
            known = suggest(name, self._project.values)
            raise jinja2.TemplateError(f'"{name}" is not under values in {SETTINGS_FILE}. {known}')
        return f"@value_{name}"


def _json_text(path: str) -> str:
    if not re.fullmatch(r"\w+(\.\w+|\[\d+\])*", path):
        raise jinja2.TemplateError(f'json_text takes a path such as "price" or "price.amount", not "{path}".')
    return expressions.member_text(path)
