"""The clients that send a load, each at its pace. None retries, and none follows a redirect."""

import asyncio
import errno
import itertools
import math
import os
import re
import socket
import ssl
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import AsyncExitStack, contextmanager
from http import HTTPStatus
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import aiohttp
import msgspec
from aiohttp import AddrInfoType, ThreadedResolver
from aiohttp.abc import ResolveResult
from yarl import URL

from webhook.drill.load import MOST_CONNECTIONS, TIMED_OUT, USER_AGENT, ClientKind, Load, Sample
from webhook.trust import client_context

_PORTS = range(33_000, 61_000)
_SEARCHED = 64 * 1024  # bytes of a body
_MOST_NAMES = 8
_LONGEST_HEADER = 64 * 1024
_MOST_HEADERS = 1000
_NO_BODY = (HTTPStatus.NO_CONTENT, HTTPStatus.NOT_MODIFIED)
# Many servers end a connection after so many requests, which saves a busy client by luck. The
# long pause still lies under the shortest idle time-out in common use, gunicorn's 2 s.
_PAUSES = (0.05, 0.5)


@contextmanager
def sending(load: Load, record: Callable[[Sample], None]) -> Iterator[Future[None]]:
    """Send from another thread while the block runs. Samples come in the order of sending."""
    stop = threading.Event()
    with ThreadPoolExecutor(1) as thread:
        sender = thread.submit(asyncio.run, _send(load, record, stop))
        try:
            yield sender
        finally:
            stop.set()
        sender.result()


def send_and_log(argument: str, seconds: int) -> None:
    """What a sender's pod runs. `argument` is a Load as JSON, or @FILE."""
    text = Path(argument[1:]).read_bytes() if argument.startswith("@") else argument
    load = msgspec.json.decode(text, type=Load)
    with sending(load, lambda each: print(msgspec.json.encode(each).decode(), flush=True)) as task:
        wait([task], seconds)


async def _send(load: Load, record: Callable[[Sample], None], stop: threading.Event) -> None:
    numbers, recorded = itertools.count(), 0
    finished: dict[int, Sample] = {}

    async def request(client: HttpClient | TcpClient, kind: ClientKind) -> None:
        nonlocal recorded
        number, sent = next(numbers), time.monotonic()
        reply = await client.request()
        finished[number] = Sample(number, kind, sent, time.monotonic(), *reply)
        while recorded in finished:
            record(finished.pop(recorded))
            recorded += 1

    async def keep_connection(client: HttpClient, interval: float, offset: float) -> None:
        await asyncio.sleep(offset)
        while not stop.is_set():
            await asyncio.gather(request(client, ClientKind.KEEP_ALIVE), asyncio.sleep(interval))

    tls = client_context(load.authorities, load.insecure)
    async with AsyncExitStack() as clients, asyncio.TaskGroup() as tasks:
        rate = (load.rate - load.connection_rate) / len(_PAUSES)
        for pause in _PAUSES if load.keeps_connections else ():
            count = math.ceil(rate * pause)
            for number in range(count):
                kept = HttpClient(load, tls, keep_alive=True)
                clients.push_async_callback(kept.close)
                tasks.create_task(keep_connection(kept, count / rate, number / rate))
        new = TcpClient(load) if load.connects_only else HttpClient(load, tls, keep_alive=False)
        clients.push_async_callback(new.close)
        # No request waits for another: one that hangs must not hide what happens meanwhile.
        while not stop.is_set():
            tasks.create_task(request(new, ClientKind.NEW))
            await asyncio.sleep(1 / load.connection_rate)


class SourcePorts:
    """Binds each socket to a port that has rested for over four minutes.

    For two minutes, conntrack ties the port of a failed connection to the pod that is gone. The
    kernel picks ports at random and would soon take it again, for a time-out that no live pod
    caused. These ports follow the clock, so the next drill avoids this one's too.
    """

    def __init__(self) -> None:
        self._turn = 0
        self._lock = threading.Lock()

    def bound(self, address: AddrInfoType) -> socket.socket:
        made = socket.socket(*address[:3])
        for _ in _PORTS:
            try:
                made.bind(("", self._next()))
            except OSError as error:
                if error.errno not in (errno.EADDRINUSE, errno.EACCES):
                    made.close()
                    raise
            else:
                return made
        made.close()
        raise OSError(errno.EADDRINUSE, "no source port is free")

    def _next(self) -> int:
        with self._lock:
            self._turn = max(self._turn + 1, int(time.time() * MOST_CONNECTIONS))
            return _PORTS[self._turn % len(_PORTS)]


SOURCE_PORTS = SourcePorts()


class OneAddress(ThreadedResolver):
    """Given several addresses, aiohttp would try the next when one fails, which is a retry."""

    def __init__(self, address: str | None) -> None:
        super().__init__()
        self._address = address

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_UNSPEC
    ) -> list[ResolveResult]:
        found = await super().resolve(self._address or host, port, family)
        # IPv4 first, as a name often has an IPv6 address that this machine cannot reach.
        first = min(found, key=lambda result: result["family"] != socket.AF_INET)
        first["hostname"] = host
        return [first]


class Reply(NamedTuple):
    fault: str | None = None
    status: int | None = None
    reused: bool = False
    names: tuple[str, ...] = ()
    accepted: bool = False


class _BrokenError(Exception):
    """A connection broke. Unlike aiohttp's own errors, this one makes it send nothing again."""


class TcpClient:
    """Connects, and sends nothing."""

    def __init__(self, load: Load) -> None:
        self._load, self._url = load, URL(load.url)
        self._resolver = OneAddress(load.address)

    async def request(self) -> Reply:
        try:
            async with asyncio.timeout(self._load.max_time):
                [found] = await self._resolver.resolve(self._url.host or "", self._url.port or 0)
                address = found["host"], found["port"]
                with SOURCE_PORTS.bound((found["family"], socket.SOCK_STREAM, 0, "", address)) as s:
                    s.setblocking(False)
                    await asyncio.get_running_loop().sock_connect(s, address)
        except (OSError, ValueError) as error:
            return Reply(_describe(error))
        return Reply(accepted=True)

    async def close(self) -> None:
        await self._resolver.close()


class HttpClient:
    """Opens a connection for each request, or with `keep_alive` keeps one for as long as it may.

    A kept connection that the server closes unannounced fails the next request. aiohttp would
    notice and connect again, but a client whose request is already on its way cannot.
    """

    def __init__(self, load: Load, tls: ssl.SSLContext, keep_alive: bool) -> None:
        self._load, self._keep_alive = load, keep_alive
        self._holds_connection = False
        given = {name.lower() for name, _ in load.headers}
        headers = [(name, value) for name, value in load.headers if value is not None]
        if "user-agent" not in given:
            headers.append(("User-Agent", USER_AGENT))
        if load.body is not None and "content-type" not in given:
            headers.append(("Content-Type", "application/x-www-form-urlencoded"))  # as curl's
        self._headers = headers
        # A server may echo what we send, and the names go into the sender's log.
        self._sent = "\n".join([*(v for _, v in headers), (load.body or b"").decode("latin-1")])
        tracing = aiohttp.TraceConfig()
        tracing.on_connection_create_end.append(_note_acceptance)
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(
                limit=0,
                force_close=not keep_alive,
                ssl=tls,
                resolver=OneAddress(load.address),
                ttl_dns_cache=1,
                socket_factory=self._socket,
            ),
            skip_auto_headers={"Accept-Encoding", "Content-Type", *given},
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(),
            max_field_size=_LONGEST_HEADER,
            max_headers=_MOST_HEADERS,
            auto_decompress=False,  # What a body is packed with says nothing about the request.
            trace_configs=[tracing],
            middlewares=(_without_retry,),
        )

    async def request(self) -> Reply:
        load, reused = self._load, self._holds_connection
        connection = {"accepted": reused}
        try:
            async with (
                asyncio.timeout(load.max_time),
                self._session.request(
                    load.method,
                    load.url,
                    headers=self._headers,
                    data=load.body,
                    allow_redirects=False,
                    trace_request_ctx=connection,
                ) as response,
            ):
                body = b""
                async for chunk in response.content.iter_any():
                    body += chunk[: _SEARCHED - len(body)]
        except (aiohttp.ClientError, OSError, ValueError, _BrokenError) as error:
            self._holds_connection = False
            return Reply(_describe(error), reused=reused, accepted=connection["accepted"])
        self._holds_connection = self._keep_alive and _stays_open(response)
        fault = None if _succeeded(response.status, load) else f"HTTP {response.status}"
        return Reply(fault, response.status, reused, self._names(response, body), accepted=True)

    async def close(self) -> None:
        await self._session.close()

    def _socket(self, address: aiohttp.AddrInfoType) -> socket.socket:
        if self._holds_connection:
            raise _BrokenError("closed while idle")
        return SOURCE_PORTS.bound(address)

    def _names(self, response: aiohttp.ClientResponse, body: bytes) -> tuple[str, ...]:
        if not self._load.workload:
            return ()
        text = "\n".join([*response.headers.values(), body.decode("latin-1")])
        # Kubernetes shortens a long name to make room for a pod's suffix.
        pattern = rf"(?<![a-z0-9]){re.escape(self._load.workload[:50])}[-a-z0-9]{{2,63}}"
        found = dict.fromkeys(re.findall(pattern, text))
        return tuple(name for name in found if name not in self._sent)[:_MOST_NAMES]


async def _note_acceptance(_: object, trace: SimpleNamespace, __: object) -> None:
    trace.trace_request_ctx["accepted"] = True


def _succeeded(status: int, load: Load) -> bool:
    """A redirect may lead to a maintenance page. Only one that follows a write says "done"."""
    if status == HTTPStatus.SEE_OTHER:
        return load.writes
    return status < HTTPStatus.MULTIPLE_CHOICES or status == HTTPStatus.NOT_MODIFIED


async def _without_retry(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    try:
        return await send(request)
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
        raise _BrokenError(_describe(error)) from error


def _stays_open(response: aiohttp.ClientResponse) -> bool:
    """RFC 9112, sections 6.3 and 9.3."""
    headers = response.headers
    options = ",".join(headers.getall("Connection", ())).lower()
    asked = response.request_info.headers.get("Connection", "").lower()
    framed = "Content-Length" in headers or "Transfer-Encoding" in headers
    empty = response.status in _NO_BODY or response.method == "HEAD"
    if "close" in options or "close" in asked or not (framed or empty):
        return False
    return response.version == aiohttp.HttpVersion11 or "keep-alive" in options


def _describe(error: BaseException) -> str:
    """A few words. The text of aiohttp's errors can quote headers, so it is never used."""
    match error:
        case _BrokenError():
            return str(error)
        case aiohttp.ClientConnectorCertificateError():
            return _describe(error.certificate_error)
        case aiohttp.ClientConnectorError():
            return _describe(error.os_error)
        case ssl.SSLCertVerificationError():
            return f"certificate refused: {error.verify_message}"
        case ssl.SSLError():
            return f"TLS failed: {error.reason}"
        case socket.gaierror():
            return "host not found"
        case TimeoutError():
            return TIMED_OUT
        case OSError(errno=int(number)) if number in errno.errorcode:
            return os.strerror(number).lower()
        case aiohttp.ClientPayloadError():
            return "response cut short"
        case aiohttp.ClientResponseError():
            return "response is not HTTP"
        case ValueError():
            return "the URL or a header cannot be sent"
        case _:
            return "closed with no response"
