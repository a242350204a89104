"""The commands about backups."""

from collections.abc import Iterable, Iterator
from typing import Annotated

import typer
from rich.filesize import decimal

from forestay.cli.db.flags import Name, Operation, Scope, Selector, command
from forestay.cli.db.requests import submit
from forestay.cli.db.tables import Cell, duration, moment, table
from forestay.cli.options import AllNamespaces, Output
from forestay.cli.output import errors, plain, print_data
from forestay.databases import labels
from forestay.databases.api import kinds as api
from forestay.databases.api.backups import Backup
from forestay.databases.api.periods import period
from forestay.databases.backups import restorable
from forestay.databases.backups.methods import is_continuous
from forestay.databases.backups.troubles import failure_of, stall_of
from forestay.databases.usage import backups, lookup
from forestay.kube import ForestayError, Key, Manifest


def register(group: typer.Typer) -> None:
    for function in (backup, list_backups, restore):
        group.command(function.__name__.replace("_", "-"))(command(function))


async def backup(
    operation: Operation,
    name: Name,
    method: Annotated[str, typer.Option(help="Default: the engine's first.")] = "",
    policy: Annotated[str, typer.Option(help="The BackupPolicy. Default: the Cluster's.")] = "",
    deletion_policy: Annotated[
        str, typer.Option(help="Retain keeps its files when the Backup is deleted.")
    ] = "Delete",
    retention_period: Annotated[str, typer.Option(help="Such as 30d. Default: for ever.")] = "",
    parent_backup: Annotated[str, typer.Option(help="For an incremental.")] = "",
) -> bool:
    """Take a backup, and wait until it is verified. It has the name of the request."""
    await lookup.cluster(operation.client, operation.key(name))
    period(retention_period, "--retention-period")
    order = _given(
        backupMethod=method,
        backupPolicyName=policy,
        deletionPolicy=deletion_policy,
        retentionPeriod=retention_period,
        parentBackupName=parent_backup,
    )
    return await submit(operation, name, "Backup", {"backup": order})


async def restore(
    operation: Operation,
    name: Annotated[str, typer.Argument(help="The new Cluster.")],
    backup: Annotated[str, typer.Option(help="The Backup.")] = "",
    source_cluster: Annotated[
        str, typer.Option(help="In place of --backup: its newest, or the one that has the time.")
    ] = "",
    time: Annotated[
        str, typer.Option("--restore-to-time", help="Such as 2026-01-02T15:04:05Z.")
    ] = "",
    backup_namespace: Annotated[str, typer.Option(help="Default: the new Cluster's.")] = "",
    volume_restore_policy: Annotated[str, typer.Option(hidden=True)] = "",
) -> bool:
    """Make a new database from a backup."""
    if bool(backup) == bool(source_cluster):
        raise ForestayError("Pass either --backup or --source-cluster.")
    if time:
        restorable.moment(time)
    if source_cluster:
        source = Key(backup_namespace or operation.key(name).namespace, source_cluster)
        listed = await backups.backups(operation.client, *source)
        backup = backups.source_for(listed, source, time).key.name
    order = _given(
        backupName=backup,
        backupNamespace=backup_namespace,
        restorePointInTime=time,
        volumeRestorePolicy=volume_restore_policy,
    )
    return await submit(operation, name, "Restore", {"restore": order})


async def list_backups(
    scope: Scope,
    name: Annotated[str | None, typer.Argument(help="The Cluster. Default: all.")] = None,
    names: Annotated[str, typer.Option("--name", help="Only these Backups, with commas.")] = "",
    all_namespaces: AllNamespaces = False,
    selector: Selector = "",
    output: Output = None,
) -> None:
    """List backups, with the times that can be restored."""
    namespace = "" if all_namespaces else scope.namespace or scope.client.namespace
    listed = await backups.backups(scope.client, namespace, name, selector)
    chosen = [one for one in listed if not names or one.key.name in names.split(",")]
    if output:
        found = [await scope.client.find(api.BACKUP, b.key.name, b.key.namespace) for b in chosen]
        print_data({"apiVersion": "v1", "kind": "List", "items": [*filter(None, found)]}, output)
    elif chosen:
        table(
            "NAME NAMESPACE SOURCE-CLUSTER METHOD STATUS TOTAL-SIZE DURATION CREATE-TIME "
            "COMPLETION-TIME EXPIRATION",
            map(_row, chosen),
        )
        for line in remarks(chosen):
            errors.print(plain(line), soft_wrap=True)
    else:
        errors.print("No Backup found")


def remarks(listed: Iterable[Backup]) -> Iterator[str]:
    """What does not fit in a cell."""
    for one in listed:
        name, window = one.key.name, one.status.time_range
        if window and is_continuous(one.spec.backup_method):
            yield f"{name} restores to any time from {window.start} to {window.end}"
        if kept := one.metadata.annotations.get(labels.KEPT_BECAUSE):
            yield f"{name} has expired and is kept, since {kept}"
        if trouble := failure_of(one) if one.status.phase == "Failed" else stall_of(one):
            own = trouble.subject == api.BACKUP.subject(one.key)
            yield trouble.message if own else f"{name} waits for {trouble.message}"


def _row(backup: Backup) -> list[Cell]:
    status, size = backup.status, backup.status.total_size
    return [
        backup.key.name,
        backup.key.namespace,
        backup.cluster.name,
        backup.spec.backup_method,
        status.phase,
        decimal(int(size), separator="") if size and size.isdecimal() else size,
        status.duration or duration(status.start_timestamp, status.completion_timestamp),
        moment(backup.metadata.creation_timestamp),
        moment(status.completion_timestamp),
        moment(status.expiration),
    ]


def _given(**fields: str) -> Manifest:
    return {field: value for field, value in fields.items() if value}
