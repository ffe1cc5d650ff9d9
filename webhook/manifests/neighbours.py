"""The input's objects as the rules read them. Only the few fields that matter are kept."""

from collections.abc import Iterable
from typing import Any, TypeVar

import msgspec

from webhook.kube import kinds
from webhook.kube.kinds import Kind
from webhook.kube.objects import Controller, Named, Placement
from webhook.kube.volumes import Mounts, may_take_time
from webhook.manifests.keys import containers_of
from webhook.manifests.sources import Source
from webhook.manifests.tree import NodeKind, YamlNode

N = TypeVar("N", bound=Named)

_COPY_OF_ITSELF = "kubectl.kubernetes.io/last-applied-configuration"
_ROLLOUT_FIELDS = ("replicas", "strategy", "updateStrategy", "selector")


def read_object(kind: Kind[N], source: Source, node: YamlNode, namespace: str) -> N:
    """Raises msgspec.ValidationError."""
    data = _only(node.fields(), ("spec", "webhooks"))
    if kind is kinds.CONFIG_MAP:
        values = ((key, value.target.value) for key, value in node.fields_at("data").items())
        data["data"] = {k: v for k, v in values if isinstance(v, str) and may_take_time(v)}
    return msgspec.convert(data | _identity(source, node, namespace), kind.type)


def read_controller(source: Source, node: YamlNode, namespace: str) -> Controller:
    """Raises msgspec.ValidationError."""
    spec = _only(node.fields_at("spec"), _ROLLOUT_FIELDS)
    return msgspec.convert({"spec": spec} | _identity(source, node, namespace), Controller)


def unread_controller(source: Source, node: YamlNode, namespace: str) -> Controller:
    """With no replicas, so that no finding rests on a guess at their number."""
    spec = {"replicas": 0}
    return msgspec.convert({"spec": spec} | _identity(source, node, namespace), Controller)


def read_placement(template: YamlNode) -> Placement:
    """Raises msgspec.ValidationError."""
    fields = _only(template.fields_at("spec"), ("readinessGates", "volumes"))
    return msgspec.convert(fields, Placement)


def read_mounts(template: YamlNode) -> Mounts:
    """Those of the containers whose hook may run a file. Raises msgspec.ValidationError."""
    hooked = [
        _only(container.fields(), ("name", "volumeMounts"))
        for container in containers_of(template)
        if container.find(("lifecycle", "preStop", "exec"))
    ]
    volumes = _only(template.fields_at("spec"), ("volumes",)) if hooked else {}
    return msgspec.convert({"containers": hooked, **volumes}, Mounts)


def _identity(source: Source, node: YamlNode, namespace: str) -> dict[str, Any]:
    """Its metadata, and where it stands. A fault in these is kubectl's to report."""
    given = _strings(node.fields_at("metadata"))
    metadata: dict[str, Any] = {key: given.get(key, "") for key in ("name", "namespace", "uid")}
    metadata["namespace"] = metadata["namespace"] or namespace
    metadata |= {
        key: _strings(node.fields_at("metadata", key)) for key in ("labels", "annotations")
    }
    metadata["annotations"].pop(_COPY_OF_ITSELF, None)
    nodes = {"": node} | node.fields_at("spec")
    lines = {key: source.line(each.key_start) for key, each in nodes.items()}
    return {"metadata": metadata, "lameduck.io/origin": {"file": source.name, "lines": lines}}


def _strings(fields: dict[str, YamlNode]) -> dict[str, str]:
    return {key: text for key, node in fields.items() if isinstance(text := node.target.value, str)}


def _only(fields: dict[str, YamlNode], keys: Iterable[str]) -> dict[str, Any]:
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
