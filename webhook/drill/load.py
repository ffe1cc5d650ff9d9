"""What to send, and what became of each request."""

from enum import StrEnum
from http import HTTPStatus

from msgspec import Struct

from webhook import __version__

PRODUCT = "lameduck-drill"
USER_AGENT = f"{PRODUCT}/{__version__}"
LEAST_RATE, MOST_RATE = 3, 300
MOST_CONNECTIONS = MOST_RATE // 3  # new ones, in a second
TIMED_OUT = "timed out"


class ClientKind(StrEnum):
    NEW = "new"
    KEEP_ALIVE = "keep-alive"


class Load(Struct, frozen=True, forbid_unknown_fields=True):
    """A sender refuses a field that it does not know, rather than send something else."""

    url: str
    rate: float  # requests a second, of all clients together
    max_time: float = 5  # for one request
    headers: tuple[tuple[str, str | None], ...] = ()  # None leaves a default header out
    authorities: str | None = None  # PEM, in place of the system's
    insecure: bool = False
    address: str | None = None  # in place of the one that the URL's host resolves to
    workload: str | None = None  # responses are searched for the names of its pods
    method: str = "GET"
    body: bytes | None = None
    keep_alive: bool = True  # two thirds of the requests go on kept connections

    @property
    def writes(self) -> bool:
        return self.method not in ("GET", "HEAD", "OPTIONS")

    @property
    def connects_only(self) -> bool:
        return self.url.startswith("tcp://")

    @property
    def keeps_connections(self) -> bool:
        return self.keep_alive and not self.connects_only

    @property
    def connection_rate(self) -> float:
        """New connections a second."""
        return self.rate / 3 if self.keeps_connections else min(self.rate, MOST_CONNECTIONS)


class Sample(Struct, frozen=True, array_like=True, gc=False):
    """One request. Its times are those of time.monotonic()."""

    number: int  # from 0, in the order of sending
    client: ClientKind
    sent: float
    ended: float
    fault: str | None = None
    status: int | None = None
    reused: bool = False  # it went to a connection that an earlier request had left open
    names: tuple[str, ...] = ()  # the words of the response that look like the name of a pod
    accepted: bool = False  # something took its connection

    @property
    def cut(self) -> bool:
        """Whether a kept connection broke, so that there was no response at all."""
        return self.reused and self.status is None

    @property
    def served_badly(self) -> bool:
        """Whether a server that was there returned an error, or kept the request waiting."""
        return self.accepted and (self.status is not None or self.fault == TIMED_OUT)

    @property
    def limited(self) -> bool:
        return self.status == HTTPStatus.TOO_MANY_REQUESTS
