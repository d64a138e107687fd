"""The three scheduled DAGs: catchup, Clear, and Airflow's own backfill."""

import pytest

from tests.support.site import BUSY_DAYS, DAYS_BEHIND, LATEST, LAYERS, MIDDLE, OLDEST, ago, sale
from tests.support.waiting import until
from tests.support.witness import results, revenue


def test_unpaused_days_behind_the_layers_finish_by_themselves_in_four_slots(site):
    days = [f"{ago(days)}T00:00:00Z" for days in range(DAYS_BEHIND, -1, -1)]
    for runs in site.catchup.values():
        scheduled = [run for run in runs if run["run_type"] == "scheduled"][:DAYS_BEHIND]
        assert [run["data_interval_start"] for run in scheduled] == days[:-1]
        assert [run["data_interval_end"] for run in scheduled] == days[1:]
        assert {run["state"] for run in runs} == {"success"}
        # A DAG that differed from one parse to the next would fill the database with versions.
        assert {version["version_number"] for run in runs for version in run["dag_versions"]} == {1}
    assert site.caught_up_revenue == dict.fromkeys(BUSY_DAYS, 100)


@pytest.mark.long
def test_clearing_silver_runs_new_jobs_and_brings_gold_up_to_date(site):
    day = MIDDLE
    run = site.run_for("silver", day)
    assert (site.run_for("gold", day)["state"], revenue(site.lake)[day]) == ("success", 100)
    site.lake.insert(sale("late", day, 23))

    site.proxy.refuse("merge")
    site.clear(run)
    assert site.ending(run["path"]) == "failed"
    assert (len(site.proxy.jobs_of("merge")), revenue(site.lake)[day]) == (1, 100)

    site.clear(run, only_failed=True)
    assert site.ending(run["path"]) == "success"
    site.settle()
    assert (len(site.proxy.jobs_of("merge")), revenue(site.lake)[day]) == (2, 123)
    follower = site.runs("gold")[-1]
    assert (follower["run_type"], follower["state"]) == ("asset_triggered", "success")


@pytest.mark.long
def test_airflows_backfill_and_clear_work_on_each_layer_while_scheduled_runs_go_on(site):
    old, recent = OLDEST, LATEST
    site.lake.insert(sale("for the backfill", old, 1), sale("for the scheduled run", recent, 2))
    merge = site.proxy.pause("merge")
    site.clear(site.run_for("silver", recent))
    until(merge.is_reached, "the scheduled run's merge")

    for layer in ("bronze", "gold"):
        site.clear(site.run_for(layer, recent))
    for layer in LAYERS:
        dates = {"from_date": f"{old}T00:00:00Z", "to_date": f"{old}T23:59:59Z"}
        site.api.call("POST", "/backfills", {"dag_id": f"offvia_{layer}", "reprocess_behavior": "completed", **dates})
    for layer in LAYERS:
        for run_type in ("backfill", "scheduled"):
            until(lambda: site.runs(layer, run_type=run_type, state="running"), f"{layer}'s {run_type} run", 1)  # noqa: B023
    merge.release()
    site.settle()

    assert {site.run_for(layer, day)["state"] for layer in LAYERS for day in (old, recent)} == {"success"}
    assert (revenue(site.lake)[old], revenue(site.lake)[recent]) == (101, 102)
    assert results(site.lake) == site.rebuilt()
