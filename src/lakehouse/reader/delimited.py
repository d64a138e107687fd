"""CSV, TSV and their kin."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import count, islice

from lakehouse.reader import limits
from lakehouse.reader.header import Header, Names
from lakehouse.reader.model import Bad, Record, RefusedFile, Table
from lakehouse.reader.text import Text

_DELIMITERS = ",;\t|"
_UNCLOSED = Bad("a quote is not closed, or text follows a closing quote")


@dataclass(frozen=True)
class _Dialect:
    delimiter: str
    padded: bool = False  # a space follows each delimiter

    def rows(self, lines: Iterable[str], *, strict: bool) -> Iterator[list[str]]:
        return csv.reader(lines, delimiter=self.delimiter, skipinitialspace=self.padded, strict=strict)

    def plain_rows(self, lines: list[str], width: int) -> list[list[str]]:
        """The rows, if each line is one row of this width. Most blocks are like that, and need no look at each line."""
        try:
            rows = list(self.rows(lines, strict=True))
        except csv.Error:
            return []
        return rows if len(rows) == len(lines) and set(map(len, rows)) == {width} else []

    def mend(self, line: str) -> list[str] | Bad:
        """The cells of a line whose only fault is spaces after a closing quote."""
        mark = re.escape(self.delimiter)
        mended = re.sub(rf'(?:^|(?<={mark}))( ?"(?:[^"]|"")*+") *(?={mark}|\r|$)', r"\1", line)
        try:
            return next(self.rows([mended], strict=True))
        except csv.Error:
            return _UNCLOSED


def delimited_table(text: Text, head: list[str], names: Names, delimiter: str | None) -> Table | None:
    """The table under the line that names the most fields, by whichever delimiter. None if no line names any."""
    # The module's limit is global, so it is only ever raised. _split keeps a row within ours.
    csv.field_size_limit(max(csv.field_size_limit(), 2 * limits.LINE_CHARACTERS + limits.MB))
    declared = re.fullmatch(r'"?sep=([^"\r\n])"?\s*', head[0], re.IGNORECASE)
    candidates = [
        (len(names.found(cells)), -start, len(cells), mark)
        for mark in delimiter or (declared[1] if declared else _DELIMITERS)
        for start in range(min(len(head), limits.HEADER_LINES))
        if len(head[start]) < limits.MB
        for cells in islice(_Dialect(mark, padded=mark != " ").rows(head[start : start + 20], strict=False), 1)
    ]
    matches, negative_start, _, mark = max(candidates, key=lambda found: found[:3], default=(0, 0, 0, ""))
    if not matches:
        return None
    start = -negative_start
    first = head[start].rstrip().removesuffix(mark)
    dialect = _Dialect(mark, padded=first.count(mark) == first.count(mark + " ") > 0)
    cells = next(dialect.rows(head[start:], strict=False))
    width = _usual_width(cells, list(dialect.rows(head[start:], strict=False))[1:])
    records = partial(_records, text, start, dialect, Header(cells, names), width)
    return Table(records, point_is_usual=mark == ",")


def _usual_width(header: list[str], rows: list[list[str]]) -> int:
    """The header's width, unless most rows differ from it only by delimiters at the end of the line."""
    rows = [row for row in rows if "".join(row).strip()]
    widths = Counter(len(row) for row in rows if not "".join(header[len(row) :] + row[len(header) :]).strip())
    return next((width for width, seen in widths.items() if seen > len(rows) / 2), len(header))


def _records(text: Text, start: int, dialect: _Dialect, header: Header, width: int) -> Iterator[Record]:
    blocks = text.blocks(skip=start)
    splitter = _Splitter(blocks, start + 1, dialect)
    for block in blocks:
        if width <= len(header.cells) and (plain := header.pick_all(dialect.plain_rows(block, width))):
            yield from zip(count(splitter.number), plain, block)
            splitter.number += len(block)
            continue
        for line, cells, raw in splitter.rows(block):
            if isinstance(cells, Bad):
                if line == start + 1:
                    raise RefusedFile(f"line {line}: in the header, {cells.reason}. Correct it.")
                yield line, cells, raw[0]
            elif line > start + 1 and "".join(cells).strip():
                fault = _misshapen(cells, len(raw), len(header.cells), width)
                yield line, fault or header.pick(cells), "".join(raw)


def _misshapen(cells: list[str], lines: int, named: int, width: int) -> Bad | None:
    if len(cells) == width and not "".join(cells[named:]).strip():
        return None
    size = f"has {len(cells)} cells" if len(cells) != width else "has a cell beyond the last column"
    span = f"is quoted over {lines} lines and " if lines > 1 else ""
    return Bad(f"the line {span}{size}, where the header has {named}")


class _Splitter:
    """Goes row by row. A quote that never closes spoils only its own line: the lines it took in are read again."""

    def __init__(self, blocks: Iterator[list[str]], number: int, dialect: _Dialect) -> None:
        self.number = number
        self._blocks = blocks
        self._dialect = dialect
        self._waiting: deque[str] = deque()
        self._taken: list[str] = []
        self._size = self._reread = 0

    def rows(self, block: list[str]) -> Iterator[tuple[int, list[str] | Bad, list[str]]]:
        """Each row with its first line's number and its lines, until a row ends where a block does."""
        self._waiting.extend(block)
        rows = self._dialect.rows(self._feed(), strict=True)
        while self._waiting:
            self._taken, self._size = [], 0
            try:
                cells: list[str] | Bad = next(rows)
            except csv.Error:
                cells = self._give_back()
                rows = self._dialect.rows(self._feed(), strict=True)
            yield self.number, cells, self._taken
            self.number += len(self._taken)

    def _feed(self) -> Iterator[str]:
        while self._waiting:
            self._taken.append(line := self._waiting.popleft())
            self._size += len(line)
            if self._size > limits.LINE_CHARACTERS:
                raise limits.too_long(self.number)
            yield line
            if not self._waiting:
                self._waiting.extend(next(self._blocks, ()))

    def _give_back(self) -> list[str] | Bad:
        self._reread += self._size - len(self._taken[0])
        if self._reread > 4 * limits.LINE_CHARACTERS:
            raise RefusedFile(f"line {self.number}: too many quotes are left open. Correct the quoting.") from None
        self._waiting.extendleft(reversed(self._taken[1:]))
        del self._taken[1:]
        return self._dialect.mend(self._taken[0])
