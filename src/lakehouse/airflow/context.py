"""What a running task knows: its run, and the warehouse."""

from datetime import UTC, datetime
from typing import Any

from airflow.providers.google.cloud.hooks.bigquery import BigQueryHook

from lakehouse.files.days import since_yesterday
from lakehouse.project import Project
from lakehouse.steps import Run
from lakehouse.warehouse import Warehouse
from lakehouse.window import Window, parse_date

Context = Any  # Airflow types it as a dictionary in which every key may be absent.


def run_of(project: Project, context: Context) -> Run:
    refresh = bool(context["params"].get("full_refresh"))
    thorough = refresh or context["dag"].dag_id == project.dag_id("reconcile")
    of_files = context["dag"].dag_id == project.dag_id("files")
    window = since_yesterday(project, datetime.now(UTC)) if of_files else _window(context)
    return Run(f"{context['dag'].dag_id}/{context['run_id']}", window, thorough, refresh)


def warehouse_of(project: Project, context: Context) -> Warehouse:
    client = BigQueryHook(use_legacy_sql=False).get_client(project.environment.project, project.environment.location)
    return Warehouse(project, client, run_of(project, context).id)


def notify(context: Context, text: str) -> None:
    """Says something in the task's log and XCom, from where `lakehouse run` prints it."""
    context["task"].log.warning("%s", text)
    context["ti"].xcom_push(key="notice", value=text)


def _window(context: Context) -> Window | None:
    """The form's dates if it has any, else the data interval. A manual or asset-triggered run may have neither."""
    first, last = context["params"].get("first_date"), context["params"].get("last_date")
    if first or last:
        return Window.of_days(parse_date(first or last, "first_date"), parse_date(last or first, "last_date"))
    start, end = context.get("data_interval_start"), context.get("data_interval_end")
    return Window(start, end) if start and end and start < end else None
