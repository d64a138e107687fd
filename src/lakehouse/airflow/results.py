"""Puts a step's result in its task's log, in place of its SQL, and on its assets' events."""

import logging
import warnings
from collections.abc import Callable

import structlog
from structlog.typing import EventDict

from lakehouse.airflow.context import Context, run_of, warehouse_of
from lakehouse.airflow.lineage import table_asset, tell_openlineage, written_by
from lakehouse.airflow.roles import step_of
from lakehouse.operate.results import Result
from lakehouse.pipeline.steps import steps_of
from lakehouse.project import Project
from lakehouse.warehouse import API_RETRY

# For a stock operator's `logger_name`. It logs its whole script twice, and has no argument against that.
QUIET_LOGGER = "lakehouse_quiet"
HAS_PUBLISHED = "has_published"  # The key of an XCom.
log = logging.getLogger(__name__)


def hooks(project: Project) -> dict[str, Callable[..., None]]:
    """For a DAG's default_args."""

    def before(context: Context) -> None:
        if (step := step_of(context["task"])) in ("accept", *steps_of(project)):
            quieten()
            tell_openlineage(project, context["task"], step)

    def after(context: Context, job_id: str) -> None:
        step = step_of(context["task"])
        if step.startswith("record_"):
            layer, window = step.removeprefix("record_").capitalize(), run_of(project, context).given_window
            log.info("%s", f"{layer} has finished {window}." if window else "This run has no window to note.")
        elif step == "seed":
            log.info("Bronze has each row of include/seeds/.")
        elif step.startswith("accept") or step in ("merge", "judge", "publish"):
            result = _read(project, context, step, job_id)
            for line in (*(result.lines if result else ()), f"`lakehouse render {step}` prints the SQL."):
                log.info("%s", line)
            _update_assets(project, context, step, result)

    return {"pre_execute": before, "post_execute": after}


def judges_result(project: Project, context: Context) -> Result | None:
    """What the judge before this task has just found. A task that is tried again gets None, and asks the ledger."""
    judges = [task.task_id for task in context["task"].get_flat_relatives(upstream=True) if step_of(task) == "judge"]
    if len(judges) != 1 or context["ti"].try_number > 1:
        return None
    job_id = context["ti"].xcom_pull(task_ids=judges[0])
    return _read(project, context, "judge", job_id) if job_id else None


def _read(project: Project, context: Context, step: str, job_id: str) -> Result | None:
    try:
        job = warehouse_of(project, context).client.get_job(job_id, retry=API_RETRY)
        rows = [dict(row.items()) for row in job.result(retry=API_RETRY)]  # type: ignore[union-attr]
    except Exception as error:  # The step is committed, whatever becomes of this.
        log.warning("%s is done, but its result could not be read: %s", step, type(error).__name__)
        return None
    return Result(step.partition("_")[0], rows)


def _update_assets(project: Project, context: Context, step: str, result: Result | None) -> None:
    task, tables = context["task"], written_by(project, step)
    if step == "publish":
        # A DAG that waits for one table must not start while that table is held, or may be.
        has_published = bool(result and not result.is_dropped)
        context["ti"].xcom_push(key=HAS_PUBLISHED, value=has_published)
        unpublished = [table_asset(table) for table in tables if not (result and table.name in result.names("table"))]
        task.outlets = [asset for asset in task.outlets if has_published and asset not in unpublished]
    for table in tables:
        if result and (asset := table_asset(table)) in task.outlets:
            context["outlet_events"][asset].extra = result.changes(table.name)


def quieten() -> None:
    """Its errors are still logged."""
    if _drop_scripts not in (processors := structlog.get_config()["processors"]):
        processors.insert(0, _drop_scripts)  # In place, since each logger that exists holds this list.
    # It also warns of what it does itself, and no caller can change.
    warnings.filterwarnings("ignore", "The default value of `use_legacy_sql`|.*`job_id_path` XCom is deprecated")


def _drop_scripts(logger: object, level: str, event: EventDict) -> EventDict:
    name = event.get("logger_name") or getattr(logger, "name", None) or ""
    if level == "info" and name.endswith(QUIET_LOGGER):
        raise structlog.DropEvent
    return event
