"""Moves the engine's aliases and variables out of the way of a project's columns that have the same names.

The engine writes a project's column in backticks and its own names bare, so only bare names change.
"""

from collections import defaultdict
from functools import cache, lru_cache

from lakehouse.project import LINEAGE, Project
from lakehouse.project.columns import ENGINE_PREFIX as PREFIX
from lakehouse.project.columns import RESERVED
from lakehouse.schema.tables import LEDGERS, REPORT, tables_of
from lakehouse.warehouse.tokens import Role, Token, columns_of, parse, queries_in, roles

# Columns that pass between the engine's SQL and a project's SELECT, and that a contract may have too.
_SHARED = ("payload", "closed")


@lru_cache(100)  # A backfill or a test sends each step many times.
def without_clashes(project: Project, sql: str, checks: tuple[str, ...] = ()) -> str:
    """`checks` are queries inside `sql` whose column names people see."""
    script, columns = parse(sql), _columns(project)
    found = [(token, role) for token, role in roles(script) if token.text in columns]
    named: dict[Role, set[str]] = defaultdict(set)
    for token, role in found:
        named[role].add(token.text)
    # A table keeps its name, by which the project's SELECT may read it. Only its alias can hide a column.
    aliases = named[Role.TABLE] | named[Role.TABLE_ALIAS]
    private = (aliases | named[Role.NEW_VALUE]) - _engine_columns(project)
    private -= {name for check in checks for name in columns_of(parse(check))}

    before: dict[int, str] = defaultdict(str)  # What to insert at each position.
    for query in queries_in(script):
        # A result keeps its name. One that travels beside the project's column gets it back at the end.
        results = private & columns_of(query)
        restored = sorted(results & _beside_namesakes(query))
        private -= results.difference(restored)
        if restored:
            hidden = ", ".join(PREFIX + name for name in restored)
            shown = ", ".join(f"{PREFIX}{name} AS {name}" for name in restored)
            before[query[0].start] = f"SELECT * EXCEPT ({hidden}), {shown} FROM (\n"
            before[query[-1].end] = "\n)"

    for token, role in found:
        is_alias = role in (Role.TABLE_ALIAS, Role.QUALIFIER) and token.text in aliases
        if role == Role.UNALIASED and token.text in named[Role.TABLE]:
            before[token.end] = f" AS {PREFIX}{token.text}{before[token.end]}"
        elif is_alias or (role != Role.TABLE and token.text in private):
            before[token.start] = PREFIX
    for at, text in sorted(before.items(), reverse=True):
        sql = sql[:at] + text + sql[at:]
    return sql


def _beside_namesakes(query: list[Token]) -> set[str]:
    """The names that some subquery returns twice: bare, and in backticks."""
    returned = [{*map(str.lower, columns_of(token.inside))} for token, _ in roles(query)]
    return {name for names in returned for name in names if f"`{name}`" in names}


@cache
def _columns(project: Project) -> set[str]:
    kinds = project.sources, project.references, project.entities, project.gold
    stamps = {table.stamp for table in tables_of(project) if table.stamp}
    return {name.lower() for name in stamps.union(*(contract.columns for kind in kinds for contract in kind.values()))}


@cache
def _engine_columns(project: Project) -> set[str]:
    """Names of stored columns, which a bare name may stand for."""
    ledgers = [table for table in tables_of(project) if (LEDGERS / f"{table.name}.yaml").exists()]
    stored = [*REPORT, *(column for table in ledgers if table.layer == "ops" for column in table.columns)]
    return {*_SHARED, *LINEAGE, *RESERVED, *(column.name for column in stored)}
