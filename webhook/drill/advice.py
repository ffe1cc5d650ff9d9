"""The settings that a drill advises, and the cure for each cause."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from webhook.drill.causes import Failure, FailureCause
from webhook.drill.lag import measure_lags
from webhook.drill.lives import PodLife
from webhook.drill.observation import Observation
from webhook.drill.plan import DrillPlan
from webhook.planner import PREFIX, Settings
from webhook.wording import span

_MARGIN_SPACINGS, _MARGIN_FACTOR = 3, 1.5
_LONG_LAG = 10
_UNEVEN = 2  # seconds between the nodes' lags, beyond what chance explains
_LEAST_MAX_DELAY = 120
_DEFAULT_DELAY = int(Settings().delay)  # what stands for today's in a drill of the canary


class _Delays(NamedTuple):
    delay: int
    max_delay: int


class Advice:
    def __init__(self, plan: DrillPlan, seen: Observation, failures: list[Failure]) -> None:
        self._plan, self._seen = plan, seen
        self.lags, self.lag_sentences = measure_lags(plan, seen, failures)
        stopped = [pod for pod in seen.pods if pod.deleted]
        staying = [pod for pod in seen.pods if pod.created and not pod.deleted] or stopped
        self._old, self._today = _shortest(stopped), _shortest(staying)
        self._lacks_max_delay = any(pod.lacks_max_delay for pod in staying)
        self._evicted = any(pod.evicted for pod in stopped)

        self.delay: int | None = None  # one that covers the lag
        self.max_delay: int | None = None  # for traffic whose end no one number foretells
        self.covered = False  # today's settings will do
        if self.lags:
            self._cover_the_lag(failures)
        elif any(each.cause is FailureCause.NO_ENDPOINTS for each in failures):
            self._await_the_successor()

    @property
    def annotations(self) -> dict[str, str]:
        """What to add or change."""
        wanted = {"delay": None if self.covered else self.delay, "max-delay": self.max_delay}
        return {
            f"{PREFIX}{name}": f"{seconds}s"
            for (name, seconds), today in zip(wanted.items(), self._today, strict=True)
            if seconds and seconds > today
        }

    def sentences(self) -> Iterator[str]:
        if self.lags or not self.max_delay:  # A lone pod's cure needs no lag.
            yield self.lag_sentences[0]
        today = self._today
        if self.covered:
            whose = "The" if today == self._old else "The new pods'"
            fixed = today.delay >= (self.delay or 0)
            name, seconds = ("delay", today.delay) if fixed else ("max-delay", today.max_delay)
            yield f"{whose} {name} of {span(seconds)} covers that."
        yield from self.lag_sentences[1:]
        if self.max_delay and self.delay:
            yield (
                "A lag that is long, or differs between nodes, can be longer the next time. "
                "With max-delay, a pod stays for as long as new connections come."
            )
        if self.max_delay and self._lacks_max_delay:
            audit = self._plan.request.command("audit")
            yield f"The pods ask for a max-delay and have none: {audit} says why."

    def cure(self, cause: FailureCause) -> str:
        match cause:
            case FailureCause.STOPPED_TOO_SOON:
                return self._stay_longer()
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
            case FailureCause.STARTED_TOO_SOON if all(pod.probed for pod in self._seen.pods):
                return "Make the readiness probe pass only once the app can serve this request."
            case FailureCause.STARTED_TOO_SOON:
                return "Add a readiness probe that passes only once the app can serve."
            case FailureCause.NO_ENDPOINTS:
                return self._survive_a_drain() if self._evicted else self._keep_one_ready()
            case FailureCause.RATE_LIMITED:
                return "Lower --rate, or exempt the drill's requests from the limit."
            case FailureCause.UNEXPLAINED:
                return "Read the logs of the app, and of any proxy on the way, for those moments."

    def _cover_the_lag(self, failures: list[Failure]) -> None:
        plan, seen, old, today = self._plan, self._seen, self._old, self._today
        lag = max(self.lags.values())
        delay = math.ceil(max(lag + _MARGIN_SPACINGS * max(1, seen.spacing), lag * _MARGIN_FACTOR))
        if not plan.on_every_node(seen.nodes):  # Another node may need all that it has today.
            delay = max(delay, _DEFAULT_DELAY if plan.canary else today.delay)

        losing = {each.node for each in failures if each.cause is FailureCause.STOPPED_TOO_SOON}
        least = min(self.lags.get(node, 0) for node in seen.nodes)
        only_some_lose = old.delay and 0 < len(losing) < len(seen.nodes)
        uneven = only_some_lose or lag - least > _UNEVEN + seen.spacing
        if (lag >= _LONG_LAG or uneven) and today.max_delay < delay:
            self.max_delay = _limit(delay)
        untried = today.max_delay > old.max_delay
        self.delay = delay
        self.covered = delay <= (max(today) if untried or not losing else today.delay)

    def _await_the_successor(self) -> None:
        """A Deployment replaces an evicted pod at once, and a Service uses it until then."""
        plan, seen = self._plan, self._seen
        lone = self._evicted and plan.replicas == 1 and plan.workload.kind == "Deployment"
        if lone and plan.direct and not self._today.max_delay:
            starts = [(p.first_ready or seen.ended) - p.created for p in seen.pods if p.created]
            self.max_delay = _limit(max(starts, default=0))

    def _stay_longer(self) -> str:
        old, today, request = self._old, self._today, self._plan.request
        if not self._plan.lets_go:
            return "No delay cures that. Use a Service without publishNotReadyAddresses."
        if pod := next((pod for pod in self._seen.pods if pod.ended_early), None):
            return (
                f"{pod.name} ended before its delay of {pod.delay}s was over. Its hook could not "
                "start, its app crashed, or its delete granted less: "
                f"{request.command('audit')} checks the hook."
            )
        if max(today) > max(old) and (self.covered or self.delay is None):
            name = "max-delay" if today.max_delay else "delay"
            return (
                f"Run the drill again: the new pods have a {name} of {max(today)}s, "
                "which the old ones lacked."
            )
        if self.delay is None:
            some = "a longer delay" if old.delay else "a delay"
            canary = request.command("drill --canary")
            return f"Give the pods {some}. {canary} measures how long it must be."
        change = f"Give the pods a delay of {self.delay}s"
        if today.delay:
            change = f"Raise the pods' delay from {today.delay}s to {self.delay}s"
        change += f", and give them a max-delay of {self.max_delay}s." if self.max_delay else "."
        if old.delay >= _LONG_LAG and not self._plan.direct:
            # Behind a proxy, a slow proxy and a peer that never lets go give the same errors.
            change += (
                " That is no cure if the pods route to each other: drill with no --url to see."
            )
        return change

    def _survive_a_drain(self) -> str:
        spread = "a PodDisruptionBudget with maxUnavailable: 1, and spread them over nodes"
        if self._plan.replicas > 1:
            return f"One eviction took every pod. Give them {spread}."
        if self.max_delay:
            return (
                f"Give the pod a max-delay of {self.max_delay}s: behind a Service, it then serves "
                f"until its replacement is ready. Or run two replicas with {spread}."
            )
        return f"Run two replicas with {spread}."

    def _keep_one_ready(self) -> str:
        kind, lone = self._plan.workload.kind, self._plan.replicas == 1
        if kind == "StatefulSet" and lone:
            return (
                "Run two replicas: a StatefulSet starts a new pod only when the old one has gone."
            )
        if kind in ("Deployment", "DaemonSet") and self._plan.outage:
            return "Use a RollingUpdate strategy with maxSurge: 1 and maxUnavailable: 0."
        if lone:
            return "Run two replicas, or start the new pod before the old one is deleted."
        return "Stop one pod at a time, and only when the one before it is ready again."


def _limit(seconds: float) -> int:
    """A max-delay costs time only while it is used, so it can be generous."""
    return max(_LEAST_MAX_DELAY, 60 * math.ceil(2 * seconds / 60))


def _shortest(pods: list[PodLife]) -> _Delays:
    delay = min((pod.delay for pod in pods), default=0)
    return _Delays(delay, min((pod.max_delay for pod in pods), default=0))
