"""Edits of a user's SQL, at the places that ZetaSQL's parser gives."""

from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple

from lakehouse.project import Project
from lakehouse.typecheck.errors import Fault
from lakehouse.typecheck.frontend import parse
from lakehouse.typecheck.query import Query
from lakehouse.typecheck.tree import Node, path_of
from lakehouse.warehouse import render


class Edit(NamedTuple):
    start: int
    end: int
    text: str

    @classmethod
    def of(cls, node: Node, text: str) -> "Edit":
        return cls(node.start, node.parse_location_range.end, text)


def edited(sql: str, edits: Iterable[Edit], start: int = 0, end: int | None = None) -> str:
    """The part from `start` to `end`, which count bytes as the edits do."""
    source, pieces = sql.encode()[:end], []
    for edit in sorted(edit for edit in edits if start <= edit.start and edit.end <= len(source)):
        pieces += [source[start : edit.start].decode(), edit.text]
        start = edit.end
    return "".join([*pieces, source[start:].decode()])


def fragment(project: Project, name: str, /, **context: Any) -> str:
    return render(project, f"planner/fragments/{name}.sql", **context).sql.strip()


def parsed(sql: str) -> list[Node]:
    try:
        return parse(sql)
    except Fault as fault:
        raise fault.in_script(sql.encode()) from None


def identifiers_in(sql: str) -> set[str]:
    """In lower case."""
    return {each.id_string.lower() for statement in parsed(sql) for each in statement.find("ASTIdentifier")}


def table_mentions(statements: Iterable[Node]) -> Iterator[Node]:
    """Each name in a FROM clause. It may be a table's, a WITH query's or an array's."""
    return (each for statement in statements for each in statement.find("ASTTablePathExpression") if each.path_expr)


def table_named(mention: Node) -> str:
    return ".".join(path_of(mention.path_expr))


def tables_read(query: Query) -> list[tuple[int, int, str]]:
    """Where the text names each permanent table, and its id."""
    return [
        (offset + scan.start, offset + scan.parse_location_range.end, scan.table.name)
        for statement, offset in zip(query.statements, query.offsets, strict=True)
        for scan in statement.find("ResolvedTableScan")
        if "." in scan.table.name
    ]


def aliases_needed(statements: list[Node], prefix: str) -> Iterator[Edit]:
    """A query may say `sales.amount`, though that table is read as a candidate or through a subquery."""
    paths = [path_of(path) for statement in statements for path in statement.find("ASTPathExpression")]
    stars = [path_of(star.expr) for each in statements for star in each.find("ASTDotStar", "ASTDotStarWithModifiers")]
    qualifiers = {path[0].lower() for path in (*(path for path in paths if len(path) > 1), *filter(None, stars))}
    for mention in table_mentions(statements):
        dataset, _, name = table_named(mention).rpartition(".")
        name, end = name.removeprefix(f"{prefix}_"), mention.path_expr.parse_location_range.end
        if "." in dataset and not mention.alias and name.lower() in qualifiers:
            yield Edit(end, end, f" AS `{name}`")


def plain_names(sql: str, statements: list[Node], prefix: str) -> Iterator[Edit]:
    """A string may hold a model's name, as `'${name()}'` does. With the prefix, it would differ in each build."""
    for literal in (each for statement in statements for each in statement.find("ASTStringLiteral")):
        if f"{prefix}_" in (text := literal.text(sql.encode())):
            yield Edit.of(literal, text.replace(f"{prefix}_", ""))


def own_filters(statements: list[Node], variables: Collection[str], batch: str = "") -> Iterator[Edit]:
    """Makes each of the user's filters by the dates of a run let every date pass. The proof then adds its own."""
    for test in (each for statement in statements for each in statement.find("ASTInExpression") if not each.is_not):
        arrays = test.unnest_expr.each("expressions") if test.unnest_expr else []
        is_variable = len(arrays) == 1 and names_variable(arrays[0].expression, variables)
        if is_variable or (test.query and lists_dates(test.query, batch)):
            yield Edit(test.in_location.start, test.parse_location_range.end, "IS NOT NULL")


def names_variable(expression: Node, variables: Collection[str]) -> bool:
    return ".".join(path_of(expression)).lower() in variables


def lists_dates(query: Node, batch: str) -> bool:
    """Whether it is `SELECT business_date FROM batch`, and nothing more."""
    select = query.query_expr
    clauses = [child for child in (*query.children(), *select.children()) if child is not select]
    if {clause.kind for clause in clauses} != {"ASTSelectList", "ASTFromClause"}:
        return False
    columns, table = select.select_list.columns, select.from_clause.table_expression
    is_date = len(columns) == 1 and path_of(columns[0].expression)[-1:] == ("business_date",)
    return is_date and bool(table.path_expr) and table_named(table) == batch
