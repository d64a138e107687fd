"""Rows and windows in the future, SELECTs that miscount, and records that people have decided about."""

from datetime import UTC, date, datetime, timedelta

import pytest
from google.api_core.exceptions import BadRequest

from lakehouse.operate import quarantine, replay, status
from lakehouse.operate.choice import Choice
from lakehouse.operate.sections import Page
from lakehouse.pipeline import Run, Window
from lakehouse.pipeline.progress import window_gaps
from tests.support.market_fixtures import order

SOURCE, ENTITY = "include/contracts/raw_orders.yaml", "include/contracts/orders.yaml"
AMOUNTS = "SELECT order_id, amount FROM {silver}.stg_orders"
REJECTED = "SELECT order_id, quarantine_reasons, quarantine_status FROM {quarantine}.quarantine_invalid_orders"


def test_a_row_from_the_future_is_counted_and_shown_and_outranks_nothing(market):
    market.insert(order("A", 1), order("A", 1, 99, "2099-01-01", revision=9))
    market.run(1)
    assert (market.daily(), market.tuples(REJECTED)) == ({1: 10}, [("A", ["FUTURE_ARRIVAL_TIME"], "OPEN")])
    assert status.sources(market.warehouse).rows[0]["last_arrival"].year == 2026
    assert "stamped in the future" in market.alerts()[0].details[1]

    market.sql("DELETE FROM {bronze}.raw_orders WHERE revision = 9")
    market.accept(2)
    assert (market.tuples(REJECTED), len(market.sql("SELECT 1 FROM {ops}.accounting"))) == ([], 1)


def test_to_dismiss_a_badly_stamped_delivery_leaves_a_good_one_of_the_same_record(market):
    market.insert(order("A", 1), order("A", 1, 10, "2099-01-01"), order("B", 1, 5, "2099-01-01"))
    market.silver(1)
    quarantine.dismiss(market.warehouse, Choice(source="raw_orders"), "tester", "a wrong clock")
    market.insert(order("B", 1, 5, "01 10:00"))
    market.silver(1)
    assert market.tuples(AMOUNTS) == [("A", 10), ("B", 5)]


def test_a_window_counts_only_as_far_as_now(market):
    now = datetime.now(UTC)
    years = Window.of_days(date(2026, 10, 1), date(2099, 1, 1))
    market.step("record_silver", Run("test", years))
    assert now <= status.sources(market.warehouse).rows[0]["read_through"] <= datetime.now(UTC)
    assert market.warehouse.run(window_gaps(market.project, "silver", years)) == []

    market.sql("UPDATE {ops}.windows SET recorded_at = TIMESTAMP '2026-10-05' WHERE TRUE")
    later = Window(now - timedelta(days=1), now)
    assert len(market.warehouse.run(window_gaps(market.project, "silver", later))) == 1
    market.step("record_silver", Run("test", later))
    gaps = status.missing_windows(market.warehouse, Page()).rows
    assert [gap["missing_from"].day for gap in gaps if gap["layer"] == "silver"] == [5]


def test_a_select_that_drops_one_delivery_and_doubles_another_blocks(market, tmp_path):
    lake = market.variant(tmp_path, SOURCE, "feeds:", "feeds:")
    select = "SELECT deliveries.* FROM deliveries CROSS JOIN UNNEST([1, 2]) WHERE order_id = 'A'"
    (lake.root / "include/sql/twice.sql").write_text(select)
    lake = lake.edited(SOURCE, "feeds:", "select: twice.sql\nfeeds:")
    lake.insert(order("A", 1), order("B", 1))
    lake.run(1)
    assert lake.status() == {"2026-10-01": ("HELD", "row_accounting")}


def test_a_value_that_returns_wins_if_the_arrival_tells_deliveries_apart(own_market):
    lake = own_market.edited(SOURCE, "feeds:", "duplicate_on: [order_id, amount, sent_at]\nfeeds:")
    lake = lake.edited(ENTITY, "order_by:", "# order_by:").set_up()
    lake.insert(order("A", 1, 10, 1), order("A", 1, 12, 2), order("A", 1, 10, 3))
    lake.silver(1, 3)
    assert lake.tuples(AMOUNTS) == [("A", 10)]


@pytest.mark.parametrize("identity", ["", "duplicate_on: [order_id]\n"])
def test_a_resolved_or_dismissed_record_stays_so_when_its_rule_is_relaxed(own_market, identity):
    lake = own_market.edited(SOURCE, "feeds:", f"{identity}feeds:").set_up()
    lake.insert(order("fixed", 1, -5, revision=2), order("dismissed", 1, -5), order("resent", 1, -5))
    lake.silver(1)
    ids = dict(lake.tuples("SELECT order_id, record_id FROM {quarantine}.quarantine_invalid_orders"))
    fix = order("fixed", 1, 5)[1] | {"replay_of": ids["fixed"]}
    replay.append_fixes(lake.warehouse, lake.project.sources["raw_orders"], [fix], "one", "tester", "sign")
    quarantine.dismiss(lake.warehouse, Choice(source="raw_orders"), "tester", "tests")
    lake.insert(order("resent", 1, 7, 2), order("open", 2, -3))
    lake.silver(2)

    lake = lake.edited(ENTITY, "amount > 0", "amount != 0")
    lake.read_all(refresh=True)
    assert lake.tuples(AMOUNTS) == [("fixed", 5), ("open", -3), ("resent", 7)]
    assert [row[2] for row in lake.tuples(REJECTED)] == ["DISMISSED", "RESOLVED", "DISMISSED"]


def test_too_many_dates_for_one_merge_get_a_message_and_a_rule_settles_it(market, tmp_path):
    market.insert(*(order(f"N{n}", date(1900, 1, 1) + timedelta(days=n), 1, 1) for n in range(4001)), order("A", 1))
    with pytest.raises(BadRequest, match="add a rule that bounds the date"):
        market.silver(1)
    lake = market.variant(tmp_path, ENTITY, "rules:", "rules:\n  STRAY_DATE: sold_on >= '2020-01-01'")
    lake.read_all(refresh=True)
    assert lake.tuples(AMOUNTS) == [("A", 10)]
