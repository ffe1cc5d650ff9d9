"""What a drill saw. Every time is one of this machine's time.monotonic()."""

from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property

from webhook.drill.journal import Journal, Reach
from webhook.drill.lives import PodLife
from webhook.termination.records import ShutdownRecord

_TOGETHER = 1.0  # A drain's evictions come within this time.


def quiet_time(spacing: float) -> float:
    """A pod whose new connections came this far apart gets no more after so long a pause."""
    return min(max(3.0, 5 * spacing), 15.0)


class Ending(StrEnum):
    COMPLETE = "complete"
    TIMED_OUT = "timed-out"
    INTERRUPTED = "interrupted"
    BROKEN = "broken"  # the load or the cluster failed in the middle


@dataclass(frozen=True)
class Observation:
    began: float
    ended: float
    senders: list[Journal]
    pods: list[PodLife]  # in the order of creation
    spacing: float  # the mean time between two of one sender's new connections to one pod
    ending: Ending = Ending.COMPLETE
    error: str | None = None  # what broke, or a budget's refusal that outlasted the timeout
    records: list[ShutdownRecord] = field(default_factory=list)
    suspension: float = 0  # the longest that the drill itself did not run
    notes: list[str] = field(default_factory=list)

    @property
    def quiet(self) -> float:
        return quiet_time(self.spacing)

    @cached_property
    def nodes(self) -> list[str | None]:
        """Those that sent. Two senders share one if the scheduler found no other."""
        return sorted({sender.node for sender in self.senders}, key=str)

    @cached_property
    def reached(self) -> dict[PodLife, Reach]:
        """By any sender, as far as the responses say who served them."""
        return {
            pod: Reach(min(each.first for each in some), max(each.last for each in some))
            for pod in self.pods
            if (some := [sender.reached[pod] for sender in self.senders if pod in sender.reached])
        }

    @cached_property
    def relieved(self) -> set[PodLife]:
        """The deleted pods whose traffic another pod was ready to take.

        To any other, kube-proxy goes on sending on purpose.
        """
        return {
            pod
            for pod in self.pods
            if (time := pod.deleted) is not None
            and any(p.ready_at(time) and not p.deleted_by(time + _TOGETHER) for p in self.pods)
        }
