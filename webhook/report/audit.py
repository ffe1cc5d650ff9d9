"""The audit as text."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

from webhook.audit.advice import Drain
from webhook.audit.scan import ClusterReport
from webhook.audit.workload import Workload
from webhook.kube.node_shutdown import Kubelet
from webhook.planner import FindingId
from webhook.planner.result import SkipReason
from webhook.report.findings import LEFT_ALONE, findings_lines, found_in, tally, title_of
from webhook.report.terminal import Line, Span, Style, Terminal
from webhook.wording import count, some

_READINESS = {True: "ready", False: "not ready", None: "readiness unknown"}


def report_lines(
    terminal: Terminal, report: ClusterReport, fail_on: Collection[FindingId], every: bool
) -> Iterator[Line]:
    """With `every`, a workload is shown even if there is nothing to say of it."""
    if report.drain:
        yield from findings_lines(terminal, found_in(report))
        yield from _drain_lines(terminal, report, report.drain)
    else:
        yield from _webhook_lines(terminal, report)
        yield from findings_lines(terminal, found_in(report))
        for workload, _ in report.workloads:
            passed_over = workload.assessment.plan.skipped is SkipReason.NOT_SERVING
            if every or workload.shutdown.managed or passed_over:
                yield from _workload_lines(terminal, workload)
        yield from _node_lines(terminal, report.kubelets)
    for gap in report.gaps:
        yield from terminal.wrap([Span("Could not read", Style.YELLOW), Span(gap.what, Style.BOLD)])
        yield from terminal.wrap([Span(gap.reason, Style.DIM)], indent=2)
        yield from terminal.wrap([Span(f"So {gap.effect}.")], indent=2)
    yield from terminal.wrap([Span(_summary(report, fail_on), Style.BOLD)])


def _webhook_lines(terminal: Terminal, report: ClusterReport) -> Iterator[Line]:
    webhooks = report.webhooks
    for each in webhooks.installations or ():
        place = f"in {each.namespace}" if each.namespace else "at a URL"
        facts = (place, _READINESS[each.ready], f"config from {webhooks.config_of(each).source}")
        title = [Span(f"Webhook {each.name}", Style.BOLD)]
        yield from terminal.flow([title, *([Span(fact)] for fact in facts)], hang=4)
    if not webhooks.installations:
        title = [
            Span("Webhook unknown" if webhooks.installations is None else "No webhook", Style.BOLD)
        ]
        source = [Span(f"config from {webhooks.config_of(None).source}")]
        yield from terminal.flow([title, source], hang=4)
    yield []


def _drain_lines(terminal: Terminal, report: ClusterReport, drain: Drain) -> Iterator[Line]:
    by_hand = any(result.command not in drain.commands for result in report.findings())
    title = f"{'Mend the rest first. Then, to' if by_hand else 'To'} drain {drain.node}:"
    yield from terminal.wrap([Span(title, Style.BOLD)])
    yield from ([Span(f"      {command}")] for command in drain.commands)
    for note in drain.notes:
        yield from terminal.wrap([Span(note, Style.YELLOW)], 2, hang=2)
    yield []


def _workload_lines(terminal: Terminal, workload: Workload) -> Iterator[Line]:
    def change(now: int, planned: int) -> str:
        return f"{now}s" + (f" {terminal.symbol('→', '->')} {planned}s" if planned != now else "")

    assessment = workload.assessment
    delay, grace = workload.worst_off
    planned = workload.of_new_pod
    facts = [
        count(len(workload.all_pods), "pod"),
        f"delay {change(delay, planned.delay)}",
        f"grace {change(grace, planned.grace)}",
    ]
    if planned.max_delay:
        facts.insert(2, f"max-delay {planned.max_delay}s")
    if planned.partly_delayed:
        facts.append("partly delayed")
    if assessment.plan.skipped:
        facts.append(f"left alone: {LEFT_ALONE[assessment.plan.skipped]}")
    yield from terminal.flow([title_of(workload), *([Span(fact)] for fact in facts)], hang=4)


def _node_lines(terminal: Terminal, nodes: Mapping[str, Kubelet]) -> Iterator[Line]:
    alike = defaultdict(list)
    for name, kubelet in nodes.items():
        if kubelet.groups:
            alike[kubelet.groups].append(name)
    for groups, names in alike.items():
        grants = ", ".join(
            f"{group.shutdown_grace_period_seconds}s from priority {group.priority}"
            for group in groups
        )
        title = [Span(f"Node{'s' if names[1:] else ''} {some(names)}", Style.BOLD)]
        yield from terminal.flow([title, [Span(f"at shutdown: {grants}")]], hang=4)


def _summary(report: ClusterReport, fail_on: Collection[FindingId]) -> str:
    variants = [variant for workload, _ in report.workloads for variant in workload.variants]
    pods = sum(len(variant.pods) for variant in variants)
    delayed = sum(len(variant.pods) for variant in variants if variant.assessment.current.delay)
    workloads = count(len(report.workloads), "workload")
    seen = f"{count(pods, 'pod')} in {workloads}, {delayed:,} with a delay"
    if report.drain:
        seen = f"{count(report.drain.pods, 'pod')} on {report.drain.node}"
    partial = " The report is partial." if report.gaps else ""
    return f"{seen}: {tally(report, fail_on)}.{partial}"
