"""The runs of the Airflow that the page is in."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from urllib.parse import quote

from airflow.api.common.trigger_dag import trigger_dag
from airflow.exceptions import DagNotFound, DagRunAlreadyExists
from airflow.models.dag import DagModel
from airflow.models.dagrun import DagRun
from airflow.utils.session import create_session
from airflow.utils.state import State
from airflow.utils.types import DagRunTriggeredByType
from sqlalchemy import select
from sqlalchemy.exc import IntegrityError

from lakehouse.errors import InputError
from lakehouse.project import LAYER_DAGS, Project
from lakehouse.warehouse import Row

DONE_BUT_HELD = "done, and dates are held"


@dataclass(frozen=True)
class LastRun:
    dag_id: str
    is_paused: bool
    state: str = "no run here"
    path: str = ""
    started_at: datetime | None = None
    # The tasks that have ended, and all of them.
    progress: tuple[int, int] = (0, 0)


def path_of(run: str) -> str:
    """Where Airflow shows a run that a ledger names. Blank if it has none, as after `lakehouse run`."""
    dag_id, _, run_id = run.partition("/")
    with create_session() as session:
        is_known = session.scalar(select(DagRun.id).where(DagRun.dag_id == dag_id, DagRun.run_id == run_id))
    return _path(dag_id, run_id) if is_known else ""


def _path(dag_id: str, run_id: str) -> str:
    return f"/dags/{quote(dag_id)}/runs/{quote(run_id, safe='')}"


def last_runs(project: Project) -> dict[str, LastRun]:
    """Of each layer, and of the other DAGs once they have run."""
    runs = {name: _last_run(project.names.dag_id(name)) for name in (*LAYER_DAGS, "files", "backfill", "reconcile")}
    return {name: run for name, run in runs.items() if run.path or name in LAYER_DAGS}


def has_succeeded(project: Project) -> bool:
    """Whether a run has ended well, and so the tables exist."""
    dag_ids = [project.names.dag_id(name) for name in (*LAYER_DAGS, "backfill")]
    with create_session() as session:
        ended_well = select(DagRun.id).where(DagRun.dag_id.in_(dag_ids), DagRun.state == State.SUCCESS)
        return session.scalar(ended_well.limit(1)) is not None


def _last_run(dag_id: str) -> LastRun:
    with create_session() as session:
        latest = select(DagRun).where(DagRun.dag_id == dag_id).order_by(DagRun.updated_at.desc()).limit(1)
        if not (run := session.scalar(latest)):
            return LastRun(dag_id, is_paused(dag_id))
        tasks = run.get_task_instances(session=session)
        failed = [task.task_id for task in tasks if task.state == "failed"]
        # A gate is red for a date that any run has left held, although this run has done its own work.
        is_held = failed and all(name.startswith("gates.") or name.endswith("audit_passed") for name in failed)
        state = DONE_BUT_HELD if run.state == "failed" and is_held else str(run.state)
        progress = sum(task.state in State.finished for task in tasks), len(tasks)
        return LastRun(dag_id, is_paused(dag_id), state, _path(dag_id, run.run_id), run.start_date, progress)


def going(dag_id: str) -> LastRun | None:
    """The DAG's last run, unless that has ended."""
    run = _last_run(dag_id)
    return run if run.state in ("queued", "running") else None


def logs_of(failures: list[Row]) -> dict[str, str]:
    """Where Airflow shows each of these failed tasks, if it has their runs."""
    found = {}
    for failure in failures:
        dag_id, _, task_id = failure["task"].partition(".")
        if path := path_of(f"{dag_id}/{failure['run_id']}"):
            found[failure["task"]] = f"{path}/tasks/{quote(task_id)}"
    return found


def is_paused(dag_id: str) -> bool:
    dag = DagModel.get_current(dag_id)
    return not dag or bool(dag.is_paused)


def start_once(dag_id: str, run_id: str, person: str, conf: dict[str, Any] | None = None) -> None:
    """A second click asks for the same id, and starts nothing."""
    by: dict[str, Any] = {"triggered_by": DagRunTriggeredByType.UI, "triggering_user_name": person}
    try:
        with suppress(DagRunAlreadyExists, IntegrityError):
            trigger_dag(dag_id, run_id=run_id, conf=conf, replace_microseconds=False, **by)
    except DagNotFound:
        raise InputError(f"Airflow has no DAG {dag_id}, so no run was started.") from None
