"""Where a pod's containers would no longer stop in the order that their author wrote."""

from collections.abc import Callable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from webhook.planner.read import ISTIO_PROXY
from webhook.planner.render import Row
from webhook.planner.settings.declarations import Order
from webhook.planner.timing import Timing


class Overtaking(Struct, frozen=True, gc=False):
    row: Row  # the container to do something about
    change: str
    is_late: bool = False  # its hook comes too late, as opposed to its stop too soon

    @property
    def is_in_doubt(self) -> bool:
        """A mesh's drain hook that shows no time of its own often lasts until the app is idle."""
        row = self.row
        shows_a_time = row.bare.hook_known or row.bare.sleeps
        return row.seen.facts.mesh and not (shows_a_time or row.timing.added)


def overtakings(rows: Sequence[Row], was: int, grace: int) -> list[Overtaking]:
    """At most one for each container. `was` is the author's grace period."""
    found: dict[str, Overtaking] = {}
    main = next(row for row in rows if row.seen.is_main)
    rows = [row for row in rows if not row.seen.is_override]
    if len(rows) < 2:
        return []
    scenarios = [_when_idle, _when_busy] if any(r.timing.slack for r in rows) else [_when_idle]
    for timing_of in scenarios:
        for each in (
            *_stopping_early(rows, main, was, grace, timing_of),
            *_hooks_overtaken(rows, was, grace, timing_of),
            *_requests_refused(rows, timing_of),
        ):
            found.setdefault(each.row.name, each)
    return list(found.values())


def _when_idle(row: Row) -> Timing:
    return replace(row.timing, max_delay=0, wait=0)


def _when_busy(row: Row) -> Timing:
    """Traffic and connections go on to their limits."""
    return row.bare.postponed(row.timing.added) if row.timing.slack else row.timing


def _stopping_early(
    rows: Sequence[Row], main: Row, was: int, grace: int, timing_of: Callable[[Row], Timing]
) -> Iterator[Overtaking]:
    # Whatever is left out may be needed by any container that serves, not only by the main one.
    longest = max(rows, key=lambda row: row.timing.delay if row.selected else -1)
    for row in rows:
        container, facts = row.shutdown, row.seen.facts
        if container.sidecar and (not container.has_own_hook or facts.mesh):
            continue  # it waits its turn
        for other in [main] if row.selected or facts.role else [main, longest]:
            if other is not row and (change := _too_soon(row, other, was, grace, timing_of)):
                yield Overtaking(row, change)
                break


def _too_soon(
    row: Row, other: Row, was: int, grace: int, timing_of: Callable[[Row], Timing]
) -> str | None:
    if row.seen.is_helper and row.bare.signal < other.bare.signal:
        timing_of = _when_idle  # it must keep its head start, so it can't sit out a wait
    now, others = timing_of(row), timing_of(other)
    busy = "may still serve" if others.shift > other.timing.shift else "serves"

    begins, others_begins = now.begins_to_stop, min(others.begins_to_stop, grace)
    began_no_sooner = row.bare.begins_to_stop >= other.bare.begins_to_stop
    falls_behind = row.is_stuck and row.shutdown.has_own_hook and other.timing.shift
    # A mesh proxy's hook drains it and leaves it running, so there only the signal counts.
    if (began_no_sooner or falls_behind) and begins < others_begins and not row.seen.facts.mesh:
        return f"it stops after {begins}s, while {other.name} {busy} until {others_begins}s"

    signal, others_signal = min(now.signal, grace), min(others.signal, grace)
    gap = min(row.bare.signal, was) - min(other.bare.signal, was)
    if row.shutdown.sidecar or gap < 0:
        return None
    if signal < others_signal:
        verb = "stops" if now.hook_known else "may stop"
        return f"it {verb} after {signal}s, while {other.name} {busy} until {others_signal}s"
    if gap > 0 and signal == others_signal:
        return f"it outlasted {other.name} by {gap}s, and now both stop after {signal}s"
    return None


def _hooks_overtaken(
    rows: Sequence[Row], was: int, grace: int, timing_of: Callable[[Row], Timing]
) -> Iterator[Overtaking]:
    """What a hook began before another container's signal must still begin before it."""

    def start(row: Row) -> int:
        timing = timing_of(row)
        return timing.lead if timing.order is Order.HOOK_FIRST else timing.delay

    hooks = [(row.bare.lead, True, row) for row in rows if row.shutdown.has_own_hook]
    signals = [(min(r.bare.signal, was), False, r) for r in rows if not r.shutdown.sidecar]
    last: Row | None = None  # of the hooks that came before, the one that now begins last
    for _, is_hook, row in sorted([*hooks, *signals], key=lambda event: event[:2]):
        if is_hook:
            last = max(last or row, row, key=start)
        elif last and last is not row:
            signal = min(timing_of(row).signal, grace)
            if signal > start(last):
                continue
            if last.is_set_apart and start(last) > last.bare.lead:
                change = f"its hook now starts after {start(last)}s, when {row.name} has stopped"
                yield Overtaking(last, change, is_late=True)
            else:
                yield Overtaking(row, f"it now stops before the hook of {last.name} starts")


def _requests_refused(
    rows: Sequence[Row], timing_of: Callable[[Row], Timing]
) -> Iterator[Overtaking]:
    """Istio sends an httpGet hook through its proxy, which stops listening for it at its signal."""
    proxy = next((r for r in rows if r.name == ISTIO_PROXY and not r.shutdown.sidecar), None)
    if proxy is None:
        return
    for row in rows:
        starts = timing_of(row).hook_start if row.seen.sends_a_request else 0
        if starts and row is not proxy and timing_of(proxy).signal <= starts:
            change = f"{proxy.name} stops before the httpGet hook of {row.name} has gone through it"
            yield Overtaking(row if row.is_set_apart else proxy, change, row.is_set_apart)
