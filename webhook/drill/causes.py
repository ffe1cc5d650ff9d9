"""The cause of each failed request, judged by what the pods were doing when it was sent."""

import math
from enum import StrEnum
from typing import NamedTuple

from webhook.drill.load import Sample
from webhook.drill.observation import REPORTING_LAG, Observation, PodLife

# A watch may tell us of a change a little after a proxy has acted on it.
_EARLY = 0.3
# The longest that a new pod is expected to wait for its first request.
_FIRST_REQUEST = 10.0


class FailureCause(StrEnum):
    STOPPED_TOO_SOON = "stopped-too-soon"
    KEEP_ALIVE_CUT = "keep-alive-cut"
    STARTED_TOO_SOON = "started-too-soon"
    NO_ENDPOINTS = "no-endpoints"
    UNEXPLAINED = "unexplained"


class Failure(NamedTuple):
    sample: Sample
    cause: FailureCause
    gone: tuple[PodLife, ...] = ()  # for stopped-too-soon, the pods that it may have been sent to


def explain_failures(seen: Observation) -> list[Failure]:
    judge = _Judge(seen)
    failures = (judge.take(sample) for sample in seen.samples)
    return [failure for failure in failures if failure]


class _Judge:
    """Takes the samples in order, since a fault that has begun explains those that follow it."""

    def __init__(self, seen: Observation) -> None:
        self._seen = seen
        self._outage = False
        # When each pod last had a failure put down to it.
        self._stopped: dict[PodLife, float] = {}
        self._started: dict[PodLife, float] = {}

    def take(self, sample: Sample) -> Failure | None:
        if sample.fault is None:
            if not sample.reused:
                self._outage = False
            return None
        if sample.cut:
            stopping = any(self._stopping(pod, sample) for pod in self._seen.pods)
            cause = FailureCause.KEEP_ALIVE_CUT if stopping else FailureCause.UNEXPLAINED
            return Failure(sample, cause)
        return self._not_served(sample)

    def _not_served(self, sample: Sample) -> Failure:
        time, pods = sample.sent, self._seen.pods
        # An outage lasts until a request gets through: the proxies learn late of its end too.
        self._outage = self._outage or not any(self._serves(pod, time) for pod in pods)
        if self._outage:
            return Failure(sample, FailureCause.NO_ENDPOINTS)

        gone = [pod for pod in pods if self._stopping(pod, sample) and not self._answers(pod, time)]
        starting = [pod for pod in pods if self._starting(pod, time)]
        # A rollout deletes an old pod at the moment that a new one is ready, so both can fit.
        # An old pod that was seen to end is the likelier, and then a new one that is suspect.
        ended = any(pod.ended is not None and time >= pod.ended - REPORTING_LAG for pod in gone)
        suspect = any(not pod.probed or pod in self._started for pod in starting)
        if gone and (ended or not suspect):
            self._stopped.update(dict.fromkeys(gone, time))
            return Failure(sample, FailureCause.STOPPED_TOO_SOON, tuple(gone))
        if starting:
            self._started.update(dict.fromkeys(starting, time))
            return Failure(sample, FailureCause.STARTED_TOO_SOON)
        return Failure(sample, FailureCause.UNEXPLAINED)

    def _serves(self, pod: PodLife, time: float) -> bool:
        return pod.ready_at(time) and (time < pod.may_stop - _EARLY or self._answers(pod, time))

    def _answers(self, pod: PodLife, time: float) -> bool:
        """Whether it is known to have served a new connection after this time."""
        reached = self._seen.reached[pod]
        return bool(reached) and reached[-1] > time

    def _stopping(self, pod: PodLife, sample: Sample) -> bool:
        if pod.deleted is None:
            return False
        # A request in flight fails with its pod, but one that hangs was lost from the start.
        time = sample.ended if sample.cut else sample.sent
        latest = math.inf if pod.ended is None else max(pod.ended, self._stopped.get(pod, 0))
        return pod.may_stop - _EARLY <= time and sample.sent <= latest + self._seen.quiet

    def _starting(self, pod: PodLife, time: float) -> bool:
        ready, reached = pod.first_ready, self._seen.reached[pod]
        if pod.created is None or ready is None or (reached and reached[0] < time):
            return False
        latest = max(ready + _FIRST_REQUEST, self._started.get(pod, 0) + self._seen.quiet)
        return ready - _EARLY <= time <= latest
