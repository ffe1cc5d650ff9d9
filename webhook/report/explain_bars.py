"""A container's way to its stop, drawn to scale. Each phase has a glyph, not only a colour."""

from collections.abc import Iterator
from enum import Enum, auto
from itertools import accumulate, pairwise
from typing import NamedTuple

from webhook.planner import ContainerShutdown, Order, Shutdown, stops
from webhook.report.terminal import Line, Span, Style, Terminal

_ENDLESS = 2**64


class Activity(Enum):
    SERVING = auto()
    STAYING = auto()
    WAITING = auto()
    HOOK = auto()
    UNKNOWN = auto()
    RESERVE = auto()
    IDLE = auto()
    OVERRUN = auto()


class Phase(NamedTuple):
    activity: Activity
    seconds: int
    label: str


def phases_of(shutdown: Shutdown) -> list[list[Phase]]:
    """For each container, all that it asks for, whether or not the grace period grants it."""
    unhurried = stops(shutdown, _ENDLESS)
    rows = []
    for_sidecars = 0
    for_all_sidecars = sum(
        c.timing.reserve for c in shutdown.containers if c.sidecar and c.selected
    )
    for container, stop in zip(shutdown.containers, unhurried, strict=True):
        timing = container.timing
        reserve = timing.reserve if container.selected else 0
        # Sidecars exit last to first, so each must leave time for those declared before it.
        for_sidecars += reserve if container.sidecar else 0
        afterwards = for_sidecars if container.sidecar else reserve + for_all_sidecars
        # A hook of unknown length is drawn as long as it may be.
        slack = max(0, shutdown.grace - timing.duration - afterwards)
        phases = _until_signal(container, slack)
        turn = stop.signal - sum(phase.seconds for phase in phases)
        if container.sidecar and turn > 0:
            phases.append(Phase(Activity.IDLE, turn, "waits its turn"))
        if reserve:
            phases.append(_timed(Activity.RESERVE, "reserve", reserve))
        rows.append(phases)
    return rows


def _until_signal(container: ContainerShutdown, slack: int) -> list[Phase]:
    timing = container.timing
    lead = _timed(Activity.SERVING, "sleep", timing.lead)
    hook = _timed(Activity.HOOK, "hook", timing.hook - timing.lead if container.program else 0)
    wait = _timed(Activity.WAITING, "wait up to", timing.wait)
    delay = _timed(Activity.SERVING, "delay", timing.pause)
    hold = _timed(Activity.SERVING, "outlasts", timing.hold)
    stays = Phase(Activity.STAYING, timing.linger, f"max-delay {timing.max_delay}s")
    unknown = Phase(Activity.UNKNOWN, 0 if timing.hook_known else slack, "hook, time unknown")
    if timing.order is Order.DELAY_FIRST:
        phases = [delay, stays, wait, hold, lead, hook, unknown]
    else:
        # The delay runs beside the hook, so only what outlasts the hook takes time of its own.
        outlasts = max(0, timing.pause - timing.hook)
        rest = Phase(Activity.SERVING, outlasts, f"delay until {timing.pause}s")
        stays = stays._replace(seconds=max(0, timing.max_delay - max(timing.pause, timing.hook)))
        phases = [lead, hook, rest, stays, unknown, wait, hold]
    return [p for p in phases if p.seconds or (p is unknown and not timing.hook_known)]


def _timed(activity: Activity, name: str, seconds: int) -> Phase:
    return Phase(activity, seconds, f"{name} {seconds}s")


class _Look(NamedTuple):
    fancy: str
    plain: str
    style: Style


_LOOKS = {
    Activity.SERVING: _Look("█", "=", Style.ON_GREEN),
    Activity.STAYING: _Look("▓", "-", Style.GREEN),
    Activity.WAITING: _Look("▚", "~", Style.ON_CYAN),
    Activity.HOOK: _Look("▒", "#", Style.ON_BLUE),
    Activity.UNKNOWN: _Look("?", "?", Style.ON_BLUE),
    Activity.RESERVE: _Look("░", "+", Style.ON_YELLOW),
    Activity.IDLE: _Look("·", ".", Style.DIM),
    Activity.OVERRUN: _Look("x", "x", Style.ON_RED),
}
_SOLID = {Activity.SERVING, Activity.WAITING, Activity.HOOK, Activity.RESERVE, Activity.OVERRUN}


class Bar:
    """`cells` stand for `horizon` seconds, and the end of the grace period takes one more."""

    def __init__(
        self, terminal: Terminal, phases: list[Phase], grace: int, horizon: int, cells: int
    ) -> None:
        self._terminal, self._grace = terminal, grace
        self._phases = _against(phases, grace)
        self._ends = list(accumulate(phase.seconds for phase in self._phases))
        self._edges = _edges(self._ends, max(horizon, 1), cells)
        self.unlabelled: list[Phase] = []  # those that had no room for their labels
        self.line = self._draw()

    def _draw(self) -> Line:
        line: Line = []
        start = 0
        deadline = [Span(self._terminal.symbol("┃", "|"), Style.BOLD)]
        for phase, edge in zip(self._phases, self._edges, strict=True):
            if phase.activity is Activity.OVERRUN:
                line, deadline = line + deadline, []
            line.append(self._segment(phase, edge - start))
            start = edge
        if deadline:
            return [*line, *deadline, Span(f" {self._grace}s", Style.BOLD)]
        return [*line, Span(f" {self._ends[-1]}s", Style.RED)]

    def _segment(self, phase: Phase, cells: int) -> Span:
        fill, style = _paint(self._terminal, phase.activity)
        label = f" {phase.label} " if phase.label else ""
        # Without colour the fill is all that tells one phase from the next, so some must show.
        room = cells if fill == " " else cells - 2
        if label and len(label) > room:
            self.unlabelled.append(phase)
            brief = f" {phase.seconds}s "
            label = brief if label.endswith(brief) and len(brief) <= room else ""
        return Span(label.center(cells, fill), style)

    def axis(self) -> Line:
        """The time at which each phase starts, where there is room for it."""
        text, certain = "0", True
        boundaries = zip(pairwise(self._phases), self._ends, self._edges, strict=False)
        for (phase, after), end, edge in boundaries:
            certain &= phase.activity is not Activity.UNKNOWN
            if edge > len(text) and (certain or after.activity is Activity.OVERRUN):
                text = f"{text:<{edge}}{end}s"
        return [Span(text, Style.DIM)]


def legend(terminal: Terminal, phases: list[Phase]) -> Iterator[Line]:
    ordered = sorted(phases, key=lambda phase: phase.activity.value)
    for activity, label in dict.fromkeys((phase.activity, phase.label) for phase in ordered):
        fill, style = _paint(terminal, activity)
        yield [Span(2 * fill, style), Span(f" {label}")]


def _paint(terminal: Terminal, activity: Activity) -> tuple[str, Style]:
    look = _LOOKS[activity]
    solid = terminal.colour and activity in _SOLID
    return " " if solid else terminal.symbol(look.fancy, look.plain), look.style


def _against(phases: list[Phase], grace: int) -> list[Phase]:
    """What fits the grace period, and then what is left of it or what runs over."""
    fitting, total = [], 0
    for phase in phases:
        if total < grace or total + phase.seconds <= grace:
            fitting.append(phase._replace(seconds=min(phase.seconds, grace - total)))
        total += phase.seconds
    if total > grace:
        fitting.append(Phase(Activity.OVERRUN, total - grace, f"{total - grace}s over"))
    elif total < grace:
        fitting.append(Phase(Activity.IDLE, grace - total, ""))
    return fitting


def _edges(ends: list[int], horizon: int, cells: int) -> list[int]:
    """The cell at which each phase ends. However short a phase is, it gets one."""
    edges: list[int] = []
    for index, end in enumerate(ends):
        earliest, latest = edges[-1] + 1 if edges else 1, cells - (len(ends) - 1 - index)
        edges.append(min(max(round(end * cells / horizon), earliest), latest))
    return edges
