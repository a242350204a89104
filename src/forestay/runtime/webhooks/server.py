"""Answers AdmissionReviews over HTTPS."""

import asyncio
from collections.abc import Awaitable, Callable

import msgspec
from aiohttp import web

from forestay.kube import Model
from forestay.runtime.address import Address
from forestay.runtime.admission import Admission, Webhook, Webhooks
from forestay.runtime.logs import Logger
from forestay.runtime.metrics import Metrics
from forestay.runtime.servers import serving
from forestay.runtime.webhooks.tls import ServingCertificate

log = Logger(__name__)

_PREFIX = "controller_runtime_webhook"


class _Review(Model, frozen=True, kw_only=True):
    api_version: str
    kind: str
    request: Admission


class WebhookServer:
    def __init__(
        self, hooks: Webhooks, metrics: Metrics, certificate: ServingCertificate, address: Address
    ) -> None:
        self._hooks = hooks
        self._metrics = metrics
        self._certificate = certificate
        self._address = address
        self._listening = False

    def problem(self) -> str | None:
        return None if self._listening else "the webhook server has no certificate yet"

    async def run(self) -> None:
        await self._certificate.loaded.wait()
        routes = [web.post(hook.path, self._handler(hook)) for hook in self._hooks.registered]
        async with serving(self._address, routes, self._certificate.listening_context):
            self._listening = True
            await asyncio.Event().wait()

    def _handler(self, hook: Webhook) -> Callable[[web.Request], Awaitable[web.Response]]:
        metrics, path = self._metrics, hook.path
        running = metrics.gauge(f"{_PREFIX}_requests_in_flight", "Reviews under way.", webhook=path)
        latency = metrics.histogram(f"{_PREFIX}_latency_seconds", "Time to review.", webhook=path)

        async def handle(request: web.Request) -> web.Response:
            with running.track_inprogress(), latency.time():
                response = await _review(hook, await request.read())
            code = str(response.status)
            metrics.counter(f"{_PREFIX}_requests_total", "Reviews.", webhook=path, code=code).inc()
            # The API server stays on an open connection after its pod has left the Service, and
            # does not send again the review that is under way when that pod stops.
            response.force_close()
            return response

        return handle


async def _review(hook: Webhook, body: bytes) -> web.Response:
    try:
        review = msgspec.json.decode(body, type=_Review)
    except (msgspec.DecodeError, RecursionError) as error:
        return web.Response(status=400, text=f"This is not an AdmissionReview: {error}")
    try:
        response = await hook.respond(review.request)
    except Exception:  # a 500 leaves the verdict to the failure policy
        log.exception("A webhook crashed", webhook=hook.name)
        return web.Response(status=500, text="The webhook crashed; see the operator's log.")
    answer = {"apiVersion": review.api_version, "kind": review.kind, "response": response}
    return web.Response(body=msgspec.json.encode(answer), content_type="application/json")
