"""What a drill saw. Every time is one of this machine's time.monotonic()."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property

from webhook.drill.load import Sample

# The kubelet reports a container's end up to this long after it.
REPORTING_LAG = 2.5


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

    def ready_at(self, time: float) -> bool:
        return next((ready for since, ready in reversed(self.readiness) if since <= time), False)

    def deleted_by(self, time: float) -> bool:
        return self.deleted is not None and self.deleted <= time


class Ending(StrEnum):
    COMPLETE = "complete"
    TIMED_OUT = "timed-out"
    INTERRUPTED = "interrupted"
    BROKEN = "broken"  # the load or the cluster failed in the middle


@dataclass(frozen=True)
class Observation:
    began: float
    ended: float
    samples: list[Sample]  # in the order of sending
    pods: list[PodLife]  # in the order of creation
    connection_rate: float
    ending: Ending = Ending.COMPLETE
    error: str | None = None  # if it is BROKEN

    @property
    def replicas(self) -> int:
        return max(1, sum(pod.created is None for pod in self.pods))

    @property
    def spacing(self) -> float:
        """The mean time between two new connections to one pod."""
        return self.replicas / self.connection_rate

    @property
    def quiet(self) -> float:
        return quiet_time(self.spacing)

    @cached_property
    def reached(self) -> dict[PodLife, list[float]]:
        """When each pod answered a new connection, as far as the responses say who served them."""
        times: dict[PodLife, list[float]] = {pod: [] for pod in self.pods}
        by_name: dict[str, list[PodLife]] = defaultdict(list)
        for pod in self.pods:
            by_name[pod.name].append(pod)
        for sample in self.samples:
            # A response that names several pods, such as a list of peers, shows nothing.
            named = [name for name in sample.names if name in by_name]
            if len(named) == 1 and not sample.reused and not sample.fault:
                first, *later = by_name[named[0]]
                born = [pod for pod in later if (pod.created or 0) <= sample.sent]
                times[born[-1] if born else first].append(sample.sent)
        return times

    def lag_of(self, pod: PodLife) -> float | None:
        """From its deletion to the last new connection that it answered by name."""
        if pod.deleted is None or not self.reached[pod]:
            return None
        return max(0, self.reached[pod][-1] - pod.deleted)
