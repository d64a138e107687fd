"""One of Airflow's components, or the step that prepares their database.

Usage: python -m lakehouse.local.stack_process (prepare POOL | AIRFLOW_COMMAND...)
"""

import sys
from importlib import import_module

from lakehouse.errors import InputError

# Every task and every parse is a fork of its component, and would spend seconds on importing these again.
PRELOADED = (
    "airflow.providers.google.cloud.operators.bigquery",
    "airflow.providers.google.cloud.operators.dataform",
)


def prepare(pool: str) -> None:
    """Migrates the database, then creates the pool and lists the DAGs, so that the first page shows them."""
    from airflow.dag_processing.bundles.manager import DagBundlesManager
    from airflow.dag_processing.dagbag import sync_bag_to_db
    from airflow.utils.db import upgradedb

    from lakehouse.local.dag_folder import BUNDLE, create_pool, load_errors, parse

    upgradedb()
    create_pool(pool)
    DagBundlesManager().sync_bundles_to_db()
    bag = parse()
    sync_bag_to_db(bag, BUNDLE, None)
    if errors := load_errors(bag):
        print(errors, file=sys.stderr)
        sys.exit(InputError.exit_code)


def main() -> None:
    if sys.argv[1] == "prepare":
        return prepare(sys.argv[2])
    from airflow.__main__ import main as airflow

    if sys.argv[1] in ("scheduler", "dag-processor"):
        for module in PRELOADED:
            import_module(module)
    return airflow()


if __name__ == "__main__":
    main()
