"""Shows one check's verdicts as a task."""

import logging
from contextlib import suppress
from typing import Any

from airflow.providers.google.cloud.operators.bigquery import BigQueryCheckOperator
from airflow.sdk.exceptions import AirflowFailException

from lakehouse.airflow.context import Context, notify, run_of, warehouse_of
from lakehouse.airflow.lineage import tell_openlineage
from lakehouse.airflow.results import QUIET_LOGGER, judges_result, quieten
from lakehouse.errors import GateFailed
from lakehouse.operate import queries
from lakehouse.operate.wording import shown
from lakehouse.pipeline.gold import judge
from lakehouse.pipeline.gold.verdicts import describe, summary
from lakehouse.project import Check, Project
from lakehouse.warehouse import Row, job_billing, job_labels

log = logging.getLogger(__name__)


class Gate(BigQueryCheckOperator):
    """Red for a failed block or hold. The ledger decides what is published, so marking it green publishes nothing.

    It shows the judge's result. Without one, the stock operator asks the ledger whether the check found nothing.
    """

    def __init__(self, *, project: Project, check: Check, **kwargs: Any) -> None:
        self.project, self.check = project, check
        defaults: dict[str, Any] = {
            "task_id": check.name,
            "doc_md": f"**{check.policy}**: {check.description}",
            # Callables are evaluated when the task starts.
            "sql": lambda context, jinja_env: judge.gate(project, check).sql,
            "labels": lambda context, jinja_env: job_labels(project, run_of(project, context).id),
            "project_id": project.environment.project,
            "location": project.environment.location,
            "use_legacy_sql": False,
            "logger_name": QUIET_LOGGER,
        }
        # A deferred task would fail outside `execute`, and with retries a failure would look like an outage.
        kwargs |= {"deferrable": False, "retry_on_failure": False}
        super().__init__(**(defaults | kwargs))

    def get_db_hook(self) -> Any:
        hook = super().get_db_hook()
        hook.api_resource_configs = job_billing(self.project)
        return hook

    def get_openlineage_facets_on_start(self) -> None:
        """It reads only ledgers."""

    def execute(self, context: Context) -> None:
        quieten()
        tell_openlineage(self.project, self, "gate")
        result = judges_result(self.project, context)
        if verdicts := result.verdicts(self.check.name) if result else self._ask_the_ledger(context):
            self._explain(context, verdicts)
        else:
            log.info("Passed: %s", self.check.description)

    def _ask_the_ledger(self, context: Context) -> list[Row]:
        with suppress(AirflowFailException):  # Its message is the query, which explains nothing.
            super().execute(context)
            return []
        return warehouse_of(self.project, context).run(judge.verdicts(self.project, self.check))

    def _explain(self, context: Context, verdicts: list[Row]) -> None:
        warehouse = warehouse_of(self.project, context)
        failed = [verdict for verdict in verdicts if verdict["outcome"] == "FAILED"]
        waivers = warehouse.run(queries.waivers(self.project)) if len(failed) < len(verdicts) else []
        by_verdict = {(w["check_name"], w["business_date"], w["fingerprint"]): w for w in waivers}
        for verdict in verdicts:
            outcome = verdict["outcome"]
            waiver = by_verdict.get((self.check.name, verdict["business_date"], verdict["fingerprint"]))
            if waiver and outcome == "WAIVED":
                outcome += f" by {waiver['person']} at {shown(waiver['waived_at'])} UTC ({waiver['reason']})"
            log.warning("%s: %s", outcome, describe(verdict, len(verdict["examples"])))
        if failed:
            text = summary(self.project, self.check.name, self.check.policy, failed)
            if self.check.policy in ("block", "hold"):
                raise GateFailed(text)
            notify(context, text)
