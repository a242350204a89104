"""Gathers what Patroni, the servers and their logs say, into one observation."""

import asyncio
from collections.abc import Iterator, Mapping
from dataclasses import replace

from forestay.causes import Finding
from forestay.databases.engines.engine import Observation
from forestay.databases.engines.group import Group
from forestay.databases.engines.postgresql import health, patroni
from forestay.databases.engines.postgresql.health import Scene
from forestay.databases.engines.postgresql.parameters import knob, of_server
from forestay.databases.engines.postgresql.probe import Probe, complaint, probe, trial
from forestay.databases.engines.postgresql.settling import Settling, settle
from forestay.databases.engines.probing import Answers, Patience
from forestay.databases.refusal import listing
from forestay.databases.views import InstancePod
from forestay.runtime import Obstacle

_RECHECK_SECONDS = 5.0
_AT_REST_SECONDS = 14.0
_IN_MOTION_SECONDS = 1.0
_FAILED_START_SECONDS = 5.0


class Observer:
    def __init__(self) -> None:
        self.probes: Answers[Probe | None] = Answers()
        self._complaints: Answers[str] = Answers()
        self._troubled = Patience()
        self._renewed = Patience()

    def last_scene(self, group: Group) -> Scene:
        state = patroni.read(group)
        known = {name: self.probes.last(group.pods[name]) for name in state.members}
        probes = {name: one for name, one in known.items() if one}
        return Scene(group, state, probes, silent=self._is_silent(group, state))

    def _is_silent(self, group: Group, state: patroni.Patroni) -> bool:
        """By our own clock, since the holder's may be off."""
        pod, parameters = group.pods.get(state.holder), state.parameters
        limit = int(knob(parameters, "loop_wait")) + int(knob(parameters, "retry_timeout"))
        return bool(pod and self._renewed.waited(pod, state.renewed) > limit)

    async def observe(self, group: Group) -> Observation:
        before = self.last_scene(group)
        moving = {*settle(before).pending, *health.troubles(before)}
        moving |= {name for name, one in before.probes.items() if not one.server}
        # The kubelet of a pod that has fallen silent may be gone, and must not be waited for.
        asked = [
            group.pods[name]
            for name, member in before.patroni.members.items()
            if (group.pods[name].ready or not (member.is_primary or member.streams))
            and not (before.silent and name == before.patroni.holder)
        ]
        await asyncio.gather(*(self._probe(group, pod, pod.key.name in moving) for pod in asked))
        scene = self.last_scene(group)
        scene = replace(scene, overdue=await self._overdue(scene))
        seen, settling = health.judge(scene), settle(scene)
        return replace(
            seen,
            pending=settling.pending,
            stale=settling.stale,
            rejected=await _rejection(scene, settling, seen.failed),
            risks=[*seen.risks, *_unasked_restarts(scene, settling)],
            recheck=_RECHECK_SECONDS if group.pods else None,
        )

    async def _probe(self, group: Group, pod: InstancePod, moving: bool) -> None:
        async def ask() -> Probe | None:
            return await probe(group, pod) or self.probes.last(pod)

        await self.probes.of(pod, _IN_MOTION_SECONDS if moving else _AT_REST_SECONDS, ask)

    async def _overdue(self, scene: Scene) -> dict[str, str]:
        group, troubles, overdue = scene.group, health.troubles(scene), {}
        for name, pod in group.pods.items():
            waited = self._troubled.waited(pod, name in troubles)
            failed = scene.patroni.member(name).cannot_start
            patience = _FAILED_START_SECONDS if failed else health.PATIENCE_SECONDS
            if name in troubles and waited > patience:
                overdue[name] = await self._complaint(group, pod)
        return overdue

    async def _complaint(self, group: Group, pod: InstancePod) -> str:
        return await self._complaints.of(pod, _AT_REST_SECONDS, lambda: complaint(group, pod))


async def _rejection(
    scene: Scene, settling: Settling, failed: Mapping[str, Finding]
) -> Finding | None:
    group, component = scene.group, scene.group.component
    path = f"spec.parameters.{component.name}"

    def rejected(pod: str, summary: str, fix: str) -> Finding:
        return Finding(cause="parameter-rejected", subject=scene.pod(pod), summary=summary, fix=fix)

    new = dict(
        of_server(component.parameters).items() - of_server(scene.patroni.parameters).items()
    )
    if new and (name := scene.primary or next(iter(scene.patroni.members), None)):
        try:
            objection = await trial(group, group.pods[name], new)
        except Obstacle as obstacle:
            return obstacle.finding
        if objection:
            summary = f"PostgreSQL refuses the change to {listing(new)} in {path}: {objection}"
            return rejected(name, summary, "Correct that parameter, or remove it.")
    for name, keys in settling.overridden.items():
        return rejected(
            name,
            f"ALTER SYSTEM has set {listing(keys)}, which overrides {path}",
            f"Run on that instance: ALTER SYSTEM RESET {keys[0]}; SELECT pg_reload_conf();",
        )
    for name, fault in failed.items():
        if scene.primary in settling.stale and scene.patroni.member(name).cannot_start:
            summary = (
                f"It does not start with the new {listing(settling.changing)}. {fault.summary}"
            )
            return rejected(name, summary, f"Correct that in {path}, or remove it.")
    return None


def _unasked_restarts(scene: Scene, settling: Settling) -> Iterator[Finding]:
    for name, keys in settling.unasked.items():
        yield Finding(
            cause="restart-pending",
            subject=scene.pod(name),
            summary=f"Its next start changes {listing(keys)}, which the Cluster did not ask for",
            fix="Send a Restart request when it suits you, or undo the change.",
        )
