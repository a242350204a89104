"""The provisioner reports as a CSI driver does, and the kubelet does the rest."""

import pytest

from forestay.kube import kinds
from tests.real import pods
from tests.real.harness import storage_class
from tests.support import eventually, stays

CLAIM = kinds.PERSISTENT_VOLUME_CLAIM


async def ask_for(client, namespace, size):
    request = {"spec": {"resources": {"requests": {"storage": size}}}}
    await client.patch(CLAIM, "data", namespace, request)


async def status(client, namespace):
    return (await client.get(CLAIM, "data", namespace))["status"]


async def conditions(client, namespace):
    found = (await status(client, namespace)).get("conditions", ())
    return {condition["type"]: condition.get("message") for condition in found}


async def reasons(client, namespace):
    events = await client.list(kinds.EVENT, namespace, fields="involvedObject.name=data")
    return {event["reason"] for event in events}


async def grown_to(client, namespace, size):
    await eventually(
        lambda: status(client, namespace), lambda s: s["capacity"]["storage"] == size, timeout=60
    )


@pytest.mark.slow
async def test_a_volume_grows_under_its_pod_after_too_much_was_refused(cluster, client, namespace):
    await client.create(storage_class(namespace, maxSize="10Gi"))
    await client.create(pods.claim(namespace, "1Gi", namespace))
    await pods.start(client, pods.shell_pod(cluster, namespace, "user", volumes=pods.DATA))
    pods.execute(cluster, namespace, "user", "echo before >/data/file")

    await ask_for(client, namespace, "500Ti")
    refusal = await eventually(
        lambda: conditions(client, namespace), lambda found: "ControllerResizeError" in found
    )
    assert "500Ti is over the limit of 10Gi" in refusal["ControllerResizeError"]
    state = (await status(client, namespace))["allocatedResourceStatuses"]
    assert state == {"storage": "ControllerResizeInfeasible"}

    await ask_for(client, namespace, "2Gi")
    await grown_to(client, namespace, "2Gi")
    _, kind, mebibytes, *_ = pods.execute(
        cluster, namespace, "user", "df -PTm /data | tail -1"
    ).split()
    assert kind == "xfs"
    assert 1900 < int(mebibytes) <= 2048
    assert pods.execute(cluster, namespace, "user", "cat /data/file") == "before"
    assert await conditions(client, namespace) == {}
    story = {
        "ProvisioningSucceeded",
        "ExternalExpanding",
        "Resizing",
        "VolumeResizeFailed",
        "FileSystemResizeRequired",
        "FileSystemResizeSuccessful",
    }
    await eventually(lambda: reasons(client, namespace), story.issubset)


@pytest.mark.slow
async def test_an_offline_volume_waits_for_its_pod_to_stop_and_then_for_one_to_start(
    cluster, client, namespace
):
    await client.create(storage_class(namespace, expansion="offline"))
    await client.create(pods.claim(namespace, "1Gi", namespace))
    await pods.start(client, pods.shell_pod(cluster, namespace, "user", volumes=pods.DATA))

    await ask_for(client, namespace, "2Gi")
    await eventually(
        lambda: conditions(client, namespace), lambda c: "in use" in c["ControllerResizeError"]
    )
    await client.delete(kinds.POD, "user", namespace)
    await eventually(
        lambda: conditions(client, namespace), lambda c: list(c) == ["FileSystemResizePending"]
    )
    assert (await status(client, namespace))["capacity"] == {"storage": "1Gi"}

    await pods.start(client, pods.shell_pod(cluster, namespace, "next", volumes=pods.DATA))
    await grown_to(client, namespace, "2Gi")


@pytest.mark.slow
async def test_a_class_with_no_resizer_stays_silent_and_frees_its_disk(cluster, client, namespace):
    class_ = {**storage_class(namespace, expansion="none"), "volumeBindingMode": "Immediate"}
    await client.create(class_)
    await client.create(pods.claim(namespace, "1Mi", namespace))
    await grown_to(client, namespace, "300Mi")
    volume = (await client.get(CLAIM, "data", namespace))["spec"]["volumeName"]

    await ask_for(client, namespace, "1Gi")
    await eventually(lambda: reasons(client, namespace), lambda r: "ExternalExpanding" in r)
    await stays(lambda: conditions(client, namespace), lambda found: not found)

    def has_disk():
        return any((node.devices / volume).exists() for node in cluster.nodes.values())

    assert has_disk()
    await client.delete(CLAIM, "data", namespace)
    await eventually(lambda: not has_disk())
    await eventually(lambda: client.find(kinds.PERSISTENT_VOLUME, volume), lambda left: not left)
