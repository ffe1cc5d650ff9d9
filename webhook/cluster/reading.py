"""Typed reads of single objects and of lists."""

from dataclasses import dataclass
from typing import TypeVar
from urllib.parse import quote

import msgspec

from webhook.cluster.client import TIMEOUT, Cluster
from webhook.cluster.paging import Listing as Listing
from webhook.cluster.paging import decode as decode
from webhook.kube.objects import KubeletConfig

T = TypeVar("T")

PAGE_SIZE = 500  # As kubectl's: a few megabytes of pods.
OPTIONAL_TIMEOUT = 8.0  # For an object or a page that a report can do without.
KUBELET_TIMEOUT = 5.0  # A live kubelet answers in milliseconds; a dead one must not stall a report.


@dataclass(frozen=True)
class Resource:
    root: str
    plural: str

    def path(self, namespace: str | None = None, name: str | None = None) -> str:
        scope = f"/namespaces/{quote(namespace, safe='')}" if namespace else ""
        member = f"/{quote(name, safe='')}" if name else ""
        return f"{self.root}{scope}/{self.plural}{member}"


CONFIG_MAPS = Resource("/api/v1", "configmaps")
DAEMON_SETS = Resource("/apis/apps/v1", "daemonsets")
DEPLOYMENTS = Resource("/apis/apps/v1", "deployments")
EVENTS = Resource("/api/v1", "events")
INGRESS_CLASSES = Resource("/apis/networking.k8s.io/v1", "ingressclasses")
INGRESSES = Resource("/apis/networking.k8s.io/v1", "ingresses")
MUTATING_WEBHOOKS = Resource(
    "/apis/admissionregistration.k8s.io/v1", "mutatingwebhookconfigurations"
)
NAMESPACES = Resource("/api/v1", "namespaces")
NODES = Resource("/api/v1", "nodes")
PODS = Resource("/api/v1", "pods")
SERVICES = Resource("/api/v1", "services")
STATEFUL_SETS = Resource("/apis/apps/v1", "statefulsets")
CONTROLLERS = {
    "DaemonSet": DAEMON_SETS,
    "Deployment": DEPLOYMENTS,
    "ReplicaSet": Resource("/apis/apps/v1", "replicasets"),
    "ReplicationController": Resource("/api/v1", "replicationcontrollers"),
    "Rollout": Resource("/apis/argoproj.io/v1alpha1", "rollouts"),
    "StatefulSet": STATEFUL_SETS,
}


class _Configz(msgspec.Struct):
    kubeletconfig: KubeletConfig


def get(
    cluster: Cluster,
    resource: Resource,
    name: str,
    type_: type[T],
    namespace: str | None = None,
    *,
    timeout: float = TIMEOUT,
) -> T:
    return decode(cluster.request("GET", resource.path(namespace, name), timeout=timeout), type_)


def each(
    cluster: Cluster,
    resource: Resource,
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
    return Listing(cluster, resource.path(namespace), type_, query, timeout)


def kubelet_config(cluster: Cluster, node: str) -> KubeletConfig:
    """The configuration that a node's kubelet runs with. It takes `get nodes/proxy`."""
    path = f"{NODES.path(name=node)}/proxy/configz"
    return decode(cluster.request("GET", path, timeout=KUBELET_TIMEOUT), _Configz).kubeletconfig
