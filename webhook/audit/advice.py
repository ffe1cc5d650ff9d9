"""How a workload's pods are made anew. A command is given only where it is safe to paste."""

import shlex
from collections.abc import Iterable
from typing import NamedTuple

from webhook.audit.workload import Workload
from webhook.audit.world import World
from webhook.kube.kinds import REPLICATED
from webhook.kube.objects import ControllerSpec
from webhook.kube.rollouts import leaves_none_ready, operator_of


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


def drain_commands(node: str, to_move: Iterable[Workload], world: World) -> list[str]:
    """With the node cordoned, a rolling restart starts each new pod on another."""
    restarts = [each for workload in to_move if (each := rolling_restart(workload).arguments)]
    waits = [("rollout", "status", *arguments[2:]) for arguments in restarts]
    steps = [("cordon", node), *restarts, *waits, ("drain", node, "--ignore-daemonsets")]
    return [_kubectl(arguments, world) for arguments in steps]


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
