"""Whether a running request is done, goes on, or has to give up. No I/O."""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec

from forestay.causes import Finding
from forestay.databases.api import kinds as api
from forestay.databases.ops.operation import Item, RequestType
from forestay.databases.ops.record import Ending, Record
from forestay.runtime import Blocked, Waiting

# Long enough for a node to be added or an image pull to be retried.
FAULT_SECONDS = 120.0
# Steps have deadlines of their own, which no watch tells of.
_LOOK_SECONDS = 30.0


@dataclass(frozen=True)
class Sight:
    items: list[Item]
    obstacle: Finding | None
    taken_up: bool = True
    remarks: Sequence[str] = ()


@dataclass(frozen=True)
class End:
    phase: Ending
    why: Finding | str


def judge(record: Record, type_: RequestType, sight: Sight) -> End | Blocked | Waiting:
    request, obstacle = record.request, sight.obstacle
    open_ = [item for item in sight.items if item.state != "Succeed"]
    if sight.taken_up and not open_:
        if record.status.phase == "Cancelling":
            return End("Cancelled", "It was cancelled, and the Cluster is as before.")
        return End(
            "Succeed", " ".join((f"The {type_.type} is done.", *filter(None, sight.remarks)))
        )
    held = record.held_for() if obstacle else 0
    if not obstacle:
        record.set(held_since=None)
    if obstacle and (
        any(item.state == "Failed" for item in open_)
        or (held >= FAULT_SECONDS and (type_.gives_up_on_faults or not sight.taken_up))
    ):
        return End("Failed", _with_tally(obstacle, sight.items))
    allowed, left, awaited = request.allowed_seconds, record.time_left(), _awaited(record, open_)
    if left <= 0:
        late = with_sentence(
            obstacle or _overdue(*awaited), f"The request's {allowed} s have run out"
        )
        phase: Ending = "Aborted" if request.spec.timeout_seconds else "Failed"
        return End(phase, _with_tally(late, sight.items))
    if obstacle:
        return Blocked(obstacle, recheck=min(left, FAULT_SECONDS - held % FAULT_SECONDS))
    return Waiting(
        *awaited, reason=record.status.phase or "", deadline=None, recheck=min(left, _LOOK_SECONDS)
    )


def superseded(record: Record, why: str) -> End:
    fix = "Look at the Cluster, and ask again if the change is still wanted."
    subject = record.request.subject
    return End(
        "Aborted", Finding(cause="request-superseded", subject=subject, summary=why, fix=fix)
    )


def with_sentence(finding: Finding, sentence: str) -> Finding:
    return msgspec.structs.replace(finding, summary=f"{finding.summary.rstrip('.')}. {sentence}")


def _awaited(record: Record, open_: Sequence[Item]) -> tuple[str, str]:
    cluster = record.request.cluster
    if not open_:
        return api.CLUSTER.subject(cluster), "it is taking the change up"
    item = next((one for one in open_ if one.state == "Processing"), open_[0])
    kind, _, name = item.key.partition("/")
    kind = "PersistentVolumeClaim" if kind == "PVC" else kind
    return f"{kind}/{cluster.namespace}/{name}", item.message


def _overdue(subject: str, message: str) -> Finding:
    kind, namespace, name = subject.split("/")
    fix = f"Run `forestay why {kind}/{name} -n {namespace}` to see what holds it up."
    return Finding(
        cause="wait-too-long", subject=subject, summary=f"Still not done: {message}", fix=fix
    )


def _with_tally(finding: Finding, items: Sequence[Item]) -> Finding:
    """A request that stops half way says how far it got."""
    changed = [
        item.key
        for item in items
        if item.state == "Succeed" or (item.group and item.state == "Processing" and not item.stuck)
    ]
    if not changed:
        return finding
    return with_sentence(finding, f"Already changed: {', '.join(changed[:10])}")
