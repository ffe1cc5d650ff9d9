"""Turns the updates of a watch on pods into one record for each running pod that is stopped."""

from collections import OrderedDict
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple, TypeVar, cast

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from webhook.cluster.watching import Update, UpdateKind
from webhook.kube.objects import LivePod
from webhook.kube.owners import WorkloadId, workload_of
from webhook.planner import Config, InvalidPodError, Pod, Shutdown
from webhook.termination import status
from webhook.termination.evidence import FoundPod
from webhook.termination.phases import Clock, recorded_clock
from webhook.termination.records import ContainerRecord, Need, ShutdownRecord
from webhook.termination.status import StopCause

T = TypeVar("T")

_REMEMBERED_RECORDS = 2048


class _Promise(Struct, frozen=True, gc=False):
    """What a record takes from the spec."""

    grace: int
    need: Need
    containers: tuple[ContainerRecord, ...]
    main_index: int


class Deletion(Struct, frozen=True, gc=False):
    """The first sight of a pod's deletion. Later deletes, such as the kubelet's, rewrite it."""

    cause: StopCause
    clock: Clock | None  # None if the first delete was missed
    deadline: datetime  # at the latest; on this machine's clock if we saw the delete come
    running: frozenset[str]  # the containers that ran when it came
    shutdown: Shutdown
    undelayed: Pod | None  # the pod, if it has no delay from lameduck


class Ended(NamedTuple):
    record: ShutdownRecord
    undelayed: Pod | None


class TrackedPod(Struct, gc=False):
    """All that is kept of a pod. The replicas of a workload share most of these values."""

    name: str
    uid: str
    workload: WorkloadId
    node: str
    promise: _Promise
    running: frozenset[str]
    listing: int  # the number of the last list that it was seen in or after
    deletion: Deletion | None = None


class Tracker:
    def __init__(self, config: Config, *, by_labels: bool = False) -> None:
        """With `by_labels`, a pod can leave the watch without being stopped."""
        self._config, self._by_labels = config, by_labels
        self._pods: dict[str, TrackedPod] = {}  # by uid, as a StatefulSet reuses names
        self._recorded = OrderedDict[str, None]()
        self._listing = 0

    def __len__(self) -> int:
        return len(self._pods)

    def __contains__(self, uid: str) -> bool:
        return uid in self._pods

    def stopping(self) -> list[TrackedPod]:
        """Copies of the pods that have been deleted, and have not ended."""
        return [replace(pod) for pod in self._pods.values() if pod.deletion]

    def workloads(self) -> set[WorkloadId]:
        return {pod.workload for pod in self._pods.values()}

    def update(self, update: Update[msgspec.Raw]) -> list[Ended]:
        """The shutdowns that this update completes. Raises InvalidPodError."""
        if update.kind is UpdateKind.LISTING:
            self._listing += 1
        elif update.kind is UpdateKind.SYNCED:
            gone = [uid for uid, pod in self._pods.items() if pod.listing != self._listing]
            return [self._end(uid, None) for uid in gone]
        elif update.item is not None and (ended := self._observe(update, update.item)):
            return [ended]
        return []

    def _observe(self, update: Update[msgspec.Raw], raw: msgspec.Raw) -> Ended | None:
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
            return self._end(uid, live, cause)
        if not pod.deletion and (ran or running) and (clock := recorded_clock(live)):
            witnessed = known and update.kind is not UpdateKind.LISTED and bool(running)
            # A second delete only shortens the time, so one that grants all of it is the first.
            first = witnessed or clock.granted >= max(pod.promise.grace, 1)
            ours = Clock(update.at, update.at, clock.granted) if witnessed else clock
            found = FoundPod(live, raw)
            shutdown = found.shutdown(self._config)
            pod.deletion = Deletion(
                status.cause_of_delete(live),
                clock if first else None,
                ours.at(clock.granted if first else shutdown.grace),
                ran | running,
                shutdown,
                None if shutdown.managed and shutdown.delay else found.spec(),
            )
        if pod.deletion:
            return self._end(uid, live) if gone or not running else None
        if gone and running and not self._by_labels:
            return self._end(uid, live)
        over = status.finished(live) or live.metadata.deletion_timestamp
        if gone or (over and not running):
            del self._pods[uid]
        return None

    def _new(self, live: LivePod, raw: msgspec.Raw) -> TrackedPod:
        shutdown = FoundPod(live, raw).shutdown(self._config)
        containers = tuple(map(ContainerRecord.of, shutdown.containers))
        return TrackedPod(
            live.metadata.name,
            live.metadata.uid,
            _shared(workload_of(live)),
            _shared(live.spec.node_name),
            _shared(_Promise(shutdown.grace, Need.of(shutdown), containers, shutdown.main_index)),
            frozenset(),
            self._listing,
        )

    def _end(self, uid: str, live: LivePod | None, cause: StopCause = StopCause.DELETE) -> Ended:
        """`live` is the pod's last state, or None if it went while nobody watched."""
        pod = self._pods.pop(uid)
        self._recorded[uid] = None
        if len(self._recorded) > _REMEMBERED_RECORDS:
            self._recorded.popitem(last=False)
        deletion, promise = pod.deletion, pod.promise
        clock = deletion.clock if deletion else None
        deleted_at, granted = (clock.deleted, clock.granted) if clock else (None, None)
        states = status.container_states(live) if live else {}
        containers = tuple(
            replace(container, ran=False)
            if deletion and container.name not in deletion.running
            else container.ended(status.exit_of(states.get(container.name)), deleted_at)
            for container in promise.containers
        )
        record = ShutdownRecord(
            pod=pod.name,
            uid=uid,
            workload=pod.workload,
            node=pod.node,
            cause=deletion.cause if deletion else cause,
            deleted_at=deleted_at,
            granted=granted,
            need=promise.need,
            containers=containers,
            main_index=promise.main_index,
        )
        return Ended(record, deletion.undelayed if deletion else None)


def _has_started(pod: LivePod) -> bool:
    """Whether a regular container runs. A sidecar alone means that the pod is still starting."""
    statuses = pod.status.container_statuses
    return not status.finished(pod) and any(s.state.running is not None for s in statuses)


def _shared(value: T) -> T:
    """An equal value that is already in memory, or else this one."""
    return cast(T, _first_equal(value))


@lru_cache(maxsize=2048)
def _first_equal(value: object) -> object:
    return value
