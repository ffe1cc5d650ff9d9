"""The cause of each failed request, judged by what the pods were doing when it was sent."""

import math
from collections import defaultdict
from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from webhook.drill.journal import Journal
from webhook.drill.lives import REPORTING_LAG, PodLife
from webhook.drill.load import Sample
from webhook.drill.observation import Observation

# A watch may tell us of a change a little after a proxy has acted on it.
_EARLY = 0.3
# The longest that a new pod is expected to wait for its first request.
_FIRST_REQUEST = 10.0
# One node's proxy may take this long to let go of a pod, but hardly that of every node.
_SLOW_PROXY = 10
# How long a peer may hold a pod's old address: 30 s in CoreDNS, and as long again in a JVM.
_CACHED_ADDRESS = 60


class FailureCause(StrEnum):
    STOPPED_TOO_SOON = "stopped-too-soon"
    STILL_ROUTED = "still-routed"
    KEEP_ALIVE_CUT = "keep-alive-cut"
    STARTED_TOO_SOON = "started-too-soon"
    NO_ENDPOINTS = "no-endpoints"
    RATE_LIMITED = "rate-limited"
    UNEXPLAINED = "unexplained"


class Failure(NamedTuple):
    sample: Sample
    weight: int
    node: str | None
    cause: FailureCause
    gone: tuple[PodLife, ...]  # the stopped pods that it may have been meant for

    @property
    def last_gone(self) -> PodLife:
        return max(self.gone, key=lambda pod: pod.deleted or 0)


def explain_failures(seen: Observation, direct: bool) -> list[Failure]:
    """`direct` means that whatever accepted a connection was a pod of the workload."""
    failures = [each for sender in seen.senders for each in _Judge(seen, direct).explain(sender)]
    by_stop: dict[PodLife, list[Failure]] = defaultdict(list)
    for failure in failures:
        if failure.gone:
            by_stop[failure.last_gone].append(failure)
    causes = {pod: _cause_at_stop(seen, direct, pod, some) for pod, some in by_stop.items()}
    return [each._replace(cause=causes[each.last_gone]) if each.gone else each for each in failures]


def _cause_at_stop(
    seen: Observation, direct: bool, pod: PodLife, failures: list[Failure]
) -> FailureCause:
    """Who sent to a pod that had stopped: the Service, a client that kept it, or something else.

    What the Service sends there is refused or lost. An error that a pod returns is another matter.
    """
    samples = [failure.sample for failure in failures]
    let_go = direct and all(sample.accepted for sample in samples)
    errors = [each for each in failures if each.sample.served_badly] if _had_its_delay(pod) else []
    last, end = max((each.sample.sent for each in errors), default=-math.inf), _end(seen, pod)
    if (let_go and last > end) or any(_from_a_staying_pod(seen, each.sample) for each in errors):
        return FailureCause.STILL_ROUTED
    if direct and all(sample.reused for sample in samples):
        return FailureCause.KEEP_ALIVE_CUT
    # The errors may be the stopping pod's own, if a proxy was late. Those end when it catches up.
    caught_up = (pod.deleted or 0) + _SLOW_PROXY - _EARLY
    everywhere = len({e.node for e in errors if e.sample.sent >= caught_up}) == len(seen.nodes)
    if let_go and (everywhere or last >= (pod.ended or math.inf) - REPORTING_LAG):
        return FailureCause.STILL_ROUTED
    return FailureCause.STOPPED_TOO_SOON


def _end(seen: Observation, pod: PodLife) -> float:
    """When it had surely ended. A busy kubelet reports that late, but gives the second."""
    record = next((each for each in seen.records if each.uid == pod.uid), None)
    if pod.deleted and pod.ended and record and (record.seconds or 0) >= pod.delay:
        return min(pod.ended, pod.deleted + (record.seconds or 0) + 1)
    return pod.ended or math.inf


def _had_its_delay(pod: PodLife) -> bool:
    return bool(pod.delay) and not pod.ended_early


def _from_a_staying_pod(seen: Observation, sample: Sample) -> bool:
    named = [pod for pod in seen.pods if pod.name in sample.names]
    return len(named) == 1 and not named[0].deleted_by(sample.ended)


class _Judge:
    """Takes one sender's samples in order, since a fault that has begun explains what follows."""

    def __init__(self, seen: Observation, direct: bool) -> None:
        self._seen, self._direct = seen, direct
        self._outage_ends = self._misrouted = -math.inf
        # When each pod last had a failure put down to it.
        self._stopped: dict[PodLife, float] = {}
        self._started: dict[PodLife, float] = {}

    def explain(self, sender: Journal) -> Iterator[Failure]:
        for sample, weight in sender.kept:
            if sample.fault:
                yield Failure(sample, weight, sender.node, *self._cause(sample))
            else:
                # The proxies learn late of an outage's end, and a request may wait for it.
                self._outage_ends = min(self._outage_ends, sample.ended)

    def _cause(self, sample: Sample) -> tuple[FailureCause, tuple[PodLife, ...]]:
        time, pods = sample.sent, self._seen.pods
        if sample.limited:
            return FailureCause.RATE_LIMITED, ()
        stopping = [pod for pod in pods if self._stopping(pod, sample)]
        if sample.cut:
            return FailureCause.KEEP_ALIVE_CUT if stopping else FailureCause.UNEXPLAINED, ()
        if not any(self._serves(pod, time) for pod in pods):
            self._outage_ends = math.inf
        if time <= self._outage_ends:
            return FailureCause.NO_ENDPOINTS, ()

        gone = tuple(pod for pod in stopping if not self._answers(pod, time))
        starting = [pod for pod in pods if self._starting(pod, time)]
        # A rollout deletes an old pod at the moment that a new one is ready, so both can fit.
        # The likeliest is a new pod that has failed before, then an old one that was seen to end,
        # and then a new one with no probe.
        failing = any(pod in self._started for pod in starting)
        ended = any(pod.ended is not None and time >= pod.ended - REPORTING_LAG for pod in gone)
        if gone and not failing and (ended or all(pod.probed for pod in starting)):
            self._stopped.update(dict.fromkeys(gone, time))
            if self._seen.relieved.isdisjoint(gone):
                return FailureCause.NO_ENDPOINTS, ()
            return FailureCause.STOPPED_TOO_SOON, gone
        if self._direct and sample.served_badly and self._sent_to_an_old_address(time, starting):
            self._misrouted = time
            return FailureCause.STILL_ROUTED, ()
        if starting:
            self._started.update(dict.fromkeys(starting, time))
            return FailureCause.STARTED_TOO_SOON, ()
        return FailureCause.UNEXPLAINED, ()

    def _serves(self, pod: PodLife, time: float) -> bool:
        return pod.ready_at(time) and (time < pod.may_stop - _EARLY or self._answers(pod, time))

    def _answers(self, pod: PodLife, time: float) -> bool:
        """Whether it is known to have served a new connection after this time."""
        reach = self._seen.reached.get(pod)
        return reach is not None and reach.last > time

    def _stopping(self, pod: PodLife, sample: Sample) -> bool:
        if pod.deleted is None:
            return False
        # A request in flight fails with its pod, but one that hangs was lost from the start.
        time = sample.ended if sample.cut else sample.sent
        latest = math.inf if pod.ended is None else max(pod.ended, self._stopped.get(pod, 0))
        return pod.may_stop - _EARLY <= time and sample.sent <= latest + self._seen.quiet

    def _starting(self, pod: PodLife, time: float) -> bool:
        ready, reach = pod.first_ready, self._seen.reached.get(pod)
        if pod.created is None or ready is None or (reach and reach.first < time):
            return False
        latest = max(ready + _FIRST_REQUEST, self._started.get(pod, 0) + self._seen.quiet)
        return ready - _EARLY <= time <= latest

    def _sent_to_an_old_address(self, time: float, starting: list[PodLife]) -> bool:
        """Peers call a pod that has come back under its old name, before the Service does."""
        if time <= self._misrouted + self._seen.quiet:
            return True
        pods = self._seen.pods
        back = {pod.name for pod in pods if pod.created is not None and pod.created <= time}
        return not starting and any(
            pod.name in back and _had_its_delay(pod) and 0 <= time - pod.ended <= _CACHED_ADDRESS
            for pod in pods
            if pod.ended is not None
        )
