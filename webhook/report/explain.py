"""The text report of `explain`."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence

from webhook.audit.offline import ManifestReport
from webhook.audit.results import Judged, Result
from webhook.kube import kinds
from webhook.manifests.objects import WorkloadManifest
from webhook.planner import ENABLED_LABEL, FindingId, Outcome, Severity
from webhook.report.explain_page import page, verdict
from webhook.report.findings import SEVERITY_STYLES, finding_lines, label, tally
from webhook.report.terminal import Line, Span, Style, Terminal
from webhook.wording import count, some

# Among more workloads than this, one with no hook and no opt-in of its own gets no page.
_MANY = 10

IN_SHORT = {
    FindingId.NO_DELAY: "Behind a Service, it stops while requests still arrive. Give it a delay.",
    FindingId.NO_READINESS_PROBE: "It may get requests before it listens. Add a readinessProbe.",
    FindingId.NO_SPARE_REPLICA: (
        "A rollout leaves no ready pod, and a delay can only lengthen that gap. Run more "
        "replicas, or change the strategy."
    ),
    FindingId.STAYS_IN_SERVICE: (
        "A Service with publishNotReadyAddresses sends it traffic until it is gone. Give clients "
        "a Service without that."
    ),
}


def summary(
    terminal: Terminal,
    report: ManifestReport,
    quiet: bool,
    fail_on: Collection[FindingId],
) -> Iterator[Line]:
    explanations, inventory = report.workloads, report.inventory
    title = f"{count(len(explanations), 'workload')} in {count(inventory.files, 'file')}:"
    totals = tally(report, fail_on)
    if inventory.problems:
        totals += f", {count(len(inventory.problems), 'unreadable input')}"
    if explanations:
        yield [Span(terminal.symbol("─", "-") * terminal.width, Style.DIM)]
    yield from terminal.wrap([Span(title, Style.BOLD), Span(totals)], hang=2)
    states = Counter(map(_standing, explanations))
    yield from terminal.wrap([Span(", ".join(f"{n:,} {s}" for s, n in states.most_common()))], 2)
    shown = set(fail_on) if quiet else {*fail_on, *IN_SHORT, FindingId.DELAY_SHORT}
    yield from _by_finding(terminal, explanations, shown)


def next_step(terminal: Terminal, report: ManifestReport) -> Iterator[Line]:
    explanations = report.workloads
    assessments = [each.workload.assessment for each in explanations]
    if not any(each.could_opt_in and not each.expected.managed for each in assessments):
        return
    preview = "--assume-enabled shows what opting in would change."
    if any(each.opted_in or each.expected.managed for each in assessments):
        yield from terminal.wrap([Span(preview, Style.DIM)])
        return
    dropping = [
        e for e in explanations if FindingId.NO_DELAY in {f.id for f in e.results if not f.accepted}
    ]
    if dropping:
        verdict = (
            f"{len(dropping):,} of {count(len(explanations), 'workload')} would drop requests in "
            "a rollout."
        )
        step = (
            f"Next, annotate each pod template or label its namespace with {ENABLED_LABEL}=true. "
            + preview
        )
    elif report.inventory.objects[kinds.SERVICE]:
        verdict, step = "0 workloads would drop requests for lack of a delay.", preview
    else:
        verdict = "With no Service in the input, it is not known which workloads drop requests."
        step = f"Next, pass their Services too. {preview}"
    yield from terminal.wrap([Span("Nothing has opted in."), Span(verdict, Style.BOLD)])
    yield from terminal.wrap([Span(step)])


def _standing(explanation: Judged) -> str:
    assessment, shutdown = explanation.workload.assessment, explanation.workload.shutdown
    if assessment.plan.outcome is Outcome.DENIED:
        return "refused"
    if shutdown.managed:
        whole = shutdown.delay and not shutdown.partly_delayed
        return "with a delay" if whole else "partly delayed"
    if assessment.plan.outcome is Outcome.NOT_ENABLED:
        return "not opted in" if assessment.could_opt_in else "opted out"
    return "left alone" if assessment.plan.skipped else "with no delay"


def _by_finding(
    terminal: Terminal, explanations: Sequence[Judged], also: Collection[FindingId]
) -> Iterator[Line]:
    """Each error and warning and those others, with the first few workloads that have it."""
    affected: dict[tuple[Severity, FindingId], list[str]] = defaultdict(list)
    for explanation in explanations:
        for key in {
            (finding.severity, finding.id)
            for finding in explanation.results
            if not finding.accepted
        }:
            affected[key].append(explanation.workload.id.name)
    for severity, finding_id in sorted(affected, key=lambda k: (list(Severity).index(k[0]), k[1])):
        if severity is not Severity.INFO or finding_id in also:
            title = [Span(severity, SEVERITY_STYLES[severity]), Span(f"{finding_id}:", Style.BOLD)]
            yield from terminal.wrap(
                [*title, Span(some(affected[severity, finding_id]))], 2, hang=2
            )
            if finding_id in IN_SHORT:
                yield from terminal.wrap([Span(IN_SHORT[finding_id], Style.DIM)], 4)


def write_text(
    terminal: Terminal, report: ManifestReport, quiet: bool, fail_on: Collection[FindingId]
) -> None:
    def is_serious(result: Result) -> bool:
        return result.severity is not Severity.INFO or result.id in fail_on

    blocks: list[list[Line]] = []
    for manifest, (workload, results) in report.with_manifests():
        assessment = workload.assessment
        has_hook = any(slot.container.pre_stop for slot in workload.pod.slots())
        is_plain = not (has_hook or (assessment.opted_in and assessment.plan.containers))
        block = list(_heading(terminal, manifest))
        if quiet:
            serious = [each for each in results if is_serious(each) and not each.accepted]
            block = [*block, *_findings(terminal, serious)] if serious else []
        elif len(report.workloads) > _MANY and is_plain:
            block += terminal.wrap([*verdict(terminal, workload), Span("No hook.")], 2)
            named = [each for each in results if each.id in IN_SHORT and not is_serious(each)]
            rest = [r for r in results if r not in named and r.id is not FindingId.GRACE_EXTENDED]
            block += _findings(terminal, rest)
            block += terminal.flow({r.id: label(r, r.accepted) for r in named}.values(), 2)
        else:
            block += page(terminal, workload)
            block += [[], *_findings(terminal, results)] if results else []
        blocks.append(block)
    if found := [r for each in report.others.values() for r in each if not quiet or is_serious(r)]:
        blocks.append([[Span("Elsewhere in the input", Style.BOLD)], *_findings(terminal, found)])
    if (any(blocks) or not quiet) and (len(report.workloads) != 1 or report.inventory.problems):
        blocks.append(list(summary(terminal, report, quiet, fail_on)))
    if not quiet:
        blocks.append(list(next_step(terminal, report)))
    for number, block in enumerate(filter(None, blocks)):
        terminal.write([[], *block] if number else block)


def _heading(terminal: Terminal, manifest: WorkloadManifest) -> Iterator[Line]:
    name = f"{manifest.namespace}/{manifest.name}" if manifest.namespace else manifest.name
    title = [Span(f"{manifest.kind} "), Span(name or "(no name)", Style.BOLD)]
    place = [Span(f"{manifest.file}:{manifest.lines.workload}", Style.DIM)]
    yield from terminal.flow([title, place], hang=2)


def _findings(terminal: Terminal, results: Sequence[Result]) -> Iterator[Line]:
    for result in results:
        yield from finding_lines(terminal, result, str(result.place), result.accepted)
