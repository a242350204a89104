"""What the client and the runtime do when the way to the API server is at fault."""

import asyncio
import json

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from forestay.kube import ForestayError, Key, Resource, Unreachable, connect, kinds
from forestay.runtime import Done, Waiting
from tests.runtime.widgets import WIDGET, config_map, widget
from tests.support import eventually, stays
from tests.support.proxy import FaultProxy, Faults


@pytest.fixture
async def proxy(control_plane):
    async with FaultProxy(control_plane).running() as proxy:
        yield proxy


@pytest.fixture
async def kubeconfig(control_plane, client, proxy):
    metadata = {"name": "proxied", "namespace": "default"}
    await client.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata})
    await client.create(
        {
            "apiVersion": kinds.CLUSTER_ROLE_BINDING.api_version,
            "kind": "ClusterRoleBinding",
            "metadata": {"name": "proxied"},
            "roleRef": {"kind": "ClusterRole", "name": "cluster-admin"},
            "subjects": [{"kind": "ServiceAccount", **metadata}],
        }
    )
    path = proxy.kubeconfig(control_plane.service_account_kubeconfig("default", "proxied"))
    async with connect(path) as proxied:
        await eventually(lambda: _allowed(proxied))
    return path


async def _allowed(client):
    try:
        await client.list(kinds.SECRET, "default")
    except ForestayError:
        return False
    return True


async def child_data(client):
    return (await client.get(kinds.CONFIG_MAP, "child", "default"))["data"]


def config_maps(manager):
    return manager.cache(kinds.CONFIG_MAP, Resource, namespace="default")


async def test_a_delete_whose_answer_is_lost_is_not_repeated(client, proxy, kubeconfig):
    await client.create(config_map())
    async with connect(kubeconfig) as proxied:
        await proxied.get(kinds.CONFIG_MAP, "child", "default")
        proxy.faults = Faults(dropped=1)
        with pytest.raises(Unreachable):
            await proxied.delete(kinds.CONFIG_MAP, "child", "default")
    assert proxy.injected["dropped"] == 1


async def test_a_write_is_held_back_if_the_lead_is_lost_while_its_connection_opens(client):
    lost = asyncio.Event()

    def check():
        asyncio.get_running_loop().call_soon(lost.set)
        if lost.is_set():
            raise ForestayError("no longer the leader")

    client.transport.before_write = check
    with pytest.raises(ForestayError, match="no longer the leader"):
        await client.create(config_map())
    assert not await client.find(kinds.CONFIG_MAP, "child", "default")


async def test_a_silent_watch_is_replaced(client, manage, proxy, kubeconfig, monkeypatch):
    monkeypatch.setattr("forestay.kube.listing.WATCH_SECONDS", (1, 1))
    monkeypatch.setattr("forestay.kube.listing._DEADLINE_MARGIN_SECONDS", 0.1)
    async with manage(config_maps, kubeconfig=kubeconfig) as manager:
        await eventually(lambda: proxy.open_watches)
        proxy.silence(only_watches=True)
        await client.create(config_map())
        await eventually(lambda: config_maps(manager).get(Key("default", "child")))
    assert proxy.injected["silenced"]


async def test_a_watch_waits_as_long_as_a_busy_server_asks(manage, proxy, kubeconfig):
    async with manage(config_maps, kubeconfig=kubeconfig):
        await eventually(lambda: proxy.open_watches)
        proxy.faults, proxy.retry_after = Faults(throttled=1), 16
        proxy.cut_watches()
        await eventually(lambda: proxy.injected["throttled"])
        await stays(lambda: proxy.injected["throttled"] == 1)


async def test_objects_converge_through_errors_lost_answers_and_broken_watches(
    client, operate, widgets, proxy, kubeconfig
):
    async def reconcile(item, ctx):
        await ctx.apply(config_map(item.key.name, size=str(item.spec.size)))
        return Done()

    names = [f"w{number}" for number in range(8)]
    async with operate(reconcile, manager={"kubeconfig": kubeconfig}):
        proxy.faults = Faults(failed=0.1, failed_late=0.1, dropped=0.1, expired=0.2, cut=0.1)
        for size in (1, 2):
            for name in names:
                await client.apply(widget(name, size=size))
            for name in names:
                await widgets("Ready", name=name)
                child = await client.get(kinds.CONFIG_MAP, name, "default")
                assert child["data"] == {"size": str(size)}
    assert proxy.injected.total()


async def test_a_field_added_unseen_is_removed_once_an_apply_shows_it(
    client, operate, widgets, proxy, kubeconfig
):
    wanted = {"text": "first"}

    async def reconcile(item, ctx):
        await ctx.apply(config_map(**wanted))
        return Done()

    await client.create(widget())
    async with operate(reconcile, manager={"kubeconfig": kubeconfig}) as manager:
        await widgets("Ready")
        await eventually(lambda: proxy.open_watches == 2)
        proxy.silence(only_watches=True)
        await client.patch(kinds.CONFIG_MAP, "child", "default", {"data": {"stray": "x"}})
        wanted["text"] = "second"
        manager._controllers["widget"].enqueue_all()
        await eventually(lambda: child_data(client), lambda data: data == wanted)


async def test_a_repair_that_was_cut_short_is_finished_after_a_restart(
    client, operate, widgets, monkeypatch
):
    async def reconcile(item, ctx):
        await ctx.apply(config_map(text="ours"))
        return Done()

    async def stop_short(*_, **__):
        reached.set()
        raise Unreachable("cut short")

    reached = asyncio.Event()
    await client.create(widget())
    async with operate(reconcile) as manager:
        await widgets("Ready")
        monkeypatch.setattr(manager.client, "apply", stop_short)
        await client.patch(kinds.CONFIG_MAP, "child", "default", {"data": {"stray": "x"}})
        await eventually(reached.is_set)
    async with operate(reconcile):
        await eventually(lambda: child_data(client), lambda data: data == {"text": "ours"})


async def test_nothing_is_kept_about_an_object_that_has_gone(client, operate, widgets):
    async def reconcile(item, ctx):
        return Waiting("Pod/default/web", "it is starting")

    async with operate(reconcile) as manager:
        await client.create(widget())
        await eventually(lambda: manager.events._histories)
        timers = manager._controllers["widget"]._queue._timers
        assert timers
        await client.delete(WIDGET, "w", "default")
        await eventually(lambda: not (timers or manager.events._histories))


async def test_a_web_page_in_place_of_the_api_server_is_named(tmp_path):
    async def page(_):
        return web.Response(text="<html>Log in</html>", content_type="text/html")

    async with RawTestServer(page) as server:
        config = {
            "current-context": "one",
            "clusters": [{"name": "one", "cluster": {"server": str(server.make_url(""))}}],
            "users": [{"name": "one", "user": {"token": "any"}}],
            "contexts": [{"name": "one", "context": {"cluster": "one", "user": "one"}}],
        }
        (tmp_path / "kubeconfig").write_text(json.dumps(config))
        async with connect(tmp_path / "kubeconfig") as client:
            with pytest.raises(Unreachable, match="answered with a web page"):
                await client.list(kinds.POD)
