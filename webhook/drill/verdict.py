"""What a run has shown: its failures by cause, and whether it is fit to pass."""

import math
from collections import Counter
from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from webhook.drill.advice import Advice
from webhook.drill.causes import Failure, FailureCause, explain_failures
from webhook.drill.journal import Journal
from webhook.drill.load import ClientKind
from webhook.drill.observation import Ending, Observation
from webhook.drill.plan import DrillPlan
from webhook.termination.records import ShutdownOutcome
from webhook.wording import some, span

# A stopped pod's failures often last no longer than this, so a longer gap could hide them all.
LONGEST_GAP = 2.0
# What to cure first: a pod that stops too soon also cuts its kept connections.
_LATER = {FailureCause.KEEP_ALIVE_CUT: 1, FailureCause.RATE_LIMITED: 2, FailureCause.UNEXPLAINED: 3}


class Result(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    INCONCLUSIVE = "inconclusive"


class Tally(NamedTuple):
    sent: int
    failed: int


class CauseSummary(NamedTuple):
    cause: FailureCause
    failed: int
    faults: dict[str, int]  # the commonest first
    nodes: list[str]  # whose senders met it, if others did not
    cure: str


class Verdict:
    def __init__(self, plan: DrillPlan, seen: Observation) -> None:
        self.plan, self.seen = plan, seen
        failures = explain_failures(seen, plan.direct)
        self.advice = Advice(plan, seen, failures)
        self.sent, self.failed = _tally(seen.senders, *ClientKind)
        self.clients = {kind: _tally(seen.senders, kind) for kind in ClientKind}
        self.nodes = {
            node: _tally([sender for sender in seen.senders if sender.node == node], *ClientKind)
            for node in seen.nodes
        }
        causes = (self._summary(cause, failures) for cause in FailureCause)
        found = (each for each in causes if each.failed)
        self.causes = sorted(found, key=lambda each: (_LATER.get(each.cause, 0), -each.failed))
        self.bad_stops = [record for record in seen.records if record.outcome.fails]
        # Why the run does not stand for a rollout.
        self.doubts = [*_unfinished(plan, seen), *_gaps(seen)]
        # Whether something shows that the requests reached the workload.
        self.arrived = plan.from_pod or plan.direct or bool(seen.reached)

    @property
    def result(self) -> Result:
        if self.failed or self.bad_stops:
            return Result.FAILED
        return Result.INCONCLUSIVE if self.doubts else Result.PASSED

    def _summary(self, cause: FailureCause, failures: list[Failure]) -> CauseSummary:
        failures = [each for each in failures if each.cause is cause]
        faults: Counter[str] = Counter()
        for failure in failures:
            faults[str(failure.sample.fault)] += failure.weight
        nodes = sorted({str(failure.node) for failure in failures})
        only = nodes if len(nodes) < len(self.seen.nodes) else []
        cure = self.advice.cure(cause)
        return CauseSummary(cause, faults.total(), dict(faults.most_common()), only, cure)


def _tally(senders: list[Journal], *kinds: ClientKind) -> Tally:
    sent = sum(sender.sent[kind] for sender in senders for kind in kinds)
    return Tally(sent, sum(sender.failed[kind] for sender in senders for kind in kinds))


def _unfinished(plan: DrillPlan, seen: Observation) -> Iterator[str]:
    if seen.ending is Ending.INTERRUPTED:
        yield "The drill was interrupted. A rollout that has begun goes on by itself."
    elif seen.ending is Ending.BROKEN:
        yield f"The drill broke off: {seen.error}."
    elif seen.ending is Ending.TIMED_OUT:
        yield _timed_out(plan, seen)
    elif not any(pod.deleted and pod.ended and pod.first_ready for pod in seen.pods):
        yield "No pod was stopped, so this says nothing about a rollout."
    if unknown := [each.pod for each in seen.records if each.outcome is ShutdownOutcome.UNKNOWN]:
        yield f"How these pods stopped was not seen: {some(unknown)}."


def _timed_out(plan: DrillPlan, seen: Observation) -> str:
    limit = f"--timeout {span(plan.request.timeout)}"
    living = [pod for pod in seen.pods if pod.ended is None]
    if seen.error:
        return f"An eviction was still refused at {limit}. {seen.error}."
    if unready := [pod.name for pod in living if not pod.deleted and not pod.ready_at(math.inf)]:
        reason = f"Not ready: {some(unready)}."
    elif stopping := [pod.name for pod in living if pod.deleted]:
        reason = f"Still stopping: {some(stopping)}."
    elif plan.request.restarts and (waiting := [pod.name for pod in living if pod.created is None]):
        reason = f"Not yet replaced: {some(waiting)}."
    else:
        return f"The drill ended at {limit}, before it had seen the traffic settle."
    return f"The rollout was not over at {limit}, and goes on without the drill. {reason}"


def _gaps(seen: Observation) -> Iterator[str]:
    if seen.suspension > LONGEST_GAP:
        yield f"The drill itself was suspended for {seen.suspension:.0f}s, and saw nothing then."
    for sender in seen.senders:
        who = f"The sender on {sender.node}" if sender.node else "This machine"
        if sender.lost:
            yield f"{who} lost the results of {sender.lost:,} requests, which may have failed."
        elif sender.stall > LONGEST_GAP:
            yield f"{who} sent nothing for {sender.stall:.0f}s, when requests may have failed."
