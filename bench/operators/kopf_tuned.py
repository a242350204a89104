"""The example operator at kopf's cheapest: no state in annotations, no Events and no threads.

It does not watch its children, so it would not put back one that is changed or deleted.
"""

import os
import ssl
from pathlib import Path

import aiohttp
import kopf

ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
SERVER = f"https://{os.environ['KUBERNETES_SERVICE_HOST']}:{os.environ['KUBERNETES_SERVICE_PORT']}"


@kopf.on.login()
async def log_in(**_):
    """kopf's own way needs the cluster's DNS."""
    token = (ACCOUNT / "token").read_text()
    return kopf.ConnectionInfo(server=SERVER, ca_path=str(ACCOUNT / "ca.crt"), token=token)


@kopf.on.startup()
async def configure(settings, memo, **_):
    settings.posting.enabled = False
    settings.scanning.disabled = True
    settings.queueing.worker_limit = 16
    settings.queueing.idle_timeout = 0.01
    memo.session = aiohttp.ClientSession(
        SERVER,
        connector=aiohttp.TCPConnector(ssl=ssl.create_default_context(cafile=ACCOUNT / "ca.crt")),
        headers={"Authorization": f"Bearer {(ACCOUNT / 'token').read_text()}"},
        raise_for_status=True,
    )


@kopf.on.event("example.forestay.io", "greetings")
async def greet(type, name, namespace, spec, meta, status, patch, memo, **_):
    if type == "DELETED" or status.get("observedGeneration") == meta["generation"]:
        return
    data = {"text": f"Hello, {spec['name']}!"}
    child = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data}
    kopf.adopt(child)
    async with memo.session.patch(
        f"/api/v1/namespaces/{namespace}/configmaps/{name}?fieldManager=kopf&force=true",
        json=child,
        headers={"Content-Type": "application/apply-patch+yaml"},
    ) as response:
        await response.read()
    patch.status["observedGeneration"] = meta["generation"]
    patch.status["conditions"] = [{"type": "Ready", "status": "True", "reason": "Done"}]
