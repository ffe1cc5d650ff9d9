"""Watches pods and their failed hooks in two threads, and hands out the records."""

import threading
import time
from collections import deque
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from enum import Enum, auto
from typing import NamedTuple, Self

import msgspec
from msgspec.structs import replace

from webhook.cluster.client import Cluster, ClusterError
from webhook.cluster.watching import Update, UpdateKind, Watch
from webhook.kube import kinds
from webhook.kube.objects import Event
from webhook.kube.owners import WorkloadId
from webhook.planner import Config, InvalidPodError
from webhook.termination.phases import ContainerPhase, phases_at
from webhook.termination.records import ShutdownRecord
from webhook.termination.status import FAILED_HOOK, is_failed_hook
from webhook.termination.tracker import Recent, TrackedPod, Tracker

_REMEMBERED_EVENTS = 2048
_WITHOUT_A_START = timedelta(minutes=5)  # how far back to look when no deletion was seen
# A hook that dies with its container is reported at about the same moment as the pod's end.
EVENT_WAIT = 1.0
EVENTS_RETRY = 60.0


class HookFailures:
    def __init__(self) -> None:
        self._latest = Recent[tuple[str, str], Event](_REMEMBERED_EVENTS)

    def add(self, event: Event) -> None:
        key = (event.involved_object.uid, event.involved_object.container)
        known = self._latest.get(key)
        # A list gives events in no order of time.
        if not known or not known.last_timestamp or is_failed_hook(event, known.last_timestamp):
            self._latest[key] = Event(event.reason, last_timestamp=event.last_timestamp)

    def failed(self, uid: str, container: str, deleted_at: datetime | None) -> bool:
        event = self._latest.get((uid, container))
        began = deleted_at or datetime.now(UTC) - _WITHOUT_A_START
        return event is not None and is_failed_hook(event, began)

    def mark(self, record: ShutdownRecord) -> ShutdownRecord:
        """The record with `hook_failed` filled in."""
        containers = tuple(
            replace(c, hook_failed=self.failed(record.uid, c.name, record.deleted_at))
            for c in record.containers
        )
        return replace(record, containers=containers)


class NoticeKind(Enum):
    CONTACT_LOST = auto()
    CONTACT_BACK = auto()
    LISTED_AGAIN = auto()
    NO_EVENTS = auto()
    UNREADABLE_POD = auto()


class Notice(NamedTuple):
    """Something that happened to the watch itself."""

    kind: NoticeKind
    detail: str = ""


class Monitor:
    """Entering it waits for the first list of pods, and raises ClusterError if that fails."""

    def __init__(
        self,
        cluster: Cluster,
        config: Config,
        namespace: str | None,
        *,
        labels: str | None = None,
        observer: Callable[[Update[msgspec.Raw]], None] = lambda _: None,
    ) -> None:
        """`observer` gets each update of the watch on pods, in that watch's thread."""
        self._observer = observer
        self._pods = Watch(cluster, kinds.POD, msgspec.Raw, namespace, labels=labels)
        failed_hooks = f"reason={FAILED_HOOK}"
        self._events = Watch(cluster, kinds.EVENT, Event, namespace, fields=failed_hooks)
        self._began, self._closed = threading.Event(), threading.Event()
        self._crash: Exception | None = None
        self._lost_at: float | None = None
        self._sees_events = False

        self._lock = threading.Lock()  # guards all that follows
        self._tracker = Tracker(config, by_labels=bool(labels))
        self._failures = HookFailures()
        self._held: deque[tuple[float, ShutdownRecord]] = deque()
        self._notices: deque[Notice] = deque(maxlen=100)
        self._told_of_events = False

    def __enter__(self) -> Self:
        self._start(self._watch_pods)
        self._start(self._watch_events)
        try:
            self._began.wait()
            if self._crash:
                raise self._crash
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
        if self._crash:
            raise self._crash
        return self._release(time.monotonic() - EVENT_WAIT)

    def flush(self) -> list[ShutdownRecord]:
        """The records that are left, without waiting for their pods' last events."""
        return self._release(time.monotonic())

    def notices(self) -> list[Notice]:
        """Those since the last call."""
        with self._lock:
            notices = list(self._notices)
            self._notices.clear()
        return notices

    def stopping(self) -> list[TrackedPod]:
        with self._lock:
            return self._tracker.stopping()

    def phases(self, pod: TrackedPod, now: datetime) -> list[ContainerPhase]:
        """Of a stopping pod's running containers. There are none if its start was missed."""
        if not pod.deletion or not (clock := pod.deletion.clock):
            return []
        with self._lock:
            failed = [n for n in pod.running if self._failures.failed(pod.uid, n, clock.deleted)]
        shutdown = pod.deletion.shutdown
        return phases_at(shutdown, clock.granted, clock.elapsed(now), pod.running, failed)

    def workloads(self) -> set[WorkloadId]:
        """Those that have a running pod."""
        with self._lock:
            return self._tracker.workloads()

    @property
    def pod_count(self) -> int:
        return len(self._tracker)

    @property
    def out_of_touch(self) -> float | None:
        """For how many seconds the watch on pods has been failing. None while it works."""
        lost_at = self._lost_at
        return None if lost_at is None else time.monotonic() - lost_at

    def _release(self, ended_by: float) -> list[ShutdownRecord]:
        records = []
        with self._lock:
            while self._held and self._held[0][0] <= ended_by:
                _, record = self._held.popleft()
                if self._sees_events:
                    record = self._failures.mark(record)
                else:
                    self._tell_of_events("the cluster has not answered")
                records.append(record)
        return records

    def _tell_of_events(self, reason: str) -> None:
        if not self._told_of_events:
            self._told_of_events = True
            self._notices.append(Notice(NoticeKind.NO_EVENTS, reason))

    def _start(self, work: Callable[[], None]) -> None:
        def run() -> None:
            try:
                work()
            except Exception as error:  # The caller's thread raises it.
                self._crash = error
                self._began.set()

        # A daemon, so that a call to a dead address cannot hold up the exit.
        threading.Thread(target=run, daemon=True).start()

    def _watch_pods(self) -> None:
        for update in self._pods:
            self._observer(update)
            with self._lock:
                try:
                    records = self._tracker.update(update)
                except InvalidPodError as error:
                    self._notices.append(Notice(NoticeKind.UNREADABLE_POD, str(error)))
                else:
                    self._held.extend((time.monotonic(), record) for record in records)
                self._follow_contact(update)

    def _follow_contact(self, update: Update[msgspec.Raw]) -> None:
        if update.kind is UpdateKind.INTERRUPTED and self._lost_at is None:
            self._lost_at = time.monotonic()
            self._notices.append(Notice(NoticeKind.CONTACT_LOST, str(update.error)))
        elif update.kind is UpdateKind.RESUMED:
            self._lost_at = None
            self._notices.append(Notice(NoticeKind.CONTACT_BACK))
        elif update.kind is UpdateKind.SYNCED:
            if self._began.is_set():
                self._notices.append(Notice(NoticeKind.LISTED_AGAIN))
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
                        with self._lock:
                            self._failures.add(update.item)
            except ClusterError as error:
                with self._lock:
                    self._tell_of_events(str(error))
                self._closed.wait(EVENTS_RETRY)
