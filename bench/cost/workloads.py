"""How each workload's tables grow, and how much of them a day touches."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from bench.contenders import PROJECT, ROOT
from bench.histories import EVENTS
from lakehouse.project import Project

EVENTS_PER_FLIGHT = 30  # As in the large history.
# Sales open this long before a flight. So old are a changed booking's first records, and so far back does a late
# schedule move bookings.
SALES_DAYS = 90
# An invoice is paid or refunded, and a subscription ends, within so many days.
TERM_DAYS = 31


@dataclass(frozen=True)
class Subject:
    """What a table's rows are of."""

    # Its measured rows, times this, are those of one day with one event.
    scale: float
    # The dates that a day changes hold this many days' rows.
    open_days: int
    # The records of a day's keys arrived on this many days.
    record_days: int


@dataclass(frozen=True)
class Workload:
    project: Project
    # The columns that make a table's dates business dates.
    dates: set[str]
    # For a table's id and whether it has partitions or dates. None if it does not grow with the events.
    subject_of: Callable[[str, bool], Subject | None]


def offvia(rows: Mapping[str, int]) -> Workload:
    """`rows` has the measured rows of each table, by its id."""
    events = sum(rows[f"{PROJECT.names.dataset('bronze')}.{name}"] for name in EVENTS)
    all_flights = rows[f"{PROJECT.names.dataset('silver')}.stg_flights"]
    # The mean booking is made 21 days ahead.
    bookings = Subject(1 / events, SALES_DAYS + 21, SALES_DAYS)
    flights = Subject(1 / EVENTS_PER_FLIGHT / all_flights, 2 * SALES_DAYS, SALES_DAYS)

    def subject_of(table: str, has_dates: bool) -> Subject | None:
        is_of_flights = table.endswith(("flights", "performance", "revenue", "trend", "flight_sales"))
        return (flights if is_of_flights else bookings) if has_dates else None

    return Workload(PROJECT, {"flight_date", "business_date"}, subject_of)


BILLING = Project(ROOT / "examples" / "billing")


def billing(rows: Mapping[str, int]) -> Workload:
    """Its gold has a row a day, which no bill would notice."""
    scale = 1 / sum(rows[f"{BILLING.names.dataset('bronze')}.{name}"] for name in BILLING.sources)
    of_terms = Subject(scale, TERM_DAYS, TERM_DAYS)
    subjects = dict.fromkeys(("invoices", "refunds", "subscriptions"), of_terms)
    # A page view is at most a day late, and is never revised.
    subjects |= dict.fromkeys(("page_views", "repeats"), Subject(scale, 2, 2))

    def subject_of(table: str, _: bool) -> Subject | None:
        return next((subject for name, subject in subjects.items() if table.endswith(name)), None)

    return Workload(BILLING, {"issued_on", "refunded_on", "seen_on"}, subject_of)
