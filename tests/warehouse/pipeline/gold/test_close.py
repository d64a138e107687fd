"""A closed month stands, and with its adjustments it adds up to the table's SELECT."""

from datetime import UTC, date, datetime

import pytest

from lakehouse.errors import InputError, LakehouseError
from lakehouse.operate import closes
from lakehouse.operate.sections import Page
from lakehouse.operate.why_signed import why_signed
from lakehouse.pipeline import Run, Window
from lakehouse.provision.setup import set_up
from tests.support.blank import Blank, entity, gold, write_blank
from tests.support.lake import day, edit
from tests.support.rows import at

BY_SHOP = {"fields": "d DATE, shop STRING, total INT64", "key": "key: [d, shop]\ndate: d"}
FILES = {
    **entity("sales", "id STRING, d DATE, shop STRING, amount INT64", "date: d"),
    **gold("revenue", "SELECT d, shop, SUM(amount) AS total FROM @stg_sales GROUP BY 1, 2", "signed: true", **BY_SHOP),
    **gold("running", "SELECT d, SUM(SUM(total)) OVER (ORDER BY d) AS total FROM @revenue GROUP BY d", "signed: true"),
    "checks/plausible.sql": "SELECT d AS business_date FROM {{ silver.stg_sales }} WHERE amount > 5000",
}
SEPTEMBER = closes.period_of("2026-09")
SHOWN = "SELECT EXTRACT(MONTH FROM d), SUM(%s) FROM {gold}.%s GROUP BY 1"


def new_lake(folder, home):
    root = write_blank(folder, FILES)
    edit(root / "include/lakehouse.yaml", "checks: {}", "checks: {plausible: hold}")
    return Blank(root, home).set_up()


def run(lake, sent, *rows):
    for key, on, shop, amount in rows:
        values = {"id": key, "d": f"2026-{on}", "shop": shop, "amount": amount, "sent": at(f"{sent:02} 09:00")}
        lake.insert(("raw_sales", values))
    lake.step("record_bronze", Run("test", Window.of_days(day(sent), day(sent))))
    lake.run(sent)


def with_september_closed(lake):
    run(lake, 1, ("A", "09-10", "north", 100), ("B", "09-30", "south", 40))
    closes.close(lake.warehouse, SEPTEMBER[1], "finance", "signed")
    return lake


def by_month(lake, table, column="total"):
    return dict(lake.tuples(SHOWN % (column, table)))


@pytest.fixture(scope="module")
def _lake(shared_home, tmp_path_factory):
    return new_lake(tmp_path_factory.mktemp("close"), shared_home)


@pytest.fixture
def lake(_lake):
    return with_september_closed(_lake.reset())


def test_late_rows_become_adjustments_which_raise_an_alert_and_a_reopening_restates(lake):
    meeting = datetime.now(UTC)
    run(lake, 2, ("A", "09-10", "north", 70), ("C", "09-11", "west", 5), ("D", "10-01", "north", 1))
    assert (by_month(lake, "revenue"), lake.not_current()) == ({9: 140, 10: 1}, {})
    adjustments = "SELECT EXTRACT(DAY FROM d), shop, SUM(total) AS net FROM {gold}.revenue_adjustments GROUP BY 1, 2"
    assert lake.tuples(adjustments) == [(10, "north", -30), (11, "west", 5)]
    assert by_month(lake, "running")[10] == 116, "other models read the truth"
    assert "revenue" in str(lake.alerts())
    totals, _, by_key = why_signed(lake.warehouse, lake.project.gold["revenue"], SEPTEMBER, Page())
    assert totals.rows == [{"number": "total", "shown": 140, "adjustments": -25, "now": 115}]
    assert [(row["as"], row["shop"], row["total"]) for row in by_key.rows[:1]] == [("adjustment", "north", -30)]

    closes.reopen(lake.warehouse, SEPTEMBER[0], "finance", "restated")
    lake.gold()
    assert (by_month(lake, "revenue"), by_month(lake, "revenue_adjustments")) == ({9: 115, 10: 1}, {9: 0})
    then = f"revenue_versions WHERE shown_from <= '{meeting}' AND IFNULL(shown_until > '{meeting}', TRUE)"
    assert by_month(lake, then) == {9: 140}
    assert lake.tuples("SELECT DISTINCT person, reason FROM {ops}.closes") == [
        ("finance", "restated"),
        ("finance", "signed"),
    ]


def test_a_month_that_was_closed_with_no_rows_stays_closed_when_the_next_is_reopened(_lake):
    lake, august = _lake.reset(), closes.period_of("2026-08")
    run(lake, 1, ("A", "09-10", "north", 100))
    closes.close(lake.warehouse, SEPTEMBER[1], "finance", "signed")
    assert closes.reopen(lake.warehouse, SEPTEMBER[0], "finance", "restated") == []
    lake.gold()

    closes.close(lake.warehouse, august[1], "finance", "nothing was sold")
    closes.close(lake.warehouse, SEPTEMBER[1], "finance", "signed")
    closes.reopen(lake.warehouse, SEPTEMBER[0], "finance", "restated")
    run(lake, 2, ("late", "08-31", "north", 7))
    assert (by_month(lake, "revenue"), by_month(lake, "revenue_adjustments")) == ({9: 100}, {8: 7})


def test_an_adjustment_passes_the_gates_and_a_date_that_is_not_current_cannot_be_closed(lake):
    run(lake, 2, ("huge", "09-10", "north", 50_000), ("D", "10-01", "north", 9000))
    assert (by_month(lake, "revenue_adjustments"), lake.not_current()["revenue"]) == ({}, [1, 10])
    with pytest.raises(InputError, match="2026-09-10"):
        closes.close(lake.warehouse, day(1), "finance", "too soon")
    run(lake, 4, ("huge", "09-10", "north", 50), ("D", "10-01", "north", 9))
    assert by_month(lake, "revenue_adjustments") == {9: 50}
    with pytest.raises(InputError, match="has not read 2026-10-03"):
        closes.close(lake.warehouse, day(1), "finance", "too soon")


@pytest.mark.parametrize("sent", ["01 23:00", "02 09:00"])
def test_a_date_cannot_be_closed_while_rows_that_had_arrived_by_then_are_unread(lake, sent):
    lake.insert(("raw_sales", {"id": "C", "d": "2026-10-01", "shop": "north", "amount": 11, "sent": at(sent)}))
    with pytest.raises(InputError, match=f"raw_sales has changes of 2026-10-{sent[:2]} that no run has read"):
        closes.close(lake.warehouse, day(2), "finance", "too soon")
    lake.insert(("raw_sales", {"id": "D", "d": "2026-10-01", "shop": "north", "amount": 1, "sent": at("03 09:00")}))
    run(lake, 2)
    closes.close(lake.warehouse, day(2), "finance", "what arrives later is an adjustment")
    run(lake, 3)
    assert (by_month(lake, "revenue")[10], by_month(lake, "revenue_adjustments")) == (11, {10: 1})


def test_it_stands_through_a_refresh_a_changed_model_and_a_dropped_table(lake, tmp_path):
    lake = lake.variant(tmp_path, "dataform/definitions/revenue.sqlx", "SUM(amount)", "2 * SUM(amount)")
    lake.gold()
    wanted = [{9: 140}, {9: 140}]
    assert [by_month(lake, name) for name in ("revenue", "revenue_adjustments")] == wanted
    lake.sql("DROP TABLE {gold}.revenue")
    set_up(lake.warehouse)
    lake.read_all(refresh=True)
    lake.gold()
    assert [by_month(lake, name) for name in ("revenue", "revenue_adjustments")] == wanted
    assert lake.not_current() == {}


@pytest.mark.slow
def test_it_stands_through_a_renamed_column_and_cannot_lose_its_signature(shared_home, tmp_path):
    lake = with_september_closed(new_lake(tmp_path, shared_home))
    run(lake, 2, ("A", "09-10", "north", 70))
    edit(lake.root / "include/contracts/revenue.yaml", "total: {type: INT64}", "net: {type: INT64, was: [total]}")
    edit(lake.root / "dataform/definitions/running.sqlx", "SUM(total)", "SUM(net)")
    lake = lake.edited("dataform/definitions/revenue.sqlx", "AS total", "AS net").set_up()
    run(lake, 3)
    tables = ("revenue", "revenue_versions", "revenue_adjustments")
    assert [by_month(lake, name, "net") for name in tables] == [{9: 140}, {9: 140}, {9: -30}]
    with pytest.raises(LakehouseError, match="must keep `signed: true`"):
        lake.edited("include/contracts/revenue.yaml", "signed: true", "").set_up()


@pytest.mark.slow
def test_a_table_that_was_away_during_a_reopening_is_still_closed(shared_home, tmp_path):
    lake = with_september_closed(new_lake(tmp_path, shared_home))
    files = {path: path.read_text() for path in lake.root.glob("*/*/running.*")}
    for path in files:
        path.unlink()
    closes.reopen(Blank(lake.root, shared_home).set_up().warehouse, SEPTEMBER[0], "finance", "restated")
    for path, text in files.items():
        path.write_text(text)
    run(lake := Blank(lake.root, shared_home).set_up(), 2, ("C", "09-30", "south", 1))
    assert (by_month(lake, "revenue"), by_month(lake, "running")) == ({9: 141}, {9: 240})
    assert by_month(lake, "running_adjustments") == {9: 1}


@pytest.mark.slow
def test_another_name_does_not_restate_a_closed_table(shared_home, tmp_path):
    lake = with_september_closed(new_lake(tmp_path, shared_home))
    for path in list(lake.root.glob("*/*/running.*")):
        path.rename(path.with_stem("so_far"))
    renamed = Blank(lake.root, shared_home)
    with pytest.raises(InputError, match="if this is running under another name"):
        renamed.set_up()
    closes.reopen(lake.warehouse, SEPTEMBER[0], "finance", "renamed")
    run(renamed.set_up(), 2)
    assert by_month(renamed, "so_far") == {9: 240}


@pytest.mark.slow
def test_the_versions_catch_up_after_a_time_without_signature_and_with_another_date(shared_home, tmp_path):
    def versions_are_shown():
        versions = lake.tuples("SELECT d, shop, total FROM {gold}.revenue_versions WHERE shown_until IS NULL")
        return versions == lake.tuples("SELECT d, shop, total FROM {gold}.revenue")

    contract = "include/contracts/revenue.yaml"
    run(lake := new_lake(tmp_path, shared_home), 1, ("A", "09-10", "north", 100))
    run(lake := lake.edited(contract, "signed: true", "signed: false").set_up(), 2, ("B", "09-10", "north", 5))
    assert not versions_are_shown()
    run(lake := lake.edited(contract, "signed: false", "signed: true").set_up(), 3)
    assert versions_are_shown()

    edit(lake.root / "dataform/definitions/revenue.sqlx", "AS total", "AS total, MIN(d) + 1 AS due_on")
    edit(lake.root / contract, "date: d\n", "date: due_on\n")
    run(lake := lake.edited(contract, "columns:\n", "columns:\n  due_on: {type: DATE}\n").set_up(), 4)
    assert versions_are_shown()


@pytest.mark.parametrize("text", ["2026-13", "September", "2026-02-30"])
def test_what_is_no_month_or_date_is_refused(text):
    with pytest.raises(InputError, match="YYYY-MM"):
        closes.period_of(text)
    assert closes.period_of("2028-02") == (date(2028, 2, 1), date(2028, 2, 29))
