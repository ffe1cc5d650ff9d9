"""A drill's report, for a person and for a program."""

import json
import math
from collections.abc import Iterator

from webhook.drill.causes import FailureCause
from webhook.drill.lag import WIDEST_SPACING, Lag, NoLag
from webhook.drill.load import MOST_CONNECTIONS
from webhook.drill.observation import Ending, Observation, PodLife
from webhook.drill.plan import DrillPlan
from webhook.drill.run import DrillResult
from webhook.drill.verdict import DELAY_ANNOTATION, CauseSummary, DrillVerdict
from webhook.report.drill_picture import Picture
from webhook.report.terminal import Line, Span, Style, Terminal
from webhook.report.watch import record_json
from webhook.termination.records import ShutdownOutcome
from webhook.wording import count, some, span

_SEEN = {
    FailureCause.STOPPED_TOO_SOON: "New connections failed just after an old pod stopped",
    FailureCause.KEEP_ALIVE_CUT: "Kept connections were closed under their clients",
    FailureCause.STARTED_TOO_SOON: "Requests failed as a new pod became an endpoint",
    FailureCause.NO_ENDPOINTS: "No pod was ready",
    FailureCause.UNEXPLAINED: "Requests failed while no pod was starting or stopping",
}
_CANARY = "`lameduck drill --canary` measures it"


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


def drill_json(plan: DrillPlan, result: DrillResult, verdict: DrillVerdict) -> str:
    seen, lag = result.observation, verdict.lag
    notes = [ending_sentence(plan, seen), *result.notes, lag_sentence(plan, seen, lag)]
    report = {
        "namespace": plan.namespace,
        "workload": {"kind": plan.workload.kind, "name": plan.workload.name},
        "ending": seen.ending,
        "seconds": round(seen.ended - seen.began, 1),
        "clients": {kind: tally._asdict() for kind, tally in verdict.clients.items()},
        "failures": [
            {"cause": each.cause, "count": each.failed, "cure": each.cure, "errors": each.faults}
            for each in verdict.causes
        ],
        "pods": [record_json(record) for record in result.records],
        "lag": lag.seconds if isinstance(lag, Lag) else None,
        "suggestedDelay": verdict.suggested_delay,
        "notes": [note for note in notes if note],
    }
    return json.dumps(report, indent=2)


def ending_sentence(plan: DrillPlan, seen: Observation) -> str | None:
    """Why the run does not stand for a whole rollout, if it does not."""
    old = [pod for pod in seen.pods if pod.created is None]
    if seen.ending is Ending.INTERRUPTED:
        return "The drill was interrupted. A rollout that has begun goes on by itself."
    if seen.ending is Ending.BROKEN:
        return f"The drill broke off: {seen.error}."
    if seen.ending is Ending.TIMED_OUT:
        return _timed_out(plan, seen)
    if all(pod.deleted is None for pod in old):
        return "No pod was stopped, so this says nothing about a rollout."
    if left := [pod.name for pod in old if pod.ended is None]:
        return f"The run ended before these pods had stopped: {some(left)}."
    return None


def lag_sentence(plan: DrillPlan, seen: Observation, lag: Lag | NoLag) -> str:
    if isinstance(lag, Lag):
        bound = "at least" if lag.at_least else "up to"
        return f"New connections went to a pod for {bound} {lag.seconds:.1f}s after its deletion."
    return (
        f"This run does not show how long traffic goes on after a delete: {_why(plan, seen, lag)}."
    )


def _timed_out(plan: DrillPlan, seen: Observation) -> str:
    limit = f"--timeout {span(plan.request.timeout)}"
    living = [pod for pod in seen.pods if pod.ended is None]
    if unready := [pod.name for pod in living if not pod.deleted and not pod.ready_at(math.inf)]:
        reason = f"Not ready: {some(unready)}."
    elif stopping := [pod.name for pod in living if pod.deleted]:
        reason = f"Still stopping: {some(stopping)}."
    elif waiting := [pod.name for pod in living if pod.created is None]:
        reason = f"Not yet replaced: {some(waiting)}."
    else:
        return f"The drill ended at {limit}, before it had seen the traffic settle."
    return f"The rollout was not over at {limit}, and goes on without the drill. {reason}"


def _why(plan: DrillPlan, seen: Observation, reason: NoLag) -> str:
    match reason:
        case NoLag.NO_DELETION:
            return "no pod was deleted"
        case NoLag.NO_OTHER_POD:
            return f"no other pod was ready to take it. {_CANARY}"
        case NoLag.ANONYMOUS:
            return f"no response named its pod. {_CANARY}"
        case NoLag.TOO_SHORT:
            return "it was too short, and ended while a deleted pod could still get some"
        case NoLag.TOO_QUIET:
            needed = seen.replicas / WIDEST_SPACING
            rate = math.ceil(needed * plan.load.rate / seen.connection_rate)
            cure = _CANARY if needed > MOST_CONNECTIONS else f"Use --rate {rate} or more"
            return f"it was too quiet for {seen.replicas} pods. {cure}"
