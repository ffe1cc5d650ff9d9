"""The findings on how a workload loses requests, alike for a manifest and for a running pod."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from webhook.audit.workload import Entrance, Workload
from webhook.audit.world import World
from webhook.kube import kinds
from webhook.kube.owners import STATIC_POD
from webhook.kube.rollouts import leaves_none_ready
from webhook.planner import (
    ENABLED_LABEL,
    PREFIX,
    Action,
    Config,
    ContainerShutdown,
    Finding,
    FindingId,
    Outcome,
    PodState,
    Severity,
    Shutdown,
)
from webhook.planner.result import SkipReason
from webhook.wording import some

_USE_INJECT = "put the delay in its manifest with `lameduck inject`"


def no_delay(workload: Workload, world: World) -> Iterator[Finding]:
    shutdown = workload.shutdown
    if shutdown.drains_itself or workload.assessment.plan.skipped is SkipReason.NOT_SERVING:
        return
    severity = Severity.INFO if workload.manifest else Severity.WARNING
    reached = list(_reached(workload))
    if any(_serves_for(container, shutdown) for container, _ in reached):
        severity = Severity.INFO  # the pod has its delay, and only a side door lacks one
    for container, entrances in reached:
        if _serves_for(container, shutdown) or _waits_by_choice(container):
            continue
        if not container.timing.hook_known:
            lack = "no delay that its spec shows, so it may stop"
        elif container.timing.sleeps or container.facts.mesh or container.facts.reserve:
            lack = "no delay before its own shutdown begins, so it may stop"
        else:
            lack = "no delay, so it stops"
        yield FindingId.NO_DELAY.finding(
            f"is behind {_services(entrances)} with {lack} while requests still arrive; "
            f"{_cure(workload, container)}",
            container.name,
            severity=severity,
        )


def delay_short(workload: Workload, world: World) -> Iterator[Finding]:
    shutdown = workload.shutdown
    for container, entrances in _reached(workload):
        asked = [
            (seconds, balancer)
            for entrance in entrances
            for balancer in entrance.balancers
            if isinstance(seconds := _delay_of(balancer.profile, workload.config), int)
        ]
        seconds, balancer = max(asked, default=(0, None))
        has = _serves_for(container, shutdown)
        if balancer and has < seconds and not shutdown.drains_itself:
            yield FindingId.DELAY_SHORT.finding(
                f"its delay is {has}s, but the {balancer.shown_by} shows a load balancer whose "
                f"profile asks for {seconds}s; set {PREFIX}profile: {balancer.profile}, or "
                "measure the time with `lameduck drill`",
                container.name,
            )


def no_readiness_probe(workload: Workload, world: World) -> Iterator[Finding]:
    specs = [slot.container for slot in workload.pod.slots()]
    probed = {spec.name for spec in specs if spec.readiness_probe or spec.startup_probe}
    for container, entrances in _reached(workload):
        early = [e for e in entrances if not e.service.spec.publish_not_ready_addresses]
        if early and container.name not in probed:
            yield FindingId.NO_READINESS_PROBE.finding(
                f"has no readiness probe, so a new pod may get requests from {_services(early)} "
                "before it listens; add a readinessProbe",
                container.name,
                field="readinessProbe",
            )


def stays_in_service(workload: Workload, world: World) -> Iterator[Finding]:
    if kept := [e for e in workload.entrances if e.service.spec.publish_not_ready_addresses]:
        yield FindingId.STAYS_IN_SERVICE.finding(
            f"publishNotReadyAddresses keeps it in {_services(kept)} until it is gone, whatever "
            "its delay; use that only for peers, and give clients a Service without it"
        )


def no_spare_replica(workload: Workload, world: World) -> Iterator[Finding]:
    kind, controller = workload.id.kind, workload.controller
    if not (workload.entrances and controller and kind in kinds.REPLICATED):
        return
    spec = controller.spec
    for scaler in world.pointing_at(kinds.AUTOSCALER, kinds.REPLICATED[kind], controller):
        if scaler.spec.min_replicas and spec.replicas:
            spec = replace(spec, replicas=scaler.spec.min_replicas)
    if not leaves_none_ready(kind, spec):
        return
    delay = workload.shutdown.delay
    effect = f"its delay lengthens that gap by {delay}s" if delay else "a delay lengthens that gap"
    if kind == "Deployment" and spec.strategy.type == "Recreate":
        cause, cure = "the strategy Recreate", "use RollingUpdate if two pods may run at once"
    elif kind == "StatefulSet" and spec.replicas == 1:
        cause, cure = "a single replica", "run more replicas if the app allows it"
    elif kind == "Deployment":
        # Here the new pods start without waiting for the old ones to go.
        effect = "a delay does not keep the old ones ready"
        cause, cure = "its maxUnavailable", "lower that, and raise maxSurge"
    else:
        cause, cure = "its maxUnavailable", "lower that"
    yield FindingId.NO_SPARE_REPLICA.finding(
        f"{cause} leaves no ready pod during a rollout, and {effect}; {cure}", field="strategy"
    )


def namespace_excluded(workload: Workload, world: World) -> Iterator[Finding]:
    assessment, namespace = workload.assessment, workload.id.namespace
    if workload.id.kind == STATIC_POD or not (workload.pods or workload.manifest):
        return
    missed = assessment.state is not PodState.CURRENT and assessment.expected.managed
    if workload.excluded and missed:
        yield FindingId.NAMESPACE_EXCLUDED.finding(
            f"the webhook never sees the namespace {namespace}, so its settings are not applied; "
            f"{_USE_INJECT}, or use another namespace",
            severity=Severity.WARNING if assessment.opted_in else Severity.INFO,
        )


def _reached(workload: Workload) -> Iterator[tuple[ContainerShutdown, list[Entrance]]]:
    if workload.id.kind == STATIC_POD:
        return
    by_container = defaultdict(list)
    for entrance in workload.entrances:
        by_container[entrance.container].append(entrance)
    for container in workload.shutdown.containers:
        if container.name in by_container:
            yield container, by_container[container.name]


def _services(entrances: Iterable[Entrance]) -> str:
    names = sorted({entrance.service.metadata.name for entrance in entrances})
    return f"the Service{'s' if names[1:] else ''} {some(names)}"


def _serves_for(container: ContainerShutdown, shutdown: Shutdown) -> int:
    timing = container.timing
    if container.facts.announces:
        return max(timing.delay, timing.sleeps)  # such a hook stops nothing before it sleeps
    if container.sidecar and not container.has_own_hook:
        return max(timing.delay, shutdown.delay)  # its signal waits for the main container
    return timing.delay


def _waits_by_choice(container: ContainerShutdown) -> bool:
    """Its owner chose a wait or a command in place of a delay."""
    return container.action is Action.WRAPPED and not container.settings.delay


def _delay_of(profile: str, config: Config) -> object:
    return config.profiles[profile].bare.get("delay")


def _cure(workload: Workload, container: ContainerShutdown) -> str:
    assessment = workload.assessment
    if workload.excluded:
        return f"the webhook never sees its namespace, so {_USE_INJECT}"
    if assessment.could_opt_in:
        return f"annotate the pod template with {ENABLED_LABEL}=true"
    if assessment.plan.outcome is Outcome.NOT_ENABLED:
        return f"opt it in, or set {PREFIX}accept: no-delay"
    if assessment.plan.outcome is Outcome.INVALID_SETTING:
        return "correct its settings"
    if container.unwrappable:
        return f"see {FindingId.HOOK_NOT_WRAPPED}"
    if workload.shutdown.delay:
        return f"to give it one, set {PREFIX}delay.{container.name}"
    return "see its settings and other findings"
