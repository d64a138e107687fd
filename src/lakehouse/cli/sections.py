"""Prints an answer that has several parts, and the options that the operator's commands share."""

import getpass
import os
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any

import typer

from lakehouse.cli.app import Format
from lakehouse.cli.output import print_rows, printable, say
from lakehouse.operate.report import Row, Section, for_reading

PageNumber = Annotated[int, typer.Option("--page", min=1, max=10**9, help="Which page of each list.")]
PageSize = Annotated[int, typer.Option("--limit", min=1, max=10**6, help="The rows of a list on one page.")]


def print_sections(sections: Sequence[Section], style: Format, page: int) -> None:
    """JSON and CSV are one list of rows, each of which names its section."""
    if style == Format.TABLE:
        for section in sections:
            print_rows([{n: _cell(v) for n, v in row.items()} for row in section.rows], title=section.title)
            if not section.rows:
                print(printable(f"\n{section.title}\n{section.empty}"))
            if section.more:
                print(f"More with --page {page + 1}.")
        return
    named = len(sections) > 1
    rows: list[Row] = [{"section": s.name, **row} if named else row for s in sections for row in s.rows]
    blank = dict.fromkeys(name for row in rows for name in row) if style == Format.CSV else {}
    print_rows((blank | row for row in rows), style)
    if longer := [section.name for section in sections if section.more]:
        say(f"More {', '.join(longer)} with --page {page + 1}.")


def person() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return f"uid {os.getuid()}"


def _cell(value: Any) -> Any:
    return for_reading(value) if isinstance(value, datetime | dict | list) else value
