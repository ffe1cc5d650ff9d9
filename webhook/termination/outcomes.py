"""Names a shutdown's outcome, from the time that it was granted and how its containers ended."""

from collections.abc import Sequence
from datetime import datetime

from webhook.kube.objects import Exit
from webhook.planner import Shutdown
from webhook.termination.records import ContainerRecord, ShutdownOutcome
from webhook.termination.status import SIGKILL_STATUS

# The deletion is timed by the API server and the end by the node, each in whole seconds.
TOLERANCE = 1
# After a delay, the stop signal and a prompt exit can take this long.
_PROMPT_EXIT = 2
# A status may be this late. An end any longer before the deletion comes from a wrong clock.
_STATUS_LAG = 5


def need_of(shutdown: Shutdown) -> int:
    """The least that a delete must grant."""
    hooks = max((c.timing.duration for c in shutdown.containers if c.selected), default=0)
    if not shutdown.managed and hooks < shutdown.grace:
        # Nobody chose this pod's reserve, so its own grace period is enough, as in `explain`.
        return min(shutdown.need, shutdown.grace)
    return shutdown.need


def container_record(
    name: str, delay: int, ended: Exit | None, deleted_at: datetime | None
) -> ContainerRecord:
    if ended is None:
        return ContainerRecord(name, delay)
    seconds = None
    if deleted_at and ended.finished_at:
        elapsed = int((ended.finished_at - deleted_at).total_seconds())
        seconds = max(0, elapsed) if elapsed >= -_STATUS_LAG else None
    out_of_memory = ended.reason == "OOMKilled"
    return ContainerRecord(name, delay, seconds, ended.exit_code, out_of_memory=out_of_memory)


def outcome_of(
    granted: int | None, need: int, delay: int, containers: Sequence[ContainerRecord]
) -> ShutdownOutcome:
    """`containers` are those that ran when the pod was deleted."""
    if granted is None:
        return ShutdownOutcome.UNKNOWN
    if granted < need or granted == 0:
        return ShutdownOutcome.CUT_SHORT
    found = {container_outcome(container, granted) for container in containers}
    if not delay:
        found.add(ShutdownOutcome.NO_DELAY)
    return next(outcome for outcome in ShutdownOutcome if outcome in found)


def container_outcome(container: ContainerRecord, granted: int) -> ShutdownOutcome:
    seconds = container.seconds
    if seconds is None:
        return ShutdownOutcome.UNKNOWN
    if seconds < min(container.delay, granted) - TOLERANCE:
        return ShutdownOutcome.STOPPED_EARLY
    if seconds < granted - TOLERANCE or container.out_of_memory:
        return ShutdownOutcome.DRAINED
    if container.exit_code == SIGKILL_STATUS:
        return ShutdownOutcome.KILLED
    # A delay may be meant to last until just before the deadline.
    if container.delay < granted and seconds <= container.delay + _PROMPT_EXIT:
        return ShutdownOutcome.DRAINED
    return ShutdownOutcome.OVERRAN
