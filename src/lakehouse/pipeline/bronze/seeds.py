"""include/seeds/: reference rows that every run applies, and the sample rows that only `demo` does."""

import hashlib
import json
import logging
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from lakehouse.errors import InputError, suggest
from lakehouse.pipeline.bronze.keys import same_key
from lakehouse.pipeline.bronze.layout import Loadable
from lakehouse.project import Project, Reference, Source
from lakehouse.reader import Field, RefusedFile, Remarks, Row, read_rows
from lakehouse.schema.tables import bronze_table, sensitive_names
from lakehouse.warehouse import Statement, Warehouse, render
from lakehouse.warehouse.staging import stage, staged_id

STAGED_KEPT = timedelta(days=7)  # So that the task can be cleared.


def seed(project: Project, stand_in: str | None = None) -> Statement:
    """If the seeds have private values, it reads them from the table that setup has staged, or from `stand_in`."""
    files = _files(project, "include/seeds", project.references)
    seeds = _seeds(project, files)
    if seeds and _has_private_seeds(project):
        return _statement(project, files, [], stand_in or f"`{_staged_id(project, seeds)}`")
    return _statement(project, files, seeds)


def stage_private_seeds(warehouse: Warehouse) -> None:
    """As parameters of the job, they would be in BigQuery's job history and in the task's log."""
    if not _has_private_seeds(project := warehouse.project):
        return
    files = _files(project, "include/seeds", project.references)
    if seeds := _seeds(project, files):
        level = next((c.level for _, contract in files for c in contract.given.values() if c.level), None)
        stage(warehouse, _staged_id(project, seeds), seeds, level, STAGED_KEPT)


def _has_private_seeds(project: Project) -> bool:
    persons = {person.lower() for entity in project.entities.values() for person in entity.erasable.values()}
    seeded = [
        each for name, each in project.references.items() if (project.root / f"include/seeds/{name}.csv").exists()
    ]
    return any(name.lower() in sensitive_names(project) | persons for each in seeded for name in each.given)


def _staged_id(project: Project, seeds: list[str]) -> str:
    """It is named after its content, so that a task never applies the seeds of another checkout."""
    return staged_id(project, f"seeds_{_hash(seeds)}")


def sample(project: Project) -> Statement:
    """Its rows are made up, so they travel as parameters."""
    files = _sample_files(project)
    return _statement(project, files, _seeds(project, files))


def sample_days(project: Project) -> set[str]:
    """The UTC dates on which the sample's rows arrive."""
    return {
        str(datetime.fromisoformat(row[contract.arrival_column]).astimezone(UTC).date())
        for path, contract in _sample_files(project)
        for row in _rows(project, path, contract)
        if isinstance(contract, Source) and contract.arrival_column in row
    }


def _sample_files(project: Project) -> list[tuple[Path, Loadable]]:
    return _files(project, "include/seeds/sample", {**project.sources, **project.references})


def _rows(project: Project, path: Path, contract: Loadable, others: Sequence[Field] = ()) -> Iterator[dict[str, Any]]:
    label = path.relative_to(project.root).as_posix()
    key = contract.key if isinstance(contract, Reference) else []
    fields = [Field(name, column.type, required=name in key) for name, column in contract.given.items()]
    lines: dict[str, int] = {}
    remarks = Remarks()
    for row in _read(path, [*fields, *others], label, remarks):
        if row.error:
            raise InputError(f"{label}: line {row.line}: {row.error}")
        if blank := [name for name in key if row.values[name] is None]:
            raise InputError(f'{label}: line {row.line}: key column "{blank[0]}" is blank. Fill it in.')
        if key and (first := lines.setdefault(_hash([row.values[name] for name in key]), row.line)) != row.line:
            raise InputError(f"{label}: line {row.line} has the same key as line {first}. Remove one.")
        yield {name: value for name, value in row.values.items() if value is not None}
    if remarks.absent and remarks.unused:
        logging.getLogger(__name__).warning("%s: %s", label, remarks)


def _read(path: Path, fields: list[Field], label: str, remarks: Remarks) -> Iterator[Row]:
    try:
        yield from read_rows(path, fields, name=label, remarks=remarks)
    except RefusedFile as error:
        if "`read:" not in str(error):
            raise
        advice = "`read` does not apply to a seed, though. Save it as UTF-8 CSV, with 2026-03-25 and 1234.5."
        raise RefusedFile(f"{error} {advice}") from None


def _files(project: Project, folder: str, tables: Mapping[str, Loadable]) -> list[tuple[Path, Loadable]]:
    paths = sorted((project.root / folder).glob("[!.]*.csv"))
    for path in paths:
        if path.stem not in tables:
            raise InputError(
                f"{folder}/{path.name} is named after no table that it can seed. {suggest(path.stem, tables)}"
            )
    return [(path, tables[path.stem]) for path in paths]


def _seeds(project: Project, files: list[tuple[Path, Loadable]]) -> list[str]:
    """Each row as JSON. The environment that owns bronze seeds it."""
    rows = (
        {"table": contract.name, **_hashes(contract, number, values, {}), "values": values}
        for path, contract in ([] if project.environment.bronze_from else files)
        for number, values in enumerate(_rows(project, path, contract))
    )
    return [json.dumps(row, separators=(",", ":")) for row in rows]


def _statement(project: Project, files: list[tuple[Path, Loadable]], seeds: list[str], staged: str = "") -> Statement:
    seeded = {bronze_table(project, contract): contract for _, contract in files if not project.environment.bronze_from}
    context: dict[str, Any] = {"seeded": seeded, "same_key": same_key, "staged": staged}
    statement = render(project, "pipeline/bronze/seed.sql", {"seeds": seeds}, **context)
    if statement.is_too_large:
        largest = max((path for path, _ in files), key=lambda path: path.stat().st_size).relative_to(project.root)
        raise InputError(
            f"The seeds make a request of over 10 MB, which BigQuery refuses. Move {largest.as_posix()} out of "
            "include/seeds, and use `lakehouse load` for it."
        )
    return statement


def rehashed(
    project: Project, renames: Mapping[str, Mapping[str, str]], removed: Mapping[str, Sequence[Field]]
) -> Iterator[dict[str, str]]:
    """The hashes of each row, now and before its contract's `renames`, while it had the `removed` columns too."""
    for path, contract in (*_files(project, "include/seeds", project.references), *_sample_files(project)):
        name = contract.name
        rows = _rows(project, path, contract, removed.get(name, ())) if name in renames or name in removed else ()
        for number, values in enumerate(rows):
            former = _hashes(contract, number, values, renames.get(name, {}))
            now = _hashes(contract, number, {each: values[each] for each in values if each in contract.given}, {})
            yield {"table": name, **now, "former_key": former["key"], "former_hash": former["hash"]}


def _hashes(contract: Loadable, number: int, values: dict[str, Any], names: Mapping[str, str]) -> dict[str, str]:
    named = {names.get(name, name): value for name, value in values.items()}
    key = [values[name] for name in contract.key] if isinstance(contract, Reference) else [number, named]
    return {"key": _hash(key), "hash": _hash(named)}


def _hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]
