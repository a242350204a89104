"""A pod as causes need it: each container's spec and state in one place."""

from collections.abc import Sequence
from dataclasses import dataclass

from forestay.causes import patterns
from forestay.kube.views import ContainerStatus, ContainerTerminated, Event, Pod

_STARTING = ("", "ContainerCreating", "PodInitializing")
_PROGRESS = ("Pulling", "Pulled", "Created", "Started")


@dataclass(frozen=True)
class ContainerFacts:
    status: ContainerStatus
    image: str
    memory_limit: str

    @property
    def name(self) -> str:
        return self.status.name

    @property
    def title(self) -> str:
        return f"Container {self.name}" if self.name.strip() else "A container"

    @property
    def waiting(self) -> str:
        return self.status.state.waiting.reason if self.status.state.waiting else ""

    @property
    def waiting_message(self) -> str:
        return self.status.state.waiting.message if self.status.state.waiting else ""

    @property
    def crash(self) -> ContainerTerminated | None:
        """The bad end that the container has not yet recovered from.

        It stays the same through the whole cycle of running, failing and backing off.
        """
        state, before = self.status.state, self.status.last_state.terminated
        if state.terminated:
            return state.terminated if _is_crash(state.terminated) else None
        if self.waiting in ("CrashLoopBackOff", "RunContainerError"):
            return before or ContainerTerminated(exit_code=1)
        if state.running and not self.status.ready and before and _is_crash(before):
            return before
        return None


def _is_crash(end: ContainerTerminated) -> bool:
    # A container that was running when its node went down ends for an unknown reason.
    return end.reason == "OOMKilled" or (end.exit_code != 0 and "Unknown" not in end.reason)


class PodFacts:
    def __init__(self, pod: Pod, events: Sequence[Event] = (), log: str = "") -> None:
        self.pod = pod
        self.log = log
        self.events = sorted(events, key=lambda e: (e.time, e.reason in _PROGRESS, e.metadata.name))
        specs = {c.name: c for c in (*pod.spec.init_containers, *pod.spec.containers)}
        self.containers = [
            ContainerFacts(
                status,
                spec.image if (spec := specs.get(status.name)) and spec.image else status.image,
                str(spec.resources.limits.get("memory", "")) if spec else "",
            )
            for status in (*pod.status.init_container_statuses, *pod.status.container_statuses)
        ]

    @property
    def crashed(self) -> ContainerFacts | None:
        """The first container that keeps failing. Init containers come first."""
        return next((container for container in self.containers if container.crash), None)

    @property
    def warnings(self) -> list[Event]:
        """Newest first."""
        return [event for event in reversed(self.events) if event.type != "Normal"]

    def setup_warnings(self) -> list[Event]:
        """Warnings about volumes and the sandbox, if the pod has still not got past those.

        Events outlive their cause, so only the newest counts for each volume and for the sandbox.
        """
        if not self.pod.spec.node_name or any(
            c.status.state.running or c.waiting not in _STARTING for c in self.containers
        ):
            return []
        newest: dict[tuple[str, str], Event] = {}
        for event in self.events:
            # Volumes are mounted before the sandbox is made, and that before any image is pulled.
            if event.reason in _PROGRESS or event.reason == "FailedCreatePodSandBox":
                newest.clear()
            if event.type != "Normal" and event.reason != "FailedScheduling":
                newest[event.reason, patterns.find(r'for volume "([^"]+)', event.message)] = event
        return list(newest.values())

    def kubectl(self, verb: str) -> str:
        meta = self.pod.metadata
        namespace = f" -n {meta.namespace}" if meta.namespace else ""
        return f"kubectl {verb} {meta.name or 'POD'}{namespace}"
