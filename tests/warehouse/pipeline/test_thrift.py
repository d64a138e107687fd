"""Work that a run spares itself, since BigQuery would bill it."""

from datetime import UTC, datetime, timedelta

import pytest

from lakehouse.pipeline import EARLIEST, Mode, Run, Window
from lakehouse.pipeline.bronze.seeds import seed
from lakehouse.pipeline.silver import planning
from lakehouse.project import Project
from tests.support.blank import SALES, Blank, write_blank
from tests.support.lake import day
from tests.support.rows import booking, cancel, event, flight


def test_only_a_seed_that_has_changed_begins_a_transaction(lake):
    def statements():
        (job := lake.warehouse.start(seed(lake.project))).result()
        return job.num_child_jobs or 0

    assert statements() == 0
    lake.sql("DELETE FROM {ops}.seeds WHERE TRUE")
    assert statements() > 0


def test_a_date_keeps_one_pass_of_each_check(lake):
    lake.insert(flight("F", day(20), "2026-10-10 01:00"))
    for arrived in (10, 11, 12):
        lake.insert(booking(f"B{arrived}", "2026-10-10 09:00", f"{day(arrived)} 09:00", flight_id="F"))
        lake.run(arrived)
    passes = (
        "SELECT COUNT(*) FROM {ops}.verdicts WHERE business_date IS NOT NULL AND outcome = 'PASSED' GROUP BY check_name"
    )
    assert set(lake.tuples(passes)) == {(1,)}


def statements_of(lake, action):
    """Those that BigQuery runs as jobs of their own, one after another."""
    began = datetime.now(UTC)
    action()
    return sum(job.num_child_jobs or 1 for job in lake.client.list_jobs(min_creation_time=began))


def test_each_step_sends_no_more_statements_than_it_did(lake):
    lake.insert(flight("F", day(20), "10 01:00"), booking("A"))
    lake.run(10)
    rows = [flight("G", day(21), "11 01:00"), booking("B", "11 09:00"), event("C", "11 09:00"), cancel("A", "11 10:00")]
    lake.insert(*rows)
    steps = {
        "accept": lambda: lake.accept(11),
        "merge": lambda: lake.step("merge"),
        "judge": lambda: lake.step("judge"),
    }
    of_a_day = {name: statements_of(lake, step) for name, step in steps.items()}
    prefix = lake.build()
    of_a_day["publish"] = statements_of(lake, lambda: lake.publish(prefix))
    assert of_a_day == {"accept": 20, "merge": 18, "judge": 13, "publish": 20}
    assert statements_of(lake, lambda: lake.run(11)) == 6

    lake.insert(booking("D", "12 09:00"))
    assert statements_of(lake, lambda: lake.silver(12)) == 26, "the other sources and entities add none"


class Counted:
    """Answers a plan's one question."""

    def __init__(self, project, rows_a_day):
        self.project, self.rows = project, rows_a_day

    def run(self, _):
        counts = {"source_table": "raw_sales", "bronze_rows": self.rows, "counted_rows": 0, "read_at": EARLIEST}
        counts |= {"work": "reread", "is_outdated": False}
        return [counts | {"arrival_date": day(1) - timedelta(days=back)} for back in range(1000, 0, -1)]


@pytest.mark.parametrize(("rows_a_day", "steps"), [(10**3, 1), (10**6, 10), (10**8, 10)])
def test_a_reconciliation_has_about_ten_steps_at_any_size_which_share_out_the_days(tmp_path, rows_a_day, steps):
    run = Run("test", Window(EARLIEST, Window.of_days(day(1), day(1)).end), Mode.RECONCILE)
    planned = planning.plan(Counted(Project(write_blank(tmp_path, SALES)), rows_a_day), run)
    days = [each for step in planned for each in step.days["raw_sales"]]
    assert (len(planned), len(days), len(set(days))) == (steps, 1000, 1000)


def test_the_steps_of_a_reconciliation_may_come_in_any_order(tmp_path, shared_home):
    root = write_blank(tmp_path, SALES)
    with (root / "include/lakehouse.yaml").open("a") as settings:
        settings.write("backfill_step_rows: 1\n")
    lake = Blank(root, shared_home).set_up()
    arrivals = ["NULL", *(f"TIMESTAMP '2026-10-0{number}'" for number in (1, 2, 3))]
    values = ", ".join(f"('A', DATE '2026-10-01', 5, {arrival})" for arrival in arrivals)
    lake.sql(f"INSERT {{bronze}}.raw_sales (sale_id, sold_on, amount, loaded_at) VALUES {values}")
    run = Run("test", Window(EARLIEST, Window.of_days(day(3), day(3)).end), Mode.RECONCILE)
    for counted, step in enumerate(reversed(planning.plan(lake.warehouse, run)), 1):
        lake.warehouse.run(step.statement(lake.project, run))
        assert lake.accounting()[0] == counted
    assert lake.accounting() == (4, 1, 2, 1)
