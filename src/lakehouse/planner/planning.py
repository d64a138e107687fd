"""Puts the plan together."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

from lakehouse.errors import refuse
from lakehouse.plan import BATCH, EntityPlan, GoldPlan, Plan, Route
from lakehouse.planner import holds
from lakehouse.planner.by_date import ByDate
from lakehouse.planner.checks import ReadCheck, check_plan, suspects_of, tables_concerned
from lakehouse.planner.dimensions import dimension_problems
from lakehouse.planner.entities import entity_plans
from lakehouse.planner.gold import GoldPlanner
from lakehouse.planner.inputs import hop_of, inputs_of, short_name
from lakehouse.planner.models import Model
from lakehouse.planner.scopes import Scopes
from lakehouse.project import Entity, Gold, Project, gold_rules
from lakehouse.project.checks import FOR_COMPLETE_DAYS
from lakehouse.schema.lineage import Edge, Node, edges_of_contracts
from lakehouse.schema.tables import current_table, tables_of
from lakehouse.typecheck.query import Query


@dataclass(frozen=True)
class ProjectSql:
    """A project's own SQL, type-checked. Each mapping is by name."""

    selects: Mapping[str, Query]
    models: Mapping[str, Model]
    checks: Mapping[str, ReadCheck]
    views: Mapping[str, Query]


def make_plan(project: Project, sql: ProjectSql, source: str, warnings: list[str]) -> Plan:
    planned, gold = entity_plans(project, sql.selects), GoldPlanner(project, sql.models)
    entities = {name: each.plan for name, each in planned.items()}
    refuse([*_not_incremental(project, entities, gold.plans), *dimension_problems(project, sql.models)])
    look_ups = {name: each.look_ups for name, each in planned.items()}
    spread = partial(holds.spread, project, look_ups=look_ups)
    dated = holds.dated_rows(project, inputs_of(project))
    own_dates = [Route(hops=(hop_of(each.table, (), each.matching),)) for each in dated]
    proved = [*gold.tables.values(), *gold.assertions.values()]
    audited = [suspect for each in proved for suspect in holds.rows_of(each)]
    proved += [check.outcome for check in sql.checks.values() if isinstance(check.outcome, ByDate)]
    # A built-in check of the ledgers has no rows in silver. Those of an entity's keys are that entity's rows.
    of_keys = {"ties_settled": [e for e in project.entities.values() if not e.ties]}
    of_keys["values_known"] = [entity for entity in project.entities.values() if entity.format == "debezium"]
    suspects = {name: suspects_of(project, check) for name, check in sql.checks.items()}
    suspects |= {name: dated for name in FOR_COMPLETE_DAYS if name not in suspects}
    for name, own in of_keys.items():
        suspects.setdefault(name, holds.dated_rows(project, (current_table(project, e).id for e in own if e.table)))
    holding = [name for name, check in project.checks.items() if check.policy in ("hold", "wait") and name in suspects]
    scopes = Scopes(project, entities, gold.plans)
    of_checks = {name: scopes.of_tables(tables_concerned(check)) for name, check in sql.checks.items()}
    of_checks |= {name: scopes.with_readers(check.tables) for name, check in project.checks.items() if check.tables}
    refuse(scopes.problems(of_checks))
    of_audits = {name: scopes.of_tables(tables) for name, tables in gold.asserted.items()}
    of_audits = {name: scopes.with_readers([*own, *gold.gold_read_by(name)]) for name, own in of_audits.items()}
    of_audits |= {name: scopes.with_readers([name]) for name in project.gold}
    written = [f"{model.type} {name} {model.query.sql}" for name, model in sql.models.items()]
    written += [f"check {name} {check.query.sql}" for name, check in sql.checks.items()]
    routes = _distinct([*own_dates, *(route for each in proved for route in each.routes)])
    kinds = [plan.kind for plan in gold.plans.values()]
    return Plan(
        source=source,
        gold_rules=gold_rules(project, written, repr([routes, kinds, of_checks, of_audits])),
        entities=entities,
        gold=gold.plans,
        checks={name: check_plan(project, check) for name, check in sql.checks.items()},
        routes=routes,
        date_sources=_distinct([*own_dates, *(route for each in proved for route in each.date_sources)]),
        scopes=scopes.of_built_in_checks() | of_checks,
        audit_scopes=of_audits,
        holds={
            name: found for name in holding if (found := holds.by_table(partial(spread, suspects[name]), gold.tables))
        },
        audit_holds=spread(audited, gold=gold.tables.values()),
        actions=gold.actions.all(),
        lines=gold.lines,
        edges=sorted(set(_edges(project, sql))),
        descriptions={
            name: text
            for name, model in sorted(sql.models.items())
            if name != BATCH and (text := model.compiled.get("actionDescriptor", {}).get("description"))
        },
        warnings=warnings,
    )


def _distinct(routes: Iterable[Route]) -> list[Route]:
    """A table that reaches every date needs no other route, but one that finds new dates."""
    found = list(dict.fromkeys(routes))
    reaching_all = {route.table for route in found if route.reaches_all}
    return [route for route in found if len(route.hops) == 1 or route.table not in reaching_all]


def _not_incremental(
    project: Project, entities: Mapping[str, EntityPlan], gold: Mapping[str, GoldPlan]
) -> Iterator[str]:
    whole: list[tuple[Entity | Gold, str]] = [
        (project.entities[name], plan.because) for name, plan in entities.items() if plan.is_whole
    ]
    whole_gold = [(project.gold[name], plan.because) for name, plan in gold.items() if plan.kind != "by date"]
    for contract, because in (*whole, *whole_gold):
        if contract.incremental:
            yield f"{contract.file}: says `incremental: true`, but it would be built whole.\n  {because}."


def _edges(project: Project, sql: ProjectSql) -> Iterator[Edge]:
    yield from edges_of_contracts(project)
    nodes: dict[str, Node] = {table.id: (table.layer, table.name) for table in tables_of(project)}
    models = [model for model in sql.models.values() if model.type != "assertion" and model.name != BATCH]
    nodes |= {model.table: ("gold" if model.name in project.gold else "candidates", model.name) for model in models}
    made = [(nodes[model.table], model.query) for model in models]
    made += [(("silver", str(project.entities[name].table)), query) for name, query in sql.selects.items()]
    made += [(("reporting", name), query) for name, query in sql.views.items()]
    for node, query in made:
        yield from ((nodes.get(table, ("gold", short_name(table))), node) for table in query.tables)
