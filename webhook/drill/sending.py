"""The clients side by side, each at its pace."""

import asyncio
import itertools
import math
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import AsyncExitStack, contextmanager
from pathlib import Path
from threading import Event

import msgspec

from webhook.drill.clients import HttpClient, TcpClient
from webhook.drill.load import ClientKind, Load, Sample
from webhook.trust import client_context

# Many servers end a connection after so many requests, which saves a busy client by luck. The
# long pause still lies under the shortest idle time-out in common use, gunicorn's 2 s.
_PAUSES = (0.05, 0.5)


@contextmanager
def sending(load: Load, record: Callable[[Sample], None]) -> Iterator[Future[None]]:
    """Send from another thread while the block runs. Requests in flight then get their time."""
    stop = Event()
    with ThreadPoolExecutor(1) as thread:
        sender = thread.submit(asyncio.run, _Sender(load, record, stop).run())
        try:
            yield sender
        finally:
            stop.set()
        sender.result()


class _Sender:
    def __init__(self, load: Load, record: Callable[[Sample], None], stop: Event) -> None:
        self._load, self._record, self._stop = load, record, stop
        self._numbers = itertools.count()

    async def run(self) -> None:
        load = self._load
        tls = client_context(load.authorities, load.insecure)
        async with AsyncExitStack() as clients, asyncio.TaskGroup() as tasks:
            new = TcpClient(load) if load.connects_only else HttpClient(load, tls, keep_alive=False)
            clients.push_async_callback(new.close)
            tasks.create_task(self._open_connections(new, tasks))
            for interval, offset in _kept_connections(load):
                kept = HttpClient(load, tls, keep_alive=True)
                clients.push_async_callback(kept.close)
                tasks.create_task(self._keep_connection(kept, interval, offset))

    async def _open_connections(
        self, client: HttpClient | TcpClient, tasks: asyncio.TaskGroup
    ) -> None:
        # No request waits for another: one that hangs must not hide what happens meanwhile.
        while not self._stop.is_set():
            tasks.create_task(self._send(client, ClientKind.NEW))
            await asyncio.sleep(1 / self._load.connection_rate)

    async def _keep_connection(self, client: HttpClient, interval: float, offset: float) -> None:
        await asyncio.sleep(offset)
        while not self._stop.is_set():
            await asyncio.gather(self._send(client, ClientKind.KEEP_ALIVE), asyncio.sleep(interval))

    async def _send(self, client: HttpClient | TcpClient, kind: ClientKind) -> None:
        number, sent = next(self._numbers), time.monotonic()
        reply = await client.request()
        self._record(Sample(number, kind, sent, time.monotonic(), *reply))


def _kept_connections(load: Load) -> Iterator[tuple[float, float]]:
    """For each one, the time between its requests and the time before its first."""
    if not load.keeps_connections:
        return
    rate = (load.rate - load.connection_rate) / len(_PAUSES)
    for pause in _PAUSES:
        count = math.ceil(rate * pause)
        for number in range(count):
            yield count / rate, number / rate


def send_and_log(argument: str, seconds: int) -> None:
    """`argument` is a Load as JSON, or @FILE."""
    text = Path(argument[1:]).read_bytes() if argument.startswith("@") else argument
    load = msgspec.json.decode(text, type=Load)
    with sending(load, _log) as sender:
        wait([sender], seconds)


def _log(sample: Sample) -> None:
    print(msgspec.json.encode(sample).decode(), flush=True)
