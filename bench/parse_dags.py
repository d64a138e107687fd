"""Prints the seconds that it takes to import the DAGs' stock operators, and then to parse every DAG file."""

import json
import runpy
import time
from importlib import import_module
from pathlib import Path

OPERATORS = (
    "airflow.sdk",
    "airflow.providers.google.cloud.operators.bigquery",
    "airflow.providers.google.cloud.operators.dataform",
    "airflow.providers.standard.operators.empty",
    "airflow.providers.standard.operators.python",
)

if __name__ == "__main__":
    began = time.monotonic()
    for module in OPERATORS:
        import_module(module)
    imported = time.monotonic()
    for path in sorted(Path("dags").resolve().glob("*.py")):
        runpy.run_path(str(path))
    print(json.dumps({"imports": imported - began, "parsing": time.monotonic() - imported}))
