"""Makes NUMERIC arithmetic exact, and gives each result the type that it has in BigQuery.

DuckDB divides decimals as floats, lets a product keep every decimal, and takes 0.1 beside a decimal for a float.
BigQuery rounds each step to nine decimals, half away from zero.
"""

# mypy: disable-error-code="import-not-found, untyped-decorator"

import decimal
import operator
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from typing import Any

from inference import DECIMALS, FRACTION, Array, Inference, Struct, Type, branches, function_of, operands
from local_bigquery.sql.dialect import macro
from local_bigquery.sql.rules.strings import SPECIFIER
from patches import WHEN_OPENED, patch
from sqlglot import exp
from typed_rules import add_rule, cast, wrapped

SCALES = {"NUMERIC": 9, "BIGNUMERIC": 18}
_PRECISE = decimal.Context(prec=100, traps=[decimal.InvalidOperation, decimal.DivisionByZero, decimal.Overflow])


def _to_digits(rounding: str) -> Callable[[Decimal, Decimal], Decimal]:
    return lambda value, digits: value.quantize(Decimal(1).scaleb(-max(-40, min(40, int(digits)))), rounding)


_OPERATIONS: dict[str, Callable[[Decimal, Decimal], Decimal]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "DIV": operator.floordiv,  # That of a Decimal cuts towards zero.
    "POW": lambda base, exponent: base**exponent if exponent else Decimal(1),
    "SQRT": lambda value, _: value.sqrt(),
    "EXP": lambda value, _: value.exp(),
    "LN": lambda value, _: value.ln(),
    "LOG": lambda base, value: value.ln() / base.ln(),
    "TRUNC": _to_digits(decimal.ROUND_DOWN),
    "ROUND_HALF_AWAY_FROM_ZERO": _to_digits(decimal.ROUND_HALF_UP),
    "ROUND_HALF_EVEN": _to_digits(decimal.ROUND_HALF_EVEN),
}
_NAMES: dict[type, str] = {exp.Mul: "*", exp.Div: "/", exp.IntDiv: "DIV", exp.Pow: "POW"}
_NAMES |= {exp.Sqrt: "SQRT", exp.Exp: "EXP", exp.Ln: "LN", exp.Log: "LOG"}
_SAFE_NAMES = {"safe_add": "+", "safe_subtract": "-", "safe_multiply": "*", exp.SafeDivide: "/"}
_MACROS = {"*": "_multiply", "/": "_divide"}
_MAY_OVERFLOW = (exp.Add, exp.Sub, exp.Mul, "safe_add", "safe_subtract", "safe_multiply")
_ROUNDING = (exp.Round, exp.Trunc, exp.Floor, exp.Ceil)
_OTHER_ARITHMETIC = (exp.Add, exp.Sub, exp.Mod, exp.Avg, "generate_array", *_ROUNDING)


@patch
def exact_numerics() -> None:
    def define(connection: Any) -> None:
        arguments = ["VARCHAR", "VARCHAR", "VARCHAR", "INTEGER", "BOOLEAN"]
        connection.create_function("_decimal", _compute, arguments, "VARCHAR", null_handling="special")
        connection.execute(Path(__file__).with_suffix(".sql").read_text())

    WHEN_OPENED.append(define)
    add_rule(_correct)


def _compute(name: str | None, left: str | None, right: str | None, scale: int, safe: bool) -> str | None:
    """One operation on decimals, which come and go as text."""
    if name is None or left is None or right is None:
        return None
    with decimal.localcontext(_PRECISE):
        a, b = Decimal(left), Decimal(right)
        try:
            result = _OPERATIONS[name.upper()](a, b).quantize(Decimal(1).scaleb(-scale), decimal.ROUND_HALF_UP)
            if result.adjusted() < 38 - scale:
                return f"{result:f}"
        except decimal.DecimalException:
            pass
        if safe:
            return None
        if name in ("/", "DIV") and not b:
            raise ValueError(f"division by zero: {a.normalize():f} {name} 0")
        raise ValueError(f"numeric overflow or argument out of range: {name}({a.normalize():f}, {b.normalize():f})")


def _correct(node: Any, types: Inference) -> None:
    match node:
        case exp.Cast() if not node.args.get("format"):
            _correct_cast(node, types)
        case exp.Insert() | exp.SetOperation():
            _coerce_rows(node, types)
        case exp.Concat() | exp.DPipe():
            for part in list(node.iter_expressions()):
                if (kind := types.of(part)) in DECIMALS:
                    wrapped(part, _text, kind)
        case exp.Format() if node.this.is_string:
            _correct_format(node, types)
        case exp.PercentileCont() if types.of(node) == "FLOAT64":
            _coerce(node.this, "FLOAT64", types)
        case exp.Sign() if types.of(node) in DECIMALS:
            wrapped(node, cast, types.of(node))
        case _ if (arguments := operands(node)) and (_is_arithmetic(node) or any(map(_is_fraction, arguments))):
            _correct_operation(node, types)


def _is_arithmetic(node: Any) -> bool:
    function = function_of(node)
    return function in _NAMES or function in _SAFE_NAMES or function in _OTHER_ARITHMETIC


def _is_fraction(node: Any) -> bool:
    while isinstance(node, exp.Paren | exp.Neg | exp.Alias):
        node = node.this
    return isinstance(node, exp.Literal) and not node.is_string and not node.this.isdigit()


def _correct_operation(node: Any, types: Inference) -> None:
    kind, function = types.shared(node), function_of(node)
    if kind == "INT64" and function in _ROUNDING:
        kind = "FLOAT64"
    elif kind == "INT64" and function not in _MAY_OVERFLOW:
        return
    if function is exp.Avg:
        if kind in DECIMALS:
            _average(node, kind)
        return
    for operand in operands(node):
        _coerce(operand, kind, types)
    if kind == "NUMERIC" and function == "generate_array" and len(node.expressions) == 3:
        steps = exp.DataType.build("ARRAY<NUMERIC>", dialect="bigquery")
        node.replace(exp.Cast(this=macro("_numeric_array", *node.expressions), to=steps))
    elif kind in DECIMALS and _is_arithmetic(node):
        _compute_exactly(node, kind)


def _coerce(node: Any, kind: Type, types: Inference) -> None:
    """Converts a number as BigQuery does where it needs one of another type."""
    given = types.of(node)
    if given == FRACTION:
        _coerce_literals(node, kind)
    elif kind == "FLOAT64" and given in DECIMALS:  # DuckDB's own conversion may miss the nearest float.
        wrapped(node, lambda value: cast(cast(value, "STRING"), kind))
    elif kind == given == "INT64":  # DuckDB's may have 32 bits, and overflow there.
        is_in_macro = isinstance(node.parent, exp.Anonymous)  # There, even a literal has a fixed width.
        if is_in_macro or not node.is_number:
            wrapped(node, cast, kind)
    elif kind in ("FLOAT64", *DECIMALS) and given in ("NULL", "INT64", *DECIMALS) and given != kind:
        wrapped(node, cast, kind)


def _coerce_literals(node: Any, kind: Type) -> None:
    """A literal that becomes a decimal keeps the digits that it is written with."""
    match node, kind:
        case exp.Alias() | exp.Paren(), _:
            _coerce_literals(node.this, kind)
        case exp.PropertyEQ(), _:
            _coerce_literals(node.expression, kind)
        case exp.Array(), Array(element):
            for item in list(node.expressions):
                _coerce_literals(item, element)
        case exp.Struct() | exp.Tuple(), Struct(fields):
            for item, field in zip(list(node.expressions), fields, strict=False):
                _coerce_literals(item, field.type)
        case _ if kind in DECIMALS and _is_fraction(node):
            node.replace(cast(exp.Literal.string(node.sql(comments=False)), kind))


def _coerce_rows(node: Any, types: Inference) -> None:
    """The literals of an INSERT take the types of its table, and those of a UNION the types of the other SELECTs."""
    is_insert = isinstance(node, exp.Insert)
    if isinstance(rows := node.expression if is_insert else node, exp.Values):
        selects, items = [], list(rows.find_all(exp.Literal))
    else:
        selects = [select for select in branches(rows) if isinstance(select, exp.Select)]
        items = [item for select in selects for item in select.expressions]
    if not any(map(_is_fraction, items)) or not (row := types.inserted(node) if is_insert else types.row(node)):
        return
    for values in () if selects else rows.expressions:
        _coerce_literals(values, row)
    for select in selects if isinstance(row, Struct) and not node.args.get("by_name") else ():
        for given, wanted in zip(types.columns(select) or (), row.fields, strict=False):
            if given.node is not None and given.node.parent is select:
                _coerce_literals(given.node, wanted.type)


def _correct_cast(node: Any, types: Inference) -> None:
    kind = types.of(node)
    _coerce_literals(node.this, kind)
    if kind not in ("STRING", "FLOAT64", "INT64", *DECIMALS):
        return
    given = types.of(node.this)
    if given in DECIMALS and kind in ("STRING", "FLOAT64"):
        wrapped(node.this, _text, given)
    elif given == "FLOAT64" and kind in DECIMALS:
        wrapped(node.this, lambda value: macro("_float_digits", cast(value, given)))
    elif given == "FLOAT64" and kind == "INT64":  # The emulator rounds a half away from zero if it sees the type.
        wrapped(node.this, cast, given)


def _correct_format(node: Any, types: Inference) -> None:
    specifiers = [found for found in SPECIFIER.findall(node.this.name) if found != "%%"]
    for specifier, value in zip(specifiers, list(node.expressions), strict=False):
        if specifier[-1] in "fFt" and (kind := types.of(value)) in DECIMALS:
            if specifier.endswith("t"):
                wrapped(value, _text, kind)
            else:  # DuckDB prints the nearest float, which may lie on the other side of a half.
                digits = exp.Literal.number(specifier[:-1].partition(".")[2] or 6)
                wrapped(value, lambda number, digits=digits: exp.Round(this=number, decimals=digits))


def _text(node: Any, kind: Type) -> Any:
    """BigQuery writes no zeros after the last decimal."""
    return cast(macro("_decimal_text", cast(node, kind)), "STRING")


def _compute_exactly(node: Any, kind: str) -> None:
    function = function_of(node)
    arguments = [*operands(node), node.args.get("decimals") or exp.Literal.number(0)][:2]
    name: Any = _NAMES.get(function) or _SAFE_NAMES.get(function)
    if function in (exp.Round, exp.Trunc) and (node.args.get("truncate") or not isinstance(arguments[1], exp.Literal)):
        name = node.args.get("truncate") or ("TRUNC" if function is exp.Trunc else "ROUND_HALF_AWAY_FROM_ZERO")
    whole = node.parent if isinstance(node.parent, exp.SafeFunc) else node
    if name:
        whole.replace(_operation(name, *arguments, kind=kind, safe=function in _SAFE_NAMES or whole is not node))
    elif function in _ROUNDING:  # DuckDB gets the value right, but gives it fewer decimals.
        wrapped(whole, cast, kind)


def _operation(name: Any, left: Any, right: Any, *, kind: str, safe: bool = False) -> Any:
    if kind == "NUMERIC" and name in _MACROS:
        return cast(macro(_MACROS[name], left, right, exp.convert(safe)), kind)
    arguments = [name, cast(left, "STRING"), cast(right, "STRING"), SCALES[kind], safe]
    return cast(exp.Anonymous(this="_decimal", expressions=list(map(exp.convert, arguments))), kind)


def _average(node: Any, kind: str) -> None:
    whole = node.parent if isinstance(node.parent, exp.Window) and node.arg_key == "this" else node

    def instead(aggregate: Any) -> Any:
        value = aggregate(this=node.this.copy())
        if whole is not node:
            (window := whole.copy()).set("this", value)
            value = window
        return cast(value, kind)

    whole.replace(_operation("/", instead(exp.Sum), instead(exp.Count), kind=kind))
