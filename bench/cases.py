"""What is measured. Each run starts from a copy of a stopped emulator's directory."""

import json
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import Any

from google.auth.credentials import AnonymousCredentials
from google.cloud import bigquery

from bench import contents, measure, shop
from bench.contenders import LAKEHOUSE, PROJECT, ROOT, Contender, Dataform, Lakehouse, Work
from bench.cost import price, price_billing
from bench.cost.estimate import Size, measure_tables
from bench.cost.workloads import BILLING
from bench.histories import BACKFILL_START, DAY
from bench.load import load
from bench.scheduled import under_scheduler
from lakehouse.develop.init_project import write_project
from lakehouse.local import airflow, services, supervisor
from lakehouse.local.home import Home

AT_SCALE = ROOT / "bench" / "emulator_at_scale.py"
LAYERS = ("bronze", "silver", "quarantine", "gold", "ops", "candidates")
Sample = dict[str, Any]
INCREMENT = Work("increment", DAY, DAY)
WORK = {
    "rebuild-small": Work("rebuild", date(2012, 9, 1), DAY - timedelta(days=1)),
    "rebuild-large": Work("rebuild", date(2012, 9, 1), DAY - timedelta(days=1)),
    "rebuild-quarter": Work("rebuild", BACKFILL_START, DAY),
    "backfill-quarter": Work("backfill", BACKFILL_START, DAY),
}


@dataclass(frozen=True)
class Session:
    """A contender's services, running."""

    contender: Contender
    variables: dict[str, str]
    client: bigquery.Client

    def timed(self, work: Work) -> Sample:
        return self.timed_command(self.contender.command(work), ROOT, work.kind)

    def timed_command(self, command: list[str], directory: Path, name: str) -> Sample:
        home, began = self.contender.home, datetime.now(UTC)
        emulator, _ = supervisor.find(home, "warehouse")
        figures = measure.run(
            command, self.variables, directory, home.log(f"{self.contender.name}-{name}"), emulator.pid
        )
        return figures | measure.jobs_since(self.client, began)

    def gold(self) -> contents.Gold:
        return contents.gold_of(self.client, PROJECT, self.contender.gold)


class Bench:
    def __init__(self, directory: Path) -> None:
        self.inputs, self.states, self.home = directory / "inputs", directory / "states", Home(directory / "home")
        self.warehouse = self.home.path / "warehouse"

    def has_history(self, contender: Contender, size: str) -> bool:
        return (self.states / f"{contender.name}-{size}").exists()

    def build(self, contender: Contender, case: str) -> Sample:
        """From bronze alone. The first rebuild of a history is kept, with the day's rows added, for the increments."""
        size = case.partition("-")[2]
        keep = size != "quarter" and not self.has_history(contender, size)
        with self.running(contender, self.bronze(size)) as session:
            sample = session.timed(WORK[case]) | {"gold": contents.digests(session.gold())}
            if keep:
                load(session.client, self.inputs / "day", PROJECT.names.dataset("bronze"))
        if keep:
            self.warehouse.rename(self.states / f"{contender.name}-{size}")
        return sample

    def increment(self, contender: Contender, size: str) -> Sample:
        with self.running(contender, self.states / f"{contender.name}-{size}") as session:
            before, sample, after = session.gold(), session.timed(INCREMENT), session.gold()
        return sample | contents.rewrites(before, after) | {"gold": contents.digests(after)}

    def rerun(self, contender: Contender) -> Sample:
        """The day twice, of which the second run is measured."""
        with self.running(contender, self.states / f"{contender.name}-small") as session:
            session.timed(INCREMENT)
            before, sample = contents.everything(session.client, PROJECT), session.timed(INCREMENT)
            changed = contents.differing(before, contents.everything(session.client, PROJECT))
        return sample | {"tables_changed": len(changed)}

    def cost(self, size: str) -> Sample:
        peer = Dataform(self.home)
        with self.running(ours := Lakehouse(self.home), self.states / f"{ours.name}-{size}") as session:
            sizes = measure_tables(session.client, map(PROJECT.names.dataset, LAYERS))
        with self.running(peer, self.states / f"{peer.name}-{size}") as session:
            sizes |= measure_tables(session.client, [peer.gold])
        return price(sizes, peer.graph(INCREMENT)) | {"billing": price_billing(self.billing_sizes())}

    def billing_sizes(self) -> dict[str, Size]:
        shutil.rmtree(root := self.home.path / "billing", ignore_errors=True)
        write_project(root, "billing")
        with self.running(Lakehouse(self.home), None) as session:
            session.timed_command([LAKEHOUSE, "setup"], root, "billing")
            session.client.query_and_wait((ROOT / "bench" / "billing_rows.sql").read_text())
            session.timed_command(
                [LAKEHOUSE, "backfill", "--from", "2026-08-01", "--to", "2026-10-10"], root, "billing"
            )
            return measure_tables(session.client, map(BILLING.names.dataset, LAYERS))

    def scheduled(self, contender: Contender) -> Sample:
        with self.running(contender, self.states / f"{contender.name}-small") as session:
            return under_scheduler(self.home, session.variables)

    def shop_day(self, contender: Contender, events: int) -> Sample:
        shutil.rmtree(root := self.home.path / "shop", ignore_errors=True)
        write_project(root, "shop")
        with self.running(contender, None) as session:
            workload = shop.Shop(contender, session.client, events)
            for first, last in ((shop.FIRST, shop.DAY - timedelta(days=1)), (shop.DAY, shop.DAY)):
                workload.deliver(first, last)
                sample = session.timed_command(workload.command(first, last), root, "shop")
            return sample | workload.history()

    def one_task(self) -> Sample:
        return self._in_airflow(ROOT / "bench" / "floor", "bench/floor/one_task.py")

    def parse(self) -> Sample:
        sample = self._in_airflow(ROOT / "dags", "-m", "bench.parse_dags")
        return sample | json.loads(self.home.log("airflow").read_text().splitlines()[-1])

    def bronze(self, size: str) -> Path:
        """The state after `lakehouse setup` and the load of an input."""
        if not (state := self.states / f"bronze-{size}").exists():
            with self.running(Lakehouse(self.home), None) as session:
                measure.run([LAKEHOUSE, "setup"], session.variables, ROOT, self.home.log("setup"))
                load(session.client, self.inputs / size, bronze := PROJECT.names.dataset("bronze"))
                # BigQuery notes a partition's time of change as it is written, and the emulator when it is asked.
                session.client.query_and_wait(f"SELECT COUNT(*) FROM `{bronze}.INFORMATION_SCHEMA.PARTITIONS`")
            self.states.mkdir(exist_ok=True)
            self.warehouse.rename(state)
        return state

    def _in_airflow(self, dags: Path, *arguments: str) -> Sample:
        database = shutil.copyfile(airflow.migrated_database(), self.home.directory("airflow") / "floor.db")
        variables = airflow.airflow_environment(self.home, dags) | {airflow.DATABASE_VARIABLE: f"sqlite:///{database}"}
        return measure.run([sys.executable, *arguments], variables, ROOT, self.home.log("airflow"))

    @contextmanager
    def running(self, contender: Contender, state: Path | None) -> Iterator[Session]:
        supervisor.stop_all(self.home)
        shutil.rmtree(self.warehouse, ignore_errors=True)
        if state:
            shutil.copytree(state, self.warehouse)
            os.sync()  # Or the copy would still be going to disk during the run.
        os.environ["LAKEHOUSE_EMULATOR_EXTRA"] = str(AT_SCALE)
        try:
            variables = contender.start()
            _, port = supervisor.find(self.home, "warehouse")
            os.environ.update(services.loopback_variables())
            endpoint = {"api_endpoint": f"http://{supervisor.LOOPBACK}:{port}"}
            client = bigquery.Client(services.PROJECT_ID, AnonymousCredentials(), client_options=endpoint)
            client.query_and_wait("SELECT 1")
            yield Session(contender, variables, client)
        finally:
            supervisor.stop_all(self.home)
