"""A project directory, loaded and validated for one environment."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self, TypeVar

from pydantic import ValidationError

from lakehouse import release
from lakehouse.errors import InputError, suggest
from lakehouse.project import relations
from lakehouse.project.checks import BUILT_IN, BUILT_IN_VALUES, FOR_COMPLETE_DAYS, FOR_FORMATS, Check, find_checks
from lakehouse.project.contracts import KINDS, Contract, Entity, Gold, Reference, Source
from lakehouse.project.environment import LOCAL, Environment
from lakehouse.project.foreign_keys import ForeignKey, foreign_keys_of
from lakehouse.project.formatted import with_formats
from lakehouse.project.inline_source import source_of
from lakehouse.project.names import Names
from lakehouse.project.settings import SETTINGS_FILE, Settings
from lakehouse.project.validation import fault_at, refusal, validated
from lakehouse.project.yaml_file import read_mapping

C = TypeVar("C", bound=Contract)


class Project:
    def __init__(self, root: Path, environment: str = LOCAL, changes: Mapping[str, Any] | None = None) -> None:
        """`changes` replace keys of the environment."""
        self.root = root
        self.settings, contracts = _read_files(root)
        self.name = self.settings.name
        if environment not in self.settings.environments:
            known = suggest(environment, self.settings.environments)
            raise InputError(f'{SETTINGS_FILE}: there is no environment "{environment}". {known}')
        if changes:
            changed = {environment: self.settings.environments[environment].model_copy(update=changes)}
            self.settings = self.settings.model_copy(update={"environments": self.settings.environments | changed})
        self.environment_name = environment
        self.environment: Environment = self.settings.environments[environment]
        self.names = Names(self.settings, environment)
        self.values: dict[str, Any] = BUILT_IN_VALUES | self.settings.values

        self.contracts = {contract.name: contract for contract in contracts}
        self.sources = self._of_kind(Source)
        self.references = self._of_kind(Reference)
        self.entities = relations.in_merge_order(self._of_kind(Entity), self.references)
        self.gold = self._of_kind(Gold)
        self.read_in_place = {
            name: contract for name, contract in (self.sources | self.references).items() if contract.table
        }
        self._check_tables()
        for source in self.sources.values():
            relations.check_source(source, self.entities)
        for entity in self.entities.values():
            relations.check_lineage(entity, self.sources_of(entity))
        relations.check_snapshots(self.sources, self.entities)
        # The sources that have a table of reports in silver, and the senders of those whose dates wait.
        self.sources_with_reports = [
            source for source in self.sources.values() if source.files and source.files.has_reports
        ]
        self.complete = {s.name: s.files.complete for s in self.sources_with_reports if s.files and s.files.complete}
        self.takes_files = any(s.files for s in self.sources.values()) and not self.environment.bronze_from
        if self.sources_with_reports and self.environment.bronze_from:
            name = self.sources_with_reports[0].name
            raise InputError(
                f"{SETTINGS_FILE}: {name} needs the ledger of the environment that loads its files, "
                f"so {environment} cannot borrow bronze. Remove bronze_from."
            )
        self._find_selects()
        self._check_values()
        built_in = (FOR_COMPLETE_DAYS if self.complete else {}) | BUILT_IN
        built_in |= FOR_FORMATS if any(entity.format for entity in self.entities.values()) else {}
        self.checks = find_checks(
            self.sql_path("checks"), self.settings.checks, self._foreign_keys(), self.gold, built_in
        )
        owned: list[Contract | Check] = [*self.contracts.values(), *self.checks.values()]
        self.environment.alerts.check(self.checks, {each.owner for each in owned if self.environment.alerts.owners})
        if self.settings.why:
            self.settings.why.check(self.gold, self.entities)

    @classmethod
    def of_file(cls, file: str) -> Self:
        """A DAG's or a plugin's project, in the environment that it was deployed to or LAKEHOUSE_ENV names."""
        if deployed := release.running_release():
            return cls(release.ROOT, deployed.environment)
        if not (root := find_root(Path(file).parent)):
            raise InputError(f"{file} is in no project: no folder above it holds {SETTINGS_FILE}.")
        return cls(root, os.environ.get("LAKEHOUSE_ENV") or LOCAL)

    def __deepcopy__(self, memo: object) -> Self:
        return self  # Airflow copies operators, and a project never changes.

    def require_a_source(self) -> None:
        if not self.sources:
            raise InputError("include/contracts: there is no source. Add an entity with `from`.")

    def require_own_bronze(self) -> None:
        """Call it before any write to bronze."""
        if lender := self.environment.bronze_from:
            raise InputError(
                f"{self.environment_name} only reads the bronze of {lender}, and may not write to it. "
                f"Use --env {lender}, or remove bronze_from in {SETTINGS_FILE}."
            )

    def sources_of(self, entity: Entity) -> list[Source]:
        return [source for source in self.sources.values() if source.feeds == entity.name]

    def sql_path(self, name: str) -> Path:
        return self.root / "include" / "sql" / name

    def _of_kind(self, kind: type[C]) -> dict[str, C]:
        return {name: contract for name, contract in self.contracts.items() if isinstance(contract, kind)}

    def _check_tables(self) -> None:
        for environment, settings in self.settings.environments.items():
            for name in sorted(settings.tables.keys() - self.read_in_place.keys()):
                raise InputError(
                    f'{SETTINGS_FILE}: environments.{environment}.tables: "{name}" is no source or reference with a '
                    f"`table`. {suggest(name, self.read_in_place)}"
                )

    def _check_values(self) -> None:
        for entity in self.entities.values():
            with _at_line_of(self.root, entity):
                for name, column in entity.columns.items():
                    for value in sorted(column.formula.values - self.values.keys()) if column.formula else ():
                        problem = f'"{value}" is not under values in {SETTINGS_FILE}. {suggest(value, self.values)}'
                        raise fault_at(("columns", name, "sql"), problem)

    def _foreign_keys(self) -> Iterator[ForeignKey]:
        for entity in self.entities.values():
            with _at_line_of(self.root, entity):
                yield from foreign_keys_of(entity, self.entities | self.references)

    def _find_selects(self) -> None:
        folder = self.sql_path("")
        known = [path.relative_to(folder).as_posix() for path in folder.rglob("*.sql")]
        for contract in self.contracts.values():
            for key in ("select", "dates_using", "senders"):
                holder = self.complete.get(contract.name) if key == "senders" else contract
                if (name := getattr(holder, key, None)) and name not in known:
                    raise InputError(f'{contract.file}: {key} "{name}" is not in include/sql. ' + suggest(name, known))


def _read_files(root: Path) -> tuple[Settings, list[Contract]]:
    """One error tells the faults of them all."""
    problems, contracts = [], []
    try:
        path = root / SETTINGS_FILE
        settings = validated(Settings, read_mapping(path, SETTINGS_FILE), SETTINGS_FILE, path)
    except InputError as error:
        problems.append(str(error))
    for path in sorted((root / "include" / "contracts").glob("[!.]*.y*ml")):
        try:
            contracts += _with_own_source(root, _read_contract(path))
        except InputError as error:
            problems.append(str(error))
    if problems:
        raise InputError("\n".join(problems))
    # A fingerprint depends on the order, and must not change when a source moves into its entity's file.
    return settings, sorted(with_formats(contracts), key=lambda contract: contract.name)


def _with_own_source(root: Path, contract: Contract) -> list[Contract]:
    if not (isinstance(contract, Entity) and contract.from_):
        return [contract]
    with _at_line_of(root, contract):
        source = source_of(contract, contract.from_)
        if (root / contract.file).with_stem(source.name).exists():
            raise fault_at(("from",), f"it stands for {source.name}, which has a contract too. Remove one of the two.")
    return [contract, source]


@contextmanager
def _at_line_of(root: Path, contract: Contract) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise refusal(error, contract.file, root / contract.file) from None


def _read_contract(path: Path) -> Contract:
    label = f"include/contracts/{path.name}"
    if path.suffix != ".yaml":
        raise InputError(f"{label}: rename it to {path.stem}.yaml.")
    data = read_mapping(path, label)
    kind = str(data.pop("kind", ""))
    if kind not in KINDS:
        raise InputError(f'{label}: kind "{kind}" is not known. {suggest(kind, KINDS)}')
    if "name" in data:
        raise InputError(f'{label}: the file\'s name is the name. Remove "name".')
    return validated(KINDS[kind], {**data, "name": path.stem}, label, path)


def find_root(start: Path) -> Path | None:
    """The nearest project directory at or above `start`."""
    start = start.resolve()
    return next((folder for folder in (start, *start.parents) if (folder / SETTINGS_FILE).is_file()), None)
