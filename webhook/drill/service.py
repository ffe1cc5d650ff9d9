"""The Service that the requests go to: which one, which port, and what is spoken there."""

from contextlib import suppress
from dataclasses import replace

from yarl import URL

from webhook.cluster import reading
from webhook.cluster.client import Cluster, ClusterError
from webhook.drill.plan import DrillError, DrillPlan, DrillRequest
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
    session_affinity: str = "None"


class _Service(Named, frozen=True):
    spec: _Spec = _Spec()

    def selects(self, pods: list[LivePod]) -> bool:
        selector = self.spec.selector
        if not (selector and self.spec.cluster_ip):
            return False
        return any(selector.items() <= pod.metadata.labels.items() for pod in pods)


def with_destination(cluster: Cluster, plan: DrillPlan, pods: list[LivePod]) -> DrillPlan:
    request = plan.request
    if request.load.url:
        # Where a URL leads is known only if it holds the address of the workload's own Service.
        with suppress(ClusterError):
            for service in _selecting(cluster, request, pods):
                if service.spec.cluster_ip == URL(request.load.url).host:
                    return _through(plan, service.spec, direct=True)
        return plan
    service = _service(cluster, request, pods)
    port = _port(service, request.port)
    number, address = port.port, None
    if service.spec.cluster_ip != "None":
        address = service.spec.cluster_ip  # so that the load needs no DNS
    elif isinstance(port.target_port, int):  # Nothing stands between a headless one and its pods.
        number = port.target_port
    scheme = request.scheme or _scheme(request, port)
    url = service_url(request, service.metadata.name, scheme or "http", number)
    plan = replace(plan, guessed=not scheme).with_load(url=url, address=address)
    return _through(plan, service.spec, direct=not request.mesh)


def service_url(request: DrillRequest, name: str, scheme: str, port: int) -> str:
    path = "" if scheme == "tcp" else "/" + (request.path or "").removeprefix("/")
    return f"{scheme}://{name}.{request.namespace}.svc:{port}{path}"


def _selecting(cluster: Cluster, request: DrillRequest, pods: list[LivePod]) -> list[_Service]:
    services = reading.each(cluster, kinds.SERVICE, _Service, request.namespace)
    return [service for service in services if service.selects(pods)]


def _service(cluster: Cluster, request: DrillRequest, pods: list[LivePod]) -> _Service:
    if request.service:
        service = reading.get(cluster, kinds.SERVICE, request.service, _Service, request.namespace)
        if not service.selects(pods):
            raise DrillError(f"the Service {request.service} selects no pod of {request.workload}")
        return service
    found = _selecting(cluster, request, pods)
    if not found:
        raise DrillError(f"no Service selects {request.workload}. --url says where to send")
    if len(found) > 1:
        names = [service.metadata.name for service in found]
        raise DrillError(
            f"name one Service of {request.workload}, as in --service {names[0]}. "
            f"It has {some(names, 10)}"
        )
    return found[0]


def _port(service: _Service, choice: str | None) -> _Port:
    ports = [port for port in service.spec.ports if port.protocol == "TCP"]
    fitting = [port for port in ports if choice in (None, port.name, str(port.port))]
    if len(fitting) == 1:
        return fitting[0]
    if not ports:
        raise DrillError(f"the Service {service.metadata.name} has no TCP port")
    raise DrillError(
        f"name one port of the Service, as in --service {service.metadata.name}:{ports[0].port}. "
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


def _through(plan: DrillPlan, spec: _Spec, direct: bool) -> DrillPlan:
    warnings = []
    if spec.publish_not_ready_addresses:
        warnings.append(
            "The Service sets publishNotReadyAddresses, so it sends requests to pods that are "
            "starting or deleted. No delay or probe changes that."
        )
    if spec.session_affinity == "ClientIP":
        warnings.append("The Service sets sessionAffinity, so a sender reaches one pod at a time.")
    lets_go = not spec.publish_not_ready_addresses
    return replace(plan, direct=direct, lets_go=lets_go, warnings=tuple(warnings))
