"""The least that does the example operator's work with aiohttp and msgspec: the floor for Python.

It has no Lease, metrics, probes, retries or Events, and does not survive the end of a watch.
"""

import asyncio
import os
import ssl
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import aiohttp
import msgspec

ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
GROUP = "example.forestay.io/v1"
WORKERS = 4


class Meta(msgspec.Struct, rename="camel"):
    name: str
    namespace: str
    uid: str
    generation: int = 0


class Status(msgspec.Struct, rename="camel"):
    observed_generation: int = -1


class Item(msgspec.Struct):
    metadata: Meta
    spec: dict[str, str] = {}
    data: dict[str, str] = {}
    status: Status | None = None


class Page(msgspec.Struct):
    metadata: dict[str, Any]
    items: list[Item]


class Event(msgspec.Struct):
    type: str
    object: Item


Key = tuple[str, str]
greetings: dict[Key, Item] = {}
children: dict[Key, Item] = {}
waiting: set[Key] = set()
queue: asyncio.Queue[Key] = asyncio.Queue()


def store(cache: dict[Key, Item], item: Item, deleted: bool = False) -> None:
    key = (item.metadata.namespace, item.metadata.name)
    if deleted:
        cache.pop(key, None)
    else:
        cache[key] = item
    if key not in waiting:
        waiting.add(key)
        queue.put_nowait(key)


async def follow(
    session: aiohttp.ClientSession, path: str, cache: dict[Key, Item], synced: Callable[[], None]
) -> None:
    token = ""
    while True:
        async with session.get(path, params={"limit": 500, "continue": token}) as response:
            page = msgspec.json.decode(await response.read(), type=Page)
        for item in page.items:
            store(cache, item)
        if not (token := page.metadata.get("continue", "")):
            break
    synced()
    decode = msgspec.json.Decoder(Event).decode
    query = {"watch": "true", "resourceVersion": page.metadata["resourceVersion"]}
    async with session.get(path, params=query) as response:
        async for line in response.content:
            event = decode(line)
            store(cache, event.object, event.type == "DELETED")


async def patch(session: aiohttp.ClientSession, path: str, type_: str, body: object) -> Item:
    headers = {"Content-Type": f"application/{type_}"}
    async with session.patch(path, data=msgspec.json.encode(body), headers=headers) as response:
        return msgspec.json.decode(await response.read(), type=Item)


async def reconcile(session: aiohttp.ClientSession, key: Key, item: Item) -> None:
    namespace, name = key
    data = {"text": f"Hello, {item.spec['name']}!"}
    if key not in children or children[key].data != data:
        owner = {"apiVersion": GROUP, "kind": "Greeting", "name": name, "uid": item.metadata.uid}
        metadata = {
            "name": name,
            "labels": {"by": "bare"},
            "ownerReferences": [{**owner, "controller": True}],
        }
        children[key] = await patch(
            session,
            f"/api/v1/namespaces/{namespace}/configmaps/{name}?fieldManager=bare&force=true",
            "apply-patch+yaml",
            {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data},
        )
    generation = item.metadata.generation
    if not item.status or item.status.observed_generation != generation:
        now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        ready = {"type": "Ready", "status": "True", "reason": "Done", "lastTransitionTime": now}
        greetings[key] = await patch(
            session,
            f"/apis/{GROUP}/namespaces/{namespace}/greetings/{name}/status",
            "merge-patch+json",
            {"status": {"observedGeneration": generation, "conditions": [ready]}},
        )


async def work(session: aiohttp.ClientSession, synced: list[asyncio.Event]) -> None:
    for event in synced:
        await event.wait()
    while True:
        key = await queue.get()
        if key in greetings:
            await reconcile(session, key, greetings[key])
        waiting.discard(key)


async def main() -> None:
    async with aiohttp.ClientSession(
        f"https://{os.environ['KUBERNETES_SERVICE_HOST']}:{os.environ['KUBERNETES_SERVICE_PORT']}",
        connector=aiohttp.TCPConnector(ssl=ssl.create_default_context(cafile=ACCOUNT / "ca.crt")),
        headers={"Authorization": f"Bearer {(ACCOUNT / 'token').read_text()}"},
        skip_auto_headers=["Accept-Encoding"],
        timeout=aiohttp.ClientTimeout(total=None),
        raise_for_status=True,
    ) as session:
        synced = [asyncio.Event(), asyncio.Event()]
        await asyncio.gather(
            follow(session, f"/apis/{GROUP}/greetings", greetings, synced[0].set),
            follow(session, "/api/v1/configmaps?labelSelector=by%3Dbare", children, synced[1].set),
            *(work(session, synced) for _ in range(WORKERS)),
        )


if __name__ == "__main__":
    asyncio.run(main())
