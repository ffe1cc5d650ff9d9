"""The ways in which a pod gets stopped, and what the kubelet does in the time that each grants."""

from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from webhook.planner.result import ContainerShutdown, Shutdown
from webhook.pod import Pod

# However late the stop signal comes, the kubelet leaves this long before it kills.
_LEAST_AFTER_SIGNAL = 2
# From Kubernetes 1.31. On 1.30 the kubelet still grants the whole grace period.
_FORCED_SECONDS = 1
# Kinds of loss, the worst first.
_HOOK, _DELAY, _REST, _RESERVE, _NOTHING = range(5)


class Stop(Struct, frozen=True, gc=False):
    """Seconds after deletion. A wait runs to its limit, and an app takes its reserve to exit."""

    container: str
    hook_start: int | None  # of the container's own hook; None if it has none or it never starts
    signal: int
    kill: int


def stops(shutdown: Shutdown, granted: int) -> tuple[Stop, ...]:
    """One for each of the shutdown's containers, in the same order."""
    granted = max(granted, 1)
    found = {c.name: _stop(c, granted, 0) for c in shutdown.containers if not c.sidecar}
    exits = (_exit(c, found[c.name]) for c in shutdown.containers if not c.sidecar)
    others_gone = max(exits, default=0)
    for container in reversed(shutdown.containers):
        if container.sidecar:
            found[container.name] = _stop(container, granted, others_gone)
            others_gone = _exit(container, found[container.name])
    return tuple(found[container.name] for container in shutdown.containers)


def shortfall(shutdown: Shutdown, granted: int) -> str | None:
    """A clause on the worst that is lost in this time, or None if the pod's need is met."""
    selected = [container for container in shutdown.containers if container.selected]
    if granted >= shutdown.need or not selected:
        return None
    rank, clause, name = min((*loss(c, granted), c.name) for c in selected)
    if rank == _NOTHING:
        return "the sidecars run out of time to exit"
    return f"{clause} in container {name}" if shutdown.containers[1:] else clause


def loss(container: ContainerShutdown, granted: int) -> tuple[int, str]:
    """What one container loses in this time, after a rank that puts the worst first."""
    timing, granted = container.timing, max(granted, 1)
    hook = container.hook_name
    if container.has_own_hook and timing.hook_start + timing.lead >= granted:
        sure = timing.pause + timing.lead >= granted
        return _HOOK, f"{hook} {'never starts' if sure else 'may never start'}"
    if timing.delay > granted:
        return _DELAY, f"the {timing.delay}s delay ends after {granted}s"
    if timing.duration > granted and (container.program or timing.slack):
        return _REST, f"{hook if container.program else 'the wait'} is cut short"
    left = max(granted - timing.duration, _LEAST_AFTER_SIGNAL)
    if timing.need > granted:
        return _RESERVE, f"the app has {left}s to exit, of the {timing.reserve}s reserved"
    return _NOTHING, "nothing is lost"


def _stop(container: ContainerShutdown, granted: int, others_gone: int) -> Stop:
    timing = container.timing
    duration = timing.duration if container.program else timing.added
    starts = container.program is not None and timing.hook_start < granted
    signal = min(max(duration, others_gone), granted)
    kill = max(granted, signal + _LEAST_AFTER_SIGNAL)
    return Stop(container.name, timing.hook_start if starts else None, signal, kill)


def _exit(container: ContainerShutdown, stop: Stop) -> int:
    return min(stop.signal + container.timing.reserve, stop.kill)


class Cause(StrEnum):
    DELETE = "delete"
    FORCE_DELETE = "force-delete"
    PROBE_FAILURE = "probe-failure"
    NODE_SHUTDOWN = "node-shutdown"


class Stopping(NamedTuple):
    cause: Cause
    granted: int
    stops: tuple[tuple[ContainerShutdown, Stop], ...]
    lost: str | None


def ways_of_stopping(pod: Pod, shutdown: Shutdown) -> Iterator[Stopping]:
    """A probe failure needs a probe, and a node shutdown the setting node-budget."""
    yield _stopping(Cause.DELETE, shutdown, shutdown.grace)
    yield _stopping(Cause.FORCE_DELETE, shutdown, _FORCED_SECONDS)
    for slot, container in zip(pod.slots(), shutdown.containers, strict=True):
        spec, own = slot.container, container.probe_graces
        probes = (("livenessProbe", spec.liveness_probe), ("startupProbe", spec.startup_probe))
        if grants := [own.get(field, shutdown.grace) for field, probe in probes if probe]:
            # Only this container is stopped, so a sidecar waits for no other.
            alone = (replace(container, sidecar=False),)
            restart = replace(shutdown, containers=alone, need=container.timing.need)
            yield _stopping(Cause.PROBE_FAILURE, restart, min(grants))
    if (budget := shutdown.node_budget) is not None:
        yield _stopping(Cause.NODE_SHUTDOWN, shutdown, min(budget, shutdown.grace))


def _stopping(cause: Cause, shutdown: Shutdown, granted: int) -> Stopping:
    times = tuple(zip(shutdown.containers, stops(shutdown, granted), strict=True))
    return Stopping(cause, max(granted, 1), times, shortfall(shutdown, granted))
