"""Adds the Lakehouse page to the Airflow UI. docs/operating.md describes it."""

from airflow.plugins_manager import AirflowPlugin

from lakehouse.page import menu_entry, web_app


class LakehousePage(AirflowPlugin):
    name = "lakehouse"
    fastapi_apps = [web_app(__file__)]  # noqa: RUF012
    external_views = [menu_entry()]  # noqa: RUF012
