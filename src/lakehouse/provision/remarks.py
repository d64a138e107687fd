"""What setup warns of, and leaves as it is."""

from collections.abc import Iterator

from lakehouse.project import Layer
from lakehouse.provision.alterations import Alterations
from lakehouse.provision.remedies import copy_advice, statements
from lakehouse.provision.tables import LiveTables, fetch
from lakehouse.schema.tables import external_table, ledger_table
from lakehouse.warehouse import Warehouse
from lakehouse.warehouse.scans import whole_scan

_WITH_CONTRACTS: tuple[Layer, ...] = ("bronze", "silver", "quarantine", "gold", "ops")


def unpruned_tables(warehouse: Warehouse, found: LiveTables) -> Iterator[str]:
    """Of the pipeline's own: one that a producer made, or whose contract has named another column since."""
    project = warehouse.project
    for table, live in found.items():
        if not (live and table.partition_by):
            continue
        alterations = Alterations(table, live)
        if (alterations.partitioned_by or "").lower() != table.partition_by.lower():
            is_borrowed = table.layer == "bronze" and project.environment.bronze_from
            advice = "" if is_borrowed else f"\n{copy_advice(project, alterations)}"
            yield f'{table.id} is not partitioned by "{table.partition_by}", so {whole_scan(live)}{advice}'


def tables_left_over(warehouse: Warehouse, found: LiveTables) -> Iterator[str]:
    """Those that setup has known, that no contract has any more, and that are still there."""
    project = warehouse.project
    if not found[ledger_table(project, "tables")]:
        return
    in_use = {table.id for table in found} | {
        external_table(project, each).id for each in project.read_in_place.values()
    }
    owned = [layer for layer in _WITH_CONTRACTS if layer != "bronze" or not project.environment.bronze_from]
    known = sorted({row["table_id"].partition(".") for row in warehouse.read_ledger("tables")})
    ids = [f"{project.names.dataset(layer)}.{name}" for layer, _, name in known if layer in owned]
    for left in (each for each in ids if each not in in_use and fetch(warehouse, each)):
        advice = statements(project, "drop", table=f"`{left}`")
        yield f"{left} is in no contract any more, and is not kept up to date. To drop it, with its rows:\n{advice}"
