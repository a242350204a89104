"""A continuous Backup: tells the pods where to archive, and reports the window."""

import time
from datetime import datetime
from typing import Literal

import msgspec

from forestay.causes import Finding
from forestay.databases import labels
from forestay.databases.api import kinds as api
from forestay.databases.api.backups import Backup, TimeRange
from forestay.databases.api.periods import period
from forestay.databases.backups import tasks
from forestay.databases.backups.mounts import archive_secret
from forestay.databases.backups.record import Record, from_epoch
from forestay.databases.backups.sources import Source, is_sound, set_of
from forestay.databases.backups.taking import Work
from forestay.databases.inventory import Inventory
from forestay.databases.patching import patch_metadata
from forestay.databases.views import InstancePod, Secret
from forestay.kube import Client, Key, kinds
from forestay.runtime import Blocked, Done, Outcome, Waiting
from forestay.runtime.children import Owner

MEASURE_SECONDS = 60.0
_SOON_SECONDS = 2.0
_ANSWER_SECONDS = 100.0
_BEHIND_SECONDS = 300
_SETTINGS = "forestay.io/archive-settings"


class _Window(msgspec.Struct, frozen=True):
    state: Literal["unconfigured", "failing", "behind", "baseless", "open"]
    error: str = ""
    base: str = ""
    start: int = 0
    end: int = 0
    behind: int = 0


class Archiving:
    def __init__(self, client: Client, inventory: Inventory) -> None:
        self._client = client
        self._inventory = inventory

    async def keep(self, work: Work) -> Outcome:
        record, source = work.record, work.source
        store = work.storage.pgbackrest(record.files.path, work.key)
        await self._configure(record.backup, source, msgspec.json.encode(store).decode())
        narrow_window(record, work.beside)
        bases = _bases(work.beside)
        pod = source.primary
        if not pod:
            return source.awaiting_primary()
        kept = period(record.backup.spec.retention_period, "spec.retentionPeriod")
        cutoff = int(time.time() - kept.total_seconds()) if kept else 0
        request = {"store": store, "bases": list(bases), "cutoff": cutoff}
        window = await source.ask(pod, ["window"], _Window, request, work.hidden, _ANSWER_SECONDS)
        if window.state == "unconfigured":
            awaited = "its kubelet has yet to give it the settings for archiving"
            return Waiting(kinds.POD.subject(pod.key), awaited, recheck=_SOON_SECONDS)
        record.set(phase="Running")
        if window.state == "open" and window.start <= window.end:
            span = TimeRange(start=from_epoch(window.start), end=from_epoch(window.end))
            record.set(time_range=span, base_backup_name=bases[window.base].key.name)
        if finding := _trouble(record, pod, window, work.hidden):
            return Blocked(finding, recheck=MEASURE_SECONDS)
        if not record.status.time_range:
            awaited = "it is archiving the first WAL"
            return Waiting(kinds.POD.subject(pod.key), awaited, recheck=_SOON_SECONDS)
        return Done(reason="Archiving", recheck=MEASURE_SECONDS)

    async def stop(self, backup: Backup) -> None:
        secret = self._secret(backup)
        owner = secret.metadata.controller if secret else None
        if secret and owner and owner.uid == backup.metadata.uid:
            name, namespace = secret.key.name, secret.key.namespace
            await self._client.delete(kinds.SECRET, name, namespace, uid=secret.metadata.uid)
            await self._tell_kubelets(backup, None)

    def _secret(self, backup: Backup) -> Secret | None:
        name = archive_secret(f"{backup.cluster.name}-{backup.component}")
        return self._inventory.secrets.get(Key(backup.key.namespace, name))

    async def _configure(self, backup: Backup, source: Source, settings: str) -> None:
        secret = self._secret(backup)
        owner = secret.metadata.controller if secret else None
        if not (
            secret
            and secret.data.get("settings") == settings.encode()
            and owner
            and owner.uid == backup.metadata.uid
        ):
            metadata = {
                "name": archive_secret(source.group.component.full_name),
                "namespace": backup.key.namespace,
                "labels": {labels.MADE_BY: labels.OPERATOR},
                "ownerReferences": [Owner(api.BACKUP, backup).reference()],
            }
            manifest = tasks.secret(metadata, {"settings": settings})
            written = await self._client.apply(manifest, manager=labels.OPERATOR)
            await self._tell_kubelets(backup, written["metadata"]["resourceVersion"])

    async def _tell_kubelets(self, backup: Backup, version: str | None) -> None:
        """Any change to a pod has its kubelet refresh its Secrets now, not in a minute."""
        for pod in self._inventory.holdings(backup.cluster).pods_of(backup.component).values():
            changes = {"annotations": {_SETTINGS: version or "none"}}
            await patch_metadata(self._client, pod, changes)


def narrow_window(record: Record, beside: list[Backup]) -> None:
    """If the Backup that it starts at has been deleted, it starts at the next."""
    window, bases = record.status.time_range, _bases(beside).values()
    if not window or any(one.key.name == record.status.base_backup_name for one in bases):
        return
    for base in bases:
        start = base.status.completion_timestamp or ""
        taken = base.status.start_timestamp or ""
        if window.start <= taken and start < window.end:
            # Times are rounded down, and recovery cannot stop before its base has ended.
            later = from_epoch(int(datetime.fromisoformat(start).timestamp()) + 1)
            span = TimeRange(start=later, end=window.end)
            record.set(time_range=span, base_backup_name=base.key.name)
            return
    record.set(time_range=None, base_backup_name=None)


def _bases(beside: list[Backup]) -> dict[str, Backup]:
    """The full Backups by their sets, oldest first."""
    return {
        set_of(one): one
        for one in beside
        if is_sound(one) and set_of(one) and not one.status.parent_backup_name
    }


def _trouble(
    record: Record, pod: InstancePod, window: _Window, hidden: list[str]
) -> Finding | None:
    if window.state == "baseless":
        return Finding(
            cause="no-base-backup",
            subject=record.subject,
            summary="WAL is missing from the archive, so the window has stopped growing"
            if record.status.time_range
            else "It archives, but no time can be restored until it has a full Backup to start at",
            fix=f"Take one: forestay db backup {record.backup.cluster.name} -n "
            f"{record.backup.key.namespace}",
        )
    if window.state == "failing" or window.behind > _BEHIND_SECONDS:
        why = tasks.quoted(window.error, hidden) or "it is more than five minutes behind"
        return Finding(
            cause="archiving-failing",
            subject=kinds.POD.subject(pod.key),
            summary=f"The window has stopped growing, and WAL is filling its volume: {why}",
            fix=f'Mend BackupRepo "{record.files.repo}". To give up the archive and free the '
            "volume, switch the Cluster's spec.backup.pitrEnabled off.",
        )
    return None
