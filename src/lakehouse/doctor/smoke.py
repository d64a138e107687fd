"""Runs the project's tests on BigQuery, and probes what the engine assumes of it. All in scratch datasets."""

from collections.abc import Iterator
from functools import partial

from google.api_core.exceptions import GoogleAPICallError

from lakehouse.develop.cases import cases_of, run_cases
from lakehouse.develop.scratch import made_up_project, scratch_datasets
from lakehouse.doctor.findings import FAILURES, Finding, attempt, failure, refuse
from lakehouse.errors import LakehouseError
from lakehouse.local.dataform import compile_models
from lakehouse.project import Project
from lakehouse.warehouse import API_RETRY, Statement, Warehouse, reason_of, render

ROLE = "roles/bigquery.user"
# Each filter of probes.sql, and what relies on it.
PRUNING = {
    "is_null": "IS NULL on the partition column",
    "dates": "a variable's dates, or NULL",
    "days": "a variable's days of a timestamp",
    "date_as_time": "a DATE column taken as the arrival time",
}
REPORT = "Report it to this package's maintainers."


def findings(warehouse: Warehouse) -> Iterator[Finding]:
    yield attempt("tests", ROLE, _tests, warehouse)
    try:
        yield from _probes(warehouse)
    except FAILURES as error:
        yield failure("probes", ROLE, error)


def _tests(warehouse: Warehouse) -> str:
    if not (cases := cases_of(warehouse.project)):
        raise LakehouseError("There is no test to run. Add one as include/tests/NAME.yaml.")
    results = run_cases(warehouse.project, [lambda: warehouse.client], cases, compile_models, "smoke")
    failed = ["\n  ".join([f"{case.name} failed:", *problems]) for case, problems in results if problems]
    refuse(
        failed,
        f"If `lakehouse test` passes, BigQuery differs from the emulator there. Correct your SQL, or else: {REPORT}",
    )
    return f"{len(cases)} passed on BigQuery, each in three orders."


def _probes(warehouse: Warehouse) -> Iterator[Finding]:
    with scratch_datasets(made_up_project(warehouse.project, "probe", {}), warehouse.client) as scratch:
        scratch.run(_statement(scratch.project, "tables"))
        probes = {f"pruning by {what}": partial(_pruning, name) for name, what in PRUNING.items()}
        for name, probe in (probes | {"empty array parameters": _empty_array, "bytes limit": _bytes_limit}).items():
            yield attempt(name, ROLE, probe, scratch)


def _pruning(name: str, scratch: Warehouse) -> str:
    whole, pruned = (_bytes_read(scratch, probe) for probe in (f"whole_{name}", name))
    seen = f"It read {pruned:,} of {whole:,} bytes."
    if not pruned < whole / 2:
        raise LakehouseError(f"{seen}\nResults stay right, but runs cost more. Set maximum_bytes_billed. {REPORT}")
    return seen


def _bytes_read(scratch: Warehouse, probe: str) -> int:
    job = scratch.start(_statement(scratch.project, probe))
    job.result(retry=API_RETRY)
    return int(job.total_bytes_processed or 0)


def _empty_array(scratch: Warehouse) -> str:
    (row,) = scratch.run(_statement(scratch.project, "empty_array"))
    if not row["is_guarded"]:
        raise LakehouseError(f"An empty list does not act as one, so the quarantine may look empty.\n{REPORT}")
    return f"One arrives as {'NULL' if row['is_null'] else 'itself'}, and acts as an empty list."


def _bytes_limit(scratch: Warehouse) -> str:
    statement, project = _statement(scratch.project, "whole_dates"), scratch.project
    limited = Project(project.root, project.environment_name, {"maximum_bytes_billed": 1})
    try:
        Warehouse(limited, scratch.client, scratch.run_id).run(statement)
    except GoogleAPICallError as error:
        if reason_of(error) != "bytesBilledLimitExceeded":
            raise
        return "maximum_bytes_billed stops a script."
    raise LakehouseError(
        "maximum_bytes_billed did not stop a script.\nSet a custom quota of query bytes on the project."
    )


def _statement(project: Project, probe: str) -> Statement:
    return render(project, "doctor/probes.sql", {"none": []}, probe=probe, dataset=project.names.dataset("bronze"))
