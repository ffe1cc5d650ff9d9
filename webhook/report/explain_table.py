"""When the hook, the stop signal and the kill come, under each way of stopping."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, Self

from webhook.planner import Cause, ContainerShutdown, Stop, Stopping, printable
from webhook.report.terminal import Line, Span, Style, Terminal

_TITLES = {
    Cause.DELETE: "delete or drain",
    Cause.FORCE_DELETE: "force delete",
    Cause.PROBE_FAILURE: "probe failure",
    Cause.NODE_SHUTDOWN: "node shutdown",
}
_ABSENT = {
    Cause.PROBE_FAILURE: "no liveness or startup probe",
    Cause.NODE_SHUTDOWN: "unknown; set node-budget",
}
_HEADINGS = ("gets", "hook", "signal", "kill")


class _Columns(NamedTuple):
    first: int
    others: int

    @classmethod
    def fitting(cls, width: int, names: Iterable[str]) -> Self:
        others = 8 if width >= 60 else 7
        wanted = max(len(title) for title in (*_TITLES.values(), *(f"  {name}" for name in names)))
        return cls(min(wanted, width - 2 - len(_HEADINGS) * others), others)

    def row(self, title: str, *cells: str, style: Style = Style.PLAIN) -> Span:
        numbers = "".join(f" {cell:>{self.others - 1}}" for cell in cells)
        return Span(f"  {printable(title, self.first):<{self.first}}{numbers}", style)


def stopping_table(terminal: Terminal, ways: list[Stopping]) -> Iterator[Line]:
    names = [container.name for container, _ in ways[0].stops]
    several = len(names) > 1
    row = _Columns.fitting(terminal.width, names if several else []).row
    yield [row("stopped by", *_HEADINGS, style=Style.DIM)]
    for cause, title in _TITLES.items():
        matching = [way for way in ways if way.cause is cause]
        if not matching:
            yield from _noted(terminal, row(title), Span(_ABSENT[cause], Style.DIM))
        for way in matching:
            # Nothing can be done about a force delete, so its loss is no alarm.
            style = Style.DIM if cause is Cause.FORCE_DELETE else Style.YELLOW
            lost, granted = Span(way.lost or "", style), f"{way.granted}s"
            if several:
                yield from _noted(terminal, row(title, granted), lost)
                for container, stop in way.stops:
                    yield [row(f"  {container.name}", "", *_times(container, stop, way))]
            else:
                times = _times(*way.stops[0], way)
                yield from _noted(terminal, row(title, granted, *times), lost)


def _times(container: ContainerShutdown, stop: Stop, way: Stopping) -> tuple[str, str, str]:
    if not container.has_own_hook:
        hook = "-"
    else:
        hook = "never" if stop.hook_start is None else f"{stop.hook_start}s"
    # A sidecar's signal also waits for the hooks of the others.
    awaited = [c for c, _ in way.stops] if container.sidecar else [container]
    open_ended = stop.signal < way.granted and not all(c.timing.hook_known for c in awaited)
    return hook, f"{stop.signal}s+" if open_ended else f"{stop.signal}s", f"{stop.kill}s"


def _noted(terminal: Terminal, row: Span, note: Span) -> Iterator[Line]:
    if len(row.text) + 3 + len(note.text) <= terminal.width:
        yield [row, Span("   "), note] if note.text else [row]
    else:
        yield [row]
        yield from terminal.wrap([note], 6)
