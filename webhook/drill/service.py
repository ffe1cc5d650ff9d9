"""Where the load pod sends its requests."""

from typing import NamedTuple

from msgspec import field

from webhook.cluster import reading
from webhook.cluster.client import Cluster
from webhook.drill.plan import DrillError, DrillRequest, ServiceChoice
from webhook.kube import kinds
from webhook.kube.objects import LivePod, Named, ServicePort, ServiceSpec


class _Port(ServicePort, frozen=True):
    app_protocol: str = ""

    def __str__(self) -> str:
        return f"{self.port} ({self.name})" if self.name else str(self.port)


class _Spec(ServiceSpec, frozen=True):
    ports: tuple[_Port, ...] = ()
    cluster_ip: str = field(name="clusterIP", default="")
    session_affinity: str = "None"


class _Service(Named, frozen=True):
    spec: _Spec = _Spec()


class Destination(NamedTuple):
    url: str
    address: str | None  # the cluster IP, so that the load needs no DNS
    warnings: tuple[str, ...]


def destination(
    cluster: Cluster, request: DrillRequest, choice: ServiceChoice, pods: list[LivePod]
) -> Destination:
    spec = reading.get(cluster, kinds.SERVICE, choice.name, _Service, request.namespace).spec
    selected = any(spec.selector.items() <= pod.metadata.labels.items() for pod in pods)
    if pods and not (selected and spec.cluster_ip):
        raise DrillError(f"the Service {choice.name} selects no pod of {request.workload}")
    port = _port(spec, choice)
    number, address = port.port, None
    if spec.cluster_ip != "None":
        address = spec.cluster_ip
    elif isinstance(port.target_port, int):  # Nothing stands between a headless one and its pods.
        number = port.target_port
    url = service_url(request, choice.name, request.scheme or _scheme(request, port), number)
    return Destination(url, address, tuple(_warnings(spec)))


def service_url(request: DrillRequest, name: str, scheme: str, port: int) -> str:
    path = "" if scheme == "tcp" else "/" + request.path.removeprefix("/")
    return f"{scheme}://{name}.{request.namespace}.svc:{port}{path}"


def _port(spec: _Spec, choice: ServiceChoice) -> _Port:
    ports = [port for port in spec.ports if port.protocol == "TCP"]
    fitting = [port for port in ports if choice.port in (None, port.name, str(port.port))]
    if len(fitting) == 1:
        return fitting[0]
    if not ports:
        raise DrillError(f"the Service {choice.name} has no TCP port")
    raise DrillError(
        f"name one port of the Service, as in --service {choice.name}:{ports[0].port}. "
        f"It has {', '.join(map(str, ports))}"
    )


def _scheme(request: DrillRequest, port: _Port) -> str:
    named = "https" in (port.app_protocol.lower(), port.name.partition("-")[0])
    asked = request.load.insecure or request.load.authorities
    return "https" if named or asked or port.port == 443 else "http"


def _warnings(spec: _Spec) -> list[str]:
    warnings = []
    if spec.publish_not_ready_addresses:
        warnings.append(
            "The Service sets publishNotReadyAddresses, so it sends requests to pods that are "
            "starting or deleted. No delay or probe changes that."
        )
    if spec.session_affinity == "ClientIP":
        warnings.append(
            "The Service sets sessionAffinity, so the requests reach only one pod at a time."
        )
    return warnings
