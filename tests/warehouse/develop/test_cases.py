"""`lakehouse test`."""

from textwrap import dedent

import pytest

from lakehouse.develop.cases import cases_of, run_cases
from lakehouse.project import Project
from tests.support.blank import SALES, Blank, write_blank
from tests.support.lake import client_of

CASES = {
    "passes": """
        given:
          - raw_sales: [{sale_id: 007, sold_on: 2025-10-01, amount: 99999999999999.99}, {sale_id: NO}]
          - raw_sales: [{sale_id: late, sold_on: 2025-10-02, amount: 1, loaded_at: 2025-09-01}]
          - raw_sales: [{sale_id: no time, sold_on: 2025-10-02, amount: 1, loaded_at: null}]
        expect:
          silver.stg_sales: [{sale_id: late}, {sale_id: "007", amount: 99999999999999.99}]
          quarantine_invalid_sales: [{sale_id: "NO"}, {quarantine_reasons: [MISSING_ARRIVAL_TIME]}]
        """,
    "wrong": """
        given: [{raw_sales: [{sale_id: A, sold_on: 2025-10-01, amount: 10}]}]
        expect: {daily: [{sold_on: 2025-10-01, total: 11}]}
        held: [2025-10-02]
        """,
}


def problems_of(project, home, names=()):
    return {case.name: found for case, found in run_cases(project, [lambda: client_of(home)], cases_of(project, names))}


def with_cases(root, cases):
    (root / "include/tests").mkdir()
    for name, text in cases.items():
        (root / f"include/tests/{name}.yaml").write_text(dedent(text))
    return Project(root)


@pytest.mark.slow
@pytest.mark.parametrize(
    "example", ["offvia", *(pytest.param(name, marks=pytest.mark.long) for name in ("birchline", "shop"))]
)
def test_each_example_passes_its_own_tests(new_project, shared_home, example):
    problems = problems_of(Project(new_project(example)), shared_home)
    assert problems
    assert problems == {name: [] for name in problems}


def test_a_failure_shows_its_rows_and_the_users_data_stays(tmp_path, shared_home):
    lake = Blank(write_blank(tmp_path, SALES), shared_home).set_up()
    lake.insert(("raw_sales", {"sale_id": "mine", "loaded_at": "2025-10-01 09:00:00"}))
    before = lake.contents("bronze", "silver", "ops")
    assert problems_of(with_cases(lake.root, CASES), shared_home) == {
        "passes": [],
        "wrong": [
            "daily is not as expected:",
            "  expected {sold_on: 2025-10-01, total: 11}",
            "  found    {sold_on: 2025-10-01, total: 10}",
            "2025-10-02 is listed under `held`, but was not held.",
        ],
    }
    assert lake.contents("bronze", "silver", "ops") == before
    assert [each.dataset_id for each in lake.client.list_datasets() if "scratch" in each.dataset_id] == []


def test_a_wrong_dates_using_is_found_though_nothing_expects_the_table(tmp_path, shared_home):
    to_date = '(SELECT SUM(amount) FROM ${ref("stg_sales")} AS other WHERE other.sold_on <= sales.sold_on)'
    files = SALES | {"daily.sqlx": SALES["daily.sqlx"].replace("SUM(amount)", to_date)}
    files["sales.yaml"] = SALES["sales.yaml"].replace("rules:", "dates_using: own.sql\n        rules:")
    files["own.sql"] = "SELECT sold_on AS business_date FROM changed"
    case = """
        given:
          - raw_sales: [{sale_id: A, sold_on: 2025-10-01, amount: 10}]
          - raw_sales: [{sale_id: B, sold_on: 2025-10-02, amount: 5}]
        """
    assert problems_of(with_cases(write_blank(tmp_path, files), {"running": case}), shared_home)["running"] == [
        "daily does not converge:",
        "  in order   {sold_on: 2025-10-02, total: 15}",
        "  in reverse {sold_on: 2025-10-02, total: 5}",
    ]
