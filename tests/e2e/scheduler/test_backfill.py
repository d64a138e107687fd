"""`lakehouse backfill` and the reconcile DAG."""

import json
import re
from datetime import UTC, datetime

import pytest

from tests.support.site import MIDDLE, OLDEST, ago, sale, traffic
from tests.support.waiting import until
from tests.support.witness import gold, reading_gold, results, revenue


@pytest.mark.long
def test_ninety_days_are_a_few_steps_and_one_publication_and_resume_after_a_failure(site, backfill):
    days = [ago(days) for days in range(199, 109, -1)]
    site.lake.insert(*(row for day in days for row in traffic(day)))
    dates, runs_before = ("--from", days[0], "--to", days[-1]), len(site.runs("backfill"))

    def planned():
        return json.loads(backfill(*dates, "--dry-run", "--format", "json").stdout)

    before, steps = results(site.lake), planned()
    assert [(step["source"], step["rows"]) for step in steps] == [
        ("raw_flight_bookings", 99),
        ("raw_flight_bookings", 99),
        ("raw_flight_bookings, raw_flights", 100),
        ("raw_flights", 62),
    ]
    assert (results(site.lake), len(site.runs("backfill"))) == (before, runs_before)

    site.proxy.refuse("accept")
    failure = backfill(*dates, code=1).stderr
    assert re.search(r"offvia_backfill.accept failed: .*refused by the test", failure)
    assert re.search(r"Log: \S+/tasks/accept/mapped/\d", failure)
    assert days[0] not in revenue(site.lake)
    (left,) = planned()
    assert left in steps

    merge = site.proxy.pause("merge")
    interrupted = site.start_backfill(*dates)
    interrupted.reaches(merge)
    interrupted.interrupt()
    interrupted.ends_with(130)
    again = site.start_backfill(*dates)
    again.until(lambda: "Following" in again.said, "it found its run")
    merge.release()
    assert re.search(r" (\d+)/\1 .*success", again.ends_with(0).said)

    assert len(site.runs("backfill")) == runs_before + 2
    assert [len(site.proxy.jobs_of(task)) for task in ("accept", "merge", "publish")] == [len(steps) + 1, 1, 1]
    assert [revenue(site.lake).get(day) for day in (days[0], days[-1])] == [100, 100]
    assert results(site.lake) == site.rebuilt()


@pytest.mark.long
def test_a_full_refresh_applies_a_new_rule_to_old_rows_and_readers_see_old_gold_until_then(site, backfill):
    day = ago(50)
    site.lake.insert(*traffic(day), sale("dear", day, 7000))
    site.lake.run(day)
    old_gold = gold(site.lake)
    assert revenue(site.lake)[day] == 7100

    site.edit("include/contracts/bookings.yaml", "< 1000000000", "< 5000")
    with reading_gold(site.lake) as seen:
        backfill("--full-refresh")
    assert seen == [old_gold, gold(site.lake)]
    assert revenue(site.lake)[day] == 100
    assert results(site.lake) == site.rebuilt()


@pytest.mark.long
def test_reconcile_heals_and_reports_what_the_lookback_missed_and_what_someone_edited(site):
    site.unpause("reconcile")

    def next_run_is_ahead():
        due = site.api.call("GET", "/dags/offvia_reconcile")["next_dagrun_run_after"]
        return due and datetime.fromisoformat(due) > datetime.now(UTC)

    until(next_run_is_ahead, "a run that is due early in a month", every=1)
    site.settle()
    site.lake.insert(sale("stamped long ago", ago(300), 9))
    site.lake.sql(
        f"DELETE FROM {{silver}}.stg_flights WHERE flight_date = '{OLDEST}';"
        f"UPDATE {{gold}}.fact_daily_flight_revenue SET total_gross_revenue = 1 WHERE flight_date = '{MIDDLE}'"
    )
    run = site.api.start("offvia_reconcile", {})
    assert site.ending(run) == "success"
    report = site.api.call("GET", f"{run}/taskInstances/report/xcomEntries/notice")["value"].splitlines()
    assert {
        "  bronze: 1 never read",
        "  stg_flights: 1 written, 0 removed",
        "  fact_daily_flight_revenue: 2 written, 1 removed",
    } <= set(report)
    assert results(site.lake) == site.rebuilt()
