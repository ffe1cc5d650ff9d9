"""The record of one pod's shutdown, and how its outcome is named."""

from collections.abc import Sequence
from datetime import datetime
from enum import StrEnum

from msgspec import Struct

from webhook.kube.objects import Exit
from webhook.kube.owners import WorkloadId
from webhook.planner import Shutdown
from webhook.termination.status import SIGKILL_STATUS, TOLERANCE, StopCause

# After a delay, the stop signal and a prompt exit can take this long.
_PROMPT_EXIT = 2
# A status may be this late. An end any longer before the deletion comes from a wrong clock.
_STATUS_LAG = 5


class ShutdownOutcome(StrEnum):
    """A shutdown has the first of these that fits."""

    CUT_SHORT = "cut-short"
    UNKNOWN = "unknown"
    STOPPED_EARLY = "stopped-early"
    KILLED = "killed"
    OVERRAN = "overran"
    NO_DELAY = "no-delay"
    DRAINED = "drained"

    @property
    def fails(self) -> bool:
        return self in (self.CUT_SHORT, self.STOPPED_EARLY, self.KILLED, self.OVERRAN)


class ContainerRecord(Struct, frozen=True, gc=False):
    name: str
    delay: int
    seconds: int | None = None  # from the deletion to its end
    exit_code: int | None = None
    hook_failed: bool | None = None  # None if events could not be read
    out_of_memory: bool = False


class ShutdownRecord(Struct, frozen=True, gc=False):
    namespace: str
    pod: str
    uid: str
    workload: WorkloadId
    node: str
    ip: str
    cause: StopCause
    deleted_at: datetime | None  # on the API server's clock, in whole seconds
    seen_at: datetime | None  # on our clock: when the watch brought the delete
    granted: int | None
    need: int
    delay: int  # the main container's
    outcome: ShutdownOutcome
    containers: tuple[ContainerRecord, ...]

    @property
    def seconds(self) -> int | None:
        """From the deletion to the end of the last container."""
        return max((c.seconds for c in self.containers if c.seconds is not None), default=None)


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
