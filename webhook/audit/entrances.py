"""Which of a pod's containers its Services send requests to."""

from typing import NamedTuple

from webhook.audit.balancers import Balancer, Balancers
from webhook.kube.objects import Service, ServicePort
from webhook.planner import Pod
from webhook.planner.serving import is_for_operators
from webhook.pod import Container

_ANY_PORT = ServicePort()


class Entrance(NamedTuple):
    service: str
    container: str
    probed: bool  # the container is ready only once a probe says so
    keeps_unready: bool  # publishNotReadyAddresses
    balancer: Balancer | None


def entrances(pod: Pod, main: str, service: Service, balancers: Balancers) -> set[Entrance]:
    """A port for metrics or health is none, since nobody misses a request that fails there."""
    containers = {slot.container.name: slot.container for slot in pod.slots()}
    ports = service.spec.ports or (_ANY_PORT,)
    found = set()
    for port in ports:
        target = _target(containers, main, port)
        if target is None:
            continue
        container, port_name = target
        alone_outside = service.spec.type == "LoadBalancer" and len(ports) == 1
        public = alone_outside or balancers.is_public(service, port)
        if not public and (is_for_operators(port.name) or is_for_operators(port_name)):
            continue
        entrance = Entrance(
            service.metadata.name,
            container.name,
            probed=bool(container.readiness_probe or container.startup_probe),
            keeps_unready=service.spec.publish_not_ready_addresses,
            balancer=None,
        )
        in_front = {entrance._replace(balancer=each) for each in balancers.before(service, port)}
        found |= in_front or {entrance}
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
