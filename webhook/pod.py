"""The part of a pod that the planner reads. Decoding skips every other field.

Optional fields take None, because manifests say `annotations:` and mean nothing by it.
"""

import json
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct, field
from msgspec.structs import replace

DEFAULT_GRACE = 30
MAX_INT64 = 2**63 - 1
Int64 = Annotated[int, Meta(ge=-MAX_INT64, le=MAX_INT64)]

_to_json = json.JSONEncoder(
    ensure_ascii=False, separators=(",", ":"), default=msgspec.to_builtins
).encode


class InvalidPodError(ValueError):
    """The API server would refuse this pod as it stands. The message names the field."""


class _Fields(Struct, frozen=True, rename="camel", omit_defaults=True, gc=False):
    pass


class Exec(_Fields, frozen=True):
    command: tuple[str, ...] | None = None


class Sleep(_Fields, frozen=True):
    given: Int64 | None = field(default=None, name="seconds")

    @property
    def seconds(self) -> int:
        """The API server reads `sleep: {}` as no time."""
        return self.given or 0


class Handler(_Fields, frozen=True):
    exec: Exec | None = None
    sleep: Sleep | None = None
    # Kept whole, so that a field which a later Kubernetes adds is noticed and not dropped.
    http_get: dict[str, Any] | None = None
    tcp_socket: dict[str, Any] | None = None

    @property
    def argv(self) -> tuple[str, ...]:
        return (self.exec and self.exec.command) or ()


class Lifecycle(_Fields, frozen=True):
    pre_stop: Handler | None = None


class ProbeTarget(_Fields, frozen=True):
    port: Int64 | str | None = None
    host: str | None = None
    path: str | None = None


class Probe(_Fields, frozen=True):
    exec: Exec | None = None
    http_get: ProbeTarget | None = None
    tcp_socket: ProbeTarget | None = None
    grpc: ProbeTarget | None = None
    period_seconds: Int64 | None = None
    termination_grace_period_seconds: Int64 | None = None


class FieldRef(_Fields, frozen=True):
    field_path: str | None = None


class ValueSource(_Fields, frozen=True):
    field_ref: FieldRef | None = None


class EnvVar(_Fields, frozen=True):
    name: str = ""
    value: str | None = None
    value_from: ValueSource | None = None


class EnvSource(_Fields, frozen=True):
    prefix: str | None = None


class Port(_Fields, frozen=True):
    container_port: Int64 = 0
    name: str | None = None
    protocol: str | None = None


class Mount(_Fields, frozen=True):
    name: str = ""
    mount_path: str = ""
    read_only: bool | None = None

    @property
    def folder(self) -> str:
        return self.mount_path.rstrip("/") + "/"


class Device(_Fields, frozen=True):
    device_path: str = ""


class EmptyDir(_Fields, frozen=True):
    medium: str | None = None
    size_limit: str | int | float | None = None


class ImageVolume(_Fields, frozen=True):
    reference: str | None = None


class Volume(_Fields, frozen=True):
    name: str = ""
    empty_dir: EmptyDir | None = None
    image: ImageVolume | None = None


class PodOS(_Fields, frozen=True):
    name: str = ""


class Resources(_Fields, frozen=True):
    requests: dict[str, str | int | float | None] | None = None
    limits: dict[str, str | int | float | None] | None = None


class SeccompProfile(_Fields, frozen=True):
    type: str | None = None
    localhost_profile: str | None = None


class WindowsOptions(_Fields, frozen=True):
    host_process: bool | None = None
    run_as_user_name: str | None = None
    gmsa_credential_spec_name: str | None = None


class SecurityContext(_Fields, frozen=True):
    run_as_user: Int64 | None = None
    run_as_group: Int64 | None = None
    run_as_non_root: bool | None = None
    read_only_root_filesystem: bool | None = None
    seccomp_profile: SeccompProfile | None = None
    windows_options: WindowsOptions | None = None


class Container(_Fields, frozen=True):
    name: str = ""
    image: str | None = None
    args: tuple[str, ...] | None = None
    command: tuple[str, ...] | None = None
    env: tuple[EnvVar, ...] | None = None
    env_from: tuple[EnvSource, ...] | None = None
    ports: tuple[Port, ...] | None = None
    lifecycle: Lifecycle | None = None
    liveness_probe: Probe | None = None
    readiness_probe: Probe | None = None
    startup_probe: Probe | None = None
    restart_policy: str | None = None
    resources: Resources | None = None
    security_context: SecurityContext | None = None
    volume_mounts: tuple[Mount, ...] | None = None
    volume_devices: tuple[Device, ...] | None = None

    @property
    def pre_stop(self) -> Handler | None:
        return self.lifecycle.pre_stop if self.lifecycle else None

    @property
    def tcp_ports(self) -> tuple[int, ...]:
        ports = (p.container_port for p in self.ports or () if (p.protocol or "TCP") == "TCP")
        return tuple(sorted({port for port in ports if 0 < port < 65536}))

    def can_write(self, path: str) -> bool:
        """As far as its spec shows. The mount that is nearest to the path decides."""
        above = (m for m in self.volume_mounts or () if f"{path}/".startswith(m.folder))
        if mount := max(above, key=lambda each: len(each.folder), default=None):
            return not mount.read_only
        return not (self.security_context and self.security_context.read_only_root_filesystem)

    def probe_graces(self) -> dict[str, int]:
        """By the probe's field, for those that have a grace period of their own."""
        probes = (("livenessProbe", self.liveness_probe), ("startupProbe", self.startup_probe))
        return {
            name: probe.termination_grace_period_seconds
            for name, probe in probes
            if probe and probe.termination_grace_period_seconds
        }

    def literal_env(self) -> dict[str, str | None]:
        """The declared variables, with None where only the kubelet knows the value."""
        return {
            variable.name: None if variable.value_from or "$(" in value or "$$" in value else value
            for variable in self.env or ()
            for value in (variable.value or "",)
        }


class NodeRequirement(_Fields, frozen=True):
    key: str | None = None
    operator: str | None = None
    values: tuple[str | None, ...] | None = None


class NodeTerm(_Fields, frozen=True):
    match_expressions: tuple[NodeRequirement, ...] | None = None


class RequiredNodes(_Fields, frozen=True):
    node_selector_terms: tuple[NodeTerm, ...] | None = None


class NodeAffinity(_Fields, frozen=True):
    required_during_scheduling_ignored_during_execution: RequiredNodes | None = None


class Affinity(_Fields, frozen=True):
    node_affinity: NodeAffinity | None = None


class Toleration(_Fields, frozen=True):
    value: str | None = None


class PodSpec(_Fields, frozen=True):
    containers: tuple[Container, ...] | None = None
    init_containers: tuple[Container, ...] | None = None
    volumes: tuple[Volume, ...] | None = None
    termination_grace_period_seconds: Int64 | None = None
    restart_policy: str | None = None
    host_network: bool | None = None
    host_ipc: bool | None = field(default=None, name="hostIPC")
    os: PodOS | None = None
    node_selector: dict[str, str | None] | None = None
    affinity: Affinity | None = None
    tolerations: tuple[Toleration, ...] | None = None
    runtime_class_name: str | None = None
    security_context: SecurityContext | None = None

    @property
    def required_node_terms(self) -> tuple[NodeTerm, ...]:
        nodes = self.affinity.node_affinity if self.affinity else None
        required = nodes.required_during_scheduling_ignored_during_execution if nodes else None
        return (required and required.node_selector_terms) or ()


class TemplateMeta(_Fields, frozen=True):
    name: str | None = None
    generate_name: str | None = None
    labels: dict[str, str | None] | None = None
    annotations: dict[str, str | None] | None = None


class Slot(Struct, frozen=True, gc=False):
    """A container that the kubelet has to stop, and the JSON Pointer to it."""

    container: Container
    path: str
    sidecar: bool


class Pod(_Fields, frozen=True):
    """A pod, or a workload's pod template."""

    metadata: TemplateMeta | None = None
    spec: PodSpec = PodSpec()
    # The bytes of all of its JSON, with the fields that were skipped. 0 if nobody measured it.
    size: int = field(default=0, name="lameduck.io/size")

    @property
    def annotations(self) -> dict[str, str | None]:
        return (self.metadata and self.metadata.annotations) or {}

    @property
    def labels(self) -> dict[str, str | None]:
        return (self.metadata and self.metadata.labels) or {}

    @property
    def grace(self) -> int:
        """The grace period after the API server's defaulting."""
        seconds = self.spec.termination_grace_period_seconds
        if seconds is None:
            return DEFAULT_GRACE
        return 1 if seconds < 0 else seconds

    @property
    def is_mirror(self) -> bool:
        return "kubernetes.io/config.mirror" in self.annotations

    @property
    def runs_to_completion(self) -> bool:
        return (self.spec.restart_policy or "Always") != "Always"

    def slots(self) -> list[Slot]:
        """The regular containers, then the native sidecars. Raises InvalidPodError."""
        if not self.spec.containers:
            raise InvalidPodError("spec.containers is empty")
        slots = [
            Slot(container, f"/spec/containers/{index}", sidecar=False)
            for index, container in enumerate(self.spec.containers)
        ]
        slots += [
            Slot(container, f"/spec/initContainers/{index}", sidecar=True)
            for index, container in enumerate(self.spec.init_containers or ())
            if container.restart_policy == "Always"
        ]
        names: set[str] = set()
        for slot in slots:
            if fault := _fault(slot.container, names):
                raise InvalidPodError(f"{slot.path[1:].replace('/', '.')}.{fault}")
            names.add(slot.container.name)
        return slots


def read_pod(obj: object) -> Pod:
    try:
        pod = msgspec.convert(obj, Pod)
    except msgspec.ValidationError as error:
        raise InvalidPodError(str(error)) from None
    return replace(pod, size=json_size(obj))


def json_size(value: object) -> int:
    return len(_to_json(value).encode(errors="replace"))


def _fault(container: Container, names_taken: set[str]) -> str | None:
    if not container.name or container.name in names_taken:
        return "name is missing or not unique"
    return hook_fault(container.pre_stop) if container.pre_stop else None


def hook_fault(hook: Handler) -> str | None:
    if (hook.exec, hook.sleep, hook.http_get, hook.tcp_socket).count(None) != 3:
        return "lifecycle.preStop must hold exactly one of exec, httpGet, sleep and tcpSocket"
    if hook.exec and not hook.argv:
        return "lifecycle.preStop.exec.command is empty"
    if hook.sleep and hook.sleep.seconds < 0:
        return "lifecycle.preStop.sleep.seconds is negative"
    return None
