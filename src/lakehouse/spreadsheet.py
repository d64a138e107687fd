"""Keeps the text cells of an exported CSV from being run as formulas."""

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def _needs_apostrophe(cell: str) -> bool:
    # Text that already looks escaped is escaped again, or from_text would take away an apostrophe of its own.
    return cell.lstrip("'").startswith(_FORMULA_STARTS)


def as_text(cell: str) -> str:
    """The cell as it must be written. For text only: a negative number should stay a number."""
    return f"'{cell}" if _needs_apostrophe(cell) else cell


def from_text(cell: str) -> str:
    """Undoes `as_text`."""
    return cell.removeprefix("'") if _needs_apostrophe(cell) else cell
