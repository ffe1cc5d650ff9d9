"""The record of one pod's shutdown, and how its outcome is named."""

from datetime import datetime
from enum import StrEnum
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from webhook.kube.objects import Exit
from webhook.kube.owners import WorkloadId
from webhook.planner import ContainerShutdown, Shutdown
from webhook.termination.status import SIGKILL_STATUS, TOLERANCE, StopCause

# After a delay, the stop signal and a prompt exit can take this long.
_PROMPT_EXIT = 2
# A status may be this late. An end any longer before the deletion comes from a wrong clock.
_STATUS_LAG = 5


class ShutdownOutcome(StrEnum):
    """A shutdown has the first of these that fits."""

    CUT_SHORT = "cut-short"
    NOT_APPLIED = "not-applied"
    UNKNOWN = "unknown"
    STOPPED_EARLY = "stopped-early"
    KILLED = "killed"
    OVERRAN = "overran"
    NO_DELAY = "no-delay"
    RAN_OUT = "ran-out"
    DRAINED = "drained"

    @property
    def fails(self) -> bool:
        return self not in (self.UNKNOWN, self.NO_DELAY, self.RAN_OUT, self.DRAINED)


class Limit(Struct, frozen=True, gc=False):
    """Of a setting that keeps a container serving while it has traffic."""

    seconds: int  # from the deletion to the earliest stop signal, if it is used up
    setting: str


class ContainerRecord(Struct, frozen=True, gc=False):
    """What its spec promises, and then what was seen. Times are seconds from the deletion."""

    name: str
    delay: int
    max_delay: int = 0
    limit: Limit | None = None
    may_finish: int | None = None  # from when it only sleeps to let its work finish
    ran: bool = True  # when the pod was deleted
    seconds: int | None = None  # its end
    exit_code: int | None = None
    out_of_memory: bool = False
    hook_failed: bool | None = None  # None if events could not be read
    hook_failed_after: int | None = None

    @classmethod
    def of(cls, container: ContainerShutdown) -> Self:
        timing, asked = container.timing, container.settings.delay
        # An author who sleeps for longer than a drain takes is waiting for the work to end.
        worker = isinstance(asked, int) and timing.lead > asked
        may_finish = timing.delay - timing.lead if worker else None
        return cls(container.name, timing.delay, timing.max_delay, _limit(container), may_finish)

    def ended(self, exit_: Exit | None, deleted_at: datetime | None) -> Self:
        if exit_ is None:
            return self
        seconds = None
        if deleted_at and exit_.finished_at:
            elapsed = int((exit_.finished_at - deleted_at).total_seconds())
            seconds = max(0, elapsed) if elapsed >= -_STATUS_LAG else None
        out_of_memory = exit_.reason == "OOMKilled"
        return replace(
            self, seconds=seconds, exit_code=exit_.exit_code, out_of_memory=out_of_memory
        )

    @property
    def lost_its_delay(self) -> bool:
        """Whether its hook failed in the delay while it ran on, which brings the stop signal."""
        failed = self.hook_failed_after
        if failed is None or self.seconds is None:
            return False
        # A hook that dies with its container fails too. One that cannot start fails at once.
        outlived = failed < self.seconds - TOLERANCE or failed <= TOLERANCE
        return outlived and failed < self.delay - TOLERANCE

    def outcome(self, granted: int) -> ShutdownOutcome:
        seconds = self.seconds
        if seconds is None:
            return ShutdownOutcome.UNKNOWN
        finished = self.exit_code == 0 and self.may_finish is not None
        due = (self.may_finish or 0) if finished else self.delay
        if seconds < min(due, granted) - TOLERANCE or self.lost_its_delay:
            return ShutdownOutcome.STOPPED_EARLY
        if seconds >= granted - TOLERANCE and not self.out_of_memory:
            if self.exit_code == SIGKILL_STATUS:
                return ShutdownOutcome.KILLED
            # A delay may be meant to last until just before the deadline.
            serves = max(self.delay, self.limit.seconds if self.limit else 0)
            if serves >= granted or seconds > serves + _PROMPT_EXIT:
                return ShutdownOutcome.OVERRAN
        if self.limit and seconds >= self.limit.seconds - TOLERANCE:
            return ShutdownOutcome.RAN_OUT
        return ShutdownOutcome.DRAINED


class Need(Struct, frozen=True, gc=False):
    """What a delete must grant."""

    least: int  # if the traffic stops within the delay
    most: int

    @classmethod
    def of(cls, shutdown: Shutdown) -> Self:
        timings = [container.timing for container in shutdown.containers if container.selected]
        most = shutdown.need
        if not shutdown.managed and all(timing.duration < shutdown.grace for timing in timings):
            # Nobody chose this pod's reserve, so its own grace period is enough, as in `explain`.
            most = min(most, shutdown.grace)
        return cls(most - max((timing.slack for timing in timings), default=0), most)


class ShutdownRecord(Struct, frozen=True, gc=False):
    pod: str
    uid: str
    workload: WorkloadId
    node: str
    cause: StopCause
    deleted_at: datetime | None  # on the API server's clock, in whole seconds
    granted: int | None
    need: Need
    containers: tuple[ContainerRecord, ...]
    main_index: int = 0
    not_applied: bool = False

    @property
    def namespace(self) -> str:
        return self.workload.namespace

    @property
    def main(self) -> ContainerRecord:
        return self.containers[self.main_index]

    @property
    def delay(self) -> int:
        return self.main.delay if self.main.ran else 0

    @property
    def seconds(self) -> int | None:
        """From the deletion to the end of the last container."""
        return max((c.seconds for c in self.containers if c.seconds is not None), default=None)

    @property
    def outcome(self) -> ShutdownOutcome:
        granted = self.granted
        if granted is None:
            found = {ShutdownOutcome.UNKNOWN}
        else:
            found = {container.outcome(granted) for container in self.containers if container.ran}
            at_the_deadline = found & {ShutdownOutcome.KILLED, ShutdownOutcome.OVERRAN}
            if granted < max(1, self.need.most if at_the_deadline else self.need.least):
                return ShutdownOutcome.CUT_SHORT
        if self.not_applied:
            return ShutdownOutcome.NOT_APPLIED
        if not self.delay:
            found.add(ShutdownOutcome.NO_DELAY)
        return next(outcome for outcome in ShutdownOutcome if outcome in found)


def _limit(container: ContainerShutdown) -> Limit | None:
    """The first that it can reach. A sidecar's end shows only when the others had gone."""
    timing, limits = container.timing, []
    if timing.linger:
        limits.append(Limit(timing.sleeps + timing.added - timing.wait, "max-delay"))
    if timing.wait:
        limits.append(Limit(timing.signal + timing.wait, "wait-for-connections"))
    return None if container.sidecar else min(limits, key=lambda each: each.seconds, default=None)
