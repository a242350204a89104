"""What a Backup is taken from, and the other Backups that share its folder."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import msgspec

from forestay.databases.api import kinds as api
from forestay.databases.api.backups import Backup, Files
from forestay.databases.api.cluster import Cluster
from forestay.databases.api.schedules import BackupPolicy
from forestay.databases.cluster.acceptance import Acceptance
from forestay.databases.engines.group import COMMAND_SECONDS, Group
from forestay.databases.inventory import Inventory
from forestay.databases.refusal import Refusal
from forestay.databases.views import InstancePod
from forestay.kube import Key, Manifest
from forestay.runtime import Manager, Waiting

T = TypeVar("T")


@dataclass(frozen=True)
class Source:
    cluster: Cluster
    group: Group

    @property
    def primary(self) -> InstancePod | None:
        component, serving = self.group.component, self.group.serving
        return next((pod for pod in serving if component.leads(pod.role)), None)

    def awaiting_primary(self) -> Waiting:
        component = self.group.component
        state = "is stopped" if component.spec.stop else "has no ready primary"
        subject = api.CLUSTER.subject(self.cluster.key)
        return Waiting(subject, f'its component "{component.name}" {state}', deadline=None)

    async def ask(
        self,
        pod: InstancePod,
        arguments: Sequence[str],
        answer: type[T],
        request: Manifest,
        hidden: Sequence[str],
        seconds: float = COMMAND_SECONDS,
    ) -> T:
        """Runs a command of the PostgreSQL image's `backup` package."""
        output = await self.group.run(
            pod,
            ["python3", "-m", "backup", *arguments],
            purpose="run the backup program",
            env={"BACKUP_REQUEST": msgspec.json.encode(request).decode()},
            hidden=hidden,
            seconds=seconds,
        )
        return msgspec.json.decode(output, type=answer)


class Sources:
    def __init__(self, manager: Manager, inventory: Inventory, acceptance: Acceptance) -> None:
        self.backups = manager.cache(api.BACKUP, Backup)
        self.policies = manager.cache(api.BACKUP_POLICY, BackupPolicy)
        self._by_cluster = self.backups.index(lambda one: [one.cluster])
        self._client = manager.client
        self._inventory = inventory
        self._acceptance = acceptance

    def policy(self, backup: Backup) -> BackupPolicy | None:
        return self.policies.get(Key(backup.key.namespace, backup.spec.backup_policy_name))

    def of_cluster(self, cluster: Key) -> list[Backup]:
        return self._by_cluster.get(cluster)

    def beside(self, backup: Backup, files: Files) -> list[Backup]:
        """The others that were written to the same folder, oldest first."""
        others = (
            other
            for other in self.of_cluster(backup.cluster)
            if other.key != backup.key
            and (theirs := other.status.files)
            and (theirs.repo, theirs.path) == (files.repo, files.path)
            and not other.status.imported
        )
        return sorted(others, key=lambda one: one.status.completion_timestamp or "")

    def cluster(self, backup: Backup) -> Cluster | None:
        """The one that it was started on, unless that is gone or is being taken apart."""
        cluster = self._inventory.clusters.get(backup.cluster)
        if not cluster or cluster.metadata.uid != backup.cluster_uid:
            return None
        protected = cluster.spec.termination_policy == "DoNotTerminate"
        return cluster if protected or not cluster.metadata.deletion_timestamp else None

    def source(self, cluster: Cluster, name: str) -> Source:
        """Raises `Refusal`."""
        accepted = self._acceptance.accepted.last(cluster) or cluster
        subject = api.CLUSTER.subject(cluster.key)
        try:
            database = self._acceptance.resolve(accepted)
        except Refusal as refusal:
            refusal.subject = refusal.subject or subject
            raise
        component = database.component(name)
        if not component:
            fix = "Use the BackupPolicy of one that it has."
            raise Refusal(f'It has no component "{name}"', fix, subject=subject)
        holdings = self._inventory.holdings(cluster.key)
        group = Group(self._client, database, component, holdings.pods_of(name), holdings.passwords)
        return Source(accepted, group)


def is_sound(backup: Backup) -> bool:
    return backup.status.phase == "Completed" and not backup.metadata.deletion_timestamp


def set_of(backup: Backup) -> str:
    return backup.status.files.set if backup.status.files else ""
