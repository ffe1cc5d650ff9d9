"""The bodies of requests and of large replies, within a bound on the bytes of all together."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Iterator
from http import HTTPStatus

from fastapi import Request
from fastapi.responses import StreamingResponse
from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive, Scope, Send

from webhook.server import limits

_TLS_RECORD = 16 * limits.KIB


class BodyRefusedError(Exception):
    def __init__(self, status: HTTPStatus, reason: str) -> None:
        super().__init__(reason)
        self.status = status


class BodyBudget:
    """The memory that large bodies share. Small ones, which is nearly all, never come here."""

    def __init__(self) -> None:
        self._free = limits.LARGE_BODIES
        self._freed = asyncio.Event()
        self.waiting = 0

    async def take(self, size: int, rest: int) -> None:
        """Count bytes that have arrived, once the `rest` of their body would fit as well.

        Whoever took bytes last can therefore finish, so that no bodies deadlock. Yet a sender
        holds only what it has sent, whatever it announced.
        """
        if size + rest > self._free and self.waiting >= limits.MAX_WAITING:
            raise _busy()
        self.waiting += 1
        try:
            while size + rest > self._free:
                self._freed.clear()
                await self._freed.wait()
        finally:
            self.waiting -= 1
        self._free -= size

    def release(self, size: int) -> None:
        self._free += size
        self._freed.set()

    def hold(self, size: int) -> None:
        """For what is in memory already, and so can't wait."""
        if size > self._free + limits.OVERDRAFT:
            raise _busy()
        self._free -= size

    @contextlib.contextmanager
    def holding(self, size: int) -> Iterator[None]:
        if size <= limits.SMALL_BODY:
            yield
            return
        self.hold(size)
        try:
            yield
        finally:
            self.release(size)


async def read_body(request: Request, budget: BodyBudget) -> bytearray:
    """Its bytes go back to the budget, so a caller that awaits anything must hold them again.

    While a large body waits for memory it stays with its sender, held back by TCP's flow control.
    """
    receive, declared = request.receive, _declared_size(request)
    _check_size(declared or 0)
    held = 0
    body = bytearray()
    try:
        while True:
            if (declared or len(body)) > limits.SMALL_BODY:
                await budget.take(len(body) - held, (declared or limits.MAX_BODY) - len(body))
                held = len(body)
            message = await (_unless_stalled(receive, budget) if held else receive())
            if message["type"] != "http.request":
                raise ClientDisconnect
            _check_size(len(body) + len(message["body"]))
            body += message.pop("body")
            if not message["more_body"]:
                return body
    finally:
        if held:
            budget.release(held)


async def _unless_stalled(receive: Receive, budget: BodyBudget) -> Message:
    """A sender that has stopped keeps its memory only while nobody else needs it."""
    # Several short waits, because a single one could run out during someone else's review.
    waits = 0
    while waits < limits.STALLED / limits.QUIET or not budget.waiting:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(limits.QUIET):
                return await receive()
        waits += 1
    raise BodyRefusedError(HTTPStatus.REQUEST_TIMEOUT, "the body stalled while others waited")


class LargeReply(StreamingResponse):
    """Holds its share of the budget until the client has read it."""

    def __init__(self, body: bytes, budget: BodyBudget) -> None:
        headers = {"content-length": str(len(body))}
        super().__init__(_in_records(body), headers=headers, media_type="application/json")
        self._budget, self._size = budget, len(body)
        budget.hold(self._size)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            self._budget.release(self._size)


async def _in_records(body: bytes) -> AsyncIterator[bytes]:
    for offset in range(0, len(body), _TLS_RECORD):
        yield body[offset : offset + _TLS_RECORD]


def _declared_size(request: Request) -> int | None:
    """None for a chunked body. The HTTP parser has checked that a length is a number."""
    length = request.headers.get("content-length")
    # int() refuses thousands of digits, even zeros.
    return None if length is None else int(length.lstrip("0").strip() or 0)


def _check_size(size: int) -> None:
    if size > limits.MAX_BODY:
        reason = f"a review may have {limits.MAX_BODY // limits.MIB} MiB at most"
        raise BodyRefusedError(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, reason)


def _busy() -> BodyRefusedError:
    return BodyRefusedError(HTTPStatus.TOO_MANY_REQUESTS, "too many large reviews at once")
