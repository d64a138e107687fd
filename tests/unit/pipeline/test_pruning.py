"""The emulator reports no bytes, so ZetaSQL says which reads of a daily run BigQuery could not prune."""

import pytest

from bench.cost import statements as scripts
from lakehouse.develop.catalog import statements_of
from lakehouse.develop.check import analyzer_for
from lakehouse.develop.init_project import example_root
from lakehouse.project import Project
from lakehouse.schema.tables import external_table, quarantine_table, tables_of
from lakehouse.typecheck.pruning import columns_used, unpruned_scans
from lakehouse.warehouse import Statement

pytestmark = pytest.mark.slow
PROJECT = Project(example_root())
REVENUE_COLUMNS, TREND_COLUMNS = (
    " ".join(sorted(PROJECT.gold[name].columns)) for name in ("fact_daily_flight_revenue", "route_revenue_trend")
)
# The reads that may cover all partitions, by statement and table, with the only columns that they may take.
LOOK_UPS = {
    "A record may have first arrived on any day. Its hash finds that day.": [
        *(("accept", f"records_{entity}", "arrived_at record_hash") for entity in PROJECT.entities),
        *(("accept", f"quarantine_invalid_{entity}", "arrived_at record_id") for entity in PROJECT.entities),
    ],
    "So may the other records of a changed key, and its rejected updates.": [
        ("merge", "records_flights", "arrived_at flight_id"),
        ("merge", "records_bookings", "arrived_at booking_id"),
        *[("merge", "quarantine_invalid_flights", "arrived_at flight_id quarantine_status record_id")] * 2,
        *[("merge", "quarantine_invalid_bookings", "arrived_at booking_id quarantine_status record_id")] * 2,
    ],
    "While the ledger of resolutions is empty: whether it was emptied.": [
        ("known_tables", quarantine_table(PROJECT, entity).name, "quarantine_status")
        for entity in PROJECT.entities.values()
    ],
    "A rollup is computed whole, from gold.": [
        ("dataform route_revenue_trend", "fact_daily_flight_revenue", REVENUE_COLUMNS),
        ("publish", "route_revenue_trend", TREND_COLUMNS),
    ],
    "The date of a changed key is not known until it is found.": [
        ("merge", "stg_flights", "flight_date flight_id"),
        ("merge", "stg_flight_bookings", "booking_id flight_date"),
    ],
    "Any booking may name any flight.": [
        ("merge", "records_bookings", "booking_id flight_id"),
        ("merge", "stg_flights", "flight_date flight_id"),
    ],
    "A cancellation may arrive long before or after its booking.": [
        ("merge", "records_cancellations", "booking_id event_timestamp"),
    ],
    "A new rate may price a booking of any flight date.": [
        ("merge", "stg_flight_bookings", "currency flight_date is_sold sale_date"),
    ],
    "A second copy of a pending key may be on any date.": [
        ("judge", "stg_flights", "flight_id"),
        ("judge", "stg_flight_bookings", "booking_id"),
    ],
    "Only under changed rules: all dates that there are.": [
        ("judge", table, "flight_date")
        for table in ("stg_flights", "stg_flight_bookings", "fact_daily_flight_revenue", "fct_flight_performance")
    ],
    "The route dimension has no dates: a route stays while a row of any date names it.": [
        ("dataform dim_flight_routes", "stg_flights", "route_id"),
        ("dataform dim_flight_routes", "stg_flight_bookings", "route_id"),
    ],
}


@pytest.fixture(scope="module")
def daily():
    found = scripts.daily(PROJECT)
    return found.analyzer, found.by_name


def whole_reads(analyzer, statement):
    """The table and the columns of each scan that covers all partitions."""
    partitioned = {table.id: table.partition_by for table in tables_of(PROJECT) if table.partition_by}
    return sorted(
        (
            scan.table.name.rpartition(".")[2],
            " ".join(sorted(column.name for column in scan.each("column_list") if column.column_id in used)),
        )
        for tree in analyzer.trees_of(statement.sql, statement.parameter_types)
        for used in [columns_used(tree)]
        for scan in unpruned_scans(tree, partitioned)
    )


def test_a_daily_run_reads_whole_tables_only_to_look_up_keys(daily):
    analyzer, statements = daily
    allowed = sorted(read for reads in LOOK_UPS.values() for read in reads)
    for name, statement in statements.items():
        found = whole_reads(analyzer, statement)
        assert found == [(table, columns) for reader, table, columns in allowed if reader == name], name
    assert {reader for reader, *_ in allowed} <= set(statements)


def test_a_step_that_reads_days_again_takes_only_ids_from_the_other_days(daily):
    analyzer, _ = daily
    assert whole_reads(analyzer, statements_of(PROJECT)["reread_raw_flights"]()) == [
        ("quarantine_invalid_flights", "arrived_at record_id"),
        ("records_flights", "arrived_at record_hash"),
        ("repeats", "arrived_at record_id"),
    ]


@pytest.mark.parametrize("command", ["status", "why", "trace"])
def test_a_command_searches_history_by_keys_alone(command):
    found, by_key = scripts.of_commands(PROJECT)[command], {"lines": "business_date line_key"}
    by_key["stg_flight_bookings"] = "booking_id flight_date"
    reads = {read for each in found.by_name.values() for read in whole_reads(found.analyzer, each)}
    # The records are clustered by key, and the quarantine is small.
    stored = {"records_bookings", "quarantine_invalid_bookings"} if command == "trace" else set()
    assert {read for read in reads if read[0] not in stored} == (set() if command == "status" else set(by_key.items()))


@pytest.mark.parametrize(("source", "column"), [("order_changes", "_PARTITIONTIME"), ("raw_customers", "publish_time")])
def test_a_table_that_is_read_in_place_is_pruned(source, column):
    shop = Project(example_root("shop"))
    table, statement = external_table(shop, shop.sources[source]).id, statements_of(shop)[f"accept_{source}"]()
    trees = list(analyzer_for(shop).trees_of(statement.sql, statement.parameter_types))
    assert [scan for tree in trees for scan in unpruned_scans(tree, {table: column})] == []
    assert [scan for tree in trees for scan in unpruned_scans(tree, {table: "another_column"})] != []


def test_a_filter_that_bigquery_cannot_prune_is_noticed(daily):
    analyzer, statements = daily
    sql = statements["dataform sold_bookings"].sql
    sql = sql.replace("IN UNNEST(_lh_dates)", "IN (SELECT day FROM UNNEST(_lh_dates) AS day)")
    assert [table for table, _ in whole_reads(analyzer, Statement(sql))] == ["stg_flight_bookings"] * 2
