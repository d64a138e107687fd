"""What BigQuery would bill, from the real statements and measured column sizes. docs/performance.md has the method."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any

from bench.contenders import PROJECT
from bench.cost import statements, workloads
from bench.cost.estimate import Estimate, Reach, Size
from bench.cost.statements import Scripts
from bench.cost.workloads import BILLING
from lakehouse.pipeline.silver.planning import USUAL_STEPS

YEAR = 365
EVENTS = 10**6
STAGES = ("accept", "merge", "judge", "dataform", "publish")


def price(sizes: Mapping[str, Size], peer_graph: Mapping[str, Any]) -> dict[str, Any]:
    """Bytes, for a million events a day unless a name says otherwise."""
    idle = {name for name in PROJECT.sources if not sizes[f"{PROJECT.names.dataset('bronze')}.{name}"].rows}
    daily = {"lakehouse": statements.daily(PROJECT, idle)}
    daily |= {name: statements.of_peer(PROJECT, peer_graph, name) for name in ("dataform", "dbt")}
    full = statements.full(PROJECT, idle)
    partitioned = daily["dbt"].partitioned

    workload = workloads.offvia({name: size.rows for name, size in sizes.items()})

    def estimate(reach: Reach, years: int = 1, events: int = EVENTS) -> Estimate:
        return Estimate(workload, sizes, partitioned, events, years * YEAR, reach)

    def total(scripts: Scripts, reach: Reach, years: int = 1, events: int = EVENTS) -> float:
        return _total(scripts, estimate(reach, years, events))

    def reads_of_all(reach: Reach, years: int, events: int) -> float:
        return total(full, reach, years, events) / estimate(reach, years, events).all_tables()

    scales = {"1 million a day, 1 year": (1, EVENTS), "100 million a day, 3 years": (3, 100 * EVENTS)}
    return {
        "day": {name: [total(scripts, "day", years) for years in (1, 2, 3)] for name, scripts in daily.items()},
        "stages": _stages(daily["lakehouse"], estimate("day")),
        "reconcile": {name: reads_of_all("reconcile", *scale) for name, scale in scales.items()},
        "commands": {
            "a reconciliation": total(full, "reconcile"),
            "a full refresh that changes every row": total(full, "refresh"),
            **{f"`{name}`": total(scripts, "command") for name, scripts in statements.of_commands(PROJECT).items()},
        },
    }


def price_billing(sizes: Mapping[str, Size]) -> dict[str, Any]:
    """The same for a day of the billing example, beside one peer."""
    workload = workloads.billing({name: size.rows for name, size in sizes.items()})
    daily = {"lakehouse": statements.daily(BILLING), "peer": statements.of_merging_peer(BILLING)}

    def estimate(years: int) -> Estimate:
        return Estimate(workload, sizes, daily["lakehouse"].partitioned, EVENTS, years * YEAR, "day")

    return {
        "day": {name: [_total(scripts, estimate(years)) for years in (1, 2, 3)] for name, scripts in daily.items()},
        "stages": _stages(daily["lakehouse"], estimate(1)),
    }


def _total(scripts: Scripts, estimate: Estimate) -> float:
    return sum(kinds.total() for kinds in _stages(scripts, estimate).values())


def _stages(scripts: Scripts, estimate: Estimate) -> dict[str, Counter[str]]:
    found: dict[str, Counter[str]] = defaultdict(Counter)
    for name, trees in scripts.usual_trees(estimate.reach).items():
        step = re.sub("^(plan|reread)", "accept", name.removeprefix("full_"))
        stage = next(filter(step.startswith, STAGES), "other")
        # Each step searches history. A source's rows are read once among its steps.
        source = name.partition("reread_")[2]
        searches = 1 + round(USUAL_STEPS * estimate.share(source)) if source else 1
        for kind, size in (billed for tree in trees for billed in estimate.billed(tree, name, searches)):
            found[stage][kind] += size
    return found
