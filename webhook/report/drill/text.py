"""A drill's report for a person: the picture, the verdict, and the annotation to set."""

from collections.abc import Iterator

from webhook.drill.analysis.causes import FailureCause
from webhook.drill.analysis.lag import NoLag
from webhook.drill.analysis.verdict import DELAY_ANNOTATION, CauseSummary, DrillVerdict
from webhook.drill.observation import Observation, PodLife
from webhook.drill.plan import DrillPlan
from webhook.drill.running.run import DrillResult
from webhook.report.drill.picture import Picture
from webhook.report.drill.sentences import ending_sentence, lag_sentence
from webhook.report.findings import count
from webhook.report.terminal import Line, Span, Style, Terminal
from webhook.termination.records import ShutdownOutcome
from webhook.wording import some, span

_SEEN = {
    FailureCause.STOPPED_TOO_SOON: "New connections failed just after an old pod stopped",
    FailureCause.KEEP_ALIVE_CUT: "Kept connections were closed under their clients",
    FailureCause.STARTED_TOO_SOON: "Requests failed as a new pod became an endpoint",
    FailureCause.NO_ENDPOINTS: "No pod was ready",
    FailureCause.UNEXPLAINED: "Requests failed while no pod was starting or stopping",
}


def drill_lines(
    terminal: Terminal, plan: DrillPlan, result: DrillResult, verdict: DrillVerdict
) -> Iterator[Line]:
    seen = result.observation
    stopped = count(sum(pod.ended is not None for pod in seen.pods), "pod")
    summary = f"in {plan.namespace}: {stopped} stopped in {span(round(seen.ended - seen.began))}"
    yield from terminal.wrap([Span(str(plan.workload), Style.BOLD), Span(summary)])
    yield []
    outcomes = {record.uid: record.outcome for record in result.records}
    captions = {
        pod: _lag(pod, seen) if plan.canary else _outcome(pod, outcomes.get(pod.uid))
        for pod in seen.pods
    }
    yield from Picture(terminal, seen, verdict, captions).lines()
    yield []
    unfinished = ending_sentence(plan, seen)
    for note in filter(None, [unfinished, *result.notes]):
        yield from terminal.wrap([Span(note, Style.YELLOW)])
        yield []
    yield from terminal.wrap([_headline(terminal, verdict, whole=not unfinished)], hang=2)
    for cause in verdict.causes:
        yield []
        yield from _cause(terminal, cause)
    if verdict.lag is not NoLag.NO_DELETION:
        yield []
        yield from _advice(terminal, plan, seen, verdict)


def _outcome(pod: PodLife, outcome: ShutdownOutcome | None) -> Span:
    if outcome is ShutdownOutcome.DRAINED:
        return Span(f"drained {span(pod.delay)}", Style.GREEN)
    if outcome is None:
        return Span(f"delay {span(pod.delay)}" if pod.delay else "", Style.DIM)
    return Span(outcome.value, Style.RED if outcome.fails else Style.DIM)


def _lag(pod: PodLife, seen: Observation) -> Span:
    lag = seen.lag_of(pod)
    return Span("" if lag is None else f"lag {lag:.1f}s")


def _headline(terminal: Terminal, verdict: DrillVerdict, whole: bool) -> Span:
    if verdict.failed:
        mark = terminal.symbol("✗", "FAILED:")
        return Span(f"{mark} {verdict.failed:,} of {verdict.sent:,} requests failed.", Style.RED)
    if not whole:
        return Span(f"None of {verdict.sent:,} requests failed so far.", Style.BOLD)
    mark = terminal.symbol("✓", "PASSED:")
    return Span(f"{mark} None of {verdict.sent:,} requests failed.", Style.GREEN)


def _cause(terminal: Terminal, summary: CauseSummary) -> Iterator[Line]:
    faults = some([f"{times:,} {fault}" for fault, times in summary.faults.items()])
    yield from terminal.wrap(
        [Span(summary.cause, Style.BOLD), Span(f"({faults})", Style.DIM)], indent=2, hang=2
    )
    yield from terminal.wrap([Span(f"{_SEEN[summary.cause]}."), Span(summary.cure)], indent=4)


def _advice(
    terminal: Terminal, plan: DrillPlan, seen: Observation, verdict: DrillVerdict
) -> Iterator[Line]:
    lag, wanted = lag_sentence(plan, seen, verdict.lag), verdict.suggested_delay
    delay = verdict.old_delay if verdict.new_delay is None else verdict.new_delay
    if wanted is None:
        yield from terminal.wrap([Span(lag)])
    elif delay >= wanted:
        whose = "The" if delay == verdict.old_delay else "The new pods'"
        yield from terminal.wrap([Span(f"{lag} {whose} delay of {span(delay)} covers that.")])
    else:
        where = "your pod templates" if plan.canary else "the pod template"
        yield from terminal.wrap([Span(lag)])
        yield from terminal.wrap([Span(f"To cover that with a margin, annotate {where}:")])
        yield []
        yield [Span(f"    {DELAY_ANNOTATION}: {wanted}s", Style.BOLD)]
