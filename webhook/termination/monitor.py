"""Watches pods and their failed hooks in two threads, and hands out the records."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from datetime import UTC, datetime, timedelta
from typing import Self

import msgspec
from msgspec.structs import replace

from webhook.background import in_background
from webhook.cluster.client import Cluster, ClusterError
from webhook.cluster.watching import Update, UpdateKind, Watch
from webhook.kube import kinds
from webhook.kube.objects import Event
from webhook.kube.owners import WorkloadId
from webhook.planner import Config, InvalidPodError, Pod
from webhook.termination.opt_ins import OptIns
from webhook.termination.phases import ContainerPhase, phases_at
from webhook.termination.records import ContainerRecord, ShutdownRecord
from webhook.termination.status import FAILED_HOOK, TOLERANCE
from webhook.termination.tracker import Ended, TrackedPod, Tracker

_SPARE_EVENTS = 2048  # of pods that are not followed, or not yet
_WITHOUT_A_START = timedelta(minutes=5)  # how far back to look when no deletion was seen
# A hook that dies with its container is reported at about the same moment as the pod's end.
EVENT_WAIT = 1.0
EVENTS_RETRY = 60.0
STUCK_AFTER = timedelta(seconds=30)  # past its deadline; a busy kubelet reports late


class HookFailures:
    """When the hook of each container last failed. Any thread may use it."""

    def __init__(self, unfollowed: Callable[[set[str]], set[str]]) -> None:
        self._unfollowed = unfollowed  # those of some pods' uids that will get no record
        self._lock = threading.Lock()
        self._times: dict[tuple[str, str], datetime] = {}
        self._room = 2 * _SPARE_EVENTS

    def add(self, event: Event) -> None:
        if (when := event.last_timestamp) is None:
            return
        key = (event.involved_object.uid, event.involved_object.container)
        with self._lock:
            # A list gives events in no order of time.
            self._times[key] = max(when, self._times.pop(key, when))
            if len(self._times) > self._room:
                old = self._unfollowed({uid for uid, _ in list(self._times)[:-_SPARE_EVENTS]})
                self._times = {key: at for key, at in self._times.items() if key[0] not in old}
                self._room = len(self._times) + _SPARE_EVENTS

    def failed_at(self, uid: str, container: str, deleted_at: datetime | None) -> datetime | None:
        """In this shutdown. Restarts run the hook too."""
        began = deleted_at or datetime.now(UTC) - _WITHOUT_A_START
        with self._lock:
            when = self._times.get((uid, container))
        return when if when and when >= began - timedelta(seconds=TOLERANCE) else None

    def mark(self, record: ShutdownRecord) -> ShutdownRecord:
        def marked(container: ContainerRecord) -> ContainerRecord:
            began = record.deleted_at
            when = self.failed_at(record.uid, container.name, began)
            after = max(0, int((when - began).total_seconds())) if when and began else None
            return replace(container, hook_failed=when is not None, hook_failed_after=after)

        return replace(record, containers=tuple(map(marked, record.containers)))


class Monitor:
    """Entering it waits for the first list of pods, and raises ClusterError if that fails."""

    def __init__(
        self,
        cluster: Cluster,
        config: Config | None,
        namespace: str | None,
        *,
        labels: str | None = None,
        observer: Callable[[Update[msgspec.Raw]], None] = lambda _: None,
    ) -> None:
        """With no `config`, the installed webhook's says who opted in.

        `observer` gets each update of the watch on pods, in that watch's thread.
        """
        self._observer = observer
        self._pods = Watch(cluster, kinds.POD, msgspec.Raw, namespace, labels=labels)
        failed_hooks = f"reason={FAILED_HOOK}"
        self._events = Watch(cluster, kinds.EVENT, Event, namespace, fields=failed_hooks)
        self._failures = HookFailures(self._unfollowed)
        self._opt_ins = OptIns(cluster, config, self._tell_of_opt_ins)
        self._began, self._closed = threading.Event(), threading.Event()
        self._tasks: list[Future[None]] = []
        self._lost_at: float | None = time.monotonic()
        self._sees_events = False

        self._lock = threading.Lock()  # guards all that follows
        self._tracker = Tracker(config or Config(), by_labels=bool(labels))
        self._held: dict[str, tuple[float, Ended]] = {}  # by uid, with the time of its release
        self._notices: deque[str] = deque(maxlen=100)
        self._told: set[str] = set()  # what could not be read

    def __enter__(self) -> Self:
        self._tasks = [in_background(self._watch_pods), in_background(self._watch_events)]
        self._tasks[0].add_done_callback(lambda _: self._began.set())
        try:
            self._began.wait()
            self._raise_any_crash()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self._pods.stop()
        self._events.stop()

    def poll(self, timeout: float) -> list[ShutdownRecord]:
        """Wait this many seconds, and return the records that have become complete."""
        time.sleep(timeout)
        self._raise_any_crash()
        return self._release(time.monotonic())

    def flush(self) -> list[ShutdownRecord]:
        """The records of all pods that have ended, after a moment for their last events."""
        if self._held:
            time.sleep(EVENT_WAIT)
        return self._release(math.inf)

    def notices(self) -> list[str]:
        """What has happened to the watch itself since the last call."""
        with self._lock:
            notices = list(self._notices)
            self._notices.clear()
        return notices

    def stopping(self) -> list[TrackedPod]:
        with self._lock:
            return self._tracker.stopping()

    def due_after(self, when: datetime) -> set[str]:
        """The uids of the stopping pods that are not stuck by then, as on a node that is down."""
        deadlines = ((pod.uid, pod.deletion.deadline) for pod in self.stopping() if pod.deletion)
        return {uid for uid, deadline in deadlines if when - deadline < STUCK_AFTER}

    def phases(self, pod: TrackedPod, now: datetime) -> list[ContainerPhase]:
        """Of a stopping pod's running containers. There are none if its start was missed."""
        if not pod.deletion or not (clock := pod.deletion.clock):
            return []
        failed = [n for n in pod.running if self._failures.failed_at(pod.uid, n, clock.deleted)]
        return phases_at(pod.deletion.shutdown, clock, now, pod.running, failed)

    def workloads(self) -> set[WorkloadId]:
        """Those that have a running pod."""
        with self._lock:
            return self._tracker.workloads()

    @property
    def pod_count(self) -> int:
        return len(self._tracker)

    @property
    def began(self) -> bool:
        return self._began.is_set()

    @property
    def out_of_touch(self) -> float | None:
        """For how many seconds the watch on pods has not worked. None while it does."""
        lost_at = self._lost_at
        return None if lost_at is None else time.monotonic() - lost_at

    def _raise_any_crash(self) -> None:
        for task in self._tasks:
            if task.done():
                task.result()

    def _unfollowed(self, uids: set[str]) -> set[str]:
        if not self.began:
            return set()  # Any pod may yet be in the first list.
        with self._lock:
            return {uid for uid in uids if uid not in self._tracker and uid not in self._held}

    def _release(self, now: float) -> list[ShutdownRecord]:
        with self._lock:
            due = [ended for when, ended in self._held.values() if when <= now]
        records = [self._complete(*ended) for ended in due]
        with self._lock:
            for record in records:
                del self._held[record.uid]
        return records

    def _complete(self, record: ShutdownRecord, undelayed: Pod | None) -> ShutdownRecord:
        """With what the pod itself did not show."""
        if undelayed and self._opt_ins.missed(undelayed, record.namespace):
            record = replace(record, not_applied=True)
        if self._sees_events:
            return self._failures.mark(record)
        self._tell_of_events("the cluster has not answered")
        return record

    def _tell_of_opt_ins(self, unread: str, reason: str) -> None:
        notice = f"no-delay and not-applied may be mixed up, as it cannot read {unread}: {reason}"
        self._tell_once(unread, notice)

    def _tell_of_events(self, reason: str) -> None:
        self._tell_once("events", f"cannot watch events, so failed hooks are not shown: {reason}")

    def _tell_once(self, unread: str, notice: str) -> None:
        with self._lock:
            if unread not in self._told:
                self._told.add(unread)
                self._notices.append(notice)

    def _watch_pods(self) -> None:
        for update in self._pods:
            self._observer(update)
            with self._lock:
                try:
                    for ended in self._tracker.update(update):
                        self._held[ended.record.uid] = (time.monotonic() + EVENT_WAIT, ended)
                except InvalidPodError as error:
                    self._notices.append(f"skipped a pod that cannot be read: {error}")
                self._follow_contact(update)

    def _follow_contact(self, update: Update[msgspec.Raw]) -> None:
        if update.kind is UpdateKind.INTERRUPTED and self._lost_at is None:
            self._lost_at = time.monotonic()
            self._notices.append(f"the watch was interrupted, and will resume: {update.error}")
        elif update.kind is UpdateKind.RESUMED:
            self._lost_at = None
            self._notices.append("the watch has resumed")
        elif update.kind is UpdateKind.SYNCED and self.began:
            self._notices.append(
                "listed the pods again, as the cluster's history did not reach back far enough; "
                "a pod that went meanwhile is marked unknown"
            )
        elif update.kind is UpdateKind.SYNCED:
            self._lost_at = None
            self._began.set()

    def _watch_events(self) -> None:
        """Events are optional: while they can't be read, `hook_failed` is None."""
        while not self._closed.is_set():
            try:
                for update in self._events:
                    if update.kind in (UpdateKind.SYNCED, UpdateKind.RESUMED):
                        self._sees_events = True
                    elif update.kind is UpdateKind.INTERRUPTED:
                        self._sees_events = False
                    elif update.item:
                        self._failures.add(update.item)
            except ClusterError as error:
                self._tell_of_events(str(error))
                self._closed.wait(EVENTS_RETRY)
