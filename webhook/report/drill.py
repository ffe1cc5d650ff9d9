"""A drill's report, for a person and for a program."""

import json
import re
from collections.abc import Iterator

from webhook.drill.causes import FailureCause
from webhook.drill.verdict import Verdict
from webhook.report.drill_picture import Picture
from webhook.report.terminal import Line, Span, Style, Terminal
from webhook.report.watch import record_json, record_lines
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


def drill_json(verdict: Verdict) -> str:
    plan, seen, advice = verdict.plan, verdict.seen, verdict.advice
    notes = [*verdict.doubts, *_notes(verdict), *advice.sentences()]
    if not verdict.arrived and not verdict.failed:
        notes.insert(0, f"Nothing shows that the requests reached {plan.workload}.")
    report = {
        "namespace": plan.namespace,
        "workload": plan.workload._asdict(),
        "result": verdict.result,
        "ending": seen.ending,
        "seconds": round(seen.ended - seen.began, 1),
        "clients": {kind: tally._asdict() for kind, tally in verdict.clients.items()},
        "senders": [
            {"node": node, **tally._asdict(), "lag": advice.lags.get(node)}
            for node, tally in verdict.nodes.items()
        ],
        "failures": [
            {"cause": each.cause, "count": each.failed, "cure": each.cure, "errors": each.faults}
            for each in verdict.causes
        ],
        "pods": [record_json(record) for record in seen.records],
        "lag": max(advice.lags.values(), default=None),
        "suggestedDelay": advice.delay,
        "suggestedMaxDelay": advice.max_delay,
        "notes": notes,
    }
    return json.dumps(report, indent=2)


def drill_lines(terminal: Terminal, verdict: Verdict) -> Iterator[Line]:
    plan, seen, advice = verdict.plan, verdict.seen, verdict.advice
    stopped = count(sum(pod.ended is not None for pod in seen.pods), "pod")
    summary = f"in {plan.namespace}: {stopped} stopped in {span(round(seen.ended - seen.began))}"
    yield from terminal.wrap([Span(str(plan.workload), Style.BOLD), Span(summary)])
    yield []
    yield from Picture(terminal, verdict).lines()
    yield []
    yield from terminal.wrap([_headline(terminal, verdict)], hang=2)
    for doubt in verdict.doubts:
        yield from terminal.wrap([Span(doubt, Style.YELLOW)], indent=2)
    for note in _notes(verdict):
        yield from _prose(terminal, note, indent=2)
    for each in verdict.causes:
        faults = some([f"{times:,} {fault}" for fault, times in each.faults.items()])
        title = [Span(each.cause, Style.BOLD), Span(f"({faults})", Style.DIM)]
        where = f", only from {some(each.nodes)}" if each.nodes else ""
        yield []
        yield from terminal.wrap(title, indent=2, hang=2)
        yield from _prose(terminal, f"{_SEEN[each.cause]}{where}. {each.cure}", indent=4)
    if verdict.bad_stops:
        yield []
        for record in verdict.bad_stops[:_MOST_STOPS]:
            yield from record_lines(terminal, record)
    if any(pod.deleted for pod in seen.pods):
        yield []
        yield from _prose(terminal, " ".join(advice.sentences()))
    if advice.annotations:
        where = "your pod templates" if plan.canary else "the pod template"
        short = advice.delay and not advice.covered
        aim = "To cover that with a margin, annotate" if short else "Annotate"
        yield from terminal.wrap([Span(f"{aim} {where}:")])
        yield []
        for key, value in advice.annotations.items():
            yield [Span(f"    {key}: {value}", Style.BOLD)]


def _prose(terminal: Terminal, text: str, indent: int = 0) -> Iterator[Line]:
    """A command in backticks stays on one line, so that it can be copied."""
    words = re.findall(r"(?:`[^`]*`|\S)+", text)
    return terminal.flow(([Span(word)] for word in words), indent, gap=" ")


def _headline(terminal: Terminal, verdict: Verdict) -> Span:
    what = "connections" if verdict.plan.load.connects_only else "requests"
    cross, none = terminal.symbol("✗", "FAILED:"), f"None of {verdict.sent:,} {what} failed"
    if verdict.failed:
        return Span(f"{cross} {verdict.failed:,} of {verdict.sent:,} {what} failed.", Style.RED)
    if verdict.bad_stops:
        pods = count(len(verdict.bad_stops), "pod")
        return Span(f"{cross} {pods} stopped badly, though no request failed.", Style.RED)
    unsure = terminal.symbol("? ", "UNKNOWN: ") if verdict.doubts else ""
    if not verdict.arrived:
        but = f"but nothing shows that they reached {verdict.plan.workload}"
        return Span(f"{unsure}{none}, {but}.", Style.YELLOW)
    if verdict.doubts:
        return Span(f"{unsure}{none}, but that proves nothing.", Style.BOLD)
    return Span(f"{terminal.symbol('✓', 'PASSED:')} {none}.", Style.GREEN)


def _notes(verdict: Verdict) -> Iterator[str]:
    """What the run leaves out."""
    plan = verdict.plan
    old = [pod for pod in verdict.seen.pods if pod.created is None]
    left = [pod.name for pod in old if pod.ended is None]
    if plan.request.duration and 0 < len(left) < len(old):
        yield f"The run ended before these pods had stopped: {some(left)}."
    yield from verdict.seen.notes
    if plan.canary or verdict.failed:
        return
    if plan.load.connects_only:
        yield "The drill only connected, and sent nothing."
    elif not plan.load.writes:
        yield f"All were {plan.load.method}s. Writes can fail where reads don't: --data sends some."
