import json
from datetime import UTC, date, datetime, timedelta

import pytest

from lakehouse.config.files import Complete
from lakehouse.examples import example_root
from lakehouse.files import days
from lakehouse.project import Project
from lakehouse.window import EARLIEST, LATEST, Window
from tests.files.shop import DAY, NEW_YORK, pos, till

BIRCHLINE = Project(example_root("birchline"))


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


@pytest.fixture
def clock(monkeypatch):
    def set_to(text):
        monkeypatch.setattr("lakehouse.steps.merge_parameters", lambda *given: days.merge_parameters(*given, utc(text)))

    return set_to


def named_by(shop, check):
    (verdict,) = shop.sql(
        f"SELECT examples FROM {{ops}}.verdicts JOIN {{ops}}.dates USING (business_date, version) "
        f"WHERE check_name = '{check}' AND business_date = '{DAY}'"
    )
    return [json.loads(example)["senders"] for example in verdict["examples"]]


def test_38_files_with_a_repeat_and_a_closure_leave_two_stores_missing(shop, clock):
    for store in [15, *(store for store in range(1, 41) if store not in (8, 27, 33))]:
        shop.send(pos(store), till(10, store))
    assert len(shop.intake.sweep()) == 38
    shop.load("ref_store_closures", "closures.csv", f"store_id,closed_date\n27,{DAY}\n8,2025-06-11\n")

    clock("2025-06-11 06:29:59")
    shop.run(DAY)
    assert (shop.status(), shop.sales()) == ({DAY: ("WAITING", "senders_reported")}, {})
    assert named_by(shop, "senders_reported") == ["8, 33"]

    clock("2025-06-11 06:30:00")
    shop.run(DAY)
    expected = {store: ("REPORTED", 2, 10 + store) for store in range(1, 41)}
    expected |= {8: ("MISSING", None, None), 33: ("MISSING", None, None), 27: ("CLOSED", None, None)}
    assert shop.sales() == expected
    assert shop.tuples("SELECT status, warnings FROM {gold}.publication_status") == [("CURRENT", "senders_missing")]
    assert named_by(shop, "senders_missing") == ["8, 33"]

    shop.load("raw_pos_sales", pos(33), till(4))
    shop.load("ref_store_closures", "closures.csv", f"store_id,closed_date\n8,{DAY}\n")
    shop.run(DAY)
    assert shop.sales() == expected | {33: ("REPORTED", 1, 4), 8: ("CLOSED", None, None)}
    assert shop.tuples("SELECT status, warnings FROM {gold}.publication_status") == [("CURRENT", None)]


def test_a_date_publishes_before_its_deadline_once_the_right_stores_have_reported(shop, clock):
    clock("2025-06-10 23:00:00")
    shop.sql("DELETE FROM {bronze}.ref_stores WHERE store_id > 2")
    shop.send(pos(1), till(1))
    shop.send(pos(99), till(99))
    shop.intake.sweep()
    shop.run(DAY)
    assert shop.status() == {DAY: ("WAITING", "senders_reported")}

    shop.load("raw_pos_sales", pos(2), till())
    shop.run(DAY)
    assert shop.sales() == {1: ("REPORTED", 1, 1), 2: ("REPORTED", 0, 0), 99: ("REPORTED", 1, 99)}
    assert shop.tuples("SELECT warnings FROM {gold}.publication_status") == [("store_known",)]


def test_the_run_at_the_deadline_publishes_a_date_that_has_no_file(shop, clock):
    clock("2026-10-12 06:30:00")
    shop.run(days.since_yesterday(shop.project, utc("2026-10-12 06:30:00")))
    assert shop.status() == {"2026-10-11": ("CURRENT", None), "2026-10-12": ("WAITING", "senders_reported")}
    assert shop.sales("2026-10-11") == dict.fromkeys(range(1, 41), ("MISSING", None, None))


@pytest.mark.parametrize(
    ("deadline", "day", "first_instant"),
    [
        ("02:30", "2027-01-10", "2027-01-11 07:30"),
        ("02:30", "2027-07-10", "2027-07-11 06:30"),
        ("02:30", "2027-03-13", "2027-03-14 07:00"),  # The clocks skip from 02:00 to 03:00.
        ("02:30", "2026-10-31", "2026-11-01 07:30"),
        ("01:30", "2026-10-31", "2026-11-01 05:30"),  # 01:30 comes twice.
    ],
)
def test_a_deadline_passes_once_and_stays_passed(deadline, day, first_instant):
    complete = Complete(senders="x", deadline=deadline)
    for minutes in range(-180, 180):
        overdue = days.last_overdue(complete, NEW_YORK, utc(first_instant) + timedelta(minutes=minutes))
        assert overdue == date.fromisoformat(day) - timedelta(days=minutes < 0)


@pytest.mark.parametrize(
    ("window", "expected"),
    [
        (Window.of_days(date(2025, 1, 1), date(2025, 1, 2)), ["2025-01-01", "2025-01-02"]),
        (Window(EARLIEST, LATEST), ["2026-10-10", "2026-10-11"]),
        (Window.of_days(date(1, 1, 2), date(2026, 10, 10)), ["2026-10-10"]),
        (Window.of_days(date(2030, 1, 1), date.max), []),
        (Window(utc("2026-10-10 04:00"), utc("2026-10-11 04:00")), ["2026-10-10"]),
        (Window(utc("2026-10-11 00:00"), utc("2026-10-11 01:00")), ["2026-10-10"]),
        (days.since_yesterday(BIRCHLINE, utc("2026-10-10 06:30")), ["2026-10-10"]),
    ],
)
def test_the_dates_that_a_run_expects(window, expected):
    assert [str(day) for day in days.expected_dates(BIRCHLINE, window, utc("2026-10-12 03:00"))] == expected
