"""The rules that need running pods, or what only a cluster knows about them."""

from collections import defaultdict
from collections.abc import Iterator

from webhook.audit.advice import Advice, restart
from webhook.audit.results import Result
from webhook.audit.workload import Workload
from webhook.audit.world import World
from webhook.invocation import LAMEDUCK
from webhook.kube.node_shutdown import Kubelet, seconds_for
from webhook.kube.owners import STATIC_POD
from webhook.planner import (
    Action,
    Assessment,
    Finding,
    FindingId,
    PodState,
    Severity,
    shortfall,
)
from webhook.wording import some, span

_IDS = {PodState.NOT_APPLIED: FindingId.NOT_APPLIED, PodState.STALE: FindingId.STALE}


def outdated(workload: Workload, world: World) -> Iterator[Finding]:
    """A pod is changed only when it is created, so these need a restart."""
    assessment = workload.assessment
    if not workload.pods or workload.id.kind == STATIC_POD or assessment.state not in _IDS:
        return
    if workload.excluded and assessment.expected.managed:
        return  # namespace-excluded says it
    if world.webhook_is_gone() and assessment.state is PodState.STALE:
        return  # Its config went with it, and a new pod would be no safer.
    # An injected template brings a missing delay by itself, but not the webhook's newer settings.
    needs_webhook = not workload.is_injected or assessment.state is PodState.STALE
    if needs_webhook and world.webhook_is_down(workload.id.namespace):
        advice = Advice("leave its pods running until a webhook is ready: see no-webhook")
    else:
        advice = restart(workload)
    finding_id, fault = _IDS[assessment.state], _difference(assessment)
    if lost := assessment.missing_toolbox():
        finding_id, fault = FindingId.NOT_APPLIED, lost[0].message
    yield Result.of(finding_id.finding(f"{fault}; {advice.words}"), command=advice.command(world))


def left_behind(workload: Workload, world: World) -> Iterator[Finding]:
    """After an uninstall. Such a delay goes on working, so this harms nothing."""
    if world.webhook_is_gone() and workload.delayed_by_webhook:
        advice = restart(workload)
        finding = FindingId.NO_WEBHOOK.finding(
            f"still has the delay from a webhook that is gone; to remove that, {advice.words}",
            severity=Severity.INFO,
        )
        yield Result.of(finding, command=advice.command(world))


def static_pod(workload: Workload, world: World) -> Iterator[Finding]:
    if workload.id.kind == STATIC_POD:
        assessment = workload.assessment
        lacks = (workload.for_clients or assessment.opted_in) and not assessment.current.delay
        yield FindingId.STATIC_POD.finding(
            "runs from a file on the node, where no webhook reaches; a delay goes in that file",
            severity=Severity.WARNING if lacks else Severity.INFO,
        )


def node_budget(workload: Workload, world: World) -> Iterator[Finding]:
    shutdown, priority = workload.shutdown, workload.placement.priority
    # With no hook and no delay, all that it "needs" is a reserve that nobody chose.
    if not any(container.timing.duration for container in shutdown.containers):
        return
    by_seconds = defaultdict(list)
    for pod in workload.pods:
        if groups := world.kubelets.get(pod.node, Kubelet()).groups:
            by_seconds[seconds_for(priority, groups)].append(pod.name)
    for seconds, pods in sorted(by_seconds.items()):
        if seconds < shutdown.need and (lost := shortfall(shutdown, min(seconds, shutdown.grace))):
            finding = FindingId.NODE_BUDGET.finding(
                f"a node shutdown grants priority {priority} only {seconds}s of the "
                f"{shutdown.need}s needed, so {lost}; shorten the delay or hook, or give its "
                "priority group more time in the kubelet's configuration"
            )
            yield Result.of(finding, pods=tuple(pods))


def old_kubelet(workload: Workload, world: World) -> Iterator[Finding]:
    containers = workload.assessment.current.containers
    if not any(c.action is Action.SLEEP and c.timing.delay for c in containers):
        return
    for pod in workload.pods:
        if version := world.kubelets.get(pod.node, Kubelet()).too_old:
            finding = FindingId.OLD_KUBELET.finding(
                f"its delay is a native sleep, which its node's kubelet {version} skips, so "
                "it stops at once; upgrade the node to 1.30, or run the pod on another"
            )
            yield Result.of(finding, pods=(pod.name,))


def stateful_sets(workload: Workload, world: World) -> Iterator[Finding]:
    """The two halves of an ordered deletion."""
    if workload.id.kind != "StatefulSet" or workload.manifest or not workload.controller:
        return
    spec, shutdown = workload.controller.spec, workload.variants[0].shutdown
    if not spec.replicas and not workload.pods:
        yield FindingId.STATEFULSET_AT_ZERO.finding(
            "is left at 0 replicas; if that was the first step of deleting it, it can be "
            "deleted now"
        )
    elif spec.replicas > 1 and spec.pod_management_policy == "OrderedReady":
        replicas, most = spec.replicas, shutdown.grace
        each = min(shutdown.need, most)
        least = min(shutdown.delay, each)
        yield FindingId.STATEFULSET_SCALE_DOWN.finding(
            f"scaling to 0 stops one pod at a time and takes about {span(replicas * each)} "
            f"({replicas} x {each}s): at least {span(replicas * least)}, and at most "
            f"{span(replicas * most)}"
        )


def failed_hooks(workload: Workload, world: World) -> Iterator[Finding]:
    by_container = defaultdict(list)
    for event in workload.variants[0].failed_hooks:
        by_container[event.involved_object.container].append(event)
    for container, events in sorted(by_container.items()):
        pods = sorted({event.involved_object.name for event in events})
        last = max(filter(None, (event.last_timestamp for event in events)), default=None)
        when = f", last at {last:%Y-%m-%d %H:%M %Z}" if last else ""
        # A clean `solr stop` leaves one too, since the hook dies with its container.
        yield FindingId.HOOK_FAILED.finding(
            f"the kubelet reported FailedPreStopHook for {some(pods)}{when}; a hook that stops its "
            f"own container leaves that event too, so see with `{LAMEDUCK} watch` if the delay ran",
            container or None,
        )


def _difference(assessment: Assessment) -> str:
    delay = assessment.current.delay
    had = f"only its own {delay}s" if delay else "no delay"
    missed = f"opted in but has {had}: it is older than the opt-in, or the webhook missed it"
    return assessment.stale or missed
