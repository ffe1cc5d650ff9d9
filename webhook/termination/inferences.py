"""What follows from the evidence on one pod: where it is in its shutdown, or how it would stop."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from msgspec.structs import replace

from webhook.planner import ContainerShutdown, Stop, shortfall, stops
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
    FINALIZER = "finalizer"


class Hold(NamedTuple):
    by: Holder
    finalizer: str | None = None


def holds(evidence: Evidence, clock: Clock, now: datetime) -> Iterator[Hold]:
    metadata = evidence.pod.metadata
    # The kubelet confirms with a delete of 0 s; until then the pod is its to finish.
    awaits_kubelet = bool(metadata.deletion_grace_period_seconds)
    if evidence.node_gone and awaits_kubelet:
        yield Hold(Holder.NODE_GONE)
    elif evidence.node_silent and awaits_kubelet:
        yield Hold(Holder.NODE_SILENT)
    elif evidence.any_runs and not evidence.node_silent:
        overdue = clock.elapsed(now) > last_kill(evidence, clock) + LAG
        yield Hold(Holder.OVERDUE_CONTAINER if overdue else Holder.SHUTDOWN)
    elif awaits_kubelet:
        yield Hold(Holder.KUBELET)
    for finalizer in metadata.finalizers:
        yield Hold(Holder.FINALIZER, finalizer)


@dataclass(frozen=True)
class Forecast:
    """For a pod that has not been deleted. It is empty if no container runs."""

    stops: tuple[tuple[ContainerShutdown, Stop], ...]


@dataclass(frozen=True)
class Underway:
    """The shutdown of the containers that still run."""

    granted_less: bool  # than the spec's grace period, by what may be the first delete
    lost: str | None  # what that costs
    phases: tuple[ContainerPhase, ...]
    deadline: datetime


@dataclass(frozen=True)
class ContainerEnd:
    container: ContainerRecord
    outcome: ShutdownOutcome


@dataclass(frozen=True)
class FailedHook:
    container: str
    seconds: int | None  # into the shutdown
    lost_delay: int  # the delay that it cut short, or 0


@dataclass(frozen=True)
class Termination:
    """For a pod that has been deleted."""

    clock: Clock
    age: int
    start_known: bool  # otherwise the age is a lower bound
    granted: int | None  # None once the kubelet's own delete has overwritten it
    behind: int  # the seconds by which this machine's clock is wrong, if that shows
    underway: Underway | None  # None if nothing runs, or if no kubelet reports on the pod
    ends: tuple[ContainerEnd, ...]
    failed_hooks: tuple[FailedHook, ...]
    holds: tuple[Hold, ...]

    @property
    def as_planned(self) -> bool:
        return not self.failed_hooks and not any(end.outcome.fails for end in self.ends)


def infer(evidence: Evidence, now: datetime) -> Termination | Forecast:
    clock = read_clock(evidence, now)
    if clock is None:
        return _forecast(evidence)
    metadata = evidence.pod.metadata
    ahead = int((clock.began - now).total_seconds())
    # After a delete of 0 s, only the kubelet's event can tell when the first one was.
    by_event = clock.began != metadata.deletion_timestamp
    start_known = bool(metadata.deletion_grace_period_seconds) or by_event
    granted = clock.granted if clock.granted or evidence.any_runs else None
    failed_hooks = tuple(_failed_hooks(evidence, clock, start_known))
    return Termination(
        clock=clock,
        age=max(0, int((now - clock.deleted).total_seconds())),
        start_known=start_known,
        granted=granted,
        behind=ahead if ahead > LAG else 0,
        underway=_underway(evidence, clock, now, failed_hooks),
        ends=tuple(_ends(evidence, clock.began if start_known else None, granted, failed_hooks)),
        failed_hooks=failed_hooks,
        holds=tuple(holds(evidence, clock, now)),
    )


def _forecast(evidence: Evidence) -> Forecast:
    shutdown = evidence.shutdown
    if not evidence.any_runs:
        return Forecast(())
    return Forecast(tuple(zip(shutdown.containers, stops(shutdown, shutdown.grace), strict=True)))


def _underway(
    evidence: Evidence, clock: Clock, now: datetime, failed_hooks: tuple[FailedHook, ...]
) -> Underway | None:
    if not evidence.any_runs or evidence.node_silent:
        return None
    shutdown = evidence.shutdown
    granted_less = clock.granted < shutdown.grace
    running = running_containers(evidence.pod)
    failed = [hook.container for hook in failed_hooks]
    phases = phases_at(shutdown, clock.granted, clock.elapsed(now), running, failed)
    return Underway(
        granted_less=granted_less,
        lost=shortfall(shutdown, clock.granted) if granted_less else None,
        phases=tuple(phases),
        deadline=clock.at(last_kill(evidence, clock)),
    )


def _ends(
    evidence: Evidence,
    began: datetime | None,
    granted: int | None,
    failed_hooks: tuple[FailedHook, ...],
) -> Iterator[ContainerEnd]:
    """Of the containers that ended in this shutdown, judged as `watch` judges them."""
    failed_after = {hook.container: hook.seconds for hook in failed_hooks}
    for container in evidence.shutdown.containers:
        ended = exit_of(evidence.state(container.name))
        if not ended or not ended.finished_at or (began and ended.finished_at < began):
            continue
        record = ContainerRecord.of(container).ended(ended, began)
        record = replace(record, hook_failed_after=failed_after.get(container.name))
        if granted is None and record.exit_code == SIGKILL_STATUS and not record.out_of_memory:
            yield ContainerEnd(record, ShutdownOutcome.KILLED)  # at whatever the deadline was
            continue
        outcome = record.outcome(evidence.shutdown.grace if granted is None else granted)
        if outcome.fails and granted is not None and granted < Need.of(evidence.shutdown).most:
            outcome = ShutdownOutcome.CUT_SHORT
        elif outcome is ShutdownOutcome.DRAINED and not record.delay:
            outcome = ShutdownOutcome.NO_DELAY
        yield ContainerEnd(record, outcome)


def _failed_hooks(evidence: Evidence, clock: Clock, start_known: bool) -> Iterator[FailedHook]:
    since = clock.began if start_known else clock.at(-evidence.shutdown.grace - LAG)
    events = [event for event in evidence.events if is_failed_hook(event, since)]
    for container in evidence.shutdown.containers:
        its_own = (e for e in events if e.involved_object.container in (container.name, ""))
        times = [event.last_timestamp for event in its_own if event.last_timestamp]
        if not times:
            continue
        seconds = clock.elapsed(max(times)) if start_known else None
        delay = container.timing.delay
        early = seconds is not None and seconds < delay - TOLERANCE
        yield FailedHook(container.name, seconds, delay if early else 0)


def read_clock(evidence: Evidence, now: datetime) -> Clock | None:
    """Corrected by the pod's events. None for a pod that has not been deleted."""
    latest = recorded_clock(evidence.pod)
    if latest is None:
        return None
    recorded, granted, grace = latest.deleted, latest.granted, evidence.shutdown.grace
    began = _kubelet_began(evidence, latest) or recorded
    clock = Clock(min(recorded, began), began, granted)
    if granted >= grace or not evidence.any_runs or evidence.node_silent:
        return clock
    moved = (recorded - began).total_seconds() > 1
    outlived = last_kill(evidence, clock) + LAG < clock.elapsed(now) < grace + LAG
    return Clock(clock.deleted, began, grace, deleted_again=True) if moved or outlived else clock


def last_kill(evidence: Evidence, clock: Clock) -> int:
    """Seconds from the beginning until the last container that still runs is killed."""
    kills = (s.kill for s in stops(evidence.shutdown, clock.granted) if evidence.runs(s.container))
    return max(kills, default=clock.granted)


def _kubelet_began(evidence: Evidence, latest: Clock) -> datetime | None:
    # An older event is from an earlier stop. A kubelet that restarts begins anew: the last counts.
    earliest = latest.at(-evidence.shutdown.grace - 6 * LAG)
    times = (event.last_timestamp for event in evidence.events if is_stop(event))
    return max((time for time in times if time and time >= earliest), default=None)
