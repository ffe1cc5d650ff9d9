"""The audit as SARIF. A live object has a name, and no file."""

from collections.abc import Collection, Iterator

from webhook.audit.report import Report
from webhook.audit.rules.node_budget import node_findings
from webhook.planner import FindingId
from webhook.report.sarif import SarifNotice, SarifResult, write_sarif


def write_audited(report: Report, fail_on: Collection[FindingId]) -> None:
    notices = [
        SarifNotice("warning", f"Could not read {gap.what}, so {gap.effect}: {gap.reason}")
        for gap in report.gaps
    ]
    write_sarif(list(_results(report)), notices, fail_on)


def _results(report: Report) -> Iterator[SarifResult]:
    for finding in report.webhook_findings:
        yield SarifResult(finding, "Webhook")
    for name, findings in report.namespaces.items():
        yield from (SarifResult(finding, f"Namespace {name}") for finding in findings)
    for workload, entries in report.workloads:
        namespace, kind, name = workload.id
        for entry in entries:
            yield SarifResult(entry.with_command, f"{kind} {namespace}/{name}", entry.accepted)
    for name, kubelet in report.nodes.items():
        yield from (SarifResult(finding, f"Node {name}") for finding in node_findings(kubelet))
