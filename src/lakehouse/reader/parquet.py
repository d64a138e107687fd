"""Parquet."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from lakehouse.reader import limits
from lakehouse.reader.header import Names, is_blank
from lakehouse.reader.model import Bad, Number, Record, RefusedFile, Table

# Few, because a file's metadata does not tell how large a repeated value is once decoded.
_BATCH_ROWS = 64


def parquet_table(path: Path, names: Names) -> Table:
    def records() -> Iterator[Record]:
        try:
            with pq.ParquetFile(path, pre_buffer=False, buffer_size=limits.MB) as file:
                groups = map(file.metadata.row_group, range(file.num_row_groups))
                limits.check_unpacked(sum(group.total_byte_size for group in groups), path.stat().st_size)
                yield from _records(file, names)
        except (pa.ArrowException, OSError, UnicodeError) as error:
            raise RefusedFile("the Parquet file is damaged or cut short. Export it again.") from error

    return Table(records, point_is_usual=True)


def _records(file: Any, names: Names) -> Iterator[Record]:
    header = file.schema_arrow.names
    columns = [header[position] if position >= 0 else None for position in names.positions(header)]
    line = 0
    for batch in file.iter_batches(_BATCH_ROWS, columns=[name for name in columns if name], use_threads=False):
        if batch.nbytes > limits.LINE_CHARACTERS:
            for offset in range(len(batch)):
                if batch.take([offset]).nbytes > limits.LINE_CHARACTERS:
                    raise limits.too_long(line + offset + 1)
        cells = [_cells(batch[name]) if name else [None] * len(batch) for name in columns]
        for row in zip(*cells, strict=True):
            line += 1
            if not all(map(is_blank, row)):
                yield line, row, row


def _cells(array: Any) -> list[object]:
    kind = array.type
    if pa.types.is_integer(kind) or pa.types.is_floating(kind):
        # Arrow prints the shortest digits at the column's own precision, so a 32-bit 0.1 stays 0.1.
        return [text and Number(text) for text in array.cast(pa.string()).to_pylist()]
    if pa.types.is_timestamp(kind) and kind.unit == "ns":
        array = array.cast(pa.timestamp("us", kind.tz), safe=False)
    try:
        return list(array.to_pylist())
    except (OverflowError, ValueError):
        return [_cell(scalar) for scalar in array]


def _cell(scalar: Any) -> object:
    try:
        return scalar.as_py()
    except (OverflowError, ValueError):
        return Bad("is out of range or damaged")
