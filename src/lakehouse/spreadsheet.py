"""Keeps the text cells of an exported CSV from being run as formulas."""


def as_text(cell: str) -> str:
    """The cell as it must be written. For text only: a negative number should stay a number."""
    # A spreadsheet may trim a cell before it looks at the first character.
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
