"""`lakehouse diff`."""

import json
from dataclasses import asdict
from decimal import Decimal

import pytest

from lakehouse.develop.check import analyzer_for
from lakehouse.develop.diff import Difference, as_markdown, building, bytes_to_read, difference
from lakehouse.develop.diff.whole_builds import turning_whole
from lakehouse.pipeline import Window
from lakehouse.schema.tables import gold_table, tables_of
from tests.support.blank import SALES, Blank, write_blank
from tests.support.lake import day, edit

pytestmark = pytest.mark.slow
HUGE = "SELECT sold_on AS business_date FROM {{ silver.stg_sales }} WHERE amount > 1000"


def sale(key, amount, on):
    return "raw_sales", {"sale_id": key, "sold_on": day(on), "amount": amount, "loaded_at": f"{day(on)} 09:00:00"}


@pytest.fixture(scope="module")
def used(tmp_path_factory, shared_home):
    lake = Blank(write_blank(tmp_path_factory.mktemp("diff"), SALES), shared_home).set_up()
    lake.insert(sale("lost", 7, 1), sale("A", 30, 10), sale("B", -4, 10), sale("C", 500, 11), sale("D", 5000, 12))
    lake.run(1, 12)
    lake.sql("DELETE FROM {bronze}.raw_sales WHERE sale_id = 'lost'")
    return lake


def diff(lake, window=None):
    return difference(lake.warehouse, window, lambda _: None)


def test_a_diff_says_what_a_refresh_would_do_and_changes_nothing(used, tmp_path):
    lake = used.variant(tmp_path, "include/contracts/sales.yaml", "amount >= 0", "amount != 500")
    edit(lake.root / "include/contracts/daily.yaml", "total: {", "revenue: {was: total, ")
    edit(lake.root / "dataform/definitions/daily.sqlx", "AS total", "AS revenue")
    edit(lake.root / "include/lakehouse.yaml", "checks: {}", "checks: {huge: hold}")
    (lake.root / "include/sql/checks/huge.sql").write_text(HUGE)
    lake, before = Blank(lake.root, lake.home), used.contents("bronze", "silver", "quarantine", "gold", "ops")

    found = diff(lake)
    assert found.migrations == [f"rename total to revenue in {lake.project.name}_gold.daily"]
    assert [(row["change"], row["reasons"], row["records"]) for row in found.quarantine] == [
        ("enter", "NEGATIVE", 1),
        ("leave", "NEGATIVE", 1),
    ]
    assert found.held == [{"date_or_table": "2026-10-12", "before": "CURRENT", "after": "HELD: huge"}]
    [gold] = found.gold
    assert (gold["added"], gold["removed"], gold["changed"]) == (0, 1, 1)
    assert [(row["date"], row["change"]) for row in gold["numbers"]] == [(day(10), -4), (day(11), -500)]

    [gold] = diff(lake, Window.of_days(day(10), day(10))).gold
    assert [(row["date"], row["before"], row["after"]) for row in gold["numbers"]] == [(day(10), 30, 26)]
    assert used.contents("bronze", "silver", "quarantine", "gold", "ops") == before
    assert [each.dataset_id for each in lake.client.list_datasets() if "scratch" in each.dataset_id] == []


def test_an_unchanged_project_differs_in_nothing(used):
    assert diff(used).is_empty
    assert [row["reads"] for row in bytes_to_read(used.warehouse, None)] == [
        "bronze.raw_sales",
        "silver",
        "quarantine",
        "gold",
    ]


def test_rows_that_a_clone_lacks_are_no_change(used, monkeypatch):
    clone = building._clone

    def without_the_streaming_buffer(warehouse, pairs):
        clone(warehouse, pairs)
        for target in (target for _, target in pairs if target.endswith(".raw_sales")):
            used.sql(f"DELETE FROM `{target}` WHERE sale_id = 'B'")

    monkeypatch.setattr(building, "_clone", without_the_streaming_buffer)
    assert diff(used).is_empty


def test_a_restricted_number_is_counted_but_not_shown_even_before_the_first_run(tmp_path, shared_home):
    files = {name: text.replace("NUMERIC", "NUMERIC, sensitivity: restricted") for name, text in SALES.items()}
    files["daily.sqlx"] = SALES["daily.sqlx"].replace(
        '"table"', '"table", columns: {total: lakehouse.sensitive("restricted")}'
    )
    lake = Blank(write_blank(tmp_path, files), shared_home).set_up()
    lake.insert(sale("A", 4711, 10))
    found = diff(lake)
    assert found.gold == [{"table": "daily", "added": 1, "removed": 0, "changed": 0, "numbers": []}]
    assert "4711" not in json.dumps(asdict(found), default=str)


def test_a_table_that_turns_whole_is_named_with_its_bytes_and_its_line(tmp_path, shared_home):
    lake = Blank(write_blank(tmp_path, SALES), shared_home).set_up()
    lake.insert(sale("A", 5, 10))
    lake.run(10)
    running = lake.edited("dataform/definitions/daily.sqlx", "SUM(amount)", "SUM(SUM(amount)) OVER (ORDER BY sold_on)")
    [row] = turning_whole(running.warehouse)
    size = lake.client.get_table(f"{lake.project.names.dataset('silver')}.stg_sales").num_bytes
    assert (row["table"], row["bytes_a_build"]) == ("daily", size)
    assert row["because"].startswith("dataform/definitions/daily.sqlx: line 2: ")
    running.gold()
    assert [*turning_whole(running.warehouse)] == []


def test_its_statements_are_valid_in_bigquery(used):
    analyzer, project = analyzer_for(used.project), used.project
    for table in (table for table in tables_of(project) if table.layer == "quarantine"):
        assert analyzer.columns_of(building.quarantine_changes(project, table, table).sql)
    for gold in project.gold.values():
        table = gold_table(project, gold)
        assert analyzer.columns_of(building.gold_changes(project, gold, table, table).sql)
    bronze = next(table for table in tables_of(used.project) if table.layer == "bronze")
    for column in ("loaded_at", None):
        assert list(analyzer.trees_of(building.streamed_rows(used.project, bronze, bronze, column).sql, {}))


def test_markdown_keeps_text_as_text():
    numbers = [{"date": day(1), "column": "a_b", "change": Decimal("1.50")}] * 51
    text = "\n".join(
        as_markdown(Difference(["<b>|@all\n_x_"], [], [], [], [], [{"table": "t", "numbers": numbers}], []), "prod")
    )
    assert "| &#60;b&#62;&#124;&#64;all &#95;x&#95; |" in text
    assert text.count("| 2026-10-01 | a_b | 1.5 |") == 50
    assert text.endswith("And 1 more, which `--format json` has.")
