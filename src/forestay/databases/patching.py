"""Changes a pod in place."""

from forestay.databases.views import InstancePod
from forestay.kube import Client, Invalid, Manifest, NotFound, Resource, kinds


async def patch_metadata(client: Client, pod: InstancePod, metadata: Manifest) -> None:
    """Does nothing if the pod has gone, or if its name now belongs to a newer one."""
    name, namespace, uid = pod.key.name, pod.key.namespace, pod.metadata.uid
    try:
        await client.patch(kinds.POD, name, namespace, {"metadata": {"uid": uid, **metadata}})
    except (NotFound, Invalid):
        live = await client.find(kinds.POD, name, namespace, view=Resource)
        if live and live.metadata.uid == uid:
            raise
