"""Judge runs every check on every pending date. A gate then shows the verdicts of one."""

import json
from dataclasses import dataclass
from typing import Any

from lakehouse.pipeline.silver.reports import reports_of
from lakehouse.plan import plan_of
from lakehouse.project import Check, Entity, Project, entity_rules, source_entries
from lakehouse.project.checks import ABOUT_SOURCES, BY_PENDING_DATES
from lakehouse.project.fingerprints import checkout_of
from lakehouse.release import running_release
from lakehouse.schema.tables import Table, current_table, ledger_table, sensitive_names, tables_of
from lakehouse.warehouse import Statement, render
from lakehouse.warehouse.expressions import as_json, on_dates, quoted

# In one statement. BigQuery refuses a query that is too complex, but bills each statement for what it reads.
MOST_CHECKS = 20


@dataclass(frozen=True)
class KeyedTable:
    """A table of current state, as checks/silver_keys.sql sees it."""

    entity: Entity
    table: Table
    public_key: list[str]

    @property
    def row_key(self) -> str:
        return as_json(self.public_key) if self.public_key else "''"

    @property
    def required(self) -> list[str]:
        return [name for name in self.entity.required if name not in self.entity.erasable]

    @property
    def day(self) -> str:
        return quoted(self.entity.date) if self.entity.date else "CAST(NULL AS DATE)"

    @property
    def is_pending(self) -> str:
        return on_dates(self.entity.date, "pending_dates") if self.entity.date else "TRUE"


def judge(project: Project) -> Statement:
    plan = plan_of(project)
    own_whole = [name for name, check in plan.checks.items() if check.is_whole]
    built_in = [name for name, check in project.checks.items() if check.is_built_in]
    whole = [*own_whole, *(name for name in built_in if name not in BY_PENDING_DATES)]
    scopes = [json.dumps(entry) for entry in plan.scopes.items()]
    return render(
        project,
        "pipeline/gold/judge.sql",
        {"gold_rules": plan.gold_rules, "checkout": checkout_of(project), "scopes": scopes, **rules_of_silver(project)},
        plan=plan,
        whole_checks=whole,
        dated_checks=[name for name in project.checks if name not in whole],
        # Their rows name only sources and days, so no erasure needs to reach them.
        impersonal_checks=[name for name in built_in if name in ABOUT_SOURCES],
        # Asking first whether anything has changed would run the project's own whole checks twice.
        can_end_early=not (own_whole or plan.on_the_clock),
        most_checks=MOST_CHECKS,
        built_whole=[table for table, built in plan.tables(project).items() if built.how == "whole"],
        is_release=bool(running_release()),
        verdicts=ledger_table(project, "verdicts"),
        detail=_redacted(project, "detail"),
        **for_built_in_checks(project),
    )


def roll_back(project: Project) -> Statement:
    """Lets the judge take this project's rules, though later ones have replaced them."""
    return render(project, "pipeline/gold/roll_back.sql", {"gold_rules": plan_of(project).gold_rules})


def one_check(project: Project, check: Check) -> Statement:
    context = for_built_in_checks(project) | {"check": check, "plan": plan_of(project)}
    return render(project, "pipeline/gold/one_check.sql", rules_of_silver(project), **context)


def gate(project: Project, check: Check) -> Statement:
    """For a check operator, which takes no query parameter."""
    return render(project, "pipeline/gold/gate.sql", check=check)


def verdicts(project: Project, check: Check) -> Statement:
    return render(project, "pipeline/gold/verdicts.sql", check=check)


def rules_of_silver(project: Project) -> dict[str, list[str]]:
    """The parameters of checks/refresh_finished.sql."""
    return {"source_rules": source_entries(project), "entity_rules": [*entity_rules(project).values()]}


def for_built_in_checks(project: Project) -> dict[str, Any]:
    sensitive = sensitive_names(project)
    return {
        "keyed_tables": [
            KeyedTable(entity, current_table(project, entity), [name for name in entity.key if name not in sensitive])
            for entity in project.entities.values()
            if entity.table
        ],
        "awaited_reports": [reports for reports in reports_of(project) if reports.files.complete],
    }


def _redacted(project: Project, text: str) -> str:
    """JSON text without the values of restricted columns, should a check return any."""
    fields = {leaf.rpartition(".")[2] for t in tables_of(project) for column in t.columns for leaf in column.levels}
    if not (names := "|".join(sorted({name.lower() for name in (*sensitive_names(project), *fields)}))):
        return text
    value = r""""(?:[^"\\]|\\.)*"|[^,}[{]+"""
    return rf"""REGEXP_REPLACE({text}, r'(?i)"({names})":(?:{value})', r'"\1":"restricted"')"""
