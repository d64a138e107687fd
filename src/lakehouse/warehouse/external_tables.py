"""Compares someone else's tables with the contracts that read them. It changes nothing."""

import re
from collections.abc import Container, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

from google.api_core.exceptions import BadRequest, Forbidden, NotFound
from google.cloud import bigquery

from lakehouse.errors import InputError, suggest
from lakehouse.project import LOCAL, SETTINGS_FILE, Project, Reference, Source
from lakehouse.project.sql_text import words_of
from lakehouse.schema.tables import external_table
from lakehouse.warehouse.client import API_RETRY, Warehouse
from lakehouse.warehouse.external_reads import TrialRead, read_since, trial_read
from lakehouse.warehouse.failures import cause_of
from lakehouse.warehouse.fields import fields_by_path, kind_of, kinds_of
from lakehouse.warehouse.format_misfits import format_misfits
from lakehouse.warehouse.partition_column import partition_column
from lakehouse.warehouse.scans import whole_scan


@dataclass
class _Remarks:
    problems: list[str]
    unread: list[str]
    costs: list[str]


def require_external_tables(warehouse: Warehouse) -> list[str]:
    """Returns a warning for each that a run cannot prune."""
    remarks = _remarks(warehouse)
    if remarks.problems:
        raise InputError("\n".join([*remarks.problems, "Nothing was changed."]))
    return remarks.costs


def remarks_on_external_tables(warehouse: Warehouse) -> tuple[list[str], list[str]]:
    """What stops a run, and what is only worth knowing."""
    remarks = _remarks(warehouse)
    return remarks.problems, remarks.unread + remarks.costs


def live_table(warehouse: Warehouse, table_id: str) -> bigquery.Table:
    """Of shards, the newest, whose columns BigQuery gives to them all."""
    if table_id.endswith("*"):
        dataset, _, prefix = table_id[:-1].rpartition(".")
        tables = warehouse.client.list_tables(dataset, retry=API_RETRY)
        if not (shards := [table for table in tables if table.table_id.startswith(prefix)]):
            raise NotFound(table_id)  # type: ignore[no-untyped-call]
        table_id = str(max(shards, key=lambda table: (table.created, table.table_id)).reference)
    return warehouse.client.get_table(table_id, retry=API_RETRY)


def _remarks(warehouse: Warehouse) -> _Remarks:
    project, remarks = warehouse.project, _Remarks([], [], [])
    for contract in project.read_in_place.values():
        table = external_table(project, contract)
        where = f"{contract.file}: {table.id}"
        try:
            live = live_table(warehouse, table.id)
            misfits, read = list(_misfits(project, contract, live)), TrialRead(False, {})
            if not misfits:
                no_rows = read_since(project, contract, datetime.now(UTC).date(), is_empty=True)
                read = trial_read(warehouse, no_rows, table.id)
        except BadRequest as error:
            remarks.problems += [f"{where} cannot be read as a run reads it: {cause_of(error)}"]
        except NotFound:
            elsewhere = f"environments.{project.environment_name}.tables"
            made = " To make one locally, use `lakehouse query`." * (project.environment_name == LOCAL)
            remarks.problems += [f"{where} does not exist. Correct `table`, or name another under {elsewhere}.{made}"]
        except Forbidden:
            grant = f"Grant roles/bigquery.dataViewer on it to {project.names.service_account('pipeline')}."
            remarks.problems += [f"{where} may not be read, or does not exist. {grant}"]
        else:
            remarks.problems += [f"{where} {problem}" for problem in (*misfits, *_hidden(project, contract, read))]
            remarks.unread += [f"{table.id} {note}" for note in _unread(project, contract, live)]
            remarks.costs += [f"{table.id} {note}" for note in _costs(contract, live, read)]
    return remarks


def _misfits(project: Project, contract: Source | Reference, live: bigquery.Table) -> Iterator[str]:
    table, location = external_table(project, contract), project.environment.location
    spelled = fields_by_path(live.schema)
    fields = {path.lower(): field for path, field in spelled.items()}
    sensitive = {path for column in table.columns for path in column.levels}
    if live.location and live.location.upper() != location.upper():
        yield f"is in {live.location}, and one query cannot join it to tables in {location}. Change `location`."
    for path, kind in kinds_of(table.columns):
        if not (field := fields.get(path.lower())):
            if (holder := path.lower().rpartition(".")[0]) in ("", *fields) and (not holder or fields[holder].fields):
                yield f'has no column "{path}". {_former(contract, path, fields) or suggest(path, spelled)}'
        elif kind_of(field) != kind:
            yield f'has the column "{path}" as {kind_of(field)}, but the contract says {kind}. Correct the contract.'
        elif field.policy_tags and field.policy_tags.names and path not in sensitive:
            yield f'has a policy tag on "{path}", which a copy would lose. Give it a `sensitivity` in the contract.'
    if live.require_partition_filter and not is_pruned(contract, live):
        yield (
            "requires a partition filter. A run gives one only to an append-only source whose `arrival` is the "
            "partition column, or TIMESTAMP(column) of one that the contract lists. Use that, or a view with a filter."
        )
    if found := re.search(r"(?i)\b(APPENDS|CHANGES)\s*\(\s*TABLE\b", live.view_query or ""):
        yield f"calls {found[1].upper()}, which BigQuery refuses inside a run's transaction. Read the table itself."
    if isinstance(contract, Source) and contract.format:
        yield from format_misfits(project, contract, fields)
    partitioning = live.time_partitioning
    if isinstance(contract, Source) and contract.arrives_by_partition:
        if not partitioning or partitioning.field:
            yield "is not partitioned by ingestion time, so it has no _PARTITIONTIME. Give a column as `arrival`."
        elif partitioning.type_ in ("MONTH", "YEAR"):
            yield "has partitions longer than a day, so new rows would be in no window. Give a column as `arrival`."


def _hidden(project: Project, contract: Source | Reference, read: TrialRead) -> Iterator[str]:
    """What would lose rows or tags without any error."""
    environment, where = project.environment, f"environments.{project.environment_name}"
    if read.has_row_policies and contract.name not in environment.accept_row_policies:
        yield (
            "has row access policies, so a run may get only some of its rows. Once the pipeline's account sees all "
            f"that it should, add {contract.name} to {where}.accept_row_policies in {SETTINGS_FILE}."
        )
    columns = external_table(project, contract).columns
    plain = {path.lower() for path, _ in kinds_of(columns)} - {path.lower() for each in columns for path in each.levels}
    unseen, tagged = [name for name, table in read.inputs.items() if not table], []
    for name, table in read.inputs.items():
        for path, field in fields_by_path(table.schema if table else []).items():
            if field.policy_tags and field.policy_tags.names:
                tagged.append(f"{name}.{path}")
                if path.lower() in plain:
                    yield f'reads the tagged column {name}.{path}. Give "{path}" a `sensitivity` in the contract.'
    reviewed = environment.reviewed_tags.get(contract.name, [])
    for cause, names in {"these tagged columns": tagged, "these tables, whose tags are hidden": unseen}.items():
        if open_names := [name for name in names if name not in reviewed]:
            yield (
                f"is a view, and may show {cause}: {', '.join(open_names)}. A copy would lose their tags. Give a "
                f"`sensitivity` to each column that comes from a tagged one, and then list these under "
                f"{where}.reviewed_tags.{contract.name} in {SETTINGS_FILE}."
            )


def _former(contract: Source | Reference, path: str, fields: Container[str]) -> str:
    column = contract.columns.get(path)
    kept = next((name for name in (column.was if column else ()) if name.lower() in fields), None)
    return f"Someone else's table is never altered, so add `named: {kept}` while it has that name." if kept else ""


def _unread(project: Project, contract: Source | Reference, live: bigquery.Table) -> Iterator[str]:
    known = {"", *(path.lower() for path, _ in kinds_of(external_table(project, contract).columns))}
    if isinstance(contract, Source) and contract.format:
        return  # The tool's own columns would fill the note.
    others = [path for path in fields_by_path(live.schema) if path.lower() not in known]
    if unread := [path for path in others if path.lower().rpartition(".")[0] in known]:
        yield f"has columns that {contract.name} does not read: {', '.join(unread)}."


def _costs(contract: Source | Reference, live: bigquery.Table, read: TrialRead) -> Iterator[str]:
    inputs = [table for table in read.inputs.values() if table and table.table_type == "TABLE"]
    if live.table_type == "MATERIALIZED_VIEW":
        scan = whole_scan(*inputs)
        yield f"is a materialized view, which a transaction computes from its input. Unless that is pruned, {scan}"
    elif live.to_api_repr().get("maxStaleness"):
        yield f"has max_staleness. Whenever BigQuery is further behind with its changes than that, {whole_scan(live)}"
    elif not isinstance(contract, Source) or is_pruned(contract, live):
        return
    elif live.table_type == "VIEW":
        if whole := [table for table in inputs if not table.time_partitioning]:
            names = ", ".join(table.table_id for table in whole)
            yield f"is a view of {names}, which has no time partitions, so {whole_scan(*whole)}"
    elif live.table_type != "TABLE":
        return
    elif not contract.append_only:
        if (live.num_bytes or 0) >= 2**30:  # That is what `append_only: false` means, and it suits a small table.
            yield f"is updated in place, so {whole_scan(live)}"
    elif contract.arrives_by_partition or _partitioned_by(live) in words_of(contract.arrival):
        yield f"may not be pruned through that `arrival`, which `doctor` measures. If not, {whole_scan(live)}"
    else:
        yield f"is not partitioned by the arrival of {contract.name}, so {whole_scan(live)}"


def is_pruned(contract: Source | Reference, live: bigquery.Table) -> bool:
    column = partition_column(contract)
    return bool(column and column.name.lower() in (_partitioned_by(live), "_table_suffix"))


def _partitioned_by(live: bigquery.Table) -> str | None:
    return (live.time_partitioning.field or "_PARTITIONTIME").lower() if live.time_partitioning else None
