"""A pod from its tree, or the place and cause of what kubectl or the API server would refuse."""

import json
import re
from typing import Any

from webhook.manifests.keys import check_fields, meant
from webhook.manifests.tree import NodeKind, Path, TextError, YamlNode
from webhook.planner import InvalidPodError, Pod, read_pod
from webhook.planner.findings import quoted

_STRING_MAPS = ("annotations", "labels")
_WRONG_TYPE = re.compile(r"Expected `(\w+)[^`]*`, got ")
_TYPES = {
    "str": "a string",
    "int": "a whole number",
    "object": "a mapping",
    "array": "a list",
}


def check_metadata(owner: YamlNode) -> None:
    for field in _STRING_MAPS:
        for key, node in owner.fields_at("metadata", field).items():
            if not isinstance(node.data(), str | None):
                raise _wrong_type(f"the {field[:-1]} {key}", node, "str")


def read_template(workload: YamlNode, path: Path) -> Pod:
    containers = (*path, "spec", "containers")
    found = workload.find(containers)
    if found is None or found.data() in (None, []):
        _check_spelling(workload, containers)
        cure = "if this is a kustomize patch, pass the output of `kustomize build`"
        place = workload.nearest(containers).key_start
        raise TextError(f"{_dotted(containers)} is missing or empty; {cure}", place)
    template = workload.nearest(path)
    check_metadata(template)
    check_fields(template)
    fields = template.fields()
    try:
        pod = read_pod({key: _sent(fields[key]) for key in ("metadata", "spec") if key in fields})
        pod.slots()
    except InvalidPodError as error:
        raise _located(str(error), template) from None
    return pod


def _check_spelling(node: YamlNode, path: Path) -> None:
    """Name the misspelled key, if that is why nothing is at the path."""
    for step in map(str, path):
        fields = node.fields()
        if step not in fields:
            for key, child in fields.items():
                if key != "initContainers" and meant(key, [step]):
                    raise TextError(f"{quoted(key)} must be spelled {step}", child.key_start)
            return
        node = fields[step]


def _sent(node: YamlNode) -> Any:
    """The data as the API server decodes it: a null field is unset, a null label is empty."""
    node = node.target
    if node.kind is NodeKind.SEQUENCE:
        return [_sent(item) for item in node.children]
    if node.kind is NodeKind.SCALAR:
        return node.value
    return {
        key: child.data() if key in _STRING_MAPS else _sent(child)
        for key, child in node.fields().items()
        if child.target.kind is not NodeKind.SCALAR or child.target.value is not None
    }


def _located(message: str, template: YamlNode) -> TextError:
    field = re.search(r"(?:metadata|spec)(?:\.\w+|\[\d+\])*", message)
    steps = re.findall(r"\w+", field[0]) if field else []
    path = tuple(int(step) if step.isdigit() else step for step in steps)
    node = template.nearest(path)
    if (wrong := _WRONG_TYPE.match(message)) and "[...]" not in message:
        return _wrong_type(_dotted(path), node, wrong[1])
    if field and message.startswith(field[0]):
        message = _dotted(path) + message[field.end() :]
    return TextError(message, node.key_start)


def _wrong_type(subject: str, node: YamlNode, expected: str) -> TextError:
    value, wanted = node.data(), _TYPES.get(expected, expected)
    if isinstance(value, dict | list):
        cause = f"is {_TYPES['object' if isinstance(value, dict) else 'array']}, not {wanted}"
    elif value is None:
        cause = f"is null: make it {wanted}, or remove it"
    elif expected == "str":
        read = "a boolean" if isinstance(value, bool) else "a number"
        cause = f"is read as {read}, which Kubernetes refuses there: put it in quotes"
    elif isinstance(value, str) and re.search(r"\$[{(]|\{\{", value):
        cause = "is an unrendered template: render it first"
    else:
        cause = f"is {json.dumps(value)[:40]}, not {wanted}"
    return TextError(f"{subject} {cause}", node.key_start)


def _dotted(path: Path) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)[1:]
