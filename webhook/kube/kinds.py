"""The kinds of object that lameduck reads, in manifests and in a cluster: one row for each."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Generic, TypeVar
from urllib.parse import quote

from webhook.kube.objects import ConfigMap, Controller, Event, LivePod, Named, Node, Service
from webhook.kube.registration import MutatingConfiguration
from webhook.kube.routes import ControllerClass, Gateway, GatewayRoute, Ingress

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Kind(Generic[T]):
    name: str
    api_version: str
    type: type[T]  # the fields that are read of it
    _: KW_ONLY
    namespaced: bool = True
    custom: bool = False  # a cluster may lack it, or serve it in another version
    without: str = ""  # what follows for an audit that can't list it
    # Only for workloads:
    template: tuple[str, ...] | None = None  # the keys that lead to its pod
    short: str = ""  # kubectl's short name
    rolls: bool = False  # `kubectl rollout restart` takes it
    pod_suffix: str = ""  # a pattern for what its pods' names add to its own

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @property
    def plural(self) -> str:
        name = self.name.lower()
        return f"{name}es" if name.endswith("s") else f"{name}s"

    @property
    def root(self) -> str:
        return f"/apis/{self.api_version}" if self.group else f"/api/{self.api_version}"

    def path(self, namespace: str | None = None, name: str | None = None) -> str:
        scope = f"/namespaces/{quote(namespace, safe='')}" if namespace else ""
        member = f"/{quote(name, safe='')}" if name else ""
        return f"{self.root}{scope}/{self.plural}{member}"


_KINDS: dict[tuple[str, str], Kind[Any]] = {}  # by group and name


def _row(name: str, api_version: str, type_: type[T], **more: Any) -> Kind[T]:
    kind = Kind(name, api_version, type_, **more)
    _KINDS[kind.group, name] = kind
    return kind


def _workload(name: str, api_version: str, short: str, **more: Any) -> Kind[Controller]:
    usual: dict[str, Any] = {
        "template": ("spec", "template"),
        "without": "their replicas and strategies are not checked, and no restart is advised",
    }
    return _row(name, api_version, Controller, short=short, **usual | more)


def _routing(name: str, api_version: str, type_: type[T], **more: Any) -> Kind[T]:
    return _row(name, api_version, type_, without="a load balancer may be missed", **more)


_LETTER = "[bcdfghjklmnpqrstvwxz2456789]"  # The API server and the controllers use no vowels.
_RANDOM = f"-{_LETTER}{{5}}"
_HASHED = f"-{_LETTER}{{4,10}}{_RANDOM}"

POD = _row("Pod", "v1", LivePod, template=(), short="po")
DEPLOYMENT = _workload("Deployment", "apps/v1", "deploy", rolls=True, pod_suffix=_HASHED)
ROLLOUT = _workload("Rollout", "argoproj.io/v1alpha1", "ro", custom=True, pod_suffix=_HASHED)
STATEFUL_SET = _workload("StatefulSet", "apps/v1", "sts", rolls=True, pod_suffix=r"-\d+")
DAEMON_SET = _workload("DaemonSet", "apps/v1", "ds", rolls=True, pod_suffix=_RANDOM)
JOB = _workload("Job", "batch/v1", "job", pod_suffix=_RANDOM)
REPLICA_SET = _workload("ReplicaSet", "apps/v1", "rs", pod_suffix=_RANDOM)
REPLICATION_CONTROLLER = _workload("ReplicationController", "v1", "rc")
CRON_JOB = _workload(
    "CronJob", "batch/v1", "cj", template=("spec", "jobTemplate", "spec", "template")
)

CONFIG_MAP = _row("ConfigMap", "v1", ConfigMap)
EVENT = _row("Event", "v1", Event, without="hooks that failed lately are not shown")
NAMESPACE = _row("Namespace", "v1", Named, namespaced=False)
NODE = _row("Node", "v1", Node, namespaced=False)
SECRET = _row("Secret", "v1", Named)
SERVICE = _row(
    "Service", "v1", Service, without="pods behind a Service that have no delay are not reported"
)
MUTATING_WEBHOOK = _row(
    "MutatingWebhookConfiguration",
    "admissionregistration.k8s.io/v1",
    MutatingConfiguration,
    namespaced=False,
)

_GATEWAY_API = "gateway.networking.k8s.io/v1"
INGRESS = _routing("Ingress", "networking.k8s.io/v1", Ingress)
INGRESS_CLASS = _routing("IngressClass", "networking.k8s.io/v1", ControllerClass, namespaced=False)
GATEWAY = _routing("Gateway", _GATEWAY_API, Gateway, custom=True)
GATEWAY_CLASS = _routing(
    "GatewayClass", _GATEWAY_API, ControllerClass, custom=True, namespaced=False
)
ROUTES = tuple(
    _routing(f"{protocol}Route", _GATEWAY_API, GatewayRoute, custom=True)
    for protocol in ("HTTP", "GRPC", "TLS", "TCP", "UDP")
)

WORKLOADS = {kind.name: kind for kind in _KINDS.values() if kind.template is not None}


def kind_of(name: str, api_version: str) -> Kind[Any] | None:
    """In any version of its group."""
    return _KINDS.get((api_version.rpartition("/")[0], name))


def template_path(name: str, api_version: str) -> tuple[str, ...] | None:
    """The keys that lead to the pod: none for a Pod itself, and None for other kinds."""
    kind = kind_of(name, api_version)
    return kind.template if kind else None
