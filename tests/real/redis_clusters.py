"""A Redis Cluster as its users see it: through its Services, with its Secrets' passwords."""

import base64
import itertools
import json
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import redis

from forestay.kube import read_manifests
from tests.real import CHECKOUT
from tests.real.harness import CommandError

_KEY = "written"
_PRIMARY = "kubeblocks.io/role%3Dprimary"


def example(namespace, replicas=2, **component):
    (manifest,) = read_manifests(CHECKOUT / "examples/databases/redis.yaml")
    manifest["metadata"]["namespace"] = namespace
    manifest["spec"]["componentSpecs"][0].update(replicas=replicas, **component)
    return manifest


@dataclass(frozen=True)
class Ack:
    number: int
    sent: float
    at: float
    service: str


class Redis:
    def __init__(self, cluster, namespace, name="carts"):
        self.cluster, self.namespace, self.name = cluster, namespace, name
        self.node = "node-3"
        """From where it is asked."""
        self.acks = []
        self._numbers = itertools.count()
        self._core = f"/api/v1/namespaces/{namespace}"
        self._known = {}

    def pod(self, number):
        return f"{self.name}-redis-{number}"

    def get(self, path):
        return self.cluster.control_plane.request("GET", f"{self._core}/{path}")

    def password(self, component="redis"):
        secret = self._remembered(f"secrets/{self.name}-{component}-account-default")
        return base64.b64decode(secret["data"]["password"]).decode()

    def address(self, service):
        return self._remembered(f"services/{self.name}-{service}")["spec"]["clusterIP"]

    def ask(self, *words, service="redis-redis"):
        """`service` is without the Cluster's name. A failure is an `AssertionError`."""
        with self._connection(service) as server:
            try:
                network = self.cluster.nodes[self.node].network
                return network.call(lambda: server.execute_command(*words))
            except redis.RedisError as error:
                raise AssertionError(f"{service}: {error}") from error

    def ask_pod(self, pod, *words):
        return self.ask(*words, service=self.service_of(pod))

    def service_of(self, pod):
        component, _, number = pod.removeprefix(f"{self.name}-").rpartition("-")
        return f"{component}-pod-{number}"

    def pods(self, component="redis"):
        selector = f"app.kubernetes.io/instance%3D{self.name}"
        selector += f",apps.kubeblocks.io/component-name%3D{component}"
        return {
            pod["metadata"]["name"]: pod
            for pod in self.get(f"pods?labelSelector={selector}")["items"]
        }

    def primaries(self):
        labels = {name: pod["metadata"]["labels"] for name, pod in self.pods().items()}
        return [name for name, own in labels.items() if own.get("kubeblocks.io/role") == "primary"]

    def node_of(self, pod):
        return self.get(f"pods/{pod}")["spec"]["nodeName"]

    def run(self, pod, script):
        return self.cluster.kubectl("exec", "-n", self.namespace, pod, "--", "sh", "-c", script)

    def kill_server(self, pod, first="true"):
        """The container ends with it, and may take the command along."""
        number = self.ask_pod(pod, "INFO")["process_id"]
        with suppress(CommandError):
            self.run(pod, f"{first}; kill -KILL {number}")

    def write(self, service="redis-redis"):
        number, sent = next(self._numbers), time.monotonic()
        self.ask("SADD", _KEY, number, service=service)
        self.acks.append(Ack(number, sent, time.monotonic(), service))
        return True

    def lost(self, service="redis-redis"):
        """The acknowledged writes that are not there."""
        acks = list(self.acks)
        stored = set(map(int, self.ask("SMEMBERS", _KEY, service=service)))
        return [ack for ack in acks if ack.number not in stored]

    @contextmanager
    def writing(self, service="redis-redis", node=None, pause=0.01):
        """A client that writes for the length of the block, and keeps its connection if it can."""
        done, server = threading.Event(), self._connection(service)

        def write():
            while not done.wait(pause):
                number, sent = next(self._numbers), time.monotonic()
                with suppress(redis.RedisError):
                    server.sadd(_KEY, number)
                    self.acks.append(Ack(number, sent, time.monotonic(), service))

        network = self.cluster.nodes[node or self.node].network
        (writer := threading.Thread(target=network.call, args=[write])).start()
        try:
            yield
        finally:
            done.set()
            writer.join()
            server.close()

    @contextmanager
    def one_primary_at_a_time(self):
        """Replays every change to the label within the block."""
        listed = self.get(f"pods?labelSelector={_PRIMARY}")
        yield
        labelled = {pod["metadata"]["name"] for pod in listed["items"]}
        since = f"resourceVersion={listed['metadata']['resourceVersion']}"
        path = f"{self._core}/pods?watch=true&timeoutSeconds=1&{since}&labelSelector={_PRIMARY}"
        events = list(map(json.loads, self.cluster.kubectl("get", "--raw", path).splitlines()))
        assert "ADDED" in {event["type"] for event in events}, events
        for event in events:
            change = labelled.discard if event["type"] == "DELETED" else labelled.add
            change(event["object"]["metadata"]["name"])
            assert len(labelled) <= 1, labelled

    def logs(self):
        told = []
        for name, pod in (self.pods() | self.pods("redis-sentinel")).items():
            report = pod["metadata"]["annotations"].get("forestay.io/redis-report")
            told.append(f"--- {name} {report}")
            with suppress(CommandError):
                told.append(
                    self.cluster.kubectl("logs", "-n", self.namespace, name, "--all-containers")
                )
        return "\n".join(told)

    def forget(self):
        """After Services or Secrets were made anew."""
        self._known.clear()

    def _remembered(self, path):
        if path not in self._known:
            self._known[path] = self.get(path)
        return self._known[path]

    def _connection(self, service):
        sentinel = service.startswith("redis-sentinel")
        return redis.Redis(
            self.address(service),
            26379 if sentinel else 6379,
            password=self.password("redis-sentinel" if sentinel else "redis"),
            socket_timeout=1,
            socket_connect_timeout=1,
            decode_responses=True,
            retry=None,
        )
