"""Publish: moves a build's audited candidates into gold, all of them or none."""

import re

from lakehouse.errors import LakehouseError
from lakehouse.pipeline import Run
from lakehouse.pipeline.gold.candidates import candidate
from lakehouse.pipeline.gold.verdicts import RECONCILES_CHECK
from lakehouse.plan import plan_of
from lakehouse.project import Project
from lakehouse.schema import tables
from lakehouse.warehouse import Statement, render


def publish(project: Project, run: Run) -> Statement:
    prefix = run.candidates or ""
    if not re.fullmatch(r"[a-z0-9_]+", prefix):
        raise LakehouseError("No candidates passed their audit in this run. Clear the task that builds them.")
    why, plan = project.settings.why, plan_of(project)
    computed = {name: tables.computed_table(project, gold) for name, gold in project.gold.items()}
    return render(
        project,
        "pipeline/gold/publish.sql",
        {"run_id": run.id, "prefix": prefix, "gold_rules": plan.gold_rules}
        | {"added": why and why.added, "causes": why and list(why.changed)},
        plan=plan,
        tables=tables,
        computed=computed,
        written=[
            *computed.values(),
            *(tables.gold_table(project, each) for each in project.gold.values() if each.signed),
        ],
        candidate=lambda model: f"`{candidate(project, prefix, model)}`",
        reconciles_check=RECONCILES_CHECK,
        why=why,
    )
