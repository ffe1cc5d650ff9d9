"""The audit as text."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

from webhook.audit.kubelets import node_findings
from webhook.audit.results import WEBHOOK, Result
from webhook.audit.scan import ClusterReport
from webhook.audit.workload import Workload
from webhook.kube.node_shutdown import Kubelet
from webhook.planner import FindingId
from webhook.planner.result import SkipReason
from webhook.report.findings import LEFT_ALONE, finding_lines, tally
from webhook.report.terminal import Line, Span, Style, Terminal
from webhook.wording import count, some

_READINESS = {True: "ready", False: "not ready", None: "readiness unknown"}


def report_lines(
    terminal: Terminal, report: ClusterReport, fail_on: Collection[FindingId], every: bool
) -> Iterator[Line]:
    """With `every`, a workload is shown even if there is nothing to say of it."""
    yield from _webhook_lines(terminal, report)
    for name, found in report.about("Namespace").items():
        yield [Span(f"Namespace {name}", Style.BOLD)]
        for finding in found:
            yield from finding_lines(terminal, finding)
        yield []
    for workload, findings in report.workloads:
        passed_over = workload.assessment.plan.skipped is SkipReason.NOT_SERVING
        if every or findings or workload.shutdown.managed or passed_over:
            yield from _workload_lines(terminal, workload, findings)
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
    for finding in report.others.get(WEBHOOK, ()):
        yield from finding_lines(terminal, finding)
    yield []


def _workload_lines(
    terminal: Terminal, workload: Workload, findings: list[Result]
) -> Iterator[Line]:
    def change(now: int, planned: int) -> str:
        return f"{now}s" + (f" {terminal.symbol('→', '->')} {planned}s" if planned != now else "")

    namespace, kind, name = workload.id
    assessment = workload.assessment
    delay, grace = workload.worst_off
    planned = workload.of_new_pod
    planned_delay = planned.delay if assessment.lowered is None else assessment.lowered
    facts = [
        count(len(workload.all_pods), "pod"),
        f"delay {change(delay, planned_delay)}",
        f"grace {change(grace, planned.grace)}",
    ]
    if planned.partly_delayed:
        facts.append("partly delayed")
    if assessment.plan.skipped:
        facts.append(f"left alone: {LEFT_ALONE[assessment.plan.skipped]}")
    title = [Span(f"{kind} {namespace}/{name}", Style.BOLD)]
    yield from terminal.flow([title, *([Span(fact)] for fact in facts)], hang=4)
    for entry in findings:
        partly = 0 < len(entry.pods) < len(workload.all_pods)
        place = f"{len(entry.pods)} of {len(workload.all_pods)} pods: {some(entry.pods, 2)}"
        yield from finding_lines(terminal, entry, place if partly else "", entry.accepted)
        if entry.command and not entry.accepted:
            yield [Span("      "), Span(entry.command, Style.GREEN)]
    if findings:
        yield []


def _node_lines(terminal: Terminal, nodes: Mapping[str, Kubelet]) -> Iterator[Line]:
    alike = defaultdict(list)
    for name, kubelet in nodes.items():
        alike[kubelet].append(name)
    for kubelet, names in alike.items():
        groups = kubelet.groups or ()
        grants = ", ".join(
            f"{group.shutdown_grace_period_seconds}s from priority {group.priority}"
            for group in groups
        )
        title = [Span(f"Node{'s' if names[1:] else ''} {some(names)}", Style.BOLD)]
        facts = [[Span(f"at shutdown: {grants}")]] if groups else []
        yield from terminal.flow([title, *facts], hang=4)
        for finding in node_findings(kubelet):
            yield from finding_lines(terminal, finding)
        yield []


def _summary(report: ClusterReport, fail_on: Collection[FindingId]) -> str:
    variants = [variant for workload, _ in report.workloads for variant in workload.variants]
    pods = sum(len(variant.pods) for variant in variants)
    delayed = sum(len(variant.pods) for variant in variants if variant.assessment.current.delay)
    summary = (
        f"{count(pods, 'pod')} in {count(len(report.workloads), 'workload')}, "
        f"{delayed:,} with a delay: {tally(report, fail_on)}."
    )
    return summary + (" The report is partial." if report.gaps else "")
