"""The planner as its callers use it."""

import json

import jsonpatch

from webhook.config import read_config
from webhook.planner import Namespace, plan, read_pod
from webhook.planner.hooks import toolbox, wrapper
from webhook.planner.timing import Timing


def mutate(pod, config=None, namespace="shop", enabled=None):
    """The pod as it would be stored, and its plan."""
    result = plan(read_pod(pod), read_config(config), Namespace(namespace, enabled))
    return jsonpatch.apply_patch(pod, json.loads(json.dumps(result.patch))), result


def stopped(pod):
    """The containers that the kubelet has to stop: the regular ones, then the sidecars."""
    inits = pod["spec"].get("initContainers") or []
    return pod["spec"]["containers"] + [c for c in inits if c.get("restartPolicy") == "Always"]


def hook_of(container):
    return (container.get("lifecycle") or {}).get("preStop")


def argv_of(pod, index=0):
    return hook_of(stopped(pod)[index])["exec"]["command"]


def grace_of(pod):
    return pod["spec"]["terminationGracePeriodSeconds"]


def ids(result):
    return sorted(finding.id for finding in result.findings)


def message(result, finding_id):
    (found,) = (finding for finding in result.findings if finding.id == finding_id)
    return found.warning()


def annotate(pod, **settings):
    changes = {f"lameduck.io/{key.replace('_', '-')}": value for key, value in settings.items()}
    pod["metadata"]["annotations"] |= changes
    return pod


def summary(before, after):
    """Each container's hook, in the words of pods.yaml."""
    return [
        _summary(hook_of(a), hook_of(b))
        for a, b in zip(stopped(before), stopped(after), strict=True)
    ]


def _summary(before, after):
    if after == before:
        return "same"
    if "sleep" in after:
        return f"sleep {after['sleep']['seconds']}"
    found = wrapper.parse(tuple(after["exec"]["command"]))
    shell = "toolbox" if found.shell in toolbox.SHELLS else found.shell[0]
    timing = found.shown_in(Timing())
    waits = f" {timing.wait}" * bool(timing.wait) + f" max {timing.max_delay}" * bool(
        timing.max_delay
    )
    return f"{shell} {timing.order} {timing.pause}{waits}"
