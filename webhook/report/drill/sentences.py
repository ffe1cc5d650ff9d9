"""What a drill says of its ending and of the lag, in text and in JSON alike."""

import math

from webhook.drill.analysis.lag import WIDEST_SPACING, Lag, NoLag
from webhook.drill.load.model import MOST_CONNECTIONS
from webhook.drill.observation import Ending, Observation
from webhook.drill.plan import DrillPlan
from webhook.wording import some, span

_CANARY = "`lameduck drill --canary` measures it"


def ending_sentence(plan: DrillPlan, seen: Observation) -> str | None:
    """Why the run does not stand for a whole rollout, if it does not."""
    old = [pod for pod in seen.pods if pod.created is None]
    if seen.ending is Ending.INTERRUPTED:
        return "The drill was interrupted. A rollout that has begun goes on by itself."
    if seen.ending is Ending.BROKEN:
        return f"The drill broke off: {seen.error}."
    if seen.ending is Ending.TIMED_OUT:
        return _timed_out(plan, seen)
    if all(pod.deleted is None for pod in old):
        return "No pod was stopped, so this says nothing about a rollout."
    if left := [pod.name for pod in old if pod.ended is None]:
        return f"The run ended before these pods had stopped: {some(left)}."
    return None


def lag_sentence(plan: DrillPlan, seen: Observation, lag: Lag | NoLag) -> str:
    if isinstance(lag, Lag):
        bound = "at least" if lag.at_least else "up to"
        return f"New connections went to a pod for {bound} {lag.seconds:.1f}s after its deletion."
    return (
        f"This run does not show how long traffic goes on after a delete: {_why(plan, seen, lag)}."
    )


def _timed_out(plan: DrillPlan, seen: Observation) -> str:
    limit = f"--timeout {span(plan.request.timeout)}"
    living = [pod for pod in seen.pods if pod.ended is None]
    if unready := [pod.name for pod in living if not pod.deleted and not pod.ready_at(math.inf)]:
        reason = f"Not ready: {some(unready)}."
    elif stopping := [pod.name for pod in living if pod.deleted]:
        reason = f"Still stopping: {some(stopping)}."
    elif waiting := [pod.name for pod in living if pod.created is None]:
        reason = f"Not yet replaced: {some(waiting)}."
    else:
        return f"The drill ended at {limit}, before it had seen the traffic settle."
    return f"The rollout was not over at {limit}, and goes on without the drill. {reason}"


def _why(plan: DrillPlan, seen: Observation, reason: NoLag) -> str:
    match reason:
        case NoLag.NO_DELETION:
            return "no pod was deleted"
        case NoLag.NO_OTHER_POD:
            return f"no other pod was ready to take it. {_CANARY}"
        case NoLag.ANONYMOUS:
            return f"no response named its pod. {_CANARY}"
        case NoLag.TOO_SHORT:
            return "it was too short, and ended while a deleted pod could still get some"
        case NoLag.TOO_QUIET:
            needed = seen.replicas / WIDEST_SPACING
            rate = math.ceil(needed * plan.load.rate / seen.connection_rate)
            cure = _CANARY if needed > MOST_CONNECTIONS else f"Use --rate {rate} or more"
            return f"it was too quiet for {seen.replicas} pods. {cure}"
