"""The objects that lead traffic to a Service: Ingresses, and Gateways with their routes."""

from collections.abc import Iterator
from typing import NamedTuple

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


class Ingress(Route, frozen=True):
    spec: _IngressSpec = _IngressSpec()

    @property
    def class_name(self) -> str:
        annotated = self.metadata.annotations.get("kubernetes.io/ingress.class", "")
        return annotated or self.spec.ingress_class_name

    def backends(self) -> Iterator[Backend]:
        ruled = (path.backend for rule in self.spec.rules for path in rule.http.paths)
        for backend in (self.spec.default_backend, *ruled):
            if service := backend.service:
                port = service.port.name or service.port.number
                yield Backend(self.metadata.namespace, service.name, port)


class _ClassSpec(Partial, frozen=True):
    controller: str = ""
    controller_name: str = ""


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
