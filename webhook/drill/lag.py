"""How long new connections went on to a pod after its deletion, and the delay that covers it."""

import math
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from webhook.drill.causes import Failure
from webhook.drill.observation import Observation, PodLife

# The lag is only known to the spacing of a pod's connections, which the margin must cover.
WIDEST_SPACING = 1.0
_MARGIN_SECONDS, _MARGIN_FACTOR = 3, 1.5


class Lag(NamedTuple):
    seconds: float
    at_least: bool = False  # a failure may have been meant for a pod that was deleted earlier

    @property
    def suggested_delay(self) -> int:
        return math.ceil(max(self.seconds + _MARGIN_SECONDS, self.seconds * _MARGIN_FACTOR))


class NoLag(Enum):
    """Why a run does not show the lag."""

    NO_DELETION = auto()
    NO_OTHER_POD = auto()
    ANONYMOUS = auto()
    TOO_QUIET = auto()
    TOO_SHORT = auto()


class _Sighting(NamedTuple):
    time: float  # of a new connection
    lag: Lag


def measure_lag(seen: Observation, failures: list[Failure]) -> Lag | NoLag:
    deleted = [pod for pod in seen.pods if pod.deleted is not None]
    if not deleted:
        return NoLag.NO_DELETION
    # With no other pod to take them, kube-proxy sends connections to a deleted one on purpose.
    replaced = [pod for pod in deleted if _replaced(pod, seen)]
    if not replaced:
        return NoLag.NO_OTHER_POD
    sightings = [*_answered(seen, replaced), *_failed(failures, replaced)]
    if not sightings:
        return NoLag.ANONYMOUS
    if max(sighting.time for sighting in sightings) + seen.quiet > seen.ended:
        return NoLag.TOO_SHORT
    if seen.spacing > WIDEST_SPACING:
        return NoLag.TOO_QUIET
    longest = max(sighting.lag for sighting in sightings)
    return longest._replace(seconds=round(longest.seconds, 1))


def _replaced(pod: PodLife, seen: Observation) -> bool:
    time = pod.deleted or 0
    return any(other.ready_at(time) and not other.deleted_by(time) for other in seen.pods)


def _answered(seen: Observation, pods: list[PodLife]) -> Iterator[_Sighting]:
    for pod in pods:
        if pod.deleted is not None and (lag := seen.lag_of(pod)) is not None:
            yield _Sighting(pod.deleted + lag, Lag(lag))


def _failed(failures: list[Failure], pods: list[PodLife]) -> Iterator[_Sighting]:
    for sample, _, gone in failures:
        deletions = [pod.deleted for pod in gone if pod.deleted is not None and pod in pods]
        if deletions:
            lag = Lag(max(0, sample.sent - max(deletions)), at_least=len(deletions) > 1)
            yield _Sighting(sample.sent, lag)
