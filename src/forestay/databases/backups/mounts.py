"""What every pod that can archive has from the start, so that archiving needs no restart."""

from forestay.databases.api.common import Open
from forestay.databases.backups.methods import methods_of
from forestay.databases.model import Component

ARCHIVE_PATH = "/etc/backup"
_VOLUME = "backup-archive"


def archive_secret(component: str) -> str:
    """`component` is its full name."""
    return f"{component}-backup-archive"


def mount_archive_settings(component: Component, spec: Open) -> None:
    if any(method.type == "Continuous" for method in methods_of(component)):
        secret = {"secretName": archive_secret(component.full_name), "optional": True}
        spec["volumes"].append({"name": _VOLUME, "secret": secret | {"defaultMode": 0o440}})
        mount = {"name": _VOLUME, "mountPath": ARCHIVE_PATH, "readOnly": True}
        spec["containers"][0]["volumeMounts"].append(mount)
