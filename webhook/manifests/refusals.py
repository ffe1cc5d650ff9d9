"""Slips for which the input is refused, as kubectl refuses it. Those in slips/ only warn."""

from collections.abc import Sequence

from webhook.kube.kinds import WORKLOADS
from webhook.manifests.lines import containers_of
from webhook.manifests.slips import Slip
from webhook.manifests.tree import NodeKind, TextError, YamlNode
from webhook.planner.findings import quoted

_BUILT_IN = {name: kind.api_version for name, kind in WORKLOADS.items() if not kind.custom}
_TEMPLATE_PATHS = {kind.template or () for kind in WORKLOADS.values()}
# The fields that decide how a pod stops, and what holds each.
_HOMES = {
    "annotations": "the pod's metadata",
    "terminationGracePeriodSeconds": "the pod's spec",
    "initContainers": "the pod's spec",
    "lifecycle": "a container",
    "preStop": "a container's lifecycle",
}
_SPELLINGS = {field.lower(): field for field in _HOMES}


def check_other_kind(node: YamlNode, kind: str, version: str, slips: Sequence[Slip]) -> None:
    """Refuse an object that we would pass over, if it is a workload but for a slip."""
    if node.kind is NodeKind.SCALAR and node.value is not None:
        raise TextError("this is plain text, not a Kubernetes object", node.start)
    has_pod = any(node.find((*path, "spec", "containers")) for path in _TEMPLATE_PATHS)
    # A group with a dot is a custom resource's, and Helm values have neither kind nor version.
    if not has_pod or "." in version or not (kind or version):
        return
    if right := _BUILT_IN.get(kind):
        cause, key = f"a {kind} needs apiVersion: {right}", "apiVersion"
    elif version in _BUILT_IN.values():
        cause = f"{version} has no kind {quoted(kind)}" if kind else "the object has no kind"
        key = "kind"
    else:
        return
    place = node.nearest((key,))
    # A misspelled key, or files that were joined, is the cause behind this one.
    if slips and slips[0].offset != place.key_start:
        raise TextError(slips[0].message, slips[0].offset)
    raise TextError(cause, place.start)


def check_field_names(template: YamlNode) -> None:
    holders = [
        ("the pod itself", template.fields()),
        ("the pod's metadata", template.fields_at("metadata")),
        ("the pod's spec", template.fields_at("spec")),
    ]
    for container in containers_of(template):
        holders.append(("a container", container.fields()))
        holders.append(("a container's lifecycle", container.fields_at("lifecycle")))
    for place, fields in holders:
        for key, node in fields.items():
            field = _SPELLINGS.get(key.lower().replace("_", "").replace("-", ""))
            if field and field != key:
                raise TextError(f"{key} must be spelled {field}", node.key_start)
            if field and _HOMES[field] != place:
                raise TextError(f"{key} belongs in {_HOMES[field]}, not in {place}", node.key_start)
