"""Bronze: make sure that the tables exist, apply the seeds, and record the window.

Producers write to bronze themselves, and this DAG never changes their rows.

- **`setup` is red.** A table does not fit its contract, and nothing was changed. The log names the column and the fix.
- **`seed` is red.** The log names the file and the line in `include/seeds/`.
"""

from airflow.providers.google.cloud.operators.bigquery import BigQueryInsertJobOperator
from airflow.sdk import DAG

from lakehouse.airflow import asset, dag_settings, job, load_project, setup

project = load_project(__file__)

with DAG(**dag_settings(project, "bronze"), doc_md=__doc__):
    seed = BigQueryInsertJobOperator(**job(project, "seed"))
    record = BigQueryInsertJobOperator(**job(project, "record_bronze"), outlets=[asset(project, "bronze")])

    setup(project) >> seed >> record
