"""The volume and the freshness of each source, over one month."""

from collections.abc import Sequence
from datetime import date, timedelta
from typing import Any

from lakehouse.operate import queries, status
from lakehouse.operate.sections import Row
from lakehouse.page.charts import OUTCOMES, chart, days_of
from lakehouse.pipeline import midnight
from lakehouse.warehouse import Warehouse

DAY = timedelta(days=1)


def sources(warehouse: Warehouse, month: date | None) -> dict[str, Any]:
    states = status.sources(warehouse).rows
    latest = latest_arrival(states)
    days = days_of(month or latest)
    earlier = date.fromordinal(max(days[0].toordinal() - 31, 1))
    found = warehouse.run(queries.plain(warehouse.project, "source_days", first_date=earlier, last_date=days[-1]))
    shown = []
    for state in states:
        rows = {row["arrival_date"]: row for row in found if row["source_table"] == state["source_table"]}
        volume = chart(days, {day: {name: row[name] for name in OUTCOMES} for day, row in rows.items()})
        shown.append({"state": state, "volume": volume, "silence": chart(days, silences(state, rows, days))})
    return {
        "sources": shown,
        "month": days[0],
        "earlier": days[0] - DAY if days[0] > date.min else None,
        "later": days[-1] + DAY if days[-1] < latest else None,
    }


def latest_arrival(states: Sequence[Row], otherwise: Sequence[date] = ()) -> date:
    """Among the rows of `status.sources`. If none has one, the latest of the other dates, or today."""
    arrivals: list[date] = [row["last_arrival"].date() for row in states if row["last_arrival"]]
    return max(arrivals or otherwise, default=date.today())  # noqa: DTZ011


def silences(state: Row, rows: dict[date, Row], days: list[date]) -> dict[date, dict[str, float]]:
    """For each day that has been read, the hours from the latest arrival to its end."""
    found, limit, reached = {}, state["fresh_within_hours"], state["read_through"]
    for day in (day for day in days if reached and midnight(day) < reached):
        if arrivals := [row["last_arrival"] for at, row in rows.items() if at <= day and row["last_arrival"]]:
            hours = round(max((min(midnight(day) + DAY, reached) - max(arrivals)) / timedelta(hours=1), 0), 1)
            found[day] = {"hours" if not limit else "stale" if hours > limit else "fresh": hours}
    return found
