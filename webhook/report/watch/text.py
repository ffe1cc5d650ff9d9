"""Records, notices and the summary, for a person."""

from collections.abc import Iterator
from datetime import UTC

from webhook.report.ends import end_clause
from webhook.report.findings import count
from webhook.report.terminal import Line, Span, Style, Terminal
from webhook.termination.monitor import Notice, NoticeKind
from webhook.termination.outcomes import container_outcome
from webhook.termination.records import ShutdownOutcome, ShutdownRecord, StopCause
from webhook.termination.summary import OutcomeCounts, WatchSummary
from webhook.wording import span

_OUTCOME_WIDTH = max(map(len, ShutdownOutcome))
_BY_THE_KUBELET = (StopCause.KUBELET_EVICTION, StopCause.NODE_SHUTDOWN, StopCause.ACTIVE_DEADLINE)
_NOTICES = {
    NoticeKind.CONTACT_LOST: "the watch was interrupted, and will resume: {}",
    NoticeKind.CONTACT_BACK: "the watch has resumed",
    NoticeKind.LISTED_AGAIN: (
        "listed the pods again, as the cluster's history did not reach back far enough; "
        "a pod that went meanwhile is marked unknown"
    ),
    NoticeKind.NO_EVENTS: "cannot watch events, so failed hooks are not shown: {}",
    NoticeKind.UNREADABLE_POD: "skipped a pod that cannot be read: {}",
}


def notice_sentence(notice: Notice) -> str:
    return _NOTICES[notice.kind].format(notice.detail)


def outcome_style(outcome: ShutdownOutcome) -> Style:
    if outcome.fails:
        return Style.RED
    return Style.GREEN if outcome is ShutdownOutcome.DRAINED else Style.YELLOW


def record_lines(terminal: Terminal, record: ShutdownRecord) -> Iterator[Line]:
    """One line, which is never wrapped so that grep finds it whole, and then what went wrong."""
    deleted = f"{record.deleted_at.astimezone(UTC):%H:%M:%S}" if record.deleted_at else "--:--:--"
    facts = [f"delay {span(record.delay)}"] if record.delay else []
    if record.seconds is not None and record.granted is not None:
        facts.append(f"took {span(record.seconds)} of {span(record.granted)}")
    if record.cause is not StopCause.DELETE:
        facts.append(record.cause)
    yield [
        Span(f"{deleted}  ", Style.DIM),
        Span(f"{record.outcome:<{_OUTCOME_WIDTH}}", outcome_style(record.outcome)),
        Span(f"  {record.namespace}/{record.pod}", Style.BOLD),
        Span(f"  {', '.join(facts)}"),
    ]
    for sentence in _details(record):
        yield from terminal.wrap([Span(sentence)], indent=len(deleted) + 2, hang=2)


def summary_lines(terminal: Terminal, summary: WatchSummary) -> Iterator[Line]:
    stopped = summary.total.outcomes.total()
    if not stopped:
        yield [Span("No running pod was stopped.")]
        return
    # The workloads that failed come last, where they stay on the screen.
    ordered = sorted(summary.workloads.items(), key=lambda item: (item[1].failed > 0, item[0]))
    rows = [(f"{w.kind} {w.namespace}/{w.name}", counts) for w, counts in ordered]
    if summary.others.outcomes:
        rows.append(("other workloads", summary.others))
    width = min(max(len("workload"), *(len(name) for name, _ in rows)), terminal.width // 2)
    yield []
    yield [Span(f"{'workload':<{width}}  pods  longest  outcomes", Style.DIM)]
    for name, counts in rows:
        longest = "-" if counts.longest is None else span(counts.longest)
        numbers = f"  {counts.outcomes.total():>4}  {longest:>7}  "
        yield [Span(f"{name:<{width}}", Style.BOLD), Span(numbers), *_outcomes(counts)]
    yield []
    yield [Span(f"{count(stopped, 'pod')} stopped: "), *_outcomes(summary.total), Span(".")]


def _outcomes(counts: OutcomeCounts) -> Line:
    line: Line = []
    for outcome in reversed(ShutdownOutcome):
        if number := counts.outcomes[outcome]:
            line += [Span(", "), Span(f"{number:,} {outcome}", outcome_style(outcome))]
    return line[1:]


def _details(record: ShutdownRecord) -> Iterator[str]:
    if record.granted is None:
        if record.cause in _BY_THE_KUBELET:
            yield "the kubelet stopped it with no delete, so nothing shows when that began"
        else:
            yield "the start of its shutdown was not seen"
    elif record.granted == 0:
        yield "the delete granted no time, as a force delete does"
    elif record.outcome is ShutdownOutcome.CUT_SHORT:
        yield f"the delete granted {span(record.granted)}, and it needs {span(record.need)}"
    elif record.outcome is ShutdownOutcome.UNKNOWN:
        yield "the end of its shutdown was not seen"
    for container in record.containers:
        outcome = None  # After too short a delete, a bad end is not the container's fault.
        if record.granted and record.outcome is not ShutdownOutcome.CUT_SHORT:
            outcome = container_outcome(container, record.granted)
        if clause := end_clause(container, outcome):
            yield f"container {container.name} {clause}"
        if container.hook_failed:
            yield f"container {container.name} has a FailedPreStopHook event"
