"""The way back to the author's pod, from which the commands start.

It believes the status, as the webhook must not: whoever runs a command could edit the pod anyway.
"""

import json
from collections.abc import Sequence
from typing import Any

import jsonpatch
import msgspec
from msgspec.structs import replace

from webhook.planner import patch
from webhook.planner.earlier import Earlier, authored_probe_grace, authors_hook, within
from webhook.planner.hooks.toolbox import MOUNTED_BUSYBOX, Toolbox
from webhook.planner.read import SeenPod
from webhook.planner.result import Operation
from webhook.planner.settings.policy import Config, ToolboxMode
from webhook.planner.status import GraceChange, Status
from webhook.pod import DEFAULT_GRACE, Pod


def undo(seen: SeenPod, earlier: Earlier, config: Config) -> list[Operation]:
    """The patch that takes off all that an earlier pass did."""
    pod, status = seen.pod, earlier.status
    is_wrapped = any(each.unwrapped.wrapper for each in seen.containers)
    # With no status, nothing tells how much of the grace period is ours.
    if status is None and (seen.enabled or not is_wrapped):
        return []
    grace = status.authored_grace(pod.grace) if status and pod.grace else pod.grace
    is_unset = earlier.grace_unset and grace == DEFAULT_GRACE != pod.grace
    operations = []
    for each in seen.containers if status else ():
        probes = each.slot.container.probe_graces().items()
        authored = {probe: authored_probe_grace(each, seen, probe, now) for probe, now in probes}
        operations += patch.probe_patch(each.slot, authored)
    hooks = [(each.slot, within(grace, authors_hook(each, seen))) for each in seen.containers]
    operations += patch.spec_patch(pod, hooks, None if is_unset else grace, config)
    if seen.enabled and earlier.lowered_to is not None:
        limit = Status(1, GraceChange(grace, grace, earlier.lowered_to), {}, [])
        return [*operations, *patch.metadata_patch(pod, limit.text(), labels=())]
    return [*operations, *patch.unmarking_patch(pod)]


def patched(pod: Pod, operations: Sequence[Operation]) -> Pod:
    data = jsonpatch.apply_patch(_as_json(pod), _as_json(operations), in_place=True)
    return msgspec.convert(data, Pod)


def with_its_toolbox(config: Config, pod: Pod) -> Config:
    """With no toolbox in the config, a pod keeps the one that it was injected with."""
    box = Toolbox(pod, config)
    if box.image == config.toolbox_image:
        return config
    mounted = box.program == MOUNTED_BUSYBOX
    mode = ToolboxMode.IMAGE_VOLUME if mounted else ToolboxMode.INIT_CONTAINER
    return replace(config, toolbox_image=box.image, toolbox_mode=mode)


def _as_json(value: object) -> Any:
    """With lists for tuples, which a patch can change."""
    return json.loads(json.dumps(msgspec.to_builtins(value)))
