"""The ways in which running pods lose requests that no restart would help, and `static-pod`."""

from collections.abc import Iterator

from webhook.audit import traffic
from webhook.audit.model import LiveWorkload, Variant, WorkloadFinding
from webhook.kube.owners import STATIC_POD
from webhook.planner import Config, Finding, FindingId, Severity


def unprotected(workload: LiveWorkload, config: Config) -> Iterator[WorkloadFinding]:
    for variant in workload.variants:
        if variant.pods:
            for finding in _findings(workload, variant, config):
                yield WorkloadFinding(finding, variant.names)


def _findings(workload: LiveWorkload, variant: Variant, config: Config) -> Iterator[Finding]:
    situation, (namespace, kind, _) = variant.situation, workload.id
    if kind == STATIC_POD:
        yield _static(variant)
        return
    spec = workload.controller.spec if workload.controller else None
    yield from traffic.findings(situation, namespace, kind, spec, config, Severity.WARNING)


def _static(variant: Variant) -> Finding:
    assessment = variant.assessment
    wants_delay = variant.situation.entrances or assessment.opted_in
    severity = Severity.WARNING if wants_delay and not assessment.current.delay else Severity.INFO
    message = "runs from a file on the node, where no webhook reaches; a delay goes in that file"
    return FindingId.STATIC_POD.finding(message, severity=severity)
