"""The findings in manifests as SARIF, each with its file and line."""

from collections.abc import Collection, Sequence

from webhook.audit.offline import Explanation
from webhook.manifests.objects import Inventory
from webhook.planner import FindingId
from webhook.report.sarif import SarifNotice, SarifResult, write_sarif


def write_explained(
    explanations: Sequence[Explanation], inventory: Inventory, fail_on: Collection[FindingId]
) -> None:
    results = [
        SarifResult(
            finding,
            f"{each.workload.kind} {each.namespace}/{each.workload.name}",
            each.accepts(finding),
            each.workload.file,
            each.workload.lines.of_finding(finding),
        )
        for each in explanations
        for finding in each.findings
    ]
    results += [
        SarifResult(found.finding, found.file, file=found.file, line=found.line)
        for found in inventory.file_findings()
    ]
    notices = [SarifNotice("error", p.message, p.file, p.line) for p in inventory.problems]
    write_sarif(results, notices, fail_on)
