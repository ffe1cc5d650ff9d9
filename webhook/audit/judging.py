"""The one way to judge a workload, for `explain`, `inject` and `audit`."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from msgspec.structs import replace

from webhook.audit import evictions, running, traffic
from webhook.audit.results import Judged, Result, read_ids
from webhook.audit.scripts import HookScripts
from webhook.audit.workload import Workload
from webhook.audit.world import World
from webhook.kube.objects import Controller, Place, Placement
from webhook.kube.owners import WorkloadId
from webhook.kube.volumes import Mounts
from webhook.planner import (
    ACCEPT_ANNOTATION,
    Finding,
    FindingId,
    Outcome,
    Pod,
    PodState,
    Severity,
    assess,
)

# It may yield a Result, to give a command or the place of another object. A message states the
# fault, and after a semicolon its cure.
Rule = Callable[[Workload, World], Iterable[Finding]]

# These say what the webhook would do, which is no news about a pod that it has been done to.
_CHANGES = (FindingId.GRACE_EXTENDED, FindingId.TOOLBOX_ADDED)


def planned(workload: Workload, world: World) -> Iterator[Finding]:
    """What the pod alone shows, such as a hook that overruns its grace period."""
    manifest, assessment = workload.manifest, workload.assessment
    for finding in assessment.findings:
        if manifest or assessment.state is PodState.PREVIEW or finding.id not in _CHANGES:
            yield finding
    yield from manifest.findings if manifest else ()
    yield from workload.findings


RULES: tuple[Rule, ...] = (
    running.outdated,
    running.left_behind,
    running.static_pod,
    planned,
    traffic.namespace_excluded,
    traffic.no_delay,
    traffic.delay_short,
    traffic.no_readiness_probe,
    traffic.no_readiness_gate,
    traffic.stays_in_service,
    traffic.no_spare_replica,
    evictions.eviction_blocked,
    evictions.eviction_outage,
    evictions.no_budget,
    running.node_budget,
    running.old_kubelet,
    running.stateful_sets,
    running.failed_hooks,
)


def judge(workload: Workload, world: World) -> Judged:
    """Every rule's findings, the worst first. Variants that get the same one share it."""
    pods: dict[Result, set[str]] = {}
    for variant in workload.variants:
        for rule in RULES:
            for found in rule(variant, world):
                result = Result.of(found)
                names = result.pods or (pod.name for pod in variant.pods)
                pods.setdefault(replace(result, pods=()), set()).update(names)
    accepted = {each for variant in workload.variants for each in variant.accepted}
    results = [
        replace(
            result,
            place=result.place or _place(workload, result),
            pods=tuple(sorted(names)),
            accepted=result.id in accepted,
        )
        for result, names in pods.items()
    ]
    results.sort(key=lambda result: (result.accepted, list(Severity).index(result.severity)))
    return Judged(workload, results)


def read_workload(
    identity: WorkloadId,
    pod: Pod,
    placement: Placement,
    mounts: Callable[[], Mounts],
    controller: Controller | None,
    world: World,
) -> Workload:
    """Raises InvalidPodError."""
    namespace, config = world.namespace(identity.namespace, pod), world.config(identity.namespace)
    assessment = assess(pod, config, namespace, world.assume_enabled)
    excluded = namespace.enabled is not False and world.excludes(namespace.name)
    only_on_paper = excluded or assessment.plan.outcome is Outcome.DENIED
    shutdown = assessment.current if only_on_paper else assessment.expected
    accepted, faults = read_ids(pod.annotations.get(ACCEPT_ANNOTATION) or "")
    findings = tuple(
        FindingId.UNKNOWN_SETTING.finding(f"{ACCEPT_ANNOTATION}: {fault}", field=ACCEPT_ANNOTATION)
        for fault in faults
    )
    if any(container.has_own_hook for container in shutdown.containers):
        read = partial(world.script, near=controller.file if controller else None)
        shutdown, about_scripts = HookScripts(pod, mounts(), namespace, read).apply(
            shutdown, config
        )
        findings += about_scripts
    workload = Workload(
        identity,
        pod,
        placement,
        controller,
        config,
        assessment,
        shutdown,
        excluded,
        findings,
        accepted,
    )
    workload.variants.append(workload)
    return workload


def _place(workload: Workload, finding: Finding) -> Place | None:
    manifest = workload.manifest
    return Place(manifest.file, manifest.lines.of_finding(finding)) if manifest else None
