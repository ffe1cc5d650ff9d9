"""Follows a list of objects for as long as is wanted: list, watch, resume, and list again."""

import random
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import Enum, auto
from functools import partial
from http import HTTPStatus
from typing import Any, Generic, TypeVar

import msgspec

from webhook.cluster import reading
from webhook.cluster.client import Cluster, ClusterError, Query, Stream
from webhook.kube import kinds

T = TypeVar("T")

# The API server is asked to end each watch, so a longer silence means a dead connection.
WATCH_SECONDS = 120
SILENCE = WATCH_SECONDS + 15
FIRST_PAUSE, LONGEST_PAUSE = 0.25, 10.0
# After this many, an open watch proves nothing until it brings an event or ends well.
_MOST_FRUITLESS = 2


class UpdateKind(Enum):
    LISTING = auto()  # a list begins
    LISTED = auto()  # one of its objects
    SYNCED = auto()  # it is complete: whatever it did not hold is gone
    CHANGED = auto()  # an object was added or modified
    DELETED = auto()  # an object was deleted, or stopped matching the selector
    INTERRUPTED = auto()  # a call failed, and will be tried again
    RESUMED = auto()  # the watch works again after that


@dataclass(frozen=True)
class Update(Generic[T]):
    kind: UpdateKind
    item: T | None = None
    error: ClusterError | None = None
    at: datetime = field(default_factory=lambda: datetime.now(UTC))


class _WatchEvent(msgspec.Struct):
    type: str
    object: msgspec.Raw


class _Version(msgspec.Struct, rename="camel"):
    resource_version: str = ""


class _Versioned(msgspec.Struct):
    metadata: _Version


class _Failure(msgspec.Struct):
    code: int | None = None
    message: str = "the watch failed"


class Watch(Generic[T]):
    """Iterating blocks, and goes on until `stop` is called.

    Until the first SYNCED, a failed call raises ClusterError, as the cause is most likely a wrong
    address or a missing right. Later ones are tried again without end.
    """

    def __init__(
        self,
        cluster: Cluster,
        kind: kinds.Kind[Any],
        type_: type[T],
        namespace: str | None = None,
        *,
        labels: str | None = None,
        fields: str | None = None,
    ) -> None:
        self._cluster, self._type, self._path = cluster, type_, kind.path(namespace)
        self._selectors = reading.selectors(labels, fields)
        self._listing = partial(
            reading.each, cluster, kind, type_, namespace, labels=labels, fields=fields
        )
        self._version: str | None = None  # where to resume; None when a list is due
        self._stream: Stream | None = None
        self._pause = FIRST_PAUSE  # before the next call; it grows while calls bring nothing
        self._interrupted = False
        self._fruitless = 0  # watches in a row that opened, and failed before their first event
        self._stopped = threading.Event()

    def stop(self) -> None:
        """End the iteration. Any thread may call this."""
        self._stopped.set()
        if stream := self._stream:
            stream.stop()

    def __iter__(self) -> Iterator[Update[T]]:
        began = False
        while not self._stopped.is_set():
            opened = None
            try:
                if self._version is None:
                    yield from self._list()
                    if began:
                        yield Update(UpdateKind.SYNCED)
                with self._open() as stream:
                    opened = time.monotonic()
                    if not began:
                        # Only an open watch proves that the user has the right to one.
                        began = True
                        yield Update(UpdateKind.SYNCED)
                    yield from self._follow(stream)
            except ClusterError as error:
                if self._stopped.is_set():
                    return
                expired = self._version is not None and _needs_a_list(error)
                if expired:
                    self._version = None
                elif not began:
                    raise
                if not expired or self._fruitless >= _MOST_FRUITLESS:
                    self._interrupted = True
                    yield Update(UpdateKind.INTERRUPTED, error=error)
            if opened is not None and time.monotonic() - opened > LONGEST_PAUSE:
                self._pause = FIRST_PAUSE
            # A server that ends every watch at once must not be called in a tight loop either.
            self._stopped.wait(self._pause * random.uniform(0.5, 1))
            self._pause = min(2 * self._pause, LONGEST_PAUSE)

    def _list(self) -> Iterator[Update[T]]:
        yield Update(UpdateKind.LISTING)
        listing = self._listing()
        for item in listing:
            if self._stopped.is_set():
                raise ClusterError("the watch was stopped")
            yield Update(UpdateKind.LISTED, item)
        self._version = listing.version

    def _open(self) -> Stream:
        query: Query = {
            "watch": "true",
            "allowWatchBookmarks": "true",
            "resourceVersion": self._version or "",
            "timeoutSeconds": WATCH_SECONDS,
            **self._selectors,
        }
        self._stream = stream = self._cluster.stream(self._path, query, silence=SILENCE)
        if self._stopped.is_set():  # `stop` came while the call was under way.
            stream.stop()
        return stream

    def _follow(self, stream: Stream) -> Iterator[Update[T]]:
        if self._fruitless < _MOST_FRUITLESS:
            yield from self._resume()
        self._fruitless += 1
        for line in stream:
            event = reading.decode(line, _WatchEvent)
            if event.type == "ERROR":
                failure = reading.decode(event.object, _Failure)
                raise ClusterError(failure.message, failure.code)
            self._fruitless = 0
            yield from self._resume()
            version = reading.decode(event.object, _Versioned).metadata.resource_version
            # Set first, so that an object which cannot be decoded is not fetched again and again.
            self._version, self._pause = version or self._version, FIRST_PAUSE
            if event.type != "BOOKMARK":
                kind = UpdateKind.DELETED if event.type == "DELETED" else UpdateKind.CHANGED
                yield Update(kind, reading.decode(event.object, self._type))
        self._fruitless = 0
        yield from self._resume()

    def _resume(self) -> Iterator[Update[T]]:
        if self._interrupted:
            self._interrupted = False
            yield Update(UpdateKind.RESUMED)


def _needs_a_list(error: ClusterError) -> bool:
    """Whether the API server's history does not reach our version, or etcd was restored."""
    too_new = error.status == HTTPStatus.GATEWAY_TIMEOUT and "Too large resource" in str(error)
    return error.status == HTTPStatus.GONE or too_new
