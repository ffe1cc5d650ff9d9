"""The rules on how a rollout loses requests, alike for a manifest and for running pods."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from webhook.audit.advice import Advice, max_delay, restart
from webhook.audit.replicas import autoscaler_of, is_lone_store, least_replicas, rollout_has_gap
from webhook.audit.results import Result
from webhook.audit.workload import Entrance, Workload
from webhook.audit.world import World
from webhook.invocation import LAMEDUCK
from webhook.kube import kinds
from webhook.kube.owners import STATIC_POD
from webhook.planner import (
    ENABLED_LABEL,
    PREFIX,
    Action,
    ContainerShutdown,
    Finding,
    FindingId,
    Outcome,
    PodState,
    Severity,
    Shutdown,
    SkipReason,
)
from webhook.wording import some

_USE_INJECT = f"put the delay in its manifest with `{LAMEDUCK} inject`"
# The AWS controller's health checks take 20 s to fail a node, after kube-proxy has learnt of it.
# Azure's take 10 s, and GKE's 6 s.
_UNTIL_THE_NODE_FAILS_ITS_CHECK = 25
_AWS_GATE = "target-health."
_GATE_LABEL = "elbv2.k8s.aws/pod-readiness-gate-inject"
_AUTO_MODE_GATE_LABEL = "eks.amazonaws.com/pod-readiness-gate-inject"


class _Lag(NamedTuple):
    """How long something goes on sending to a deleted pod."""

    certain: bool
    seconds: int
    sender: str
    setting: str  # the annotation that outlasts it
    new_connections: bool  # it opens new ones, so max-delay sees its traffic


def no_delay(workload: Workload, world: World) -> Iterator[Finding]:
    for container, entrances in _needing_a_delay(workload, world):
        if _serves_for(container, workload.shutdown) or _waits_by_choice(container):
            continue
        if not container.timing.hook_known:
            stops = "shows no delay in its spec, so it may stop"
        elif container.timing.sleeps or container.facts.mesh or container.facts.reserve:
            stops = "begins its own shutdown"
        else:
            stops = "stops"
        yield FindingId.NO_DELAY.finding(
            f"{stops} with requests still coming from {_services(entrances)}; "
            f"{_cure(workload, container, world)}",
            container.name,
        )
        if workload.assessment.could_opt_in:
            return  # That one annotation cures the other containers too.


def delay_short(workload: Workload, world: World) -> Iterator[Finding]:
    for container, entrances in _needing_a_delay(workload, world):
        has = _serves_for(container, workload.shutdown)
        if not (has or _waits_by_choice(container)):
            continue  # no-delay says it, and its cure names the same setting
        longest = max(has, container.timing.max_delay, workload.shutdown.max_delay)
        lags = _lags(workload, entrances)
        outlasting = (
            lag for lag in lags if lag.seconds > (longest if lag.new_connections else has)
        )
        if lag := max(outlasting, default=None):
            stays = lag.new_connections and max_delay(workload, world, max(120, lag.seconds))
            other = stays or f"measure the time with `{LAMEDUCK} drill`"
            yield FindingId.DELAY_SHORT.finding(
                f"its delay is {has}s, but {lag.sender} may send for {lag.seconds}s; "
                f"set {lag.setting}, or {other}",
                container.name,
                severity=None if lag.certain else Severity.INFO,
            )


def no_readiness_probe(workload: Workload, world: World) -> Iterator[Finding]:
    specs = [slot.container for slot in workload.pod.slots()]
    probed = {spec.name for spec in specs if spec.readiness_probe or spec.startup_probe}
    for container, entrances in _reached(workload, workload.for_clients):
        if container.name not in probed:
            yield FindingId.NO_READINESS_PROBE.finding(
                f"may get requests from {_services(entrances)} before it listens; "
                "add a readinessProbe",
                container.name,
                field="readinessProbe",
            )


def no_readiness_gate(workload: Workload, world: World) -> Iterator[Finding]:
    balancers = (each for entrance in workload.for_clients for each in entrance.balancers)
    balancer = max((each for each in balancers if each.profile.startswith("aws-")), default=None)
    gates = workload.placement.readiness_gates
    if balancer is None or any(gate.condition_type.startswith(_AWS_GATE) for gate in gates):
        return
    if rollout_has_gap(workload, world):
        return
    name = workload.id.namespace
    namespace = world.named(kinds.NAMESPACE, "", name, workload.file)
    labels = namespace.metadata.labels if namespace else {}
    label = _AUTO_MODE_GATE_LABEL if balancer.auto_mode else _GATE_LABEL
    labelled = "enabled" in (labels.get(_GATE_LABEL), labels.get(_AUTO_MODE_GATE_LABEL))
    if workload.pods and labelled:
        advice = restart(workload)
        advice = advice._replace(words=f"they may be older than {label}, so {advice.words}")
    elif workload.pods or (namespace and not labelled):
        words = f"label the namespace {name} with {label}: enabled"
        advice = Advice(words, ("label", "namespace", name, f"{label}=enabled"))
    else:
        return
    finding = FindingId.NO_READINESS_GATE.finding(
        "its pods get no readiness gate, so a rollout stops old ones before the load balancer of "
        f"the {balancer.shown_by} uses the new; {advice.words}"
    )
    command = advice.command(world) if workload.pods else None
    yield Result.of(finding, place=namespace.place() if namespace else None, command=command)


def stays_in_service(workload: Workload, world: World) -> Iterator[Finding]:
    has_clients = bool(workload.for_clients)
    kept = [
        entrance
        for entrance in workload.entrances
        if entrance.service.spec.publish_not_ready_addresses
        and not entrance.service.is_for_one_pod
        and not (entrance.service.is_headless and has_clients)
    ]
    if kept:
        public = any(each.routed or each.service.spec.type == "LoadBalancer" for each in kept)
        balanced = not all(each.service.is_headless for each in kept)
        takes_clients = public or (balanced and not has_clients)
        loses = takes_clients and not rollout_has_gap(workload, world)
        finding = FindingId.STAYS_IN_SERVICE.finding(
            f"publishNotReadyAddresses keeps it in {_services(kept)} until it is gone, whatever "
            "its delay; use that only for peers, and give clients a Service without it",
            severity=Severity.WARNING if loses else None,
        )
        yield Result.of(finding, place=kept[0].service.place("publishNotReadyAddresses"))


def no_spare_replica(workload: Workload, world: World) -> Iterator[Finding]:
    controller, kind = workload.controller, workload.id.kind
    if not (controller and workload.serves and rollout_has_gap(workload, world)):
        return
    place = controller.place("strategy", "updateStrategy")
    lone = kind != "DaemonSet" and least_replicas(workload, world) == 1
    recreates = controller.spec.strategy.type == "Recreate"
    during = "during a rollout" + (" or a node's drain" if lone and not recreates else "")
    # In a Deployment's rolling update, the new pods don't wait for the old ones to go.
    if (delay := workload.shutdown.delay) and (recreates or kind != "Deployment"):
        during += f", and its delay lengthens that gap by {delay}s"
    accept = f"or set {PREFIX}accept: {FindingId.NO_SPARE_REPLICA}"
    if recreates:
        cause, cure = "the strategy Recreate", f"use RollingUpdate if two pods may run, {accept}"
    elif kind == "StatefulSet" and lone:
        cause, cure = "a single replica", f"run more replicas if the app allows it, {accept}"
        scaled_by = autoscaler_of(workload, world) or controller
        place = scaled_by.place("minReplicas", "minReplicaCount", "replicas")
    else:
        cause, cure = "its maxUnavailable", "lower that, or run more replicas"
    finding = FindingId.NO_SPARE_REPLICA.finding(f"{cause} leaves no ready pod {during}; {cure}")
    yield Result.of(finding, place=place)


def namespace_excluded(workload: Workload, world: World) -> Iterator[Finding]:
    assessment = workload.assessment
    missed = assessment.state is not PodState.CURRENT and assessment.expected.managed
    if workload.excluded and missed and workload.id.kind != STATIC_POD:
        yield FindingId.NAMESPACE_EXCLUDED.finding(
            f"the webhook never sees the namespace {workload.id.namespace}, so its settings are "
            f"not applied; {_USE_INJECT}, or use another namespace",
            severity=None if assessment.opted_in else Severity.INFO,
        )


def _needing_a_delay(
    workload: Workload, world: World
) -> Iterator[tuple[ContainerShutdown, list[Entrance]]]:
    entrances = workload.for_clients
    if workload.assessment.plan.skipped is SkipReason.NOT_SERVING:
        entrances = [entrance for entrance in entrances if entrance.routed]
    if not entrances or workload.shutdown.drains_itself or is_lone_store(workload, world):
        return
    # Whatever its strategy, a drain leaves the replicas on other nodes.
    others_stay = world.draining and least_replicas(workload, world) > 1
    if others_stay or not rollout_has_gap(workload, world):
        yield from _reached(workload, entrances)


def _reached(
    workload: Workload, entrances: Iterable[Entrance]
) -> Iterator[tuple[ContainerShutdown, list[Entrance]]]:
    if workload.id.kind == STATIC_POD:
        return  # static-pod says it
    by_container = defaultdict(list)
    for entrance in entrances:
        by_container[entrance.container].append(entrance)
    for container in workload.shutdown.containers:
        if container.name in by_container:
            yield container, by_container[container.name]


def _lags(workload: Workload, entrances: list[Entrance]) -> Iterator[_Lag]:
    def by_profile(name: str, sender: str, certain: bool) -> Iterator[_Lag]:
        if isinstance(seconds := workload.config.profiles[name].bare.get("delay"), int):
            setting = f"{PREFIX}profile: {name}"
            yield _Lag(certain, seconds, sender, setting, name in ("aws-nlb", "headless-dns"))

    for entrance in entrances:
        for balancer in entrance.balancers:
            sender = f"the load balancer of the {balancer.shown_by}"
            yield from by_profile(balancer.profile, sender, balancer.certain)
        if entrance.service.keeps_to_its_node and not entrance.balancers:
            sender = f"under externalTrafficPolicy: Local, {_services([entrance])}"
            seconds = _UNTIL_THE_NODE_FAILS_ITS_CHECK
            balanced = entrance.routed or entrance.service.spec.type == "LoadBalancer"
            yield _Lag(balanced, seconds, sender, f"{PREFIX}delay: {seconds}s", True)
    if all(each.service.is_headless and not each.routed for each in entrances):
        sender = f"clients that cache the addresses of {_services(entrances)}"
        yield from by_profile("headless-dns", sender, certain=False)


def _services(entrances: Iterable[Entrance]) -> str:
    names = sorted({entrance.service.metadata.name for entrance in entrances})
    return f"the Service{'s' if names[1:] else ''} {some(names)}"


def _serves_for(container: ContainerShutdown, shutdown: Shutdown) -> int:
    timing = container.timing
    until_signal = timing.delay
    if container.facts.announces:
        until_signal = max(timing.delay, timing.sleeps)  # it stops nothing before it sleeps
    elif container.sidecar and not container.has_own_hook:
        until_signal = max(timing.delay, shutdown.delay)  # its signal waits for the main container
    return until_signal + container.facts.delay


def _waits_by_choice(container: ContainerShutdown) -> bool:
    """Its owner chose a wait or a command in place of a delay."""
    return container.action is Action.WRAPPED and not container.settings.delay


def _cure(workload: Workload, container: ContainerShutdown, world: World) -> str:
    assessment = workload.assessment
    if workload.excluded:
        return f"the webhook never sees its namespace, so {_USE_INJECT}"
    if assessment.could_opt_in:
        lags = _lags(workload, workload.for_clients)
        lag = max((lag for lag in lags if lag.certain), default=None)
        setting = lag.setting if lag else f'{ENABLED_LABEL}: "true"'
        then = f", and install the chart or use `{LAMEDUCK} inject`"
        return f"annotate the pod template with {setting}{then if world.webhook_is_gone() else ''}"
    if assessment.plan.outcome is Outcome.NOT_ENABLED:
        return f"opt it in, or set {PREFIX}accept: no-delay"
    if assessment.plan.outcome is Outcome.INVALID_SETTING:
        return "correct its settings"
    if assessment.plan.skipped is SkipReason.NOT_SERVING:
        return f'set {PREFIX}only-serving: "false"'
    if container.unwrappable:
        return f"see {FindingId.HOOK_NOT_WRAPPED}"
    if workload.shutdown.delay:
        return f"to give it a delay, set {PREFIX}delay.{container.name}"
    return "see its settings and other findings"
