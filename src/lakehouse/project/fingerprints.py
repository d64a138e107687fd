"""Hashes of a project's rules. The ledgers keep them, so a change to how they are made needs a migration."""

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from types import MappingProxyType
from typing import Any

from lakehouse.project.checks import BUILT_IN_VALUES
from lakehouse.project.contracts import Contract, Entity, Reference, Source
from lakehouse.project.loading import Project
from lakehouse.project.read_options import OF_VALUES
from lakehouse.project.sql_text import respelled, without_comments
from lakehouse.project.text_file import read_text

# Raise it when a built-in check comes to find other rows. Every date is then judged again.
BUILT_IN_REVISION = 2
# Changing these keys of a contract changes no row.
_NOT_RULES = {"description", "owner", "sensitivity", "term", "cluster_by", "read"}
_NOT_RULES |= {"fresh_within_hours", "retention_days", "fields", "was", "header", "incremental"}
# These keys may spell a column's name, but do not refer to it.
_DATA = {"one_of", "named", "table", "nulls"}
_ONLY_OF_STATE: dict[str, Any] = {"select": None, "dates_using": None, "follows": {}, "updated_at": None}
# By contract, the former name of each renamed column.
Renames = Mapping[str, Mapping[str, str]]
_NO_RENAMES: Renames = MappingProxyType({})


def code_of(path: Path) -> str:
    """A file's text without comments, and with one space wherever there was any."""
    text = read_text(path, path.name)
    return without_comments(text) if path.suffix == ".sql" else text


@cache
def silver_rules(project: Project) -> str:
    """All that decides what the records and the quarantine hold."""
    return _hash(project, [*source_rules(project).values()])


def source_rules(project: Project, renames: Renames = _NO_RENAMES) -> dict[str, str]:
    """For each source, all that decides what becomes of a delivery. With `renames`, what that was before them."""
    found = {}
    for name, source in project.sources.items():
        entity = project.entities[source.feeds]
        # Only then does `ties` decide which delivery is stored.
        ties = entity.ties if entity.ties == "last_delivery" and source.duplicate_on else None
        of_records = entity.model_copy(update=_ONLY_OF_STATE | {"columns": entity.given, "ties": ties})
        members = [] if source.select else [each for each in entity.delivered if source.is_member(each)]
        # A payload's member, or a column of someone else's table, is found by its name. Another may have other values.
        by_name = [(entity.name, each) for each in members]
        by_name += [(name, each) for each, column in source.columns.items() if source.table and not column.named]
        reads_others = any(column in renames.get(contract, ()) for contract, column in by_name)
        found[name] = hash_of_silver(project, [source, of_records], _NO_RENAMES if reads_others else renames, code_of)
        if fallbacks := {each: entity.columns[each].was for each in members if entity.columns[each].was}:
            found[name] = _hash(project, [found[name], repr(fallbacks)])
    return found


def source_entries(project: Project) -> list[str]:
    """Each source with its rules, for a query to compare with `accounting`."""
    return [f"{name} {rules}" for name, rules in source_rules(project).items()]


def entity_rules(project: Project, renames: Renames = _NO_RENAMES) -> dict[str, str]:
    """For each entity with a table, all that decides what becomes of its records, as `state` notes it."""
    found = {}
    for name, entity in project.entities.items():
        if entity.table:
            of_state = entity.model_copy(update={"dates_using": None, "rules": {}})
            sources = [source.name for source in project.sources_of(entity)]
            # `doubts` shows only the other columns of a key.
            hidden = [str(place) for place, column in enumerate(entity.key) if entity.columns[column].level]
            own = hash_of_silver(project, [of_state], renames, code_of)
            found[name] = f"{name} {_hash(project, [own, *sources, *hidden])}"
    return found


def hash_of_silver(
    project: Project,
    contracts: Sequence[Contract],
    renames: Renames,
    text_of: Callable[[Path], str],
    more_files: Iterable[str] = (),
) -> str:
    selects = [*(name for contract in contracts if (name := getattr(contract, "select", None))), *more_files]
    of_all = {new: old for each in renames.values() for new, old in each.items()}
    rules = [
        _rules_of(contract, {**renames.get(getattr(contract, "feeds", ""), {}), **renames.get(contract.name, {})})
        for contract in contracts
    ]
    return _hash(project, [*rules, *(_respelled(text_of(project.sql_path(name)), of_all) for name in selects)])


def gold_rules(project: Project, compiled: Iterable[str], planned: str) -> str:
    """`compiled` has each model and check of the project, with its name, and `planned` what was proved of it."""
    # Not the text of a built-in check, which a release may tidy without changing what it finds.
    built_in = " ".join([str(BUILT_IN_REVISION), *BUILT_IN_VALUES])
    policies = [f"{check.name} {check.policy}" for check in project.checks.values()]
    contracts: list[Entity | Reference] = [*project.entities.values(), *project.references.values()]
    declared = [f"{c.name} {code_of(project.sql_path(c.dates_using))}" for c in contracts if c.dates_using]
    code = [without_comments(sql) for sql in compiled]
    return _hash(project, [built_in, *policies, *map(_rules_of, project.gold.values()), *declared, *code, planned])


def checkout_of(project: Project) -> str:
    return hashlib.sha256(bytes(project.root.resolve())).hexdigest()[:16]


def _rules_of(contract: Contract, renames: Mapping[str, str] = MappingProxyType({})) -> str:
    # Defaults are left out, so that a key that a later release adds changes no fingerprint.
    rules = contract.model_dump(exclude_defaults=True, exclude=_NOT_RULES)
    for name, column in rules["columns"].items():
        for key in _NOT_RULES:
            column.pop(key, None)
        if name in renames and column.get("named") == renames[name]:
            del column["named"]
    if isinstance(contract, Source) and contract.cast:
        rules |= contract.read.model_dump(exclude_defaults=True, include=OF_VALUES)
    return repr(_respelled(rules, renames))


def _respelled(value: Any, words: Mapping[str, str], *, has_keys: bool = True) -> Any:
    """With these words replaced, at any depth. Of the keys, only columns' names are: one may be called `type`."""
    if isinstance(value, str):
        return respelled(value, words)
    if isinstance(value, dict) and not has_keys:
        return {words.get(name, name): _respelled(column, words) for name, column in value.items()}
    if isinstance(value, dict):
        return {
            key: item if key in _DATA else _respelled(item, words, has_keys=key != "columns")
            for key, item in value.items()
        }
    return [_respelled(item, words) for item in value] if isinstance(value, list) else value


def _hash(project: Project, texts: list[str]) -> str:
    whole = "\0".join(texts)
    used = sorted((name, value) for name, value in project.values.items() if name in whole)
    return hashlib.sha256(f"{whole}{used}".encode()).hexdigest()[:16]
