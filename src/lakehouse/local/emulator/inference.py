"""Works out the GoogleSQL type of an expression, through subqueries, joins, UNNEST, temporary tables and variables.

The emulator's own inference gives up at a `*`, at UNNEST and at whatever a script has made. This one answers on demand,
so a statement pays only for the expressions that a correction asks about. A type that it cannot tell is None.
"""

# mypy: disable-error-code="import-not-found, no-any-return"

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import duckdb
import sqlglot
from local_bigquery.catalog import names, tables
from local_bigquery.engine import database, types
from local_bigquery.errors import BigQueryError
from local_bigquery.sql.dialect import BigQueryDialect
from sqlglot import exp


@dataclass(frozen=True)
class Array:
    element: "Type"


class Field(NamedTuple):
    name: str
    type: "Type"
    node: Any = None  # The item of a SELECT list that gives it, unless a `*` does.


@dataclass(frozen=True)
class Struct:
    fields: tuple[Field, ...]


Type = str | Array | Struct | None


class Source(NamedTuple):
    """What a FROM clause, or one item of it, offers: its aliases, and the columns of its `*` if they are known."""

    aliases: tuple[Field, ...]
    columns: tuple[Field, ...] | None


# A literal such as 0.1 is a FLOAT64 on its own, and a NUMERIC beside one.
FRACTION = "FRACTION"
DECIMALS = ("NUMERIC", "BIGNUMERIC")
# Where two of these meet, the later one is the result. Of strings, only a literal may meet a date.
_COERCION = ("NULL", "INT64", FRACTION, *DECIMALS, "FLOAT64", "STRING", "DATE", "DATETIME", "TIMESTAMP")
_SCALARS = {
    **dict.fromkeys(exp.DataType.INTEGER_TYPES, "INT64"),
    **dict.fromkeys(exp.DataType.FLOAT_TYPES, "FLOAT64"),
    **dict.fromkeys(exp.DataType.TEXT_TYPES, "STRING"),
    exp.DType.DECIMAL: "NUMERIC",
    exp.DType.BIGDECIMAL: "BIGNUMERIC",
    exp.DType.TIMESTAMP: "DATETIME",
    exp.DType.TIMESTAMPNTZ: "DATETIME",
    exp.DType.TIMESTAMPTZ: "TIMESTAMP",
    exp.DType.UNKNOWN: None,
}
_PSEUDOCOLUMNS = (
    Field("_partitiontime", "TIMESTAMP"),
    Field("_partitiondate", "DATE"),
    Field("_table_suffix", "STRING"),
)

# These have the type of their first argument.
_LIKE_FIRST = (
    *(exp.Abs, exp.AnyValue, exp.ArgMax, exp.ArgMin, exp.ArrayConcat, exp.ArrayConcatAgg, exp.ArrayReverse),
    *(exp.BitwiseAnd, exp.BitwiseLeftShift, exp.BitwiseNot, exp.BitwiseOr, exp.BitwiseRightShift),
    *(exp.BitwiseXor, exp.DPipe, exp.FirstValue, exp.HavingMax, exp.IgnoreNulls, exp.Lag, exp.LastValue, exp.Lead),
    *(exp.Limit, exp.Max, exp.Min, exp.Neg, exp.NthValue, exp.Order, exp.PercentileDisc, exp.RespectNulls),
    *(exp.SafeFunc, exp.Sign, exp.Sum, exp.Window),
)
# These have the common type of their operands, but give a FLOAT64 for integers.
_NEVER_INTEGER = (
    *(exp.Avg, exp.Ceil, exp.Div, exp.Exp, exp.Floor, exp.Ln, exp.Log, exp.Pow, exp.Round),
    *(exp.SafeDivide, exp.Sqrt, exp.Trunc),
)
# These have the type of their first argument, or this one if that is a string. Only DATE_ ones keep a DATE.
_DATE_FUNCTIONS = {
    **dict.fromkeys((exp.DateAdd, exp.DateSub, exp.DateTrunc), "DATE"),
    **dict.fromkeys((exp.DatetimeAdd, exp.DatetimeSub, exp.DatetimeTrunc), "DATETIME"),
    **dict.fromkeys((exp.TimestampAdd, exp.TimestampSub, exp.TimestampTrunc), "TIMESTAMP"),
}
# The functions of one result type that sqlglot does not list as such. A name is that of an emulator's macro.
_RESULTS: dict[Any, Type] = {
    **dict.fromkeys((exp.Count, exp.DateDiff, exp.HexString, "range_bucket", "farm_fingerprint"), "INT64"),
    **dict.fromkeys(("int64", "lax_int64", "instr", "byte_length"), "INT64"),
    **dict.fromkeys(("float64", "lax_float64", "ieee_divide"), "FLOAT64"),
    "parse_numeric": "NUMERIC",
    "parse_bignumeric": "BIGNUMERIC",
    "current_datetime": "DATETIME",
    **dict.fromkeys((exp.Timestamp, "_instant"), "TIMESTAMP"),
    exp.Null: "NULL",
    exp.GenerateDateArray: Array("DATE"),
    exp.GenerateTimestampArray: Array("TIMESTAMP"),
    "error": "NULL",
}
_COERCING_MACROS = ("safe_add", "safe_subtract", "safe_multiply", "safe_negate", "generate_array")


def function_of(node: Any) -> Any:
    """The node's class, or the function's name if sqlglot has no class for it."""
    return node.name.lower().removeprefix("bq.main.") if isinstance(node, exp.Anonymous) else type(node)


def operands(node: Any) -> list[Any]:
    """The arguments that BigQuery brings to one type before it computes the node."""
    match node:
        case exp.Case():
            found = [*(branch.args["true"] for branch in node.args["ifs"]), node.args.get("default")]
        case exp.If() if node.arg_key != "ifs":
            found = [node.args["true"], node.args.get("false")]
        case exp.Coalesce() | exp.Greatest() | exp.Least() | exp.In():
            found = [node.this, *node.expressions]
        case exp.Between():
            found = [node.this, node.args["low"], node.args["high"]]
        case exp.Lag() | exp.Lead():
            found = [node.this, node.args.get("default")]
        case exp.Array():
            found = node.expressions
        case exp.Anonymous() if function_of(node) in _COERCING_MACROS:
            found = node.expressions
        case exp.Add() | exp.Sub() | exp.Mul() | exp.IntDiv() | exp.Mod() | exp.Nullif():
            found = [node.this, node.expression]
        case _ if isinstance(node, _NEVER_INTEGER) or (
            isinstance(node, exp.Binary) and isinstance(node, exp.Predicate)
        ):
            found = [node.this, node.args.get("expression")]
        case _:
            found = []
    return [operand for operand in found if operand is not None]


def common(kinds: Iterable[Type]) -> Type:
    known = [kind for kind in kinds if kind not in ("NULL", Array("NULL"))] or ["NULL"]
    if all(kind in _COERCION for kind in known):
        return max(known, key=_COERCION.index)
    # What cannot be told may be a FLOAT64, to which any other number would give way.
    told = next(filter(None, known), None)
    return None if told in _COERCION[: _COERCION.index("FLOAT64")] else told


def settled(kind: Type) -> Type:
    """A literal's type, once nothing can coerce it any more."""
    return "FLOAT64" if kind == FRACTION else "INT64" if kind == "NULL" else kind


def script_columns(context: Any, table: str) -> tuple[tuple[str, str], ...]:
    """The names and DuckDB types of a temporary table, or of the table that holds a variable."""
    try:
        relation = context.cursor.sql(f"FROM {context.variables.get(table[1:]) if table[0] == '@' else table}")
    except duckdb.CatalogException:
        return ()
    return tuple(zip(relation.columns, map(str, relation.types), strict=True))


def _declared(datatype: Any) -> Type:
    match datatype.this:
        case exp.DType.ARRAY:
            return Array(_declared(datatype.expressions[0]) if datatype.expressions else None)
        case exp.DType.STRUCT:
            members = ((m.name, m.kind) if isinstance(m, exp.ColumnDef) else ("", m) for m in datatype.expressions)
            return Struct(tuple(Field(name.lower(), _declared(kind)) for name, kind in members))
        case exp.DType.DECIMAL if len(datatype.expressions) == 2 and int(datatype.expressions[1].name) > 9:
            return "BIGNUMERIC"
    return _SCALARS.get(datatype.this, datatype.this.name)


@functools.lru_cache(1000)
def _parsed(text: str, dialect: str) -> Type:
    datatype = sqlglot.parse_one(f"CAST(NULL AS {text})", dialect=dialect, error_level=sqlglot.ErrorLevel.IGNORE)
    return _declared(datatype.to) if isinstance(datatype, exp.Cast) and datatype.args.get("to") else None


def _named(fields: Iterable[Field] | None, name: str) -> Field | None:
    return next((field for field in fields or () if field.name == name), None)


def _member(kind: Type, name: str) -> Type:
    field = _named(kind.fields, name.lower()) if isinstance(kind, Struct) else None
    return field.type if field else None


def _element(kind: Type) -> Type:
    return kind.element if isinstance(kind, Array) else None


# The emulator's macros whose type follows from that of their first argument.
_FROM_FIRST: dict[str, Callable[[Type], Type]] = {
    **dict.fromkeys(("date_bucket", "datetime_bucket", "timestamp_bucket", "array_slice"), settled),
    **dict.fromkeys(("array_first", "array_last"), _element),
    "approx_quantiles": Array,
}


def branches(query: Any) -> Iterator[Any]:
    """The SELECTs that a query unites."""
    if isinstance(query, exp.SetOperation):
        yield from branches(query.this)
        yield from branches(query.expression)
    else:
        yield from branches(query.this) if isinstance(query, exp.Subquery) else [query]


def _once(method: Any) -> Any:
    """Remembers the answer for a node. While it is being worked out, as in a recursive CTE, the answer is None."""

    def remembered(self: "Inference", node: Any) -> Any:
        if (key := (method, id(node))) not in self.answers:
            self.answers[key] = node, None  # The node is kept, so that no other gets its id.
            self.answers[key] = node, method(self, node)
        return self.answers[key][1]

    return remembered


class Inference:
    """The types in one statement."""

    def __init__(self, context: Any) -> None:
        self.context = context
        self.answers: dict[Any, Any] = {}

    @_once
    def of(self, node: Any) -> Type:
        if (function := function_of(node)) in _RESULTS:
            return _RESULTS[function]
        match node:
            case exp.Literal():
                return "STRING" if node.is_string else "INT64" if node.this.isdigit() else FRACTION
            case exp.Paren() | exp.Alias() | exp.Neg(this=exp.Literal()):
                return self.of(node.this)
            case exp.Cast():
                return _declared(node.to)
            case exp.Column() if not node.is_star:
                return self._path(node.parts, node)
            case exp.Parameter():
                return self._parameter(node.name)
            case exp.Dot():
                return _member(self.of(node.this), node.name)
            case exp.Bracket():
                return _element(self.of(node.this))
            case exp.Query():
                row = self.row(node)
                is_plain = isinstance(row, Struct) and not next(branches(node)).args.get("kind")
                return row.fields[0].type if is_plain else row
            case exp.Struct() | exp.Tuple():
                values = (
                    (f.output_name or f.name, f.expression if isinstance(f, exp.PropertyEQ) else f)
                    for f in node.expressions
                )
                return Struct(tuple(Field(name.lower(), settled(self.of(value))) for name, value in values))
            case exp.Distinct():
                return self.of(node.expressions[0])
            case exp.ArrayAgg():
                return Array(settled(self.of(node.this)))
            case exp.Array() if not node.expressions:
                return Array("NULL")
            case exp.Array():
                return Array(settled(self.shared(node)))
            case exp.Extract():
                return node.name.upper() if node.name.upper() in ("DATE", "TIME", "DATETIME") else "INT64"
            case exp.Predicate():
                return "BOOLEAN"
            case exp.Add() | exp.Sub():
                return self._sum(node)
        return self._result(node, function)

    def shared(self, node: Any) -> Type:
        """The type that the node's operands are brought to."""
        return common(map(self.of, operands(node)))

    def _sum(self, node: Any) -> Type:
        kinds = [self.of(node.this), self.of(node.expression)]
        if "INTERVAL" in kinds:
            return next(
                (kind for kind in ("TIMESTAMP", "INTERVAL") if set(kinds) <= {kind, "INTERVAL"} and kind in kinds),
                "DATETIME",
            )
        if "INT64" in kinds and "STRING" in kinds:
            return "DATE"
        return "INTERVAL" if kinds[0] == kinds[1] in ("DATE", "DATETIME", "TIMESTAMP") else settled(common(kinds))

    def _result(self, node: Any, function: Any) -> Type:
        if function in _DATE_FUNCTIONS:
            kind, own = self.of(node.this), _DATE_FUNCTIONS[function]
            return own if kind in ("STRING", "NULL") else "DATETIME" if kind == "DATE" != own else kind
        if function is exp.PercentileCont:
            return common(settled(self.of(argument)) for argument in (node.this, node.expression))
        if isinstance(node, _LIKE_FIRST):
            return settled(self.of(node.this))
        if isinstance(node, _NEVER_INTEGER):
            return "FLOAT64" if (kind := settled(self.shared(node))) == "INT64" else kind
        if operands(node):
            return Array(settled(self.shared(node))) if function == "generate_array" else settled(self.shared(node))
        if function in _FROM_FIRST and node.expressions:
            return _FROM_FIRST[function](self.of(node.expressions[0]))
        returns = BigQueryDialect.EXPRESSION_METADATA.get(function, {}).get("returns")
        return _declared(exp.DataType.build(returns)) if returns else None

    def _parameter(self, name: str) -> Type:
        value = sqlglot.parse_one(self.context.parameters.get(name, "NULL"), dialect="duckdb")
        return _declared(value.to) if isinstance(value, exp.Cast) else None

    def _path(self, parts: list[Any], place: Any) -> Type:
        return functools.reduce(_member, (part.name for part in parts[1:]), self._name(parts[0].name.lower(), place))

    def _name(self, name: str, place: Any) -> Type:
        for source in self._visible(place):
            if field := _named(source.aliases, name) or _named(source.columns, name):
                return field.type
            if source.columns is None and name not in self.context.variables:
                return None
        if name in self.context.variables:
            return next((field.type for field in self._script_table(f"@{name}") or ()), None)
        return _member(Struct(_PSEUDOCOLUMNS), name)

    def _visible(self, place: Any) -> Iterator[Source]:
        """What a name can refer to at this place, innermost first."""
        while parent := place.parent:
            if isinstance(parent, exp.From | exp.Join) and place.arg_key == "this":
                # UNNEST can see the items before it, and a subquery cannot.
                if isinstance(parent, exp.Join) and isinstance(place, exp.Unnest):
                    yield self._joined(parent.parent, parent.index)
                place = parent.parent  # Neither it nor what follows it is in sight.
                continue
            if isinstance(parent, exp.Join):
                yield self._joined(parent.parent, (parent.index or 0) + 1)
                place = parent.parent
                continue
            if isinstance(place, exp.Pivot):
                yield self._before_pivot(parent)
            if isinstance(parent, exp.Query) and place.arg_key in ("group", "having", "qualify", "order"):
                yield Source((), tuple(f._replace(type=settled(f.type)) for f in self.columns(parent) or ()))
            if isinstance(parent, exp.Merge) and place.arg_key not in ("this", "using"):
                yield _join(self._item(parent.this), self._item(parent.args["using"]), ())
            # The UPDATE of a MERGE has no table of its own.
            has_tables = isinstance(parent, exp.Select | exp.Update | exp.Delete) and not isinstance(
                parent.parent, exp.When
            )
            if has_tables and place.arg_key != "with_":
                yield self._from(parent)
            place = parent

    @_once
    def _from(self, owner: Any) -> Source:
        if isinstance(owner, exp.Select):
            return self._joined(owner, None)
        target = self._item(owner.this or owner.args["tables"][0])
        return _join(target, self._joined(owner.args["from_"].this, None), ()) if owner.args.get("from_") else target

    def _joined(self, owner: Any, count: int | None) -> Source:
        """The first item of a FROM clause or of a join in parentheses, with the first `count` of its joins."""
        if not isinstance(owner, exp.Select):
            source = self._item(owner)
        elif start := owner.args.get("from_"):
            source = self._joined(start.this, None)
        else:
            return Source((), ())
        for join in (owner.args.get("joins") or [])[:count]:
            using = [name.name.lower() for name in join.args.get("using") or ()]
            source = _join(source, self._joined(join.this, None), using)
        return source

    def _item(self, item: Any) -> Source:
        source = self._before_pivot(item)
        for pivot in item.args.get("pivots") or ():
            columns = self._pivoted(pivot, source.columns)
            source = Source((Field(pivot.alias.lower(), Struct(columns) if columns else None),), columns)
        return source

    def _before_pivot(self, item: Any) -> Source:
        return self._source(item) or Source((), None)

    @_once
    def _source(self, item: Any) -> Source:
        if isinstance(item, exp.Subquery) and not isinstance(item.unnest(), exp.Query):
            return self._joined(item.this, None)
        alias, value = item.alias_or_name.lower(), None
        if isinstance(item, exp.Unnest):
            alias, value = "".join(item.alias_column_names).lower(), _element(self.of(item.expressions[0]))
        elif isinstance(item, exp.Subquery):
            value = self.row(item.this)
        elif isinstance(item, exp.Table) and isinstance(item.this, exp.Identifier):
            value = self.table(item)
        columns = value.fields if isinstance(value, Struct) else (Field(alias, value),) if value else None
        if isinstance(offset := item.args.get("offset"), exp.Identifier):
            position = Field(offset.name.lower(), "INT64")
            return Source((Field(alias, value), position), columns and (*columns, position))
        return Source((Field(alias, value),), columns)

    def _pivoted(self, pivot: Any, columns: tuple[Field, ...] | None) -> tuple[Field, ...] | None:
        if columns is None:
            return None
        used = {column.name.lower() for column in pivot.find_all(exp.Column)}
        kept, [choice] = [column for column in columns if column.name not in used], pivot.args["fields"]
        if not pivot.args.get("unpivot"):
            kinds = itertools.cycle(map(self.of, pivot.expressions))
            return (*kept, *(Field(name.name.lower(), next(kinds)) for name in pivot.args["columns"]))
        values = zip(
            pivot.expressions[0].find_all(exp.Identifier), choice.expressions[0].find_all(exp.Column), strict=False
        )
        return (
            *kept,
            *(Field(name.name.lower(), self.of(old)) for name, old in values),
            Field(choice.name.lower(), None),
        )

    def table(self, table: Any) -> Type:
        """The type of a row of a CTE, a temporary table or a stored one."""
        name, place = table.name.lower(), table
        while not table.db and (parent := place.parent):
            if isinstance(parent, exp.With):
                in_sight = parent.expressions[: place.index + bool(parent.args.get("recursive"))]
            else:
                in_sight = (
                    parent.args["with_"].expressions if parent.args.get("with_") and place.arg_key != "with_" else []
                )
            for cte in in_sight:
                if cte.alias.lower() == name:
                    return self.row(next(branches(cte.this)) if cte is place else cte.this)
            place = parent
        if name in self.context.temporary and table.db.lower() in ("", "_session"):
            fields = self._script_table(f"temp.main.{database.quote(name)}")
        else:
            fields = self._stored_table(table)
        return Struct(fields) if fields else None

    def inserted(self, insert: Any) -> Type:
        """The type of the rows that an INSERT takes."""
        if not isinstance(target := insert.this, exp.Schema):
            return self.table(target)
        row = self.table(target.this)
        return Struct(tuple(Field(column.name, _member(row, column.name)) for column in target.expressions))

    def _script_table(self, table: str) -> tuple[Field, ...]:
        if table not in self.answers:
            found = script_columns(self.context, table)
            vars(self.context).setdefault("script_columns", {})[table] = found  # A translation depends on these.
            self.answers[table] = tuple(Field(name.lower(), _parsed(kind, "duckdb")) for name, kind in found)
        return self.answers[table]

    def _stored_table(self, table: Any) -> tuple[Field, ...]:
        try:
            project, dataset, name = names.reference(table, self.context.project_id, self.context.dataset_id)
            if name.endswith("*"):
                name = max(each[0] for each in database.objects(project, dataset) if each[0].startswith(name[:-1]))
            fields = tables.columns(project, dataset, name)
        except (BigQueryError, duckdb.Error, ValueError):  # The statement itself will fail, with a better message.
            return ()
        return tuple(Field(field.name.lower(), _parsed(types.bigquery_type(field), "bigquery")) for field in fields)

    @_once
    def row(self, query: Any) -> Type:
        if not (columns := self.columns(query)):
            return None
        fields = tuple(Field(field.name, settled(field.type)) for field in columns)
        return fields[0].type if next(branches(query)).args.get("kind") == "VALUE" else Struct(fields)

    @_once
    def columns(self, query: Any) -> tuple[Field, ...] | None:
        """A query's result, in which a literal may still be coerced."""
        if isinstance(query, exp.Subquery):
            return self.columns(query.this)
        if isinstance(query, exp.SetOperation):
            left, right = self.columns(query.this), self.columns(query.expression)
            if left is None or right is None:
                return None
            if query.args.get("by_name"):
                both = dict.fromkeys(field.name for field in (*left, *right))
                return tuple(Field(name, common(f.type for f in (*left, *right) if f.name == name)) for name in both)
            return tuple(Field(a.name, common((a.type, b.type))) for a, b in zip(left, right, strict=False))
        fields: list[Field] = []
        for item in query.expressions if isinstance(query, exp.Select) else ():
            if isinstance(item, exp.Subquery) or not item.is_star:
                fields.append(Field(item.output_name.lower(), self.of(item), item))
            elif (expanded := self._star(item)) is None:
                return None
            else:
                fields += expanded
        return tuple(fields)

    def _star(self, item: Any) -> list[Field] | None:
        if isinstance(item, exp.Star):
            star, columns = item, (self._from(item.parent) or Source((), None)).columns
        else:
            is_path = isinstance(item, exp.Column)
            star = item.this if is_path else item.expression
            value = self._path(item.parts[:-1], item) if is_path else self.of(item.this)
            columns = value.fields if isinstance(value, Struct) else None
        if columns is None:
            return None
        dropped = {column.name.lower() for column in star.args.get("except_") or ()}
        replaced = {item.alias.lower(): self.of(item) for item in star.args.get("replace") or ()}
        return [Field(c.name, replaced.get(c.name, c.type)) for c in columns if c.name not in dropped]


def _join(left: Source, right: Source, using: Iterable[str]) -> Source:
    aliases = left.aliases + right.aliases
    if left.columns is None or right.columns is None:
        return Source(aliases, None)
    both = left.columns + right.columns
    shared = [Field(name, common(column.type for column in both if column.name == name)) for name in using]
    return Source(aliases, (*shared, *(column for column in both if column.name not in using)))
