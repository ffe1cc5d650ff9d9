"""The lines at the foot of a terminal that show where each stopping pod is."""

import shutil
from collections.abc import Iterator
from datetime import UTC, datetime

import typer

from webhook.report.terminal import Line, Span, Style, Terminal
from webhook.termination.monitor import Monitor
from webhook.termination.phases import Clock, ContainerPhase, Stage
from webhook.termination.tracker import TrackedPod
from webhook.wording import count, span

_MOST_PODS = 20
_BAR_CELLS = 12
_NO_WRAP, _WRAP = "\x1b[?7l", "\x1b[?7h"  # A line that wrapped could not be counted and erased.
_STAGES = {
    Stage.DELAY: ("in its delay, {} left", Style.GREEN),
    Stage.MAX_DELAY: ("serving while connections arrive, {} at most", Style.GREEN),
    Stage.WAIT: ("waiting for connections, {} at most", Style.CYAN),
    Stage.HOOK: ("in its hook, {} at most", Style.CYAN),
    Stage.HOOK_OR_LATER: ("in its hook or past it", Style.CYAN),
    Stage.SIDECAR_WAIT: ("waiting for the other containers", Style.CYAN),
    Stage.SIGNALLED: ("exiting, killed in {}", Style.YELLOW),
    Stage.OVERDUE: ("{} past its deadline", Style.RED),
}


class LiveView:
    """Erase it before anything else is written."""

    def __init__(self, terminal: Terminal) -> None:
        self._terminal = terminal
        self._shown = ""

    def draw(self, monitor: Monitor) -> None:
        most = max(1, min(_MOST_PODS, shutil.get_terminal_size().lines - 3))
        self._replace(self._terminal.render(_lines(self._terminal, monitor, most)))

    def erase(self) -> None:
        self._replace("")

    def _replace(self, text: str) -> None:
        if text == self._shown:
            return
        height = self._shown.count("\n")
        erasure = f"\r\x1b[{height}A\x1b[J" if height else ""
        typer.echo(f"{erasure}{_NO_WRAP}{text}{_WRAP}", nl=False, color=True)
        self._shown = text


def _lines(terminal: Terminal, monitor: Monitor, most: int) -> Iterator[Line]:
    now, stopping = datetime.now(UTC), monitor.stopping()
    # The newest are kept, so that pods which are stuck on a dead node don't hide a rollout.
    shown = sorted(stopping, key=_order)[-most:]
    names = [f"{pod.workload.namespace}/{pod.name}" for pod in shown]
    width = min(max(map(len, names), default=0), terminal.width * 2 // 5)
    for pod, name in zip(shown, names, strict=True):
        if len(name) > width:
            name = f"...{name[3 - width :]}"  # Replicas differ at the end.
        progress = _progress(terminal, pod, monitor.phases(pod, now), now)
        yield [Span(f"{name:<{width}}  "), *progress]
    state = f"{count(monitor.pod_count - len(stopping), 'pod')} running, {len(stopping):,} stopping"
    if len(shown) < len(stopping):
        state += f" ({len(shown)} shown)"
    if (seconds := monitor.out_of_touch) is None:
        yield [Span(f"{state}. Press Ctrl-C for the summary.", Style.DIM)]
    else:
        yield [Span(f"Out of touch with the cluster for {span(int(seconds))}.", Style.YELLOW)]


def _clock(pod: TrackedPod) -> Clock | None:
    return pod.deletion.clock if pod.deletion else None


def _order(pod: TrackedPod) -> tuple[float, str]:
    clock = _clock(pod)
    return clock.deleted.timestamp() if clock else 0, pod.name


def _progress(
    terminal: Terminal, pod: TrackedPod, phases: list[ContainerPhase], now: datetime
) -> Line:
    clock = _clock(pod)
    if not pod.deletion or not clock or not phases:
        return [Span("stopping since before it was seen", Style.DIM)]
    shutdown = pod.deletion.shutdown
    phase = next((p for p in phases if p.container.name == shutdown.main.name), phases[0])
    words, style = _STAGES[phase.stage]
    words = words.format(span(abs(phase.left or 0)))
    if len(shutdown.containers) > 1:
        words = f"{phase.container.name}: {words}"
    elapsed = clock.elapsed(now)
    filled = min(_BAR_CELLS, _BAR_CELLS * elapsed // max(clock.granted, 1))
    return [
        Span(terminal.symbol("█", "=") * filled, style),
        Span(terminal.symbol("·", ".") * (_BAR_CELLS - filled), Style.DIM),
        Span(f" {span(elapsed):>3}/{span(clock.granted):<4} "),
        Span(words, style),
    ]
