"""What agents tell each other, and what a Sentinel tells them."""

from dataclasses import dataclass, field

REDIS_PORT = 6379
SENTINEL_PORT = 26379
AGENT_PORT = 8379

Address = tuple[str, int]


@dataclass(frozen=True, order=True)
class Position:
    """How new a copy of the data is. An empty instance has the least."""

    term: int = 0
    """The reign of the primary that the data came from."""
    led: bool = False
    """It was that primary, and logged each write, so no replica's disk has more."""
    offset: int = 0


@dataclass(frozen=True)
class State:
    """A Sentinel's agent fills in only the first two."""

    name: str
    address: Address | None = None
    """The one that it announces."""
    members: tuple[str, ...] = ()
    master_name: str = ""
    position: Position = field(default_factory=Position)
    live: bool = False
    """`position` is that of a running server, and not of files."""
    reign: int = 0
    """If it is the primary, Sentinel's configuration epoch for that."""
    proclaimed: bool = False
    """The reign comes from the agents, and Sentinel has to be told."""
    follows: Address | None = None
    history: str = ""
    """Redis's replication ID, which a replica shares once it has the primary's data."""
    heir: str = ""
    """To whom it is handing over."""


@dataclass(frozen=True)
class Opinion:
    """One Sentinel's view. `primary` is None until it monitors one."""

    primary: Address | None = None
    master_name: str = ""
    epoch: int = 0
    up: bool = False
    silent: float = 0.0
    """Seconds since the primary last answered it."""
    failing_over: bool = False
    down_after: float = 0.0
    promotable: frozenset[Address] = frozenset()
    """The replicas that it sees attached to the primary, and would promote."""
    eligible: frozenset[Address] = frozenset()
    """All whose priority does not rule them out."""


def majority(count: int) -> int:
    return count // 2 + 1
