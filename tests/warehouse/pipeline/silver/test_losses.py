"""Missing rows are not an order to delete."""

import pytest
from google.api_core.exceptions import BadRequest

from lakehouse.errors import InputError
from lakehouse.operate import quarantine
from lakehouse.operate.choice import Choice
from lakehouse.operate.forget import forget
from lakehouse.operate.sections import Page
from lakehouse.operate.status import status
from lakehouse.pipeline import Run, Window
from lakehouse.pipeline.silver import planning
from lakehouse.provision.setup import notice_losses, set_up
from tests.support.lake import day
from tests.support.market_fixtures import order
from tests.support.rows import booking

COUNTS = (
    "SELECT EXTRACT(DAY FROM arrival_date), bronze_rows, accepted, duplicates, quarantined, missing_rows "
    "FROM {ops}.accounting"
)


def told(lake):
    return " ".join(line for alert in lake.alerts() for line in [alert.title, *alert.details])


def test_a_lost_day_stands_through_a_reconciliation_and_new_rows_until_it_is_forgotten(market):
    first_day = [order("A", 1), order("A", 1), order("bad", 1, -1), order("bad", 1, -1)]
    market.insert(*first_day, order("B", 2))
    market.run(1, 2)
    market.sql("DELETE FROM {bronze}.raw_orders WHERE sold_on = '2026-10-01'")
    market.insert(order("late", 1, 5, "01 03:00"))
    market.run(1)
    market.read_all()
    market.gold()
    assert (market.daily(), market.tuples(COUNTS)) == ({1: 15, 2: 10}, [(1, 5, 2, 1, 2, 4), (2, 1, 1, 0, 0, 0)])
    assert "bronze_intact failed for raw_orders" in told(market)

    with pytest.raises(InputError, match="--from and --to"):
        forget(market.warehouse, "raw_orders", None, "tester", "no dates")
    forget(market.warehouse, "raw_orders", (day(1), day(2)), "tester", "test orders")
    market.gold()
    assert (market.daily(), market.tuples(COUNTS)[0]) == ({1: 5, 2: 10}, (1, 1, 1, 0, 0, 0))
    assert market.tuples("SELECT person, reason FROM {ops}.forgotten") == [("tester", "test orders")]


def test_a_day_that_is_restored_is_no_longer_missing(market):
    rows = [order("A", 1), order("A", 1), order("B", 1)]
    market.insert(*rows)
    market.silver(1)
    market.sql("DELETE FROM {bronze}.raw_orders WHERE TRUE")
    market.accept(1)
    market.insert(rows[2])
    market.accept(1)
    assert market.tuples(COUNTS) == [(1, 3, 2, 1, 0, 2)]
    market.insert(*rows[:2])
    market.accept(1)
    assert market.tuples(COUNTS) == [(1, 3, 2, 1, 0, 0)]


def test_expired_days_lose_rows_without_a_warning_and_still_gain_them(market):
    market.insert(order("A", 1), order("B", 1), order("C", 2))
    market.run(1, "2026-11-05")
    market.sql("DELETE FROM {bronze}.raw_orders WHERE order_id != 'A'")
    market.insert(order("late", 2, 5, "02 23:00"))
    market.read_all(refresh=True)
    market.gold()
    assert (market.daily(), told(market)) == ({1: 20, 2: 15}, "")


def test_deleted_rows_stand_until_they_are_forgotten_and_a_record_stays_while_any_delivery_does(market):
    market.insert(order("A", 1), order("twice", 1, 5), order("gone", 1, 7), order("twice", 1, 5, 9))
    market.run(1, 9)
    market.sql("DELETE FROM {bronze}.raw_orders WHERE order_id != 'A' AND DATE(sent_at) = '2026-10-01'")
    market.run(10)
    assert (market.daily(), market.tuples(COUNTS)) == ({1: 22}, [(1, 3, 3, 0, 0, 2), (9, 1, 0, 1, 0, 0)])
    assert 'stand until lakehouse forget","affected_rows":2' in told(market)
    forget(market.warehouse, "raw_orders", (day(1), day(1)), "tester", "test orders")
    market.gold()
    assert (market.daily(), market.tuples(COUNTS)) == ({1: 15}, [(1, 1, 1, 0, 0, 0), (9, 1, 1, 0, 0, 0)])


def test_a_row_that_takes_a_deleted_ones_place_is_noticed_by_a_run_and_by_a_plan(market):
    market.insert(order("gone", 1, 1, "01 05:00"), order("kept", 1))
    market.run(1)
    market.sql("DELETE FROM {bronze}.raw_orders WHERE order_id = 'gone'")
    market.insert(order("new", 1, 5, "01 06:00"))
    backfill = Run("test", Window.of_days(day(1), day(1)))
    assert [step.rows for step in planning.plan(market.warehouse, backfill)] == [2]
    market.run(1)
    assert (market.daily(), planning.plan(market.warehouse, backfill)) == ({1: 16}, [])


def test_a_daily_load_that_has_another_key_in_a_lost_ones_place_keeps_both(market):
    market.insert(order("lost", 1, 1), order("kept", 1))
    market.run(1)
    market.sql("UPDATE {bronze}.raw_orders SET order_id = 'new', amount = 5 WHERE order_id = 'lost'")
    market.run(1)
    assert (market.daily(), market.tuples(COUNTS)) == ({1: 16}, [(1, 3, 3, 0, 0, 1)])


def test_the_next_run_reads_a_row_with_an_old_stamp_or_none_and_an_edit_in_place(market):
    market.insert(order("edited", 1), order("B", 3))
    market.run(1, 8)
    market.insert(order("old", 2, 5), order("backdated", 3, 7, "03 01:00"), ("raw_orders", {"order_id": "unstamped"}))
    market.sql("UPDATE {bronze}.raw_orders SET amount = 99 WHERE order_id = 'edited'")
    market.run(9)
    assert market.daily() == {1: 99, 2: 5, 3: 17}
    assert market.tuples("SELECT order_id FROM {quarantine}.quarantine_invalid_orders") == [("unstamped",)]
    assert market.tuples("SELECT SUM(bronze_rows), SUM(missing_rows) FROM {ops}.accounting") == [(5, 0)]


def test_a_daily_run_refreshes_what_a_changed_rule_concerns(market, tmp_path):
    market.insert(order("A", 1, 7), order("B", 1, -3))
    market.run(1)
    lake = market.variant(tmp_path, "include/contracts/orders.yaml", "amount > 0", "amount != 0")
    assert [step.work for step in planning.plan(lake.warehouse, Run("test", Window.of_days(day(9), day(9))))] == [
        "refresh"
    ]
    lake.run(9)
    assert (lake.daily(), lake.status()) == ({1: 4}, {"2026-10-01": ("CURRENT", None)})


def test_a_lost_day_stands_though_it_gained_as_many_backdated_rows(market):
    market.insert(order("A", 1))
    market.silver(1)
    market.sql("DELETE FROM {bronze}.raw_orders WHERE TRUE")
    market.insert(order("B", 1, 5, "01 03:00"))
    market.accept(1)
    assert market.tuples(COUNTS) == [(1, 2, 2, 0, 0, 1)]
    market.insert(order("C", 1, 5, "01 04:00"))
    market.accept(1)
    assert market.tuples(COUNTS) == [(1, 3, 3, 0, 0, 1)]


def test_the_only_copy_of_a_removed_sources_rows_is_not_deleted(market):
    market.insert(order("A", 1))
    market.silver(1)
    market.sql(
        "DELETE FROM {bronze}.raw_orders WHERE TRUE;"
        "UPDATE {ops}.accounting SET source_table = 'raw_former' WHERE TRUE;"
        "UPDATE {silver}.records_orders SET source_table = 'raw_former' WHERE TRUE"
    )
    market.read_all()
    with pytest.raises(BadRequest, match="only copy of rows of raw_former"):
        market.read_all(refresh=True)
    assert market.tuples("SELECT order_id FROM {silver}.records_orders") == [("A",)]
    forget(market.warehouse, "raw_former", None, "tester", "it is gone")
    market.read_all(refresh=True)
    assert market.tuples("SELECT order_id FROM {silver}.stg_orders") == []


def test_an_emptied_reference_stands_until_it_is_forgotten(market):
    market.run(1)
    market.sql("DELETE FROM {bronze}.ref_stalls WHERE TRUE")
    market.insert(("ref_stalls", {"stall": "tea", "hall": "east"}))
    market.step("merge")
    market.sql("DELETE FROM {bronze}.ref_stalls WHERE TRUE")
    market.step("merge")
    market.insert(("ref_stalls", {"stall": "fish", "hall": "west"}))
    market.run(1)
    assert market.stalls() == {"fish": "north", "fruit": "south"}
    assert market.table_status()["stalls"] == {None: ("HELD", "keys_present")}
    assert "lakehouse forget ref_stalls" in told(market)
    forget(market.warehouse, "ref_stalls", None, "tester", "closed")
    market.gold()
    assert market.stalls() == {"fish": "west"}


@pytest.mark.parametrize(
    "loss",
    [
        "DROP TABLE {silver}.stg_orders; DROP TABLE {bronze}.ref_stalls; DROP TABLE {bronze}.raw_orders",
        "DROP TABLE {gold}.daily; DROP TABLE {gold}.totals",
        "DELETE FROM {silver}.records_orders WHERE TRUE; DELETE FROM {gold}.daily WHERE TRUE",
        "DROP TABLE {ops}.accounting; DROP TABLE {ops}.dates; DROP TABLE {ops}.state; DROP TABLE {ops}.resolutions",
    ],
)
def test_a_lost_table_is_filled_again_before_gold_goes_on(market, loss):
    market.insert(order("A", 1), order("B", 2), ("ref_stalls", {"stall": "tea", "hall": "east"}))
    market.run(1, 2)
    market.sql(loss)
    assert "lost or emptied" in " ".join(set_up(market.warehouse).changes)
    market.gold()
    assert market.running() == {1: 10, 2: 20}
    market.insert(order("late", 1, 5, 9), ("ref_stalls", {"stall": "tea", "hall": "east"}))
    market.with_setup(9)
    assert (market.daily(), market.totals(), len(market.stalls())) == ({1: 15, 2: 10}, {"fish": 25}, 3)
    assert (status(market.warehouse, Page())[1], set_up(market.warehouse).changes) == ([], [])


def test_an_emptied_ledger_is_noticed(market):
    market.insert(order("A", 1), order("bad", 1, -1))
    market.run(1)
    quarantine.dismiss(market.warehouse, Choice(source="raw_orders"), "tester", "a test")
    ledgers = ["accounting", "dates", "resolutions", "state"]
    market.sql("".join(f"DELETE FROM {{ops}}.{name} WHERE TRUE;" for name in ledgers))
    changes = " ".join(set_up(market.warehouse).changes)
    assert [name for name in ledgers if f".{name} lost" in changes] == ledgers
    market.with_setup(9)
    assert (market.tuples(COUNTS), market.status()["2026-10-01"][0]) == ([(1, 2, 1, 0, 1, 0)], "CURRENT")
    assert market.tuples("SELECT quarantine_status FROM {ops}.resolutions") == [("DISMISSED",)]


def test_a_command_that_writes_to_silver_does_not_hide_that_it_was_emptied(market):
    market.insert(order("A", 1), order("B", 2))
    market.silver(1)
    market.sql("DELETE FROM {silver}.records_orders WHERE TRUE")
    notice_losses(market.warehouse)
    market.accept(2)
    market.with_setup(9)
    assert market.tuples("SELECT order_id FROM {silver}.records_orders") == [("A",), ("B",)]


def test_records_that_are_lost_after_their_bronze_expired_block_gold(market):
    market.insert(order("A", 1))
    market.run(1, "2026-11-05")
    market.sql("DELETE FROM {bronze}.raw_orders WHERE TRUE; DROP TABLE {silver}.records_orders")
    market.with_setup(9)
    assert (market.daily(), market.status()["2026-10-01"]) == ({1: 10}, ("HELD", "row_accounting"))


@pytest.mark.parametrize("lost_day", [1, 6], ids=["the rejected copy", "the accepted copy"])
def test_a_lost_row_does_not_take_its_copy_on_another_day_with_it(lake, lost_day):
    """On the 1st, the events of A and C lie in the future. So those are rejected then, and accepted on the 6th."""
    events = [("A", "06 03:00"), ("B", "01 03:00"), ("C", "06 03:00")]
    for arrival_day in (1, 6):
        for minute, (key, when) in enumerate(events):
            lake.insert(booking(key, when, arrived=f"{arrival_day:02} 04:{minute:02}"))
        lake.accept(arrival_day, sources=["raw_flight_bookings"])
    lake.sql(f"DELETE FROM {{bronze}}.raw_flight_bookings WHERE ingestion_timestamp = '2026-10-{lost_day:02} 04:00:00'")
    lake.accept(lost_day, sources=["raw_flight_bookings"])

    assert lake.tuples("SELECT booking_id FROM {silver}.records_bookings") == [("A",), ("B",), ("C",)]
    assert lake.tuples("SELECT booking_id FROM {quarantine}.quarantine_invalid_bookings") == [("A",), ("C",)]
    assert lake.tuples(COUNTS) == [(1, 3, 1, 0, 2, int(lost_day == 1)), (6, 3, 2, 1, 0, int(lost_day == 6))]
