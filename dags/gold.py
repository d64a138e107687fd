"""Gold: publish every pending date that passes its gates.

- **A gate is red.** Its dates are held: they keep their last good numbers, and the others are published. The gate's
  log and `lakehouse status` list the offending rows. Correct the data, and the next run publishes the date.
- **`compile` or `build_and_audit` is red.** The log names the Dataform action and its error. Gold is unchanged.
- **`silver_ready` waits or is red.** Its log names the range that the silver DAG has not finished.
- **All after `any_cleared` is skipped.** There was nothing to publish.
"""

from airflow.providers.google.cloud.operators.bigquery import BigQueryInsertJobOperator
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG, TaskGroup

from lakehouse.airflow import (
    BuildCandidates,
    CompileGold,
    Gate,
    WindowSensor,
    any_cleared,
    asset,
    dag_settings,
    job,
    load_project,
)

project = load_project(__file__)

with DAG(**dag_settings(project, "gold"), doc_md=__doc__):
    ready = WindowSensor(task_id="silver_ready", project=project, layer="silver")
    judge = BigQueryInsertJobOperator(**job(project, "judge"))
    with TaskGroup("gates") as gates:
        for check in project.checks.values():
            Gate(project=project, check=check)
    compile_gold = CompileGold(project=project)
    build_and_audit = BuildCandidates(project=project)
    publish = BigQueryInsertJobOperator(**job(project, "publish"), outlets=[asset(project, "gold")])
    # A run takes its colour from its last tasks. This one keeps it red when dates were held but others published.
    all_passed = EmptyOperator(task_id="all_passed", trigger_rule="none_failed")

    ready >> judge >> gates >> any_cleared(project) >> compile_gold >> build_and_audit >> publish
    gates >> all_passed
    publish >> all_passed
