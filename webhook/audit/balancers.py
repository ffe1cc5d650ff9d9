"""Which load balancer sends straight to a Service's pods, named by its built-in profile.

One that sends to node ports is left out: behind it kube-proxy chooses the pod.
"""

from collections.abc import Iterator
from typing import TypeVar

import msgspec

from webhook.audit.workload import Balancer
from webhook.audit.world import World
from webhook.kube import kinds
from webhook.kube.kinds import Kind
from webhook.kube.objects import Service, ServicePort
from webhook.kube.routes import Backend, ControllerClass, Ingress, Route

R = TypeVar("R", bound=Route)

_AUTO_MODE = "eks.amazonaws.com/"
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
}
_AKS_ROUTING = "webapprouting.kubernetes.azure.com"  # its class, and the start of its controllers
_AWS = "service.beta.kubernetes.io/aws-load-balancer-"
_ALB_TARGET = "alb.ingress.kubernetes.io/target-type"
_NEG = "cloud.google.com/neg"
_OF_GKE = ("cloud.google.com/", "networking.gke.io/", "kubernetes.io/ingress.global-static-ip")


class _Neg(msgspec.Struct):
    ingress: bool = False
    exposed_ports: dict[str, object] = {}
    network_endpoint_groups: dict[str, object] = {}


def is_routed(service: Service, port: ServicePort, world: World) -> bool:
    """Whether an Ingress, a route or a target group leads to this port."""
    every = (kinds.INGRESS, *kinds.ROUTES, *kinds.TARGET_GROUP_BINDINGS)
    return any(_routes(kind, service, port, world) for kind in every)


def balancers_before(service: Service, port: ServicePort, world: World) -> frozenset[Balancer]:
    finders = (_of_ingresses, _of_gateways, _of_target_groups, _of_the_service)
    return frozenset(each for find in finders for each in find(service, port, world))


def _of_ingresses(service: Service, port: ServicePort, world: World) -> Iterator[Balancer]:
    for ingress in _routes(kinds.INGRESS, service, port, world):
        shown_by = f"Ingress {ingress.metadata.name}"
        classes = world.of(kinds.INGRESS_CLASS)
        name = ingress.class_name or next((c.metadata.name for c in classes if c.is_default), "")
        known = world.named(kinds.INGRESS_CLASS, "", name, ingress.file)
        annotations = ingress.metadata.annotations | service.metadata.annotations
        profile = _profile(name, known) or (None if known else _guess(name, ingress))
        # GKE goes by the annotation alone, and takes an Ingress that has no class at all.
        if ingress.annotated_class in ("gce", "gce-internal") or not (name or profile):
            if _neg(service, _NEG).ingress if _NEG in annotations else not service.has_node_ports:
                on_gke = bool(name) or any(key.startswith(_OF_GKE) for key in annotations)
                if on_gke:
                    yield Balancer("gke-neg", shown_by)
                elif ingress.file:  # A GKE cluster would have annotated the Service.
                    yield Balancer("gke-neg", f"{shown_by}, if this is GKE,", certain=False)
        elif profile == "aws-alb":
            auto_mode = known is not None and known.controller.startswith(_AUTO_MODE)
            target = _class_target_type(known, world) or annotations.get(_ALB_TARGET)
            if target == "ip" if target else auto_mode or not service.has_node_ports:
                yield Balancer(profile, shown_by, auto_mode=auto_mode)
        elif profile and not _goes_through_the_service(ingress):
            yield Balancer(profile, shown_by)


def _of_gateways(service: Service, port: ServicePort, world: World) -> Iterator[Balancer]:
    for route in (each for kind in kinds.ROUTES for each in _routes(kind, service, port, world)):
        for namespace, name in route.gateways():
            gateway = world.named(kinds.GATEWAY, namespace, name, route.file)
            class_name = gateway.spec.gateway_class_name if gateway else ""
            known = world.named(kinds.GATEWAY_CLASS, "", class_name, route.file)
            profile = _profile(class_name, known)
            # AWS sends to the nodes by default, where the Service lets it.
            if profile and not (profile.startswith("aws-") and service.has_node_ports):
                yield Balancer(profile, f"Gateway {name}")


def _of_target_groups(service: Service, port: ServicePort, world: World) -> Iterator[Balancer]:
    for kind in kinds.TARGET_GROUP_BINDINGS:
        for binding in _routes(kind, service, port, world):
            target = binding.spec.target_type
            if target == "ip" if target else not service.has_node_ports:
                yield Balancer(
                    "aws-nlb" if binding.is_for_an_nlb else "aws-alb",
                    f"{kind.name} {binding.metadata.name}",
                    auto_mode=kind.api_version.startswith(_AUTO_MODE),
                )


def _of_the_service(service: Service, port: ServicePort, world: World) -> Iterator[Balancer]:
    shown_by, annotations = f"Service {service.metadata.name}", service.metadata.annotations
    nlb, target = annotations.get(f"{_AWS}type"), annotations.get(f"{_AWS}nlb-target-type")
    auto_mode = service.spec.load_balancer_class.startswith(_AUTO_MODE)
    by_default = auto_mode or nlb == "nlb-ip" or not service.has_node_ports
    # The AWS controller also takes a Service of another type, if that annotation asks it to.
    taken = service.spec.type == "LoadBalancer" or nlb in ("external", "nlb-ip")
    if taken and (target == "ip" if target else by_default):
        yield Balancer("aws-nlb", shown_by, auto_mode=auto_mode)
    asked, made = _neg(service, _NEG), _neg(service, f"{_NEG}-status")
    exposed = port.port and str(port.port) in (*asked.exposed_ports, *made.network_endpoint_groups)
    # GKE adds {"ingress": true} to every Service that it stores, so only an author's counts.
    if exposed or (asked.ingress and not service.metadata.uid):
        yield Balancer("gke-neg", shown_by)


def _routes(kind: Kind[R], service: Service, port: ServicePort, world: World) -> list[R]:
    def leads_here(to: Backend) -> bool:
        to_this_port = to.port in (0, port.port, str(port.port), port.name)
        return to.service == service.metadata.name and (to_this_port or not service.spec.ports)

    routes = world.pointing_at(kind, kinds.SERVICE, service)
    return [route for route in routes if any(map(leads_here, route.backends()))]


def _profile(class_name: str, known: ControllerClass | None) -> str | None:
    if (known.controller if known else class_name).startswith(_AKS_ROUTING):
        return "ingress-nginx"
    if known:
        return _BY_CONTROLLER.get(known.controller)
    return "gke-neg" if class_name.startswith("gke-l7-") else _BY_CLASS.get(class_name)


def _guess(class_name: str, ingress: Ingress) -> str | None:
    """For a class that is not at hand, such as alb-internal, by the Ingress's annotations."""

    def is_annotated_for(word: str) -> bool:
        prefix = f"{word}.ingress.kubernetes.io/"
        annotated = any(key.startswith(prefix) for key in ingress.metadata.annotations)
        return annotated and (word in class_name or not class_name)

    if class_name == "nginx" or is_annotated_for("nginx"):
        return "ingress-nginx"
    return "aws-alb" if is_annotated_for("alb") else None


def _class_target_type(known: ControllerClass | None, world: World) -> str:
    if known is None or known.spec.parameters.kind != kinds.INGRESS_CLASS_PARAMS.name:
        return ""
    found = world.named(kinds.INGRESS_CLASS_PARAMS, "", known.spec.parameters.name, known.file)
    return found.spec.target_type if found else ""


def _goes_through_the_service(ingress: Ingress) -> bool:
    annotations = ingress.metadata.annotations
    return annotations.get("nginx.ingress.kubernetes.io/service-upstream") == "true"


def _neg(service: Service, annotation: str) -> _Neg:
    try:
        return msgspec.json.decode(service.metadata.annotations.get(annotation, "{}"), type=_Neg)
    except msgspec.DecodeError:
        return _Neg()
