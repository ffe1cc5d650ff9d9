"""The routes: one app for the API server, over TLS, and one for probes and Prometheus."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager
from http import HTTPStatus
from time import monotonic

from fastapi import FastAPI, Request, Response
from fastapi.responses import PlainTextResponse
from starlette.requests import ClientDisconnect

from webhook.server import limits, runtime
from webhook.server.admission import Admission, Reply
from webhook.server.http.body import BodyBudget, BodyRefusedError, LargeReply, read_body
from webhook.server.metrics import Metrics


def webhook_app(admissions: Iterable[Admission]) -> FastAPI:
    app, budget, turns = _new_app(), BodyBudget(), Turns()
    for admission in admissions:
        reviews = _Reviews(admission, budget, turns)
        app.add_route(admission.route.path, reviews.answer, methods=["POST"])
    app.add_route("/healthz", _healthz)
    return app


def health_app(metrics: Metrics, why_not_ready: Callable[[], str | None]) -> FastAPI:
    async def readyz(_: Request) -> Response:
        if reason := why_not_ready():
            return PlainTextResponse(f"{reason}\n", HTTPStatus.SERVICE_UNAVAILABLE)
        return PlainTextResponse("ok\n")

    async def scrape(_: Request) -> Response:
        return Response(metrics.render(), media_type=metrics.media_type)

    app = _new_app()
    app.add_route("/healthz", _healthz)
    app.add_route("/readyz", readyz)
    app.add_route("/metrics", scrape)
    return app


def _new_app() -> FastAPI:
    return FastAPI(
        openapi_url=None,
        redirect_slashes=False,
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )


async def _healthz(_: Request) -> Response:
    return PlainTextResponse("ok\n")


class Turns:
    """Keeps a run of costly reviews from holding up the ordinary ones.

    A review has the event loop to itself, and an ordinary one on a new connection needs several
    rounds of it. So after each slow review the loop gets as much time again for everything else.
    """

    def __init__(self) -> None:
        self._next = 0.0
        self._waiting: list[int] = []

    @asynccontextmanager
    async def turn(self, size: int) -> AsyncIterator[None]:
        """For a review of so many bytes. The smallest that waits goes first."""
        self._waiting.append(size)
        try:
            while monotonic() < self._next or size > min(self._waiting):
                await asyncio.sleep(max(self._next - monotonic(), limits.SLOW_REVIEW))
        finally:
            self._waiting.remove(size)
        started = monotonic()
        yield
        if (took := monotonic() - started) > limits.SLOW_REVIEW:
            self._next = monotonic() + took


class _Reviews:
    """One route's reviews. The memory for bodies and the turns are those of all routes."""

    def __init__(self, admission: Admission, budget: BodyBudget, turns: Turns) -> None:
        self._admission = admission
        self._budget = budget
        self._turns = turns

    async def answer(self, request: Request) -> Response:
        task, reviews = asyncio.current_task(), request.state.reviews
        reviews.add(task)
        try:
            status, reply = await self._review(await read_body(request, self._budget))
            if status != HTTPStatus.OK:
                return PlainTextResponse(reply, status)
            if len(reply) > limits.SMALL_BODY:
                return LargeReply(reply, self._budget)
            return Response(reply, media_type="application/json")
        except BodyRefusedError as refusal:
            status, reply = self._admission.reject(refusal.status, str(refusal))
            retry = {"retry-after": "1"} if status == HTTPStatus.TOO_MANY_REQUESTS else {}
            return PlainTextResponse(reply, status, {"connection": "close", **retry})
        except (ClientDisconnect, asyncio.CancelledError):  # Its connection cancels it when lost.
            return Response()
        finally:
            reviews.discard(task)

    async def _review(self, body: bytes | bytearray) -> Reply:
        if len(body) <= limits.ORDINARY_BODY:
            return self._admission.review(body)
        with self._budget.holding(len(body)):
            async with self._turns.turn(len(body)):
                if len(body) > limits.MIB:
                    runtime.return_free_memory()
                return self._admission.review(body)
