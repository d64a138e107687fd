"""`reconcile`, `forget` and an interrupted refresh, on a project that is none of the examples."""

import pytest

from tests.support.command import Command
from tests.support.market_fixtures import order


@pytest.mark.long
def test_reconcile_heals_gold_and_keeps_a_lost_day_until_it_is_forgotten(market, lakehouse):
    market.insert(order("A", 1), order("B", 2, 5))
    market.run(1, 2)
    market.sql("DELETE FROM {bronze}.raw_orders WHERE order_id = 'A'; UPDATE {gold}.daily SET amount = 7 WHERE TRUE")
    said = lakehouse(market.root, "reconcile").stderr
    assert "bronze_intact" in said
    assert "daily: 2 written, 2 removed" in said
    assert market.running() == {1: 10, 2: 15}

    lakehouse(market.root, "forget", "raw_orders", "--from", "2026-10-01", "--to", "2026-10-01", "--reason", "a test")
    market.gold()
    assert market.running() == {2: 5}


@pytest.mark.long
def test_an_interrupted_refresh_says_so_stops_status_and_is_ended_by_the_next_run(market, lakehouse):
    lake = market
    lake.insert(order("A", 1))
    lake.run(1)
    refresh = Command(lake.root, {"LAKEHOUSE_HOME": str(lake.home.path)}, "backfill", "--full-refresh")
    refresh.until(lambda: ".plan " in refresh.said, "the refresh began")
    refresh.interrupt()
    assert "If the refresh had begun, gold waits" in refresh.ends_with(130).said
    assert "a refresh has not ended" in lakehouse(lake.root, "status", code=3).stderr

    lakehouse(lake.root, "run", "--from=2026-10-01", "--to=2026-10-01")
    lakehouse(lake.root, "status")
    assert (lake.daily(), lake.status()["2026-10-01"]) == ({1: 10}, ("CURRENT", None))
