"""The ways in which a pod gets stopped, and the time that each one grants."""

from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from msgspec.structs import replace

from webhook.planner.result import ContainerShutdown, Shutdown
from webhook.planner.timeline import Stop, shortfall, stops
from webhook.pod import Pod

# From Kubernetes 1.31. On 1.30 the kubelet still grants the whole grace period.
_FORCED_SECONDS = 1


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
        probes = filter(None, (slot.container.liveness_probe, slot.container.startup_probe))
        if grants := [p.termination_grace_period_seconds or shutdown.grace for p in probes]:
            # Only this container is stopped, so a sidecar waits for no other.
            alone = (replace(container, sidecar=False),)
            restart = replace(shutdown, containers=alone, need=container.timing.need)
            yield _stopping(Cause.PROBE_FAILURE, restart, min(grants))
    if (budget := shutdown.node_budget) is not None:
        yield _stopping(Cause.NODE_SHUTDOWN, shutdown, min(budget, shutdown.grace))


def _stopping(cause: Cause, shutdown: Shutdown, granted: int) -> Stopping:
    times = tuple(zip(shutdown.containers, stops(shutdown, granted), strict=True))
    return Stopping(cause, max(granted, 1), times, shortfall(shutdown, granted))
