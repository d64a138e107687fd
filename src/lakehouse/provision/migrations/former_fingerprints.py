"""How earlier versions hashed silver's rules. Left as it is, such a fingerprint would ask for a needless refresh."""

from collections.abc import Callable
from pathlib import Path

from lakehouse.project import Project, read_text, source_rules
from lakehouse.project.fingerprints import code_of, hash_of_silver
from lakehouse.warehouse import Row

# A person writes this for a fingerprint to say that a refresh is all that the changed project needs.
ACCEPTED = "accepted"


def has_other_rules(project: Project, state: Row) -> bool:
    """Whether an earlier release built silver by other rules than the project's, and nobody has accepted that."""
    if state["schema_version"] >= 3:
        return False
    return state["silver_rules"] not in (None, ACCEPTED, *to_version_2(project).values())


def to_version_2(project: Project) -> dict[str, str]:
    """Version 1 hashed comments too."""
    old = _with_references(project, lambda path: read_text(path, path.name))
    return {"old_silver_rules": old, "silver_rules": _with_references(project, code_of)}


def to_version_3(project: Project) -> dict[str, object]:
    """Version 2 had one fingerprint for all of silver. Now each arrival day has that of its source."""
    sources = [f"{name} {project.sources[name].feeds} {rules}" for name, rules in source_rules(project).items()]
    return {"old_silver_rules": _with_references(project, code_of), "sources": sources}


def _with_references(project: Project, text_of: Callable[[Path], str]) -> str:
    # Both versions did what `ties: first_delivery` says.
    entities = [
        e.model_copy(update={"ties": None}) if e.ties == "first_delivery" else e for e in project.entities.values()
    ]
    contracts = [*project.sources.values(), *project.references.values(), *entities]
    return hash_of_silver(project, contracts, {}, text_of, [each.senders for each in project.complete.values()])
