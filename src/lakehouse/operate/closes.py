"""Closes and reopens the signed tables."""

import re
from calendar import monthrange
from datetime import UTC, date, datetime, timedelta

from lakehouse.errors import InputError
from lakehouse.operate import status
from lakehouse.operate.queries import render_operation
from lakehouse.operate.sections import Page, Row
from lakehouse.operate.waivers import checked_reason
from lakehouse.pipeline import Run, Window
from lakehouse.pipeline.gold.judge import rules_of_silver
from lakehouse.pipeline.silver import planning
from lakehouse.plan import plan_of
from lakehouse.project import Project
from lakehouse.schema import tables
from lakehouse.warehouse import Statement, Warehouse

_DATES_NAMED = 5


def period_of(text: str) -> tuple[date, date]:
    """The first and the last date of a month, or a date twice."""
    try:
        if re.fullmatch(r"\d{4}-\d\d", text):
            first = date.fromisoformat(f"{text}-01")
            return first, first.replace(day=monthrange(first.year, first.month)[1])
        return date.fromisoformat(text), date.fromisoformat(text)
    except ValueError:
        raise InputError(f'"{text}" is no month or date that exists. Write it as YYYY-MM or YYYY-MM-DD.') from None


def close(warehouse: Warehouse, through: date, person: str, reason: str, *, needs_windows: bool = True) -> list[Row]:
    """Returns how far each signed table is closed. One that is closed further stays so."""
    project, reason = warehouse.project, checked_reason(reason)
    if not any(gold.signed for gold in project.gold.values()):
        raise InputError("No gold table is signed, so there is nothing to close. Give a contract `signed: true`.")
    if through > datetime.now(UTC).date():
        raise InputError(f"{through} has not come yet, so it cannot be closed.")
    if needs_windows and (gaps := status.missing_windows(warehouse, Page()).rows):
        gap = Window(gaps[0]["missing_from"], gaps[0]["missing_to"])
        raise InputError(f"Nothing was closed, since {gaps[0]['layer']} has not read {gap}. Backfill that first.")
    obstacles = _unread(warehouse, through) if needs_windows else []
    obstacles = obstacles or [
        row["obstacle"] for row in warehouse.run(close_statement(project, through, person, reason))
    ]
    if obstacles:
        more = [f"and {len(obstacles) - _DATES_NAMED:,} more"] * (len(obstacles) > _DATES_NAMED)
        raise InputError("\n- ".join(["Nothing was closed, since:", *obstacles[:_DATES_NAMED], *more]))
    return closed_tables(warehouse)


def _unread(warehouse: Warehouse, through: date) -> list[str]:
    """Loaded files, and rows that arrived by that date. Later rows never stop coming, and become adjustments."""
    project = warehouse.project
    upstream = plan_of(project).upstream_of([name for name, gold in project.gold.items() if gold.signed])
    if not (sources := [each for each in project.sources.values() if each.feeds in upstream and each.append_only]):
        return []
    reached = warehouse.ask("pipeline/read_so_far.sql")[0]["last_instant"]
    run = Run("close", Window.of_days(min(reached.date(), through) if reached else date.min, through))
    return [
        f"{day['source_table']} has changes of {day['arrival_date']} that no run has read. Run that day first"
        for day in planning.due_days(warehouse, run, sources)
    ]


def reopen(warehouse: Warehouse, first: date, person: str, reason: str) -> list[Row]:
    """Opens that date and all later ones. The next gold run restates them."""
    closed = (row for row in closed_tables(warehouse) if row["table_name"] in warehouse.project.gold)
    if not any(row["closed_through"] >= first for row in closed):
        raise InputError(f"No table is closed on {first} or later, so there is nothing to reopen.")
    warehouse.run(reopen_statement(warehouse.project, first, person, checked_reason(reason)))
    return closed_tables(warehouse)


def closed_tables(warehouse: Warehouse) -> list[Row]:
    rows = warehouse.ask("pipeline/gold/closed_tables.sql")
    return [{name: row[name] for name in ("table_name", "closed_through")} for row in rows]


def close_statement(project: Project, through: date, person: str, reason: str) -> Statement:
    order = {"through": through, "person": person, "reason": reason, "gold_rules": plan_of(project).gold_rules}
    return render_operation(project, "close", order | rules_of_silver(project), tables=tables, plan=plan_of(project))


def reopen_statement(project: Project, first: date, person: str, reason: str) -> Statement:
    order = {
        "through": max(first, date.min + timedelta(days=1)) - timedelta(days=1),
        "person": person,
        "reason": reason,
    }
    return render_operation(project, "reopen", order, tables=tables)
