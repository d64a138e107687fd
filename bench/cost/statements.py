"""The SQL that each kind of run sends, ready for analysis."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from lakehouse.develop.catalog import EXAMPLE_PREFIX, statements_of
from lakehouse.develop.engine_check import analyzer_with_candidates
from lakehouse.develop.models import script_of
from lakehouse.pipeline import Run, Window
from lakehouse.pipeline.gold.judge import one_check
from lakehouse.pipeline.silver.accept import append
from lakehouse.pipeline.silver.merge import Work, merge
from lakehouse.plan import plan_of
from lakehouse.planner.models import in_order
from lakehouse.project import Project
from lakehouse.schema.tables import bronze_table, current_table, tables_of
from lakehouse.typecheck import Analyzer
from lakehouse.typecheck.tree import Node
from lakehouse.warehouse import Statement
from lakehouse.warehouse.expressions import names, same

QUESTIONS = ("bronze_ready", "silver_ready", "known_tables", "begin_build", "audit")
COMMANDS = {
    "status": ("stops", "tables_behind", "lost_days", "dates", "sources", "missing_windows", "accounting", "findings"),
    "why": ("dates", "publications", "changed_lines", "waivers"),
    "trace": ("records_bookings", "deliveries_raw_booking_events", "current_row_bookings", "published_lines"),
    "quarantine list": ("quarantine_reasons", "quarantine_list"),
}
# The conditions of branches for a backfill, a doubt, a loss, a change of rules and a failed check.
_RARE = "WHERE _lh_is_stored AND|_ops.doubts|gold_rules IS DISTINCT|NOT _lh_is_new AND|outcome = 'FAILED'"
# A reconciliation finds no difference.
_NOT_TAKEN = {"reconcile": f"{_RARE}|FROM _lh_changed_"}
# A day brings new rates, and changes no other reference.
_CHANGED_DAILY = "ref_fx_rates"
_AROUND = ("seed", "record_bronze", "merge_work", "record_silver", "judge", "publish")


@dataclass(frozen=True)
class Scripts:
    analyzer: Analyzer
    partitioned: Mapping[str, str]
    by_name: Mapping[str, Statement]

    def usual_trees(self, reach: str) -> dict[str, list[Node]]:
        """Without the branches that such a run does not take."""
        branch = re.compile(rf"(?ms)^(( *)IF EXISTS [^\n]*(?:{_NOT_TAKEN.get(reach, _RARE)}).*? THEN\n).*?^\2END IF;")

        return {
            name: _trees(self.analyzer, branch.sub(r"\1END IF;", script.sql), tuple(script.parameter_types.items()))
            for name, script in self.by_name.items()
        }


@cache
def _trees(analyzer: Analyzer, sql: str, parameters: tuple[tuple[str, str], ...]) -> list[Node]:
    return analyzer.trees_of(sql, dict(parameters))


def daily(project: Project, idle: Collection[str] = ()) -> Scripts:
    """The `idle` sources bring no row."""
    day, scripts = project.settings.start_date, _of_run(project, ["plan", *_AROUND])
    run, days = Run("day", Window.of_days(day, day)), {name: [day] for name in project.sources if name not in idle}
    steps = {
        "accept": append(project, days, run, run.window.end),
        "merge": merge(project, run, Work([*project.entities, _CHANGED_DAILY])),
    }
    return replace(scripts, by_name={**scripts.by_name, **steps})


def full(project: Project, idle: Collection[str] = ()) -> Scripts:
    """A reconciliation or a full refresh."""
    rereads = [f"reread_{name}" for name in project.sources if name not in idle]
    return _of_run(project, ["mark_stale", "full_plan", *rereads, "full_merge", *_AROUND])


def of_commands(project: Project) -> dict[str, Scripts]:
    known, (scripts, _) = statements_of(project), _models(project)
    return {
        command: replace(scripts, by_name={name: known[f"operate.{name}"]() for name in names})
        for command, names in COMMANDS.items()
    }


def _of_run(project: Project, steps: Iterable[str]) -> Scripts:
    known, (scripts, models) = statements_of(project), _models(project)
    found = {name: known[name]() for name in (*steps, *QUESTIONS)}
    return replace(scripts, by_name=found | models)


@cache
def _models(project: Project) -> tuple[Scripts, dict[str, Statement]]:
    analyzer, actions = analyzer_with_candidates(project), plan_of(project).actions
    partitioned = {table.id: table.partition_by for table in tables_of(project) if table.partition_by}
    models = {f"dataform {action.name}": Statement(script_of(action, EXAMPLE_PREFIX)) for action in actions}
    return Scripts(analyzer, partitioned, {}), models


def of_peer(project: Project, graph: Mapping[str, Any], peer: str) -> Scripts:
    """A day's work, from Dataform's graph of the SELECTs that both peers run. Views are written out in place."""
    ours, _ = _models(project)
    analyzer, partitioned, views, scripts = ours.analyzer.with_tables({}), dict(ours.partitioned), {}, {}

    def whole(sql: str) -> str:
        return re.sub(r"`([\w.]+)`", lambda name: views.get(name[1], name[0]), sql)

    for name, action in in_order(graph).items():
        query = whole(action["query"])
        if action.get("type") == "view":
            views[name] = f"(\n{query}\n)"
            continue
        analyzer.add_table(name, columns := analyzer.columns_of(query))
        if by := action.get("bigquery", {}).get("partitionBy"):
            partitioned[name] = re.findall(r"\w+", by)[-1]
        if action.get("type") == "incremental":
            query = ";\n".join(_increment(name, action, whole(action["incrementalQuery"]), list(columns), peer))
        scripts[name] = Statement(query)
    return Scripts(analyzer, partitioned, scripts)


def of_merging_peer(project: Project) -> Scripts:
    """The cheapest that an incremental project can be, if all its gold is whole and no entity has a SELECT.

    It merges the lookback's rows straight into current state, tests the keys, and runs the same checks and models.
    This project's tables stand in for its own.
    """
    ours, models = _models(project)
    scripts = {name: one_check(project, check) for name, check in project.checks.items() if not check.is_built_in}
    for entity in project.entities.values():
        [source], key, table = project.sources_of(entity), names(entity.key), current_table(project, entity)
        updates = ", ".join(f"{name} = built.{name}" for name in entity.delivered)
        scripts[entity.name] = Statement(
            f"MERGE {table} AS stored USING (SELECT {names(entity.delivered)} FROM {bronze_table(project, source)} "
            f"WHERE {source.arrival_column} >= '{project.settings.start_date}') AS built "
            f"ON {same(entity.key, 'stored', 'built')} WHEN MATCHED THEN UPDATE SET {updates} "
            f"WHEN NOT MATCHED THEN INSERT ({names(entity.delivered)}) VALUES ({names(entity.delivered)});\n"
            f"SELECT {key} FROM {table} GROUP BY {key} HAVING COUNT(*) > 1"
        )
    return replace(ours, by_name=scripts | models)


def _increment(table: str, action: Mapping[str, Any], query: str, columns: list[str], peer: str) -> Iterator[str]:
    if keys := action.get("uniqueKey"):
        updates = ", ".join(f"{column} = built.{column}" for column in columns)
        yield (
            f"MERGE `{table}` AS stored USING ({query}) AS built ON stored.{keys[0]} = built.{keys[0]} "
            f"WHEN MATCHED THEN UPDATE SET {updates} WHEN NOT MATCHED THEN INSERT ROW"
        )
        return
    yield from action["incrementalPreOps"]
    if peer == "dbt":  # A batch goes through a temporary table.
        yield f"CREATE TEMP TABLE batches AS {query}"
        query = "SELECT * FROM batches"
    yield f"INSERT INTO `{table}` {query}"
