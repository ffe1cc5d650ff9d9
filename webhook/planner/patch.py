"""The JSON Patch. One that does not apply blocks the pod, so each step minds what is missing."""

from collections.abc import Sequence
from typing import Any

import msgspec

from webhook.planner.findings import GRACE_FIELD
from webhook.planner.hooks import http, toolbox
from webhook.planner.hooks.toolbox import Toolbox
from webhook.planner.hooks.wrapper import parse
from webhook.planner.names import MANAGED_LABEL, STATUS_ANNOTATION, VALIDATE_LABEL
from webhook.planner.result import Operation
from webhook.planner.settings.policy import Config
from webhook.pod import Container, Handler, Pod, Slot, json_size

# The API server's limit on all of an object's annotations, keys included.
_MAX_ANNOTATIONS = 256 * 1024
# etcd stores 1.5 MiB by default. The rest is for what the cluster adds, such as the status.
_MAX_POD = 1_500_000
# A pod of more JSON than this can be stored only if the limit was raised, or if it is made of many
# short fields. Then the real limit is unknown, and an ordinary patch is very unlikely to cross it.
_PAST_ETCD = 1_700_000
_MAX_GROWTH_PAST_ETCD = 4096
_STATUS_PATH = "/metadata/annotations/" + STATUS_ANNOTATION.replace("/", "~1")

Hooks = Sequence[tuple[Slot, Handler | None]]


def spec_patch(pod: Pod, hooks: Hooks, grace: int | None, config: Config) -> list[Operation]:
    box = Toolbox(pod, config) if _involves_toolbox(pod, hooks) else None
    if box and box.image and not box.name_is_taken:
        hooks = [(slot, box.relocated(hook)) for slot, hook in hooks]
    patch = _grace_patch(pod, grace)
    for slot, hook in hooks:
        if hook != slot.container.pre_stop:
            patch.append(_hook_operation(slot, hook))
        if box:
            patch += _pod_ip_patch(slot, hook)
    if box and not box.name_is_taken:
        # Last, since a new first init container moves the sidecars along.
        patch += _toolbox_patch(pod, hooks, box)
    return patch


def probe_patch(slot: Slot, graces: dict[str, int]) -> list[Operation]:
    standing = slot.container.probe_graces() if graces else {}
    return [
        _add(f"{slot.path}/{probe}/{GRACE_FIELD}", seconds)
        for probe, seconds in graces.items()
        if seconds != standing[probe]
    ]


def _grace_patch(pod: Pod, grace: int | None) -> list[Operation]:
    """None leaves it to the default."""
    if grace is None:
        return [_remove(f"/spec/{GRACE_FIELD}")]
    return [] if grace == pod.grace else [_add(f"/spec/{GRACE_FIELD}", grace)]


def unmarking_patch(pod: Pod) -> list[Operation]:
    patch = [_remove(_STATUS_PATH)] if STATUS_ANNOTATION in pod.annotations else []
    return [*patch, *_label_patch(pod, ())]


def metadata_patch(pod: Pod, status: str, labels: Sequence[str]) -> list[Operation]:
    patch = [] if pod.metadata else [_add("/metadata", {})]
    if not pod.annotations:
        patch.append(_add("/metadata/annotations", {STATUS_ANNOTATION: status}))
    elif pod.annotations.get(STATUS_ANNOTATION) != status:
        patch.append(_add(_STATUS_PATH, status))
    return [*patch, *_label_patch(pod, labels)]


def _label_patch(pod: Pod, wanted: Sequence[str]) -> list[Operation]:
    if wanted and not pod.labels:
        return [_add("/metadata/labels", dict.fromkeys(wanted, "true"))]
    patch = []
    for label in (MANAGED_LABEL, VALIDATE_LABEL):
        path = "/metadata/labels/" + label.replace("/", "~1")
        if label in wanted and pod.labels.get(label) != "true":
            patch.append(_add(path, "true"))
        elif label not in wanted and label in pod.labels:
            patch.append(_remove(path))
    return patch


def status_fits(pod: Pod, status: str) -> bool:
    annotations = pod.annotations | {STATUS_ANNOTATION: status}
    text = "".join([key + (value or "") for key, value in annotations.items()])
    return len(text.encode(errors="replace")) <= _MAX_ANNOTATIONS


def can_be_stored(pod: Pod, patch: Sequence[Operation]) -> bool:
    """Whether etcd would take the patched pod. It holds a shorter form than the JSON we count."""
    if not patch:
        return True
    size, growth = pod.size or json_size(pod), _patch_size(patch)
    if size + growth <= _MAX_POD:
        return True
    # A wrapper repeats the hook that it replaces.
    paths = {operation["path"] for operation in patch}
    replaced = [s for s in pod.slots() if f"{s.path}/lifecycle/preStop" in paths]
    growth -= sum(json_size(slot.container.pre_stop) for slot in replaced)
    if size > _PAST_ETCD:
        return growth <= _MAX_GROWTH_PAST_ETCD
    return growth <= 0 or size + growth <= _MAX_POD


def _patch_size(patch: Sequence[Operation]) -> int:
    try:
        return len(msgspec.json.encode(patch))  # several times as fast
    except UnicodeEncodeError:  # YAML may hold a lone surrogate
        return json_size(patch)


def _hook_operation(slot: Slot, hook: Handler | None) -> Operation:
    path = f"{slot.path}/lifecycle"
    if hook is None:
        return _remove(f"{path}/preStop")
    value = {"exec": {"command": list(hook.argv)}} if hook.exec else msgspec.to_builtins(hook)
    # `lifecycle` may also hold postStart and stopSignal.
    if slot.container.lifecycle is None:
        return _add(path, {"preStop": value})
    return _add(f"{path}/preStop", value)


def _pod_ip_patch(slot: Slot, hook: Handler | None) -> list[Operation]:
    env = slot.container.env
    index = next((n for n, variable in enumerate(env or ()) if variable.name == http.POD_IP), None)
    needed = _sends_request(hook)
    if needed and index is None:
        return [_append(f"{slot.path}/env", env, http.POD_IP_VARIABLE)]
    if not needed and index is not None and _sends_request(slot.container.pre_stop):
        return [_remove(f"{slot.path}/env/{index}")]
    return []


def _involves_toolbox(pod: Pod, hooks: Hooks) -> bool:
    names = [volume.name for volume in pod.spec.volumes or ()]
    names += [container.name for container in pod.spec.init_containers or ()]
    return toolbox.NAME in names or any(
        toolbox.is_used_by(hook) or toolbox.is_used_by(slot.container.pre_stop)
        for slot, hook in hooks
    )


def _toolbox_patch(pod: Pod, hooks: Hooks, box: Toolbox) -> list[Operation]:
    """From any parts of a toolbox, of either mode, to the whole one that the hooks need or none."""
    patch, needed = [], False
    for slot, hook in hooks:
        container, path = slot.container, f"{slot.path}/volumeMounts"
        uses = toolbox.is_used_by(hook)
        index = toolbox.mount_index(container)
        if uses and index is None and not toolbox.path_is_taken(container):
            patch.append(_append(path, container.volume_mounts, toolbox.MOUNT))
        elif not uses and index is not None:
            patch.append(_remove(f"{path}/{index}"))
        needed = needed or uses
    if needed and not box.image:
        return []  # a hook of the user's own names it, and we have none to give
    if needed:
        model = hooks[0][0].container
        return [*patch, *_volume_patch(pod, box), *_init_container_patch(pod, box, model)]
    if _mounted_by_others(pod, box):
        return patch
    if box.position is not None:
        patch.append(_remove(f"/spec/initContainers/{box.position}"))
    if box.volume_index is not None:
        patch.append(_remove(f"/spec/volumes/{box.volume_index}"))
    return patch


def _volume_patch(pod: Pod, box: Toolbox) -> list[Operation]:
    if box.volume is None:
        return [_append("/spec/volumes", pod.spec.volumes, box.new_volume())]
    if box.is_copied == (box.volume.image is None):
        return []
    path = f"/spec/volumes/{box.volume_index}"
    return [_remove(path), _add(path, box.new_volume())]


def _init_container_patch(pod: Pod, box: Toolbox, model: Container) -> list[Operation]:
    path = f"/spec/initContainers/{box.position}"
    if box.init and box.is_copied and box.copied_to == box.program:
        if toolbox.mount_index(box.init) is not None:
            return []
        return [_append(f"{path}/volumeMounts", box.init.volume_mounts, toolbox.WRITABLE_MOUNT)]
    patch = [_remove(path)] if box.init else []
    if box.init and not box.is_copied and len(pod.spec.init_containers or ()) == 1:
        return [_remove("/spec/initContainers")]
    if not box.is_copied:
        return patch
    container = box.new_init_container(model)
    if pod.spec.init_containers:
        return [*patch, _add("/spec/initContainers/0", container)]
    return [_add("/spec/initContainers", [container])]


def _mounted_by_others(pod: Pod, box: Toolbox) -> bool:
    """Whether the volume has a mount that is not ours to remove."""
    plain_inits = [c for c in pod.spec.init_containers or () if c.restart_policy != "Always"]
    if any(toolbox.mount_index(each) is not None for each in plain_inits if each is not box.init):
        return True
    return any(
        mount.name == toolbox.NAME and mount.mount_path != toolbox.DIRECTORY
        for container in (*(pod.spec.containers or ()), *(pod.spec.init_containers or ()))
        for mount in container.volume_mounts or ()
    )


def _sends_request(hook: Handler | None) -> bool:
    wrapper = parse(hook.argv) if hook and toolbox.is_used_by(hook) else None
    return wrapper is not None and wrapper.http


def _append(path: str, items: Sequence[object] | None, value: dict[str, Any]) -> Operation:
    # A copy, because whoever applies the patch may put the value into a document of its own.
    value = msgspec.to_builtins(value)
    return _add(f"{path}/-", value) if items else _add(path, [value])


def _add(path: str, value: object) -> Operation:
    return {"op": "add", "path": path, "value": value}


def _remove(path: str) -> Operation:
    return {"op": "remove", "path": path}
