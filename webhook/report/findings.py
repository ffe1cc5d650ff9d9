"""What `explain` and `audit` print alike: a workload as JSON, and a finding as lines."""

from collections import Counter
from collections.abc import Collection, Iterator

from webhook.audit.results import Report
from webhook.planner import Finding, FindingId, Severity
from webhook.planner.result import SkipReason
from webhook.report.terminal import Line, Span, Style, Terminal
from webhook.wording import count

SEVERITY_STYLES = {
    Severity.ERROR: Style.RED,
    Severity.WARNING: Style.YELLOW,
    Severity.INFO: Style.CYAN,
}
LEFT_ALONE = {
    SkipReason.STATIC_POD: "no webhook can reach a static pod",
    SkipReason.RUNS_TO_COMPLETION: "it runs to completion",
    SkipReason.NOT_SERVING: "only-serving is set, and it shows no sign of serving",
    SkipReason.DRAINS_ITSELF: "it drains itself",
}


def finding_lines(
    terminal: Terminal, finding: Finding, place: str = "", accepted: bool = False
) -> Iterator[Line]:
    """The severity, id and place, and below them the message."""
    title = [label(finding, accepted)]
    if finding.container:
        title.append([Span(f"container {finding.container}")])
    if place:
        title.append([Span(place, Style.DIM)])
    yield from terminal.flow(title, 2, hang=2)
    yield from terminal.wrap([Span(finding.message, Style.DIM if accepted else Style.PLAIN)], 4)


def label(finding: Finding, accepted: bool = False) -> Line:
    """Such as "warning no-delay"."""
    if accepted:
        return [Span("accepted ", Style.DIM), Span(finding.id)]
    style = SEVERITY_STYLES[finding.severity]
    return [Span(f"{finding.severity} ", style), Span(finding.id, Style.BOLD)]


def tally(report: Report, fail_on: Collection[FindingId]) -> str:
    """Such as "1 error, 2 warnings, 3 accepted"."""
    findings = report.findings()
    counts = Counter(finding.severity for finding in findings)
    parts = [count(counts[level], level) for level in (Severity.ERROR, Severity.WARNING)]
    if named := [finding for finding in findings if finding.id in fail_on]:
        parts.append(f"{len(named):,} named by --fail-on")
    if accepted := sum(result.accepted for _, result in report.everything()):
        parts.append(f"{accepted:,} accepted")
    return ", ".join(parts)
