"""Cures that can be pasted. Each is given only where it is safe, and would work."""

import shlex
from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace

from webhook.audit.workload import Workload, names_of
from webhook.audit.world import World
from webhook.kube.kinds import REPLICATED
from webhook.kube.objects import ControllerSpec
from webhook.kube.rollouts import leaves_none_ready, operator_of
from webhook.planner import PREFIX, plan
from webhook.pod import TemplateMeta
from webhook.wording import span


class Drain(NamedTuple):
    """The check before a node's drain."""

    node: str
    pods: int  # those on it that were checked
    commands: list[str]  # that get it done, in their order
    notes: list[str]  # to read before they are pasted


class Advice(NamedTuple):
    words: str
    arguments: tuple[str, ...] = ()  # of kubectl

    def command(self, world: World) -> str | None:
        return _kubectl(self.arguments, world) if self.arguments else None


def restart(workload: Workload) -> Advice:
    namespace, kind, name = workload.id
    if obstacle := _obstacle(workload):
        return Advice(obstacle)
    if kind == "Rollout":
        return Advice("restart it", ("argo", "rollouts", "restart", name, "-n", namespace))
    if _rolls(workload):
        target = f"{kind.lower()}/{name}"
        return Advice("restart it", ("rollout", "restart", target, "-n", namespace))
    first = workload.pods[0].name
    return Advice("delete its pods one at a time", ("delete", "pod", first, "-n", namespace))


def rolling_restart(workload: Workload) -> Advice:
    """Only one that evicts nothing, and keeps a pod ready throughout."""
    advice = restart(workload)
    return advice if advice.arguments and _rolls(workload) else Advice(advice.words)


def drain(node: str, to_move: Iterable[Workload], world: World) -> Drain:
    """With the node cordoned, a rolling restart starts each new pod on another."""
    here = [(each, pod) for each in world.workloads for pod in each.pods if pod.node == node]
    evicted = [each for each, _ in here if each.is_drained]
    # Without these flags, kubectl evicts nothing from a node that has such a pod.
    losses = {
        ("--delete-emptydir-data", "the emptyDir volumes of"): [
            each for each in evicted if any(v.empty_dir for v in each.placement.volumes)
        ],
        ("--force", "for good, since no controller replaces them,"): [
            each for each in evicted if each.id.kind == "Pod"
        ],
    }
    flags, notes = ["--ignore-daemonsets"], []
    for (flag, what), losers in losses.items():
        if losers:
            flags.append(flag)
            notes.append(f"{flag} deletes {what} {names_of(losers)}.")
    restarts = [each for workload in to_move if (each := rolling_restart(workload).arguments)]
    waits = [("rollout", "status", *arguments[2:]) for arguments in restarts]
    steps = [("cordon", node), *restarts, *waits, ("drain", node, *flags)]
    return Drain(node, len(here), [_kubectl(arguments, world) for arguments in steps], notes)


def max_delay(workload: Workload, world: World, seconds: int) -> str | None:
    """The annotations by which the planner would grant that, if there are any."""
    pod, namespace = workload.pod, world.namespace(workload.id.namespace, workload.pod)

    def is_granted(more: dict[str, str]) -> bool:
        metadata = replace(pod.metadata or TemplateMeta(), annotations=pod.annotations | more)
        planned = plan(replace(pod, metadata=metadata), workload.config, namespace).shutdown
        return planned is not None and planned.max_delay >= seconds

    if workload.shutdown.main.settings.max_delay and not workload.shutdown.max_delay:
        return None  # It has asked, and delay-fixed says what stands in the way.
    key, value = f"{PREFIX}max-delay", span(seconds)
    if is_granted({key: value}):
        return f"{key}: {value}"
    may_have_a_shell = workload.shutdown.main.facts.shell is None
    if may_have_a_shell and is_granted({key: value, f"{PREFIX}shell": "image"}):
        return f"{key}: {value} and, if its image has a shell, {PREFIX}shell: image"
    return None


def _kubectl(arguments: tuple[str, ...], world: World) -> str:
    # Whoever writes a pod chooses its owner's name, and this line gets pasted into a shell.
    return shlex.join(("kubectl", *arguments, *world.kubectl_flags))


def _rolls(workload: Workload) -> bool:
    controller = workload.controller
    on_delete = controller and controller.spec.update_strategy.type == "OnDelete"
    return REPLICATED[workload.id.kind].rolls and not on_delete


def _obstacle(workload: Workload) -> str | None:
    """What to do instead, where a command would do harm or nothing."""
    _, kind, name = workload.id
    controller = workload.controller
    if kind == "Pod":
        return "it has no controller, so it changes only when it is created again"
    if kind == "Job":
        return "a Job's pods change only when it runs again"
    if kind not in REPLICATED:
        return _leave_to(f"{kind} {name}")
    if controller is None:
        return f"its pods must be replaced, but its {kind} was not seen, so check who manages it"
    if operator := operator_of(controller):
        return _leave_to(operator)
    spec = controller.spec
    if spec.paused:
        return "it is paused, so its pods are replaced only once it is resumed and restarted"
    if _rolls(workload) and (partition := spec.update_strategy.rolling_update.partition):
        return f"its partition is {partition}, so a rollout spares the pods below that; lower it"
    if _all_at_once(kind, spec, len(workload.all_pods)):
        return "replacing its pods leaves none ready for a while, so choose a quiet time for that"
    return None


def _all_at_once(kind: str, spec: ControllerSpec, pods: int) -> bool:
    if kind == "DaemonSet":
        return leaves_none_ready(kind, spec, nodes=pods if pods > 1 else None)
    if kind in ("Deployment", "StatefulSet"):
        return leaves_none_ready(kind, spec)
    return spec.replicas == 1


def _leave_to(owner: str) -> str:
    # The Solr operator, for one, moves replicas off a pod before it deletes it.
    return f"it belongs to the {owner}, so have that operator replace its pods"
