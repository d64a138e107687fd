"""`lakehouse test`, with the services that it starts."""

import pytest

from tests.support.blank import SALES, write_blank

CASE = """
given: [{raw_sales: [{sale_id: A, sold_on: 2025-10-01, amount: NUMBER}]}]
expect: {daily: [{total: 2}]}
"""


@pytest.mark.long
def test_many_cases_share_two_warehouses_that_are_not_the_users(lakehouse, tmp_path):
    root, home = write_blank(tmp_path, SALES), {"LAKEHOUSE_HOME": str(tmp_path / "home")}
    (root / "include/tests").mkdir()
    for number in "123":
        (root / f"include/tests/of_{number}.yaml").write_text(CASE.replace("NUMBER", number))
    try:
        told = lakehouse(root, "test", code=1, **home).stdout
    finally:
        stopped = lakehouse(root, "down", **home).stderr
    assert [line.split() for line in told.splitlines() if "of_" in line] == [
        ["FAILED", "of_1"],
        ["ok", "of_2"],
        ["FAILED", "of_3"],
    ]
    assert sorted(stopped.removeprefix("Stopped ").strip(".\n").split(", ")) == ["test-warehouse-1", "test-warehouse-2"]
