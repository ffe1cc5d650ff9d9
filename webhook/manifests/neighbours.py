"""What lies beside the workloads in the input. Only the few fields that matter are kept."""

from dataclasses import dataclass, field
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from webhook.kube.objects import ControllerSpec, Named, Partial, Service
from webhook.kube.registration import MutatingConfiguration
from webhook.kube.routes import (
    GATEWAY_GROUP,
    ROUTE_KINDS,
    ControllerClass,
    Gateway,
    GatewayRoute,
    Ingress,
    Routing,
)
from webhook.kube.volumes import Mounts, may_take_time
from webhook.manifests.lines import containers_of
from webhook.manifests.tree import NodeKind, YamlNode

N = TypeVar("N", bound=Named)

_LONGEST_ANNOTATION = 1024  # Longer ones are copies of whole objects, or snippets of config.
_ROLLOUT_FIELDS = ("replicas", "strategy", "updateStrategy")


class _ScaleTarget(Partial, frozen=True):
    kind: str = ""
    name: str = ""


class _AutoscalerSpec(Partial, frozen=True):
    scale_target_ref: _ScaleTarget = _ScaleTarget()
    min_replicas: int = 1


class _Autoscaler(Named, frozen=True):
    spec: _AutoscalerSpec = _AutoscalerSpec()


@dataclass
class Neighbours:
    services: list[Service] = field(default_factory=list)
    routing: Routing = field(default_factory=Routing)
    registrations: list[MutatingConfiguration] = field(default_factory=list)
    scripts: dict[tuple[str, ...], str] = field(default_factory=dict)  # namespace, name and key
    _least_replicas: dict[tuple[str, str, str], int] = field(default_factory=dict)

    def add(self, node: YamlNode, kind: str, version: str, namespace: str) -> None:
        """Other kinds are passed over. Raises msgspec.ValidationError."""
        group, routing = version.rpartition("/")[0], self.routing
        match group, kind:
            case "", "Service":
                self.services.append(_read(node, Service, namespace))
            case "", "ConfigMap":
                self._add_scripts(node, namespace)
            case "networking.k8s.io", "Ingress":
                routing.ingresses.append(_read(node, Ingress, namespace))
            case "networking.k8s.io", "IngressClass":
                routing.ingress_classes.append(_read(node, ControllerClass, namespace))
            case _, "Gateway" if group == GATEWAY_GROUP:
                routing.gateways.append(_read(node, Gateway, namespace))
            case _, "GatewayClass" if group == GATEWAY_GROUP:
                routing.gateway_classes.append(_read(node, ControllerClass, namespace))
            case _ if group == GATEWAY_GROUP and kind in ROUTE_KINDS:
                routing.routes.append(_read(node, GatewayRoute, namespace))
            case "autoscaling", "HorizontalPodAutoscaler":
                scaler = _read(node, _Autoscaler, namespace)
                target = scaler.spec.scale_target_ref
                key = (scaler.metadata.namespace, target.kind, target.name)
                self._least_replicas[key] = scaler.spec.min_replicas
            case "admissionregistration.k8s.io", "MutatingWebhookConfiguration":
                if (registration := _read(node, MutatingConfiguration, namespace)).ours:
                    self.registrations.append(registration)

    def scaled(self, namespace: str, kind: str, name: str, spec: ControllerSpec) -> ControllerSpec:
        """The workload's spec with the fewest replicas that an autoscaler leaves it."""
        least = self._least_replicas.get((namespace, kind, name))
        return replace(spec, replicas=least) if least and spec.replicas else spec

    def _add_scripts(self, node: YamlNode, namespace: str) -> None:
        for key, value in node.fields_at("data").items():
            if isinstance(text := value.target.value, str) and may_take_time(text):
                metadata = _read(node, Named, namespace).metadata
                self.scripts[metadata.namespace, metadata.name, key] = text


def read_rollout(workload: YamlNode) -> ControllerSpec:
    """The replicas and strategy. Raises msgspec.ValidationError."""
    return msgspec.convert(_only(workload.fields_at("spec"), _ROLLOUT_FIELDS), ControllerSpec)


def read_mounts(template: YamlNode) -> Mounts:
    """Those of the containers whose hook may run a file. Raises msgspec.ValidationError."""
    hooked = [
        _only(container.fields(), ("name", "volumeMounts"))
        for container in containers_of(template)
        if container.find(("lifecycle", "preStop", "exec"))
    ]
    volumes = _only(template.fields_at("spec"), ("volumes",)) if hooked else {}
    return msgspec.convert({"containers": hooked, **volumes}, Mounts)


def _read(node: YamlNode, type_: type[N], namespace: str) -> N:
    found = msgspec.convert(_only(node.fields(), ("metadata", "spec", "webhooks")), type_)
    metadata = found.metadata
    annotations = {k: v for k, v in metadata.annotations.items() if len(v) <= _LONGEST_ANNOTATION}
    metadata = replace(
        metadata, namespace=metadata.namespace or namespace, labels={}, annotations=annotations
    )
    return replace(found, metadata=metadata)


def _only(fields: dict[str, YamlNode], keys: tuple[str, ...]) -> dict[str, Any]:
    return _mapping({key: fields[key] for key in keys if key in fields})


def _mapping(fields: dict[str, YamlNode]) -> dict[str, Any]:
    """Without its nulls, which the API server takes as unset."""
    return {key: value for key, node in fields.items() if (value := _data(node)) is not None}


def _data(node: YamlNode) -> Any:
    match node.target.kind:
        case NodeKind.MAPPING:
            return _mapping(node.fields())
        case NodeKind.SEQUENCE:
            return [value for item in node.items() if (value := _data(item)) is not None]
    return node.target.value
