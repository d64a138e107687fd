"""A ledger never outlives the table that it describes: one that was lost is filled again before gold goes on."""

import json
from collections.abc import Collection, Mapping

from google.cloud import bigquery

from lakehouse.project import Entity, Gold, Project
from lakehouse.provision.tables import LiveTables, lacking
from lakehouse.schema import tables
from lakehouse.schema.tables import Table
from lakehouse.warehouse import Row, Statement, Warehouse, render

# The ledgers without which silver could be wrong. The others are histories, or are worked out again anyway.
NEEDED_LEDGERS = {"accounting", "dates", "doubts", "files", "resolutions", "state"}


def refill_lost(warehouse: Warehouse, before: LiveTables, now: LiveTables, added: Collection[Table] = ()) -> list[str]:
    """Takes the tables as setup found them and as it left them. Returns the names of those that were lost.

    `added` are the ledgers that an upgrade has brought.
    """
    live = {table: found for table, found in now.items() if found}
    empty = {table.name for table, found in before.items() if table.layer == "ops" and found and not found.num_rows}
    known = {row["table_id"]: row for row in warehouse.run(known_tables(warehouse.project, empty))}
    if known:
        lost = [table for table, found in live.items() if _is_lost(table, found, known.get(_id(table)))]
        if "state" in empty:  # Setup has given it a new row already.
            lost.append(tables.ledger_table(warehouse.project, "state"))
    else:  # The ledger of tables is itself new or lost. A first setup has nothing to fill.
        is_first = not any(found for table, found in before.items() if table.layer != "bronze")
        lost = [table for table in live if not (before[table] or is_first)]
    # A table that has left the project falls behind, and must count as lost when it comes back.
    has_other_tables = {name for name, entry in known.items() if entry["created_at"]} != {*map(_id, live)}
    if lost or has_other_tables:
        # A table that setup has never seen held nothing from which silver or gold was computed.
        missed = [table for table in lost if _id(table) in known or not (known or table in added)]
        warehouse.run(refill(warehouse.project, lost, live, missed))
    return [table.short_id for table in lost if _id(table) in known]


def known_tables(project: Project, empty: Collection[str]) -> Statement:
    return render(project, "provision/known_tables.sql", empty=empty, tables=tables)


def pause_gold(project: Project, found: LiveTables, added: Collection[Table] = ()) -> Statement | None:
    """Keeps gold from reading a table that is about to be created empty."""
    absent = [table for table, live in found.items() if not live and table not in added]
    return render(project, "provision/before_changes.sql") if _pauses(project, absent) else None


def fill_new_columns(project: Project, found: LiveTables) -> Statement | None:
    """Before they are added. One that was dropped and is back is empty, though the rules are as they were."""

    def gains(contract: Entity | Gold, *own: Table) -> bool:
        paths = (path for table in own if (live := found[table]) for path in lacking(table, live))
        return any(path.partition(".")[0] in contract.columns for path in paths)

    entities = project.entities.values()
    of_records = [
        e for e in entities if gains(e, tables.records_table(project, e), tables.quarantine_table(project, e))
    ]
    outdated = {
        "sources": [source.name for entity in of_records for source in project.sources_of(entity)],
        "entities": [entity.name for entity in entities if gains(entity, *tables.silver_tables_of(project, entity))],
        "has_gold": any(gains(gold, *tables.gold_tables_of(project, gold)) for gold in project.gold.values()),
    }
    return render(project, "provision/new_columns.sql", None, **outdated) if any(outdated.values()) else None


def refill(
    project: Project, lost: Collection[Table], live: Mapping[Table, bigquery.Table], missed: Collection[Table]
) -> Statement:
    created = [json.dumps([_id(table), str(found.created)]) for table, found in live.items()]
    empty = [table for table in lost if table not in live or not live[table].num_rows]
    lost_gold = [gold for gold in project.gold.values() if {*tables.gold_tables_of(project, gold)} & {*lost}]
    return render(
        project,
        "provision/refill.sql",
        {
            "created": created,
            "emptied": [table.name for table in empty if table.layer != "bronze" and not table.is_ledger],
        },
        lost=lost,
        lost_ledgers={table.name for table in lost if table.layer == "ops"},
        pauses=_pauses(project, missed),
        tables=tables,
        lost_gold=lost_gold,
    )


def _pauses(project: Project, lost: Collection[Table]) -> bool:
    needed = NEEDED_LEDGERS | {tables.touched_table(project, entity).name for entity in project.entities.values()}
    return any(
        table.layer in ("silver", "quarantine") or (table.layer == "ops" and table.name in needed) for table in lost
    )


def _is_lost(table: Table, live: bigquery.Table, entry: Row | None) -> bool:
    if entry and not entry["created_at"] and table.layer == "bronze" and live.num_rows:
        return False  # It is back in the project, and is computed from nothing that could have moved on.
    if not entry or entry["created_at"] != live.created:
        return True
    return bool(entry["has_rows"] and not live.num_rows and not live.streaming_buffer)


def _id(table: Table) -> str:
    return f"{table.layer}.{table.name}"
