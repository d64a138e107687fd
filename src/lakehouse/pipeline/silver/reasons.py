"""Why a delivery can be rejected: what its entity's contract implies, and the rules that it states."""

from collections import defaultdict

from lakehouse.project import Entity, Source
from lakehouse.project.computed import with_inputs
from lakehouse.project.formats import CHANGES
from lakehouse.project.sql_text import words_of
from lakehouse.warehouse.expressions import TOMORROW, as_json, literal, quoted

# The record would be valid under the present rules, but someone has resolved or dismissed it.
DECIDED_EARLIER = "DECIDED_EARLIER"

HALF_CHARACTER = "\ufffd"
# Debezium's, for a large value that an update did not change.
PLACEHOLDER = "__debezium_unavailable_value"
UNKNOWN_EVENT = "UNKNOWN_EVENT"

ARRIVAL_REASONS = {
    "MISSING_ARRIVAL_TIME": "`arrived_at` IS NULL",
    "FUTURE_ARRIVAL_TIME": f"DATE(`arrived_at`) > {TOMORROW}",
}


def has_text(column: str) -> str:
    """The flag that tells text that could not be cast from an absent value."""
    return f"`_lh_has_{column}`"


def missing_reason(column: str) -> str:
    return f"MISSING_{column.upper()}"


def invalid_reason(entity: Entity, column: str) -> str:
    return entity.columns[column].invalid or f"INVALID_{column.upper()}"


def placeholders_of(entity: Entity) -> dict[str, str]:
    """For each column that can have a placeholder, the condition under which it has."""
    texts = {"STRING": "LOWER({})", "BYTES": "SAFE_CONVERT_BYTES_TO_STRING({})", "JSON": "JSON_VALUE({})"}
    return {
        name: f"IFNULL({texts[column.type].format(quoted(name))} = '{PLACEHOLDER}', FALSE)"
        for name, column in entity.delivered.items()
        if entity.format == "debezium" and column.type in texts and name not in entity.key
    }


def reasons_of(source: Source, entity: Entity) -> dict[str, str]:
    """Each reason, and the condition on a parsed delivery under which it applies."""
    reasons: dict[str, list[str]] = defaultdict(list)
    required = [name for name in entity.required if name in entity.given]
    unreadable = {name: f"`{name}` IS NULL AND {has_text(name)}" for name in source.cast}

    for reason, condition in ARRIVAL_REASONS.items():
        reasons[reason].append(condition)
    if entity.format:
        reasons[UNKNOWN_EVENT].append(f"_lh_change NOT IN {CHANGES} OR _lh_change != 'none' AND _lh_changed_at IS NULL")
    for name in required:
        no_text = f" AND NOT {has_text(name)}" if name in source.cast else ""
        reasons[missing_reason(name)].append(f"{_unless_deleted(entity, name)}`{name}` IS NULL{no_text}")
    for name in source.cast:
        reasons[invalid_reason(entity, name)].append(_unless_deleted(entity, name) + unreadable[name])
    for name, column in entity.given.items():
        if column.one_of:
            is_other = f"`{name}` NOT IN ({', '.join(map(literal, column.one_of))})"
            reasons[invalid_reason(entity, name)].append(_unless_deleted(entity, name) + is_other)
    if source.json_in:
        broken = f"STRPOS({as_json(list(entity.given))}, '{HALF_CHARACTER}') > 0"
        reasons["BROKEN_CHARACTER"].append(f"delivery._lh_is_mended AND {broken}")
    for reason, rule in entity.rules.items():
        # A rule stays silent about a column that has a reason of its own.
        words = words_of(rule)
        guards = [f"NOT ({unreadable[name]})" for name in source.cast if name.lower() in words]
        guards += [f"`{name}` IS NOT NULL" for name in (*required, "arrived_at") if name.lower() in words]
        # On a line of its own, since it may end with a comment.
        broken = f"NOT IFNULL((\n        {rule}\n      ), FALSE)"
        guards += _sent(entity, [name for name in entity.given if name.lower() in words])
        reasons[reason].append(_unless_deleted(entity) + " AND ".join([*guards, broken]))
    return {reason: " OR ".join(conditions) for reason, conditions in sorted(reasons.items())}


def arrival_reasons(entity: Entity) -> list[str]:
    """Those that may apply to one delivery of a record and not to another."""
    stated = [reason for reason, rule in entity.rules.items() if "arrived_at" in words_of(rule)]
    return [*ARRIVAL_REASONS, *stated]


def _unless_deleted(entity: Entity, column: str | None = None) -> str:
    guards = ["NOT _lh_deletes"] if entity.deleted_when and column not in entity.placing else []
    guards += ["_lh_change IN ('upsert', 'delete')"] if entity.format and not guards else []
    return "".join(f"{guard} AND " for guard in (*guards, *_sent(entity, [column] if column else [])))


def _sent(entity: Entity, columns: list[str]) -> list[str]:
    """A placeholder breaks no rule, and nor does what is computed from one."""
    used = with_inputs(columns, entity.columns)
    return [f"NOT {condition}" for name, condition in placeholders_of(entity).items() if name in used]
