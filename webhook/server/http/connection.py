"""uvicorn's HTTP/1.1 connection, with the bounds that it lacks."""

import asyncio
import math
import time
from http import HTTPStatus
from itertools import chain

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from webhook.server import limits

_HEADERS_TOO_LARGE = HTTPStatus.REQUEST_HEADER_FIELDS_TOO_LARGE, "the headers are too large"


class Connection(HttpToolsProtocol):
    """Always has a time by which it must have moved on. Its listener calls `expire` after that.

    One sweep for all connections costs less than a timer for each request.
    """

    expires = math.inf
    last_active = 0.0
    _receiving = False
    _leaving = False
    _head_size = 0

    def allow(self, seconds: float) -> None:
        if not self._leaving:
            self.last_active = time.monotonic()
            self.expires = self.last_active + seconds

    def expire(self) -> None:
        if self._receiving and not self._leaving:
            self._refuse(HTTPStatus.REQUEST_TIMEOUT, "the request did not arrive in time")
        else:
            self.transport.abort()

    def shutdown(self) -> None:
        self._leave()
        super().shutdown()
        if self.transport.is_closing() and not self.transport.get_write_buffer_size():
            self.transport.abort()  # An idle peer may never answer the TLS goodbye.

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        transport.set_write_buffer_limits(limits.SOCKET_BUFFER)
        super().connection_made(transport)
        self.app_state = {"reviews": set()}  # the tasks that work for this connection

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        # After a reset uvicorn leaves its timer running, which holds all the buffers till it fires.
        self._unset_keepalive_if_required()
        # So would a review that waits for memory or for its turn.
        for review in self.app_state["reviews"]:
            review.cancel()

    def data_received(self, data: bytes) -> None:
        self._head_size += len(data)
        super().data_received(data)
        # The parser would keep unfinished headers and trailers of any size.
        if self._head_size > limits.MAX_HEAD or len(self.headers or ()) > limits.MAX_HEADERS:
            self._refuse(*_HEADERS_TOO_LARGE)

    def on_message_begin(self) -> None:
        if len(self.pipeline) >= limits.MAX_PIPELINED:
            raise OverflowError  # uvicorn answers 400 to whatever stops its parser.
        self._receiving = True
        self.allow(limits.REQUEST_TIMEOUT)
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        if sum(map(len, chain([self.url], *self.headers))) > limits.MAX_HEAD:
            self._refuse(*_HEADERS_TOO_LARGE)
            raise OverflowError
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._head_size = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._receiving = False
        self._head_size = 0
        super().on_message_complete()

    def on_response_complete(self) -> None:
        if self.transport.is_closing():
            self._leave()
        elif not self._receiving:
            self.allow(limits.KEEP_ALIVE)
        super().on_response_complete()

    def send_400_response(self, msg: str) -> None:
        self._refuse(HTTPStatus.BAD_REQUEST, "this is not an HTTP/1.1 request that we can read")

    def _leave(self) -> None:
        self.allow(limits.LINGER)
        self._leaving = True

    def _refuse(self, status: HTTPStatus, reason: str) -> None:
        self._leave()
        if self.cycle and not self.cycle.response_complete:
            self.cycle.disconnected = True  # The route stops waiting for its body.
            self.cycle.message_event.set()
        if self.transport.is_closing():
            return
        self.transport.write(
            f"HTTP/1.1 {status.value} {status.phrase}\r\n"
            "content-type: text/plain; charset=utf-8\r\n"
            f"content-length: {len(reason) + 1}\r\n"
            f"connection: close\r\n\r\n{reason}\n".encode()
        )
        self.transport.close()
