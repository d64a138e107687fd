"""Sends a project's statements straight to the emulator, in the DAGs' order, without the cost of Airflow."""

import json
import shutil
import uuid
from dataclasses import replace
from datetime import date
from functools import partial

from google.auth.credentials import AnonymousCredentials
from google.cloud import bigquery

from lakehouse.develop import models
from lakehouse.local import services
from lakehouse.operate import incidents
from lakehouse.pipeline import Mode, Run, Window
from lakehouse.pipeline.gold.build import build
from lakehouse.pipeline.silver import planning
from lakehouse.pipeline.steps import steps_of
from lakehouse.plan import plan_of
from lakehouse.project import Project
from lakehouse.provision.setup import set_up
from lakehouse.schema.structure import structure_of
from lakehouse.schema.tables import tables_of
from lakehouse.warehouse import Statement, Warehouse


def edit(path, old, new):
    text = path.read_text()
    assert old in text, f"{path} does not contain {old!r}"
    path.write_text(text.replace(old, new))


def day(text):
    """A date, or a day of October 2026."""
    return (
        text if isinstance(text, date) else date(2026, 10, text) if isinstance(text, int) else date.fromisoformat(text)
    )


def client_of(home):
    endpoint = {"api_endpoint": services.start_warehouse(home)[services.WAREHOUSE_VARIABLE]}
    return bigquery.Client("local", credentials=AnonymousCredentials(), client_options=endpoint)


class Lake:
    def __init__(self, root, home):
        self.root, self.home, self.project = root, home, Project(root)
        self.client = client_of(home)
        self.warehouse = Warehouse(self.project, self.client)

    def edited(self, file, old, new):
        """The same warehouse under a changed project."""
        edit(self.root / file, old, new)
        return type(self)(self.root, self.home)

    def variant(self, folder, file, old, new):
        """The same warehouse, under an edited copy of the project."""
        root = shutil.copytree(self.root, folder / "project", dirs_exist_ok=True)
        edit(root / file, old, new)
        return type(self)(root, self.home)

    def set_up(self):
        set_up(self.warehouse)
        self.step("seed")
        return self

    def reset(self):
        tables = [table for table in tables_of(self.project) if table.name not in ("state", "migrations", "tables")]
        self.sql(
            "".join(f"DELETE FROM {table} WHERE TRUE;" for table in tables)
            + "UPDATE {ops}.state SET merged_by = NULL, refilling = FALSE, gold_rules = NULL, "
            "former_gold_rules = NULL, checkout = NULL, erased_subjects = 0, "
            f"structure = '{structure_of(self.project)}' WHERE TRUE"
        )
        self.step("seed")
        return self

    def sql(self, text):
        """`{silver}.stg_flights` stands for this project's table."""
        for layer in ("bronze", "silver", "quarantine", "gold", "ops", "candidates"):
            text = text.replace(f"{{{layer}}}", self.project.names.dataset(layer))
        return self.warehouse.run(Statement(text))

    def tuples(self, text):
        return sorted((tuple(row.values()) for row in self.sql(text)), key=repr)

    def insert(self, *rows):
        """Each row is a bronze table's name and a dictionary."""
        for table in dict.fromkeys(name for name, _ in rows):
            values = [json.loads(json.dumps(row, default=str)) for name, row in rows if name == table]
            live = self.client.get_table(f"{self.project.names.dataset('bronze')}.{table}")
            config = bigquery.LoadJobConfig(schema=live.schema)
            self.client.load_table_from_json(values, live, job_config=config).result()

    def step(self, name, run=None):
        return self.warehouse.run(steps_of(self.project)[name](self.warehouse, run or Run("test")))

    def accept(self, first, last=None, sources=None):
        window = first if isinstance(first, Window) else Window.of_days(day(first), day(last or first))
        run = Run("test", window)
        for source in sources or ():
            self.step(f"accept_{source}", run)
        for step in [] if sources else planning.plan(self.warehouse, run):
            self.warehouse.run(step.statement(self.project, run))
        return run

    def silver(self, first, last=None, sources=None):
        run = self.accept(first, last, sources)
        self.step("merge", run)
        self.step("record_silver", run)

    def gold(self):
        self.step("judge")
        if self.warehouse.ask("pipeline/gold/cleared_dates.sql")[0]["cleared"]:
            self.publish(self.build())

    def run(self, first, last=None, sources=None):
        self.silver(first, last, sources)
        self.gold()

    def read_all(self, *, refresh=False, stop_after=None):
        """Silver's part of a reconciliation or a full refresh. `stop_after` interrupts it after that many steps."""
        run = Run(uuid.uuid4().hex, mode=Mode.REFRESH if refresh else Mode.RECONCILE)
        self.step("mark_stale", run)
        run = planning.whole_history(self.warehouse, run)
        planned = planning.plan(self.warehouse, run)
        for step in planned[:stop_after]:
            self.warehouse.run(step.statement(self.project, run))
        if stop_after is None:
            self.step("merge", run)
        return planned

    def build(self, prefix=None):
        """Builds and audits. The verdicts that failed are then in `failed`."""
        prefix = prefix or f"c{uuid.uuid4().hex[:8]}"
        self.failed = build(self.warehouse, plan_of(self.project), partial(self.invoke, prefix), prefix)
        return prefix

    def invoke(self, prefix, only_published):
        return models.invoke(self.warehouse, plan_of(self.project), prefix, only_published)

    def publish(self, prefix):
        self.step("publish", replace(Run("test"), candidates=prefix))

    def alerts(self):
        """Those that have not been sent yet."""
        sent = []
        incidents.after_judging(self.warehouse, {"webhook": sent.append})
        return sent

    def status(self):
        rows = self.sql("SELECT * FROM {gold}.publication_status")
        return {str(row["business_date"]): (row["status"], row["reason"]) for row in rows}

    def table_status(self):
        """By table, then by the day of the month, which is None for a whole table."""
        found = {}
        for name, date_, *status in self.tuples("SELECT * EXCEPT (published_at) FROM {gold}.table_status"):
            found.setdefault(name, {})[date_ and date_.day] = tuple(status)
        return found

    def not_current(self):
        """Each table that has another status, with the days on which it has."""
        days = {
            name: [each for each, (status, _) in own.items() if status != "CURRENT"]
            for name, own in self.table_status().items()
        }
        return {name: sorted(own) for name, own in days.items() if own}

    def contents(self, *layers):
        """Every row of these layers, for comparing before and after."""
        tables = [table for table in tables_of(self.project) if table.layer in layers]
        return {f"{table.layer}.{table.name}": self.tuples(f"SELECT * FROM {table}") for table in tables}
