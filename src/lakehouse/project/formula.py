"""Reads a column's `sql`: which columns it uses, and how to write it so that no value makes it fail.

BigQuery cannot catch the error of a whole expression, so each call and operator is replaced by its SAFE form.
"""

import re
from dataclasses import dataclass
from functools import cache

from sqlglot import Dialect, exp
from sqlglot.errors import ParseError, SqlglotError
from sqlglot.parsers.bigquery import BigQueryParser

from lakehouse.project.model import time_zone
from lakehouse.project.sql_text import must_not_quote_a_value

_BIGQUERY = Dialect.get_or_raise("bigquery")
_VALUE = re.compile(r"""\{\{\s*value\(\s*["'](\w+)["']\s*\)\s*\}\}""")
_CLOCK = (exp.CurrentDate, exp.CurrentDatetime, exp.CurrentTime, exp.CurrentTimestamp)
_REFUSED: dict[tuple[type[exp.Expr], ...], str] = {
    (exp.Query, exp.Window, exp.AggFunc): "can use only this record's columns. Write the entity a `select` instead.",
    (*_CLOCK, exp.Rand, exp.Uuid, exp.SessionUser): "would give another value in each run. Use the record's columns.",
    (exp.BitwiseLeftShift, exp.BitwiseRightShift): "has no form that cannot fail. Multiply or divide instead.",
    (exp.Alias, exp.Star): "is not one value. Write an expression, without AS.",
}
_OPERATORS: dict[type, str] = {
    exp.Add: "SAFE_ADD",
    exp.Sub: "SAFE_SUBTRACT",
    exp.Mul: "SAFE_MULTIPLY",
    exp.Div: "SAFE_DIVIDE",
}
_ZONE_ARGUMENT = dict.fromkeys(("DATE", "DATETIME", "TIME", "TIMESTAMP", "STRING"), 1) | dict.fromkeys(
    ("FORMAT_TIMESTAMP", "PARSE_TIMESTAMP", "TIMESTAMP_TRUNC", "DATETIME_TRUNC", "DATE_TRUNC"), 2
)
# These look like functions, and BigQuery refuses SAFE before them.
_NOT_FUNCTIONS = {"IF", "IFNULL", "NULLIF", "COALESCE", "STRUCT", "WEEK"}


class _VerbatimParser(BigQueryParser):
    """Keeps each call as it is written. sqlglot would otherwise respell functions, formats and JSON paths."""

    FUNCTIONS = {"STRUCT": BigQueryParser.FUNCTIONS["STRUCT"]}  # noqa: RUF012
    FUNCTION_PARSERS = {name: BigQueryParser.FUNCTION_PARSERS[name] for name in ("CAST", "SAFE_CAST", "EXTRACT")}  # noqa: RUF012


@dataclass(frozen=True)
class Formula:
    written: str
    safe: str
    paths: frozenset[str]  # Each column that it reads, with the fields after it, in lower case.
    values: frozenset[str]  # The names of the settings' values that it uses.


@cache
def formula_of(text: str) -> Formula:
    """Raises ValueError if the text is not an expression over one record."""
    sql = _VALUE.sub(r"@value_\1", text)
    must_not_quote_a_value(sql)
    try:
        tokens = _BIGQUERY.tokenize(sql)
        [tree] = BigQueryParser(dialect=_BIGQUERY).parse(tokens, sql)
        [verbatim] = _VerbatimParser(dialect=_BIGQUERY).parse(tokens, sql)
    except (SqlglotError, ValueError, RecursionError) as error:
        near = f' near "{error.errors[0]["highlight"]}"' if isinstance(error, ParseError) and error.errors else ""
        raise ValueError(f"this is not one SQL expression{near}. If it has a comma, put it in quotes.") from None
    if not (isinstance(tree, exp.Condition | exp.Query | exp.Alias) and verbatim):
        raise ValueError("this is not an SQL expression. Write one such as DATE(placed_at).")
    for kinds, why in _REFUSED.items():
        if found := tree.find(*kinds):
            raise ValueError(f"{found.sql(_BIGQUERY):.60} {why}")
    _check_arguments(verbatim)
    paths = (".".join(part.name for part in column.parts).lower() for column in tree.find_all(exp.Column))
    safe = _safe(verbatim).sql(_BIGQUERY, comments=False, normalize_functions=False)
    return Formula(sql, safe, frozenset(paths), frozenset(_VALUE.findall(text)))


def _check_arguments(tree: exp.Expr) -> None:
    # Under SAFE, a misspelt time zone would make every value NULL.
    zones = [node.args["zone"] for node in tree.find_all(exp.AtTimeZone)]
    for call in tree.find_all(exp.Anonymous):
        if (place := _ZONE_ARGUMENT.get(call.name.upper())) is not None:
            zones += call.expressions[place:]
    for zone in zones:
        if zone.is_string and not re.match(r"(UTC)?[-+\d]", zone.name):
            time_zone(zone.name)
    if tree.find(exp.StrToDate, exp.StrToTime):
        raise ValueError("write PARSE_DATE or PARSE_TIMESTAMP in place of a CAST with a FORMAT.")
    if any(call.this.name.upper().startswith("IP") for call in tree.find_all(exp.NetFunc)):
        raise ValueError("the NET.IP functions can fail. Use NET.SAFE_IP_FROM_STRING, or a source's `select`.")
    if any(not like.expression.is_string for like in tree.find_all(exp.Like)):
        raise ValueError("LIKE can fail unless its pattern is a constant. Use STRPOS or REGEXP_CONTAINS.")


def _safe(node: exp.Expr) -> exp.Expr:
    exp.replace_children(node, _safe)
    if name := _OPERATORS.get(type(node)):
        return _call(name, node.this, node.expression)
    if isinstance(node, exp.Neg) and not node.this.is_number:
        return _call("SAFE_NEGATE", node.this)
    if isinstance(node, exp.Cast) and not node.this.is_string:
        return exp.TryCast(**node.args)
    if isinstance(node, exp.Interval) and node.this.is_string and re.fullmatch(r"-?\d+", node.name):
        node.set("this", exp.Literal.number(node.name))  # sqlglot reads the number as text.
    if isinstance(node, exp.AtTimeZone):
        return _call("SAFE.DATETIME", node.this, node.args["zone"])
    if isinstance(node, exp.Bracket) and not node.expressions[0].is_string:
        node.set("safe", True)
        node.set("offset", node.args.get("offset") or 0)
    if isinstance(node, exp.Anonymous) and _takes_prefix(node):
        # The brackets are for sqlglot, which misreads SAFE.SPLIT(text)[0] when the emulator parses it.
        is_subscripted = isinstance(node.parent, exp.Bracket | exp.Dot)
        return exp.Paren(this=exp.SafeFunc(this=node)) if is_subscripted else exp.SafeFunc(this=node)
    return node


def _takes_prefix(call: exp.Expr) -> bool:
    name = call.name.upper()
    has_prefix = isinstance(call.parent, exp.SafeFunc | exp.NetFunc)
    return not (has_prefix or name.startswith("SAFE_") or name in _NOT_FUNCTIONS)


def _call(name: str, *arguments: exp.Expr) -> exp.Expr:
    return exp.Anonymous(this=name, expressions=list(arguments))
