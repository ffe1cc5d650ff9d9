"""`not-applied` and `stale`: a pod is changed only when it is created, so these need a restart."""

from collections.abc import Iterator, Sequence

from webhook.audit.advice import Advice, restart
from webhook.audit.model import LiveWorkload, WorkloadFinding
from webhook.audit.webhooks import Webhooks
from webhook.kube.owners import STATIC_POD
from webhook.planner import Assessment, FindingId, Outcome, PodState

_IDS = {PodState.NOT_APPLIED: FindingId.NOT_APPLIED, PodState.STALE: FindingId.STALE}


def outdated(
    workload: LiveWorkload, webhooks: Webhooks, kubectl_flags: Sequence[str]
) -> Iterator[WorkloadFinding]:
    if workload.id.kind == STATIC_POD:
        return
    for variant in workload.variants:
        assessment = variant.assessment
        # In a namespace that the webhook never sees, namespace-excluded says it.
        never_applied = variant.situation.excluded and assessment.expected.managed
        if not variant.pods or assessment.state not in _IDS or never_applied:
            continue
        if webhooks.is_down(workload.id.namespace):
            advice = Advice("leave its pods running until a webhook is ready: see no-webhook")
        else:
            advice = restart(workload, variant.names)
        finding_id, fault = _IDS[assessment.state], _difference(assessment)
        if lost := assessment.missing_toolbox():
            finding_id, fault = FindingId.NOT_APPLIED, lost[0].message
        finding = finding_id.finding(f"{fault}; {advice.words}")
        yield WorkloadFinding(finding, variant.names, advice.command(kubectl_flags))


def _difference(assessment: Assessment) -> str:
    current, expected = assessment.current, assessment.expected
    has = f"{current.delay}s"
    if assessment.state is PodState.NOT_APPLIED:
        had = f"only its own {has}" if current.delay else "no delay"
        return f"opted in but has {had}: it is older than the opt-in, or the webhook missed it"
    if assessment.plan.outcome is Outcome.NOT_ENABLED:
        return f"has a delay of {has} but is no longer opted in"
    if assessment.lowered is not None:
        return f"has a delay of {has}, where the settings now ask for {assessment.lowered}s"
    for old, new in zip(current.containers, expected.containers, strict=True):
        if old.timing.delay != new.timing.delay:
            where = f" in container {old.name}" if current.containers[1:] else ""
            now = f"the settings now give {new.timing.delay}s"
            return f"has a delay of {old.timing.delay}s{where}, where {now}"
    if current.grace != expected.grace:
        now = f"the settings now give {expected.grace}s"
        return f"has a grace period of {current.grace}s, where {now}"
    return "has a wrapper that differs from the one that the settings now give"
