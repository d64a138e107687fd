"""The gold DAG's tasks, for the DAGs that end with a publication of their own."""

from airflow.providers.google.cloud.operators.bigquery import BigQueryInsertJobOperator
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import BaseOperator, TaskGroup, chain

from lakehouse.airflow.dags import asset
from lakehouse.airflow.dataform import BuildCandidates, CompileGold
from lakehouse.airflow.gates import Gate
from lakehouse.airflow.jobs import job
from lakehouse.airflow.tasks import any_cleared
from lakehouse.project import Project


def gold_tasks(project: Project, after: BaseOperator) -> BaseOperator:
    """Adds them after a task, and returns the last. Any failure among them ends the run red, whatever follows."""
    judge = BigQueryInsertJobOperator(**job(project, "judge"))
    with TaskGroup("gates") as gates:
        for check in project.checks.values():
            Gate(project=project, check=check)
    publish = BigQueryInsertJobOperator(**job(project, "publish"), outlets=[asset(project, "gold")])
    chain(
        after,
        judge,
        gates,
        any_cleared(project),
        CompileGold(project=project),
        BuildCandidates(project=project),
        publish,
    )
    all_passed = EmptyOperator(task_id="all_passed", trigger_rule="none_failed")
    gates.set_downstream(all_passed)
    publish.set_downstream(all_passed)
    return publish
