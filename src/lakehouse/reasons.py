"""Why a delivery can be rejected: what its entity's contract implies, and the rules that it states."""

import re
from collections import defaultdict
from dataclasses import dataclass

from lakehouse.config.contracts import Entity, Source


@dataclass(frozen=True)
class NullValue:
    """A column is NULL after parsing. `present` tells unreadable text from an absent value."""

    column: str
    present: bool = False
    rule = None


@dataclass(frozen=True)
class BrokenRule:
    """A rule is not TRUE. It stays silent about a column that already has a reason of its own."""

    rule: str
    unless_null: list[str]
    unless_unreadable: list[str]


def reasons_of(source: Source, entity: Entity) -> dict[str, list[NullValue | BrokenRule]]:
    reasons: dict[str, list[NullValue | BrokenRule]] = defaultdict(list)
    required = [name for name in entity.required if name in entity.given]
    reasons["MISSING_ARRIVAL_TIME"].append(NullValue("arrived_at"))
    for name in required:
        reasons[f"MISSING_{name.upper()}"].append(NullValue(name))
    for name in source.cast:
        reasons[entity.columns[name].invalid or f"INVALID_{name.upper()}"].append(NullValue(name, present=True))
    for reason, rule in entity.rules.items():
        words = set(re.findall(r"\w+", re.sub(r"""'[^']*'|"[^"]*\"""", "", rule).lower()))
        unless_null = [name for name in (*required, "arrived_at") if name in words]
        reasons[reason].append(BrokenRule(rule, unless_null, [name for name in source.cast if name in words]))
    return dict(sorted(reasons.items()))
