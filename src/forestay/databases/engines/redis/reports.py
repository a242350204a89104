"""What the agent in each pod writes into its annotation. It leaves out whatever is empty."""

import msgspec

from forestay.databases import labels
from forestay.databases.views import InstancePod
from forestay.kube import Model


class Report(Model, frozen=True, kw_only=True):
    version: str = ""
    members: tuple[str, ...] = ()
    """Of both components, as its mounted file has them."""
    parameters: dict[str, str] = {}
    """Those in effect."""
    rejected: dict[str, str] = {}
    """By parameter, the server's words."""
    advertised: str = ""
    """The Service for outside clients whose address it announces."""
    lacking: str = ""
    """A Service whose address it needs."""
    watched: bool = False
    """Most Sentinels know this instance; of a Sentinel, that it reaches most of them."""
    waits_for: str = ""
    awaited: tuple[str, ...] = ()
    disk_percent: int = 0
    reign: int = 0
    """If it is the primary, Sentinel's epoch for that. The highest is the true one."""
    writable: bool = False
    follows: str = ""
    loading: bool = False
    copying: bool = False
    blocked: bool = False
    unsaved: bool = False
    needs_restart: bool = False
    strangers: int = 0
    """Entries in a Sentinel's lists that are no member's."""


def report_of(pod: InstancePod) -> Report | None:
    try:
        return msgspec.json.decode(pod.metadata.annotations[labels.REDIS_REPORT], type=Report)
    except (KeyError, msgspec.DecodeError):
        return None
