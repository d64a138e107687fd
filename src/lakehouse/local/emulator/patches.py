"""Corrections to local-bigquery. Each has a test that fails without it."""

# mypy: disable-error-code="import-not-found"

import functools
import json
import re
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from importlib import import_module, metadata
from threading import Lock, Thread
from types import SimpleNamespace
from typing import Any

import duckdb
from local_bigquery import app
from local_bigquery.api import uploads
from local_bigquery.catalog import row_access, tables
from local_bigquery.engine import database, types
from local_bigquery.errors import BigQueryError, from_exception, not_found
from local_bigquery.jobs import merge, runner, store
from local_bigquery.models import Job, JobStatistics
from local_bigquery.sql import params, rules, script
from sqlglot import exp
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request

WRITTEN_FOR = {"local-bigquery": "0.4.0", "duckdb": "2.0.1", "sqlglot": "30.41.0"}
JOBS_KEPT = 10_000
RESULTS_KEPT = 200
RESULT_SECONDS = 120
SWEEP_SECONDS = 60

PATCHES: list[Callable[[], None]] = []
WHEN_OPENED: list[Callable[[Any], None]] = []


def apply() -> None:
    installed = {name: metadata.version(name) for name in WRITTEN_FOR}
    if installed != WRITTEN_FOR:
        raise SystemExit(f"The emulator's patches were written for {WRITTEN_FOR}, not {installed}. Review each one.")

    @functools.cache
    def connect(original: Any = database._connect) -> Any:
        connection = original()
        for step in WHEN_OPENED:
            step(connection)
        return connection

    database._connect = connect
    for correction in PATCHES:
        correction()
    import_module("storage_patch").apply()


def patch(correction: Callable[[], None]) -> Callable[[], None]:
    PATCHES.append(correction)
    return correction


def wrap(owner: Any, name: str) -> Callable[[Callable[..., Any]], None]:
    """Replaces a function with the decorated one, which takes the original as its first argument."""
    return lambda wrapper: setattr(owner, name, functools.partial(wrapper, getattr(owner, name)))


class Intercepted:
    """A DuckDB connection that shows each statement to `allow` first."""

    def __init__(self, connection: Any, allow: Callable[[str], bool]) -> None:
        self._connection, self._allow = connection, allow

    def execute(self, sql: str, *parameters: Any) -> Any:
        return self._connection.execute(sql, *parameters) if self._allow(sql) else self._connection

    def __getattr__(self, name: str) -> Any:
        return getattr(self._connection, name)


@patch
def no_extensions() -> None:
    """DuckLake and spatial would be downloaded, and do not exist for this DuckDB: plain files, no GEOGRAPHY."""

    def connect(config: dict[str, object]) -> Intercepted:
        connection = duckdb.connect(config={**config, "autoinstall_known_extensions": False})
        return Intercepted(connection, lambda sql: not sql.startswith("SET ducklake"))

    def attach(connection: Any, project: str) -> None:
        # The emulator finds its projects again by this suffix.
        file = f"{project}.ducklake".replace("'", "''")
        connection.execute(f"ATTACH IF NOT EXISTS '{file}' AS {database.quote(project)} (TYPE duckdb)")
        database._attached.add(project)

    database.duckdb = SimpleNamespace(connect=connect)
    database._attach = attach
    database.FUNCTIONS = [file for file in database.FUNCTIONS if file.stem != "geography"]


@patch
def merge_in_transaction() -> None:
    """MERGE tries BEGIN to learn whether a transaction is open, and the attempt aborts that transaction."""

    @wrap(merge, "run")
    def run(original: Any, cursor: Any, *rest: Any) -> Any:
        def transaction_id() -> Any:
            return cursor.execute("SELECT txid_current()").fetchall()

        def allow(sql: str) -> bool:
            if sql == "BEGIN" and transaction_id() == transaction_id():
                raise duckdb.TransactionException("The script owns the transaction.")
            return True

        return original(Intercepted(cursor, allow), *rest)


@patch
def merge_with_full_row_access() -> None:
    """A caller whose filter is TRUE may MERGE. The emulator puts a subquery for the table, which has no row ids."""

    @wrap(row_access, "predicate")
    def predicate(original: Any, *table: str) -> Any:
        if (condition := original(*table)) is None:
            return None
        filters = exp.condition(condition, dialect="bigquery").unnest()
        granted = filters.flatten() if isinstance(filters, exp.Or) else [filters]
        return None if exp.true() in granted else condition


@patch
def safe_functions_in_merge() -> None:
    """MERGE prints its clauses and reads them back, but cannot read the internal name of SAFE.PARSE_JSON."""

    @wrap(merge, "_sql")
    def print_clause(original: Any, node: Any) -> Any:
        return original(node).replace("SAFE.bq.main.", "SAFE.")


@patch
def safe_conversions() -> None:
    """SAFE.TIMESTAMP_MILLIS becomes a cast, whose type the emulator then takes for a column."""

    def rule(node: Any, context: Any) -> Any:
        is_cast = isinstance(node, exp.SafeFunc) and isinstance(node.this, exp.Cast)
        return exp.func("TRY", node.this) if is_cast else node

    rules.NODE_RULES.insert(0, rule)


@patch
def translate_arguments_once() -> None:
    """sqlglot prints the arguments of PARSE_DATE and others, and reads them back, which can move an OFFSET on."""

    @wrap(exp, "cast")
    def cast(original: Any, expression: Any, *rest: Any, **options: Any) -> Any:
        return original(exp.Var(this=expression) if isinstance(expression, str) else expression, *rest, **options)


@patch
def assign_arrays() -> None:
    """UPDATE may set a column to an array. The emulator takes that for a comparison, and refuses it."""

    def rule(tree: Any, context: Any) -> Any:
        for assignment in tree.expressions if isinstance(tree, exp.Update) else ():
            if isinstance(assignment.expression, exp.Array):
                assignment.set("expression", exp.Paren(this=assignment.expression))
        return tree

    rules.STATEMENT_RULES.insert(0, rule)


@patch
def empty_array_parameters() -> None:
    """BigQuery takes an empty array parameter for NULL."""

    @wrap(params, "_plain")
    def plain(original: Any, kind: Any, value: Any) -> Any:
        given = original(kind, value)
        return None if given == [] else given


@patch
def json_value_of_malformed_text() -> None:
    """JSON_VALUE gives NULL for text that is not JSON; the emulator raises."""

    def rule(node: Any, context: Any) -> Any:
        if isinstance(node, exp.JSONExtractScalar):
            node.set("this", exp.TryCast(this=node.this, to=exp.DataType.build("JSON")))
        return node

    rules.NODE_RULES.append(rule)


@patch
def json_value_keeps_digits() -> None:
    """JSON_VALUE gives a number in JSON text as it is written. DuckDB rounds it to a float."""
    token = re.compile(r'"(?:[^"\\]++|\\.)*+"|(-?\d+\.\d+(?:[eE][+-]?\d+)?)')

    def quote_fractions(text: str) -> str:
        return token.sub(lambda found: f'"{found[1]}"' if found[1] else found[0], text)

    def define(connection: Any) -> None:
        connection.create_function("_quote_fractions", quote_fractions, ["VARCHAR"], "VARCHAR")
        # Python is slow, and a float holds 15 digits.
        long = "regexp_matches(j::VARCHAR, '[0-9.]{17}') AND contains(j::VARCHAR, '.')"
        connection.execute(f"CREATE MACRO bq.main._exact(j) AS IF({long}, _quote_fractions(j::VARCHAR), j::VARCHAR)")

    def rule(node: Any, context: Any) -> Any:
        if isinstance(node, exp.JSONExtractScalar):
            node.set("this", exp.Anonymous(this="bq.main._exact", expressions=[node.this]))
        return node

    WHEN_OPENED.append(define)
    rules.NODE_RULES.insert(0, rule)


@patch
def trim_all_whitespace() -> None:
    """TRIM removes tabs and line breaks too. DuckDB's removes only spaces."""
    blank = r"[\t-\r\x{85}\pZ]+"

    def rule(node: Any, context: Any) -> Any:
        if not isinstance(node, exp.Trim) or node.expression:
            return node
        ends = {"LEADING": f"^{blank}", "TRAILING": f"{blank}$"}.get(
            str(node.args.get("position")), f"^{blank}|{blank}$"
        )
        return exp.Anonymous(this="regexp_replace", expressions=[node.this, *map(exp.Literal.string, (ends, "", "g"))])

    rules.NODE_RULES.append(rule)


@patch
def strict_parse_json() -> None:
    """DuckDB reads NaN, Infinity and trailing commas as JSON; BigQuery does not."""
    # Whole strings and other characters, up to a sloppy token that is therefore outside any string.
    sloppy = r"""regexp_matches(s, '(?is)^(?:[^"]|"(?:[^"\\]|\\.)*")*(?:nan|inf|,\s*[\]}])')"""
    refuse = f"WHEN {sloppy} THEN _raise('Invalid input to PARSE_JSON: syntax error') "

    def corrected(file: Any) -> Any:
        text = file.read_text()
        for branch in ("WHEN NOT _json_exact(s)", "WHEN json_type(json(s)) IN ('DOUBLE', 'UBIGINT', 'HUGEINT')"):
            text = text.replace(branch, refuse + branch)
        return SimpleNamespace(read_text=lambda: text)

    database.FUNCTIONS = [corrected(file) if file.stem == "json" else file for file in database.FUNCTIONS]


@patch
def fail_interrupted_jobs() -> None:
    """A job that a crash cut off would stay RUNNING, and its client would wait for ever."""

    def fail(connection: Any) -> None:
        error = BigQueryError("stopped", "The local warehouse stopped while this job was running. Run it again.")
        for (text,) in connection.execute("SELECT resource FROM emulator.jobs WHERE state <> 'DONE'").fetchall():
            job = Job.model_validate_json(text)
            failed = runner._done(job, JobStatistics.model_validate({job.configuration.jobType.lower(): {}}), error)
            connection.execute(
                "UPDATE emulator.jobs SET state = 'DONE', resource = ? WHERE project_id = ? AND job_id = ?",
                [json.dumps(failed.dump()), job.jobReference.projectId, job.jobReference.jobId],
            )

    WHEN_OPENED.append(fail)


@patch
def fail_unrecorded_jobs() -> None:
    """On a full disk a job's end cannot be stored. It would stay RUNNING, and its client would wait for ever."""

    @wrap(store, "load")
    def load(original: Any, project: str, job_id: str) -> Any:
        job, running = original(project, job_id), runner._running.get((project, job_id))
        if job and running and running.future and running.future.done() and (error := running.future.exception()):
            statistics = JobStatistics.model_validate({job.configuration.jobType.lower(): {}})
            return runner._done(job, statistics, from_exception(error))
        return job


@patch
def forget_old_jobs() -> None:
    """The job store would grow for ever."""

    def forget(connection: Any) -> None:
        connection.execute(
            "DELETE FROM emulator.jobs WHERE creation_time <"
            " (SELECT creation_time FROM emulator.jobs ORDER BY creation_time DESC LIMIT 1 OFFSET ?)",
            [JOBS_KEPT - 1],
        )

    WHEN_OPENED.append(forget)


@patch
def expire_results() -> None:
    """Each SELECT leaves a table for ever, and each table slows start-up and every later query."""
    written: deque[tuple[float, tuple[str, str, str]]] = deque()
    lock = Lock()

    def attach(connection: Any) -> None:
        connection.execute(f"ATTACH ':memory:' AS _recent; CREATE SCHEMA _recent.{tables.RESULTS}")

    @wrap(tables, "physical")
    def physical(original: Any, *reference: str) -> Any:
        catalog, schema, name = original(*reference)
        return ("_recent" if schema == tables.RESULTS else catalog), schema, name

    @wrap(tables, "write")
    def write(original: Any, cursor: Any, sql: str, bound: Any, reference: Any, *rest: Any, **options: Any) -> Any:
        created = original(cursor, sql, bound, reference, *rest, **options)
        if created and reference[1] == tables.RESULTS:
            with lock:
                written.append((time.monotonic(), reference))
                while len(written) > RESULTS_KEPT and time.monotonic() - written[0][0] >= RESULT_SECONDS:
                    database.execute(f"DROP TABLE IF EXISTS {tables.name(*written.popleft()[1])}")
        return created

    WHEN_OPENED.append(attach)


@patch
def drop_expired_tables() -> None:
    """An expired table is hidden, but only dropped if someone asks for it by name."""

    def sweep() -> None:
        while True:
            with suppress(duckdb.Error):  # In conflict with a writer: next time.
                for reference in database.fetch(
                    "SELECT project_id, dataset_id, table_id FROM emulator.tables"
                    " WHERE TRY_CAST(resource ->> 'expirationTime' AS BIGINT) <= epoch_ms(now())"
                ):
                    tables.exists(*reference)
            time.sleep(SWEEP_SECONDS)

    WHEN_OPENED.append(lambda _: Thread(target=sweep, daemon=True).start())


@patch
def exact_row_counts() -> None:
    """A table's numRows is exact. DuckDB's estimate still counts the rows that were deleted."""

    @wrap(tables, "load")
    def load(original: Any, *reference: str) -> Any:
        table = original(*reference)
        if table.type != "TABLE" or not tables.fields(table):
            return table
        [(rows,)] = database.fetch(f"SELECT COUNT(*) FROM {tables.name(*reference)}")
        size = str(tables.logical_bytes(rows, len(tables.fields(table))))
        return table.replace(numRows=str(rows), numBytes=size, numTotalLogicalBytes=size, numActiveLogicalBytes=size)


@patch
def rename_columns() -> None:
    """One ALTER TABLE may rename several columns, each IF EXISTS. The emulator takes one, which must exist."""
    action = r"\s*RENAME COLUMN (IF EXISTS )?`?(\w+)`? TO `?(\w+)`?"

    @wrap(script, "parse")
    def parse(original: Any, sql: str) -> Any:
        found = re.fullmatch(rf"(?i)\s*ALTER TABLE\s+`([\w.-]+)`((?:{action},?)+)\s*", sql)
        if not found or found[1].count(".") != 2:
            return original(sql)
        present = {column.name.lower() for column in tables.columns(*found[1].split("."))}
        renames = [each[1:] for each in re.findall(action, found[2], re.I) if not each[0] or each[1].lower() in present]
        return [original(f"ALTER TABLE `{found[1]}` RENAME COLUMN `{old}` TO `{new}`")[0] for old, new in renames]


@patch
def add_nested_fields() -> None:
    """A table's update may add fields to a STRUCT. The emulator would drop them without a word."""

    def count(field: Any) -> int:
        return 1 + sum(map(count, field.fields or ()))

    @wrap(tables, "_alter")
    def alter(original: Any, *arguments: Any) -> None:
        original(*arguments)
        *reference, fields = arguments
        had = {field.name.casefold(): count(field) for field in tables.columns(*reference)}
        for field in fields:
            if count(field) > had[field.name.casefold()]:
                name, kind = database.quote(field.name), types.duckdb_type(field)
                database.execute(f"ALTER TABLE {tables.name(*reference)} ALTER COLUMN {name} TYPE {kind}")


@patch
def job_labels_and_bytes() -> None:
    """INFORMATION_SCHEMA.JOBS lacks the labels and the bytes billed."""
    view: Any = import_module("local_bigquery.sql.rules.information_schema")
    labels = "coalesce(CAST(resource -> '$.configuration.labels' AS MAP(VARCHAR, VARCHAR)), MAP {})"
    billed = "CAST(resource ->> '$.statistics.query.totalBytesBilled' AS BIGINT)"
    added = f"map_entries({labels}) AS labels, {billed} AS total_bytes_billed,".replace("{}", "{{}}")
    view.JOBS = view.JOBS.replace("parent_job_id,", f"parent_job_id, {added}")


@patch
def job_locations() -> None:
    """A job keeps its location, and outside the two multi-regions it is found only with that location."""
    requested: ContextVar[str | None] = ContextVar("location", default=None)
    check_project = import_module("local_bigquery.app").valid_project

    async def check_request(request: Request) -> None:
        check_project(request)
        path, project = request.url.path, request.path_params.get("project_id")
        if job_id := request.path_params.get("job_id"):
            if job := await run_in_threadpool(store.load, project, job_id):
                actual, given = job.jobReference.location.upper(), request.query_params.get("location", "").upper()
                if given != actual and (given or actual not in ("US", "EU")):
                    raise not_found("Job", f"{project}:{job_id}")
        elif request.method == "POST" and path.startswith("/bigquery/") and path.endswith(("/jobs", "/queries")):
            with suppress(ValueError, AttributeError):  # The route itself refuses a malformed body.
                body = await request.json()
                requested.set((body.get("jobReference") or body).get("location"))

    @wrap(uploads, "_start")
    def start_upload(original: Any, project: str, body: Any, *rest: Any) -> Any:
        requested.set(body.jobReference and body.jobReference.location)
        return original(project, body, *rest)

    @wrap(runner, "_job")
    def new_job(original: Any, project: str, job_id: str | None, *rest: Any) -> Any:
        job, location = original(project, job_id, *rest), requested.get() or "US"
        return job.replace(
            id=f"{project}:{location}.{job_id}",
            selfLink=job.selfLink.removesuffix("US") + location,
            jobReference=job.jobReference.replace(location=location),
        )

    app.dependency_overrides[check_project] = check_request
