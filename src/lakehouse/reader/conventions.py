"""Columns of numbers and dates, whose cells can mean two things until the file or a setting says which."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from lakehouse.reader.model import Bad, Number, RefusedFile
from lakehouse.reader.numbers import parse_number
from lakehouse.reader.times import parse_time
from lakehouse.reader.values import NULLS, to_string

_LONGEST_CELL = 400
_ALIKE_DIGITS = str.maketrans("23456789", "11111111")
_YEAR_FIRST = re.compile(r"\d{4}")


@dataclass(frozen=True)
class Convention:
    setting: str
    choices: tuple[str, str]  # the first also reads the values that a format stores typed
    parse: Callable[[str, str], Any]
    shape: Callable[[str], str]  # a stand-in that says as much about the choice; many cells share one
    noun: str
    doubt: str
    manners: tuple[str, str]


DECIMAL_MARK = Convention(
    "decimal_mark",
    (".", ","),
    parse_number,
    lambda cell: "" if cell.isdigit() else cell.translate(_ALIKE_DIGITS),
    "a number",
    "the mark in this number could be a decimal mark or a thousands separator",
    ("a decimal point", "a decimal comma"),
)
DATE_ORDER = Convention(
    "date_order",
    ("DMY", "MDY"),
    parse_time,
    lambda cell: "" if _YEAR_FIRST.match(cell) else cell,
    "a date or time",
    "this date could have the day or the month first",
    ("the day first", "the month first"),
)


class Column:
    """Observes every cell, is settled, and then types every cell."""

    def __init__(
        self, name: str, convention: Convention, finish: Callable[[Any], object], setting: str | None, remembered: int
    ) -> None:
        self.name = name
        self.convention = convention
        self.choice = convention.choices.index(setting) if setting else None
        self.votes = [0, 0]
        self.first_doubt: int | None = None
        self.doubts_with_point = 0
        self.doubts = 0
        self._finish = finish
        self._unreadable = Bad(f"is not {convention.noun}")
        self._readings = lru_cache(remembered)(self._read_both)
        self._value = lru_cache(remembered)(self._read_settled)

    def _read(self, text: str, choice: int) -> object:
        text = (text if text.isascii() else _narrow(text)).strip()
        if len(text) < 5 and text.lower() in NULLS:
            return None
        parsed = self.convention.parse(text, self.convention.choices[choice])
        return self._unreadable if parsed is None else self._finish(parsed)

    def _read_both(self, text: str) -> tuple[object, object]:
        return self._read(text, 0), self._read(text, 1)

    def observe(self, cells: Sequence[object], lines: Sequence[int]) -> None:
        shape_of = self.convention.shape
        shapes = [shape_of(cell) if type(cell) is str and len(cell) <= _LONGEST_CELL else "" for cell in cells]
        for shape, count in Counter(shapes).items():
            first, second = self._readings(shape)
            if first is self._unreadable:
                self.votes[1] += 0 if isinstance(second, Bad) else count
            elif second is self._unreadable:
                self.votes[0] += 0 if isinstance(first, Bad) else count
            elif first != second:
                self.first_doubt = self.first_doubt or lines[shapes.index(shape)]
                self.doubts += count
                self.doubts_with_point += count if "." in shape else 0

    def _read_settled(self, text: str) -> object:
        value = self._read(text, self.choice or 0)
        if value is not self._unreadable:
            return value
        other = self._read(text, 1 - (self.choice or 0))
        if self.choice is None or isinstance(other, Bad):
            return other
        return Bad(f"is not {self.convention.noun} with {self.convention.manners[self.choice]}")

    def convert(self, cells: Sequence[object]) -> Sequence[object]:
        value, other = self._value, self._read_stored
        return [value(cell) if type(cell) is str and len(cell) <= _LONGEST_CELL else other(cell) for cell in cells]

    def _read_stored(self, cell: object) -> object:
        text = cell if isinstance(cell, Number) else to_string(cell)
        if not isinstance(text, str):
            return text
        return self._read(text, 0) if len(text) <= _LONGEST_CELL else self._unreadable


def _narrow(text: str) -> str:
    """Full-width digits and no-break spaces become plain ones. A raised or circled digit does not: 10² is not 102."""
    return "".join(
        unicodedata.normalize("NFKC", character)
        if unicodedata.decomposition(character).startswith(("<wide>", "<noBreak>")) or character.isspace()
        else character
        for character in text
    )


def settle(columns: Sequence[Column], *, point_is_usual: bool) -> None:
    """Gives each column its convention, or refuses the file. A column with no cell in doubt may stay without one."""
    for column in columns:
        if column.choice is not None:
            continue
        peers = [other.votes for other in columns if other.convention is column.convention]
        votes = column.votes if any(column.votes) else [sum(side) for side in zip(*peers, strict=True)]
        if point_is_usual and column.convention is DECIMAL_MARK and column.doubts_with_point == column.doubts:
            # The format speaks for 1.085 being a fraction, and a single stray comma does not turn it into 1085.
            votes = [votes[0] + (column.doubts if votes[1] <= 1 and column.doubts > votes[1] else 0), votes[1]]
        column.choice = _winner(votes)
        if column.choice is None and column.first_doubt:
            raise _ambiguous(column)


def _winner(votes: list[int]) -> int | None:
    """A majority wins against one stray cell, or against one in twenty."""
    fewer, more = sorted(votes)
    return votes.index(more) if more > fewer and fewer <= max(1, more / 20) else None


def _ambiguous(column: Column) -> RefusedFile:
    convention = column.convention
    evidence = "the column has both kinds" if all(column.votes) else "nothing in the file says which"
    in_yaml = [choice if choice.isalpha() else f'"{choice}"' for choice in convention.choices]
    settings = " or ".join(f"`read: {{{convention.setting}: {choice}}}`" for choice in in_yaml)
    return RefusedFile(
        f'line {column.first_doubt}, column "{column.name}": {convention.doubt}, and {evidence}. '
        f"Set {settings} in the table's contract."
    )
