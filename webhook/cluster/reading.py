"""Typed reads of single objects and of lists."""

from typing import Any, TypeVar

import msgspec

from webhook.cluster.client import TIMEOUT, Cluster
from webhook.cluster.paging import Listing as Listing
from webhook.cluster.paging import decode as decode
from webhook.kube import kinds
from webhook.kube.kinds import Kind
from webhook.kube.objects import KubeletConfig

T = TypeVar("T")

PAGE_SIZE = 500  # As kubectl's: a few megabytes of pods.
OPTIONAL_TIMEOUT = 8.0  # For an object or a page that a report can do without.
KUBELET_TIMEOUT = 5.0  # A live kubelet answers in milliseconds; a dead one must not stall a report.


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
    query: dict[str, str | int] = {"limit": PAGE_SIZE}
    if labels:
        query["labelSelector"] = labels
    if fields:
        query["fieldSelector"] = fields
    return Listing(cluster, kind.path(namespace), type_, query, timeout)


def kubelet_config(cluster: Cluster, node: str) -> KubeletConfig:
    """The configuration that a node's kubelet runs with. It takes `get nodes/proxy`."""
    path = f"{kinds.NODE.path(name=node)}/proxy/configz"
    return decode(cluster.request("GET", path, timeout=KUBELET_TIMEOUT), _Configz).kubeletconfig
