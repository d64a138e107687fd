"""The least that Airflow takes to run anything: one task that does nothing."""

from airflow.providers.standard.operators.python import PythonOperator
from airflow.sdk import DAG

with DAG("one_task") as dag:
    PythonOperator(task_id="nothing", python_callable=lambda: None)

if __name__ == "__main__":
    raise SystemExit(dag.test().state != "success")
