"""The rules on a node's drain: it may take every ready pod of a workload, or hang on its budget."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import msgspec
import yaml

from webhook.audit.advice import max_delay, rolling_restart
from webhook.audit.entrances import only_kube_proxy_sends
from webhook.audit.replicas import autoscaler_of, is_lone_store, least_replicas, rollout_has_gap
from webhook.audit.results import Result
from webhook.audit.workload import Entrance, Workload
from webhook.audit.world import World
from webhook.kube import kinds
from webhook.kube.budgets import Budget
from webhook.kube.objects import Place
from webhook.kube.rollouts import operator_of
from webhook.planner import PREFIX, Finding, FindingId
from webhook.wording import count, some

# These start a new pod as soon as the old one begins to stop.
_REPLACED_AT_ONCE = kinds.REPLICATED.keys() - {kinds.STATEFUL_SET.name}
_UNSCALED = (kinds.DAEMON_SET.name, kinds.JOB.name, kinds.POD.name)
_ACCEPT = f"drain at a quiet time, and set {PREFIX}accept: {FindingId.EVICTION_OUTAGE}"
_UNTIL_REPLACED = 120  # seconds


class _Covered(NamedTuple):
    """What a budget selects."""

    pods: int
    unscaled: Workload | None  # it has no number of replicas, and so the budget can't be counted


def eviction_blocked(workload: Workload, world: World) -> Iterator[Finding]:
    if not is_evicted(workload, world):
        return
    budgets = world.selecting(kinds.BUDGET, workload)
    if (names := sorted({budget.metadata.name for budget in budgets}))[1:]:
        finding = FindingId.EVICTION_BLOCKED.finding(
            f"the PodDisruptionBudgets {some(names)} all select it, so every eviction is refused; "
            "keep only one of them"
        )
        yield _with_a_way_out(finding, budgets[-1].place("selector"), workload, world)
        return
    for budget in budgets:
        if message := _refusal(budget, workload, world):
            place = budget.place("maxUnavailable", "minAvailable")
            finding = FindingId.EVICTION_BLOCKED.finding(message)
            yield _with_a_way_out(finding, place, workload, world)


def eviction_outage(workload: Workload, world: World) -> Iterator[Finding]:
    if not _loses_every_pod(workload, world):
        return
    controller, scaler = workload.controller, autoscaler_of(workload, world)
    place = controller.place("replicas") if controller else None
    budget = None
    if workload.id.kind == kinds.POD.name:
        message = "has no controller, so nothing replaces it after a drain; use a Deployment"
    elif least_replicas(workload, world) > 1:
        node = next(pod.node for pod in workload.all_pods if pod.ready)
        cure = "add a PodDisruptionBudget with maxUnavailable: 1"
        if budgets := world.selecting(kinds.BUDGET, workload):
            cure = f"give the PodDisruptionBudget {budgets[0].metadata.name} maxUnavailable: 1"
        else:
            budget = _budget_for(workload)
        message = f"a drain of {node} takes all of its ready pods at once; {cure}"
    elif _no_spare_replica_says_it(workload, world):
        return
    else:
        has, cure = "its only replica", "set replicas: 2 if the app allows it"
        if scaler:
            has, cure = "the one replica that its autoscaler keeps", "raise its minimum to 2"
            place = scaler.place("minReplicas", "minReplicaCount")
        if claim := _claim_of_one_node(workload, world):
            cure = f"only one node can mount its volume {claim}, so {_ACCEPT}"
        elif is_lone_store(workload, world):
            cure = f"replicate its data, or {_ACCEPT}"
        elif _serves_until_replaced(workload, world) and (
            setting := max_delay(workload, world, _UNTIL_REPLACED)
        ):
            cure += f", or serve until the new pod is ready with {setting}"
        message = f"a node's drain takes {has}; {cure}"
    result = _with_a_way_out(FindingId.EVICTION_OUTAGE.finding(message), place, workload, world)
    yield result if result.command else Result.of(result, yaml=budget)


def no_budget(workload: Workload, world: World) -> Iterator[Finding]:
    if not (workload.controller and workload.serves and is_evicted(workload, world)):
        return
    replicas = least_replicas(workload, world)
    if replicas < 2 or world.selecting(kinds.BUDGET, workload) or _loses_every_pod(workload, world):
        return
    finding = FindingId.NO_BUDGET.finding(
        f"drains may take its {replicas} replicas at once; add a PodDisruptionBudget with "
        "maxUnavailable: 1"
    )
    yield Result.of(
        finding, place=workload.controller.place("replicas"), yaml=_budget_for(workload)
    )


def is_evicted(workload: Workload, world: World) -> bool:
    """A Job's pods are soon gone, so they count only for the drain that is about to begin."""
    lasts = world.draining or not workload.pod.runs_to_completion
    return bool(lasts) and workload.is_drained and least_replicas(workload, world) > 0


def _no_spare_replica_says_it(workload: Workload, world: World) -> bool:
    """Whether the lone replica is also why a rollout has a gap. Recreate is a cause of its own."""
    recreates = workload.controller and workload.controller.spec.strategy.type == "Recreate"
    expects_no_outage = workload.shutdown.max_delay
    return rollout_has_gap(workload, world) and not (
        recreates or expects_no_outage or world.draining
    )


def _refusal(budget: Budget, workload: Workload, world: World) -> str | None:
    """Why the budget holds up a drain, and the cure."""
    name, status = f"the PodDisruptionBudget {budget.metadata.name}", budget.status
    if world.draining:
        here = [pod for pod in workload.pods if pod.node == world.draining and pod.started]
        if not any(pod.ready or budget.holds_unready_pods for pod in here):
            return None
    pods, unscaled = _covered_by(budget, world)
    if unscaled:
        return (
            f"{name} ({budget.limit}) allows no eviction, since it selects the {unscaled.id.kind} "
            f"{unscaled.id.name}, which has no number of replicas; narrow its selector, or give "
            "minAvailable a whole number instead"
        )
    if budget.allows(pods):
        if not (world.draining and status.observed_generation) or status.disruptions_allowed:
            return None
        return (
            f"{name} allows no eviction now: it wants {count(status.desired_healthy, 'ready pod')} "
            f"and counts {status.current_healthy}; mend the pods that are not ready, or wait"
        )
    cure = "give the budget maxUnavailable: 1 instead"
    if operator := operator_of(budget):
        cure = f"it belongs to the {operator}, so change it there"
    elif workload.id.kind in _UNSCALED:
        cure = "wait for its pods to end, or remove the budget"
    elif pods == 1 and workload.serves:
        cure = f"run two replicas, and {cure}"
    return f"{name} ({budget.limit}) allows no eviction of its {count(pods, 'pod')}; {cure}"


def _covered_by(budget: Budget, world: World) -> _Covered:
    def add_up() -> _Covered:
        selected = defaultdict(list)
        for each in world.selected_by(kinds.BUDGET, budget):
            if world.draining or not each.pod.runs_to_completion:
                selected[each.id].append(each)
        pods = ready = 0
        unscaled = []
        for first, *others in selected.values():
            running = [pod for variant in (first, *others) for pod in variant.pods]
            ready += sum(pod.ready for pod in running)
            if budget.needs_scale and first.id.kind in _UNSCALED:
                unscaled.append(first)
            else:
                whole = len(running) == len(first.all_pods)
                pods += least_replicas(first, world) if whole else len(running)
        # An audit of some workloads has not seen the others that share their budget.
        pods += max(0, budget.status.current_healthy - ready)
        # The disruption controller passes over bare pods, and gives up on the other kinds.
        fatal = (each for each in unscaled if each.id.kind != kinds.POD.name or not pods)
        return _Covered(pods, next(fatal, None))

    return world.once(("covered", id(budget)), add_up)


def _loses_every_pod(workload: Workload, world: World) -> bool:
    if not (workload.serves and is_evicted(workload, world)):
        return False
    if workload.shutdown.max_delay and _serves_until_replaced(workload, world):
        return False
    ready = [pod for pod in workload.all_pods if pod.ready]
    nodes = {pod.node for pod in ready}
    if world.draining and nodes != {world.draining}:
        return False
    replicas = least_replicas(workload, world)
    if replicas > 1 and len(nodes) != 1:
        return False
    # A budget counts a pod that is not ready as one that is gone already.
    at_risk = max(replicas, len(ready)) if replicas > 1 else 1
    if any(eviction_blocked(workload, world)):
        return False
    budgets = world.selecting(kinds.BUDGET, workload)
    if any(budget.allows(_covered_by(budget, world).pods) < at_risk for budget in budgets):
        return False
    ways_in = workload.for_clients or workload.entrances
    return not all(_has_stand_in(workload, entrance, nodes, world) for entrance in ways_in)


def _has_stand_in(workload: Workload, entrance: Entrance, nodes: set[str], world: World) -> bool:
    """Whether another workload, such as a canary, goes on serving that Service."""
    for other in world.selected_by(kinds.SERVICE, entrance.service):
        if other.id != workload.id and any(e.service is entrance.service for e in other.entrances):
            if other.manifest and least_replicas(other, world):
                return True
            if any(pod.ready and pod.node not in nodes for pod in other.pods):
                return True
    return False


def _serves_until_replaced(workload: Workload, world: World) -> bool:
    """Whether max-delay bridges the time until a new pod is ready."""
    replaced = workload.id.kind in _REPLACED_AT_ONCE and not _claim_of_one_node(workload, world)
    return replaced and only_kube_proxy_sends(workload, world)


def _claim_of_one_node(workload: Workload, world: World) -> str | None:
    """With such a volume, a pod on another node starts only once the old one has gone."""
    for volume in workload.placement.volumes:
        if name := volume.persistent_volume_claim.claim_name:
            claim = world.named(kinds.CLAIM, workload.id.namespace, name, workload.file)
            if claim and claim.is_for_one_node and workload.id.kind in _REPLACED_AT_ONCE:
                return name
    return None


def _with_a_way_out(
    finding: Finding, place: Place | None, workload: Workload, world: World
) -> Result:
    """Before a drain, a restart may get this one done without changing any object."""
    can_move = world.draining and not (
        _claim_of_one_node(workload, world) or is_lone_store(workload, world)
    )
    command = rolling_restart(workload).command(world) if can_move else None
    if command is None:
        return Result.of(finding, place=place)
    fault = finding.message.partition("; ")[0]
    cure = "after `kubectl cordon`, a rolling restart moves it safely"
    return Result.of(finding, message=f"{fault}; {cure}", command=command)


def _budget_for(workload: Workload) -> str | None:
    if workload.controller is None:
        return None
    selector = msgspec.to_builtins(workload.controller.spec.selector)
    template = workload.pod if workload.manifest else workload.controller.spec.template
    metadata = {"name": workload.id.name}
    if workload.manifest is None or workload.manifest.namespace:
        metadata["namespace"] = workload.id.namespace
    spec = {"maxUnavailable": 1, "selector": selector or {"matchLabels": template.labels}}
    lines = [f"apiVersion: {kinds.BUDGET.api_version}\nkind: {kinds.BUDGET.name}\n"]
    for key, value in (("metadata", metadata), ("spec", spec)):
        flow = yaml.safe_dump(value, default_flow_style=True, sort_keys=False, width=1000)
        lines.append(f"{key}: {flow}")
    return "".join(lines)
