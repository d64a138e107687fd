"""Makes the warehouse fit the project. It looks at everything first, and is safe to interrupt and to repeat."""

from dataclasses import dataclass
from operator import itemgetter

from lakehouse.errors import InputError
from lakehouse.pipeline.bronze.seeds import stage_private_seeds
from lakehouse.pipeline.silver.erasable import erasables_of
from lakehouse.provision import Change, erasures, origins
from lakehouse.provision.migrations import MIGRATIONS, migrate
from lakehouse.provision.refill import fill_new_columns, pause_gold, refill_lost
from lakehouse.provision.remarks import tables_left_over, unpruned_tables
from lakehouse.provision.row_access import access_changes
from lakehouse.provision.signed import signing_refusals
from lakehouse.provision.stored_columns import StoredColumns
from lakehouse.provision.tables import (
    LiveTables,
    live_tables,
    table_changes,
    table_refusals,
    tables_of_former_keys,
)
from lakehouse.provision.tags import require_tags
from lakehouse.provision.views import view_changes
from lakehouse.schema.structure import structure_of
from lakehouse.schema.tables import SCHEMA_VERSION, Table, ledger_table
from lakehouse.warehouse import Row, Statement, Warehouse
from lakehouse.warehouse.external_tables import require_external_tables

# A change is told in the past tense, and begins with one of these words.
_TO_DO = {"created": "create", "added": "add", "updated": "update", "migrated": "migrate"}
_TO_DO |= {"renamed": "rename", "widened": "widen", "dropped": "drop"}


@dataclass(frozen=True)
class Setup:
    changes: list[str]
    warnings: list[str]


@dataclass(frozen=True)
class Plan:
    found: LiveTables  # Without those that are to be replaced.
    replaced: list[Table]
    state: Row | None
    columns: StoredColumns
    of_ledgers: list[Change]
    of_others: list[Change]
    warnings: list[str]

    @property
    def changes(self) -> list[str]:
        """Such as "add fee to shop_silver.stg_bags"."""
        told = [description for description, _ in (*self.of_ledgers, *self.of_others)]
        told += [str(each) for each in MIGRATIONS if self.state and each.version > self.state["schema_version"]]
        told += self.columns.changes
        return [f"{_TO_DO.get(verb, verb)} {rest}" for verb, rest in (text.split(" ", 1) for text in told)]


def plan(warehouse: Warehouse) -> Plan:
    """It only reads, and refuses as setup would."""
    project = warehouse.project
    require_tags(project)
    warnings = require_external_tables(warehouse)
    found = live_tables(warehouse)
    state = _read_state(warehouse) if found[ledger_table(project, "state")] else None
    replaced = tables_of_former_keys(project, found)
    found |= dict.fromkeys(replaced)
    columns = StoredColumns(project, found, (state or {}).get("stored_columns") or [])
    of_orders = erasures.refusals(warehouse, state) if state and found[ledger_table(project, "erasures")] else ()
    closes = found[ledger_table(project, "closes")]
    of_closes = signing_refusals(warehouse, found) if closes and closes.num_rows else ()
    noted = origins.noted_in(state) if found[ledger_table(project, "accounting")] else {}
    refusals = [*columns.refusals(warehouse)] or [
        *of_orders,
        *of_closes,
        *origins.refusals(warehouse, noted, columns),
        *origins.renamed_sources(warehouse, noted, columns),
        *(origins.unknown_changes(warehouse, state, columns) if state else ()),
    ]
    if refusals := refusals or [*table_refusals(warehouse, found)]:
        raise InputError("\n".join([*refusals, "Nothing was changed."]))
    of_ledgers, of_others = table_changes(warehouse, found, replaced)
    of_others += [*access_changes(warehouse), *view_changes(warehouse)]
    warnings += [*unpruned_tables(warehouse, found), *tables_left_over(warehouse, found)]
    return Plan(found, replaced, state, columns, of_ledgers, of_others, warnings)


def set_up(warehouse: Warehouse) -> Setup:
    project, planned = warehouse.project, plan(warehouse)
    found, state, columns = planned.found, planned.state, planned.columns

    done = _make(planned.of_ledgers)
    is_upgrade = bool(state and state["schema_version"] < SCHEMA_VERSION)
    added = [table for table, live in found.items() if is_upgrade and table.is_ledger and not live]
    has_other_structure = not state or state.get("structure") != structure_of(project)
    if state and has_other_structure:
        warehouse.ask("provision/note_structure.sql", is_finished=False)
    if state:
        _run(warehouse, pause_gold(project, found, added))
        _run(warehouse, columns.remember())
    if state and not is_upgrade:
        _run(warehouse, fill_new_columns(project, found))
    done += _make(planned.of_others)
    if done or not state:
        warehouse.ask("provision/record_setup.sql", changes=done)
    if state and is_upgrade:
        done += migrate(warehouse, state["schema_version"])
        state = _read_state(warehouse)
    _run(warehouse, origins.follow(project, origins.noted_in(state)))
    if _run(warehouse, columns.follow()) and state:
        done += columns.changes
        state = _read_state(warehouse)
    lost = refill_lost(warehouse, found, found if all(found.values()) else live_tables(warehouse), added)
    lost = [name for name in lost if name not in (table.short_id for table in planned.replaced)]
    if has_other_structure:  # Before the erasures are tried, since a person may have to repeat one.
        warehouse.ask("provision/note_structure.sql", is_finished=True)
    if not state or state.get("erased_subjects") != 0 or erasables_of(project):
        erasures.require_erasures(warehouse)
    stage_private_seeds(warehouse)
    done += [f"found {name} lost or emptied: the next run makes up for it" for name in lost]
    return Setup(done, planned.warnings)


def _run(warehouse: Warehouse, statement: Statement | None) -> bool:
    if statement:
        warehouse.run(statement)
    return bool(statement)


def _make(changes: list[Change]) -> list[str]:
    for _, make in changes:
        make()
    return [description for description, _ in changes]


def upgrade(warehouse: Warehouse) -> None:
    """For a writer that no setup comes before, since a transaction refuses the ledgers of an earlier release."""
    if (state := _read_state(warehouse)) and state["schema_version"] < SCHEMA_VERSION:
        set_up(warehouse)


def notice_losses(warehouse: Warehouse) -> None:
    """For a writer of silver that no setup comes before, since its rows would hide that a table was emptied."""
    upgrade(warehouse)
    if (state := _read_state(warehouse)) and state.get("structure") != structure_of(warehouse.project):
        raise InputError("The tables were set up for other contracts than these. Run `lakehouse setup`.")
    found = live_tables(warehouse)
    if all(found.values()):  # Only setup may create a table.
        refill_lost(warehouse, found, found)


def _read_state(warehouse: Warehouse) -> Row | None:
    state = max(warehouse.read_ledger("state"), key=itemgetter("schema_version"), default=None)
    if state and state["schema_version"] > SCHEMA_VERSION:
        raise InputError(
            f"{warehouse.project.names.dataset('ops')} has schema version {state['schema_version']}, and this "
            f"release of lakehouse knows only {SCHEMA_VERSION}. Upgrade lakehouse. Nothing was changed."
        )
    return state
