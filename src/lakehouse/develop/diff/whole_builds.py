"""The tables that the working tree would build whole, and that the environment does not."""

from collections.abc import Iterator

from lakehouse.plan import plan_of
from lakehouse.provision.tables import live_tables
from lakehouse.schema.tables import ledger_table
from lakehouse.warehouse import Row, Warehouse


def turning_whole(live: Warehouse) -> Iterator[Row]:
    """The estimate is the present size of all that a table reads. BigQuery bills only the columns that are used."""
    project, found = live.project, live_tables(live)
    sizes = {
        table.name: own.num_bytes or 0 for table, own in found.items() if own and table.layer in ("silver", "gold")
    }
    state = next(iter(live.read_ledger("state")), {}) if found[ledger_table(project, "state")] else {}
    # A warehouse that no plan has built yet knows only its tables without a date, and its rollups.
    assumed = [name for name, gold in project.gold.items() if name in sizes and (gold.rollup or not gold.date)]
    before = state.get("built_whole") or ([] if state.get("marked_by") else assumed)
    plan = plan_of(project)
    for table, built in plan.tables(project).items():
        if built.how == "whole" and table not in before:
            is_rollup = table in plan.gold_of_kind("rollup")
            read = [name for (_, name), made in plan.edges if made == ("gold", table)] if is_rollup else built.inputs
            yield {"table": table, "bytes_a_build": sum(sizes.get(name, 0) for name in read), "because": built.because}
