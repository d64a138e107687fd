"""What a one-off run and a scheduler both need in place. This module imports Airflow."""

from pathlib import Path

from airflow import settings
from airflow.dag_processing.dagbag import BundleDagBag, DagBag
from airflow.models.pool import Pool

BUNDLE = "dags-folder"


def create_pool(name: str) -> None:
    Pool.create_or_update_pool(name, slots=1, description="Writers take turns.", include_deferred=True)


def parse() -> DagBag:
    folder = Path(settings.DAGS_FOLDER)
    return BundleDagBag(dag_folder=folder, bundle_path=folder, bundle_name=BUNDLE)


def load_errors(bag: DagBag) -> str:
    errors = bag.import_errors.items()
    return "\n".join(f"{Path(bag.dag_folder, file)} does not load:\n{error.strip()}" for file, error in errors)
