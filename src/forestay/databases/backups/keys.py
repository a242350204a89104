"""The key that one Cluster's backups are encrypted with. Nothing here ever deletes one."""

import hashlib
import secrets

from forestay.databases import labels
from forestay.databases.api.cluster import Cluster
from forestay.databases.backups import tasks
from forestay.databases.cluster.witness import refused
from forestay.databases.refusal import Refusal
from forestay.databases.views import Secret
from forestay.kube import Client, Forbidden, Invalid, Key, kinds
from forestay.runtime import Obstacle


def key_secret(cluster: Cluster) -> Key:
    """A later Cluster of the same name gets another."""
    return Key(cluster.key.namespace, f"{cluster.key.name}-backup-key-{cluster.metadata.uid[:8]}")


def fingerprint(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()[:12]


async def create_key(client: Client, secret: Key) -> None:
    """Without the Cluster's labels, so that no clean-up by label takes it."""
    if await client.find(kinds.SECRET, secret.name, secret.namespace, view=Secret):
        return
    marks = {labels.BACKUP_KEY: "true"}
    metadata = {"name": secret.name, "namespace": secret.namespace, "labels": marks}
    manifest = tasks.secret(metadata, {"key": secrets.token_hex(32)})
    try:
        await client.create(manifest | {"immutable": True})
    except (Forbidden, Invalid) as error:
        raise Obstacle(refused(error, kinds.SECRET.subject(secret))) from error


async def read_key(client: Client, secret: Key, path: str = "") -> str:
    """Raises `Refusal` if it is lost, or is not the one whose fingerprint `path` has."""
    found = await client.find(kinds.SECRET, secret.name, secret.namespace, view=Secret)
    key = found.data.get("key", b"").decode(errors="replace").strip() if found else ""
    if key and (not path or f"-{fingerprint(key)}/" in path):
        return key
    raise Refusal(
        "It holds another key than the one that the backups were encrypted with"
        if key
        else "It held the key that the backups were encrypted with, and is gone",
        "Create it again from your copy. Without that they cannot be read: delete those Backups, "
        "and the next one gets a new key.",
        cause="backup-key-lost",
        subject=kinds.SECRET.subject(secret),
    )
