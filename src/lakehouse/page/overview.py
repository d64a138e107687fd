"""What the front page shows of one month."""

from calendar import Calendar
from collections import Counter
from dataclasses import replace
from datetime import date
from functools import partial
from typing import Any

from lakehouse.operate import quarantine, queries, status
from lakehouse.operate.sections import Page, Section
from lakehouse.page.charts import OUTCOMES, chart, days_of
from lakehouse.page.sources import latest_arrival
from lakehouse.pipeline import TICK
from lakehouse.warehouse import Warehouse


def overview(warehouse: Warehouse, month: date | None, page: int) -> dict[str, Any]:
    dates = {row["business_date"]: row for row in status.dates(warehouse)}
    stops, sources, findings, gaps, rejected, behind, lost_days, waivers = status.together(
        partial(status.stops, warehouse),
        partial(status.sources, warehouse),
        partial(status.findings, warehouse, Page(page, 10)),
        partial(status.missing_windows, warehouse, Page(size=5)),
        partial(quarantine.by_reason, warehouse),
        partial(_tables_behind, warehouse),
        partial(status.lost_days, warehouse),
        lambda: Section("waivers", "Waivers", warehouse.run(queries.waivers(warehouse.project))),
    )
    held = [day for day, row in dates.items() if row["status"] == "HELD"]
    month = (month or _of_interest(held, sources, list(dates))).replace(day=1)
    days = days_of(month)
    counts = {row["arrival_date"]: row for row in status.accounting(warehouse, Page(size=len(days)), days[-1]).rows}
    months = sorted({day.replace(day=1) for day in (*dates, *counts)})
    totals = {day: {row["status"]: row["total"]} for day, row in dates.items() if row.get("total") is not None}
    return {
        "dates": dates,
        "states": Counter(row["status"] for row in dates.values()),
        "month": month,
        "earlier": max((other for other in months if other < month), default=None),
        "later": min((other for other in months if other > month), default=None),
        "weeks": Calendar().monthdayscalendar(month.year, month.month),
        "accounting": chart(days, {day: {name: row[name] for name in OUTCOMES} for day, row in counts.items()}),
        "unbalanced": [day for day, row in counts.items() if not row["balanced"]],
        "totals": chart(days, totals),
        "stops": stops,
        "sources": sources,
        "findings": findings,
        "gaps": gaps,
        "gap_days": [(row["missing_from"].date(), (row["missing_to"] - TICK).date()) for row in gaps.rows],
        "others": [section for section in (behind, lost_days) if section.rows],
        "waived": {
            waiver["business_date"]
            for waiver in waivers.rows
            if waiver["check_name"] in (dates.get(waiver["business_date"], {}).get("warnings") or "").split(", ")
        },
        "rejected": rejected,
    }


def _of_interest(held: list[date], sources: Section, dates: list[date]) -> date:
    """The latest held date, or else the date nearest to the latest arrival. Dates may lie far in the future."""
    latest = latest_arrival(sources.rows, dates)
    return max(held) if held else min(dates, key=lambda day: abs(day - latest), default=latest)


def _tables_behind(warehouse: Warehouse) -> Section:
    """Its card is narrow, and the table's own tab has the dates."""
    section = status.tables_behind(warehouse)
    return replace(
        section, rows=[{name: row[name] for name in ("table_name", "status", "reason")} for row in section.rows]
    )
