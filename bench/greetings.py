"""The work that the runtime's benchmarks give an operator: Greetings, each with one ConfigMap."""

import asyncio
from collections.abc import Awaitable, Iterable

from examples.greeter import GREETING, Greeting
from forestay.kube import Client, Manifest, Resource, kinds
from forestay.runtime import custom_resource_definition
from tests.support import install_crds

_AT_ONCE = 16


class _ConfigMap(Resource, frozen=True, kw_only=True):
    data: dict[str, str] = {}


def greeting(namespace: str, name: str, whom: str = "world") -> Manifest:
    return {
        "apiVersion": GREETING.api_version,
        "kind": GREETING.name,
        "metadata": {"name": name, "namespace": namespace},
        "spec": {"name": whom},
    }


async def install(client: Client) -> None:
    await install_crds(client, custom_resource_definition(GREETING, Greeting))


async def in_parallel(requests: Iterable[Awaitable[object]]) -> None:
    waiting = iter(requests)

    async def work() -> None:
        for request in waiting:
            await request

    await asyncio.gather(*(work() for _ in range(_AT_ONCE)))


async def read(client: Client, namespace: str) -> tuple[list[Greeting], list[str]]:
    """The Greetings, and what is wrong with them or their children, as the API server has it."""
    found = list(await client.list(GREETING, namespace, view=Greeting))
    listed = await client.list(kinds.CONFIG_MAP, namespace, view=_ConfigMap)
    children = {child.key: child for child in listed if child.metadata.controller}
    wrong = []
    for item in found:
        child = children.pop(item.key, None)
        if item.metadata.deletion_timestamp:
            wrong.append(f"{item.key} is still being deleted")
        elif item.status.observed_generation != item.metadata.generation:
            wrong.append(f"{item.key} has an old status")
        elif not child or child.metadata.owner_references[0].uid != item.metadata.uid:
            wrong.append(f"{item.key} has no child")
        elif child.data != {"text": f"Hello, {item.spec.name}!"}:
            wrong.append(f"{item.key} has a child that says {child.data}")
    return found, wrong + [f"ConfigMap {key} has no owner" for key in children]
