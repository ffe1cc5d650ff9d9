"""The failures of a run by cause, each with its cure."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from webhook.drill.causes import Failure, FailureCause, explain_failures
from webhook.drill.lag import Lag, NoLag, measure_lag
from webhook.drill.load import ClientKind
from webhook.drill.observation import Observation, PodLife
from webhook.planner import PREFIX

DELAY_ANNOTATION = f"{PREFIX}delay"
# What to cure first: a pod that stops too soon also cuts its kept connections.
_LATER = {FailureCause.KEEP_ALIVE_CUT: 1, FailureCause.UNEXPLAINED: 2}


class Tally(NamedTuple):
    sent: int
    failed: int


class CauseSummary(NamedTuple):
    cause: FailureCause
    failed: int
    faults: dict[str, int]  # the commonest first
    cure: str


@dataclass(frozen=True)
class DrillVerdict:
    clients: dict[ClientKind, Tally]
    causes: list[CauseSummary]
    lag: Lag | NoLag
    old_delay: int  # the shortest among the pods that were stopped
    new_delay: int | None  # and among those that came and stay

    @property
    def sent(self) -> int:
        return sum(tally.sent for tally in self.clients.values())

    @property
    def failed(self) -> int:
        return sum(tally.failed for tally in self.clients.values())

    @property
    def suggested_delay(self) -> int | None:
        return self.lag.suggested_delay if isinstance(self.lag, Lag) else None


def judge(seen: Observation) -> DrillVerdict:
    failures = explain_failures(seen)
    sent = Counter(sample.client for sample in seen.samples)
    failed = Counter(failure.sample.client for failure in failures)
    stopped = [pod for pod in seen.pods if pod.deleted is not None]
    staying = [pod for pod in seen.pods if pod.created is not None and pod.deleted is None]
    verdict = DrillVerdict(
        clients={kind: Tally(sent[kind], failed[kind]) for kind in ClientKind},
        causes=[],
        lag=measure_lag(seen, failures),
        old_delay=min((pod.delay for pod in stopped), default=0),
        new_delay=min((pod.delay for pod in staying), default=None),
    )
    by_cause: dict[FailureCause, list[Failure]] = defaultdict(list)
    for failure in failures:
        by_cause[failure.cause].append(failure)
    for cause, some in by_cause.items():
        faults = Counter(str(failure.sample.fault) for failure in some)
        cure = _cure(cause, verdict, seen.pods)
        verdict.causes.append(CauseSummary(cause, len(some), dict(faults.most_common()), cure))
    verdict.causes.sort(key=lambda summary: (_LATER.get(summary.cause, 0), -summary.failed))
    return verdict


def _cure(cause: FailureCause, verdict: DrillVerdict, pods: list[PodLife]) -> str:
    match cause:
        case FailureCause.STOPPED_TOO_SOON:
            return _more_delay(verdict, pods)
        case FailureCause.KEEP_ALIVE_CUT:
            return (
                "Have the server announce its stop with `Connection: close` during a delay. "
                "docs/servers.md has the recipe for each server."
            )
        case FailureCause.STARTED_TOO_SOON if all(pod.probed for pod in pods):
            return "Make the readiness probe pass only once the app can serve this request."
        case FailureCause.STARTED_TOO_SOON:
            return "Add a readiness probe that passes only once the app can serve."
        case FailureCause.NO_ENDPOINTS:
            return "Run more replicas, or a RollingUpdate strategy with maxUnavailable: 0."
        case FailureCause.UNEXPLAINED:
            return "Read the logs of the app, and of any proxy on the way, for those moments."


def _more_delay(verdict: DrillVerdict, pods: list[PodLife]) -> str:
    early = (
        pod
        for pod in pods
        if pod.deleted is not None and pod.ended is not None and pod.ended < pod.deleted + pod.delay
    )
    if pod := next(early, None):
        return (
            f"{pod.name} ended before its delay of {pod.delay}s was over. Its hook could not "
            "start, its app crashed, or its delete granted less: `lameduck audit` checks the hook."
        )
    wanted = verdict.suggested_delay
    if (verdict.new_delay or 0) >= (wanted or verdict.old_delay + 1):
        return (
            f"Run the drill again: the new pods have a delay of {verdict.new_delay}s, "
            "which the old ones lacked."
        )
    if wanted is None:
        some = "a longer delay" if verdict.old_delay else "a delay"
        return f"Give the pods {some}. `lameduck drill --canary` measures how long it must be."
    if verdict.old_delay:
        return f"Raise the pods' delay from {verdict.old_delay}s to {wanted}s."
    return f"Give the pods a delay of {wanted}s."
