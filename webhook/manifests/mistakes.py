"""Mistakes that leave a manifest readable, and hide a workload, a setting or a hook in it.

One that hides none of these is kubectl's business: real charts repeat labels, for one.
"""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any

from webhook.kube.kinds import WORKLOADS, template_path
from webhook.manifests.keys import meant, misplaced_in_namespace, misplaced_in_workload
from webhook.manifests.tree import NodeKind, Path, TextError, YamlNode
from webhook.planner import ENABLED_LABEL, PREFIX, printable
from webhook.planner.findings import GRACE_FIELD, quoted

_MOST = 20  # for one object

_VERSION_OF = {name: kind.api_version for name, kind in WORKLOADS.items()}
_VERSION_OF |= {"Namespace": "v1", "List": "v1"}
_READ_KINDS = {*_VERSION_OF, "Service"}
_ROOT_KEYS = ("apiVersion", "kind", "metadata", "spec", "items")

_HOOKS = ("preStop", "postStart")
_CONTAINER_LISTS = ("containers", "initContainers")
# What lies on the way to a setting or a hook.
_WAYS = {
    *("metadata", "annotations", "labels", "spec", "jobTemplate", "template", "lifecycle"),
    *_CONTAINER_LISTS,
}

_BUILT_IN = {name: kind.api_version for name, kind in WORKLOADS.items() if not kind.custom}
_TEMPLATE_PATHS = {kind.template or () for kind in WORKLOADS.values()}


def find_mistakes(node: YamlNode, kind: str, version: str) -> list[TextError]:
    """In one object of the input, whose kind and version are as they were read."""
    if joined := _joined_objects(node):
        return [joined]  # All else that is wrong with the mixture follows from it.
    template = template_path(kind, version) if version else None
    if template is not None:
        mistakes = chain(_repeated_keys(node), misplaced_in_workload(node, template))
    elif (kind, version) == ("Namespace", "v1"):
        mistakes = chain(_repeated_keys(node), misplaced_in_namespace(node))
    else:
        mistakes = chain(_hidden_object(node, kind, version))
    return sorted(islice(mistakes, _MOST), key=lambda each: (each.offset, str(each)))


def _joined_objects(node: YamlNode) -> TextError | None:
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
    return TextError(
        f"another object starts here, and {lost}; put --- between them", entry.key_start
    )


def _hidden_object(node: YamlNode, kind: str, version: str) -> Iterator[TextError]:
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
        yield TextError(f"{quoted(str(child.key))} is not {right}, {passed_over}", child.key_start)
    if kind != right_kind and "kind" in meant_fields:
        message = f"the kind {quoted(kind)} is not {right_kind}, {passed_over}"
        yield TextError(message, meant_fields["kind"].key_start)
    right_version = _VERSION_OF[right_kind]
    if version != right_version and right_kind != "List":
        message = f"it needs apiVersion: {right_version}, {passed_over}"
        yield TextError(message, meant_fields.get("apiVersion", node).key_start)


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


def _repeated_keys(node: YamlNode, in_hook: bool = False) -> Iterator[TextError]:
    """Of a key that stands twice the later one wins, and what the earlier held is lost."""
    for item in node.items():
        yield from _repeated_keys(item, in_hook)
    if node.target.kind is not NodeKind.MAPPING:
        return
    fields = node.fields()
    for child in node.target.children:
        if child.key is not None and (winner := fields[child.key]) is not child:
            yield from _loss(child, winner, node.target, in_hook)
    for key, child in fields.items():
        if key in _CONTAINER_LISTS:
            yield from _joined_containers(child)
        if in_hook or key in _WAYS or key in _HOOKS:
            yield from _repeated_keys(child, in_hook or key in _HOOKS)


def _joined_containers(containers: YamlNode) -> Iterator[TextError]:
    for container in containers.items():
        names = [child for child in container.target.children if child.key == "name"]
        if len(names) > 1 and names[0].data() != names[-1].data():
            lost = f"the container {printable(str(names[0].data()), 63)} is dropped"
            yield TextError(
                f"name is repeated here, so {lost}; is a dash missing?", names[-1].key_start
            )


def _loss(
    loser: YamlNode, winner: YamlNode, mapping: YamlNode, in_hook: bool
) -> Iterator[TextError]:
    key = str(loser.key)
    kept = dict(_stakes(winner, (key,), in_hook))
    lost = (path for path, value in _stakes(loser, (key,), in_hook) if kept.get(path) != value)
    if (path := next(lost, None)) is None:
        return
    name = printable(key, 80)
    what = "its value" if len(path) == 1 else f"its {printable(str(path[-1]), 80)}"
    if winner in mapping.children:
        message = f"{name} is repeated here, so the earlier one is dropped with {what}"
        yield TextError(f"{message}; make the two into one", winner.key_start)
    else:
        message = f"a later << merges another {name} in, so this one is dropped with {what}"
        yield TextError(f"{message}; put the << first", loser.key_start)


def _stakes(node: YamlNode, path: Path, in_hook: bool) -> Iterator[tuple[Path, Any]]:
    """The settings, hooks, grace periods and containers at or below a key, each with its value."""
    key = str(path[-1])
    if in_hook or key in (*_HOOKS, GRACE_FIELD) or key.startswith(PREFIX):
        if (value := node.data()) is not None:
            yield path, value
    elif key in _CONTAINER_LISTS:
        for container in node.items():
            named = (*path, f"container {container.nearest(('name',)).target.value}")
            yield named, True
            for field, child in container.fields().items():
                yield from _stakes(child, (*named, field), in_hook)
    elif key in _WAYS:
        for field, child in node.fields().items():
            yield from _stakes(child, (*path, field), in_hook)


def check_other_kind(
    node: YamlNode, kind: str, version: str, mistakes: Sequence[TextError]
) -> None:
    """Refuse an object that we would pass over, if it is a workload but for a mistake."""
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
    if mistakes and mistakes[0].offset != place.key_start:
        raise mistakes[0]
    raise TextError(cause, place.start)
