"""What follows from the evidence on one pod: where it is in its shutdown, or how it would stop."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple, Self

from msgspec.structs import replace

from webhook.planner import ContainerShutdown, Stop, stops
from webhook.termination.evidence import Evidence
from webhook.termination.phases import Clock, ContainerPhase, phases_at, recorded_clock
from webhook.termination.records import ContainerRecord, Need, ShutdownOutcome
from webhook.termination.status import (
    SIGKILL_STATUS,
    TOLERANCE,
    exit_of,
    is_failed_hook,
    is_stop,
    running_containers,
)

# How long a kubelet may take to act or to report, before that means something.
LAG = 5


class Holder(StrEnum):
    NODE_GONE = "node-gone"
    NODE_SILENT = "node-silent"
    OVERDUE_CONTAINER = "overdue-container"
    SHUTDOWN = "shutdown"
    KUBELET = "kubelet"


class FailedHook(NamedTuple):
    seconds: int | None  # into the shutdown
    lost_delay: int  # the delay that it cut short, or 0


def forecast(evidence: Evidence) -> list[tuple[ContainerShutdown, Stop]]:
    """For a pod that has not been deleted. It is empty if no container runs."""
    shutdown = evidence.shutdown
    planned = zip(shutdown.containers, stops(shutdown, shutdown.grace), strict=True)
    return list(planned) if evidence.any_runs else []


@dataclass(frozen=True)
class Termination:
    """Of a pod that has been deleted."""

    evidence: Evidence
    clock: Clock
    now: datetime

    @classmethod
    def of(cls, evidence: Evidence, now: datetime) -> Self | None:
        latest = recorded_clock(evidence.pod)
        return cls(evidence, _corrected(latest, evidence, now), now) if latest else None

    @property
    def age(self) -> int:
        """A lower bound, unless the start is known."""
        return max(0, int((self.now - self.clock.deleted).total_seconds()))

    @property
    def start_known(self) -> bool:
        """After a delete of 0 s, only the kubelet's event can tell when the first one was."""
        metadata = self.evidence.pod.metadata
        by_event = self.clock.began != metadata.deletion_timestamp
        return bool(metadata.deletion_grace_period_seconds) or by_event

    @property
    def granted(self) -> int | None:
        """None once the kubelet's own delete has overwritten it."""
        return self.clock.granted if self.clock.granted or self.evidence.any_runs else None

    @property
    def behind(self) -> int:
        """The seconds by which this machine's clock is wrong, if that shows."""
        ahead = int((self.clock.began - self.now).total_seconds())
        return ahead if ahead > LAG else 0

    @property
    def deadline(self) -> datetime | None:
        """None if nothing runs, or if no kubelet reports on the pod."""
        underway = self.evidence.any_runs and not self.evidence.node_silent
        return self.clock.at(_last_kill(self.evidence, self.clock)) if underway else None

    @property
    def phases(self) -> list[ContainerPhase]:
        if not self.deadline:
            return []
        shutdown, running = self.evidence.shutdown, running_containers(self.evidence.pod)
        return phases_at(shutdown, self.clock, self.now, running, self.failed_hooks)

    @property
    def holder(self) -> Holder | None:
        """What keeps the pod, beside its finalizers."""
        evidence, clock = self.evidence, self.clock
        if self.deadline:
            overdue = clock.elapsed(self.now) > _last_kill(evidence, clock) + LAG
            return Holder.OVERDUE_CONTAINER if overdue else Holder.SHUTDOWN
        # The kubelet confirms with a delete of 0 s; until then the pod is its to finish.
        if not evidence.pod.metadata.deletion_grace_period_seconds:
            return None
        if evidence.node_silent:
            return Holder.NODE_GONE if evidence.node_gone else Holder.NODE_SILENT
        return Holder.KUBELET

    @cached_property
    def failed_hooks(self) -> dict[str, FailedHook]:
        """By container."""
        shutdown, clock, failed = self.evidence.shutdown, self.clock, {}
        since = clock.began if self.start_known else clock.at(-shutdown.grace - LAG)
        events = [event for event in self.evidence.events if is_failed_hook(event, since)]
        for container in shutdown.containers:
            its_own = (e for e in events if e.involved_object.container in (container.name, ""))
            if times := [event.last_timestamp for event in its_own if event.last_timestamp]:
                seconds = clock.elapsed(max(times)) if self.start_known else None
                delay = container.timing.delay
                early = seconds is not None and seconds < delay - TOLERANCE
                failed[container.name] = FailedHook(seconds, delay if early else 0)
        return failed

    def ends(self) -> Iterator[tuple[ContainerRecord, ShutdownOutcome]]:
        """Of the containers that ended in this shutdown, judged as `watch` judges them."""
        began = self.clock.began if self.start_known else None
        for container in self.evidence.shutdown.containers:
            ended = exit_of(self.evidence.state(container.name))
            if ended and ended.finished_at and not (began and ended.finished_at < began):
                record = ContainerRecord.of(container).ended(ended, began)
                if failed := self.failed_hooks.get(container.name):
                    record = replace(record, hook_failed_after=failed.seconds)
                yield record, self._outcome(record)

    def _outcome(self, record: ContainerRecord) -> ShutdownOutcome:
        shutdown, granted = self.evidence.shutdown, self.granted
        if granted is None and record.exit_code == SIGKILL_STATUS and not record.out_of_memory:
            return ShutdownOutcome.KILLED  # at whatever the deadline was
        outcome = record.outcome(shutdown.grace if granted is None else granted)
        if outcome.fails and granted is not None and granted < Need.of(shutdown).most:
            return ShutdownOutcome.CUT_SHORT
        if outcome is ShutdownOutcome.DRAINED and not record.delay:
            return ShutdownOutcome.NO_DELAY
        return outcome


def _corrected(latest: Clock, evidence: Evidence, now: datetime) -> Clock:
    """By the pod's events, and by how long its containers have run."""
    recorded, granted, grace = latest.deleted, latest.granted, evidence.shutdown.grace
    # An older event is from an earlier stop. A kubelet that restarts begins anew: the last counts.
    earliest = latest.at(-grace - 6 * LAG)
    times = (event.last_timestamp for event in evidence.events if is_stop(event))
    began = max((time for time in times if time and time >= earliest), default=recorded)
    clock = Clock(min(recorded, began), began, granted)
    if granted >= grace or not evidence.any_runs or evidence.node_silent:
        return clock
    moved = (recorded - began).total_seconds() > 1
    outlived = _last_kill(evidence, clock) + LAG < clock.elapsed(now) < grace + LAG
    return Clock(clock.deleted, began, grace, deleted_again=True) if moved or outlived else clock


def _last_kill(evidence: Evidence, clock: Clock) -> int:
    """Seconds from the beginning until the last container that still runs is killed."""
    kills = (s.kill for s in stops(evidence.shutdown, clock.granted) if evidence.runs(s.container))
    return max(kills, default=clock.granted)
