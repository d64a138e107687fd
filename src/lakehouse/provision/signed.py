"""A closed date stays closed until someone reopens it, whatever becomes of its table's contract."""

from collections.abc import Iterator

from lakehouse.project import Gold
from lakehouse.provision.tables import LiveTables
from lakehouse.schema.tables import closed_table, ledger_table
from lakehouse.warehouse import Warehouse


def signing_refusals(warehouse: Warehouse, found: LiveTables) -> Iterator[str]:
    project = warehouse.project
    known = warehouse.read_ledger("tables") if found[ledger_table(project, "tables")] else []
    at_last_setup = {row["table_id"] for row in known if row["created_at"]}
    newly_signed = [
        gold
        for gold in project.gold.values()
        if gold.signed and f"ops.{closed_table(project, gold).name}" not in at_last_setup
    ]
    for row in warehouse.ask("pipeline/gold/closed_tables.sql"):
        name, date, through = row["table_name"], row["date_column"], row["closed_through"]
        if name in project.gold and not _is_signed_by(project.gold[name], date):
            yield (
                f"{project.gold[name].file}: it is closed through {through}, so it must keep "
                f"`signed: true` and `date: {date}`. Or, with those in place, `reopen` its first month."
            )
        elif name not in project.gold and f"gold.{name}" in at_last_setup and newly_signed:
            yield (
                f"{newly_signed[0].file}: if this is {name} under another name, it would restate what is closed "
                f"through {through}. Keep the old name or, under it, `reopen` it first. If it is not, remove {name} in "
                f"one deploy and sign {newly_signed[0].name} in the next."
            )


def _is_signed_by(gold: Gold, date: str) -> bool:
    names = (gold.date, *gold.columns[gold.date].was) if gold.signed and gold.date else ()
    return date.lower() in map(str.lower, names)
