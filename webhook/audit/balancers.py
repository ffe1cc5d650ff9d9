"""Which load balancer sends straight to a Service's pods, named by its built-in profile.

One that sends to node ports is left out: behind it kube-proxy chooses the pod.
"""

from typing import TypeVar

import msgspec

from webhook.audit.workload import Balancer
from webhook.audit.world import World
from webhook.kube import kinds
from webhook.kube.kinds import Kind
from webhook.kube.objects import Service, ServicePort
from webhook.kube.routes import Backend, ControllerClass, Ingress, Route

R = TypeVar("R", bound=Route)

_BY_CONTROLLER = {
    "azure/application-gateway": "azure-agic",
    "eks.amazonaws.com/alb": "aws-alb",
    "gateway.k8s.aws/alb": "aws-alb",
    "gateway.k8s.aws/nlb": "aws-nlb",
    "ingress.k8s.aws/alb": "aws-alb",
    "k8s.io/ingress-nginx": "ingress-nginx",
    "networking.gke.io/gateway": "gke-neg",
}
# The usual names, for a class whose own object is not at hand.
_BY_CLASS = {
    "alb": "aws-alb",
    "aws-alb": "aws-alb",
    "aws-nlb": "aws-nlb",
    "azure-application-gateway": "azure-agic",
    "azure/application-gateway": "azure-agic",
    "gce": "gke-neg",
    "gce-internal": "gke-neg",
}
_AWS = "service.beta.kubernetes.io/aws-load-balancer-"
_ALB_TARGET = "alb.ingress.kubernetes.io/target-type"
_NEG = "cloud.google.com/neg"


class _Neg(msgspec.Struct):
    ingress: bool = False
    exposed_ports: dict[str, object] = {}
    network_endpoint_groups: dict[str, object] = {}


def is_routed(service: Service, port: ServicePort, world: World) -> bool:
    """Whether an Ingress or a route leads to this port."""
    return any(_routes(kind, service, port, world) for kind in (kinds.INGRESS, *kinds.ROUTES))


def balancers_before(service: Service, port: ServicePort, world: World) -> frozenset[Balancer]:
    found = set()
    for ingress in _routes(kinds.INGRESS, service, port, world):
        classes = world.of(kinds.INGRESS_CLASS)
        name = ingress.class_name or next((c.metadata.name for c in classes if c.is_default), "")
        known = world.named(kinds.INGRESS_CLASS, "", name)
        profile = "ingress-nginx" if name == "nginx" and not known else _profile(name, known)
        if profile and _sends_to_pods(profile, ingress, service):
            found.add(Balancer(profile, f"Ingress {ingress.metadata.name}"))
    for route in (r for kind in kinds.ROUTES for r in _routes(kind, service, port, world)):
        for namespace, name in route.gateways():
            gateway = world.named(kinds.GATEWAY, namespace, name)
            class_name = gateway.spec.gateway_class_name if gateway else ""
            profile = _profile(class_name, world.named(kinds.GATEWAY_CLASS, "", class_name))
            if profile and _sends_to_pods(profile, None, service):
                found.add(Balancer(profile, f"Gateway {name}"))
    shown_by = f"Service {service.metadata.name}"
    if _has_nlb(service):
        found.add(Balancer("aws-nlb", shown_by))
    if _has_neg(service, port):
        found.add(Balancer("gke-neg", shown_by))
    return frozenset(found)


def _routes(kind: Kind[R], service: Service, port: ServicePort, world: World) -> list[R]:
    def leads_here(to: Backend) -> bool:
        any_port = not service.spec.ports
        return to.service == service.metadata.name and (
            any_port or to.port in (0, port.port, port.name)
        )

    routes = world.pointing_at(kind, kinds.SERVICE, service)
    return [route for route in routes if any(map(leads_here, route.backends()))]


def _profile(class_name: str, known: ControllerClass | None) -> str | None:
    if known:
        return _BY_CONTROLLER.get(known.controller)
    return "gke-neg" if class_name.startswith("gke-l7-") else _BY_CLASS.get(class_name)


def _sends_to_pods(profile: str, ingress: Ingress | None, service: Service) -> bool:
    # Only a Service with node ports can be reached through the nodes, and AWS does so by default.
    has_node_ports = service.spec.type != "ClusterIP"
    own, annotations = service.metadata.annotations, ingress.metadata.annotations if ingress else {}
    if profile in ("aws-alb", "aws-nlb"):
        target = own.get(_ALB_TARGET) or annotations.get(_ALB_TARGET)
        return target == "ip" if target else not has_node_ports
    if profile == "gke-neg" and ingress:
        return _neg(service, _NEG).ingress if _NEG in own else not has_node_ports
    if profile == "ingress-nginx":
        return annotations.get("nginx.ingress.kubernetes.io/service-upstream") != "true"
    return True


def _has_nlb(service: Service) -> bool:
    annotations = service.metadata.annotations
    if service.spec.type == "ClusterIP":
        return False
    if target := annotations.get(f"{_AWS}nlb-target-type"):
        return target == "ip"
    auto_mode = service.spec.load_balancer_class == "eks.amazonaws.com/nlb"
    return auto_mode or annotations.get(f"{_AWS}type") == "nlb-ip"


def _has_neg(service: Service, port: ServicePort) -> bool:
    asked, made = _neg(service, _NEG), _neg(service, f"{_NEG}-status")
    if port.port and str(port.port) in (*asked.exposed_ports, *made.network_endpoint_groups):
        return True
    # GKE adds {"ingress": true} to every Service that it stores, so only an author's counts.
    return asked.ingress and not service.metadata.uid


def _neg(service: Service, annotation: str) -> _Neg:
    try:
        return msgspec.json.decode(service.metadata.annotations.get(annotation, "{}"), type=_Neg)
    except msgspec.DecodeError:
        return _Neg()
