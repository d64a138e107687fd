"""Brings the warehouse's tables in line with the contracts. It only adds, and it looks at everything first."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import get_args

from google.api_core.exceptions import NotFound, PreconditionFailed
from google.api_core.retry import Retry, if_exception_type
from google.cloud import bigquery

from lakehouse.errors import InputError
from lakehouse.governance import row_access
from lakehouse.governance.reporting import views_of
from lakehouse.governance.tags import require_tags
from lakehouse.project import Layer, Project
from lakehouse.tables import SCHEMA_VERSION, STATUS_VIEW, Column, Table, table_named, tables_of
from lakehouse.templates import render
from lakehouse.warehouse import API_RETRY, Row, Warehouse

CANDIDATES_KEPT = timedelta(days=1)
_API_NAMES = {"INTEGER": "INT64", "FLOAT": "FLOAT64", "BOOLEAN": "BOOL"}
RULES_CHANGED = (
    "The rules have changed since silver was built, so older rows still follow the old ones. "
    "Run `lakehouse backfill --full-refresh` to apply them to all of bronze."
)


@dataclass(frozen=True)
class Change:
    description: str
    make: Callable[[], object]


@dataclass(frozen=True)
class Migrated:
    changes: list[str]
    rules_changed: bool


def migrate(warehouse: Warehouse) -> Migrated:
    project = warehouse.project
    require_tags(project)
    with ThreadPoolExecutor(8) as pool:
        found = dict(zip(tables_of(project), pool.map(partial(_fetch, warehouse), tables_of(project)), strict=True))
    state = _read_state(warehouse) if found[table_named(project, "ops", "state")] else None
    if problems := [problem for table, live in found.items() if live for problem in _misfits(project, table, live)]:
        raise InputError("\n".join([*problems, "Nothing was changed."]))

    changes = [*_datasets(warehouse), *(c for table, live in found.items() for c in _table(warehouse, table, live))]
    changes += [*_row_access(warehouse), *_views(warehouse)]
    for change in changes:
        change.make()
    done = [change.description for change in changes]
    if done or not state or state["schema_version"] < SCHEMA_VERSION:
        warehouse.ask("record_migration.sql", changes=done)
    return Migrated(done, rules_changed=bool(state and state["silver_rules"] not in (None, project.silver_rules)))


def _fetch(warehouse: Warehouse, table: Table) -> bigquery.Table | None:
    try:
        return warehouse.client.get_table(table.id(warehouse.project), retry=API_RETRY)
    except NotFound:
        return None


def _read_state(warehouse: Warehouse) -> Row | None:
    state = next(iter(warehouse.ask("read_state.sql")), None)
    if state and state["schema_version"] > SCHEMA_VERSION:
        raise InputError(
            f"{warehouse.project.dataset('ops')} has schema version {state['schema_version']}, and this release of "
            f"lakehouse knows only {SCHEMA_VERSION}. Upgrade lakehouse. Nothing was changed."
        )
    return state


def _misfits(project: Project, table: Table, live: bigquery.Table) -> Iterator[str]:
    name, wanted = table.id(project), {column.name: column.type for column in table.columns}
    if live.table_type not in (None, "TABLE"):
        yield f"{name} is a {live.table_type.lower()}, not a table. Rename or drop it."
        return
    for field in live.schema:
        kind = _API_NAMES.get(field.field_type, field.field_type)
        kind = f"ARRAY<{kind}>" if field.mode == "REPEATED" else kind
        expected = wanted.get(field.name.lower())
        if expected and expected != kind:
            yield (
                f'{name}: column "{field.name}" is {kind}, but the contract needs {expected}. '
                "Change the contract or the column, or give the new type a new column name."
            )
        # Producers own bronze. Elsewhere, a column that this code does not know would silently lose its values.
        elif not expected and table.layer != "bronze":
            yield (
                f'{name} has a column "{field.name}" that this project lacks. If a newer version of the project '
                "added it, deploy that version. If it was removed on purpose, drop it with ALTER TABLE."
            )


def _datasets(warehouse: Warehouse) -> Iterator[Change]:
    project, client = warehouse.project, warehouse.client
    for layer in get_args(Layer):
        try:
            live = client.get_dataset(project.dataset(layer), retry=API_RETRY)
        except NotFound:
            if layer == "bronze":
                _require_own_bronze(project, f"{project.dataset(layer)} does not exist")
            dataset = bigquery.Dataset(project.dataset(layer))
            dataset.location = project.environment.location
            if layer == "candidates":
                dataset.default_table_expiration_ms = int(CANDIDATES_KEPT.total_seconds() * 1000)
            yield Change(f"created {dataset.dataset_id}", partial(client.create_dataset, dataset, exists_ok=True))
        else:
            if live.location.upper() != project.environment.location.upper():
                raise InputError(
                    f"{project.dataset(layer)} is in {live.location}, but the environment's location is "
                    f"{project.environment.location}. Change `location`. Nothing was changed."
                )


def _table(warehouse: Warehouse, table: Table, live: bigquery.Table | None) -> Iterator[Change]:
    name = table.id(warehouse.project).partition(".")[2]
    if table.layer == "bronze" and warehouse.project.environment.bronze_from:
        known = {field.name.lower() for field in live.schema} if live else set()
        if missing := [column.name for column in table.columns if column.name not in known]:
            _require_own_bronze(warehouse.project, f"{name} lacks {', '.join(missing)}")
        return
    if live is None:
        yield Change(f"created {name}", partial(_create, warehouse, table))
        return
    known = {field.name.lower() for field in live.schema}
    if added := [column.name for column in table.columns if column.name not in known]:
        yield Change(f"added {', '.join(added)} to {name}", partial(_update, warehouse, table))
    elif _revise(warehouse.project, table, live):
        yield Change(f"updated the metadata of {name}", partial(_update, warehouse, table))


def _require_own_bronze(project: Project, problem: str) -> None:
    if lender := project.environment.bronze_from:
        raise InputError(
            f"{problem}, and {project.environment_name} only reads the bronze of {lender}. "
            f"Run `lakehouse setup --env {lender}` with these contracts first. Nothing was changed."
        )


def _create(warehouse: Warehouse, table: Table) -> None:
    new = bigquery.Table(table.id(warehouse.project))
    _revise(warehouse.project, table, new)
    if table.partition_by:
        new.time_partitioning = bigquery.TimePartitioning(field=table.partition_by)
    warehouse.client.create_table(new, exists_ok=True)


@Retry(if_exception_type(PreconditionFailed))
def _update(warehouse: Warehouse, table: Table) -> None:
    live = warehouse.client.get_table(table.id(warehouse.project))
    if properties := _revise(warehouse.project, table, live):
        warehouse.client.update_table(live, properties)


def _revise(project: Project, table: Table, live: bigquery.Table) -> list[str]:
    """Edits `live` and names the properties that changed. What the contract is silent about, such as a tag, stays."""
    before = [field.to_api_repr() for field in live.schema]
    fields = {field["name"].lower(): field for field in before}
    for column in table.columns:
        fields[column.name] = _field(column) | fields.get(column.name, {})
        if column.description:
            fields[column.name]["description"] = column.description
        if tag := project.environment.policy_tags.get(column.sensitivity or ""):
            fields[column.name]["policyTags"] = {"names": [tag]}
    wanted = {"description": table.description, "clustering_fields": list(table.cluster_by) or live.clustering_fields}
    changed = {name: value for name, value in wanted.items() if getattr(live, name) != value}
    if list(fields.values()) != before:
        changed["schema"] = list(fields.values())
    for name, value in changed.items():
        setattr(live, name, value)
    return list(changed)


def _field(column: Column) -> dict[str, str]:
    element = column.type.removeprefix("ARRAY<").removesuffix(">")
    return {"name": column.name, "type": element, "mode": "NULLABLE" if element == column.type else "REPEATED"}


def _row_access(warehouse: Warehouse) -> Iterator[Change]:
    for name in warehouse.project.gold:
        if not row_access.is_current(warehouse, name):
            yield Change(f"updated the row access of {name}", partial(row_access.apply, warehouse, name))


def _views(warehouse: Warehouse) -> Iterator[Change]:
    project = warehouse.project
    about = "Whether each business date is CURRENT, HELD or WAITING, and why."
    yield from _view(warehouse, "gold", STATUS_VIEW, render(project, "publication_status.sql").sql, about)
    for view in views_of(project):
        yield from _view(warehouse, "reporting", view.name, view.statement(project).sql, view.description)


def _view(warehouse: Warehouse, layer: Layer, name: str, sql: str, description: str) -> Iterator[Change]:
    client = warehouse.client
    view = bigquery.Table(f"{warehouse.project.dataset(layer)}.{name}")
    view.view_query, view.description = sql, description
    name = f"{view.dataset_id}.{name}"
    try:
        live = client.get_table(view, retry=API_RETRY)
    except NotFound:
        yield Change(f"created {name}", partial(client.create_table, view, exists_ok=True))
    else:
        if (live.view_query, live.description or "") != (sql, description):
            yield Change(f"updated {name}", partial(client.update_table, view, ["view_query", "description"]))
