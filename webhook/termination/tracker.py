"""Turns the updates of a watch on pods into one record for each running pod that is stopped."""

from collections import OrderedDict
from datetime import datetime
from functools import lru_cache
from typing import TypeVar, cast

import msgspec
from msgspec import Struct

from webhook.cluster.watching import Update, UpdateKind
from webhook.kube.objects import LivePod
from webhook.kube.owners import WorkloadId, workload_of
from webhook.planner import Config, InvalidPodError, Shutdown
from webhook.termination import status
from webhook.termination.evidence import FoundPod
from webhook.termination.phases import Clock, recorded_clock
from webhook.termination.records import (
    ContainerRecord,
    ShutdownRecord,
    container_record,
    need_of,
    outcome_of,
)
from webhook.termination.status import StopCause

K = TypeVar("K")
V = TypeVar("V")
T = TypeVar("T")

_REMEMBERED_RECORDS = 2048


class Recent(OrderedDict[K, V]):
    """A mapping that holds only the entries that were set last."""

    def __init__(self, most: int) -> None:
        super().__init__()
        self._most = most

    def __setitem__(self, key: K, value: V) -> None:
        super().__setitem__(key, value)
        self.move_to_end(key)
        if len(self) > self._most:
            self.popitem(last=False)


class _Needs(Struct, frozen=True, gc=False):
    """What a record takes from the spec."""

    grace: int
    need: int
    delay: int
    containers: tuple[tuple[str, int], ...]  # each one's name and delay


class Deletion(Struct, frozen=True, gc=False):
    """The first sight of a pod's deletion. Later deletes, such as the kubelet's, rewrite it."""

    cause: StopCause
    clock: Clock | None  # None if the first delete was missed
    seen_at: datetime | None
    running: frozenset[str]  # the containers that ran when it came
    shutdown: Shutdown


class TrackedPod(Struct, gc=False):
    """All that is kept of a pod. The replicas of a workload share most of these values."""

    name: str
    uid: str
    workload: WorkloadId
    node: str
    ip: str
    needs: _Needs
    running: frozenset[str]
    listing: int  # the number of the last list that it was seen in or after
    deletion: Deletion | None = None


class Tracker:
    def __init__(self, config: Config, *, by_labels: bool = False) -> None:
        """With `by_labels`, a pod can leave the watch without being stopped."""
        self._config, self._by_labels = config, by_labels
        self._pods: dict[str, TrackedPod] = {}  # by uid, as a StatefulSet reuses names
        self._recorded = Recent[str, None](_REMEMBERED_RECORDS)
        self._listing = 0

    def __len__(self) -> int:
        return len(self._pods)

    def stopping(self) -> list[TrackedPod]:
        """Copies of the pods that have been deleted, and have not ended."""
        return [msgspec.structs.replace(pod) for pod in self._pods.values() if pod.deletion]

    def workloads(self) -> set[WorkloadId]:
        return {pod.workload for pod in self._pods.values()}

    def update(self, update: Update[msgspec.Raw]) -> list[ShutdownRecord]:
        """The records that this update completes. Raises InvalidPodError."""
        if update.kind is UpdateKind.LISTING:
            self._listing += 1
        elif update.kind is UpdateKind.SYNCED:
            gone = [uid for uid, pod in self._pods.items() if pod.listing != self._listing]
            return [self._record(uid, None) for uid in gone]
        elif update.item is not None and (record := self._observe(update, update.item)):
            return [record]
        return []

    def _observe(self, update: Update[msgspec.Raw], raw: msgspec.Raw) -> ShutdownRecord | None:
        try:
            live = msgspec.json.decode(raw, type=LivePod)
        except msgspec.DecodeError as error:
            raise InvalidPodError(str(error)) from error
        uid, running = live.metadata.uid, status.running_containers(live)
        known = uid in self._pods
        if not known:
            if uid in self._recorded or not _has_started(live):
                return None
            self._pods[uid] = self._new(live, raw)
        pod = self._pods[uid]
        ran, pod.running, pod.listing = pod.running, _shared(running), self._listing

        gone = update.kind is UpdateKind.DELETED
        if not pod.deletion and (cause := status.stopped_by_kubelet(live)):
            return self._record(uid, live, cause)
        if not pod.deletion and live.metadata.deletion_timestamp and (ran or running):
            witnessed = known and update.kind is not UpdateKind.LISTED and bool(running)
            pod.deletion = Deletion(
                status.cause_of_delete(live),
                _first_delete(live, pod.needs.grace, witnessed),
                update.at if witnessed else None,
                ran | running,
                FoundPod(live, raw).shutdown(self._config),
            )
        if pod.deletion:
            return self._record(uid, live) if gone or not running else None
        if gone and running and not self._by_labels:
            return self._record(uid, live)
        over = status.finished(live) or live.metadata.deletion_timestamp
        if gone or (over and not running):
            del self._pods[uid]
        return None

    def _new(self, live: LivePod, raw: msgspec.Raw) -> TrackedPod:
        shutdown = FoundPod(live, raw).shutdown(self._config)
        delays = tuple((c.name, c.timing.delay) for c in shutdown.containers)
        return TrackedPod(
            live.metadata.name,
            live.metadata.uid,
            _shared(workload_of(live)),
            _shared(live.spec.node_name),
            live.status.ip,
            _shared(_Needs(shutdown.grace, need_of(shutdown), shutdown.delay, delays)),
            frozenset(),
            self._listing,
        )

    def _record(
        self, uid: str, live: LivePod | None, cause: StopCause = StopCause.DELETE
    ) -> ShutdownRecord:
        """`live` is the pod's last state, or None if it went while nobody watched."""
        pod = self._pods.pop(uid)
        self._recorded[uid] = None
        deletion, needs = pod.deletion, pod.needs
        clock = deletion.clock if deletion else None
        deleted_at, granted = (clock.deleted, clock.granted) if clock else (None, None)
        states = status.container_states(live) if live else {}
        ran = deletion.running if deletion else states.keys()
        containers = tuple(
            container_record(name, delay, status.exit_of(states.get(name)), deleted_at)
            if name in ran
            else ContainerRecord(name, delay)
            for name, delay in needs.containers
        )
        judged = [container for container in containers if container.name in ran]
        return ShutdownRecord(
            namespace=pod.workload.namespace,
            pod=pod.name,
            uid=uid,
            workload=pod.workload,
            node=pod.node,
            ip=pod.ip,
            cause=deletion.cause if deletion else cause,
            deleted_at=deleted_at,
            seen_at=deletion.seen_at if deletion else None,
            granted=granted,
            need=needs.need,
            delay=needs.delay,
            outcome=outcome_of(granted, needs.need, needs.delay, judged),
            containers=containers,
        )


def _has_started(pod: LivePod) -> bool:
    """Whether a regular container runs. A sidecar alone means that the pod is still starting."""
    statuses = pod.status.container_statuses
    return not status.finished(pod) and any(s.state.running is not None for s in statuses)


def _first_delete(live: LivePod, grace: int, witnessed: bool) -> Clock | None:
    clock = recorded_clock(live)
    if clock is None or witnessed:
        return clock
    # A second delete can only shorten the time, so one that grants all of it tells of the first.
    return clock if clock.granted >= max(grace, 1) else None


def _shared(value: T) -> T:
    """An equal value that is already in memory, or else this one."""
    return cast(T, _first_equal(value))


@lru_cache(maxsize=2048)
def _first_equal(value: object) -> object:
    return value
