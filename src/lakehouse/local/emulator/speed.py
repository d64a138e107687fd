"""Spares local-bigquery work that changes no result. Each patch has a test that fails without it."""

# mypy: disable-error-code="import-not-found, untyped-decorator"

import json
import re
import threading
from types import SimpleNamespace
from typing import Any

import duckdb
from local_bigquery.catalog import metadata, row_access, tabledata, tables
from local_bigquery.engine import database
from local_bigquery.jobs import merge, query, runner, store
from patches import WHEN_OPENED, wrap
from sqlglot import exp

# The answers about each dataset and table, with "" for all. A change replaces the dictionaries that it concerns,
# and this one, so that an answer which was under way is not kept.
catalog: dict[tuple[str, str], dict[str, Any]] = {}
_changing = threading.Lock()
RECENT_JOBS = 100
_job = threading.local()
_READS_CATALOG = re.compile(r"duckdb_(tables|columns|schemas)\(\)|FROM emulator\.(?!jobs)(?!.*now\(\))")
_CHANGES_CATALOG = re.compile(
    r"(?s)\s*(?:/\*.*?\*/\s*)*+"
    r"((CREATE|DROP|ALTER) (?!(OR REPLACE )?TEMP|TABLE IF EXISTS temp\.|[A-Z ]*\"_recent\"\.)"
    r"|(INSERT OR REPLACE INTO|DELETE FROM|UPDATE) emulator\.(?!jobs))"
)

# Those that leave the other tables of their dataset alone.
_CHANGES_TABLE = re.compile(
    r"(CREATE (OR REPLACE )?|DROP )TABLE|(CREATE (OR REPLACE )?|DROP )VIEW|[A-Z ]+ emulator\.tables"
)


def remember_the_catalog() -> None:
    """Each mention of a table costs six queries, and each of those lists every table that there is."""

    def remembered(original: Any, dataset: str | None, table: str | None, *arguments: Any) -> Any:
        if dataset == tables.RESULTS:  # A result has no constraint and no metadata, and is soon gone.
            return [] if re.search("is_nullable|FROM emulator", arguments[0]) else original(*arguments)
        with _changing:
            known, question = catalog.setdefault(((dataset or "").lower(), (table or "").lower()), {}), repr(arguments)
        if question not in known:
            known[question] = original(*arguments)
        return known[question]

    def fetch(original: Any, sql: str, keys: Any = None) -> Any:
        if not _READS_CATALOG.search(sql):
            return original(sql, keys)
        is_of_dataset = re.search(r"(schema_name|dataset_id) = ", sql) and len(keys or ()) > 1
        is_of_table = is_of_dataset and re.search(r"(table_name|table_id) = ", sql) and len(keys) > 2
        return remembered(original, keys[1] if is_of_dataset else "", keys[2] if is_of_table else "", sql, keys)

    def execute(cursor: Any, sql: str, *parameters: Any, original: Any = duckdb.DuckDBPyConnection.execute) -> Any:
        global catalog
        result = original(cursor, sql, *parameters)
        if change := _CHANGES_CATALOG.match(sql):
            target = sql[change.start(1) :].partition(" AS ")[0]
            named = {"", *re.findall(r"\w+", f"{target} {parameters}".lower())}
            is_of_tables = _CHANGES_TABLE.match(target) and (not parameters or len(parameters[0] or ()) != 2)
            with _changing:
                catalog = {
                    (dataset, table): known
                    for (dataset, table), known in catalog.items()
                    if dataset not in named or (is_of_tables and table not in named and table.isidentifier())
                }
        return result

    for module in (database, metadata, row_access):
        wrap(module, "fetch")(fetch)
    wrap(tables, "columns")(lambda original, *table: remembered(original, table[1], table[2], *table))
    duckdb.DuckDBPyConnection.execute = execute


def find_results_by_name() -> None:
    """Every table that there is gets listed to write a result, to read each page, and to make a temporary table."""

    @wrap(tables, "_lookup")
    def look_up(original: Any, *reference: str) -> Any:
        if reference[1] != tables.RESULTS:
            return original(*reference) if reference[1] else None
        try:
            database.execute(f"FROM {tables.name(*reference)} LIMIT 0")
        except duckdb.CatalogException:
            return None
        return "TABLE", 0

    # A page's columns are asked for next, which fails as well if the table is gone.
    wrap(tabledata, "load")(lambda original, *table: None if table[1] == tables.RESULTS else original(*table))


def save_child_jobs_together() -> None:
    """Each statement of a script is saved as a job, in a commit of its own, with a copy of the whole script."""

    @wrap(store, "save")
    def save(original: Any, job: Any) -> Any:
        if not job.statistics.parentJobId:
            return original(job)
        resource, reference = job.dump(), job.jobReference
        resource["configuration"]["query"] = {"query": "", "useLegacySql": False}
        row = [reference.projectId, reference.jobId, job.statistics.parentJobId, job.status.state]
        _job.children.append([*row, int(job.statistics.creationTime), json.dumps(resource)])
        return job

    @wrap(runner, "_query")
    def run_query(original: Any, *arguments: Any) -> Any:
        _job.children = []
        statistics = original(*arguments)
        if _job.children:
            columns = [list(column) for column in zip(*_job.children, strict=True)]
            database.execute(f"INSERT INTO emulator.jobs SELECT {', '.join(['unnest(?)'] * len(columns))}", columns)
        return statistics


def save_jobs_plainly() -> None:
    """A job is saved three times, and INSERT OR REPLACE takes thrice as long as an INSERT or an UPDATE."""

    @wrap(store, "execute")
    def execute(original: Any, sql: str, row: Any) -> None:
        if not sql.startswith("INSERT OR REPLACE"):
            original(sql, row)
        elif row[3] == "PENDING" or row[2]:  # A child job is saved once, when it is done.
            original(sql.replace(" OR REPLACE", ""), row)
        else:
            update = "UPDATE emulator.jobs SET state = ?, resource = ? WHERE project_id = ? AND job_id = ?"
            original(update, [row[3], row[5], *row[:2]])


def remember_recent_jobs() -> None:
    """A client asks for its job several times, and each time its whole script is read and parsed as JSON."""
    recent: dict[tuple[str, str], Any] = {}

    @wrap(store, "save")
    def save(original: Any, job: Any) -> Any:
        key = job.jobReference.projectId, job.jobReference.jobId
        try:
            original(job)
        except Exception:
            recent.pop(key, None)  # Or it would seem to run for ever.
            raise
        if len(recent) > RECENT_JOBS:
            recent.clear()
        if not job.statistics.parentJobId:
            recent[key] = job
        return job

    wrap(store, "load")(lambda original, *key: recent.get(key) or original(*key))

    @wrap(store, "delete")
    def delete(original: Any, *key: str) -> None:
        recent.clear()
        original(*key)


def know_that_a_job_has_no_temporary_table() -> None:
    """Each job lists every table that there is, to find the temporary ones. Only a session can have any."""

    def sql(cursor: Any, text: str, *rest: Any, original: Any = duckdb.DuckDBPyConnection.sql, **options: Any) -> Any:
        if text == "SELECT table_name FROM duckdb_tables() WHERE temporary" and not _job.session:
            return SimpleNamespace(fetchall=list)
        return original(cursor, text, *rest, **options)

    @wrap(query, "execute")
    def execute(original: Any, *arguments: Any, **options: Any) -> Any:
        _job.session = options.get("session") or (arguments[5:] and arguments[5])
        return original(*arguments, **options)

    duckdb.DuckDBPyConnection.sql = sql


def merge_without_listing_the_target() -> None:
    """MERGE copies the id of every unmatched target row, which only WHEN NOT MATCHED BY SOURCE needs."""

    @wrap(merge, "run")
    def run(original: Any, cursor: Any, tree: Any, context: Any) -> Any:
        _job.by_source = any(when.args.get("source") for when in tree.args["whens"].expressions)
        return original(cursor, tree, context)

    @wrap(merge, "translate")
    def translate(original: Any, tree: Any, context: Any) -> Any:
        if isinstance(tree, exp.Create) and tree.this.name == merge.ORPHANS and not _job.by_source:
            return "SELECT 0", {}
        return original(tree, context)


def keep_windows_as_windows() -> None:
    """DuckDB turns ROW_NUMBER() = 1 into an aggregate, which takes a minute and gigabytes for a million keys."""
    WHEN_OPENED.append(lambda connection: connection.execute("SET disabled_optimizers = 'top_n_window_elimination'"))


SHORTCUTS = [
    remember_the_catalog,
    find_results_by_name,
    save_child_jobs_together,
    save_jobs_plainly,
    remember_recent_jobs,
    know_that_a_job_has_no_temporary_table,
    merge_without_listing_the_target,
    keep_windows_as_windows,
]
