"""The whole text report: a page for each workload, and a summary."""

from collections.abc import Collection, Iterator, Sequence

from webhook.audit.offline import Explanation
from webhook.manifests.file_findings import FileFinding
from webhook.manifests.objects import Inventory
from webhook.planner import Finding, FindingId, Severity
from webhook.report.explain.page import findings, heading, page, verdict
from webhook.report.explain.summary import IN_SHORT, next_step, summary
from webhook.report.findings import finding_lines, label
from webhook.report.terminal import Line, Span, Style, Terminal

# Among more workloads than this, one with no hook and no opt-in of its own gets no page.
_MANY = 10


def write_text(
    terminal: Terminal,
    explanations: Sequence[Explanation],
    inventory: Inventory,
    quiet: bool,
    fail_on: Collection[FindingId],
) -> None:
    started = False
    for explanation in explanations:
        if quiet:
            lines = list(_serious(terminal, explanation, fail_on))
        elif len(explanations) > _MANY and _is_plain(explanation):
            lines = list(_brief(terminal, explanation, fail_on))
        else:
            lines = list(page(terminal, explanation))
        if lines:
            terminal.write([[], *lines] if started else lines)
            started = True
    found = [f for f in inventory.file_findings() if not quiet or _is_serious(f.finding, fail_on)]
    if found:
        lines = list(_outside_workloads(terminal, found))
        terminal.write([[], *lines] if started else lines)
        started = True
    if (started or not quiet) and (len(explanations) != 1 or inventory.problems):
        lines = list(summary(terminal, explanations, inventory, quiet, fail_on))
        terminal.write([[], *lines] if started else lines)
    if not quiet and (lines := list(next_step(terminal, explanations, inventory))):
        terminal.write([[], *lines])


def _outside_workloads(terminal: Terminal, found: Sequence[FileFinding]) -> Iterator[Line]:
    yield [Span("Elsewhere in the input", Style.BOLD)]
    for each in found:
        yield from finding_lines(terminal, each.finding, each.place)


def _is_serious(finding: Finding, fail_on: Collection[FindingId]) -> bool:
    return finding.severity is not Severity.INFO or finding.id in fail_on


def _serious(
    terminal: Terminal, explanation: Explanation, fail_on: Collection[FindingId]
) -> Iterator[Line]:
    if serious := [f for f in explanation.open_findings if _is_serious(f, fail_on)]:
        yield from heading(terminal, explanation.workload)
        yield from findings(terminal, explanation, serious)


def _is_plain(explanation: Explanation) -> bool:
    assessment = explanation.assessment
    has_hook = any(slot.container.pre_stop for slot in explanation.workload.pod.slots())
    return not (has_hook or (assessment.opted_in and assessment.plan.containers))


def _brief(
    terminal: Terminal, explanation: Explanation, fail_on: Collection[FindingId]
) -> Iterator[Line]:
    """The findings that most workloads have are only named. The summary explains each once."""
    yield from heading(terminal, explanation.workload)
    yield from terminal.wrap([*verdict(terminal, explanation), Span("No hook.")], 2)
    named, in_full = {}, []
    for finding in explanation.findings:
        if finding.id in IN_SHORT and not _is_serious(finding, fail_on):
            named[finding.id] = label(finding, explanation.accepts(finding))
        elif finding.id is not FindingId.GRACE_EXTENDED:  # which the verdict shows
            in_full.append(finding)
    yield from findings(terminal, explanation, in_full)
    yield from terminal.flow(named.values(), 2)
