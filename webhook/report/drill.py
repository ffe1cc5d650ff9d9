"""A drill's report, for a person and for a program."""

import json
import math
from collections.abc import Iterator

from webhook.drill.causes import FailureCause
from webhook.drill.lag import WIDEST_SPACING, Lags, NoLag
from webhook.drill.load import MOST_RATE
from webhook.drill.observation import Observation, PodLife
from webhook.drill.plan import DrillPlan
from webhook.drill.verdict import CauseSummary, DrillVerdict, Result
from webhook.report.drill_picture import Picture
from webhook.report.terminal import Line, Span, Style, Terminal
from webhook.report.watch import outcome_style, record_json, record_lines
from webhook.termination.records import ShutdownOutcome, ShutdownRecord
from webhook.wording import count, some, span

_SEEN = {
    FailureCause.STOPPED_TOO_SOON: "New connections failed just after an old pod stopped",
    FailureCause.STILL_ROUTED: "Something still sent to a pod after the Service had let go of it",
    FailureCause.KEEP_ALIVE_CUT: "Kept connections were closed under their clients",
    FailureCause.STARTED_TOO_SOON: "Requests failed as a new pod became an endpoint",
    FailureCause.NO_ENDPOINTS: "No other pod was ready to take the requests over",
    FailureCause.RATE_LIMITED: "A rate limiter refused requests",
    FailureCause.UNEXPLAINED: "No pod's start or stop accounts for these",
}
_MOST_STOPS = 3  # that are told in full


def drill_json(plan: DrillPlan, seen: Observation, verdict: DrillVerdict) -> str:
    lags = {} if isinstance(verdict.lags, NoLag) else verdict.lags
    notes = [*verdict.doubts, *_notes(plan, seen), *_lag_sentences(plan, seen, verdict.lags)]
    if not verdict.arrived and not verdict.failed:
        notes.insert(0, f"Nothing shows that the requests reached {plan.workload}.")
    report = {
        "namespace": plan.namespace,
        "workload": {"kind": plan.workload.kind, "name": plan.workload.name},
        "result": verdict.result,
        "ending": seen.ending,
        "seconds": round(seen.ended - seen.began, 1),
        "clients": {kind: tally._asdict() for kind, tally in verdict.clients.items()},
        "senders": [
            {"node": node, **tally._asdict(), "lag": lags[node].seconds if node in lags else None}
            for node, tally in verdict.nodes.items()
        ],
        "failures": [
            {"cause": each.cause, "count": each.failed, "cure": each.cure, "errors": each.faults}
            for each in verdict.causes
        ],
        "pods": [record_json(record) for record in seen.records],
        "lag": max((lag.seconds for lag in lags.values()), default=None),
        "suggestedDelay": verdict.advice.delay,
        "suggestedMaxDelay": verdict.advice.max_delay,
        "notes": notes,
    }
    return json.dumps(report, indent=2)


def drill_lines(
    terminal: Terminal, plan: DrillPlan, seen: Observation, verdict: DrillVerdict
) -> Iterator[Line]:
    stopped = count(sum(pod.ended is not None for pod in seen.pods), "pod")
    summary = f"in {plan.namespace}: {stopped} stopped in {span(round(seen.ended - seen.began))}"
    yield from terminal.wrap([Span(str(plan.workload), Style.BOLD), Span(summary)])
    yield []
    records = {record.uid: record for record in seen.records}
    captions = {
        pod: _lag(pod, seen) if plan.canary else _outcome(pod, records.get(pod.uid))
        for pod in seen.pods
    }
    yield from Picture(terminal, seen, verdict, captions).lines()
    yield []
    yield from terminal.wrap([_headline(terminal, plan, verdict)], hang=2)
    for doubt in verdict.doubts:
        yield from terminal.wrap([Span(doubt, Style.YELLOW)], indent=2)
    for note in _notes(plan, seen):
        yield from terminal.wrap([Span(note)], indent=2)
    for cause in verdict.causes:
        yield []
        yield from _cause(terminal, cause)
    if verdict.bad_stops:
        yield []
        for record in verdict.bad_stops[:_MOST_STOPS]:
            yield from record_lines(terminal, record)
    if verdict.lags is not NoLag.NO_DELETION:
        yield []
        yield from _advice(terminal, plan, seen, verdict)


def _outcome(pod: PodLife, record: ShutdownRecord | None) -> Span:
    if record is None:
        delay = f"delay {span(pod.delay)}" if pod.delay else ""
        return Span(f"max-delay {span(pod.max_delay)}" if pod.max_delay else delay, Style.DIM)
    if record.outcome is ShutdownOutcome.DRAINED:
        seconds = (record.seconds or 0) if pod.max_delay else pod.delay
        return Span(f"drained {span(seconds)}", Style.GREEN)
    return Span(record.outcome.value, outcome_style(record.outcome))


def _lag(pod: PodLife, seen: Observation) -> Span:
    reach = seen.reached.get(pod)
    return Span(f"lag {max(0, reach.last - pod.deleted):.1f}s" if reach and pod.deleted else "")


def _headline(terminal: Terminal, plan: DrillPlan, verdict: DrillVerdict) -> Span:
    what = "connections" if plan.load.connects_only else "requests"
    cross, none = terminal.symbol("✗", "FAILED:"), f"None of {verdict.sent:,} {what} failed"
    if verdict.failed:
        return Span(f"{cross} {verdict.failed:,} of {verdict.sent:,} {what} failed.", Style.RED)
    if verdict.bad_stops:
        pods = count(len(verdict.bad_stops), "pod")
        return Span(f"{cross} {pods} stopped badly, though no request failed.", Style.RED)
    if verdict.result is Result.INCONCLUSIVE:
        return Span(
            f"{terminal.symbol('?', 'UNKNOWN:')} {none}, but that proves nothing.", Style.BOLD
        )
    if not verdict.arrived:
        return Span(f"{none}, but nothing shows that they reached {plan.workload}.", Style.YELLOW)
    return Span(f"{terminal.symbol('✓', 'PASSED:')} {none}.", Style.GREEN)


def _notes(plan: DrillPlan, seen: Observation) -> Iterator[str]:
    """What the run leaves out."""
    old = [pod for pod in seen.pods if pod.created is None]
    left = [pod.name for pod in old if pod.ended is None]
    if plan.request.duration and 0 < len(left) < len(old):
        yield f"The run ended before these pods had stopped: {some(left)}."
    yield from seen.notes
    if plan.canary or any(sender.failed for sender in seen.senders):
        return
    if plan.load.connects_only:
        yield "The drill only connected, and sent nothing."
    elif not plan.load.writes:
        yield f"All were {plan.load.method}s. Writes can fail where reads don't: --data sends some."


def _cause(terminal: Terminal, summary: CauseSummary) -> Iterator[Line]:
    faults = some([f"{times:,} {fault}" for fault, times in summary.faults.items()])
    yield from terminal.wrap(
        [Span(summary.cause, Style.BOLD), Span(f"({faults})", Style.DIM)], indent=2, hang=2
    )
    where = f", only from {some(summary.nodes)}" if summary.nodes else ""
    yield from terminal.wrap([Span(f"{_SEEN[summary.cause]}{where}. {summary.cure}")], indent=4)


def _advice(
    terminal: Terminal, plan: DrillPlan, seen: Observation, verdict: DrillVerdict
) -> Iterator[Line]:
    advice, sentences = verdict.advice, list(_lag_sentences(plan, seen, verdict.lags))
    if advice.covered:
        whose = "The" if advice.today == advice.old else "The new pods'"
        fixed = advice.today.delay >= (advice.delay or 0)
        name, seconds = ("delay", advice.today.delay) if fixed else ("max-delay", max(advice.today))
        sentences.insert(1, f"{whose} {name} of {span(seconds)} covers that.")
    if advice.max_delay and advice.delay:
        sentences.append(
            "A lag that is long, or differs between nodes, can be longer the next time. "
            "With max-delay, a pod stays for as long as new connections come."
        )
    yield from terminal.wrap([Span(" ".join(sentences))])
    if advice.annotations:
        where = "your pod templates" if plan.canary else "the pod template"
        short = advice.delay and not advice.covered
        aim = "To cover that with a margin, annotate" if short else "Annotate"
        yield from terminal.wrap([Span(f"{aim} {where}:")])
        yield []
        for key, value in advice.annotations.items():
            yield [Span(f"    {key}: {value}", Style.BOLD)]


def _lag_sentences(plan: DrillPlan, seen: Observation, lags: Lags | NoLag) -> Iterator[str]:
    if isinstance(lags, NoLag):
        why = _why_no_lag(plan, lags)
        yield f"This run does not show how long traffic goes on after a delete: {why}."
        return
    (node, lag), *others = sorted(lags.items(), key=lambda item: item[1], reverse=True)
    source = f" from {node}" if len(seen.nodes) > 1 else ""
    bound = "at least" if lag.at_least else "up to"
    rest = f", and from other nodes for {others[0][1].seconds:.1f}s" if others else ""
    yield (
        f"New connections{source} went to a pod for {bound} {lag.seconds:.1f}s after its "
        f"deletion{rest}."
    )
    if plan.from_pod and not plan.on_every_node(seen.nodes):
        yield (
            f"They came from {len(seen.nodes)} of {plan.node_count or 'the'} nodes, and another "
            "may be slower: --senders all measures every one."
        )


def _why_no_lag(plan: DrillPlan, reason: NoLag) -> str:
    canary = f"{plan.request.lameduck('drill --canary')} measures it"
    match reason:
        case NoLag.NO_DELETION:
            return "no pod was deleted"
        case NoLag.NO_OTHER_POD:
            return "no other pod was ready to take it"
        case NoLag.NEVER_LET_GO:
            return "it went on for as long as the pod was there"
        case NoLag.ANONYMOUS:
            return f"no response named its pod. {canary}"
        case NoLag.TOO_SHORT:
            return "it was too short, and ended while a deleted pod could still get some"
        case NoLag.TOO_QUIET:
            rate = math.ceil(round(plan.load.rate * plan.spacing / WIDEST_SPACING, 6))
            cure = canary if rate > MOST_RATE else f"Use --rate {rate} or more"
            return f"it was too quiet for {plan.replicas} pods. {cure}"
