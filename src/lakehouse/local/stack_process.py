"""One of Airflow's components, or the step that prepares their database.

Usage: python -m lakehouse.local.stack_process (prepare POOL | AIRFLOW_COMMAND...)
"""

import sys
from importlib import import_module

from lakehouse.errors import InputError


def prepare(pool: str) -> None:
    """Migrates the database, then creates the pool and lists the DAGs, so that the first page shows them."""
    from airflow.utils.db import upgradedb

    from lakehouse.local.dag_folder import create_pool, load_errors, parse, register

    upgradedb()
    create_pool(pool)
    bag = parse()
    register(bag)
    if errors := load_errors(bag):
        print(errors, file=sys.stderr)
        sys.exit(InputError.exit_code)


def main() -> None:
    if sys.argv[1] == "prepare":
        prepare(sys.argv[2])
        return
    from airflow.__main__ import main as airflow

    if sys.argv[1] in ("scheduler", "dag-processor"):
        # Every task and every parse is a fork of its component, and would spend seconds on Google's clients again.
        import_module("lakehouse.airflow")
    airflow()  # type: ignore[no-untyped-call]


if __name__ == "__main__":
    main()
