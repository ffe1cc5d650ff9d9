"""The settings that a drill advises, and the cure for each cause."""

import math
from typing import NamedTuple

from webhook.drill.causes import Failure, FailureCause
from webhook.drill.lag import Lags, NoLag
from webhook.drill.observation import Observation, PodLife
from webhook.drill.plan import DrillPlan
from webhook.planner import PREFIX, Settings

_MARGIN_SPACINGS, _MARGIN_FACTOR = 3, 1.5
_LONG_LAG = 10
_UNEVEN = 2  # seconds between the nodes' lags, beyond what chance explains
_LEAST_MAX_DELAY = 120
_DEFAULT_DELAY = int(Settings().delay)  # what stands for today's in a drill of the canary


class Delays(NamedTuple):
    delay: int
    max_delay: int


class Advice(NamedTuple):
    old: Delays  # the shortest among the pods that were stopped
    today: Delays  # and among those that came and stay, if any did
    delay: int | None  # one that covers the lag
    max_delay: int | None  # for traffic whose end no one number foretells
    covered: bool  # today's settings will do

    @property
    def annotations(self) -> dict[str, str]:
        """What to add or change."""
        wanted = {"delay": self.delay, "max-delay": self.max_delay}
        return {
            f"{PREFIX}{name}": f"{seconds}s"
            for (name, seconds), today in zip(wanted.items(), self.today, strict=True)
            if seconds and seconds > today and not (name == "delay" and self.covered)
        }


def advise(
    plan: DrillPlan, seen: Observation, failures: list[Failure], lags: Lags | NoLag
) -> Advice:
    old = _shortest([pod for pod in seen.pods if pod.deleted is not None]) or Delays(0, 0)
    staying = [pod for pod in seen.pods if pod.created is not None and pod.deleted is None]
    today = _shortest(staying) or old
    if isinstance(lags, NoLag):
        outage = any(failure.cause is FailureCause.NO_ENDPOINTS for failure in failures)
        helps = outage and not today.max_delay and _can_await_its_successor(plan, seen)
        return Advice(old, today, None, _limit(_start_up(seen)) if helps else None, False)

    lag = max(lags.values()).seconds
    delay = math.ceil(max(lag + _MARGIN_SPACINGS * max(1, seen.spacing), lag * _MARGIN_FACTOR))
    if not plan.on_every_node(seen.nodes):  # Another node may need all that it has today.
        delay = max(delay, _DEFAULT_DELAY if plan.canary else today.delay)

    losing = {each.node for each in failures if each.cause is FailureCause.STOPPED_TOO_SOON}
    least = min(lags[node].seconds if node in lags else 0 for node in seen.nodes)
    only_some_lose = bool(old.delay) and 0 < len(losing) < len(seen.nodes)
    uneven = only_some_lose or lag - least > _UNEVEN + seen.spacing
    max_delay = _limit(delay) if (lag >= _LONG_LAG or uneven) and today.max_delay < delay else None
    untried = today.max_delay > old.max_delay
    covered = delay <= today.delay or (delay <= today.max_delay and (untried or not losing))
    return Advice(old, today, delay, max_delay, covered)


def cure(cause: FailureCause, plan: DrillPlan, seen: Observation, advice: Advice) -> str:
    match cause:
        case FailureCause.STOPPED_TOO_SOON:
            return _stay_longer(plan, seen, advice)
        case FailureCause.STILL_ROUTED:
            return (
                "A longer delay is no cure. Its peers must let go during the delay: fail the "
                "health check that they use, as the profile varnish-announce does, or shorten "
                "the time for which they cache its address."
            )
        case FailureCause.KEEP_ALIVE_CUT:
            return (
                "Have the server announce its stop with `Connection: close` during a delay. "
                "docs/servers.md has recipes for common servers."
            )
        case FailureCause.STARTED_TOO_SOON if all(pod.probed for pod in seen.pods):
            return "Make the readiness probe pass only once the app can serve this request."
        case FailureCause.STARTED_TOO_SOON:
            return "Add a readiness probe that passes only once the app can serve."
        case FailureCause.NO_ENDPOINTS if any(pod.evicted for pod in seen.pods):
            return _survive_a_drain(plan, seen, advice)
        case FailureCause.NO_ENDPOINTS:
            return _keep_one_ready(plan)
        case FailureCause.RATE_LIMITED:
            return "Lower --rate, or exempt the drill's requests from the limit."
        case FailureCause.UNEXPLAINED:
            return "Read the logs of the app, and of any proxy on the way, for those moments."


def _stay_longer(plan: DrillPlan, seen: Observation, advice: Advice) -> str:
    old, today, wanted = advice.old, advice.today, advice.delay
    if not plan.route.lets_go:
        return (
            "No delay cures that. Send clients through a Service without publishNotReadyAddresses."
        )
    if pod := next((pod for pod in seen.pods if pod.ended_early), None):
        return (
            f"{pod.name} ended before its delay of {pod.delay}s was over. Its hook could not "
            "start, its app crashed, or its delete granted less: "
            f"{plan.request.lameduck('audit')} checks the hook."
        )
    if max(today) > max(old) and (advice.covered or wanted is None):
        name = "max-delay" if today.max_delay else "delay"
        return (
            f"Run the drill again: the new pods have a {name} of {max(today)}s, "
            "which the old ones lacked."
        )
    if wanted is None:
        some = "a longer delay" if old.delay else "a delay"
        canary = plan.request.lameduck("drill --canary")
        return f"Give the pods {some}. {canary} measures how long it must be."
    change = f"Give the pods a delay of {wanted}s"
    if today.delay:
        change = f"Raise the pods' delay from {today.delay}s to {wanted}s"
    change += f", and give them a max-delay of {advice.max_delay}s." if advice.max_delay else "."
    if old.delay >= _LONG_LAG and not plan.route.direct:
        # Behind a proxy, a slow proxy and a peer that never lets go give the same errors.
        change += (
            " That is no cure if the pods route to each other, which a drill with no --url tells."
        )
    return change


def _survive_a_drain(plan: DrillPlan, seen: Observation, advice: Advice) -> str:
    spread = "a PodDisruptionBudget with maxUnavailable: 1, and spread them over nodes"
    if plan.replicas > 1:
        return f"One eviction took every pod. Give them {spread}."
    if advice.max_delay:
        return (
            f"Give the pod a max-delay of {advice.max_delay}s: behind a Service, it then serves "
            f"until its replacement is ready. Or run two replicas with {spread}."
        )
    return f"Run two replicas with {spread}."


def _keep_one_ready(plan: DrillPlan) -> str:
    kind = plan.workload.kind
    if kind == "StatefulSet" and plan.replicas == 1:
        return "Run two replicas: a StatefulSet starts the new pod only when the old one has gone."
    if kind in ("Deployment", "DaemonSet") and plan.outage:
        return "Use a RollingUpdate strategy with maxSurge: 1 and maxUnavailable: 0."
    if plan.replicas == 1:
        return "Run two replicas, or start the new pod before the old one is deleted."
    return "Stop one pod at a time, and only when the one before it is ready again."


def _can_await_its_successor(plan: DrillPlan, seen: Observation) -> bool:
    """A Deployment replaces an evicted pod at once, and a Service uses the old one meanwhile."""
    lone = plan.replicas == 1 and any(pod.evicted for pod in seen.pods)
    return lone and plan.workload.kind == "Deployment" and plan.route.direct


def _start_up(seen: Observation) -> float:
    new = [pod for pod in seen.pods if pod.created is not None]
    return max(((pod.first_ready or seen.ended) - (pod.created or 0) for pod in new), default=0)


def _limit(seconds: float) -> int:
    """A max-delay costs time only while it is used, so it can be generous."""
    return max(_LEAST_MAX_DELAY, 60 * math.ceil(2 * seconds / 60))


def _shortest(pods: list[PodLife]) -> Delays | None:
    if not pods:
        return None
    return Delays(min(pod.delay for pod in pods), min(pod.max_delay for pod in pods))
