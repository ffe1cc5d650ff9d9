"""The rollout on one time axis: a row for each pod's life, and rows for the requests."""

import math
from collections.abc import Iterator
from enum import Enum
from itertools import groupby
from typing import NamedTuple

from webhook.drill.lives import PodLife
from webhook.drill.load import ClientKind
from webhook.drill.verdict import Tally, Verdict
from webhook.report.terminal import Line, Span, Style, Terminal
from webhook.report.watch import outcome_style
from webhook.termination.records import ShutdownOutcome
from webhook.wording import span

_CLIENTS = {ClientKind.NEW: "new connections", ClientKind.KEEP_ALIVE: "keep-alive"}
_STEPS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600)
_TICK_CELLS = 8  # the least room for a time on the axis
_FEWEST_CELLS = 24
_MOST_NODES = 6


class _Cell(Enum):
    """Each has a label and a glyph of its own, so that the picture also reads with no colour."""

    ABSENT = ("", " ", " ", Style.PLAIN)
    NOT_READY = ("not ready", "·", ".", Style.DIM)
    READY = ("ready", "█", "=", Style.ON_GREEN)
    DELAY = ("deleted, in its delay", "▒", "#", Style.ON_CYAN)
    STOPPING = ("stopping", "░", "+", Style.ON_YELLOW)
    SERVED = ("", "─", "-", Style.DIM)
    FAILED = ("failed", "x", "x", Style.ON_RED)


_SOLID = (_Cell.READY, _Cell.DELAY, _Cell.STOPPING)


class _Requests(NamedTuple):
    label: str
    tally: Tally
    failures: list[float]  # when each was sent

    @property
    def caption(self) -> Span:
        sent, failed = self.tally
        return Span(f"{failed:,} of {sent:,} failed", Style.RED if failed else Style.GREEN)


def _request_rows(verdict: Verdict) -> Iterator[_Requests]:
    """The same requests twice: by the kind of client, and by the node where there are several."""
    failed = [(s.node, each) for s in verdict.seen.senders for each, _ in s.kept if each.fault]
    for kind, tally in verdict.clients.items():
        if tally.sent:
            yield _Requests(_CLIENTS[kind], tally, [f.sent for _, f in failed if f.client is kind])
    if len(verdict.nodes) > 1:
        worst_first = sorted(verdict.nodes.items(), key=lambda item: -item[1].failed)
        for node, tally in worst_first[:_MOST_NODES]:
            yield _Requests(f"from {node}", tally, [f.sent for at, f in failed if at == node])


class Picture:
    """Each pod's row ends with its caption, where there is room for that."""

    def __init__(self, terminal: Terminal, verdict: Verdict) -> None:
        self._terminal, self._seen = terminal, (seen := verdict.seen)
        self._pods = sorted(seen.pods, key=lambda pod: (pod.created or 0, pod.deleted or math.inf))
        self._requests = list(_request_rows(verdict))
        self._captions = {pod: _caption(verdict, pod) for pod in seen.pods}
        self._drawn: set[_Cell] = set()
        self._reached = False

        labels = [*(pod.name for pod in seen.pods), *(row.label for row in self._requests)]
        self._left = min(max(map(len, labels)), terminal.width // 3)
        ends = [*self._captions.values(), *(row.caption for row in self._requests)]
        self._cells = terminal.width - self._left - 4 - max(len(each.text) for each in ends)
        self._roomy = self._cells >= _FEWEST_CELLS
        if not self._roomy:
            self._cells = terminal.width - self._left - 2
        self._step = (seen.ended - seen.began) / self._cells

    def lines(self) -> Iterator[Line]:
        yield self._row("", [Span(self._axis(), Style.DIM)], Span(""))
        for pod in self._pods:
            yield self._row(pod.name, self._life(pod), self._captions[pod])
        yield []
        for row in self._requests:
            yield self._row(row.label, self._failures(row.failures), row.caption)
        yield []
        yield from self._terminal.flow(self._legend())

    def _row(self, label: str, bar: Line, caption: Span) -> Line:
        if len(label) > self._left:  # The end of a pod's name tells it from the others.
            label = self._terminal.symbol("…", "~") + label[1 - self._left :]
        row = [Span(f"{label:<{self._left}}  "), *bar]
        return [*row, Span("  "), caption] if self._roomy and caption.text else row

    def _axis(self) -> str:
        every = next((step for step in _STEPS if step / self._step >= _TICK_CELLS), _STEPS[-1])
        text = ""
        for seconds in range(0, math.ceil(self._cells * self._step), every):
            longer = text.ljust(int(seconds / self._step)) + span(seconds)
            if len(longer) <= self._cells:
                text = longer
        return text

    def _life(self, pod: PodLife) -> Line:
        times = (self._seen.began + (cell + 0.5) * self._step for cell in range(self._cells))
        cells = [_state(pod, time) for time in times]
        if pod.deleted is not None and pod.deleted < self._seen.ended:
            # However short its stop was, it gets a cell.
            cells[self._cell(pod.deleted)] = _Cell.DELAY if pod.delay else _Cell.STOPPING
        late = range(0)
        if (reach := self._seen.reached.get(pod)) and pod.deleted and pod.deleted < reach.last:
            late = range(self._cell(pod.deleted), self._cell(reach.last) + 1)
        self._reached = self._reached or bool(late)
        spans = [self._paint(cell) for cell in cells]
        for cell in late:
            spans[cell] = Span(self._terminal.symbol("•", "*"), spans[cell].style)
        return _joined(spans)

    def _failures(self, times: list[float]) -> Line:
        failed = {self._cell(time) for time in times}
        cells = (_Cell.FAILED if cell in failed else _Cell.SERVED for cell in range(self._cells))
        return _joined([self._paint(cell) for cell in cells])

    def _legend(self) -> Iterator[Line]:
        for cell in _Cell:
            if cell in self._drawn and (label := cell.value[0]):
                sample = self._paint(cell)
                yield [sample._replace(text=2 * sample.text), Span(f" {label}")]
        if self._reached:
            yield [Span(f"{self._terminal.symbol('•', '*')} still got new connections")]

    def _cell(self, time: float) -> int:
        return min(max(0, int((time - self._seen.began) / self._step)), self._cells - 1)

    def _paint(self, cell: _Cell) -> Span:
        self._drawn.add(cell)
        _, fancy, plain, style = cell.value
        solid = self._terminal.colour and cell in _SOLID
        return Span(" " if solid else self._terminal.symbol(fancy, plain), style)


def _caption(verdict: Verdict, pod: PodLife) -> Span:
    if verdict.plan.canary:
        reach = verdict.seen.reached.get(pod)
        return Span(f"lag {max(0, reach.last - pod.deleted):.1f}s" if reach and pod.deleted else "")
    record = next((each for each in verdict.seen.records if each.uid == pod.uid), None)
    if record is None:
        delay = f"delay {span(pod.delay)}" if pod.delay else ""
        return Span(f"max-delay {span(pod.max_delay)}" if pod.max_delay else delay, Style.DIM)
    if record.outcome is ShutdownOutcome.DRAINED:
        seconds = (record.seconds or 0) if pod.max_delay else pod.delay
        return Span(f"drained {span(seconds)}", Style.GREEN)
    return Span(record.outcome.value, outcome_style(record.outcome))


def _state(pod: PodLife, time: float) -> _Cell:
    if time < (pod.created or 0) or (pod.ended is not None and time >= pod.ended):
        return _Cell.ABSENT
    if pod.deleted is None or time < pod.deleted:
        return _Cell.READY if pod.ready_at(time) else _Cell.NOT_READY
    return _Cell.DELAY if time < pod.deleted + max(pod.delay, pod.max_delay) else _Cell.STOPPING


def _joined(spans: list[Span]) -> Line:
    runs = groupby(spans, key=lambda span: span.style)
    return [Span("".join(span.text for span in run), style) for style, run in runs]
