"""The ways in which each engine is backed up, under the names in users' manifests."""

from dataclasses import dataclass
from typing import Literal

from forestay.databases.model import Component


@dataclass(frozen=True)
class Method:
    name: str
    engine: str
    type: Literal["Full", "Incremental", "Continuous"]


# pgBackRest serves all of PostgreSQL's. The first of each type is the default.
METHODS = {
    method.name: method
    for method in (
        Method("pg-basebackup", "postgresql", "Full"),
        Method("wal-g", "postgresql", "Full"),
        Method("wal-g-incremental", "postgresql", "Incremental"),
        Method("archive-wal", "postgresql", "Continuous"),
        Method("wal-g-archive", "postgresql", "Continuous"),
        Method("datafile", "redis", "Full"),
    )
}


def methods_of(component: Component) -> list[Method]:
    """Empty for an engine that cannot be backed up."""
    return [method for method in METHODS.values() if method.engine == component.definition.engine]


def is_continuous(name: str) -> bool:
    return name in METHODS and METHODS[name].type == "Continuous"
