"""What a test does to a Redis Cluster through the operator."""

from forestay.databases.api import kinds as api
from tests.databases.harness import request
from tests.real.redis_clusters import Redis
from tests.support import eventually


class Managed(Redis):
    def __init__(self, db, cluster, name="carts"):
        super().__init__(cluster, db.namespace, name)
        self.db = db

    async def check(self):
        """A new write is taken through the Service, and every instance has all so far."""
        await eventually(self.write)
        for pod in self.pods():
            await eventually(lambda pod=pod: not self.lost(self.service_of(pod)))

    async def settled(self):
        """The primary, once the Cluster is Running and says so of the pods that there are now."""

        async def agreed():
            status = (found := await self.db.get(self.name))["status"]
            assert status["observedGeneration"] == found["metadata"]["generation"]
            assert (status["phase"], status.get("message")) == ("Running", None), status
            instances = status["components"]["redis"]["instances"]
            said = [name for name, one in instances.items() if one.get("role") == "primary"]
            assert said == self.primaries()
            return said[0]

        return await eventually(agreed, timeout=90)

    async def said(self, *texts):
        return await self.db.until(
            lambda status: all(text in str(status) for text in texts), self.name
        )

    async def change(self, component="redis", **fields):
        specs = (await self.db.get(self.name))["spec"]["componentSpecs"]
        specs = [one | fields if one["name"] == component else one for one in specs]
        patch = {"spec": {"componentSpecs": specs}}
        await self.db.client.patch(api.CLUSTER, self.name, self.namespace, patch)

    async def perform(self, type_, field, *outcome, component="redis", **payload):
        manifest = request(type_, cluster=self.name)
        if field:
            manifest["spec"][field] = [{"componentName": component, **payload}]
        taken = await self.db.client.list(api.OPS_REQUEST, self.namespace)
        manifest["metadata"] = {"name": f"op-{len(taken)}", "namespace": self.namespace}
        return await self.db.perform(manifest, *outcome, timeout=90)

    async def reconfigure(self, parameters, *outcome, component="redis"):
        pairs = [{"key": key, "value": value} for key, value in parameters.items()]
        await self.perform(
            "Reconfiguring", "reconfigures", *outcome, component=component, parameters=pairs
        )

    def settings(self, name):
        """The values that the instances have."""
        return {self.ask_pod(pod, "CONFIG GET", name)[name] for pod in self.pods()}

    def servers(self):
        return {self.ask_pod(pod, "INFO")["run_id"] for pod in self.pods()}

    def sentinels_say(self, field, name=""):
        asked = ("SENTINEL MASTER", name or f"{self.name}-redis")
        return {self.ask_pod(pod, *asked)[field] for pod in self.pods("redis-sentinel")}
