"""Judges the workloads in manifests, with no cluster."""

from collections.abc import Collection
from dataclasses import dataclass

from webhook.audit import traffic
from webhook.audit.balancers import Balancers
from webhook.audit.situation import Situation, Surroundings
from webhook.kube.services import Services
from webhook.manifests.objects import Inventory, WorkloadManifest
from webhook.planner import Assessment, Config, Finding, FindingId, Severity
from webhook.planner.names import ACCEPT_ANNOTATION


@dataclass(frozen=True, slots=True)
class Explanation:
    workload: WorkloadManifest
    namespace: str
    situation: Situation
    findings: tuple[Finding, ...]  # those that its owner accepts too

    @property
    def assessment(self) -> Assessment:
        return self.situation.assessment

    @property
    def open_findings(self) -> list[Finding]:
        return [finding for finding in self.findings if not self.accepts(finding)]

    def accepts(self, finding: Finding) -> bool:
        return finding.id in self.situation.accepted

    def injection_findings(self, wanted: Collection[FindingId]) -> list[Finding]:
        """What `inject` reports: what the webhook would, slips, and whatever else is asked for."""
        found = [*self.assessment.plan.findings, *self.workload.findings]
        unknown_ids = (f for f in self.findings if f.field == ACCEPT_ANNOTATION)
        asked_for = (f for f in self.findings if f.id in wanted)
        return list(dict.fromkeys((*found, *unknown_ids, *asked_for)))


def explain_all(inventory: Inventory, config: Config, by_webhook: bool = True) -> list[Explanation]:
    """Without `by_webhook` the patch comes from `inject`, which reaches every namespace."""
    beside = inventory.neighbours
    surroundings = Surroundings(
        Services(beside.services),
        Balancers(beside.routing),
        lambda *place: beside.scripts.get(place),
        beside.registrations if by_webhook else None,
        namespace_labels={},
    )
    return [_explain(each, inventory, surroundings, config) for each in inventory.workloads]


def _explain(
    workload: WorkloadManifest, inventory: Inventory, surroundings: Surroundings, config: Config
) -> Explanation:
    namespace = inventory.namespace_of(workload)
    situation = surroundings.situate(
        workload.pod, lambda: workload.mounts, namespace, config, inventory.assume_enabled
    )
    kind, spec = workload.kind, workload.spec
    if spec:
        spec = inventory.neighbours.scaled(namespace.name, kind, workload.name, spec)
    findings = (
        *situation.assessment.findings,
        *workload.findings,
        *situation.findings,
        *traffic.findings(situation, namespace.name, kind, spec, config, Severity.INFO),
    )
    return Explanation(workload, namespace.name, situation, findings)
