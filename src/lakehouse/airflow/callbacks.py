"""What follows a task's end: the ledger of failures, and alerts. Airflow logs a callback's error and carries on."""

from collections.abc import Callable
from functools import partial

from lakehouse.airflow.alerts import about_failure, channels_of
from lakehouse.airflow.context import Context, error_of, run_of, warehouse_of
from lakehouse.airflow.results import HAS_PUBLISHED
from lakehouse.airflow.roles import layer_of, step_of
from lakehouse.errors import GateFailed, InputError
from lakehouse.operate import incidents, queries
from lakehouse.project import Project

FINISHES = {"record_bronze": "bronze", "merge": "silver", "publish": "gold"}
GIVE_VERDICTS = ("judge", "build_and_audit", "publish")


def callbacks(project: Project) -> dict[str, Callable[[Context], None]]:
    """For a DAG's default_args."""
    has_alerts = bool(project.environment.alerts.channels)

    def on_success(context: Context) -> None:
        dag, task_id, step = context["dag"], context["ti"].task_id, step_of(context["task"])
        is_done = step != "publish" or context["ti"].xcom_pull(task_ids=task_id, key=HAS_PUBLISHED)
        if (layer := FINISHES.get(step)) and is_done:
            warehouse_of(project, context).run(queries.plain(project, "note_finished", layer=layer))
        if has_alerts:
            incidents.after_success(warehouse_of(project, context), dag.dag_id, task_id, dag.task_ids)
        if has_alerts and step == "merge" and "judge" not in map(step_of, dag.tasks):
            incidents.after_merging(warehouse_of(project, context), channels_of(project, context))
        if has_alerts and step in GIVE_VERDICTS:
            incidents.after_judging(warehouse_of(project, context), channels_of(project, context))

    def on_skipped(context: Context) -> None:
        if step_of(context["task"]) == "any_cleared":
            warehouse_of(project, context).run(queries.plain(project, "note_finished", layer="gold"))

    def alert(context: Context) -> None:
        task, connect = context["ti"], partial(warehouse_of, project, context)
        if not isinstance(context.get("exception"), GateFailed):
            about = about_failure(project, context)
            incidents.after_failure(connect, channels_of(project, context), task.dag_id, task.task_id, about)
        elif step_of(context["task"]) in GIVE_VERDICTS:
            incidents.after_judging(connect(), channels_of(project, context))

    def note_failure(context: Context) -> None:
        task, layer = context["ti"], layer_of(context["task"])
        if layer and not isinstance(context.get("exception"), GateFailed) and not _has_no_range(project, context):
            failure = {"layer": layer, "task": f"{task.dag_id}.{task.task_id}", "error": error_of(context)}
            warehouse_of(project, context).run(queries.plain(project, "note_failure", run_id=task.run_id, **failure))

    def on_failure(context: Context) -> None:
        try:
            if has_alerts:
                alert(context)
        finally:
            note_failure(context)

    return {"on_success_callback": on_success, "on_skipped_callback": on_skipped, "on_failure_callback": on_failure}


def _has_no_range(project: Project, context: Context) -> bool:
    """A run with a blank or a wrong form fails by itself, and stops nothing."""
    try:
        run = run_of(project, context)
    except InputError:
        return True
    return not (run.given_window or run.is_full or layer_of(context["task"]) == "gold")
