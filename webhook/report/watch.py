"""What `lameduck watch` prints: records on standard output, and all else on standard error."""

import json
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import typer

from webhook.invocation import LAMEDUCK
from webhook.kube.owners import WorkloadId
from webhook.report.errors import complain
from webhook.report.terminal import Line, Span, Style, Terminal, is_interactive
from webhook.report.watch_live import LiveView
from webhook.termination.monitor import Monitor
from webhook.termination.records import ContainerRecord, ShutdownOutcome, ShutdownRecord
from webhook.termination.status import TOLERANCE, StopCause
from webhook.wording import count, some, span

MOST_WORKLOADS = 500  # Jobs and bare pods bring new names for as long as a watch runs.
_OUTCOME_WIDTH = max(map(len, ShutdownOutcome))
_BY_THE_KUBELET = (StopCause.KUBELET_EVICTION, StopCause.NODE_SHUTDOWN, StopCause.ACTIVE_DEADLINE)


@dataclass
class OutcomeCounts:
    outcomes: Counter[ShutdownOutcome] = field(default_factory=Counter)
    longest: int | None = None  # seconds

    @property
    def failed(self) -> int:
        return sum(number for outcome, number in self.outcomes.items() if outcome.fails)

    def add(self, record: ShutdownRecord) -> None:
        self.outcomes[record.outcome] += 1
        if record.seconds is not None:
            self.longest = max(self.longest or 0, record.seconds)


class WatchSummary:
    def __init__(self) -> None:
        self.total = OutcomeCounts()
        self.workloads: dict[WorkloadId, OutcomeCounts] = {}
        self.others = OutcomeCounts()  # the pods of workloads for which there was no room

    def add(self, record: ShutdownRecord) -> None:
        self.total.add(record)
        if len(self.workloads) < MOST_WORKLOADS:
            self.workloads.setdefault(record.workload, OutcomeCounts())
        self.workloads.get(record.workload, self.others).add(record)


class WatchPrinter:
    def __init__(self, monitor: Monitor, as_json: bool) -> None:
        self._monitor, self._as_json = monitor, as_json
        self._terminal = Terminal.detect()
        interactive = is_interactive(sys.stdout)
        self._live = LiveView(self._terminal) if interactive and not as_json else None

    def begin(self, namespace: str | None, labels: str | None) -> None:
        pods = count(self._monitor.pod_count, "running pod")
        chosen = f" with the labels {labels}" if labels else ""
        complain(f"watching {pods}{chosen} in {namespace or 'all namespaces'}; times are in UTC")

    def show(self, records: Sequence[ShutdownRecord]) -> None:
        notices = self._monitor.notices()
        if self._live and (records or notices):
            self._live.erase()
        for notice in notices:
            complain(notice)
        for record in records:
            if self._as_json:
                typer.echo(json.dumps(record_json(record)))
            else:
                self._terminal.write(record_lines(self._terminal, record))
        if self._live:
            self._live.draw(self._monitor)

    def overtime(self, pods: int) -> None:
        if self._live:
            self._live.erase()
        complain(f"the time is up; waiting for the end of {count(pods, 'stopping pod')}")

    def end(self, summary: WatchSummary) -> None:
        if self._live:
            self._live.erase()
        if not self._as_json:
            self._terminal.write(summary_lines(self._terminal, summary))
        stopping = sorted(f"{p.workload.namespace}/{p.name}" for p in self._monitor.stopping())
        if stopping:
            complain(f"still stopping, and so without a record: {some(stopping)}")


def record_json(record: ShutdownRecord) -> dict[str, Any]:
    return {
        "namespace": record.namespace,
        "pod": record.pod,
        "workload": {"kind": record.workload.kind, "name": record.workload.name},
        "node": record.node,
        "cause": record.cause.value,
        "deletedAt": timestamp(record.deleted_at),
        "granted": record.granted,
        "outcome": record.outcome.value,
        "containers": [
            {
                "name": container.name,
                "delay": container.delay,
                "maxDelay": container.max_delay or None,
                "seconds": container.seconds,
                "exitCode": container.exit_code,
                "hookFailed": container.hook_failed,
            }
            for container in record.containers
        ],
    }


def timestamp(time: datetime | None) -> str | None:
    """As Kubernetes writes one."""
    return f"{time.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}" if time else None


def outcome_style(outcome: ShutdownOutcome) -> Style:
    if outcome.fails:
        return Style.RED
    return Style.GREEN if outcome is ShutdownOutcome.DRAINED else Style.YELLOW


def record_lines(terminal: Terminal, record: ShutdownRecord) -> Iterator[Line]:
    """One line, which is never wrapped so that grep finds it whole, and then what went wrong."""
    deleted = f"{record.deleted_at.astimezone(UTC):%H:%M:%S}" if record.deleted_at else "--:--:--"
    facts = [f"delay {span(record.delay)}"] if record.delay else []
    if record.delay and record.main.max_delay:
        facts[0] += f" to {span(record.main.max_delay)}"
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
        yield f"the delete granted {span(record.granted)}, and it needs {span(record.need.most)}"
    elif record.outcome is ShutdownOutcome.UNKNOWN:
        yield "the end of its shutdown was not seen"
    if record.not_applied:
        yield (
            "it opted in, but did not get its delay: it is older than the opt-in, or the webhook "
            f"missed it or could not delay it; `{LAMEDUCK} audit` finds others like it"
        )
    if not record.main.ran:
        yield f"container {record.main.name} was not running, so it had no delay"
    for container in record.containers:
        outcome = None  # After too short a delete, a bad end is not the container's fault.
        if record.granted and record.outcome is not ShutdownOutcome.CUT_SHORT:
            outcome = container.outcome(record.granted)
        if clause := end_clause(container, outcome):
            yield f"container {container.name} {clause}"
        if container.hook_failed:
            yield f"container {container.name} has a FailedPreStopHook event"


def end_clause(container: ContainerRecord, outcome: ShutdownOutcome | None) -> str | None:
    """A clause that follows the container's name, or None if nothing went wrong."""
    after = "" if container.seconds is None else f" after {span(container.seconds)}"
    how = "for lack of memory" if container.out_of_memory else f"with status {container.exit_code}"
    if outcome is ShutdownOutcome.CUT_SHORT:
        return f"ended {how}{after}, as the delete granted less than the pod needs"
    if outcome is ShutdownOutcome.STOPPED_EARLY:
        if container.lost_its_delay and (container.seconds or 0) >= container.delay - TOLERANCE:
            failed = span(container.hook_failed_after or 0)
            return f"got its stop signal after {failed} of its {span(container.delay)} delay"
        return f"ended {how}{after} of its {span(container.delay)} delay"
    if outcome is ShutdownOutcome.KILLED:
        return f"did not exit in time, and was killed{after}"
    if outcome is ShutdownOutcome.OVERRAN:
        return f"ended only at the deadline,{after}, as when a hook hangs"
    if outcome is ShutdownOutcome.RAN_OUT and container.limit and not container.out_of_memory:
        return (
            f"ended{after}, past the limit of its {container.limit.setting}: its traffic had not "
            "stopped, unless its hook or its exit took that long"
        )
    return "was killed for lack of memory" if container.out_of_memory else None
