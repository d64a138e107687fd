"""Reads files as people save them into typed rows. docs/file-formats.md has the rules.

DAG parsing imports this package, so the libraries for Parquet, xlsx and encodings load only when a file needs them.
"""

from lakehouse.reader.model import Field, RefusedFile, Row
from lakehouse.reader.options import ReadOptions
from lakehouse.reader.rows import read_rows

__all__ = ["Field", "ReadOptions", "RefusedFile", "Row", "read_rows"]
