"""Why a volume claim is not bound, or does not grow."""

from forestay.causes import fields
from forestay.causes.catalogue import Seen, roots
from forestay.causes.known import pvc_pending, volume_expansion_failed, volume_not_mounted
from forestay.causes.text import listing
from forestay.kube import parse_quantity
from forestay.why.live import signs
from forestay.why.live.inventory import Inventory, Item, claims_of
from forestay.why.live.signs import Sign

_CLAIM_TEMPLATE = "apps.kubeblocks.io/vct-name"
_RESIZE_ERRORS = ("ControllerResizeError", "NodeResizeError")
_RESIZE_WARNINGS = ("VolumeResizeFailed", "FileSystemResizeFailed")
_BIND_SECONDS = 60


def claim_signs(claim: Item, inventory: Inventory) -> list[Sign]:
    if claim.text("status", "phase") == "Pending":
        return _unbound(claim, inventory)
    unmounted = _unmounted(claim, inventory)
    if _is_growing(claim):
        return [unmounted or _not_grown(claim, inventory)]
    if unmounted and _CLAIM_TEMPLATE in claim.labels:
        return [unmounted]
    return []


def _unbound(claim: Item, inventory: Inventory) -> list[Sign]:
    name = claim.text("spec", "storageClassName")
    storage_class = inventory.find("StorageClass", name)
    events = signs.newest_by_reason(inventory.events(claim))
    placed = "volume.kubernetes.io/selected-node" in claim.mapping("metadata", "annotations")
    binds_late = any(event.reason == "WaitForFirstConsumer" for event in events) or (
        storage_class and storage_class.text("volumeBindingMode") == "WaitForFirstConsumer"
    )
    if binds_late and not placed:
        return []  # it waits for its pod, and not the other way round
    if seen := roots(signs.in_events(events)):
        return [signs.sign(*seen[0], claim, inventory)]
    state = f"it is Pending{f' ({events[0].message})' if events else ''}"
    if inventory.age(claim.created) < _BIND_SECONDS:
        return [signs.waiting(claim, inventory, state, claim.created)]
    unbound = pvc_pending.unbound(events[0].message if events else "").quoting(state)
    return [signs.sign(pvc_pending.cause, unbound, claim, inventory)]


def _is_growing(claim: Item) -> bool:
    try:
        return parse_quantity(_capacity(claim)) < parse_quantity(_request(claim))
    except ValueError:
        return False


def _capacity(claim: Item) -> str:
    return claim.text("status", "capacity", "storage")


def _request(claim: Item) -> str:
    return claim.text("spec", "resources", "requests", "storage")


def _unmounted(claim: Item, inventory: Inventory) -> Sign | None:
    users = inventory.users_of(claim)
    if not users or any(claims_of(pod)[claim.name] in _mounts(pod) for pod in users):
        return None
    pod = users[0]
    scratch = {
        fields.text_at(volume, "name")
        for volume in pod.each("spec", "volumes")
        if fields.at(volume, "emptyDir") is not None
    }
    instead = {name: paths for name, paths in _mounts(pod).items() if name in scratch}
    seen = volume_not_mounted.unmounted(
        claims_of(pod)[claim.name], instead, growing=_is_growing(claim)
    )
    evidence = (
        f"{pod.subject} has claim {claim.name}, and mounts {listing(_mounts(pod)) or 'nothing'}"
    )
    return signs.sign(volume_not_mounted.cause, seen.quoting(evidence), claim, inventory)


def _mounts(pod: Item) -> dict[str, list[str]]:
    mounts: dict[str, list[str]] = {}
    for container in (*pod.each("spec", "containers"), *pod.each("spec", "initContainers")):
        for part, path in (("volumeMounts", "mountPath"), ("volumeDevices", "devicePath")):
            for mount in fields.list_at(container, part):
                paths = mounts.setdefault(fields.text_at(mount, "name"), [])
                paths.append(fields.text_at(mount, path))
    return mounts


def _not_grown(claim: Item, inventory: Inventory) -> Sign:
    if seen := _resize_trouble(claim, inventory):
        return signs.sign(*seen, claim, inventory)
    pending = claim.condition("FileSystemResizePending")
    state = f"it has {_capacity(claim)} of the {_request(claim)} that it asks for"
    if pending["status"] == "True":
        state += ", and its file system grows only once a running pod mounts it"
    times = [condition["lastTransitionTime"] for condition in fields.conditions(claim.manifest)]
    times += [event.time for event in inventory.events(claim)]
    return signs.waiting(claim, inventory, state, max(times, default=claim.created))


def _resize_trouble(claim: Item, inventory: Inventory) -> Seen | None:
    events = inventory.events(claim)
    errors = [claim.condition(type_)["message"] for type_ in _RESIZE_ERRORS]
    errors += [event.message for event in events[-2:] if event.reason in _RESIZE_WARNINGS]
    if error := next(filter(None, errors), ""):
        return volume_expansion_failed.cause, volume_expansion_failed.failed(error).quoting(error)
    if fields.conditions(claim.manifest):
        return None  # a resizer has taken it up
    return next(signs.in_events(e for e in reversed(events) if "Expand" in e.reason), None)
