"""How long new connections went on to a pod after its deletion, from each node."""

from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from webhook.drill.causes import Failure, FailureCause
from webhook.drill.observation import Observation

# The lag is only known to the spacing of a pod's connections, which the margin must cover.
WIDEST_SPACING = 3.0


class Lag(NamedTuple):
    seconds: float
    at_least: bool = False  # a failure may have been meant for a pod that was deleted earlier


Lags = dict[str | None, Lag]  # by node, for those that showed one


class NoLag(Enum):
    """Why a run does not show the lag."""

    NO_DELETION = auto()
    NO_OTHER_POD = auto()
    NEVER_LET_GO = auto()
    ANONYMOUS = auto()
    TOO_QUIET = auto()
    TOO_SHORT = auto()


class _Sighting(NamedTuple):
    time: float  # of a new connection
    node: str | None
    lag: Lag


def measure_lags(seen: Observation, failures: list[Failure], lets_go: bool) -> Lags | NoLag:
    """`lets_go` is whether the Service drops a deleted pod at all."""
    if all(pod.deleted is None for pod in seen.pods):
        return NoLag.NO_DELETION
    if not seen.relieved:
        return NoLag.NO_OTHER_POD
    if not lets_go or any(failure.cause is FailureCause.STILL_ROUTED for failure in failures):
        return NoLag.NEVER_LET_GO
    sightings = [*_answered(seen), *_failed(seen, failures)]
    if not sightings:
        return NoLag.ANONYMOUS
    if max(sighting.time for sighting in sightings) + seen.quiet > seen.ended:
        return NoLag.TOO_SHORT
    if seen.spacing > WIDEST_SPACING:
        return NoLag.TOO_QUIET
    longest_last = sorted(sightings, key=lambda sighting: sighting.lag)
    return {node: lag._replace(seconds=round(lag.seconds, 1)) for _, node, lag in longest_last}


def _answered(seen: Observation) -> Iterator[_Sighting]:
    for sender in seen.senders:
        for pod in seen.relieved:
            if pod.deleted is not None and (reach := sender.reached.get(pod.uid)):
                last = max(reach.last, pod.deleted)
                yield _Sighting(last, sender.node, Lag(last - pod.deleted))


def _failed(seen: Observation, failures: list[Failure]) -> Iterator[_Sighting]:
    for sample, _, node, cause, gone in failures:
        deletions = [pod.deleted for pod in gone if pod.deleted and pod in seen.relieved]
        if deletions and cause is FailureCause.STOPPED_TOO_SOON:
            lag = Lag(max(0, sample.sent - max(deletions)), at_least=len(deletions) > 1)
            yield _Sighting(sample.sent, node, lag)
