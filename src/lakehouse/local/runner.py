"""Runs DAGs now, without a scheduler, and shows a line for each task."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from lakehouse.errors import InputError, LakehouseError
from lakehouse.local import airflow
from lakehouse.local.home import Home
from lakehouse.local.supervisor import STOP_SECONDS
from lakehouse.local.tools import last_lines

RUN_LOGS_KEPT = 50
OUTCOMES = {"success": "ok", "failed": "FAILED", "up_for_retry": "retry", "up_for_reschedule": "waiting"}


@dataclass(frozen=True)
class Failure:
    dag_id: str
    task_id: str
    error_type: str
    message: str
    log: Path


def run_dags(
    home: Home,
    dags_folder: Path,
    dag_ids: Sequence[str],
    conf: Mapping[str, Any],
    environment: Mapping[str, str],
    *,
    pool: str,
    cloud: bool = False,
) -> list[Failure]:
    """Runs the DAGs in order until one fails, and returns its failed tasks. Progress goes to stderr."""
    if cloud:
        inherited = {name: value for name, value in os.environ.items() if not name.endswith("_EMULATOR_HOST")}
        variables = {**inherited, **airflow.cloud_environment(home, dags_folder), **environment}
    else:
        variables = {**os.environ, **airflow.airflow_environment(home, dags_folder), **environment}
    template, logs = airflow.migrated_database(), _new_log_directory(home)
    request = {"dag_ids": list(dag_ids), "conf": dict(conf), "pool": pool, "logs": str(logs)}
    with tempfile.TemporaryDirectory(prefix="lakehouse-run-") as scratch, (logs / "airflow.log").open("ab") as log:
        database = shutil.copyfile(template, Path(scratch, "airflow.db"))
        with subprocess.Popen(
            [sys.executable, "-P", "-u", "-m", "lakehouse.local.runner_process", json.dumps(request)],
            env={**variables, airflow.DATABASE_VARIABLE: f"sqlite:///{database}"},
            stdin=subprocess.PIPE,  # Never written to: the child ends when it closes.
            stdout=subprocess.PIPE,
            stderr=log,
        ) as child:
            try:
                return _follow(child, logs / "airflow.log")
            except BaseException:
                _interrupt(child)
                raise


def _follow(child: "subprocess.Popen[bytes]", log: Path) -> list[Failure]:
    assert child.stdout
    failures: list[Failure] = []
    waiting = set()
    for event in map(json.loads, child.stdout):
        match event:
            case {"done": True}:
                return failures
            case {"failed": dag_id} if not failures:
                raise LakehouseError(f"{dag_id} failed, although none of its tasks did. See {log}.")
            case {"refused": message}:
                raise InputError(message)
            case {"writing": path}:
                log = Path(path)
            case {"dag_id": dag_id, "task_id": task_id, "state": state, "error_type": kind, "message": message}:
                if state == "failed":
                    failures.append(Failure(dag_id, task_id, kind, message, log))
                if state in OUTCOMES and (dag_id, task_id, state) not in waiting:
                    _show(event)
                if state == "up_for_reschedule":
                    waiting.add((dag_id, task_id, state))
    code = child.wait()
    ending = f"was killed by signal {-code}" if code < 0 else f"exited with {code}"
    tail = last_lines(log.read_text(errors="replace"), 5)
    raise LakehouseError(f"Airflow {ending}. It is safe to run the command again. {log} ends:\n{tail}")


def _show(event: Mapping[str, Any]) -> None:
    name = f"{event['dag_id']}.{event['task_id']}"
    lines = [f"{OUTCOMES[event['state']]:<7} {name:<62} {event['seconds']:5.1f}s"]
    if event["state"] == "up_for_retry":
        lines.append(f"{event['error_type']}: {event['message']}".splitlines()[0][:200])
    lines.extend(event["notice"].splitlines())
    print("\n        ".join(lines), file=sys.stderr, flush=True)


def _interrupt(child: "subprocess.Popen[bytes]") -> None:
    child.send_signal(signal.SIGINT)
    try:
        child.wait(STOP_SECONDS)
    except subprocess.TimeoutExpired:
        child.kill()


def _new_log_directory(home: Home) -> Path:
    runs = home.directory("logs", "runs")
    for old in sorted(runs.iterdir(), reverse=True)[RUN_LOGS_KEPT - 1 :]:
        shutil.rmtree(old, ignore_errors=True)
    return Path(tempfile.mkdtemp(prefix=f"{datetime.now(UTC):%Y%m%dT%H%M%S}-", dir=runs))
