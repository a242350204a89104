"""Finds a Cluster's Backups and schedules, and the Backup to restore from."""

from collections.abc import Sequence

from forestay.databases import labels
from forestay.databases.api import kinds as api
from forestay.databases.api.backups import Backup
from forestay.databases.api.cluster import Cluster
from forestay.databases.api.schedules import BackupPolicy, BackupSchedule
from forestay.databases.backups.methods import is_continuous
from forestay.databases.backups.orders import is_about_to_cover
from forestay.databases.backups.restorable import moment
from forestay.databases.backups.retention import finished
from forestay.databases.usage.lookup import if_served
from forestay.kube import Client, ForestayError, Key


async def backups(
    client: Client, namespace: str, cluster: str | None = None, selector: str = ""
) -> list[Backup]:
    """Oldest first. Those of a Cluster that is gone count too."""
    found = await if_served(client, api.BACKUP, Backup, namespace, selector)
    return sorted(
        (one for one in found if cluster in (None, one.metadata.labels.get(labels.INSTANCE))),
        key=lambda one: one.metadata.creation_timestamp or "",
    )


async def schedules(client: Client, of: Cluster) -> list[BackupSchedule]:
    namespace = of.key.namespace
    policies = await if_served(client, api.BACKUP_POLICY, BackupPolicy, namespace)
    own = {policy.key.name for policy in policies if policy.cluster == of.key}
    found = await if_served(client, api.BACKUP_SCHEDULE, BackupSchedule, namespace)
    return [one for one in found if one.spec.backup_policy_name in own]


def source_for(listed: Sequence[Backup], cluster: Key, time: str) -> Backup:
    """The continuous one that covers `time`, or without a time the newest good one."""
    usable = [one for one in listed if not one.metadata.deletion_timestamp]
    see = f"see `forestay db list-backups {cluster.name} -n {cluster.namespace}`"
    if not time:
        done = (one for one in usable if one.status.phase == "Completed")
        whole = (one for one in done if not is_continuous(one.spec.backup_method))
        if newest := max(whole, key=finished, default=None):
            return newest
        raise ForestayError(f'The Cluster "{cluster.name}" has no Completed Backup: {see}.')
    wanted, windows = moment(time), []
    for one in reversed(usable):
        if is_continuous(one.spec.backup_method) and (window := one.status.time_range):
            if moment(window.start) <= wanted <= moment(window.end) or is_about_to_cover(one, time):
                return one
            windows.append(f"{window.start} to {window.end}")
    raise ForestayError(
        f'The Cluster "{cluster.name}" cannot be restored to {time}: '
        + (f"give a time from {', or '.join(windows)}." if windows else f"it has no window; {see}.")
    )
