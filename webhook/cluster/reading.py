"""Typed reads of objects, and of lists a page at a time, resumed where a page fails."""

import contextlib
import time
from collections.abc import Iterator
from http import HTTPStatus
from typing import Any, Generic, TypeVar

import msgspec

from webhook.cluster.client import TIMEOUT, Cluster, Query
from webhook.cluster.errors import ClusterError
from webhook.kube import kinds
from webhook.kube.kinds import Kind
from webhook.kube.objects import KubeletConfig

T = TypeVar("T")

_MOST_SETBACKS = 3  # in a row, with no new object between them
_PAUSE = 0.25

PAGE_SIZE = 500  # As kubectl's: a few megabytes of pods.
OPTIONAL_TIMEOUT = 8.0  # For an object or a page that a report can do without.
KUBELET_TIMEOUT = 5.0  # A live kubelet answers in milliseconds; a dead one must not stall a report.


class _ListMetadata(msgspec.Struct):
    token: str = msgspec.field(name="continue", default="")
    version: str = msgspec.field(name="resourceVersion", default="")


class _Page(msgspec.Struct):
    items: list[msgspec.Raw] | None
    metadata: _ListMetadata


class _Expired(msgspec.Struct):
    metadata: _ListMetadata


class _Name(msgspec.Struct):
    namespace: str = ""
    name: str = ""


class _Listed(msgspec.Struct):
    metadata: _Name = msgspec.field(default_factory=_Name)


class GarbledError(ClusterError):
    """A successful answer that cannot be decoded: cut short, or a proxy's own page."""


class Listing(Generic[T]):
    """The objects of a list, read as they are iterated over. Each is given once."""

    def __init__(
        self, cluster: Cluster, path: str, type_: type[T], query: Query, timeout: float
    ) -> None:
        self._cluster, self._path, self._type = cluster, path, type_
        self._query, self._timeout = query, timeout
        self.began = False  # whether any page was read
        # The first page's, so that a watch from there misses nothing even if the list was resumed.
        self.version = ""

    def __iter__(self) -> Iterator[T]:
        given: set[str] = set()
        may_repeat: frozenset[str] = frozenset()
        followed: set[str] = set()
        token, setbacks = "", 0
        while True:
            try:
                page = self._read_page(token)
            except ClusterError as error:
                setbacks += 1
                if setbacks > _MOST_SETBACKS:
                    raise
                token = self._resume_from(token, error, setbacks)
                may_repeat, followed = frozenset(given), set()
                continue
            if not self.began:
                self.began, self.version = True, page.metadata.version
            for item in page.items or ():
                name = decode(item, _Listed).metadata
                key = f"{name.namespace}/{name.name}"
                if key not in may_repeat:
                    given.add(key)
                    setbacks = 0
                    yield decode(item, self._type)
            token = page.metadata.token
            if not token:
                return
            if token in followed:
                raise ClusterError("the cluster sends the same page again and again")
            followed.add(token)

    def _read_page(self, token: str) -> _Page:
        query = {**self._query, "continue": token} if token else self._query
        try:
            data = self._cluster.request("GET", self._path, query=query, timeout=self._timeout)
        except ClusterError as error:
            labels = query.get("labelSelector")
            if error.status != HTTPStatus.BAD_REQUEST or token or not labels:
                raise
            raise ClusterError(f"{labels!r} is no label selector: {error}", error.status) from error
        return decode(data, _Page)

    def _resume_from(self, token: str, error: ClusterError, setbacks: int) -> str:
        """The page to ask for next. What the client has already retried is raised again."""
        if token and error.status == HTTPStatus.GONE:
            # etcd has dropped the list's snapshot. The API server offers a token for the rest of
            # a newer one; without that, the list starts again.
            with contextlib.suppress(GarbledError):
                return decode(error.body, _Expired).metadata.token
            return ""
        # A right that the last page had is more likely lost by one API server's authorizer for a
        # moment than withdrawn.
        if isinstance(error, GarbledError) or (token and error.status == HTTPStatus.FORBIDDEN):
            time.sleep(_PAUSE * setbacks)
            return token
        raise error


def decode(data: bytes | msgspec.Raw, type_: type[T]) -> T:
    try:
        return msgspec.json.decode(data, type=type_)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise GarbledError(f"the cluster's answer is not what Kubernetes sends: {error}") from error


class _Configz(msgspec.Struct):
    kubeletconfig: KubeletConfig


def get(
    cluster: Cluster,
    kind: Kind[Any],
    name: str,
    type_: type[T],
    namespace: str | None = None,
    *,
    timeout: float = TIMEOUT,
) -> T:
    return decode(cluster.request("GET", kind.path(namespace, name), timeout=timeout), type_)


def find(
    cluster: Cluster,
    kind: Kind[Any],
    name: str,
    type_: type[T],
    namespace: str | None = None,
    *,
    timeout: float = OPTIONAL_TIMEOUT,
) -> T | None:
    """None if there is no such object."""
    try:
        return get(cluster, kind, name, type_, namespace, timeout=timeout)
    except ClusterError as error:
        if error.status != HTTPStatus.NOT_FOUND:
            raise
        return None


def each(
    cluster: Cluster,
    kind: Kind[Any],
    type_: type[T],
    namespace: str | None = None,
    *,
    labels: str | None = None,
    fields: str | None = None,
    timeout: float = TIMEOUT,
) -> Listing[T]:
    """Every object of a list. With no namespace, those of all. `timeout` is for each page."""
    query: Query = {"limit": PAGE_SIZE, **selectors(labels, fields)}
    return Listing(cluster, kind.path(namespace), type_, query, timeout)


def selectors(labels: str | None, fields: str | None) -> dict[str, str]:
    given = {"labelSelector": labels, "fieldSelector": fields}
    return {key: value for key, value in given.items() if value}


def kubelet_config(cluster: Cluster, node: str) -> KubeletConfig:
    """The configuration that a node's kubelet runs with. It takes `get nodes/proxy`."""
    path = f"{kinds.NODE.path(name=node)}/proxy/configz"
    return decode(cluster.request("GET", path, timeout=KUBELET_TIMEOUT), _Configz).kubeletconfig
