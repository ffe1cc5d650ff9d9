"""The end of the text report: what was found in all, and what to do next."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence

from webhook.audit.offline import Explanation
from webhook.manifests.objects import Inventory
from webhook.planner import ENABLED_LABEL, FindingId, Outcome, Severity
from webhook.report.findings import SEVERITY_STYLES, count, tally
from webhook.report.terminal import Line, Span, Style, Terminal
from webhook.wording import some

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
    explanations: Sequence[Explanation],
    inventory: Inventory,
    quiet: bool,
    fail_on: Collection[FindingId],
) -> Iterator[Line]:
    title = f"{count(len(explanations), 'workload')} in {count(inventory.files, 'file')}:"
    found = [finding for each in explanations for finding in each.open_findings]
    accepted = sum(len(each.findings) for each in explanations) - len(found)
    found += [each.finding for each in inventory.file_findings()]
    totals = tally(found, accepted, fail_on)
    if inventory.problems:
        totals += f", {count(len(inventory.problems), 'unreadable input')}"
    if explanations:
        yield [Span(terminal.symbol("─", "-") * terminal.width, Style.DIM)]
    yield from terminal.wrap([Span(title, Style.BOLD), Span(totals)], hang=2)
    states = Counter(map(_state, explanations))
    yield from terminal.wrap([Span(", ".join(f"{n:,} {s}" for s, n in states.most_common()))], 2)
    shown = set(fail_on) if quiet else {*fail_on, *IN_SHORT, FindingId.DELAY_SHORT}
    yield from _by_finding(terminal, explanations, shown)


def next_step(
    terminal: Terminal, explanations: Sequence[Explanation], inventory: Inventory
) -> Iterator[Line]:
    assessments = [each.assessment for each in explanations]
    if not any(each.could_opt_in and not each.expected.managed for each in assessments):
        return
    preview = "--assume-enabled shows what opting in would change."
    if any(each.opted_in or each.expected.managed for each in assessments):
        yield from terminal.wrap([Span(preview, Style.DIM)])
        return
    dropping = [e for e in explanations if FindingId.NO_DELAY in {f.id for f in e.open_findings}]
    if dropping:
        verdict = (
            f"{len(dropping):,} of {count(len(explanations), 'workload')} would drop requests in "
            "a rollout."
        )
        step = (
            f"Next, annotate each pod template or label its namespace with {ENABLED_LABEL}=true. "
            + preview
        )
    elif inventory.neighbours.services:
        verdict, step = "0 workloads would drop requests for lack of a delay.", preview
    else:
        verdict = "With no Service in the input, it is not known which workloads drop requests."
        step = f"Next, pass their Services too. {preview}"
    yield from terminal.wrap([Span("Nothing has opted in."), Span(verdict, Style.BOLD)])
    yield from terminal.wrap([Span(step)])


def _state(explanation: Explanation) -> str:
    assessment, shutdown = explanation.assessment, explanation.situation.shutdown
    if assessment.plan.outcome is Outcome.DENIED:
        return "refused"
    if shutdown.managed:
        whole = shutdown.delay and not shutdown.partly_delayed
        return "with a delay" if whole else "partly delayed"
    if assessment.plan.outcome is Outcome.NOT_ENABLED:
        return "not opted in" if assessment.could_opt_in else "opted out"
    return "left alone" if assessment.plan.skipped else "with no delay"


def _by_finding(
    terminal: Terminal, explanations: Sequence[Explanation], also: Collection[FindingId]
) -> Iterator[Line]:
    """Each error and warning and those others, with the first few workloads that have it."""
    affected: dict[tuple[Severity, FindingId], list[str]] = defaultdict(list)
    for explanation in explanations:
        for key in {(finding.severity, finding.id) for finding in explanation.open_findings}:
            affected[key].append(explanation.workload.name)
    for severity, finding_id in sorted(affected, key=lambda k: (list(Severity).index(k[0]), k[1])):
        if severity is not Severity.INFO or finding_id in also:
            title = [Span(severity, SEVERITY_STYLES[severity]), Span(f"{finding_id}:", Style.BOLD)]
            yield from terminal.wrap(
                [*title, Span(some(affected[severity, finding_id]))], 2, hang=2
            )
            if finding_id in IN_SHORT:
                yield from terminal.wrap([Span(IN_SHORT[finding_id], Style.DIM)], 4)
