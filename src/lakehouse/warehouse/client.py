"""Runs statements on BigQuery, for the work that no stock operator does."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from operator import not_
from typing import Any

from google.api_core.exceptions import Forbidden, GoogleAPIError
from google.cloud import bigquery
from tenacity import (
    Retrying,
    retry_if_exception,
    retry_if_result,
    stop_after_attempt,
    wait_exponential,
    wait_random_exponential,
)

from lakehouse.project import Project
from lakehouse.schema.tables import ledger_table
from lakehouse.warehouse.failures import is_conflict
from lakehouse.warehouse.statement import Statement
from lakehouse.warehouse.templates import render

Row = dict[str, Any]
# The client's default keeps calling an unreachable warehouse for ten minutes.
API_RETRY = bigquery.DEFAULT_RETRY.with_timeout(60)
CONFLICTS_RETRIED = 30


class Warehouse:
    def __init__(self, project: Project, client: bigquery.Client, run_id: str = "") -> None:
        self.project, self.client, self.run_id = project, client, run_id

    def run(self, statement: Statement) -> list[Row]:
        """The rows of the last query. A transaction that loses a conflict is tried again."""
        for attempt in Retrying(
            retry=retry_if_exception(is_conflict),
            wait=wait_random_exponential(multiplier=0.5, max=20),
            stop=stop_after_attempt(1 + CONFLICTS_RETRIED),
            reraise=True,
        ):
            with attempt:
                if attempt.retry_state.attempt_number > 1:
                    self.await_writers()
                rows = list(self.stream(statement))
        return rows

    def await_writers(self) -> None:
        """A script outlives a sender that was killed, and may hold `state` for longer than any retries last."""
        state = str(ledger_table(self.project, "state"))
        with suppress(GoogleAPIError):  # If jobs cannot be listed, only the retries are left.
            for job in self._running_jobs():
                sql = isinstance(job, bigquery.QueryJob) and job.query
                if sql and "BEGIN TRANSACTION" in sql and state in sql:
                    logging.getLogger(__name__).warning("Waiting for the job %s, which is still writing.", job.job_id)
                    # Only its sender may ask for its result, so this asks for its state.
                    until_done = Retrying(retry=retry_if_result(not_), wait=wait_exponential(multiplier=0.1, max=5))
                    until_done(job.done, retry=API_RETRY)

    def _running_jobs(self) -> list[Any]:
        """Everyone's, or the caller's own if it lacks bigquery.jobs.listAll."""
        try:
            return list(self.client.list_jobs(state_filter="running", all_users=True, retry=API_RETRY))
        except Forbidden:
            return list(self.client.list_jobs(state_filter="running", retry=API_RETRY))

    def ask(self, template: str, **parameters: Any) -> list[Row]:
        return self.run(render(self.project, template, parameters))

    def read_ledger(self, name: str) -> list[Row]:
        """All rows of a small ledger, with the columns that it has. This takes no job, and so less time."""
        rows = self.client.list_rows(ledger_table(self.project, name).id, retry=API_RETRY)
        return [dict(row.items()) for row in rows]

    def stream(self, statement: Statement) -> Iterator[Row]:
        job = self.start(statement)
        try:
            rows = job.result(retry=API_RETRY)
        except KeyboardInterrupt:
            with suppress(GoogleAPIError, OSError):
                job.cancel(retry=None, timeout=10)
            raise
        return (dict(row.items()) for row in rows)

    def start(self, statement: Statement, *, dry_run: bool = False) -> bigquery.QueryJob:
        configuration = statement.job(self.project, self.run_id) | ({"dryRun": True} if dry_run else {})
        config: Any = bigquery.QueryJobConfig.from_api_repr(configuration)
        location = self.project.environment.location
        return self.client.query(statement.sql, config, location=location, retry=API_RETRY, job_retry=None)
