"""Runs in a process of its own, which imports Airflow once for many tests. Only plain data goes in and out."""

import contextlib
import copy
import os
import sys
from pathlib import Path
from unittest import mock

_network_calls = None


def start(variables, directory):
    os.environ.update(variables)
    os.chdir(directory)
    sys.addaudithook(_refuse_network)


def _refuse_network(event, arguments):
    if _network_calls is not None and event in ("socket.connect", "socket.sendto", "socket.getaddrinfo"):
        _network_calls.append(event)
        raise OSError("A DAG file called the network.")


def _parse(folder):
    global _network_calls
    _network_calls = calls = []
    try:
        from airflow.dag_processing.dagbag import DagBag

        bag = DagBag(folder)
    finally:
        _network_calls = None
    assert (bag.import_errors, calls) == ({}, [])
    return bag.dags


def describe(folder):
    """Each DAG in the folder. It fails if one does not import, or calls the network."""

    def of_task(task):
        return {
            "operator": task.task_type,
            "upstream": set(task.upstream_task_ids),
            "doc": task.doc_md,
            "inlets": [asset.name for asset in task.inlets],
            "outlets": [asset.name for asset in task.outlets],
            **{name: getattr(task, name) for name in ("owner", "retries", "pool")},
            "trigger_rule": task.trigger_rule.value,
            "defers": getattr(task, "partial_kwargs", vars(task)).get("deferrable"),
        }

    return {
        dag_id: {
            "tags": set(dag.tags),
            "doc": dag.doc_md,
            "description": dag.description,
            "mode": dag.params["mode"],
            "tasks": {task.task_id: of_task(task) for task in dag.tasks},
        }
        for dag_id, dag in _parse(folder).items()
    }


def settings_of(root, name):
    from lakehouse.airflow import dag_settings, load_project

    settings = dag_settings(load_project(root / "dags/any.py"), name)
    return settings["dag_id"], settings["schedule"]


def intervals(folder, count):
    """The first data intervals that the scheduler would give each DAG that catches up."""
    from airflow.serialization.serialized_objects import DagSerialization

    def first(dag):
        dag, run = DagSerialization.from_dict(DagSerialization.to_dict(dag)), None
        for _ in range(count):
            run = dag.next_dagrun_info(last_automated_run_info=run)
            yield tuple(moment.in_timezone("UTC").isoformat() for moment in run.data_interval)

    return {dag_id: list(first(dag)) for dag_id, dag in _parse(folder).items() if dag.catchup}


_dags, _forms, _errors = {}, {}, {}


def prepare_to_run(pool):
    from airflow.sdk.definitions import dag as dag_module

    from lakehouse.local import dag_folder, shortcuts

    shortcuts.install()
    dag_folder.create_pool(pool)
    _dags.update(dag_folder.parse().dags)
    _forms.update(
        {dag_id: [(each, copy.deepcopy(each.params)) for each in (dag, *dag.tasks)] for dag_id, dag in _dags.items()}
    )
    shortcuts.register_once(list(_dags.values()))
    run_task = dag_module._run_task

    def run_and_note_error(*, ti, **options):
        result = run_task(ti=ti, **options)
        if result and result.error:
            _errors.setdefault(ti.task_id, []).append(str(result.error))
        return result

    dag_module._run_task = run_and_note_error


def run(dag_id, conf=None, *, marked_green=None, can_read_results=True):
    """A manual run with no logical date: its state, its tasks' states, and the error of each try that failed."""
    _errors.clear()
    dag = _dags[dag_id]
    for owner, form in _forms[dag_id]:
        owner.params = copy.deepcopy(form)  # A run leaves its conf in them.
    for task in dag.tasks:
        if task.task_type == "WindowSensor":
            task.timeout = 0  # No other run is going, so there is nothing to wait for.
    unreadable = mock.patch("lakehouse.airflow.results.warehouse_of", side_effect=ConnectionError)
    reading = contextlib.nullcontext() if can_read_results else unreadable
    with Path("tasks.log").open("a") as log, contextlib.redirect_stdout(log), reading:
        ended = dag.test(logical_date=None, run_conf=conf, mark_success_pattern=marked_green)
    return str(ended.state), {ti.task_id: str(ti.state) for ti in ended.get_task_instances()}, dict(_errors)


def last_event(asset):
    from airflow.models.asset import AssetEvent, AssetModel
    from airflow.utils.session import create_session
    from sqlalchemy import select

    with create_session() as session:
        of_asset = select(AssetEvent.extra).join(AssetEvent.asset).where(AssetModel.name == asset)
        return session.scalar(of_asset.order_by(AssetEvent.id.desc()))


def count_events():
    from airflow.models.asset import AssetEvent
    from airflow.utils.session import create_session
    from sqlalchemy import func, select

    with create_session() as session:
        return session.scalar(select(func.count(AssetEvent.id)))


def identities(root, **default_args):
    """The connection and the impersonation with which each task of a gold DAG would call Google."""
    from airflow.providers.google.cloud.operators.bigquery import BigQueryInsertJobOperator
    from airflow.sdk import DAG

    from lakehouse.airflow import WindowSensor, dag_settings, gold_tasks, planned_job, setup
    from lakehouse.airflow.context import identity_of
    from lakehouse.project import Project

    settings = dag_settings(project := Project(root, "dev"), "gold")
    with DAG(**settings | {"default_args": settings["default_args"] | default_args}) as dag:
        setup(project) >> WindowSensor(task_id="own", project=project, layer="silver", gcp_conn_id="sensors")
        gold_tasks(project, after=BigQueryInsertJobOperator(task_id="theirs", configuration={}, gcp_conn_id="theirs"))
        mapped = BigQueryInsertJobOperator.partial(**planned_job(project)).expand(configuration=[{}])
    tasks = [task.unmap({"configuration": {}}) if task is mapped else task for task in dag.tasks]
    ours = {task.task_id: tuple(identity_of(project, {"task": task, "dag": dag}).values()) for task in tasks}
    stock = [task for task in tasks if hasattr(task, "gcp_conn_id") and task.task_id != "theirs"]
    assert all(ours[task.task_id] == (task.gcp_conn_id, task.impersonation_chain) for task in stock)
    return ours


def layers_stopped_by(root):
    """For each task of a DAG with two of the user's, the layer that its failure stops."""
    from airflow.providers.google.cloud.operators.bigquery import BigQueryInsertJobOperator
    from airflow.providers.standard.operators.empty import EmptyOperator
    from airflow.sdk import DAG

    from lakehouse.airflow import dag_settings, job
    from lakehouse.airflow.roles import layer_of
    from lakehouse.project import Project

    with DAG(**dag_settings(project := Project(root), "silver")) as dag:
        BigQueryInsertJobOperator(**job(project, "merge") | {"task_id": "ours"})
        EmptyOperator(task_id="merge") >> EmptyOperator(task_id="publish_to_looker")
    return {task.task_id: layer_of(task) for task in dag.tasks}
