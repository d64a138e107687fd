"""Spares local-bigquery work that changes no result. Each patch has a test that fails without it."""

# mypy: disable-error-code="import-not-found, untyped-decorator"

import json
import threading
from collections.abc import Container
from typing import Any

from local_bigquery.catalog import metadata, row_access, tables
from local_bigquery.engine import database
from local_bigquery.jobs import merge, query, runner, store
from patches import wrap
from sqlglot import exp

_job = threading.local()


def apply(without: Container[str] = ()) -> None:
    for shortcut in (remember_the_catalog, save_child_jobs_together, merge_without_listing_the_target):
        if shortcut.__name__ not in without:
            shortcut()


def remember_the_catalog() -> None:
    """Each mention of a table costs six queries of the catalog. A script now asks once, until it runs DDL."""

    def remembered(original: Any, *arguments: Any) -> Any:
        if (known := getattr(_job, "catalog", None)) is None:
            return original(*arguments)
        if (key := (original.__name__, repr(arguments))) not in known:
            known[key] = original(*arguments)
        return known[key]

    for owner, name in ((database, "fetch"), (metadata, "fetch"), (row_access, "fetch"), (tables, "columns")):
        wrap(owner, name)(remembered)

    @wrap(query, "_statement")
    def statement(original: Any, cursor: Any, tree: Any, context: Any, destination: Any, *rest: Any) -> Any:
        temporary = isinstance(tree, exp.Create) and tree.find(exp.TemporaryProperty)
        harmless = temporary or isinstance(tree, exp.Insert | exp.Update | exp.Delete | exp.Merge)
        if not harmless:
            vars(context).pop("catalog", None)
        _job.catalog = vars(context).setdefault("catalog", {}) if harmless else None
        try:
            return original(cursor, tree, context, destination, *rest)
        finally:
            _job.catalog = None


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
