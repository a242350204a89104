"""From what Patroni and the servers say to who is well, and if not, why. No I/O."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from forestay.causes import Finding
from forestay.databases.engines.engine import Observation
from forestay.databases.engines.group import Group
from forestay.databases.engines.postgresql.patroni import RECORDS, Member, Patroni, record_name
from forestay.databases.engines.postgresql.probe import Probe
from forestay.databases.engines.probing import filling_disk
from forestay.kube import Key, kinds

# Time for a failover, a rewind or a restart. A trouble that outlasts it is a fault.
PATIENCE_SECONDS = 30.0
_WORK = {
    "initializing new cluster": "it is making the database",
    "running custom bootstrap script": "it is restoring the backup",
    "creating replica": "it is copying the data",
    "starting after custom bootstrap": "it is replaying the log",
    "starting": "PostgreSQL is starting",
    "restarting": "PostgreSQL is restarting",
}


@dataclass(frozen=True)
class Scene:
    group: Group
    patroni: Patroni
    probes: Mapping[str, Probe]
    overdue: Mapping[str, str] = field(default_factory=dict)
    """By pod, for troubles that have outlasted our patience, the last error in its log."""
    silent: bool = False
    """The lock is no longer being renewed."""

    @property
    def primary(self) -> str | None:
        """Not one that Kubernetes has lost sight of, whose report is only its last."""
        name = self.patroni.primary
        return name if name and self.group.pods[name].serving and not self.silent else None

    @property
    def standbys(self) -> list[str]:
        """Those that stream: the synchronous ones first, then the furthest ahead."""
        members, synchronous = self.patroni.members, self.patroni.synchronous
        streaming = [n for n, one in members.items() if one.streams and self.group.pods[n].serving]
        ranked = sorted(streaming, key=lambda n: (n not in synchronous, -members[n].xlog_location))
        return ranked if self.primary else []

    @property
    def lacks_synchronous(self) -> bool:
        wanted = self.patroni.config.get("synchronous_mode")
        return bool(wanted) and not set(self.standbys) & set(self.patroni.synchronous)

    def pod(self, name: str) -> str:
        return kinds.POD.subject(Key(self.group.component.namespace, name))


def troubles(scene: Scene) -> dict[str, str]:
    """By pod whose container runs, what it is waiting for."""
    found = {}
    for name, pod in scene.group.pods.items():
        member = scene.patroni.members.get(name)
        if name == scene.primary or pod.leaving or not (member or pod.ready):
            continue
        if trouble := _trouble(scene, name, member):
            found[name] = trouble
    return found


def _trouble(scene: Scene, name: str, member: Member | None) -> str:
    if not member:
        return "Patroni has not reported"
    if member.state in _WORK:
        return _WORK[member.state]
    if member.is_primary and name == scene.patroni.holder:
        # Otherwise only its readiness is lacking, which its pod explains.
        return "it has stopped renewing its lock as primary" if scene.silent else ""
    if not scene.primary:
        return "it waits for a primary"
    if member.state != "running":
        return f"PostgreSQL is not running ({member.state})"
    if not member.streams:
        return f"it does not stream from {scene.primary}"
    return "it is catching up, to become synchronous" if scene.lacks_synchronous else ""


def judge(scene: Scene) -> Observation:
    pods, primary, waiting = scene.group.pods, scene.primary, troubles(scene)
    overdue = {name: _fault(scene, name, waiting[name]) for name in scene.overdue.keys() & waiting}
    servers = {name: one.server for name, one in scene.probes.items() if one.server}
    return Observation(
        roles=dict.fromkeys(scene.standbys, "secondary")
        | ({primary: "primary"} if primary else {}),
        unwell={
            name: Finding(cause="not-ready", subject=scene.pod(name), summary=why, fix="Wait.")
            for name, why in waiting.items()
            if pods[name].ready
        },
        busy=waiting,
        failed={name: fault for name, fault in overdue.items() if fault},
        heirs=sorted(
            scene.standbys, key=lambda name: (name not in scene.patroni.synchronous, name)
        ),
        versions={name: server.version for name, server in servers.items()},
        risks=list(_risks(scene)),
    )


def _fault(scene: Scene, name: str, trouble: str) -> Finding | None:
    """None for long work that shows no error."""
    group, member, error = scene.group, scene.patroni.members.get(name), scene.overdue[name]
    log = f"kubectl logs -n {group.component.namespace} {name}"
    rebuild = f"copy its data anew with a RebuildInstance request for {name}"
    cause, summary, fix = "instance-failing", trouble, f"See more in: {log}"
    if not member or (scene.silent and name == scene.patroni.holder):
        fix = f"It needs the API server, and its ServiceAccount's rights. See: {log}"
    elif member.state in _WORK or (member.streams and scene.primary):
        if not error:
            return None
    elif not scene.primary and member.state in ("running", "stopped"):
        return _without_primary(scene, name, member)
    elif scene.primary:
        cause, fix = "replication-broken", f"Mend what its log shows ({log}), or {rebuild}."
        probe = scene.probes.get(scene.primary, Probe())
        behind = probe.server and not probe.server.has_log_from(member.xlog_location)
        if behind and member.xlog_location:
            summary, error = f"it needs WAL that {scene.primary} no longer has", ""
            fix = f"It cannot catch up: {rebuild}."
    disk = scene.probes.get(name, Probe())
    if "No space left" in error and (full := _disk(scene, name, disk)):
        cause, fix = "disk-full", full.fix
    summary = summary[0].upper() + summary[1:] + (f": {error}" if error else "")
    return Finding(cause=cause, subject=scene.pod(name), summary=summary, fix=fix)


def _without_primary(scene: Scene, name: str, member: Member) -> Finding:
    patroni, component = scene.patroni, scene.group.component
    namespace, last = component.namespace, patroni.last_primary or patroni.holder
    fit = [one for one in (last, *patroni.synchronous) if one]
    summary = "No instance is primary, so nothing takes writes"
    fix = f"See why in: kubectl logs -n {namespace} {name}"
    if patroni.config.get("pause"):
        summary += ", and Patroni is paused"
        fix = f"Run: kubectl exec -n {namespace} {name} -- patronictl resume"
    elif member.role == "uninitialized" and patroni.initialized:
        records = " ".join(record_name(component, record) for record in RECORDS)
        summary = "Its volume is empty, and no instance with the data is up to copy it from"
        fix = (
            "Bring one back, or restore a backup into a new Cluster. To give the data up and "
            f"start empty: kubectl delete configmap -n {namespace} {records}"
        )
    elif patroni.config.get("synchronous_mode") and fit and name not in fit:
        summary += f". It was not synchronous when {last} was lost, so it may lack commits"
        fix = (
            f"Bring back {' or '.join(fit)}. To accept the loss instead: kubectl exec "
            f"-n {namespace} {name} -- patronictl failover --candidate {name} --force"
        )
    return Finding(cause="no-leader", subject=scene.pod(name), summary=summary, fix=fix)


def _disk(scene: Scene, name: str, probe: Probe) -> Finding | None:
    return filling_disk(scene.group, scene.group.pods[name], probe.used, probe.available)


def _risks(scene: Scene) -> Iterator[Finding]:
    component, primary = scene.group.component, scene.primary
    yield from filter(None, (_disk(scene, *one) for one in sorted(scene.probes.items())))
    if not primary:
        return
    subject, there = scene.pod(primary), f"-n {component.namespace} {primary}"
    server = scene.probes.get(primary, Probe()).server
    if server and server.archiving_fails:
        yield Finding(
            cause="archiving-failing",
            subject=subject,
            summary="It cannot archive its WAL, which piles up on its disk and cannot be restored",
            fix=f"Check the BackupRepo. The error is in: kubectl logs {there}",
        )
    strict = scene.patroni.config.get("synchronous_mode_strict")
    expected = strict or (len(component.instances) > 1 and len(scene.group.members) > 1)
    if scene.lacks_synchronous and expected and not component.spec.stop:
        yield Finding(
            cause="no-sync-standby",
            subject=subject,
            summary="It has no synchronous standby, so "
            + ("every commit waits" if strict else "new commits are on its volume alone")
            + ", and nothing can take over",
            fix="Bring a standby back, or add one.",
        )
    if scene.patroni.config.get("pause"):
        yield Finding(
            cause="failover-paused",
            subject=subject,
            summary="Patroni is paused, so nothing takes over if it fails",
            fix=f"Run: kubectl exec {there} -- patronictl resume",
        )
