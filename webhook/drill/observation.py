"""What a drill saw. Every time is one of this machine's time.monotonic()."""

import math
from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from webhook.drill.load import ClientKind, Sample
from webhook.termination.records import ShutdownRecord

# The kubelet reports a container's end up to this long after it.
REPORTING_LAG = 2.5
_TOGETHER = 1.0  # A drain's evictions come within this time.


def quiet_time(spacing: float) -> float:
    """A pod whose new connections came this far apart gets no more after so long a pause."""
    return min(max(3.0, 5 * spacing), 15.0)


@dataclass(eq=False)  # A StatefulSet gives a new pod the name of the old one.
class PodLife:
    name: str
    uid: str = ""
    created: float | None = None  # None for a pod that was there before the drill
    delay: int = 0
    probed: bool = True  # it has a readiness probe
    readiness: list[tuple[float, bool]] = field(default_factory=list)  # each change
    deleted: float | None = None
    ended: float | None = None  # its last regular container
    max_delay: int = 0
    evicted: bool = False

    @property
    def first_ready(self) -> float | None:
        return next((time for time, ready in self.readiness if ready), None)

    @property
    def may_stop(self) -> float:
        """The earliest time at which it can have stopped serving."""
        deleted = math.inf if self.deleted is None else self.deleted
        if self.ended is None:
            return deleted + self.delay
        return min(deleted + self.delay, max(self.ended - REPORTING_LAG, min(deleted, self.ended)))

    @property
    def ended_early(self) -> bool:
        """Before its delay was over."""
        if self.deleted is None or self.ended is None:
            return False
        return bool(self.delay) and self.ended < self.deleted + self.delay

    def ready_at(self, time: float) -> bool:
        return next((ready for since, ready in reversed(self.readiness) if since <= time), False)

    def deleted_by(self, time: float) -> bool:
        return self.deleted is not None and self.deleted <= time


class Reach(NamedTuple):
    """The first and the last new connection that a pod answered by name."""

    first: float
    last: float


class Kept(NamedTuple):
    sample: Sample
    weight: int  # how many like it it stands for, where they were too many to keep


@dataclass
class Traffic:
    """What became of one sender's requests."""

    node: str | None  # None for this machine
    sent: Counter[ClientKind] = field(default_factory=Counter)
    failed: Counter[ClientKind] = field(default_factory=Counter)
    # In the order of sending: the failures, and after each run of them the first success.
    kept: list[Kept] = field(default_factory=list)
    reached: dict[str, Reach] = field(default_factory=dict)  # by the pod's uid
    stall: float = 0  # the longest that a new connection was overdue
    lost: int = 0  # samples that never came


class Ending(StrEnum):
    COMPLETE = "complete"
    TIMED_OUT = "timed-out"
    INTERRUPTED = "interrupted"
    BROKEN = "broken"  # the load or the cluster failed in the middle


@dataclass(frozen=True)
class Observation:
    began: float
    ended: float
    senders: list[Traffic]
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
        found = {}
        for pod in self.pods:
            if some := [s.reached[pod.uid] for s in self.senders if pod.uid in s.reached]:
                found[pod] = Reach(min(r.first for r in some), max(r.last for r in some))
        return found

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
