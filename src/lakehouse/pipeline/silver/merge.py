"""Merge: recomputes the current state of each touched key from all its records, and marks the dates that changed."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from lakehouse.pipeline import Mode, Run
from lakehouse.pipeline.silver.accept import Intake
from lakehouse.pipeline.silver.days import merge_parameters
from lakehouse.pipeline.silver.deliveries import Deliveries
from lakehouse.pipeline.silver.erasure import Erasure
from lakehouse.pipeline.silver.reports import Reports, reports_of
from lakehouse.plan import EntityPlan, Plan, Route, plan_of
from lakehouse.project import Entity, Project, Reference, entity_rules, silver_rules, source_entries
from lakehouse.project.computed import with_inputs
from lakehouse.schema import tables
from lakehouse.schema.tables import Table, bronze_table, records_table, reference_table, touched_table
from lakehouse.warehouse import Statement, Warehouse, render
from lakehouse.warehouse.expressions import cleaned, comparable, quoted

# After the contract's own order_by.
BY_FIRST_ARRIVAL, BY_LAST_ARRIVAL, BY_HASH = "arrived_at DESC", "_lh_last_arrival DESC", "record_id DESC"


@dataclass(frozen=True)
class Work:
    """What a merge has to do. The rest of the project adds no statement to it."""

    # The references that differ from bronze, the entities with touched keys, and the sources whose reports are behind.
    contracts: Collection[str]
    # The entities whose rules have changed, all of whose keys are computed again.
    outdated: Collection[str] = ()
    is_refilling: bool = False

    @classmethod
    def everything(cls, project: Project) -> "Work":
        return cls(project.contracts)

    def __bool__(self) -> bool:
        return bool(self.contracts or self.outdated or self.is_refilling)


@dataclass(frozen=True)
class Copy:
    """A reference, on its way from bronze to silver."""

    contract: Reference
    bronze: Table
    table: Table

    @property
    def cleaned(self) -> list[str]:
        return [f"{cleaned(quoted(name), c.type, c.upper)} AS `{name}`" for name, c in self.contract.given.items()]

    @property
    def order(self) -> str:
        """Picks one of the rows that share a key, the same one each time. What depends on it is held meanwhile."""
        return ", ".join(f"{quoted(column)} IS NULL, {comparable([column])}" for column in self.bronze.columns)


@dataclass(frozen=True)
class Upstream:
    """An entity or a reference that another entity follows."""

    changed: str  # The table that has the keys that changed.
    key: list[str]
    downstream_columns: list[str]


@dataclass(frozen=True)
class CurrentState:
    """An entity that has a table."""

    contract: Entity
    intake: Intake
    table: Table
    history: Table | None
    upstreams: list[Upstream]
    routes: list[Route]
    snapshots: list[Reports]
    takes_all_keys: bool
    is_outdated: bool
    # Whether anything but the winner is read of its records.
    shows_all_records: bool

    @property
    def due_keys(self) -> str:
        """The temporary table of the keys to recompute."""
        return f"_lh_keys_{self.contract.name}"

    @property
    def tracked(self) -> set[str]:
        """The columns whose past values its history shows, or is computed from."""
        return with_inputs(self.contract.history.track if self.contract.history else (), self.contract.columns)

    @property
    def own_records(self) -> str | None:
        """The temporary table of their records, if several statements read them."""
        return (
            f"_lh_records_{self.contract.name}"
            if self.history or self.contract.format or not self.contract.ties
            else None
        )


def record_columns(project: Project, entity: Entity) -> list[str]:
    """Those that an entity's SELECT is given."""
    return [column.name for column in records_table(project, entity).columns if column.name != "record_hash"]


def order_of(entity: Entity) -> list[str]:
    """A key's first record in this order wins."""
    return [*entity.order_by, BY_LAST_ARRIVAL if entity.ties == "last_delivery" else BY_FIRST_ARRIVAL, BY_HASH]


def work_query(project: Project, run: Run) -> Statement:
    parameters = merge_parameters(project, run.given_window) | {"entity_rules": [*entity_rules(project).values()]}
    context = {"copies": _copies(project), "all_reports": reports_of(project), "tables": tables}
    return render(project, "pipeline/silver/merge_work.sql", parameters, **context)


def next_merge(warehouse: Warehouse, run: Run, *, forgotten: str = "") -> Statement:
    """The merge of what is to be done now. `forgotten` is a reference whose lost rows may go."""
    project = warehouse.project
    found = warehouse.run(work_query(project, run))
    contracts, outdated, refilling = (
        {row["name"] for row in found if row["kind"] == kind} for kind in ("changed", "outdated", "refilling")
    )
    contracts |= {name for name, own in plan_of(project).entities.items() if own.reads_clock}
    work = Work(project.contracts if run.is_full else contracts | ({forgotten} - {""}), outdated, bool(refilling))
    return merge(project, run, work, forgotten=forgotten) if work else render(project, "pipeline/silver/no_merge.sql")


def merge(
    project: Project,
    run: Run,
    work: Work,
    *,
    template: str = "pipeline/silver/merge.sql",
    context: Mapping[str, Any] | None = None,
    forgotten: str = "",
    **extra: object,
) -> Statement:
    """A `template` that includes merge_steps.sql takes its own parameters from `extra`, and names from `context`."""
    plan, reports, rules = plan_of(project), reports_of(project), entity_rules(project)
    copies = [copy for copy in _copies(project) if copy.contract.name in work.contracts]
    touched = [entity for entity in project.entities.values() if entity.name in work.contracts]
    # By the name of each table that may change, the table of its changed rows or keys.
    changes = {each.table.name: each.table.changed for each in copies} | {
        r.table.name: r.table.changed for r in reports
    }
    changes |= {records_table(project, entity).name: str(touched_table(project, entity)) for entity in touched}
    states = [*_states(project, plan, run, work, changes)]
    written = [each.table for each in copies] + [each.table for each in reports]
    written += [table for state in states for table in (state.table, state.history) if table]
    routes = [route for route in plan.routes if route.table in changes]
    # A look-up must find the reports as this merge leaves them, and those need the other dates first.
    late = [route for route in routes if reports and (len(route.hops) > 1 or route.table.startswith("reports_"))]
    merged: list[Copy | CurrentState] = [*copies, *states]
    parameters = {
        "gold_rules": plan.gold_rules,
        "silver_rules": silver_rules(project),
        "source_rules": source_entries(project),
        "entity_rules": [*rules.values()],
        "merged_by": [rules[state.contract.name] for state in states if state.takes_all_keys],
        "run_id": run.id,
        # Reading history again opens no new date.
        **merge_parameters(project, None if run.is_full else run.given_window),
    }
    return render(
        project,
        template,
        parameters | extra,
        is_full=run.is_full,
        is_reconciliation=run.mode == Mode.RECONCILE,
        forgotten=forgotten,
        copies=copies,
        states=states,
        all_reports=reports,
        touched=[touched_table(project, entity) for entity in touched],
        order_of=order_of,
        plan=plan,
        record_columns=record_columns,
        early_routes=[route for route in routes if route not in late],
        late_routes=late,
        held_hops=[hop for hop in plan.first_hops_of_holds if hop.table in (table.name for table in written)],
        marking_by_select=[each for each in merged if each.contract.dates_using],
        erases="erased_column" in extra,
        erasures=[Erasure(project, entity) for entity in project.entities.values() if entity.erasable],
        deliveries_of=Deliveries.of,
        tables=tables,
        written=written,
        changes=changes,
        **(context or {}),
    )


def _copies(project: Project) -> list[Copy]:
    return [
        Copy(each, bronze_table(project, each), reference_table(project, each)) for each in project.references.values()
    ]


def _states(project: Project, plan: Plan, run: Run, work: Work, changes: dict[str, str]) -> Iterator[CurrentState]:
    """Those that the work can reach, each after the ones that it reads. Their tables are added to `changes`."""
    read = {table for own in plan.gold.values() for table in own.inputs}
    read |= {table for name, own in plan.entities.items() for table in own.inputs}
    reports = reports_of(project)
    for name, own in plan.entities.items():
        entity = project.entities[name]
        upstreams = [each for other in entity.follows for each in _upstreams(project, entity, own, other, changes)]
        snapshots = [each for each in reports if each.source.is_snapshot and each.source.feeds == name]
        is_outdated = name in work.outdated
        if not (name in work.contracts or is_outdated or upstreams or snapshots or changes.keys() & own.inputs):
            continue
        table = tables.current_table(project, entity)
        history = tables.history_table(project, entity) if entity.history else None
        yield CurrentState(
            entity,
            Intake.of(project, entity, project.sources_of(entity)),
            table,
            history,
            upstreams,
            [route for route in own.routes if route.table in changes],
            snapshots,
            takes_all_keys=run.is_full or is_outdated or own.is_whole or entity.format == "snapshots",
            is_outdated=is_outdated,
            shows_all_records=bool(history) or records_table(project, entity).name in read,
        )
        changes |= {each.name: each.changed for each in (table, history) if each}


def _upstreams(
    project: Project, entity: Entity, own: EntityPlan, name: str, changes: Mapping[str, str]
) -> Iterator[Upstream]:
    if reference := project.references.get(name):
        followed, key = [name], reference.key
    else:
        other = project.entities[name]
        records, *followed = (table.name for table in tables.silver_tables_of(project, other))
        followed, key = followed + [records] * (not other.table or records in own.inputs), other.key
    yield from (Upstream(changes[table], key, entity.follows[name]) for table in followed if table in changes)
