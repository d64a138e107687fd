"""Types the cells whose meaning depends on no convention."""

import json
from collections.abc import Sequence
from datetime import date, time
from decimal import Decimal

from lakehouse.reader.model import Bad, Members, Number

_TRUTHS = dict.fromkeys(("true", "t", "yes", "y", "1", "1.0"), True)
_TRUTHS |= dict.fromkeys(("false", "f", "no", "n", "0", "0.0"), False)
# What databases write for no value. In a STRING column these are text like any other.
NULLS = frozenset({"", "null", "\\n"})


def to_string(cell: object) -> str | Bad | None:
    if type(cell) is not str:
        if cell is None or isinstance(cell, Bad):
            return cell
        cell = json_of(cell) if isinstance(cell, bool | list | dict) else _text_of(cell)
    if not cell.isascii():
        try:
            cell.encode()
        except UnicodeEncodeError:
            return Bad("has bytes that are not text in the file's encoding")
    return cell if cell and not cell.isspace() else None


def to_strings(cells: Sequence[object]) -> Sequence[object]:
    return [cell if type(cell) is str and cell.isascii() and cell.strip() else to_string(cell) for cell in cells]


def to_bools(cells: Sequence[object]) -> Sequence[object]:
    return [_to_bool(cell) for cell in cells]


def _to_bool(cell: object) -> bool | Bad | None:
    text = to_string(cell)
    if not isinstance(text, str):
        return text
    word = text.strip().lower()
    return None if word in NULLS else _TRUTHS.get(word, Bad("is not true or false"))


def json_of(value: object) -> str:
    """Compact JSON that keeps the order of keys and the digits of numbers."""
    if isinstance(value, Members | dict):
        pairs = value.items() if isinstance(value, dict) else value
        return "{" + ",".join(f"{json_of(str(key))}:{json_of(item)}" for key, item in pairs) + "}"
    if isinstance(value, list | tuple):
        return "[" + ",".join(map(json_of, value)) + "]"
    if isinstance(value, Number | Decimal):
        return _text_of(value)
    return json.dumps(value, ensure_ascii=False, default=_text_of)


def _text_of(value: object) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")
    if isinstance(value, date | time):
        return value.isoformat().removesuffix("T00:00:00")
    if isinstance(value, Bad):
        return "#ERROR"
    return f"{value:f}" if isinstance(value, Decimal) else str(value)
