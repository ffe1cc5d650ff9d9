"""The few fields of each live object that lameduck reads. Decoding skips the rest."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

import msgspec

from webhook.kube.labels import LabelSelector
from webhook.planner import Pod


class Partial(msgspec.Struct, frozen=True, rename="camel"):
    pass


class OwnerReference(Partial, frozen=True):
    kind: str = ""
    name: str = ""
    controller: bool = False


class ObjectMeta(Partial, frozen=True):
    name: str = ""
    namespace: str = ""
    uid: str = ""
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
    owner_references: tuple[OwnerReference, ...] = ()
    finalizers: tuple[str, ...] = ()
    deletion_timestamp: datetime | None = None
    deletion_grace_period_seconds: int | None = None


class Place(NamedTuple):
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class _Origin(Partial, frozen=True):
    file: str
    lines: dict[str, int]  # of each key of its spec, and under "" its own


class Named(Partial, frozen=True):
    """Any object, by its metadata alone."""

    metadata: ObjectMeta = ObjectMeta()
    origin: _Origin | None = msgspec.field(name="lameduck.io/origin", default=None)

    @property
    def file(self) -> str | None:
        """None for an object of a cluster."""
        return self.origin.file if self.origin else None

    def place(self, *keys: str) -> Place | None:
        """The line of the first of these keys that its spec has, or else its own."""
        if self.origin is None:
            return None
        lines = self.origin.lines
        return Place(self.origin.file, next(lines[key] for key in (*keys, "") if key in lines))


class Selecting(Named, frozen=True):
    """An object that chooses pods by their labels."""

    def selector(self) -> LabelSelector | None:
        raise NotImplementedError


Target = tuple[str, str, str]  # a kind, a namespace and a name


class Pointing(Named, frozen=True):
    """An object that names others."""

    def targets(self) -> Iterable[Target]:
        raise NotImplementedError


class Condition(Partial, frozen=True):
    type: str
    status: str
    reason: str = ""
    message: str = ""
    last_transition_time: datetime | None = None


class Exit(Partial, frozen=True):
    exit_code: int = 0
    reason: str = ""
    finished_at: datetime | None = None


class ContainerState(Partial, frozen=True):
    running: dict[str, object] | None = None
    terminated: Exit | None = None


class ContainerStatus(Partial, frozen=True):
    name: str
    state: ContainerState = ContainerState()


class PodStatus(Partial, frozen=True):
    phase: str = ""
    reason: str = ""
    conditions: tuple[Condition, ...] = ()
    container_statuses: tuple[ContainerStatus, ...] = ()
    init_container_statuses: tuple[ContainerStatus, ...] = ()


class ReadinessGate(Partial, frozen=True):
    condition_type: str = ""


class _ClaimSource(Partial, frozen=True):
    claim_name: str = ""


class _Volume(Partial, frozen=True):
    persistent_volume_claim: _ClaimSource = _ClaimSource()
    empty_dir: Partial | None = None


class Placement(Partial, frozen=True):
    """The part of a pod's spec that says where it can run, and when it counts as ready."""

    volumes: tuple[_Volume, ...] = ()
    readiness_gates: tuple[ReadinessGate, ...] = ()
    node_name: str = ""
    priority: int = 0


class LivePod(Named, frozen=True):
    """What the cluster knows about a pod, beyond the spec that the planner reads."""

    spec: Placement = Placement()
    status: PodStatus = PodStatus()

    @property
    def static(self) -> bool:
        return "kubernetes.io/config.mirror" in self.metadata.annotations


class ServicePort(Partial, frozen=True):
    name: str = ""
    protocol: str = "TCP"
    port: int = 0
    target_port: int | str = 0


class ServiceSpec(Partial, frozen=True):
    type: str = "ClusterIP"
    selector: dict[str, str] = {}
    ports: tuple[ServicePort, ...] = ()
    publish_not_ready_addresses: bool = False
    load_balancer_class: str = ""
    external_traffic_policy: str = "Cluster"
    cluster_ip: str = msgspec.field(name="clusterIP", default="")


class Service(Selecting, frozen=True):
    spec: ServiceSpec = ServiceSpec()

    def selector(self) -> LabelSelector | None:
        selects = self.spec.selector and self.spec.type != "ExternalName"
        return LabelSelector(self.spec.selector) if selects else None

    @property
    def is_headless(self) -> bool:
        return self.spec.cluster_ip == "None"

    @property
    def has_node_ports(self) -> bool:
        return self.spec.type in ("NodePort", "LoadBalancer")

    @property
    def keeps_to_its_node(self) -> bool:
        """Whether a node that is sent to from outside has only its own pods to choose from."""
        return self.has_node_ports and self.spec.external_traffic_policy == "Local"

    @property
    def is_for_one_pod(self) -> bool:
        return "statefulset.kubernetes.io/pod-name" in self.spec.selector


class ConfigMap(Named, frozen=True):
    data: dict[str, str] = {}


class _ClaimSpec(Partial, frozen=True):
    access_modes: tuple[str, ...] = ()


class Claim(Named, frozen=True):
    """A PersistentVolumeClaim."""

    spec: _ClaimSpec = _ClaimSpec()

    @property
    def is_for_one_node(self) -> bool:
        return not any(mode.endswith("Many") for mode in self.spec.access_modes)


class RollingUpdate(Partial, frozen=True):
    max_surge: int | str | None = None
    max_unavailable: int | str | None = None
    partition: int = 0


class UpdateStrategy(Partial, frozen=True):
    type: str = "RollingUpdate"
    rolling_update: RollingUpdate = RollingUpdate()


class ControllerSpec(Partial, frozen=True):
    replicas: int = 1
    pod_management_policy: str = "OrderedReady"
    update_strategy: UpdateStrategy = UpdateStrategy()  # a StatefulSet's or a DaemonSet's
    strategy: UpdateStrategy = UpdateStrategy()  # a Deployment's
    paused: bool = False
    # A ReplicationController's is a plain map of labels, which this reads as empty.
    selector: LabelSelector = LabelSelector()
    template: Pod = Pod()


class ControllerStatus(Partial, frozen=True):
    replicas: int = 0


class Controller(Named, frozen=True):
    """A Deployment, a StatefulSet or the like. Each kind has only some of the fields."""

    spec: ControllerSpec = ControllerSpec()
    status: ControllerStatus = ControllerStatus()


class NodeInfo(Partial, frozen=True):
    kubelet_version: str = ""


class NodeStatus(Partial, frozen=True):
    conditions: tuple[Condition, ...] = ()
    node_info: NodeInfo = NodeInfo()


class Node(Named, frozen=True):
    status: NodeStatus = NodeStatus()

    @property
    def unready(self) -> Condition | None:
        """The Ready condition, when it is anything but true."""
        found = (c for c in self.status.conditions if c.type == "Ready")
        condition = next(found, Condition("Ready", "Unknown", "NeverReported"))
        return None if condition.status == "True" else condition


class ObjectReference(Partial, frozen=True):
    namespace: str = ""
    name: str = ""
    uid: str = ""
    field_path: str = ""

    @property
    def container(self) -> str:
        """The name in a path such as "spec.containers{app}"."""
        return self.field_path.partition("{")[2].removesuffix("}")


class Event(Partial, frozen=True):
    reason: str = ""
    message: str = ""
    last_timestamp: datetime | None = None
    involved_object: ObjectReference = ObjectReference()


class PriorityPeriod(Partial, frozen=True):
    priority: int = 0
    shutdown_grace_period_seconds: int = 0


class KubeletConfig(Partial, frozen=True):
    shutdown_grace_period: str = "0s"
    shutdown_grace_period_critical_pods: str = "0s"
    shutdown_grace_period_by_pod_priority: tuple[PriorityPeriod, ...] = ()
    feature_gates: dict[str, bool] = {}
