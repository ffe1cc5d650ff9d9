"""Which of a pod's containers its Services send requests to."""

from webhook.audit.balancers import balancers_before, is_routed
from webhook.audit.workload import Entrance, Workload
from webhook.audit.world import World
from webhook.kube import kinds
from webhook.kube.objects import ServicePort
from webhook.planner.serving import is_for_operators
from webhook.pod import Container

_ANY_PORT = ServicePort()
# The webhook's own pods keep serving after SIGTERM, which no spec shows.
_OUR_LABEL = ("app.kubernetes.io/name", "lameduck")


def entrances(workload: Workload, world: World) -> list[Entrance]:
    """A port for metrics or health is none, since nobody misses a request that fails there."""
    pod = workload.pod
    # A chart's Jobs and tests often carry the labels that its Service selects.
    if pod.runs_to_completion or _OUR_LABEL in pod.labels.items():
        return []
    containers = {slot.container.name: slot.container for slot in pod.slots()}
    found = []
    for service in world.selecting(kinds.SERVICE, workload):
        ports = service.spec.ports or (_ANY_PORT,)
        for port in ports:
            target = _target(containers, workload.shutdown.main.name, port)
            if target is None:
                continue
            container, port_name = target
            alone_outside = service.spec.type == "LoadBalancer" and len(ports) == 1
            public = alone_outside or is_routed(service, port, world)
            if public or not (is_for_operators(port.name) or is_for_operators(port_name)):
                balancers = balancers_before(service, port, world)
                found.append(Entrance(service, container.name, balancers))
    return found


def _target(
    containers: dict[str, Container], main: str, port: ServicePort
) -> tuple[Container, str] | None:
    """The container and its own name for the port."""
    wanted = port.target_port or port.port
    for container in containers.values():
        for declared in container.ports or ():
            same_protocol = (declared.protocol or "TCP") == port.protocol
            if same_protocol and wanted in (declared.name, declared.container_port):
                return container, declared.name or ""
    # A number works without being declared, but a name that no container has leads nowhere.
    if isinstance(wanted, str) and not wanted.isdigit():
        return None
    return containers[main], ""
