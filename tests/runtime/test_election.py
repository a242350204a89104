import asyncio
import time

import pytest

from forestay.kube import kinds
from forestay.runtime import LeaseTiming
from forestay.runtime.election import Election, LeadershipLost
from tests.runtime.widgets import config_map, widget
from tests.support.waiting import PATIENCE, eventually, stays

QUICK = LeaseTiming(duration=2, renew_deadline=1.5, retry=0.1)


@pytest.fixture
def lease(client):
    async def spec():
        return (await client.get(kinds.LEASE, "test", "default"))["spec"]

    return spec


def leading(leaders, name):
    """A setup whose leader-only task keeps `name` in `leaders` while it runs."""

    async def lead():
        leaders.append(name)
        try:
            await asyncio.Event().wait()
        finally:
            leaders.remove(name)

    return lambda manager: manager.task(lead)


async def hand_to_another(client, renew_time):
    spec = {"holderIdentity": "other", "leaseDurationSeconds": 1, "renewTime": renew_time}
    metadata = {"name": "test", "namespace": "default"}
    await client.apply(
        {
            "apiVersion": "coordination.k8s.io/v1",
            "kind": "Lease",
            "metadata": metadata,
            "spec": spec,
        }
    )


async def test_one_leads_and_a_release_passes_the_lead_on(manage, lease):
    leaders, patient = [], LeaseTiming(duration=600, renew_deadline=300, retry=0.1)
    stop = asyncio.Event()

    async def first():
        async with manage(leading(leaders, "first"), election=patient):
            await stop.wait()

    async with asyncio.TaskGroup() as group:
        group.create_task(first())
        await eventually(lambda: leaders)
        acquired = await lease()
        async with manage(leading(leaders, "second"), election=patient):
            await stays(lambda: leaders == ["first"], seconds=0.5)
            assert (await lease())["acquireTime"] == acquired["acquireTime"]
            stop.set()
            await eventually(lambda: leaders == ["second"])
    assert (await lease())["leaseTransitions"] == 1
    assert (await lease())["holderIdentity"] == ""


async def test_a_pass_that_never_ends_is_cut_short_before_the_lease_is_released(
    client, operate, lease
):
    begun, holders = asyncio.Event(), []

    async def hang(item, ctx):
        begun.set()
        try:
            await asyncio.Event().wait()
        finally:
            holders.append((await lease())["holderIdentity"])

    await client.create(widget())
    async with asyncio.timeout(PATIENCE), operate(hang, manager={"election": LeaseTiming()}):
        await begun.wait()
        leader = (await lease())["holderIdentity"]

    assert leader
    assert holders == [leader]
    assert (await lease())["holderIdentity"] == ""


@pytest.mark.parametrize("year", [2001, 2099])
async def test_the_holders_clock_does_not_matter(client, manage, year):
    leaders = []
    await hand_to_another(client, f"{year}-01-01T00:00:00.000000Z")
    async with manage(leading(leaders, "us"), election=QUICK):
        for second in range(1, 6):
            await hand_to_another(client, f"{year}-01-01T00:00:0{second}.000000Z")
            await asyncio.sleep(0.1)
            assert not leaders
        await eventually(lambda: leaders)


async def test_a_leader_whose_lease_is_taken_ends(client, manage, lease):
    with pytest.raises(LeadershipLost, match="passed to other"):
        async with manage(leading([], "us"), election=QUICK):
            await hand_to_another(client, "2026-01-01T00:00:00.000000Z")
            await asyncio.sleep(30)
    assert (await lease())["holderIdentity"] == "other"


async def test_a_slow_answer_does_not_put_off_the_next_renewal(client, monkeypatch):
    timing = LeaseTiming(retry=0.2)
    election = Election(client, "default", "test", "us", timing)
    await election.attempt()
    answered = []

    async def slow_attempt():
        if answered:
            raise LeadershipLost(time.monotonic() - answered[0])
        await asyncio.sleep(timing.retry)
        answered.append(time.monotonic())

    monkeypatch.setattr(election, "attempt", slow_attempt)
    with pytest.raises(LeadershipLost) as ended:
        await election.run()
    await election.release()
    assert ended.value.args[0] < timing.retry


async def test_a_frozen_leader_writes_nothing_until_it_has_renewed(manage, audit):
    leaders = []
    async with manage(leading(leaders, "us"), election=QUICK) as manager:
        await eventually(lambda: leaders)
        time.sleep(QUICK.renew_deadline)
        with pytest.raises(LeadershipLost):
            await manager.client.create(config_map())
        assert not [w for w in audit.writes("operator") if w.resource == "configmaps"]
        renewed = manager.metrics.registry.get_sample_value
        await eventually(lambda: renewed("leader_election_master_status", {"name": "test"}))
        await eventually(lambda: leaders == ["us"])
        await manager.client.create(config_map())
