"""The billing example, through the installed command and real Airflow."""

import json

import pytest

from tests.support.lake import Lake


@pytest.mark.long
def test_the_demo_closes_a_month_and_shows_the_late_refund_as_an_adjustment(new_project, shared_home, lakehouse):
    root = new_project("billing")
    assert "-630" in lakehouse(root, "demo").stdout
    lake = Lake(root, shared_home)
    assert lake.not_current() == {}
    assert lake.tuples("SELECT SUM(earned), SUM(refunded) FROM {gold}.recognised_revenue") == [(2830, 10)]
    assert lake.tuples("SELECT EXTRACT(DAY FROM mrr_date), mrr FROM {gold}.daily_mrr_adjustments") == [
        (29, -900),
        (30, -900),
    ]
    bridge = "SELECT EXTRACT(MONTH FROM month), opening, closing FROM {gold}.mrr_bridge"
    assert lake.tuples(bridge) == [(10, 410, 410), (8, 0, 1210), (9, 1210, 1310)]
    assert lake.tuples("SELECT age, unpaid FROM {gold}.receivables_ageing") == [
        ("0 to 30 days", 410),
        ("31 to 60 days", 310),
    ]
    assert lake.tuples("SELECT EXTRACT(DAY FROM session_date), sessions FROM {gold}.daily_sessions") == [
        (29, 1),
        (30, 2),
    ]
    why = json.loads(lakehouse(root, "why", "2026-09", "--table", "recognised_revenue", "--format", "json").stdout)
    assert [float(row["adjustments"]) for row in why if row.get("number") == "net_revenue"] == [-630]
    assert "1 passed" in lakehouse(root, "test").stderr
