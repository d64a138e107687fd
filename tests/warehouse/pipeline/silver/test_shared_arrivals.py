"""Deliveries that share an id and an arrival are still counted one by one."""

import pytest

pytestmark = pytest.mark.slow


def missing_rows(charity):
    return charity.tuples("SELECT SUM(missing_rows) FROM {ops}.accounting")[0][0]


def test_a_fix_with_the_id_of_its_original_does_not_make_that_look_lost(charity):
    charity.message("e", "D1", -5)
    charity.silver(1)
    charity.replay([row | {"body": row["body"].replace("-5", "5")} for row in charity.exported()])
    assert (charity.accounting(), missing_rows(charity)) == ((2, 1, 0, 1), 0)


@pytest.mark.parametrize(
    ("counted", "backdated", "expected"),
    [
        ([-5], 5, (2, 1, 0, 1)),
        ([5], -5, (2, 1, 0, 1)),
        ([-5, -5], 5, (3, 1, 0, 2)),
        ([5, 5], -5, (3, 1, 1, 1)),
        ([5, -5], 6, (3, 1, 1, 1)),
        ([5, -5], 4, (3, 1, 1, 1)),
        ([5, -5], -4, (3, 1, 0, 2)),
        ([5, -5], -6, (3, 1, 0, 2)),
    ],
)
def test_a_backdated_delivery_does_not_make_its_twins_look_lost(charity, counted, backdated, expected):
    for amount in counted:
        charity.message("e", "D1", amount)
    charity.silver(1)
    charity.message("e", "D1", backdated)
    charity.silver(1)
    assert (charity.accounting(), missing_rows(charity)) == (expected, 0)
