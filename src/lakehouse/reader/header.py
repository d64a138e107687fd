"""Matches a file's column names to fields."""

import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from difflib import get_close_matches

from lakehouse.reader.model import Bad, Field, RefusedFile

_SPACING = re.compile(r"[\s_.\-\ufeff\u200b]+")
_TOTALS = frozenset(
    spelling + colon
    for word in ("total", "totals", "subtotal", "grand total")
    for spelling in (word, word.upper(), word.title(), word.capitalize())
    for colon in ("", ":")
)


def _plain(name: str) -> str:
    return _SPACING.sub("", unicodedata.normalize("NFKC", name)).casefold()


class Names:
    """The fields that the caller wants, found under any case and spacing."""

    def __init__(self, fields: Sequence[Field]) -> None:
        self.fields = fields
        self._exact = {field.name: index for index, field in enumerate(fields)}
        self._plain = {_plain(field.name): index for index, field in enumerate(fields)}

    def index(self, name: object) -> int | None:
        if not isinstance(name, str) or len(name) > 1000:
            return None
        return self._exact[name] if name in self._exact else self._plain.get(_plain(name))

    def found(self, header: Sequence[object]) -> set[int]:
        return {index for name in header if (index := self.index(name)) is not None}

    def positions(self, header: Sequence[object]) -> list[int]:
        """Each field's place in the header, or -1."""
        positions = [-1] * len(self.fields)
        for position, name in enumerate(header):
            if (index := self.index(name)) is None:
                continue
            if positions[index] >= 0:
                raise RefusedFile(
                    f'columns {positions[index] + 1} and {position + 1} are both "{self.fields[index].name}". '
                    "Remove or rename one."
                )
            positions[index] = position
        self.require(self.found(header), [name for name in header if isinstance(name, str)])
        return positions

    def require(self, found: Collection[int], names: Collection[str]) -> None:
        if not found:
            raise self.none_found()
        missing = [field.name for index, field in enumerate(self.fields) if field.required and index not in found]
        if missing:
            others = {name[:80].lower(): name[:80] for name in names if self.index(name) is None}
            close = get_close_matches(missing[0], others, n=1)
            fix = f'Should {others[close[0]]!r} be named "{missing[0]}"?' if close else "Add or rename columns."
            listed = ", ".join(f'"{name}"' for name in missing)
            raise RefusedFile(f"missing required column{'s' if len(missing) > 1 else ''} {listed}. {fix}")

    def none_found(self, hint: str = "") -> RefusedFile:
        expected = ", ".join(field.name for field in self.fields)
        return RefusedFile(f"no header or key names any of the table's columns: {expected}. {hint}".rstrip())


class Header:
    """A header above rows of cells. It knows the lines that would pass for data and are not."""

    def __init__(self, cells: Sequence[object], names: Names) -> None:
        self.cells = list(cells)
        self._positions = names.positions(cells)
        self._suspects = _TOTALS | {cells[0]}

    def pick(self, cells: Sequence[object]) -> list[object] | Bad:
        if cells[0] in self._suspects:
            if cells == self.cells:
                return Bad("the line repeats the header")
            others = [cell for cell in cells[1:] if not is_blank(cell)]
            has_gaps = len(others) < len(cells) - 1
            if cells[0] in _TOTALS and has_gaps and not any(re.search(r"[^\W\d]|:", str(cell)) for cell in others):
                return Bad("the line is a total of other lines")
        return [cells[position] if 0 <= position < len(cells) else None for position in self._positions]

    def pick_all(self, rows: list[list[str]]) -> Iterator[Sequence[object]] | None:
        """As `pick` for rows of one width, unless one of them might be blank or might not be data."""
        columns = list(zip(*rows, strict=True))
        if not rows or not self._suspects.isdisjoint(columns[0]) or not all(map(str.strip, map("".join, rows))):
            return None
        absent = [None] * len(rows)
        return zip(*(columns[at] if 0 <= at < len(columns) else absent for at in self._positions), strict=True)


def is_blank(cell: object) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())
