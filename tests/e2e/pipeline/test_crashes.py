"""`lakehouse run` under faults. Each strikes while a job stands still inside the warehouse, so it is mid-work.

tests/e2e/scheduler kills a worker and the scheduler.
"""

from datetime import date

import pytest

from lakehouse.local import services, supervisor
from lakehouse.local.services import start_storage
from tests.support.command import Command
from tests.support.lake import Lake
from tests.support.proxy import Proxy
from tests.support.rows import booking, cancel, flight
from tests.support.waiting import until
from tests.support.witness import REGION, gold, reading_gold, results, revenue, trimmed

FIRST_DAY = [
    *(flight(name, departs, seats=2) for name, departs in {"F": 20, "G": 21, "H": 22}.items()),
    booking("kept"),
    booking("moved", fare=200),
    booking("cancelled", flight_id="G", fare=300),
    booking("seated", flight_id="H", fare=400),
]
# A correction, a duplicate, a reject, a date that is emptied and a date that is new.
SECOND_DAY = [
    flight("J", 23, "11 01:00"),
    booking("kept", arrived="11 09:00"),
    booking("moved", "11 09:00", flight_id="J", fare=250),
    booking("broken", "11 09:00", fare=-1),
    booking("added", "11 09:00", flight_id="H", fare=50),
    cancel("cancelled", "11 10:00"),
]


class Scene:
    """Services of its own to kill. Airflow and Dataform reach the warehouse through the proxy."""

    def __init__(self, root, folder):
        self.home, self.commands = services.Home(folder / "home"), []
        self.lake = Lake(root, self.home).set_up()
        self.proxy = Proxy(services.start_warehouse(self.home)[services.WAREHOUSE_VARIABLE], folder)
        self.variables = {
            "LAKEHOUSE_HOME": str(self.home.path),
            services.EXTERNAL_VARIABLE: "1",
            services.WAREHOUSE_VARIABLE: self.proxy.url,
            services.DATAFORM_VARIABLE: f"127.0.0.1:{self.start_dataform()}",
            **start_storage(self.home),
        }

    def start_dataform(self):
        service = services.dataform(self.home, self.lake.root, self.proxy.url)
        port = supervisor.launch(self.home, service)
        supervisor.wait(self.home, service)
        return port

    def before_the_second_day(self):
        self.proxy.reset()
        self.lake.reset().insert(*FIRST_DAY)
        self.lake.run(10)
        self.lake.insert(*SECOND_DAY)

    def run(self):
        self.commands.append(Command(self.lake.root, self.variables, "run", "--from=2026-10-11", "--to=2026-10-11"))
        return self.commands[-1]

    def kill(self, name):
        supervisor.find(self.home, name)[0].kill()
        until(lambda: not supervisor.find(self.home, name), f"{name} to die")

    def job(self, pause):
        return self.lake.client.get_job(pause.call.job_id, location=REGION)


@pytest.fixture(scope="module")
def _scene(new_project, tmp_path_factory):
    folder = tmp_path_factory.mktemp("crashes")
    try:
        scene = Scene(trimmed(new_project()), folder)
        scene.before_the_second_day()
        scene.old, scene.old_gold = results(scene.lake), gold(scene.lake)
        scene.lake.run(11)
        scene.clean, scene.new_gold = results(scene.lake), gold(scene.lake)
        assert revenue(scene.lake) == {date(2026, 10, 20): 100, date(2026, 10, 22): 450, date(2026, 10, 23): 250}
        yield scene
        scene.proxy.close()
    finally:
        supervisor.stop_all(services.Home(folder / "home"))


@pytest.fixture
def scene(_scene):
    _scene.before_the_second_day()
    yield _scene
    for command in _scene.commands:
        if command.process.poll() is None:
            command.process.kill()


@pytest.fixture
def converges(scene):
    """To be called last. The tables equal a clean run's, and a reader saw the old gold, the new, and nothing else."""
    with reading_gold(scene.lake) as seen:

        def check():
            assert results(scene.lake) == scene.clean
            until(lambda: scene.new_gold in seen, "the reader to see the new gold")
            assert seen == [scene.old_gold, scene.new_gold]
            assert {status for status, _ in scene.lake.status().values()} == {"CURRENT"}

        yield check


@pytest.mark.long
def test_the_warehouse_is_killed_in_a_merge_and_in_a_publication(scene, converges):
    merge, publish = scene.proxy.pause("merge"), scene.proxy.pause("publish")
    run = scene.run()
    for pause in (merge, publish):
        run.reaches(pause)
        before = results(scene.lake)
        # The run stands still too, so that its retry cannot hide what the crash left.
        (airflow,) = run.process.children()
        airflow.suspend()
        scene.kill("warehouse")
        services.start_warehouse(scene.home)
        assert "stopped while this job was running" in scene.job(pause).error_result["message"]
        assert results(scene.lake) == before
        assert gold(scene.lake) == scene.old_gold
        airflow.resume()
    assert run.ends_with(0).retried() == {"offvia_silver.merge", "offvia_gold.publish"}
    converges()


@pytest.mark.long
def test_dataform_is_killed_while_it_builds_first_its_cli_and_then_its_service(scene, converges):
    first, second = (scene.proxy.pause(sql="AS total_confirmed_bookings") for _ in range(2))
    run = scene.run()

    run.reaches(first)
    (cli,) = supervisor.find(scene.home, "dataform")[0].children()
    cli.kill()
    run.reaches(second)
    scene.kill("dataform")
    scene.start_dataform()
    assert gold(scene.lake) == scene.old_gold

    assert run.ends_with(0).retried() == {"offvia_gold.build_and_audit"}
    # The jobs of the dead invocations end only now, and write to candidates that nothing reads.
    for pause in (first, second):
        assert scene.job(pause).state == "RUNNING"
        pause.release()
        until(lambda pause=pause: scene.job(pause).state == "DONE", "the abandoned job to end")
    converges()


def test_the_reply_is_lost_after_each_kind_of_commit(scene, converges):
    tasks = ("accept", "merge", "record_silver", "judge", "publish")
    lost = [scene.proxy.lose_reply(task) for task in tasks]
    scene.run().ends_with(0)
    assert [reply.status for reply in lost] == [{"state": "DONE"}] * len(tasks)
    assert [len(scene.proxy.jobs_of(task)) for task in tasks] == [2] * len(tasks)
    twice = "SELECT business_date FROM {ops}.publications GROUP BY business_date, version HAVING COUNT(*) > 1"
    assert scene.lake.sql(twice) == []
    converges()


@pytest.mark.long
def test_of_two_runs_at_once_one_retries_and_both_end_well(scene, converges):
    merge = scene.proxy.pause("merge")
    one = scene.run()
    one.reaches(merge)
    other = scene.run()
    other.until(other.retried, "its transaction lost")
    merge.release()
    one.ends_with(0)
    assert "Conflict" in other.ends_with(0).said
    converges()


def test_a_run_is_interrupted_and_the_next_is_killed_while_its_job_goes_on(scene, converges):
    merge = scene.proxy.pause("merge")
    run = scene.run()
    run.reaches(merge)
    until(lambda: any(merge.call.job_id in call.path for call in scene.proxy.calls), "the task to wait for its job")
    run.interrupt()
    until(lambda: any(call.path.endswith("/cancel") for call in scene.proxy.calls), "the job to be cancelled")
    merge.release()
    run.ends_with(130)

    publish = scene.proxy.pause("publish")
    run = scene.run()
    run.reaches(publish)
    (airflow,) = run.process.children()
    airflow.kill()
    assert "It is safe to run the command again" in run.ends_with(1).said
    assert (scene.job(publish).state, gold(scene.lake)) == ("RUNNING", scene.old_gold)
    publish.release()
    until(lambda: scene.job(publish).state == "DONE", "the abandoned job to commit")
    converges()

    about_jobs = [call for call in scene.proxy.calls if "/jobs" in call.path or "/queries" in call.path]
    assert [call for call in about_jobs if call.location != REGION] == []
