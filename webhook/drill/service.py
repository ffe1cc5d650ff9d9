"""The Service that the requests go to: which one, which port, and what is spoken there."""

from contextlib import suppress
from typing import NamedTuple

from msgspec import field
from yarl import URL

from webhook.cluster import reading
from webhook.cluster.client import Cluster, ClusterError
from webhook.drill.plan import DrillError, DrillRequest, Route, ServiceChoice
from webhook.kube import kinds
from webhook.kube.objects import LivePod, Named, ServicePort, ServiceSpec
from webhook.wording import some

# A port's appProtocol, or the first word of its name. HTTP/2 alone is no HTTP that a drill speaks.
_HTTP = {"http", "https", "web", "ws", "wss"}
_OTHER = {"amqp", "grpc", "h2c", "kafka", "ldap", "memcache", "memcached", "mongo", "mongodb"}
_OTHER |= {"mqtt", "mysql", "nats", "postgres", "postgresql", "redis", "smtp", "ssh"}
_OTHER_NUMBERS = {22, 25, 53, 389, 1433, 1883, 2181, 3306, 4222, 5432, 5672, 6379, 6432, 9042, 9092}
_OTHER_NUMBERS |= {11211, 26379, 27017, 50051}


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

    def selects(self, pods: list[LivePod]) -> bool:
        selector = self.spec.selector
        if not (selector and self.spec.cluster_ip):
            return False
        return any(selector.items() <= pod.metadata.labels.items() for pod in pods)


class Destination(NamedTuple):
    url: str
    address: str | None  # the cluster IP, so that the load needs no DNS
    route: Route
    warnings: tuple[str, ...] = ()


def destination(cluster: Cluster, request: DrillRequest, pods: list[LivePod]) -> Destination:
    if request.load.url:
        return _behind_the_url(cluster, request, pods)
    service = _service(cluster, request, pods)
    name, spec = service.metadata.name, service.spec
    port = _port(spec, request.service or ServiceChoice(name))
    number, address = port.port, None
    if spec.cluster_ip != "None":
        address = spec.cluster_ip
    elif isinstance(port.target_port, int):  # Nothing stands between a headless one and its pods.
        number = port.target_port
    scheme = request.scheme or _scheme(request, port)
    route = Route(not request.mesh, not spec.publish_not_ready_addresses, guessed=not scheme)
    url = service_url(request, name, scheme or "http", number)
    return Destination(url, address, route, _warnings(spec))


def service_url(request: DrillRequest, name: str, scheme: str, port: int) -> str:
    path = "" if scheme == "tcp" else "/" + (request.path or "").removeprefix("/")
    return f"{scheme}://{name}.{request.namespace}.svc:{port}{path}"


def cluster_ip(cluster: Cluster, namespace: str, name: str) -> str:
    return reading.get(cluster, kinds.SERVICE, name, _Service, namespace).spec.cluster_ip


def _behind_the_url(cluster: Cluster, request: DrillRequest, pods: list[LivePod]) -> Destination:
    """Where a URL leads is known only if it holds the address of the workload's own Service."""
    url = request.load.url
    with suppress(ClusterError):
        for spec in (service.spec for service in _selecting(cluster, request, pods)):
            if spec.cluster_ip == URL(url).host:
                route = Route(direct=True, lets_go=not spec.publish_not_ready_addresses)
                return Destination(url, None, route, _warnings(spec))
    return Destination(url, None, Route())


def _selecting(cluster: Cluster, request: DrillRequest, pods: list[LivePod]) -> list[_Service]:
    services = reading.each(cluster, kinds.SERVICE, _Service, request.namespace)
    return [service for service in services if service.selects(pods)]


def _service(cluster: Cluster, request: DrillRequest, pods: list[LivePod]) -> _Service:
    if choice := request.service:
        service = reading.get(cluster, kinds.SERVICE, choice.name, _Service, request.namespace)
        if not service.selects(pods):
            raise DrillError(f"the Service {choice.name} selects no pod of {request.workload}")
        return service
    found = _selecting(cluster, request, pods)
    if not found:
        raise DrillError(f"no Service selects {request.workload}. --url says where to send")
    names = [service.metadata.name for service in found]
    if len(found) > 1:
        raise DrillError(
            f"name one Service of {request.workload}, as in --service {names[0]}. "
            f"It has {some(names, 10)}"
        )
    return found[0]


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


def _scheme(request: DrillRequest, port: _Port) -> str | None:
    """None if nothing tells."""
    load = request.load
    # Charts put "tcp-" before any name, to keep a mesh from looking into the traffic.
    words = {port.app_protocol.lower().removeprefix("kubernetes.io/")}
    words.add(port.name.removeprefix("tcp-").partition("-")[0])
    if words & {"https", "wss"} or load.insecure or load.authorities or port.port == 443:
        return "https"
    if request.path or load.headers or load.method != "GET" or load.body is not None:
        return "http"
    if words & _OTHER:
        return "tcp"
    if words & _HTTP:
        return "http"
    return "tcp" if {port.port, port.target_port} & _OTHER_NUMBERS else None


def _warnings(spec: _Spec) -> tuple[str, ...]:
    warnings = []
    if spec.publish_not_ready_addresses:
        warnings.append(
            "The Service sets publishNotReadyAddresses, so it sends requests to pods that are "
            "starting or deleted. No delay or probe changes that."
        )
    if spec.session_affinity == "ClientIP":
        warnings.append("The Service sets sessionAffinity, so a sender reaches one pod at a time.")
    return tuple(warnings)
