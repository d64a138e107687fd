"""Lets DuckDB skip the rows that BigQuery would skip, which matters at the benchmark's sizes. No result changes.

It runs inside the emulator, whose launcher loads the file that LAKEHOUSE_EMULATOR_EXTRA names.
"""

from datetime import date, timedelta
from itertools import groupby
from typing import Any

import speed
import translations
from local_bigquery.catalog import metadata, tables
from local_bigquery.jobs import merge
from local_bigquery.models import Table
from local_bigquery.sql import rules
from local_bigquery.sql.rules.parameters import VALUE
from local_bigquery.sql.script import Interpreter
from patches import wrap
from sqlglot import exp

MOST_RANGES = 50  # More would cost more to translate than they save.


def insert_in_partition_order() -> None:
    """DuckDB skips a block by its least and greatest value, so a partition's rows must lie together."""

    def rule(tree: Any, context: Any) -> Any:
        match tree:
            case exp.Insert(this=exp.Schema(this=table, expressions=columns), expression=exp.Select() as query):
                stored = metadata.load(Table, table.catalog, table.db, table.name)
                day = stored and stored.timePartitioning and stored.timePartitioning.field
                names = [column.name for column in columns]
                if day in names and not query.args.get("order"):
                    query.order_by(str(names.index(day) + 1), copy=False)
        return tree

    rules.STATEMENT_RULES.append(rule)


def prune_by_date_variables() -> None:
    """To BigQuery a variable is a constant, but the emulator reads it through a subquery, for each row.

    `column IN UNNEST(variable)`, also with DATE(column), becomes ranges that DuckDB holds against each block.
    """
    start = Interpreter.__init__

    def remember_cursor(script: Any, cursor: Any, context: Any, *rest: Any) -> None:
        context.cursor = cursor
        start(script, cursor, context, *rest)

    Interpreter.__init__ = remember_cursor
    rules.STATEMENT_RULES.append(_inline_dates)
    translations.READS_VALUES.append(lambda tree: any(test.args.get("unnest") for test in tree.find_all(exp.In)))


def _inline_dates(tree: Any, context: Any) -> Any:
    for test in list(tree.find_all(exp.In)) if context.variables else ():
        column = test.this.this if isinstance(test.this, exp.Date) and not test.this.args.get("zone") else test.this
        if not isinstance(column, exp.Column) or (days := _days_in(test.args.get("unnest"), context)) is None:
            continue
        runs = [[day for _, day in run] for _, run in groupby(enumerate(days), lambda at: at[1].toordinal() - at[0])]
        if len(runs) <= MOST_RANGES:
            ranges = [_within(column, run[0], run[-1]) for run in runs]
            test.replace(exp.paren(exp.or_(*ranges)) if ranges else exp.false())
    return tree


def _within(column: Any, first: date, last: date) -> Any:
    """Half-open, which suits dates, timestamps and ISO text alike."""
    return exp.and_(column >= str(first), column < str(last + timedelta(days=1)) if last < date.max else None)


def _days_in(unnest: Any, context: Any) -> list[date] | None:
    """In order. None unless this is a variable that holds dates and no NULL."""
    match unnest and unnest.expressions:
        case [exp.Column(table="", name=name)] if table := context.variables.get(name.lower()):
            [(kind, days)] = context.cursor.execute(f"SELECT typeof({VALUE}), {VALUE} FROM {table}").fetchall()
            if kind == "DATE[]" and None not in (days or ()):
                return sorted(set(days or ()))
    return None


def merge_updates_in_table_order() -> None:
    """DuckDB unpacks a block of each column whenever an UPDATE moves to another block, and MERGE jumps about."""

    @wrap(merge, "translate")
    def translate(original: Any, tree: Any, context: Any) -> Any:
        if isinstance(tree, exp.Update) and tree.args.get("from_"):
            source = (tree := tree.copy()).args["from_"]
            alias = source.this.alias
            pairs = exp.select("*").from_(merge.SOURCE).join(merge.PAIRS, using="__sid").order_by("__tid")
            source.set("this", pairs.subquery(alias))
            for column in tree.find_all(exp.Column):
                if column.table == "__p":
                    column.set("table", exp.to_identifier(alias))
        return original(tree, context)


def unnest_without_a_join() -> None:
    """DuckDB takes several times as long to join a table with its own array as to unnest that in a SELECT list."""

    def rule(tree: Any, context: Any) -> Any:
        for select in list(tree.find_all(exp.Select)):
            match select.args.get("from_"), select.args.get("joins"):
                case exp.From(this=table) as source, [exp.Join(kind="CROSS", this=exp.Unnest() as unnest)]:
                    if _is_of_own_numbers(unnest, table):
                        each = exp.Anonymous(this="unnest", expressions=unnest.expressions)
                        flat = exp.select("*", each.as_(unnest.alias_column_names[0])).from_(table)
                        source.set("this", flat.subquery(table.alias_or_name))
                        select.set("joins", None)
        return tree

    rules.STATEMENT_RULES.append(rule)


def _is_of_own_numbers(unnest: Any, table: Any) -> bool:
    if not (isinstance(table, exp.Table) and table.db and unnest.alias_column_names) or unnest.args.get("offset"):
        return False
    numbers = [field.name for field in tables.columns(table.catalog, table.db, table.name) if field.type == "INTEGER"]
    return isinstance(array := unnest.expressions[0], exp.Column) and array.name in numbers


speed.SHORTCUTS += [
    unnest_without_a_join,
    merge_updates_in_table_order,
    insert_in_partition_order,
    prune_by_date_variables,
]
