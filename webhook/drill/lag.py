"""How long new connections went on to a pod after its deletion, from each node."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from webhook.drill.causes import Failure, FailureCause
from webhook.drill.load import MOST_RATE
from webhook.drill.observation import Observation
from webhook.drill.plan import DrillPlan

# The lag is only known to the spacing of a pod's connections, which the margin must cover.
_WIDEST_SPACING = 3.0


class _Sighting(NamedTuple):
    lag: float
    at_least: bool  # a failure may have been meant for a pod that was deleted earlier
    time: float  # of a new connection
    node: str | None


def measure_lags(
    plan: DrillPlan, seen: Observation, failures: list[Failure]
) -> tuple[dict[str | None, float], list[str]]:
    """The lag of each node that showed one, and sentences on it or on why there is none."""
    sightings = sorted(_sightings(seen, failures), key=lambda each: (each.lag, each.at_least))
    if why := _why_unknown(plan, seen, failures, sightings):
        return {}, [f"This run does not show how long traffic goes on after a delete: {why}."]
    lags, worst = {each.node: round(each.lag, 1) for each in sightings}, sightings[-1]
    source = f" from {worst.node}" if len(seen.nodes) > 1 else ""
    bound = "at least" if worst.at_least else "up to"
    others = [lag for node, lag in lags.items() if node != worst.node]
    rest = f", and from other nodes for {max(others)}s" if others else ""
    sentences = [
        f"New connections{source} went to a pod for {bound} {worst.lag:.1f}s after its "
        f"deletion{rest}."
    ]
    if plan.from_pod and not plan.on_every_node(seen.nodes):
        sentences.append(
            f"They came from {len(seen.nodes)} of {plan.node_count or 'the'} nodes, and another "
            "may be slower: --senders all measures every one."
        )
    return lags, sentences


def _sightings(seen: Observation, failures: list[Failure]) -> Iterator[_Sighting]:
    for sender in seen.senders:
        for pod, reach in sender.reached.items():
            if pod.deleted and pod in seen.relieved:
                last = max(reach.last, pod.deleted)
                yield _Sighting(last - pod.deleted, False, last, sender.node)
    for sample, _, node, cause, gone in failures:
        deletions = [pod.deleted for pod in gone if pod.deleted and pod in seen.relieved]
        if deletions and cause is FailureCause.STOPPED_TOO_SOON:
            lag = max(0.0, sample.sent - max(deletions))
            yield _Sighting(lag, len(deletions) > 1, sample.sent, node)


def _why_unknown(
    plan: DrillPlan, seen: Observation, failures: list[Failure], sightings: list[_Sighting]
) -> str | None:
    canary = f"{plan.request.command('drill --canary')} measures it"
    if not any(pod.deleted for pod in seen.pods):
        return "no pod was deleted"
    if not seen.relieved:
        return "no other pod was ready to take it"
    if not plan.lets_go or any(each.cause is FailureCause.STILL_ROUTED for each in failures):
        return "it went on for as long as the pod was there"
    if not sightings:
        return f"no response named its pod. {canary}"
    if max(each.time for each in sightings) + seen.quiet > seen.ended:
        return "it was too short, and ended while a deleted pod could still get some"
    if seen.spacing > _WIDEST_SPACING:
        rate = math.ceil(round(plan.load.rate * seen.spacing / _WIDEST_SPACING, 6))
        cure = canary if rate > MOST_RATE else f"Use --rate {rate} or more"
        return f"it was too quiet for {plan.replicas} pods. {cure}"
    return None
