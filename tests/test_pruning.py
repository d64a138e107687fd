"""The emulator reports no bytes, so ZetaSQL says which reads of a daily run BigQuery could not prune."""

from collections import Counter

import pytest

from bench.daily import daily_statements, partition_columns
from lakehouse.examples import example_root
from lakehouse.project import Project
from lakehouse.statement import Statement

PROJECT = Project(example_root())
# By statement and table: how many reads may cover all partitions, and why.
LOOK_UPS = {
    ("accept", "records"): (1, "A record may have first arrived on any day."),
    ("accept", "quarantine"): (1, "A rejected record may have first arrived on any day."),
    ("merge", "records_flights"): (1, "A flight's state comes from all its records."),
    ("merge", "records_bookings"): (2, "So does a booking's, and any booking may name a flight that changed."),
    ("merge", "records_cancellations"): (1, "A cancellation may arrive long before or after its booking."),
    ("merge", "stg_flights"): (2, "A flight's date is not known until its key is found: for itself, and its bookings."),
    ("merge", "stg_flight_bookings"): (2, "Nor is a booking's: by its key, and by the currency and day of a new rate."),
    ("judge", "stg_flights"): (1, "A second copy of a pending key may be on any date."),
    ("judge", "stg_flight_bookings"): (1, "A second copy of a pending key may be on any date."),
    ("dataform revenue_reconciles", "stg_flights"): (1, "The audit must find a flight that is on the wrong date."),
}
UNPRUNED = pytest.mark.xfail(strict=True, reason="It reads the route of every booking and flight, and is no look-up.")


@pytest.fixture(scope="module")
def daily():
    return daily_statements(PROJECT)


@pytest.fixture(scope="module")
def reads(daily):
    analyzer, statements = daily
    return {name: whole_reads(analyzer, name, statement) for name, statement in statements.items()}


def whole_reads(analyzer, name, statement):
    found = analyzer.unpruned_reads(statement.sql, statement.parameter_types, partition_columns(PROJECT))
    tables = [table.rpartition(".")[2] for table, _ in found]
    if name.startswith("accept_"):
        return Counter(("accept", table.partition("_")[0]) for table in tables)
    return Counter((name, table) for table in tables)


def beyond_look_ups(found):
    return found - Counter({read: count for read, (count, _) in LOOK_UPS.items()})


def test_a_daily_run_reads_whole_tables_only_to_look_up_keys(reads):
    others = {name: beyond_look_ups(found) for name, found in reads.items() if name != "dataform dim_flight_routes"}
    assert {name: found for name, found in others.items() if found} == {}


@UNPRUNED
def test_the_route_dimension_is_pruned(reads):
    assert not reads["dataform dim_flight_routes"]


def test_every_listed_look_up_still_exists(reads):
    assert [
        read for read, (count, _) in LOOK_UPS.items() if all(found[read] != count for found in reads.values())
    ] == []


def test_a_filter_that_bigquery_cannot_prune_is_noticed(daily):
    analyzer, statements = daily
    name = "dataform sold_bookings"
    sql = statements[name].sql.replace("IN UNNEST(batch_dates)", "IN (SELECT day FROM UNNEST(batch_dates) AS day)")
    assert beyond_look_ups(whole_reads(analyzer, name, Statement(sql))) == {(name, "stg_flight_bookings"): 1}
