"""The phase that a running container should be in, so many seconds into its shutdown."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum

from webhook.kube.objects import LivePod
from webhook.planner import ContainerShutdown, Order, Shutdown, Stop, stops

_CENTURY = 100 * 365 * 86400  # A grace period may reach past the last date there is.


@dataclass(frozen=True)
class Clock:
    deleted: datetime
    began: datetime  # when the kubelet started the hooks
    granted: int  # the seconds that it counts from then
    deleted_again: bool = False

    def at(self, seconds: int) -> datetime:
        return self.began + timedelta(seconds=max(-_CENTURY, min(seconds, _CENTURY)))

    def elapsed(self, now: datetime) -> int:
        return max(0, int((now - self.began).total_seconds()))


def recorded_clock(pod: LivePod) -> Clock | None:
    """By the pod's metadata alone. None for a pod that has not been deleted."""
    metadata = pod.metadata
    if metadata.deletion_timestamp is None:
        return None
    granted = metadata.deletion_grace_period_seconds or 0
    # The timestamp is the deadline. A later delete, the kubelet's last one included, can move it.
    deleted = metadata.deletion_timestamp - timedelta(seconds=min(granted, _CENTURY))
    return Clock(deleted, deleted, granted)


class Stage(StrEnum):
    DELAY = "delay"
    MAX_DELAY = "max-delay"  # while new connections arrive
    WAIT = "wait"  # for connections to close
    HOOK = "hook"
    HOOK_OR_LATER = "hook-or-later"  # The spec does not show how long the hook takes.
    SIDECAR_WAIT = "sidecar-wait"  # for the containers before it to exit
    SIGNALLED = "signalled"
    OVERDUE = "overdue"


@dataclass(frozen=True)
class ContainerPhase:
    container: ContainerShutdown
    stage: Stage
    left: int | None = None  # seconds at most; for OVERDUE, minus the seconds since the deadline
    then: Stage | None = None  # what follows a delay


def phases_at(
    shutdown: Shutdown,
    clock: Clock,
    now: datetime,
    running: Collection[str],
    failed_hooks: Collection[str],
) -> list[ContainerPhase]:
    """One for each running container. A hook that has failed is over, and its delay with it."""
    granted, elapsed, phases = clock.granted, clock.elapsed(now), []
    for container, stop in zip(shutdown.containers, stops(shutdown, granted), strict=True):
        if container.name not in running:
            continue
        in_time = elapsed < max(granted, 1)
        hooked = in_time and container.name not in failed_hooks
        if elapsed >= stop.kill:
            phases.append(ContainerPhase(container, Stage.OVERDUE, stop.kill - elapsed))
        elif hooked and (phase := _in_pre_stop(container, stop, granted, elapsed)):
            phases.append(phase)
        elif in_time and _awaits_others(container, shutdown, running):
            phases.append(ContainerPhase(container, Stage.SIDECAR_WAIT))
        else:
            phases.append(ContainerPhase(container, Stage.SIGNALLED, stop.kill - elapsed))
    return phases


def _awaits_others(
    container: ContainerShutdown, shutdown: Shutdown, running: Collection[str]
) -> bool:
    """A sidecar's signal follows the exit of the regular containers, and of later sidecars."""
    if not container.sidecar:
        return False
    position = shutdown.containers.index(container)
    return any(
        other.name in running and (not other.sidecar or index > position)
        for index, other in enumerate(shutdown.containers)
    )


def _in_pre_stop(
    container: ContainerShutdown, stop: Stop, granted: int, elapsed: int
) -> ContainerPhase | None:
    timing = container.timing
    hook_first = timing.order is Order.HOOK_FIRST

    def left(end: int) -> int:
        return min(end, max(granted, 1)) - elapsed

    open_ended = timing.linger or timing.wait
    hook_follows = container.has_own_hook and not hook_first and stop.hook_start is not None
    last = Stage.HOOK if hook_follows and timing.delay < granted else Stage.SIGNALLED
    if elapsed < (delay := timing.pause if open_ended else timing.delay):
        then = Stage.MAX_DELAY if timing.linger else Stage.WAIT if timing.wait else last
        return ContainerPhase(container, Stage.DELAY, left(delay), then)
    if elapsed < timing.max_delay:
        return ContainerPhase(container, Stage.MAX_DELAY, left(timing.max_delay))

    hook_end = timing.hook if hook_first else timing.duration
    held_until = timing.waits_until + timing.hold
    if open_ended and elapsed < held_until and not (hook_first and elapsed < hook_end):
        if elapsed < timing.waits_until:
            return ContainerPhase(container, Stage.WAIT, left(timing.waits_until))
        return ContainerPhase(container, Stage.DELAY, left(held_until), last)
    if container.program and not timing.hook_known:
        return ContainerPhase(container, Stage.HOOK_OR_LATER)
    if container.program and elapsed < hook_end:
        return ContainerPhase(container, Stage.HOOK, left(hook_end))
    return None
