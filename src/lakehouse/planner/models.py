"""The models and assertions of Dataform's compiled graph, type-checked and held to what a model may read."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from graphlib import TopologicalSorter
from typing import Any

from lakehouse.errors import InputError, refuse
from lakehouse.pipeline.gold.candidates import candidate
from lakehouse.plan import BATCH, PREFIX
from lakehouse.planner import scripts
from lakehouse.planner.source_lines import located
from lakehouse.project import Project
from lakehouse.project.types import same_type
from lakehouse.typecheck import Analyzer, SqlError
from lakehouse.typecheck.errors import Fault
from lakehouse.typecheck.query import Query
from lakehouse.typecheck.tree import Node

Compiled = Mapping[str, Any]
_BY_REF = 'A model reads silver, gold and other models, each as ${ref("name")}. Make any other table a reference.'
_OWN_FILTER = "The engine chooses the dates to build. Delete this use of the batch, and write the SELECT for all dates."


@dataclass(frozen=True, eq=False)
class Model:
    name: str
    table: str
    compiled: Compiled
    # Without the user's own filters by the batch.
    query: Query

    @property
    def type(self) -> str:
        return str(self.compiled.get("type", "assertion"))


def read_models(project: Project, analyzer: Analyzer, graph: Compiled) -> dict[str, Model]:
    models = typed_models(project, analyzer, graph)
    refuse([*_forbidden_reads(project, models), *_misfits(project, models)])
    return models


def typed_models(project: Project, analyzer: Analyzer, graph: Compiled) -> dict[str, Model]:
    """By name, each after those that it reads. `graph` was compiled with PREFIX. The analyser learns their tables."""
    models = {}
    for table, compiled in in_order(graph).items():
        name, file = compiled["target"]["name"].removeprefix(f"{PREFIX}_"), f"dataform/{compiled['fileName']}"
        if table != candidate(project, PREFIX, name):
            raise InputError(f"{file}: writes {table}. Remove its schema or database: models write only candidates.")
        if "queries" in compiled or compiled.get("postOps"):
            raise InputError(f"{file}: runs operations, whose effect no plan can follow. Write each table as a SELECT.")
        try:
            query = analyzer.query_of(file, _plain_script(project, name, compiled))
            analyzer.add_table(table, query.columns)
        except SqlError as error:
            includes = [f"dataform/includes/{path.name}" for path in project.root.glob("dataform/includes/*.js")]
            message = located(project, [file, *includes], error) or f"{file}: {error}"
            raise InputError(f"{message}\n{_BY_REF}" if "Table not found" in error.cause else message) from None
        models[name] = Model(name, table, compiled, query)
    return models


def in_order(graph: Compiled) -> dict[str, Compiled]:
    actions = {_id(a["target"]): a for kind in ("tables", "assertions", "operations") for a in graph.get(kind, ())}
    needs = {table: [*map(_id, action.get("dependencyTargets", ()))] for table, action in sorted(actions.items())}
    order = TopologicalSorter(needs).static_order()
    return {table: actions[table] for table in order if table in actions and not actions[table].get("disabled")}


def _id(target: Mapping[str, str]) -> str:
    return f"{target['database']}.{target['schema']}.{target['name']}"


def _plain_script(project: Project, name: str, compiled: Compiled) -> str:
    parts = (part.strip().removesuffix(";") for part in (*compiled.get("preOps", ()), compiled["query"]))
    sql, batch = "\n;\n".join(filter(None, parts)), candidate(project, PREFIX, BATCH)
    if not (statements := scripts.parsed(sql)):
        return sql
    edits = [*scripts.aliases_needed(statements, PREFIX), *scripts.plain_names(sql, statements, PREFIX)]
    # An assertion's filter changes no number, so it stays.
    if "type" in compiled:
        declarations = [each for each in statements if _declares_batch(each, batch)]
        variables = {name.id_string.lower() for each in declarations for name in each.variable_list.identifier_list}
        statements = [each for each in statements if each not in declarations]
        filters = list(scripts.own_filters(statements, variables, batch))
        edits = [edit for edit in edits if not any(own.start <= edit.start <= own.end for own in filters)] + filters
        for use in _uses(statements, variables, batch):
            if not any(edit.start <= use.start < edit.end for edit in filters):
                raise Fault(_OWN_FILTER, use.start).in_script(sql.encode())
    for fault in _faults(statements):
        raise fault.in_script(sql.encode())
    return "\n;\n".join(scripts.edited(sql, edits, each.start, each.parse_location_range.end) for each in statements)


def _declares_batch(statement: Node, batch: str) -> bool:
    value = statement.default_value if statement.kind == "ASTVariableDeclaration" else None
    return bool(value and value.modifier == "ARRAY" and scripts.lists_dates(value.query, batch))


def _uses(statements: list[Node], variables: set[str], batch: str) -> Iterator[Node]:
    paths = (path for statement in statements for path in statement.find("ASTPathExpression"))
    yield from (path for path in paths if scripts.names_variable(path, variables))
    yield from (mention for mention in scripts.table_mentions(statements) if scripts.table_named(mention) == batch)


def _faults(statements: list[Node]) -> Iterator[Fault]:
    for statement in statements[:-1]:
        is_temporary_table = statement.kind == "ASTCreateTableStatement" and statement.scope == "TEMPORARY"
        if not (is_temporary_table or statement.kind in ("ASTVariableDeclaration", "ASTSingleAssignment")):
            yield Fault("pre_operations may only set variables and create temporary tables.", statement.start)
    for clause in (each for statement in statements for each in statement.find("ASTForSystemTime")):
        yield Fault("A model reads tables as they are now. Read an entity's `history` for their past.", clause.start)


def _forbidden_reads(project: Project, models: Mapping[str, Model]) -> Iterator[str]:
    readable = {model.table for model in models.values() if model.type != "assertion"}
    ledgers = {f"{project.names.dataset('ops')}.{name}" for name in ("dates", "state", "table_dates")}
    for model in models.values():
        allowed = readable | (ledgers if model.type == "assertion" or model.name == BATCH else set())
        for table in sorted(model.query.tables - allowed):
            dataset, _, name = table.rpartition(".")
            if dataset == project.names.dataset("gold") and name in project.gold:
                yield f'{model.query.file}: reads gold\'s {name} by its address. Write ${{ref("{name}")}}.'
            elif dataset != project.names.dataset("silver"):
                yield (
                    f"{model.query.file}: reads {name}, and would go stale when that changes. A model reads only "
                    "silver, gold and other models. Make it an entity or a reference, or count it in a check."
                )


def _misfits(project: Project, models: Mapping[str, Model]) -> Iterator[str]:
    for name, gold in project.gold.items():
        if not (model := models.get(name)):
            yield f'dataform/definitions: no model is named "{name}". Add {name}.sqlx, of type "table".'
            continue
        if model.type != "table":
            yield f'{model.query.file}: its rows could change after their audit. Make it type: "table".'
        types = {column.lower(): kind for column, kind in model.query.columns.items()}
        for column, wanted in gold.columns.items():
            if not same_type(found := types.get(column.lower(), "missing"), wanted.type):
                yield f'{model.query.file}: column "{column}" is {found}, but the contract needs {wanted.type}.'
