"""The objects that lead traffic to a Service: Ingresses, routes and AWS target groups."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import msgspec

from webhook.kube.objects import Named, Partial, Pointing, Target


class Backend(NamedTuple):
    namespace: str
    service: str
    port: int | str  # the Service port's number or name; 0 for any


class Route(Pointing, frozen=True):
    def backends(self) -> Iterator[Backend]:
        raise NotImplementedError

    def targets(self) -> Iterator[Target]:
        return (("Service", to.namespace, to.service) for to in self.backends())


class _IngressPort(Partial, frozen=True):
    name: str = ""
    number: int = 0


class _IngressService(Partial, frozen=True):
    name: str = ""
    port: _IngressPort = _IngressPort()


class _IngressBackend(Partial, frozen=True):
    service: _IngressService | None = None


class _IngressPath(Partial, frozen=True):
    backend: _IngressBackend = _IngressBackend()


class _IngressPaths(Partial, frozen=True):
    paths: tuple[_IngressPath, ...] = ()


class _IngressRule(Partial, frozen=True):
    http: _IngressPaths = _IngressPaths()


class _IngressSpec(Partial, frozen=True):
    ingress_class_name: str = ""
    default_backend: _IngressBackend = _IngressBackend()
    rules: tuple[_IngressRule, ...] = ()


# The controller reads an action's keys in any case, and its older manuals had ServiceName.
class _TargetGroup(Partial, frozen=True):
    servicename: str = ""
    serviceport: int | str = 0


class _Forward(Partial, frozen=True):
    targetgroups: tuple[_TargetGroup, ...] = ()


class _AlbAction(Partial, frozen=True):
    forwardconfig: _Forward = _Forward()


class Ingress(Route, frozen=True):
    spec: _IngressSpec = _IngressSpec()

    @property
    def annotated_class(self) -> str:
        return self.metadata.annotations.get("kubernetes.io/ingress.class", "")

    @property
    def class_name(self) -> str:
        return self.annotated_class or self.spec.ingress_class_name

    def backends(self) -> Iterator[Backend]:
        ruled = (path.backend for rule in self.spec.rules for path in rule.http.paths)
        for service in filter(None, (each.service for each in (self.spec.default_backend, *ruled))):
            if service.port.name == "use-annotation":
                yield from self._of_alb_action(service.name)
            else:
                port = service.port.name or service.port.number
                yield Backend(self.metadata.namespace, service.name, port)

    def _of_alb_action(self, name: str) -> Iterator[Backend]:
        text = self.metadata.annotations.get(f"alb.ingress.kubernetes.io/actions.{name}", "{}")
        with suppress(msgspec.DecodeError):
            for to in msgspec.json.decode(text.lower(), type=_AlbAction).forwardconfig.targetgroups:
                yield Backend(self.metadata.namespace, to.servicename, to.serviceport)


class _Parameters(Partial, frozen=True):
    kind: str = ""
    name: str = ""


class _ClassSpec(Partial, frozen=True):
    controller: str = ""
    controller_name: str = ""
    parameters: _Parameters = _Parameters()


class ControllerClass(Named, frozen=True):
    """An IngressClass or a GatewayClass."""

    spec: _ClassSpec = _ClassSpec()

    @property
    def controller(self) -> str:
        return self.spec.controller or self.spec.controller_name

    @property
    def is_default(self) -> bool:
        annotations = self.metadata.annotations
        return annotations.get("ingressclass.kubernetes.io/is-default-class") == "true"


class _GatewaySpec(Partial, frozen=True):
    gateway_class_name: str = ""


class Gateway(Named, frozen=True):
    spec: _GatewaySpec = _GatewaySpec()


class _Reference(Partial, frozen=True):
    kind: str = ""
    namespace: str = ""
    name: str = ""
    port: int = 0


class _RouteRule(Partial, frozen=True):
    backend_refs: tuple[_Reference, ...] = ()


class _RouteSpec(Partial, frozen=True):
    parent_refs: tuple[_Reference, ...] = ()
    rules: tuple[_RouteRule, ...] = ()


class GatewayRoute(Route, frozen=True):
    """An HTTPRoute, a GRPCRoute or the like."""

    spec: _RouteSpec = _RouteSpec()

    def gateways(self) -> Iterator[tuple[str, str]]:
        """By namespace and name."""
        for parent in self.spec.parent_refs:
            if parent.kind in ("", "Gateway"):
                yield parent.namespace or self.metadata.namespace, parent.name

    def backends(self) -> Iterator[Backend]:
        for rule in self.spec.rules:
            for to in rule.backend_refs:
                if to.kind in ("", "Service"):
                    yield Backend(to.namespace or self.metadata.namespace, to.name, to.port)


class _ServiceRef(Partial, frozen=True):
    name: str = ""
    port: int | str = 0


class _TargetSpec(Partial, frozen=True):
    target_type: str = ""
    target_group_protocol: str = ""
    service_ref: _ServiceRef = _ServiceRef()


class IngressClassParams(Named, frozen=True):
    spec: _TargetSpec = _TargetSpec()


class TargetGroupBinding(Route, frozen=True):
    spec: _TargetSpec = _TargetSpec()

    def backends(self) -> Iterator[Backend]:
        to = self.spec.service_ref
        yield Backend(self.metadata.namespace, to.name, to.port)

    @property
    def is_for_an_nlb(self) -> bool:
        """The controller labels those that it makes with what it made them for."""
        made_for = (key.partition("/")[0] for key in self.metadata.labels if "/stack-name" in key)
        return self.spec.target_group_protocol.startswith(("TCP", "TLS", "UDP")) or any(
            each.startswith("service.") or each.endswith(".nlb") for each in made_for
        )


class _Named(Partial, frozen=True):
    namespace: str = ""
    name: str = ""


class _ProxyRoute(Partial, frozen=True):
    services: tuple[_Named, ...] = ()


class _ProxySpec(Partial, frozen=True):
    routes: tuple[_ProxyRoute, ...] = ()
    to: _Named = _Named()


class ProxyRoutes(Pointing, frozen=True):
    """Contour's HTTPProxy, Traefik's IngressRoute or OpenShift's Route."""

    spec: _ProxySpec = _ProxySpec()

    def targets(self) -> Iterator[Target]:
        for to in (self.spec.to, *(each for route in self.spec.routes for each in route.services)):
            yield "Service", to.namespace or self.metadata.namespace, to.name


class _Host(Partial, frozen=True):
    host: str = ""


class _Destination(Partial, frozen=True):
    destination: _Host = _Host()


class _IstioRule(Partial, frozen=True):
    route: tuple[_Destination, ...] = ()


class _IstioSpec(Partial, frozen=True):
    http: tuple[_IstioRule, ...] = ()
    tcp: tuple[_IstioRule, ...] = ()
    tls: tuple[_IstioRule, ...] = ()


class VirtualService(Pointing, frozen=True):
    spec: _IstioSpec = _IstioSpec()

    def targets(self) -> Iterator[Target]:
        for rule in (*self.spec.http, *self.spec.tcp, *self.spec.tls):
            for to in rule.route:
                name, *domain = to.destination.host.split(".")
                yield "Service", domain[0] if domain else self.metadata.namespace, name
