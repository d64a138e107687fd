"""One gold table: its status by date, its totals, how it is built, and its closes, versions and adjustments."""

from calendar import Calendar
from datetime import date
from typing import Any

from lakehouse.errors import InputError, suggest
from lakehouse.operate import queries, status
from lakehouse.operate.sections import Page, Row, Section
from lakehouse.operate.why_signed import why_signed
from lakehouse.page.charts import chart, days_of, neighbours
from lakehouse.page.sources import latest_arrival
from lakehouse.plan import plan_of
from lakehouse.project import Gold
from lakehouse.schema.tables import sensitive_names
from lakehouse.warehouse import Warehouse

_WORST_FIRST = ("HELD", "WAITING", "PARTIAL")


def statuses(warehouse: Warehouse) -> dict[str, str]:
    """Each gold table's worst."""
    behind = sorted(status.tables_behind(warehouse).rows, key=lambda row: -_WORST_FIRST.index(row["status"]))
    return dict.fromkeys(warehouse.project.gold, "CURRENT") | {row["table_name"]: row["status"] for row in behind}


def table(warehouse: Warehouse, name: str, month: date | None, number: str, page: int) -> dict[str, Any]:
    """Without a name, the first table that is not current, or else the first signed one."""
    project, worst = warehouse.project, statuses(warehouse)
    name = name or min(worst, key=lambda each: (worst[each] == "CURRENT", not project.gold[each].signed), default="")
    if not (gold := project.gold.get(name)):
        raise InputError(f'There is no gold table "{name}". {suggest(name, project.gold)}')
    dates = {row["business_date"]: row for row in warehouse.run(queries.plain(project, "table_dates", table_name=name))}
    closes = [row for row in warehouse.run(queries.plain(project, "closes_ledger")) if row["table_name"] == name]
    closed_through = closes[0]["closed_through"] if closes else None
    days = days_of(month or _of_interest(warehouse, dates, closed_through))
    numbers = [each for each in gold.numbers if each not in sensitive_names(project)] if gold.date else []
    amounts = [each for each in numbers if gold.columns[each].type != "INT64"]
    number = number if number in numbers else next(iter(amounts or numbers), "")
    totals = _totals(warehouse, gold, number, days) if number else {}
    states = {day: row for day in days if (row := dates.get(day) or (dates.get(None) if day in totals else None))}
    sections = why_signed(warehouse, gold, (days[0], days[-1]), Page(page)) if gold.signed else []
    return {
        "statuses": worst,
        "gold": gold,
        "built": plan_of(project).gold[name],
        "behind": [row for row in dates.values() if row["status"] != "CURRENT"],
        "states": states,
        "closed_through": closed_through,
        "weeks": Calendar().monthdayscalendar(days[0].year, days[0].month),
        "numbers": numbers,
        "number": number,
        "totals": chart(days, {day: {states.get(day, {}).get("status", "CURRENT"): n} for day, n in totals.items()}),
        "closes": Section("closes", "Closes", closes, "It has never been closed."),
        "sections": sections,
        **neighbours(days),
    }


def _totals(warehouse: Warehouse, gold: Gold, number: str, days: list[date]) -> dict[date, Any]:
    rows = warehouse.run(queries.table_totals(warehouse.project, gold, number, (days[0], days[-1])))
    return {row["_lh_day"]: row["_lh_total"] or 0 for row in rows}


def _of_interest(warehouse: Warehouse, dates: dict[date | None, Row], closed_through: date | None) -> date:
    """The latest held date, the end of the close, or the latest arrival."""
    held = [day for day, row in dates.items() if day and row["status"] == "HELD"]
    return max(held, default=None) or closed_through or latest_arrival(status.sources(warehouse).rows)
