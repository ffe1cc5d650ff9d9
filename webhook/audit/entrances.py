"""Which of a pod's containers its Services send requests to."""

import re
from collections.abc import Iterator

from webhook.audit.balancers import balancers_before, is_routed
from webhook.audit.workload import Entrance, Workload
from webhook.audit.world import World
from webhook.kube import kinds
from webhook.kube.objects import Named, Service, ServicePort
from webhook.planner.serving import is_for_operators, is_only_scraped
from webhook.pod import Container, Port

_ANY_PORT = ServicePort()
# The webhook's own pods keep serving after SIGTERM, which no spec shows.
_OUR_LABEL = ("app.kubernetes.io/name", "lameduck")
_METRICS_SERVICE = re.compile(r"-metrics(?:-service|-svc)?$")
_EXPORTER = re.compile(r"exporter$|^metrics$")
_MESH_SWITCHES = {
    ("istio-injection", "enabled"),
    ("istio.io/dataplane-mode", "ambient"),
    ("linkerd.io/inject", "enabled"),
    ("sidecar.istio.io/inject", "true"),
}
# etcd, MySQL, PostgreSQL, AMQP, Redis, InfluxDB, Cassandra, Elasticsearch, memcached and MongoDB
_STORES_PORTS = {2379, 3306, 5432, 5672, 6379, 8086, 9042, 9200, 11211, 27017}
_POOLER = re.compile(r"proxy|bouncer|pool|router|pgcat|envoy|nginx")
_PEERS_PORT = re.compile(r"gossip|memberlist|serf|\braft\b|\bpeers?\b")


def entrances(workload: Workload, world: World) -> list[Entrance]:
    pod = workload.pod
    # A chart's Jobs and tests often carry the labels that its Service selects.
    if pod.runs_to_completion or _OUR_LABEL in pod.labels.items():
        return []
    services = world.selecting(kinds.SERVICE, workload)
    return [each for service in services for each in _through(service, workload, world)]


def only_kube_proxy_sends(workload: Workload, world: World) -> bool:
    """It sends to a terminating pod while none is ready, and most other proxies don't."""

    def has_a_proxy(way: Entrance) -> bool:
        routes = (world.pointing_at(k, kinds.SERVICE, way.service) for k in kinds.PROXY_ROUTES)
        return bool(way.routed or way.balancers or way.service.keeps_to_its_node or any(routes))

    ways_in = workload.for_clients
    by_dns = all(way.service.is_headless for way in ways_in)
    return not (by_dns or _is_meshed(workload, world) or any(map(has_a_proxy, ways_in)))


def _is_meshed(workload: Workload, world: World) -> bool:
    namespace = world.named(kinds.NAMESPACE, "", workload.id.namespace, workload.file) or Named()
    switches = namespace.metadata.labels | namespace.metadata.annotations
    marks = (switches | workload.pod.labels | workload.pod.annotations).items()
    has_its_proxy = any(container.facts.mesh for container in workload.shutdown.containers)
    return has_its_proxy or not _MESH_SWITCHES.isdisjoint(marks)


def _through(service: Service, workload: Workload, world: World) -> Iterator[Entrance]:
    """A port for metrics or health is no entrance, since nobody misses a request there."""
    ports = service.spec.ports or (_ANY_PORT,)
    alone_outside = service.spec.type == "LoadBalancer" and len(ports) == 1
    for port in ports:
        target = _target(workload, port)
        if target is None:
            continue
        container, declared = target
        routed = is_routed(service, port, world)
        public = routed or alone_outside
        if not public and _is_for_operators(service, port, container, declared, workload):
            continue
        among_peers = _PEERS_PORT.search(port.name) is not None or (
            service.is_headless and workload.id.kind == kinds.STATEFUL_SET.name
        )
        by_address = service.spec.publish_not_ready_addresses or service.is_for_one_pod
        yield Entrance(
            service,
            container.name,
            routed,
            for_peers=by_address or (among_peers and not public),
            to_a_store=declared.container_port in _STORES_PORTS
            and not _POOLER.search(container.image or ""),
            balancers=balancers_before(service, port, world),
        )


def _is_for_operators(
    service: Service, port: ServicePort, container: Container, declared: Port, workload: Workload
) -> bool:
    exports = _EXPORTER.search(container.name) is not None
    annotations = workload.pod.annotations | service.metadata.annotations
    is_scraped = annotations.get("prometheus.io/scrape") == "true"
    return (
        is_for_operators(container, port.name)
        or is_for_operators(container, declared.name or "")
        or is_only_scraped(container, declared.container_port)
        or (exports and (is_scraped or container.name != workload.shutdown.main.name))
        # metrics-server has clients, and a Service that is named after it.
        or bool(
            _METRICS_SERVICE.search(service.metadata.name) and "metrics" not in workload.id.name
        )
    )


def _target(workload: Workload, port: ServicePort) -> tuple[Container, Port] | None:
    containers = {slot.container.name: slot.container for slot in workload.pod.slots()}
    wanted = port.target_port or port.port
    for container in containers.values():
        for declared in container.ports or ():
            same_protocol = (declared.protocol or "TCP") == port.protocol
            if same_protocol and wanted in (declared.name, declared.container_port):
                return container, declared
    # A number works without being declared, but a name that no container has leads nowhere.
    if isinstance(wanted, str) and not wanted.isdecimal():
        return None
    return containers[workload.shutdown.main.name], Port(wanted if isinstance(wanted, int) else 0)
