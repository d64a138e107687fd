"""What `lakehouse check` refuses for the sake of ownership and confidentiality."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import accumulate, product
from typing import TYPE_CHECKING, Any

from lakehouse.develop.silver_lineage import Select, selects_of
from lakehouse.errors import suggest
from lakehouse.project import SETTINGS_FILE, Entity, Project, Source, views_of
from lakehouse.project.glossary import GLOSSARY_FILE, Glossary, glossary_of
from lakehouse.provision.views import view_query
from lakehouse.schema.tables import bronze_table, columns_from, external_table, gold_table, quarantine_table, tables_of
from lakehouse.warehouse import Statement

if TYPE_CHECKING:
    from lakehouse.typecheck import Analyzer
    from lakehouse.typecheck.lineage import Origin

# How dataform/includes/lakehouse.js marks a column.
LEVEL_TAG = "sensitivity:"


def declaration_problems(project: Project) -> Iterator[str]:
    glossary = glossary_of(project)
    owners = {
        SETTINGS_FILE: project.settings.owner,
        **{contract.file: contract.owner for contract in project.contracts.values()},
        **{f'{GLOSSARY_FILE}: term "{name}"': term.owner for name, term in glossary.terms.items()},
        **{view.file: view.owner for view in views_of(project)},
    }
    for where, owner in owners.items():
        if owner:
            yield from _known(where, "role", owner, glossary.roles)
        else:
            yield f"{where} has no owner. Add `-- Owner: ROLE` to the comment at its top."
    yield from _column_problems(project, glossary)
    yield from _environment_problems(project, glossary)


def _column_problems(project: Project, glossary: Glossary) -> Iterator[str]:
    levels = {path: level for (_, path), level in _levels_of(project).items()}
    for group in (project.sources, project.references, project.entities, project.gold):
        for contract in group.values():
            for name, column in contract.columns.items():
                where = f"{contract.file}: columns.{name}"
                yield from _known(where, "term", column.term, glossary.terms)
                for own in column.levels:
                    yield from _known(where, "sensitivity level", own, glossary.sensitivity)
                [stored] = columns_from({name: column})
                for leaf in column.data_type.leaves(name):
                    if (level := levels.get(leaf.lower())) and leaf not in stored.levels:
                        field = leaf.removeprefix(name)
                        yield f"{where}{field} is {level} in another table. Add `sensitivity: {level}` here too."


def _levels_of(project: Project) -> dict[tuple[str, str], str]:
    """By table, and by the path of a column or a field in lower case."""
    columns = [(table, column) for table in tables_of(project) for column in table.columns]
    return {(table.id, path.lower()): level for table, column in columns for path, level in column.levels.items()}


def _environment_problems(project: Project, glossary: Glossary) -> Iterator[str]:
    for name, environment in project.settings.environments.items():
        where = f"{SETTINGS_FILE}: environments.{name}"
        for level in (*environment.policy_tags, *environment.members.sensitive):
            yield from _known(where, "sensitivity level", level, glossary.sensitivity)
        yield from _mixed_levels(project, where, environment.members.sensitive)
        for table, access in environment.row_access.items():
            if table not in project.gold:
                yield f'{where}.row_access: there is no gold table "{table}". {suggest(table, project.gold)}'
                continue
            texts = [name for name, column in project.gold[table].columns.items() if column.type == "STRING"]
            if access.column not in texts:
                yield f'{where}.row_access: {table} has no STRING column "{access.column}". ' + suggest(
                    access.column, texts
                )
            elif project.gold[table].signed and access.column not in project.gold[table].key:
                yield f'{where}.row_access: the adjustments of {table} have only its key. Add "{access.column}".'
            for reader in sorted(access.readers.keys() & {*environment.members.gold, *environment.members.reporting}):
                yield f"{where}: {reader} is under members, and so sees every row. Remove it there or in row_access."


def _mixed_levels(project: Project, where: str, readers: Mapping[str, list[str]]) -> Iterator[str]:
    """A column has one policy tag, but a copy of a whole row has the values of each level in it."""
    for entity in project.entities.values():
        sources = project.sources_of(entity)
        holders: list[Source | Entity] = [*sources, entity]
        levels = {level for each in holders for column in each.columns.values() for level in column.levels}
        copies = [column for column in quarantine_table(project, entity).columns if column.name == "raw_record"]
        for source in sources:
            copies += [c for c in bronze_table(project, source).columns if c.name in ("source_text", source.json_in)]
        for tag, level in product(sorted({tag for copy in copies for tag in copy.levels.values()}), sorted(levels)):
            if others := sorted({*readers.get(tag, ())} - {*readers.get(level, ())}):
                yield (
                    f"{where}.members.sensitive: whole rows of {entity.name} are tagged {tag}, so {others[0]} could "
                    f"read their {level} values. List it under {level} too, or put a {level} column first."
                )


def _known(where: str, what: str, name: str | None, known: Iterable[str]) -> Iterator[str]:
    if name and name not in known:
        yield f'{where}: the {what} "{name}" is not in {GLOSSARY_FILE}. {suggest(name, known)}'


class Leaks:
    """Follows sensitive columns through SQL. A query's result inherits no policy tag."""

    def __init__(self, project: Project, analyzer: "Analyzer") -> None:
        self._project, self._analyzer = project, analyzer
        self._levels = _levels_of(project)
        for contract in project.read_in_place.values():
            table = external_table(project, contract)
            self._levels |= {(table.id, path.lower()): level for c in table.columns for path, level in c.levels.items()}
        erasable = {name.lower() for entity in project.entities.values() for name in entity.erasable}
        self._erasable = {(table.id, name): "erasable" for table in tables_of(project) for name in erasable}

    def in_silver(self) -> Iterator[str]:
        """Call it first, since it learns which columns of silver are computed from erasable ones."""
        selects = [*selects_of(self._project, self._analyzer, _hands_on)]
        for select in selects:
            yield from self._untagged(select)
            if isinstance(select.contract, Source) and isinstance(select.declared_by, Entity):
                yield from _not_erasable(select, select.declared_by)
        of_entities = [select for select in selects if isinstance(select.contract, Entity)]
        for select in of_entities * len(of_entities):  # One entity may read another, in any order.
            self._erasable |= {(select.table.id, path): "erasable" for path in _found(select.origins, self._erasable)}

    def _untagged(self, select: Select) -> Iterator[str]:
        for path, (level, origin) in _found(select.origins, self._levels).items():
            if (select.table.id, path) not in self._levels:
                yield (
                    f'{select.file}: column "{path}" comes from {origin}, which is {level}, and would lose its policy '
                    f"tag. Give it `sensitivity: {level}` in include/contracts/{select.declared_by.name}.yaml."
                )

    def in_check(self, statement: Statement) -> Iterator[str]:
        for column, (level, origin) in self._sensitive(statement, self._erasable | self._levels).items():
            yield (
                f'{" or ".join(statement.files)}: column "{column}" comes from {origin}, which is {level}, and a '
                "check's rows go to the ledger, logs and alerts. Return another column that finds the row."
            )

    def in_model(self, table: str, gold: str, action: Mapping[str, Any], sql: str) -> Iterator[str]:
        """Call it in the order in which models are built. `gold` is the name that the model would be published as."""
        file, named = f"dataform/{action['fileName']}", named_levels(action)
        for column, level in named.items():
            yield from _known(f"{file}: columns.{column}", "sensitivity level", level, self._known_levels)
        found = self._sensitive(Statement(sql), self._levels)
        needed = {name.lower(): (level, f"comes from {origin}") for name, (level, origin) in found.items()}
        contract = self._project.gold.get(gold)
        for published in gold_table(self._project, contract).columns if contract else ():
            for name in published.data_type.leaves(published.name):
                if wanted := published.levels.get(name):
                    needed.setdefault(name.lower(), (wanted, f"is published to {gold}.{name}"))
                elif given := _level_of(name, named):
                    yield f"include/contracts/{gold}.yaml: columns.{name} needs `sensitivity: {given}`, as in {file}."
        for name, (level, why) in needed.items():
            if not _level_of(name, named):
                config = f'lakehouse.sensitive("{level}")'
                for part in reversed(name.split(".")):
                    config = f"{{columns: {{{part}: {config}}}}}"
                yield (
                    f'{file}: column "{name}" {why}, which is {level}, and would lose its policy tag. Leave it out, or '
                    f"add to the config: {config[1:-1]}"
                )
        self._levels |= {(table, column): level for column, level in named.items()}

    @property
    def _known_levels(self) -> Iterable[str]:
        return glossary_of(self._project).sensitivity

    def _sensitive(self, statement: Statement, levels: Mapping[tuple[str, str], str]) -> dict[str, tuple[str, str]]:
        return _found(self._analyzer.origins_of(statement.sql, statement.parameter_types), levels)


def _found(origins: Mapping[str, set["Origin"]], levels: Mapping[tuple[str, str], str]) -> dict[str, tuple[str, str]]:
    """Each column that comes from one with a level, with that level and that column."""
    return {
        name: (level, f"{table.rpartition('.')[2]}.{column}")
        for name, read in origins.items()
        for table, column in sorted(read)
        if (level := _level_of(column, {path: level for (of, path), level in levels.items() if of == table}))
    }


def _hands_on(function: str) -> bool:
    """A payload has a level for the sake of some of its members, and only the contract can say which."""
    return not function.startswith(("json_value", "json_query", "json_extract", "parse_json"))


def _not_erasable(select: Select, entity: Entity) -> Iterator[str]:
    """A source's SELECT sees a value before it is erased, so what it makes of the value would stay."""
    erasable = {name.lower(): person for name, person in entity.erasable.items()}
    # These cannot be erased, and may well be a hash of the value.
    exempt = {*erasable, *map(str.lower, (*entity.key, *erasable.values()))}
    for path, read in select.origins.items():
        found = sorted({column.partition(".")[0].lower() for _, column in read} & erasable.keys())
        if found and path.partition(".")[0] not in exempt:
            yield (
                f'{select.file}: column "{path}" comes from the erasable {found[0]}, and would outlast an erasure. '
                f"Give it `erasable_by: {erasable[found[0]]}` in include/contracts/{entity.name}.yaml."
            )


def _level_of(path: str, levels: Mapping[str, str]) -> str | None:
    """That of the field, or of what holds it."""
    holders = accumulate(path.lower().split("."), lambda outer, inner: f"{outer}.{inner}")
    return next(filter(None, map(levels.get, holders)), None)


def view_problems(project: Project, analyzer: "Analyzer") -> Iterator[str]:
    for view in views_of(project):
        read = analyzer.tables_read(view_query(project, view).sql)
        for table in sorted(name for name in read if not name.startswith(f"{project.names.dataset('gold')}.")):
            yield f"{view.file}: reads {table}, but reporting's views are authorized on gold alone."


def named_levels(action: Mapping[str, Any]) -> dict[str, str]:
    return {
        ".".join(column["path"]).lower(): tag.removeprefix(LEVEL_TAG)
        for column in action.get("actionDescriptor", {}).get("columns", ())
        for tag in column.get("tags", ())
        if tag.startswith(LEVEL_TAG)
    }
