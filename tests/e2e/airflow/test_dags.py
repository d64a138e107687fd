"""The DAG files, their schedules, and what single runs of them do. No scheduler runs here."""

import multiprocessing
import shutil
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, date, datetime, timedelta
from itertools import pairwise

import pytest

from lakehouse.develop.init_project import example_root, write_project
from lakehouse.errors import InputError
from lakehouse.local import services
from lakehouse.local.airflow import DATABASE_VARIABLE, airflow_environment, migrated_database
from lakehouse.local.services import start_storage
from lakehouse.operate.sections import Page
from lakehouse.operate.status import status
from tests.support import inside_airflow
from tests.support.lake import Lake, edit
from tests.support.rows import booking, flight
from tests.support.witness import REGION, gold, revenue, trimmed

LAYERS = {"offvia_bronze", "offvia_silver", "offvia_gold"}
REVENUE_MODEL = "dataform/definitions/fact_daily_flight_revenue.sqlx"


@pytest.fixture(scope="module")
def bucket(new_project, shared_home, tmp_path_factory):
    """A project that lies deep in the DAGs folder, as one among several does in a Composer bucket."""
    folder = tmp_path_factory.mktemp("bucket")
    return folder, Lake(trimmed(shutil.move(new_project(), folder / "teams" / "finance")), shared_home).set_up()


@pytest.fixture(scope="module")
def airflow(bucket, shared_home, tmp_path_factory):
    """Calls a function in Airflow's process, which works in another directory and where operators defer by default."""
    (folder, lake), elsewhere = bucket, tmp_path_factory.mktemp("elsewhere")
    variables = {
        **airflow_environment(services.Home(elsewhere), folder),
        **services.start_dataform(shared_home, lake.root),
        **start_storage(shared_home),
        DATABASE_VARIABLE: f"sqlite:///{shutil.copy(migrated_database(), elsewhere)}",
        "AIRFLOW__OPERATORS__DEFAULT_DEFERRABLE": "true",
    }
    with ProcessPoolExecutor(
        1, multiprocessing.get_context("spawn"), inside_airflow.start, (variables, elsewhere)
    ) as pool:
        yield lambda function, *arguments, **options: pool.submit(function, *arguments, **options).result()


@pytest.fixture(scope="module")
def dags(airflow):
    return airflow(inside_airflow.describe, example_root() / "dags")


def test_each_task_calls_google_as_the_project_s_or_the_given_identity(airflow, new_project):
    edit((root := new_project()) / "include/lakehouse.yaml", "{name: offvia-dev,", "{name: shared, existing: true,")
    for given, expected in (
        ({}, ("offvia_pipeline", None)),
        ({"gcp_conn_id": "mine", "impersonation_chain": "etl"}, ("mine", "etl")),
    ):
        found = airflow(inside_airflow.identities, root, **given)
        assert found.pop("own") == ("sensors", expected[1])
        assert set(found.values()) == {expected}


def test_every_dag_imports_without_the_network_and_has_an_owner_tags_retries_and_a_runbook(dags):
    assert dags.keys() == {*LAYERS, "offvia_backfill", "offvia_reconcile", "offvia_files"}
    for dag_id, dag in dags.items():
        assert dag["tags"] == set(dag_id.split("_"))
        assert "- **" in dag["doc"]
        assert dag["description"].startswith(dag_id.removeprefix("offvia_").capitalize())
        assert [name for name, task in dag["tasks"].items() if not task["doc"]] == []
        assert {task["owner"] for task in dag["tasks"].values()} == {"data-platform"}
        assert min(task["retries"] for task in dag["tasks"].values()) > 0


def test_a_dag_file_that_calls_the_network_would_be_noticed(airflow, tmp_path):
    (tmp_path / "caller.py").write_text("# airflow DAG\nimport socket\nsocket.getaddrinfo('127.0.0.1', None)")
    with pytest.raises(AssertionError):
        airflow(inside_airflow.describe, tmp_path)


@pytest.mark.parametrize("dag_id", ["offvia_backfill", "offvia_reconcile", "offvia_files"])
def test_every_publication_takes_the_gold_dags_path(dags, dag_id):
    wanted = {name: task for name, task in dags["offvia_gold"]["tasks"].items() if name != "silver_ready"}
    found = {name: dags[dag_id]["tasks"][name] for name in wanted}
    found["judge"] = found["judge"] | {"upstream": {"silver_ready"}}
    assert found["publish"]["inlets"] == [], "only the gold DAG is drawn from silver"
    found["publish"] = found["publish"] | {"inlets": wanted["publish"]["inlets"]}
    assert found == wanted


def test_the_assets_lead_from_bronze_to_gold(dags):
    merge, publish = dags["offvia_silver"]["tasks"]["merge"], dags["offvia_gold"]["tasks"]["publish"]
    assert "offvia_bronze.raw_flight_bookings" in merge["inlets"]
    assert "offvia_silver.stg_flight_bookings" in set(merge["outlets"]) & set(publish["inlets"])
    assert {"offvia_gold", "offvia_gold.fact_daily_flight_revenue"} < set(publish["outlets"])


def test_a_tasks_id_gives_it_no_role(airflow):
    found = airflow(inside_airflow.layers_stopped_by, example_root())
    assert found == {"ours": "silver", "merge": None, "publish_to_looker": None}


def test_each_dag_says_its_mode(dags):
    modes = {dag_id: dag["mode"] for dag_id, dag in dags.items() if dag["mode"] != "window"}
    assert modes == {"offvia_files": "files", "offvia_reconcile": "reconcile"}


@pytest.mark.parametrize("name", ["reconcille", "Reconcile", "sliver", "glod", "file", "back_fill"])
def test_a_mistyped_dag_name_is_an_error(airflow, name):
    with pytest.raises(InputError, match=f'There is no DAG "{name}". Did you mean'):
        airflow(inside_airflow.settings_of, example_root(), name)


@pytest.mark.parametrize("name", ["export", "gold_eu", "backfill2", "sold"])
def test_a_name_of_the_projects_own_gives_a_dag_that_runs_when_triggered(airflow, name):
    assert airflow(inside_airflow.settings_of, example_root(), name) == (f"offvia_{name}", None)


def test_every_job_keeps_the_writers_pool_slot_even_where_operators_defer_by_default(dags):
    jobs = [task for dag in dags.values() for task in dag["tasks"].values() if "InsertJob" in task["operator"]]
    assert {(job["pool"], job["defers"]) for job in jobs} == {("offvia_writers", False)}


@pytest.mark.parametrize(
    ("start", "settings", "first", "hours"),
    [
        ("2026-10-10", "schedule: daily", "2026-10-10 00:00", [24, 24, 24]),
        ("2026-10-10", "schedule: hourly", "2026-10-10 00:00", [1] * 25),
        ("2026-03-28", "time_zone: Europe/Paris", "2026-03-27 23:00", [24, 23, 24]),
        ("2026-10-24", "time_zone: Europe/Paris", "2026-10-23 22:00", [24, 25, 24]),
        ("2026-03-29", "time_zone: Europe/Paris\nschedule: hourly", "2026-03-28 23:00", [1] * 25),
        ("2026-10-25", "time_zone: Europe/Paris\nschedule: hourly", "2026-10-24 22:00", [1] * 26),
        # Here the clocks skip midnight itself, and later repeat the hour before it.
        ("2026-09-04", "time_zone: America/Santiago", "2026-09-04 04:00", [24, 24, 23, 24]),
        ("2026-04-03", "time_zone: America/Santiago", "2026-04-03 03:00", [24, 25, 24]),
    ],
)
def test_intervals_have_their_width_and_skip_no_hour(airflow, tmp_path, start, settings, first, hours):
    write_project(tmp_path, "offvia")
    edit(tmp_path / "include/lakehouse.yaml", "2026-10-10\nschedule: daily", f"{start}\n{settings}")
    origin = datetime.fromisoformat(first).replace(tzinfo=UTC)
    bounds = [(origin + timedelta(hours=sum(hours[:count]))).isoformat() for count in range(len(hours) + 1)]
    intervals = airflow(inside_airflow.intervals, tmp_path / "dags", len(hours))
    assert intervals == {dag_id: list(pairwise(bounds)) for dag_id in LAYERS}


@pytest.fixture(scope="module")
def run(airflow, bucket):
    airflow(inside_airflow.prepare_to_run, bucket[1].project.names.pool)
    return lambda name, *arguments, **options: airflow(inside_airflow.run, f"offvia_{name}", *arguments, **options)


@pytest.fixture
def lake(bucket):
    """One flight of two seats on 20 October, with one of them sold and published."""
    lake = bucket[1].reset()
    lake.insert(flight("F", 20, seats=2), booking("first"))
    lake.run(10)
    return lake


@pytest.fixture
def edit_model(lake):
    original = (lake.root / REVENUE_MODEL).read_text()
    yield lambda old, new: edit(lake.root / REVENUE_MODEL, old, new)
    (lake.root / REVENUE_MODEL).write_text(original)


def test_a_run_with_no_logical_date_takes_its_range_from_the_form(run, lake, airflow):
    lake.insert(booking("second", "11 09:00"), booking("beyond the range", "12 09:00"))
    for layer in ("bronze", "silver", "gold"):
        state, _, errors = run(layer, {"first_date": "2026-10-11", "last_date": "2026-10-11"})
        assert (state, errors) == ("success", {})
    assert revenue(lake) == {date(2026, 10, 20): 200}
    counts = airflow(inside_airflow.last_event, lake.project.names.dataset_name("gold") + ".fact_daily_flight_revenue")
    assert counts == {"rows_written": 1, "rows_removed": 1}


@pytest.mark.parametrize(("name", "conf"), [("silver", {"first_date": "2026-10-11"}), ("gold", None)])
def test_a_layer_waits_for_bronze_to_create_the_tables(run, bucket, name, conf):
    lake = bucket[1]
    lake.client.delete_dataset(lake.project.names.dataset("ops"), delete_contents=True)
    try:
        ((error,),) = run(name, conf)[2].values()
    finally:
        lake.set_up()
    assert error.startswith("Waiting for offvia_bronze to create the tables.")


@pytest.mark.parametrize("name", ["bronze", "silver", "backfill"])
def test_a_run_with_no_dates_says_at_once_what_it_needs_and_does_nothing_else(run, name):
    state, tasks, errors = run(name)
    ((error,),) = errors.values()
    assert '"First arrival date" and "Last arrival date" in the form' in error
    assert (state, set(tasks.values())) == ("failed", {"failed", "upstream_failed"})


def test_gold_needs_no_dates_and_no_setup_and_with_nothing_pending_starts_no_dataform(run, bucket):
    bucket[1].reset().gold()
    bucket[1].sql("UPDATE {ops}.state SET schema_version = 1 WHERE TRUE")
    state, tasks, errors = run("gold")
    assert (state, errors) == ("success", {})
    skipped = {name for name, state in tasks.items() if state == "skipped"}
    assert skipped == {"any_cleared", "compile", "build_and_audit", "audit_passed", "publish"}


@pytest.mark.parametrize("can_read_results", [True, False])
def test_a_gate_shows_the_judges_result_or_else_is_the_stock_check(run, lake, can_read_results):
    lake.insert(*(booking(name, "11 09:00") for name in ("second", "third")))
    lake.silver(11)
    began = datetime.now(UTC)
    _, tasks, errors = run("gold", can_read_results=can_read_results)
    assert (tasks["gates.silver_keys"], tasks["gates.no_overbooking"]) == ("success", "failed")
    [error] = errors["gates.no_overbooking"]
    assert "2026-10-20, 1 offending row" in error
    assert '"sold":3,"capacity":2' in error
    checks = [job for job in lake.client.list_jobs(min_creation_time=began) if "AS passed" in job.query]
    billed = {(job.labels["lakehouse"], job.maximum_bytes_billed, job.location) for job in checks}
    assert billed == (set() if can_read_results else {("offvia", 10**9, REGION)})


def test_a_publication_whose_result_cannot_be_read_stays_green_and_updates_no_asset(run, lake, airflow):
    lake.insert(booking("second", "11 09:00"))
    lake.silver(11)
    before = airflow(inside_airflow.count_events)
    state, _, errors = run("gold", can_read_results=False)
    assert (state, errors, revenue(lake)) == ("success", {}, {date(2026, 10, 20): 200})
    assert airflow(inside_airflow.count_events) == before


def test_a_sensor_that_times_out_names_the_missing_ranges_and_nothing_is_published(run, lake):
    state, tasks, errors = run("gold", {"first_date": "2026-10-09", "last_date": "2026-10-12"})
    assert errors == {
        "silver_ready": [
            "offvia_silver has not finished 2026-10-09 00:00 to 2026-10-10 00:00 UTC, "
            "2026-10-11 00:00 to 2026-10-13 00:00 UTC. Run it for that range, then clear this task."
        ]
    }
    assert (state, set(tasks.values())) == ("failed", {"failed", "upstream_failed"})


@pytest.mark.parametrize(
    ("old", "new", "task", "named"),
    [
        ('ref("flight_sales")', 'ref("flight_sails")', "judge", [REVENUE_MODEL, "flight_sails"]),
        ("COALESCE(SUM(", "1 + COALESCE(SUM(", "audit_passed", ["revenue_reconciles holds 1 date", "2026-10-20"]),
        (
            "SUM(sold.bookings)",
            "DIV(SUM(sold.bookings), 0)",
            "build_and_audit",
            ["action fact_daily_flight_revenue failed", "zero"],
        ),
    ],
    ids=["compilation", "assertion", "query"],
)
def test_a_failure_in_dataform_is_named_at_once_and_leaves_gold_alone(run, lake, edit_model, old, new, task, named):
    lake.insert(booking("second", "11 09:00"))
    lake.silver(11)
    before = gold(lake)
    edit_model(old, new)
    state, _, errors = run("gold")
    assert (state, list(errors), len(errors[task])) == ("failed", [task], 1)
    assert [part for part in named if part not in errors[task][0]] == []
    assert gold(lake) == before
    assert ("1 date held" if task == "audit_passed" else f"offvia_gold.{task} failed") in str(
        status(lake.warehouse, Page())[1]
    )


def test_marking_a_red_gate_green_publishes_nothing_of_its_date(run, lake):
    lake.insert(
        *(booking(name, "11 09:00") for name in ("second", "third")), booking("apart", "11 09:00", flight_id="G")
    )
    lake.silver(11)
    state, tasks, _ = run("gold", marked_green=r"gates\..*")
    assert (state, tasks["publish"]) == ("success", "success")
    assert revenue(lake) == {date(2026, 10, 20): 100, date(2026, 10, 11): 100}
    assert lake.status()["2026-10-20"] == ("HELD", "no_overbooking")


@pytest.mark.parametrize("marked", ["build_and_audit", "judge"])
def test_marking_the_judge_or_the_audit_green_publishes_nothing(run, lake, marked):
    lake.insert(booking("second", "11 09:00"))
    lake.silver(11)
    before = gold(lake)
    _, tasks, _ = run("gold", marked_green=marked)
    assert tasks["publish"] == {"build_and_audit": "failed", "judge": "skipped"}[marked]
    assert gold(lake) == before
