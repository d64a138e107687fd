"""Take generated Parquet files to BigQuery, or into memory."""

from pathlib import Path
from typing import Any

import pyarrow.parquet as pq
from google.cloud import bigquery


def load(client: bigquery.Client, directory: Path, dataset: str) -> None:
    """Append each file to the existing table of its name."""
    config = bigquery.LoadJobConfig(
        source_format=bigquery.SourceFormat.PARQUET,
        create_disposition=bigquery.CreateDisposition.CREATE_NEVER,
        write_disposition=bigquery.WriteDisposition.WRITE_APPEND,
    )
    for path in _files(directory):
        with path.open("rb") as file:
            client.load_table_from_file(file, f"{dataset}.{path.stem}", job_config=config).result()


def rows(directory: Path) -> dict[str, list[dict[str, Any]]]:
    """Each table's rows. The airports and aircraft that `lakehouse setup` seeds are not among them."""
    return {path.stem: pq.read_table(path).to_pylist() for path in _files(directory)}


def _files(directory: Path) -> list[Path]:
    if files := sorted(directory.glob("*.parquet")):
        return files
    raise FileNotFoundError(f"{directory} holds no Parquet file. Write them with `python -m bench.generate`.")
