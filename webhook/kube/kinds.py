"""The kinds of object that lameduck reads, in manifests and in a cluster: one row for each."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Generic, TypeVar
from urllib.parse import quote

from webhook.kube.budgets import Budget
from webhook.kube.objects import Claim, ConfigMap, Controller, Event, LivePod, Named, Node, Service
from webhook.kube.registration import MutatingConfiguration
from webhook.kube.routes import (
    ControllerClass,
    Gateway,
    GatewayRoute,
    Ingress,
    IngressClassParams,
    ProxyRoutes,
    TargetGroupBinding,
    VirtualService,
)
from webhook.kube.scaling import Autoscaler, ScaledObject

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)


@dataclass(frozen=True, eq=False)
class Kind(Generic[T_co]):
    name: str
    api_version: str
    type: type[T_co]  # the fields that are read of it
    _: KW_ONLY
    namespaced: bool = True
    shared: bool = False  # objects of other namespaces refer to it
    custom: bool = False  # a cluster may lack it
    older: tuple[str, ...] = ()  # the versions in which a cluster may have it instead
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
        if name.endswith("proxy"):
            return f"{name[:-1]}ies"
        return f"{name}es" if name.endswith("ss") else f"{name.removesuffix('s')}s"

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


def _gateway_api(name: str, type_: type[T], **more: Any) -> Kind[T]:
    older = ("v1beta1", "v1alpha2")
    return _routing(name, "gateway.networking.k8s.io/v1", type_, custom=True, older=older, **more)


_LETTER = "[bcdfghjklmnpqrstvwxz2456789]"  # The API server and the controllers use no vowels.
_RANDOM = f"-{_LETTER}{{5}}"
_HASHED = f"-{_LETTER}{{4,10}}{_RANDOM}"

POD = _row("Pod", "v1", LivePod, template=(), short="po")
DEPLOYMENT = _workload("Deployment", "apps/v1", "deploy", rolls=True, pod_suffix=_HASHED)
ROLLOUT = _workload("Rollout", "argoproj.io/v1alpha1", "ro", custom=True, pod_suffix=_HASHED)
STATEFUL_SET = _workload("StatefulSet", "apps/v1", "sts", rolls=True, pod_suffix=r"-\d+")
DAEMON_SET = _workload("DaemonSet", "apps/v1", "ds", rolls=True, pod_suffix=_RANDOM)
JOB = _workload("Job", "batch/v1", "job", pod_suffix=_RANDOM)
_workload("ReplicaSet", "apps/v1", "rs", pod_suffix=_RANDOM)
_workload("ReplicationController", "v1", "rc")
CRON_JOB = _workload(
    "CronJob", "batch/v1", "cj", template=("spec", "jobTemplate", "spec", "template")
)

CLAIM = _row(
    "PersistentVolumeClaim", "v1", Claim, without="a volume may keep a pod from moving unseen"
)
CONFIG_MAP = _row("ConfigMap", "v1", ConfigMap)
EVENT = _row("Event", "v1", Event, without="hooks that failed lately are not shown")
NAMESPACE = _row("Namespace", "v1", Named, namespaced=False)
NODE = _row(
    "Node",
    "v1",
    Node,
    namespaced=False,
    without="nodes without pods are left out, and no kubelet's age is checked",
)
SECRET = _row("Secret", "v1", Named)
SERVICE = _row(
    "Service", "v1", Service, without="pods behind a Service that have no delay are not reported"
)
AUTOSCALER = _row(
    "HorizontalPodAutoscaler",
    "autoscaling/v2",
    Autoscaler,
    without="a workload's replicas are taken as they are now",
)
SCALED_OBJECT = _row(
    "ScaledObject", "keda.sh/v1alpha1", ScaledObject, custom=True, without=AUTOSCALER.without
)
BUDGET = _row(
    "PodDisruptionBudget",
    "policy/v1",
    Budget,
    without="node drains are judged as if there were none",
)
MUTATING_WEBHOOK = _row(
    "MutatingWebhookConfiguration",
    "admissionregistration.k8s.io/v1",
    MutatingConfiguration,
    namespaced=False,
)

INGRESS = _routing("Ingress", "networking.k8s.io/v1", Ingress)
INGRESS_CLASS = _routing("IngressClass", "networking.k8s.io/v1", ControllerClass, namespaced=False)
GATEWAY = _gateway_api("Gateway", Gateway, shared=True)
GATEWAY_CLASS = _gateway_api("GatewayClass", ControllerClass, namespaced=False)
ROUTES = tuple(
    _gateway_api(f"{protocol}Route", GatewayRoute)
    for protocol in ("HTTP", "GRPC", "TLS", "TCP", "UDP")
)
INGRESS_CLASS_PARAMS = _routing(
    "IngressClassParams", "elbv2.k8s.aws/v1beta1", IngressClassParams, custom=True, namespaced=False
)
TARGET_GROUP_BINDINGS = tuple(
    _routing("TargetGroupBinding", version, TargetGroupBinding, custom=True)
    for version in ("elbv2.k8s.aws/v1beta1", "eks.amazonaws.com/v1")
)
PROXY_ROUTES: tuple[Kind[ProxyRoutes | VirtualService], ...] = (
    _routing("HTTPProxy", "projectcontour.io/v1", ProxyRoutes, custom=True),
    _routing("IngressRoute", "traefik.io/v1alpha1", ProxyRoutes, custom=True),
    _routing("Route", "route.openshift.io/v1", ProxyRoutes, custom=True),
    _routing("VirtualService", "networking.istio.io/v1beta1", VirtualService, custom=True),
)

WORKLOADS = {kind.name: kind for kind in _KINDS.values() if kind.template is not None}
# Those that keep a number of pods running, and replace one that is deleted.
REPLICATED: dict[str, Kind[Controller]] = {
    name: kind for name, kind in WORKLOADS.items() if kind not in (POD, JOB, CRON_JOB)
}


def kind_of(name: str, api_version: str) -> Kind[Any] | None:
    """In any version of its group."""
    return _KINDS.get((api_version.rpartition("/")[0], name))


def template_path(name: str, api_version: str) -> tuple[str, ...] | None:
    """The keys that lead to the pod: none for a Pod itself, and None for other kinds."""
    kind = kind_of(name, api_version)
    return kind.template if kind else None
