"""Shows one check's verdicts as a task."""

from typing import Any

from airflow.providers.google.cloud.operators.bigquery import BigQueryCheckOperator

from lakehouse import steps
from lakehouse.airflow.context import Context, notify, warehouse_of
from lakehouse.errors import GateFailed
from lakehouse.project import Check, Project
from lakehouse.warehouse import Row

DATES_IN_SUMMARY = 3
ROWS_IN_SUMMARY = 2
_HEADLINES = {
    "block": "{check} blocks all publication",
    "hold": "{check} holds {dates}",
    "wait": "Waiting for {check} on {dates}",
    "warn": "Warning from {check} on {dates}",
}


class Gate(BigQueryCheckOperator):
    """Red for a failed block or hold. The ledger decides what is published, so marking it green publishes nothing.

    The stock operator drops query parameters and labels, and cannot say which rows offend.
    """

    def __init__(self, *, project: Project, check: Check, **kwargs: Any) -> None:
        self.project, self.check = project, check

        def sql(context: Context, jinja_env: object) -> str:
            return steps.gate(project, check.name).sql

        defaults: dict[str, Any] = {
            "task_id": check.name,
            "doc_md": f"**{check.policy}**: {check.description}",
            "sql": sql,
            "use_legacy_sql": False,
        }
        super().__init__(**(defaults | kwargs))

    def execute(self, context: Context) -> None:
        verdicts = warehouse_of(self.project, context).run(steps.gate(self.project, self.check.name))
        for verdict in verdicts:
            self.log.warning("%s: %s", verdict["outcome"], _describe(verdict, len(verdict["examples"])))
        if not (failed := [verdict for verdict in verdicts if verdict["outcome"] == "FAILED"]):
            self.log.info("Passed: %s", self.check.description)
            return
        dated = all(verdict["business_date"] for verdict in failed)
        dates = f"{len(failed)} date{'s' * (len(failed) > 1)}" if dated else "all dates"
        headline = _HEADLINES[self.check.policy].format(check=self.check.name, dates=dates)
        details = [_describe(verdict, ROWS_IN_SUMMARY) for verdict in failed[:DATES_IN_SUMMARY]]
        summary = "\n".join([f"{headline}. It requires: {self.check.description}", *details])
        if self.check.policy in ("block", "hold"):
            raise GateFailed(summary)
        notify(context, summary)


def _describe(verdict: Row, shown: int) -> str:
    count = verdict["offenders"]
    heading = f"{verdict['business_date'] or 'No date'}, {count} offending row{'s' * (count > 1)}:"
    return "\n  ".join([heading, *verdict["examples"][:shown], *(["..."] if count > shown else [])])
