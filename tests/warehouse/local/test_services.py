"""Starting, finding and stopping a home's services."""

import json
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from google.api_core.exceptions import GoogleAPICallError

from lakehouse.errors import InputError, LakehouseError
from lakehouse.local import services, supervisor, tools
from lakehouse.local.services import WAREHOUSE_VARIABLE, Home, start_dataform, start_warehouse
from lakehouse.local.supervisor import Service, stop_all

LISTEN = "import socket, sys, time; server = socket.create_server((sys.argv[1], int(sys.argv[2]))); time.sleep(600)"


def python_service(script=LISTEN, **options):
    return Service("toy", lambda host, port: [sys.executable, "-c", script, host, str(port)], **options)


def start(home, service):
    supervisor.launch(home, service)
    supervisor.wait(home, service)
    return supervisor.find(home, service.name)


def kill(process):
    process.kill()
    process.wait(10)


def test_data_survives_a_stop_and_a_crash_and_stays_in_its_home(new_home, select, addresses, processes_of):
    home = new_home("it's a hôme")
    url = start_warehouse(home)[WAREHOUSE_VARIABLE]
    select(url, "CREATE SCHEMA mine; CREATE TABLE mine.t AS SELECT 1 AS n")
    with pytest.raises(GoogleAPICallError, match="does not exist"):
        select(addresses[WAREHOUSE_VARIABLE], "SELECT n FROM mine.t")

    assert stop_all(home) == ["warehouse"]
    assert processes_of(home) == []
    assert select(addresses[WAREHOUSE_VARIABLE], "SELECT 'the other home still runs'")
    assert start_warehouse(home)[WAREHOUSE_VARIABLE] == url
    select(url, "INSERT mine.t VALUES (2)")

    kill(supervisor.find(home, "warehouse")[0])
    assert select(start_warehouse(home)[WAREHOUSE_VARIABLE], "SELECT n FROM mine.t ORDER BY n") == [(1,), (2,)]


@pytest.mark.usefixtures("addresses")
def test_services_listen_on_loopback_only(shared_home, listening_hosts):
    for name in ("warehouse", "dataform"):
        assert listening_hosts([supervisor.find(shared_home, name)[0]]) == ["127.0.0.1"]


def test_callers_at_the_same_moment_share_one_process(new_home, processes_of):
    home = new_home()
    with ThreadPoolExecutor(4) as pool:
        found = set(pool.map(lambda _: start(home, python_service()), range(4)))
    assert [process for process, _ in found] == processes_of(home)


def test_a_pid_that_now_belongs_to_another_program_is_left_alone(new_home):
    home = new_home()
    kill(start(home, python_service())[0])
    record = home.path / "services" / "toy.json"
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as stranger:
        record.write_text(json.dumps({**json.loads(record.read_text()), "pid": stranger.pid}))
        assert stop_all(home) == []
        assert start(home, python_service())[0].pid != stranger.pid
        assert stranger.poll() is None
        stranger.kill()


@pytest.mark.parametrize("content", [b"", b"{", b"[]", b'{"pid": 1}', b"\xff\xfe"])
def test_a_damaged_record_and_a_lock_left_behind_are_ignored(new_home, content):
    home = new_home()
    (home.directory("services") / "toy.json").write_bytes(content)
    (home.directory("services") / "toy.lock").write_text("12345")
    assert supervisor.accepts_connections(start(home, python_service())[1])


def test_a_service_whose_record_was_damaged_is_still_stopped(new_home, processes_of):
    home = new_home()
    start(home, python_service())
    (home.path / "services" / "toy.json").write_text("{")
    assert stop_all(home) == ["toy"]
    assert processes_of(home) == []


def test_a_port_taken_meanwhile_is_given_up(new_home):
    home = new_home()
    _, port = start(home, python_service())
    stop_all(home)
    with socket.create_server(("127.0.0.1", port)):
        assert start(home, python_service())[1] != port


def test_other_settings_restart_a_service_and_are_not_written_down(new_home, processes_of):
    home = new_home()
    first, _ = start(home, python_service(environment={"PASSWORD": "first"}))
    second, _ = start(home, python_service(environment={"PASSWORD": "second"}))
    assert processes_of(home) == [second] != [first]
    assert "second" not in (home.path / "services" / "toy.json").read_text()


def test_children_of_a_killed_service_are_stopped_even_if_they_resist(new_home, processes_of, monkeypatch):
    monkeypatch.setattr(supervisor, "STOP_SECONDS", 0.5)
    home = new_home()
    stubborn = "import os, signal, time; signal.signal(signal.SIGTERM, signal.SIG_IGN); os.fork() or time.sleep(600)\n"
    kill(start(home, python_service(stubborn + LISTEN))[0])
    assert len(processes_of(home)) == 1
    assert stop_all(home) == ["toy"]
    assert processes_of(home) == []


def test_a_service_that_cannot_start_shows_its_log(new_home):
    with pytest.raises(LakehouseError, match=r"(?s)toy service stopped while it was starting.*toy\.log.*disk is full"):
        start(new_home(), python_service("raise SystemExit('the disk is full')"))


def test_stopping_an_unused_home_creates_nothing(tmp_path):
    assert stop_all(Home(tmp_path / "unused")) == []
    assert list(tmp_path.iterdir()) == []


def test_a_home_that_cannot_be_created_names_the_variable(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="Set LAKEHOUSE_HOME"):
        start_warehouse(Home(tmp_path / "file" / "home"))


def test_a_secret_is_private_and_lasts(new_home):
    home = new_home()
    assert home.secret("a") == home.secret("a") != new_home("other").secret("a")
    assert (home.path / "secrets" / "a").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("program", "found"),
    [(None, "there is none on the PATH"), ("echo v18.19.1", "is v18.19.1"), ("exit 1", "does not run")],
)
def test_a_missing_or_old_node_is_named_and_nothing_starts(tmp_path, monkeypatch, new_home, program, found):
    if program:
        (tmp_path / "node").write_text(f"#!/bin/sh\n{program}\n")
        (tmp_path / "node").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    home = new_home()
    with pytest.raises(InputError, match=f"needs Node.js 20 or later, but .*{found}. Install it"):
        start_dataform(home, tmp_path)
    assert not home.path.exists()


def test_an_interrupted_installation_starts_again_and_a_complete_one_is_kept(tmp_path, monkeypatch):
    monkeypatch.setenv("LAKEHOUSE_CACHE", str(tmp_path))

    def interrupted(target):
        (target / "tool").write_text("half")
        tools.run_installer([sys.executable, "-c", "raise SystemExit('no network')"], target)

    def install(build, pins=b"1"):
        return tools.cached("toy", pins, "tool", "Installing", build).read_text()

    with pytest.raises(LakehouseError, match="no network"):
        install(interrupted)
    assert install(lambda target: (target / "tool").write_text("whole")) == "whole"
    assert install(interrupted) == "whole"
    assert install(lambda target: (target / "tool").write_text("newer"), pins=b"2") == "newer"


def test_the_emulator_gets_an_interpreter_from_the_path_or_else_from_pyenv(tmp_path, monkeypatch):
    on_path, of_pyenv = tmp_path / "bin/python3.13", tmp_path / "versions/3.13.1/bin/python3.13"
    for python in (on_path, of_pyenv):
        python.parent.mkdir(parents=True)
        python.write_text("#!/bin/sh\necho Python 3.13.1\n")
        python.chmod(0o755)
    monkeypatch.setenv("PYENV_ROOT", str(tmp_path))
    monkeypatch.setenv("PATH", str(on_path.parent))
    assert tools.find_python() == str(on_path)
    on_path.unlink()
    assert tools.find_python() == str(of_pyenv)


def test_local_calls_avoid_a_proxy_and_keep_its_other_exceptions(monkeypatch):
    monkeypatch.setenv("no_proxy", "intranet.example")
    assert services.loopback_variables()["no_proxy"] == "intranet.example,127.0.0.1"


def test_external_services_are_used_and_not_started(new_home, monkeypatch, addresses):
    home = new_home()
    monkeypatch.setenv(services.EXTERNAL_VARIABLE, "true")
    monkeypatch.setenv(WAREHOUSE_VARIABLE, addresses[WAREHOUSE_VARIABLE])
    monkeypatch.delenv(services.DATAFORM_VARIABLE, raising=False)
    assert start_warehouse(home)[WAREHOUSE_VARIABLE] == addresses[WAREHOUSE_VARIABLE]
    with pytest.raises(InputError, match="DATAFORM_EMULATOR_HOST is not set"):
        start_dataform(home, home.path)
    assert not home.path.exists()


def test_a_warehouse_whose_checkpoint_met_a_full_disk_is_started_again(new_home, select):
    home = new_home()
    url = start_warehouse(home)[WAREHOUSE_VARIABLE]
    rows = (
        "SELECT CONCAT(GENERATE_UUID(), GENERATE_UUID(), GENERATE_UUID()) AS u FROM UNNEST(GENERATE_ARRAY(1, 100000))"
    )
    select(url, f"CREATE SCHEMA d; CREATE TABLE d.t AS {rows}; INSERT d.t {rows}")
    # There is room for the log that calls for a checkpoint, but not for the checkpoint.
    supervisor.find(home, "warehouse")[0].rlimit(psutil.RLIMIT_FSIZE, (25 * 2**20,) * 2)
    with pytest.raises(GoogleAPICallError, match="invalidated"):
        select(url, f"INSERT d.t {rows};" * 5)
    assert select(start_warehouse(home)[WAREHOUSE_VARIABLE], "SELECT COUNT(*) > 200000 FROM d.t") == [(True,)]
