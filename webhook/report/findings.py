"""The findings of `explain` and `audit` as text: the worst first, and each cure once."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator

from webhook.audit.results import FILE, Report, Result
from webhook.audit.workload import Workload
from webhook.kube.owners import WorkloadId
from webhook.planner import FindingId, Severity, SkipReason
from webhook.report.terminal import Line, Span, Style, Terminal
from webhook.wording import count, some

_STYLES = {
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


Found = tuple[Workload | WorkloadId, Result]


def found_in(report: Report) -> list[Found]:
    found: list[Found] = [(w, result) for w, results in report.workloads for result in results]
    return found + [(each, result) for each, results in report.others.items() for result in results]


def findings_lines(terminal: Terminal, found: Iterable[Found]) -> Iterator[Line]:
    """A heading for each id, a line for each that has it, and below them their cure."""
    groups: dict[tuple[bool, Severity, FindingId], dict[str, list[Found]]]
    groups = defaultdict(lambda: defaultdict(list))
    for subject, result in found:
        cure = result.message.partition("; ")[2]
        groups[result.accepted, result.severity, result.id][cure].append((subject, result))
    for key in sorted(groups, key=lambda key: (key[0], list(Severity).index(key[1]), key[2])):
        accepted, severity, finding_id = key
        level = (
            Span("accepted ", Style.DIM) if accepted else Span(f"{severity} ", _STYLES[severity])
        )
        yield [level, Span(finding_id, Style.BOLD)]
        for cure, members in groups[key].items():
            yield from _fault_lines(terminal, members)
            if not accepted:
                yield from _cure_lines(terminal, cure, [result for _, result in members])
        yield []


def title_of(workload: Workload) -> Line:
    namespace, kind, name = workload.id
    if workload.manifest is None or workload.manifest.namespace:
        name = f"{namespace}/{name}"
    return [Span(f"{kind} "), Span(name or "(no name)", Style.BOLD)]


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


def _fault_lines(terminal: Terminal, found: list[Found]) -> Iterator[Line]:
    """Those with the same fault share one line for it."""
    by_fault = defaultdict(list)
    for subject, result in found:
        fault = result.message.partition("; ")[0]
        by_fault[Span(fault, Style.DIM if result.accepted else Style.PLAIN)].append(
            _where(subject, result)
        )
    for span, places in by_fault.items():
        together = list(terminal.flow([*places[0], [span]], 2))
        if len(places) == len(together) == 1 and places[0]:
            yield from together
        else:
            for place in places:
                yield from terminal.flow(place, 2, hang=2)
            yield from terminal.wrap([span], 4 if places[0] else 2)


def _where(subject: Workload | WorkloadId, result: Result) -> list[Line]:
    items: list[Line] = []
    if isinstance(subject, Workload):
        items.append(title_of(subject))
        if result.container and subject.shutdown.containers[1:]:
            items.append([Span(f"container {result.container}")])
        if 0 < len(result.pods) < (pods := len(subject.all_pods)):
            which = f"{len(result.pods)} of {pods} pods: {some(result.pods, 2)}"
            items.append([Span(which, Style.DIM)])
    elif subject.name and subject.kind != FILE:
        items.append([Span(f"{subject.kind} "), Span(subject.name, Style.BOLD)])
    if result.place:
        items.append([Span(str(result.place), Style.DIM)])
    return items


def _cure_lines(terminal: Terminal, cure: str, results: list[Result]) -> Iterator[Line]:
    if cure:
        arrow = terminal.symbol("→", "->")
        yield from terminal.wrap([Span(f"{arrow} {cure}", Style.GREEN)], 2, hang=len(arrow) + 1)
    objects = [result.yaml for result in results if result.yaml]
    if results[0].severity is Severity.INFO:
        objects = objects[:1]  # as an example; the JSON has each
    commands = dict.fromkeys(result.command for result in results if result.command)
    for line in (*commands, *"---\n".join(objects).splitlines()):
        yield [Span(f"      {line}")]
