"""Every check, the failing ones first, with its owner and what it said on each day of a month."""

from datetime import date
from typing import Any

from lakehouse.operate import queries, status
from lakehouse.page.charts import days_of, neighbours
from lakehouse.page.sources import latest_arrival
from lakehouse.pipeline.gold.verdicts import KEYS_CHECK, requirement
from lakehouse.plan import plan_of
from lakehouse.project.checks import ABOUT_SOURCES
from lakehouse.warehouse import Warehouse

_WORST_FIRST = ("failed", "waived", "corrected", "passed")


def checks(warehouse: Warehouse, month: date | None) -> dict[str, Any]:
    project = warehouse.project
    days = days_of(month or latest_arrival(status.sources(warehouse).rows))
    audits = [KEYS_CHECK, *(action.name for action in plan_of(project).actions if action.type == "assertion")]
    of_sources = [name for name, check in project.checks.items() if check.is_built_in and name in ABOUT_SOURCES]
    history = warehouse.run(queries.check_history(project, (days[0], days[-1]), of_sources, audits))
    policies = {name: str(check.policy) for name, check in project.checks.items()} | dict.fromkeys(audits, "hold")
    shown = []
    for name, policy in policies.items():
        verdicts = {row["day"]: row for row in history if row["check_name"] == name}
        shown.append(
            {
                "name": name,
                "policy": policy,
                "owner": (project.checks[name].owner if name in project.checks else "") or project.settings.owner,
                "requires": requirement(project, name),
                "is_of_sources": name in of_sources,
                "verdicts": verdicts,
                "elsewhere": sorted(verdicts.keys() - days),
                "rank": min(
                    (_WORST_FIRST.index(row["outcome"]) for row in verdicts.values()), default=len(_WORST_FIRST)
                ),
            }
        )
    return {"checks": sorted(shown, key=lambda check: (check["rank"], check["policy"] == "warn")), **neighbours(days)}
