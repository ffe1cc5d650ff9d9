"""Slips that hide a whole object."""

from collections.abc import Iterator

from webhook.kube.kinds import WORKLOADS
from webhook.manifests.slips.slip import Slip
from webhook.manifests.spelling import meant
from webhook.manifests.tree import NodeKind, YamlNode
from webhook.planner import ENABLED_LABEL, printable
from webhook.planner.findings import quoted

_VERSION_OF = {name: kind.api_version for name, kind in WORKLOADS.items()}
_VERSION_OF |= {"Namespace": "v1", "List": "v1"}
_READ_KINDS = {*_VERSION_OF, "Service"}
_ROOT_KEYS = ("apiVersion", "kind", "metadata", "spec", "items")


def joined_objects(node: YamlNode) -> Slip | None:
    """Files that were joined with no `---`, if one of them holds a kind that lameduck reads."""
    entries = node.target.children if node.target.kind is NodeKind.MAPPING else ()
    kinds = [str(entry.target.value) for entry in entries if entry.key == "kind"]
    keys = [entry.key for entry in entries]
    only_its_kind_twice = len(set(kinds)) == 1 and keys.count("metadata") + keys.count("items") < 2
    is_read = any(kind in _READ_KINDS or kind.endswith("List") for kind in kinds)
    if len(kinds) < 2 or only_its_kind_twice or not is_read:
        return None
    seen = set()
    for entry in entries:
        if entry.key in seen and entry.key in _ROOT_KEYS:
            break
        seen.add(entry.key)
    lost = f"it overwrites the {printable(kinds[0], 40)} above"
    return Slip(entry.key_start, f"another object starts here, and {lost}; put --- between them")


def hidden_object(node: YamlNode, kind: str, version: str) -> Iterator[Slip]:
    """For an object of no kind that lameduck reads: why it is not the one that was meant."""
    fields = node.fields()
    wrong = {
        right: child
        for key, child in fields.items()
        if key not in _ROOT_KEYS and (right := meant(key, _ROOT_KEYS)) and right not in fields
    }
    meant_fields = fields | wrong
    if "metadata" not in meant_fields and "items" not in meant_fields:
        return  # Helm values may have a `kind` too.
    kind, version = (
        str(wrong[key].target.value) if key in wrong else read
        for key, read in (("kind", kind), ("apiVersion", version))
    )
    right_kind = _kind_meant(kind, version)
    if right_kind is None or not _may_hide_something(right_kind, meant_fields):
        return
    passed_over = f"so the {right_kind} is passed over"
    for right, child in wrong.items():
        yield Slip(child.key_start, f"{quoted(str(child.key))} is not {right}, {passed_over}")
    if kind != right_kind and "kind" in meant_fields:
        message = f"the kind {quoted(kind)} is not {right_kind}, {passed_over}"
        yield Slip(meant_fields["kind"].key_start, message)
    right_version = _VERSION_OF[right_kind]
    if version != right_version and right_kind != "List":
        message = f"it needs apiVersion: {right_version}, {passed_over}"
        yield Slip(meant_fields.get("apiVersion", node).key_start, message)


def _kind_meant(kind: str, version: str) -> str | None:
    """Custom resources reuse built-in names, such as OpenKruise's StatefulSet."""
    right = meant(kind, _VERSION_OF)
    if right is None:
        return None
    is_custom = "." in version and not meant(version.replace(".k8s.io", ""), [_VERSION_OF[right]])
    return None if is_custom else right


def _may_hide_something(kind: str, fields: dict[str, YamlNode]) -> bool:
    if kind == "List":
        return "items" in fields and any(item.fields() for item in fields["items"].items())
    if kind == "Namespace":
        return "metadata" in fields and _holds(fields["metadata"], ENABLED_LABEL)
    return "spec" in fields and _holds(fields["spec"], "containers")


def _holds(node: YamlNode, key: str) -> bool:
    fields = node.fields()
    return any(name.lower() == key or _holds(child, key) for name, child in fields.items())
