"""What `explain` and `audit` print alike: a workload as JSON, and a finding as lines."""

import json
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from typing import Any

import msgspec
import typer

from webhook.planner import Assessment, ContainerShutdown, Finding, FindingId, Severity, Shutdown
from webhook.planner.result import SkipReason
from webhook.report.terminal import Line, Span, Style, Terminal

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


def workload_json(
    kind: str, namespace: str, name: str, assessment: Assessment, shutdown: Shutdown
) -> dict[str, Any]:
    """One item of "workloads". Each command adds its findings, and keys of its own."""
    skipped = assessment.plan.skipped
    return {
        "kind": kind,
        "namespace": namespace,
        "name": name,
        "grace": {"before": assessment.authored_grace, "after": shutdown.grace},
        "need": shutdown.need,
        "main": shutdown.main.name,
        "delay": shutdown.delay,
        "partlyDelayed": shutdown.partly_delayed,
        "leftAlone": skipped.name.lower().replace("_", "-") if skipped else None,
        "containers": [_container_json(container) for container in shutdown.containers],
    }


def finding_json(finding: Finding, accepted: bool = False) -> dict[str, Any]:
    return {
        "id": finding.id.value,
        "severity": finding.severity.value,
        "container": finding.container,
        "message": finding.message,
        "accepted": accepted,
    }


def write_json(workloads: list[dict[str, Any]], **more: Any) -> None:
    """Print {"workloads": [...]} and any further keys, in ASCII so that it is safe anywhere."""
    typer.echo(json.dumps({"workloads": workloads, **more}, indent=2))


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


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def tally(findings: Iterable[Finding], accepted: int, fail_on: Collection[FindingId]) -> str:
    """Such as "1 error, 2 warnings, 3 accepted"."""
    findings = list(findings)
    counts = Counter(finding.severity for finding in findings)
    parts = [count(counts[level], level) for level in (Severity.ERROR, Severity.WARNING)]
    if named := [finding for finding in findings if finding.id in fail_on]:
        parts.append(f"{len(named):,} named by --fail-on")
    if accepted:
        parts.append(f"{accepted:,} accepted")
    return ", ".join(parts)


def _container_json(container: ContainerShutdown) -> dict[str, Any]:
    timing = container.timing
    return {
        "name": container.name,
        "sidecar": container.sidecar,
        "action": container.action.value,
        "order": timing.order.value,
        "delay": timing.delay,
        "wait": timing.wait,
        "hook": timing.hook,
        "hookKnown": timing.hook_known,
        "reserve": timing.reserve,
        "added": timing.added,
        "need": timing.need,
        "facts": [msgspec.to_builtins(fact) for fact in container.facts.used],
    }
