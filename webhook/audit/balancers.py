"""Which load balancer sends straight to a Service's pods, named by its built-in profile.

One that sends to node ports is left out: behind it kube-proxy chooses the pod.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from webhook.kube.objects import Service, ServicePort
from webhook.kube.routes import Backend, ControllerClass, Ingress, Routing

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


class Balancer(NamedTuple):
    profile: str
    shown_by: str  # such as "Ingress shop"


class _Lead(NamedTuple):
    """An Ingress or a route that leads to one port of a Service."""

    port: int | str
    balancer: Balancer | None
    ingress: Ingress | None = None


class _Neg(msgspec.Struct):
    ingress: bool = False
    exposed_ports: dict[str, object] = {}
    network_endpoint_groups: dict[str, object] = {}


class Balancers:
    def __init__(self, routing: Routing) -> None:
        self._leads: dict[tuple[str, str], list[_Lead]] = defaultdict(list)
        self._add_ingresses(routing)
        self._add_routes(routing)

    def is_public(self, service: Service, port: ServicePort) -> bool:
        """Whether an Ingress or a route leads to this port."""
        return any(self._leads_to(service, port))

    def before(self, service: Service, port: ServicePort) -> set[Balancer]:
        found = {
            lead.balancer
            for lead in self._leads_to(service, port)
            if lead.balancer and _sends_to_pods(lead.balancer.profile, lead.ingress, service)
        }
        shown_by = f"Service {service.metadata.name}"
        if _has_nlb(service):
            found.add(Balancer("aws-nlb", shown_by))
        if _has_neg(service, port):
            found.add(Balancer("gke-neg", shown_by))
        return found

    def _leads_to(self, service: Service, port: ServicePort) -> Iterator[_Lead]:
        for lead in self._leads.get((service.metadata.namespace, service.metadata.name), ()):
            if lead.port in (0, port.port, port.name) or not service.spec.ports:
                yield lead

    def _add(self, to: Backend, profile: str | None, by: str, ingress: Ingress | None) -> None:
        balancer = Balancer(profile, by) if profile else None
        self._leads[to.namespace, to.service].append(_Lead(to.port, balancer, ingress))

    def _add_ingresses(self, routing: Routing) -> None:
        classes = {each.metadata.name: each for each in routing.ingress_classes}
        default = next((name for name, each in classes.items() if each.is_default), "")
        for ingress in routing.ingresses:
            name = ingress.class_name or default
            profile = _profile(name, classes)
            if name == "nginx" and name not in classes:
                profile = "ingress-nginx"
            for backend in set(ingress.backends()):
                self._add(backend, profile, f"Ingress {ingress.metadata.name}", ingress)

    def _add_routes(self, routing: Routing) -> None:
        classes = {each.metadata.name: each for each in routing.gateway_classes}
        class_of = {
            (gateway.metadata.namespace, gateway.metadata.name): gateway.spec.gateway_class_name
            for gateway in routing.gateways
        }
        for route in routing.routes:
            for namespace, name in route.gateways():
                profile = _profile(class_of.get((namespace, name), ""), classes)
                for backend in set(route.backends()):
                    self._add(backend, profile, f"Gateway {name}", None)


def _profile(class_name: str, classes: dict[str, ControllerClass]) -> str | None:
    if class_name in classes:
        return _BY_CONTROLLER.get(classes[class_name].controller)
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
