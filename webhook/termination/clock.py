"""When a pod's shutdown began and how long it may take, which no one field says."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from webhook.kube.objects import LivePod
from webhook.planner import stops
from webhook.termination.events import is_stop
from webhook.termination.model import Evidence

# How long a kubelet may take to act or to report, before that means something.
LAG = 5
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


def read_clock(evidence: Evidence, now: datetime) -> Clock | None:
    """Corrected by the pod's events. None for a pod that has not been deleted."""
    latest = recorded_clock(evidence.pod)
    if latest is None:
        return None
    recorded, granted, grace = latest.deleted, latest.granted, evidence.shutdown.grace
    began = _kubelet_began(evidence, recorded) or recorded
    clock = Clock(min(recorded, began), began, granted)
    if granted >= grace or not evidence.any_runs or evidence.node_silent:
        return clock
    moved = (recorded - began).total_seconds() > 1
    outlived = last_kill(evidence, clock) + LAG < clock.elapsed(now) < grace + LAG
    return Clock(clock.deleted, began, grace, deleted_again=True) if moved or outlived else clock


def last_kill(evidence: Evidence, clock: Clock) -> int:
    """Seconds from the beginning until the last container that still runs is killed."""
    kills = (s.kill for s in stops(evidence.shutdown, clock.granted) if evidence.runs(s.container))
    return max(kills, default=clock.granted)


def _kubelet_began(evidence: Evidence, recorded: datetime) -> datetime | None:
    # An older event is from an earlier stop. A kubelet that restarts begins anew: the last counts.
    earliest = recorded - timedelta(seconds=min(evidence.shutdown.grace, _CENTURY) + 6 * LAG)
    times = (event.last_timestamp for event in evidence.events if is_stop(event))
    return max((time for time in times if time and time >= earliest), default=None)
