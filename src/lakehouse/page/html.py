"""Fills the page's templates. Every value is escaped."""

from decimal import Decimal
from pathlib import Path
from typing import Any

import jinja2

from lakehouse.operate.report import counted, for_reading


def _is_number(value: Any) -> bool:
    return type(value) in (int, float, Decimal)


def _shown(value: Any) -> str:
    if isinstance(value, Decimal) and value.is_finite():
        places = len(for_reading(value).partition(".")[2])
        return f"{value:,.{max(places, 2)}f}"
    return f"{value:,}" if type(value) is int else for_reading(value)


_JINJA = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
)
_JINJA.filters |= {"shown": _shown, "counted": counted}
_JINJA.tests["figure"] = _is_number


def render_html(template: str, **context: Any) -> str:
    return _JINJA.get_template(template).render(context)
