"""Why the numbers of a signed table are what they are, by its own key. It needs no setting."""

from datetime import date

from lakehouse.operate.queries import render_operation
from lakehouse.operate.sections import Page, Row, Section
from lakehouse.project import Gold, Project
from lakehouse.schema import tables
from lakehouse.warehouse import Statement, Warehouse

_HEADINGS = {"_lh_at": "published_at", "_lh_kind": "as", "_lh_keys": "keys"}


def signed_changes(project: Project, gold: Gold, period: tuple[date, date], page: Page | None) -> Statement:
    """Without a page, one row for each publication."""
    hidden = tables.sensitive_names(project)
    key = [name for name in dict.fromkeys([str(gold.date), *gold.key]) if name not in hidden or name == gold.date]
    numbers = [name for name in gold.numbers if name not in hidden]
    parameters = {"first_date": period[0], "last_date": period[1], **(page or Page()).parameters}
    names = {"contract": gold, "key": key, "numbers": numbers, "tables": tables, "is_summary": not page}
    return render_operation(project, "signed_changes", parameters, **names)


def why_signed(warehouse: Warehouse, gold: Gold, period: tuple[date, date], page: Page) -> list[Section]:
    summary, by_key = (warehouse.run(signed_changes(warehouse.project, gold, period, each)) for each in (None, page))
    numbers = [name for name in gold.numbers if summary and name in summary[0]]
    totals = [{"number": name, **_totals(summary, name)} for name in numbers]
    nothing = "It has never shown a row of that period."
    return [
        Section(f"{gold.name}.totals", f"{gold.name}: each column summed over the period", totals, nothing),
        Section(
            f"{gold.name}.publications",
            f"{gold.name}: each change to those sums",
            [*map(_shown, summary)][::-1],
            nothing,
        ),
        page.section(
            f"{gold.name}.keys", f"{gold.name}: by key, latest and largest first", [*map(_shown, by_key)], nothing
        ),
    ]


def _totals(summary: list[Row], name: str) -> Row:
    shown, adjusted = (
        sum(row[name] or 0 for row in summary if row["_lh_kind"] == kind) for kind in ("shown", "adjustment")
    )
    return {"shown": shown, "adjustments": adjusted, "now": shown + adjusted}


def _shown(row: Row) -> Row:
    return {_HEADINGS.get(name, name): value for name, value in row.items()}
