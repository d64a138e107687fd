"""A project directory, loaded and validated for one environment."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

from lakehouse import release
from lakehouse.config import relations
from lakehouse.config.contracts import KINDS, Contract, Entity, Gold, Reference, Source
from lakehouse.config.environment import LOCAL, Environment, Role
from lakehouse.config.settings import Policy, Settings
from lakehouse.config.yaml_file import read_mapping, read_text, validated
from lakehouse.errors import InputError, suggest

SETTINGS_FILE = "include/lakehouse.yaml"
ENGINE_SQL = Path(__file__).with_name("sql")
Layer = Literal["bronze", "silver", "quarantine", "gold", "ops", "candidates", "reporting"]
BUILT_IN_CHECKS: dict[str, Policy] = {
    "silver_keys": "block",
    "row_accounting": "block",
    "refresh_finished": "wait",
    "quarantine_rate": "warn",
    "stale_source": "warn",
    "unusual_volume": "warn",
}
COMPLETE_DAY_CHECKS: dict[str, Policy] = {"senders_reported": "wait", "senders_missing": "warn"}
BUILT_IN_VALUES = {"quarantine_percent": 5, "volume_factor": 5, "volume_floor": 20}
# Changing these keys of a contract changes no row.
_NOT_RULES = {"description", "owner", "sensitivity", "term", "fresh_within_hours", "cluster_by", "read"}
C = TypeVar("C", bound=Contract)


@dataclass(frozen=True)
class Check:
    name: str
    policy: Policy
    path: Path

    @property
    def description(self) -> str:
        """The comment at the top of its SQL."""
        lines = read_text(self.path, self.path.name).splitlines()
        return " ".join(line[2:].strip() for line in takewhile(lambda line: line.startswith("--"), lines))


class Project:
    def __init__(self, root: Path, environment: str = LOCAL) -> None:
        self.root = root
        self.settings = validated(Settings, read_mapping(root / SETTINGS_FILE, SETTINGS_FILE), SETTINGS_FILE)
        self.name = self.settings.name
        if environment not in self.settings.environments:
            known = suggest(environment, self.settings.environments)
            raise InputError(f'{SETTINGS_FILE}: there is no environment "{environment}". {known}')
        self.environment_name = environment
        self.environment: Environment = self.settings.environments[environment]
        self.values: dict[str, Any] = BUILT_IN_VALUES | self.settings.values

        self.contracts = {contract.name: contract for contract in self._read_contracts()}
        self.sources = self._of_kind(Source)
        self.references = self._of_kind(Reference)
        self.entities = relations.in_merge_order(self._of_kind(Entity), self.references)
        self.gold = self._of_kind(Gold)
        if not self.sources:
            raise InputError("include/contracts: there is no source. Add a contract with `kind: source`.")
        for source in self.sources.values():
            relations.check_source(source, self.entities)
        relations.check_snapshots(self.sources, self.entities)
        # The sources that have a table of reports in silver, and the senders of those whose dates wait.
        self.reporting = [source for source in self.sources.values() if source.files and source.files.has_reports]
        self.complete = {s.name: s.files.complete for s in self.reporting if s.files and s.files.complete}
        self.takes_files = any(s.files for s in self.sources.values()) and not self.environment.bronze_from
        if self.reporting and self.environment.bronze_from:
            raise InputError(
                f"{SETTINGS_FILE}: {self.reporting[0].name} needs the ledger of the environment that loads its files, "
                f"so {environment} cannot borrow bronze. Remove bronze_from."
            )
        self._find_selects()
        self.checks = self._find_checks()
        self.environment.alerts.check(self.checks)
        if self.settings.why:
            self.settings.why.check(self.gold, self.entities)

    def __deepcopy__(self, memo: object) -> Self:
        return self  # Airflow copies operators, and a project never changes.

    def dataset(self, layer: Layer) -> str:
        lender = self.environment.bronze_from if layer == "bronze" else None
        owner = self.settings.environments[lender or self.environment_name]
        return f"{owner.project}.{self.name}_{layer}{owner.dataset_suffix}"

    def require_own_bronze(self) -> None:
        """Call it before any write to bronze."""
        if lender := self.environment.bronze_from:
            raise InputError(
                f"{self.environment_name} only reads the bronze of {lender}, and may not write to it. "
                f"Use --env {lender}, or remove bronze_from in {SETTINGS_FILE}."
            )

    def service_account(self, role: Role) -> str:
        """The address of the account that infra/ makes for the role."""
        default = f"{self.name}-{self.environment_name}-{role}".replace("_", "-")
        account = self.environment.service_accounts.get(role, default)
        return f"{account}@{self.environment.project}.iam.gserviceaccount.com"

    def dag_id(self, job: str) -> str:
        return f"{self.name}_{job}"

    @property
    def pool(self) -> str:
        return f"{self.name}_writers"

    def sql_path(self, name: str) -> Path:
        return self.root / "include" / "sql" / name

    @cached_property
    def silver_rules(self) -> str:
        """A fingerprint of all that decides what silver and the quarantine hold."""
        contracts = [*self.sources.values(), *self.references.values(), *self.entities.values()]
        paths = [self.sql_path(name) for contract in contracts if (name := getattr(contract, "select", None))]
        paths += [self.sql_path(complete.senders) for complete in self.complete.values()]
        return self._fingerprint([*map(_rules_of, contracts), *(read_text(path, path.name) for path in paths)])

    @cached_property
    def gold_rules(self) -> str:
        """A fingerprint of the checks and the gold models."""
        dataform = self.root / "dataform"
        models = sorted(path for part in ("definitions", "includes") for path in (dataform / part).rglob("[!.]*"))
        paths = [*(check.path for check in self.checks.values()), *filter(Path.is_file, models)]
        policies = [f"{check.name} {check.policy}" for check in self.checks.values()]
        texts = [read_text(path, path.name) for path in paths]
        return self._fingerprint([*policies, *map(_rules_of, self.gold.values()), *texts])

    def _fingerprint(self, texts: list[str]) -> str:
        whole = "\0".join(texts)
        used = sorted((name, value) for name, value in self.values.items() if name in whole)
        return hashlib.sha256(f"{whole}{used}".encode()).hexdigest()[:16]

    def _read_contracts(self) -> Iterator[Contract]:
        for path in sorted((self.root / "include" / "contracts").glob("[!.]*.y*ml")):
            label = f"include/contracts/{path.name}"
            if path.suffix != ".yaml":
                raise InputError(f"{label}: rename it to {path.stem}.yaml.")
            data = read_mapping(path, label)
            kind = str(data.pop("kind", ""))
            if kind not in KINDS:
                raise InputError(f'{label}: kind "{kind}" is not known. {suggest(kind, KINDS)}')
            if "name" in data:
                raise InputError(f'{label}: the file\'s name is the name. Remove "name".')
            yield validated(KINDS[kind], {**data, "name": path.stem}, label)

    def _of_kind(self, kind: type[C]) -> dict[str, C]:
        return {name: contract for name, contract in self.contracts.items() if isinstance(contract, kind)}

    def _find_selects(self) -> None:
        folder = self.sql_path("")
        known = [path.relative_to(folder).as_posix() for path in folder.rglob("*.sql")]
        for contract in self.contracts.values():
            for key in ("select", "dates_using", "senders"):
                holder = self.complete.get(contract.name) if key == "senders" else contract
                if (name := getattr(holder, key, None)) and name not in known:
                    raise InputError(
                        f'include/contracts/{contract.name}.yaml: {key} "{name}" is not in include/sql. '
                        + suggest(name, known)
                    )

    def _find_checks(self) -> dict[str, Check]:
        paths = _by_name((ENGINE_SQL / "checks").glob("*.sql")) | _by_name(self.sql_path("checks").glob("[!.]*.sql"))
        policies = BUILT_IN_CHECKS | self.settings.checks
        if self.complete:
            paths = _by_name((ENGINE_SQL / "files" / "checks").glob("*.sql")) | paths
            policies = COMPLETE_DAY_CHECKS | policies
        for name in sorted(policies.keys() - paths.keys()):
            raise InputError(
                f'{SETTINGS_FILE}: check "{name}" has no file in include/sql/checks. {suggest(name, paths)}'
            )
        for name in sorted(paths.keys() - policies.keys()):
            raise InputError(
                f"include/sql/checks/{name}.sql has no policy. Give it one under checks in {SETTINGS_FILE}."
            )
        return {name: Check(name, policy, paths[name]) for name, policy in policies.items()}


def find_root(start: Path) -> Path | None:
    """The nearest project directory at or above `start`."""
    start = start.resolve()
    return next((folder for folder in (start, *start.parents) if (folder / SETTINGS_FILE).is_file()), None)


def load_project(dag_file: str) -> Project:
    """The project that a DAG file belongs to, in the environment that it was deployed to or LAKEHOUSE_ENV names."""
    if deployed := release.running_release():
        return Project(release.ROOT, deployed.environment)
    if not (root := find_root(Path(dag_file).parent)):
        raise InputError(f"{dag_file} is in no project: no folder above it holds {SETTINGS_FILE}.")
    return Project(root, os.environ.get("LAKEHOUSE_ENV") or LOCAL)


def _by_name(paths: Iterable[Path]) -> dict[str, Path]:
    return {path.stem: path for path in paths}


def _rules_of(contract: Contract) -> str:
    # Defaults are left out, so that a key that a later release adds changes no fingerprint.
    rules = contract.model_dump(exclude_defaults=True, exclude=_NOT_RULES)
    for column in rules["columns"].values():
        for key in _NOT_RULES:
            column.pop(key, None)
    return repr(rules)
