"""A container's way to its stop, as the phases that a bar shows one after another."""

from enum import Enum, auto
from typing import NamedTuple

from webhook.planner import ContainerShutdown, Order, Shutdown, stops

_ENDLESS = 2**64


class Activity(Enum):
    SERVING = auto()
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
    unknown = Phase(Activity.UNKNOWN, 0 if timing.hook_known else slack, "hook, time unknown")
    if timing.order is Order.DELAY_FIRST:
        phases = [delay, wait, lead, hook, unknown]
    else:
        # The delay runs beside the hook, so only what outlasts the hook takes time of its own.
        outlasts = max(0, timing.pause - timing.hook)
        rest = Phase(Activity.SERVING, outlasts, f"delay until {timing.pause}s")
        phases = [lead, hook, rest, unknown, wait]
    return [p for p in phases if p.seconds or (p is unknown and not timing.hook_known)]


def _timed(activity: Activity, name: str, seconds: int) -> Phase:
    return Phase(activity, seconds, f"{name} {seconds}s")
