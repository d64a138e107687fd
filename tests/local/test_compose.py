"""docker-compose.yaml and the Dockerfile, as far as they can be tested without a Docker engine."""

import contextlib
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import time
import tomllib
from pathlib import Path

import psutil
import pytest
import yaml

from lakehouse.local import postgres, serve
from lakehouse.local.supervisor import end_processes

ROOT = Path(__file__).parents[2]
SERVICES = yaml.safe_load((ROOT / "docker-compose.yaml").read_text())["services"]
PATH = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
LOAD_SAMPLE = """
from lakehouse import seeds
from lakehouse.cli.target import Target
from lakehouse.migrate import migrate
target = Target("local")
migrate(target.warehouse)
target.warehouse.run(seeds.sample(target.project))
"""


def tool(name, *arguments):
    if not (program := shutil.which(name, path=PATH)):
        pytest.skip(f"{name} is not installed")
    done = subprocess.run([program, *arguments], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_compose_accepts_the_file_and_publishes_only_the_ui_on_loopback():
    services = json.loads(tool("docker-compose", "config", "--format=json"))["services"]
    ports = [(name, port["host_ip"]) for name, service in services.items() for port in service.get("ports", [])]
    assert ports == [("api-server", "127.0.0.1")]


def test_hadolint_accepts_the_dockerfile():
    assert tool("hadolint", "Dockerfile") == ""


def test_compose_runs_every_service_of_up_and_checks_each_that_stays():
    assert set(SERVICES) == set(serve.SERVICES)
    assert [name for name, service in SERVICES.items() if "healthcheck" not in service] == ["prepare"]


def test_the_build_context_holds_all_that_the_wheel_is_made_of():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())
    wheel = settings["tool"]["hatch"]["build"]["targets"]["wheel"]
    needed = [*wheel["only-include"], *wheel["force-include"], settings["project"].get("readme", "pyproject.toml")]
    admitted = {line[1:] for line in (ROOT / ".dockerignore").read_text().splitlines() if line.startswith("!")}
    assert {Path(path).parts[0] for path in needed} <= admitted


class Containers:
    """Runs the services as local processes. Only hosts, ports and mount points are translated."""

    def __init__(self, project, scratch):
        self.scratch, self.processes, self.ports = scratch, {}, {}
        with contextlib.ExitStack() as held:
            for name, service in SERVICES.items():
                for port in re.findall(r"--port=(\d+)", " ".join(service["command"])):
                    self.ports[name, port] = held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
        (scratch / "project").mkdir()
        for volume in SERVICES["scheduler"]["volumes"]:
            source, target, *_ = volume.split(":")
            if source.startswith("./") and (project / source).exists():
                shutil.copytree(project / source, scratch / target.lstrip("/"))

    def translate(self, text):
        for (name, port), free in self.ports.items():
            text = text.replace(f"{name}:{port}", f"127.0.0.1:{free}").replace(f"--port={port}", f"--port={free}")
        return re.sub(
            r"^/(data|project)\b", lambda found: f"{self.scratch}{found[0]}", text.replace("0.0.0.0", "127.0.0.1")
        )

    def spawn(self, name, command, **options):
        service = SERVICES[name]
        inherited = {key: value for key, value in os.environ.items() if not key.startswith("AIRFLOW")}
        variables = {key: self.translate(value) for key, value in service["environment"].items()}
        return subprocess.Popen(
            list(map(self.translate, command)),
            cwd=self.translate(service["working_dir"]),
            env={**inherited, "PATH": PATH, **variables},
            stdin=subprocess.DEVNULL,
            text=True,
            **options,
        )

    def execute(self, name, *command):
        """As `docker compose exec`."""
        process = self.spawn(name, command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        try:
            output, errors = process.communicate(timeout=600)
        finally:
            process.kill()
        return subprocess.CompletedProcess(command, process.returncode, output, errors)

    def healthy(self, name):
        return self.execute(name, *SERVICES[name]["healthcheck"]["test"][1:]).returncode == 0

    def log(self, name):
        return self.scratch / f"{name}.log"

    def up(self):
        ready, deadline = set(), time.monotonic() + 400
        while ready != set(SERVICES):
            assert time.monotonic() < deadline, f"only {ready} became healthy"
            for name in [name for name in SERVICES if name not in ready]:
                if name in self.processes:
                    ready.update([name] if self.is_ready(name) else [])
                elif set(SERVICES[name].get("depends_on", ())) <= ready:
                    with self.log(name).open("w") as log:
                        command = [*SERVICES[name]["entrypoint"], *SERVICES[name]["command"]]
                        self.processes[name] = self.spawn(name, command, stdout=log, stderr=log)
            time.sleep(2)

    def is_ready(self, name):
        code, stays = self.processes[name].poll(), "healthcheck" in SERVICES[name]
        assert code is None or (code == 0 and not stays), self.log(name).read_text()
        return self.healthy(name) if stays else code == 0

    def down(self):
        for process in reversed(self.processes.values()):
            if process.poll() is None:
                family = [leader := psutil.Process(process.pid), *leader.children(recursive=True)]
                process.terminate()
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(10)
                end_processes(family)


@pytest.mark.slow
@pytest.mark.skipif(not postgres.find_binaries(), reason="PostgreSQL is not installed")
def test_the_services_own_commands_take_the_sample_day_to_gold(tmp_path):
    containers = Containers(ROOT, tmp_path)

    def succeed(*command):
        done = containers.execute("scheduler", *command)
        assert done.returncode == 0, done.stderr
        return done

    try:
        containers.up()
        succeed("python", "-c", LOAD_SAMPLE)
        assert "Following http" in succeed("lakehouse", "backfill", "--from=2026-10-10", "--to=2026-10-10").stderr
        revenue = "SELECT SUM(total_gross_revenue) AS total FROM offvia_gold.fact_daily_flight_revenue"
        assert json.loads(succeed("lakehouse", "query", revenue, "--format=json").stdout) == [{"total": "1930"}]
        assert (tmp_path / "data/secrets/admin").read_text() in containers.log("api-server").read_text()
        assert list(tmp_path.glob("data/services/*.json")) == [], "a command started a service of its own"
    finally:
        containers.down()
    assert [name for name in SERVICES if name != "prepare" and containers.healthy(name)] == []
