"""The few tasks that are Python, because they call an API or decide something."""

from collections.abc import Callable
from typing import Any

from airflow.providers.standard.operators.python import PythonOperator
from airflow.sdk.exceptions import AirflowSkipException

from lakehouse.airflow.context import Context, notify, run_of, warehouse_of
from lakehouse.airflow.results import judges_result
from lakehouse.airflow.roles import as_step
from lakehouse.operate import queries
from lakehouse.operate.wording import counted
from lakehouse.pipeline.gold.verdicts import RECONCILES_CHECK
from lakehouse.pipeline.silver import planning
from lakehouse.plan import plan_of
from lakehouse.project import Project
from lakehouse.provision.setup import set_up


def setup(project: Project) -> PythonOperator:
    def setup(**context: Context) -> None:
        """Creates what is missing and adds new columns. It refuses a table that does not fit, and changes nothing."""
        run = run_of(project, context)
        if not run.is_full:
            run.window  # noqa: B018  A run without a range says so before it changes anything.
        done = set_up(warehouse_of(project, context))
        for change in done.changes or ["Each table fits its contract, so nothing was changed."]:
            context["task"].log.info("%s", change)
        for warning in done.warnings:
            context["task"].log.warning("%s", warning)

    return _task(setup, pool=project.names.pool)


def any_cleared(project: Project) -> PythonOperator:
    def any_cleared(**context: Context) -> None:
        """Skips Dataform if nothing is cleared. It runs after red gates too, since other dates may still publish."""
        if result := judges_result(project, context):
            cleared = result.amount("to build", "")
        else:
            cleared = warehouse_of(project, context).ask("pipeline/gold/cleared_dates.sql")[0]["cleared"]
        if not cleared:
            context["task"].log.info("No date is cleared for publication, so nothing is built.")
            raise AirflowSkipException
        context["task"].log.info("There is something to publish.")

    # No gate succeeds unless `judge` did, so a failure before the gates stops the run here.
    return _task(any_cleared, trigger_rule="all_done_min_one_success")


def plan(project: Project) -> PythonOperator:
    def plan(**context: Context) -> list[dict[str, Any]]:
        """Asks all sources what is new, and makes one job for each step that has rows to read."""
        run, warehouse = run_of(project, context), warehouse_of(project, context)
        plan_of(project)  # No step runs for a project that `lakehouse check` would refuse.
        if run.is_full:
            warehouse.run(planning.mark_stale(project, run))
            run = planning.whole_history(warehouse, run)
        planned = planning.plan(warehouse, run)
        context["ti"].xcom_push(key="new_rows", value=sum(step.new_rows for step in planned))
        rows, jobs = counted(sum(step.rows for step in planned), "row"), []
        context["task"].log.info("%s to read, in %s.", rows, counted(len(planned), "step"))
        for step in planned:
            sources, days = ", ".join(step.days), f"{step.first_date} to {step.last_date}"
            told = f"{step.work} {sources}, {days}: {counted(step.rows, 'row')}, {step.new_rows:,} new."
            context["task"].log.info("%s", told)
            jobs.append(step.statement(project, run).job(project, run.id))
            jobs[-1]["labels"]["step"] = f"{step.work}_{step.first_date}_{step.last_date}_{'-'.join(step.days)}"[:63]
        refreshed = dict.fromkeys(source for step in planned if step.is_refresh for source in step.days)
        if refreshed and not run.is_full:
            notify(
                context, f"The rules of {', '.join(refreshed)} have changed, so this run reads all those rows again."
            )
        return jobs

    return _task(plan, pool=project.names.pool)


def report(project: Project) -> PythonOperator:
    def report(**context: Context) -> None:
        """Says what this run had to change."""
        if not context["ti"].xcom_pull(task_ids="merge"):
            raise AirflowSkipException("An earlier task failed, so the comparison is not complete.")
        warehouse = warehouse_of(project, context)
        missed = context["ti"].xcom_pull(task_ids="plan", key="new_rows")
        findings = [f"bronze: {missed} never read"] if missed else []
        findings += [
            f"{row['table_name']}: {row['rows_written']} written, {row['rows_removed']} removed"
            for row in warehouse.ask("pipeline/run_changes.sql", run_id=warehouse.run_id)
        ]
        findings += [
            f"gold was wrong although silver was right, so check the model: {model}"
            for verdict in warehouse.run(queries.plain(project, "failing", warnings=[RECONCILES_CHECK]))
            if verdict["check_name"] == RECONCILES_CHECK
            for model in verdict["examples"]
        ]
        notify(context, "\n  ".join(["Rows found and healed:", *findings]) if findings else "Found nothing to heal.")

    return _task(report, trigger_rule="all_done")


def _task(function: Callable[..., Any], **options: Any) -> PythonOperator:
    options |= {"task_id": function.__name__, "doc_md": function.__doc__}
    return PythonOperator(
        python_callable=function, show_return_value_in_logs=False, **as_step(function.__name__, options)
    )
