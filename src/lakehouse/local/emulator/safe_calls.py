"""Corrects SAFE_ADD and its kin, and the SAFE prefix, which a column's `sql` puts before any function."""

# mypy: disable-error-code="import-not-found, untyped-decorator"

from pathlib import Path
from typing import Any

from local_bigquery.sql import rules
from local_bigquery.sql.dialect import BigQueryDialect
from patches import WHEN_OPENED, patch
from sqlglot import exp

_ARITHMETIC = (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Neg)
_CANNOT_FAIL = (
    *(exp.SafeFunc, exp.TryCast, exp.SafeAdd, exp.SafeSubtract, exp.SafeMultiply, exp.SafeDivide, exp.SafeNegate),
    *(exp.If, exp.Case, exp.Coalesce, exp.Nullif, exp.Connector, exp.Extract, exp.WeekStart),
)
# These give a date or a time, and can pass the years 1 to 9999. DuckDB's types go further than BigQuery's.
_OF_TIMES = (
    *(exp.Date, exp.DateAdd, exp.DateSub, exp.DateTrunc, exp.Datetime, exp.DatetimeAdd, exp.DatetimeSub),
    *(exp.DatetimeTrunc, exp.Timestamp, exp.TimestampAdd, exp.TimestampSub, exp.TimestampTrunc),
)


@patch
def safe_calls() -> None:
    """The emulator computes the arguments apart, to keep their errors, and takes date parts and casts for arguments."""
    rules.STATEMENT_RULES.insert(0, _mark)
    rules.NODE_RULES.insert(0, _try_whole)


@patch
def safe_arithmetic() -> None:
    """The emulator puts the operands inside DuckDB's TRY, which takes no subquery and would hide their own errors."""
    WHEN_OPENED.append(lambda connection: connection.execute(Path(__file__).with_suffix(".sql").read_text()))


@patch
def safe_before_ignore_nulls() -> None:
    """sqlglot takes SAFE for a table if IGNORE NULLS or RESPECT NULLS follows the call."""
    original = BigQueryDialect.Parser._parse_column_ops

    def parse(parser: Any, this: Any) -> Any:
        name_index, parsed = parser._index + 1, original(parser, this)
        is_safe = isinstance(parsed, exp.Column | exp.Dot) and this and this.name.upper() == "SAFE"
        if is_safe and any(isinstance(part, exp.IgnoreNulls | exp.RespectNulls) for part in parsed.iter_expressions()):
            parser._retreat(name_index)
            parsed = parser._parse_function(any_token=True)
            parsed.set("this", exp.SafeFunc(this=parsed.this))
        return parsed

    BigQueryDialect.Parser._parse_column_ops = parse


def _mark(tree: Any, context: Any) -> Any:
    """This runs while the calls are still as they were written."""
    for call in tree.find_all(exp.SafeFunc):
        if not any(map(_may_fail, call.walk())):
            call.meta["try_whole"], call.meta["is_time"] = True, isinstance(call.this, _OF_TIMES)
    return tree


def _may_fail(node: Any) -> bool:
    if isinstance(node, _CANNOT_FAIL) or isinstance(node.parent, exp.SafeFunc):
        return False
    if isinstance(node, exp.Anonymous):
        return not node.name.lower().removeprefix("bq.main.").startswith("safe_")
    is_constant = isinstance(node, exp.Cast | exp.Neg) and isinstance(node.this, exp.Literal)
    return isinstance(node, (exp.Func, exp.Query, *_ARITHMETIC)) and not is_constant


def _try_whole(node: Any, context: Any) -> Any:
    if not (isinstance(node, exp.SafeFunc) and node.meta.get("try_whole")):
        return node
    value = exp.func("TRY", node.this)
    if not node.meta["is_time"]:
        return value
    year = exp.Extract(this=exp.var("YEAR"), expression=value.copy())
    return exp.case().when(year.between(1, 9999), value)
