"""Follows the workload's pods: when each became ready, was deleted, and ended."""

import math
import threading
from dataclasses import dataclass, field

import msgspec

from webhook.cluster import reading
from webhook.cluster.watching import Update, UpdateKind
from webhook.drill.plan import DrillPlan
from webhook.kube.objects import LivePod
from webhook.planner import PREFIX, Config, Namespace, Pod, inspect
from webhook.termination import status

# The kubelet reports a container's end up to this long after it.
REPORTING_LAG = 2.5


@dataclass(eq=False)  # A StatefulSet gives a new pod the name of the old one.
class PodLife:
    name: str
    uid: str = ""
    created: float | None = None  # None for a pod that was there before the drill
    delay: int = 0
    probed: bool = True  # it has a readiness probe
    readiness: list[tuple[float, bool]] = field(default_factory=list)  # each change
    deleted: float | None = None
    ended: float | None = None  # its last regular container
    max_delay: int = 0
    evicted: bool = False
    lacks_max_delay: bool = False  # although it asks for one

    @property
    def first_ready(self) -> float | None:
        return next((time for time, ready in self.readiness if ready), None)

    @property
    def may_stop(self) -> float:
        """The earliest time at which it can have stopped serving."""
        deleted = math.inf if self.deleted is None else self.deleted
        if self.ended is None:
            return deleted + self.delay
        return min(deleted + self.delay, max(self.ended - REPORTING_LAG, min(deleted, self.ended)))

    @property
    def ended_early(self) -> bool:
        """Before its delay was over."""
        if self.deleted is None or self.ended is None:
            return False
        return bool(self.delay) and self.ended < self.deleted + self.delay

    def ready_at(self, time: float) -> bool:
        return next((ready for since, ready in reversed(self.readiness) if since <= time), False)

    def deleted_by(self, time: float) -> bool:
        return self.deleted is not None and self.deleted <= time


def is_ready(pod: LivePod) -> bool:
    return any(c.type == "Ready" and c.status == "True" for c in pod.status.conditions)


class Lives:
    """Takes the updates of a watch. A pod that was deleted before the first list has no life."""

    def __init__(self, plan: DrillPlan) -> None:
        self._plan = plan
        self._lock = threading.Lock()
        self._lives: dict[str, PodLife] = {}  # by uid
        self._listed: set[str] = set()
        self.earlier: set[str] = set()  # pods of an earlier rollout that are still there
        self._synced = self._closed = self.interrupted = False

    def pods(self) -> list[PodLife]:
        with self._lock:
            return list(self._lives.values())

    def close(self) -> list[PodLife]:
        """The lives as they now stay."""
        self._closed = True
        return self.pods()

    def update(self, update: Update[msgspec.Raw], now: float) -> None:
        with self._lock:
            if self._closed:
                return
            if update.kind is UpdateKind.LISTING:
                self._listed = set()
            elif update.kind is UpdateKind.SYNCED:
                self._synced = True
                for uid in (self._lives.keys() | self.earlier) - self._listed:
                    self._gone(uid, now)
            elif update.kind is UpdateKind.INTERRUPTED:
                self.interrupted = True
            elif update.item is not None:
                live = reading.decode(update.item, LivePod)
                self._listed.add(live.metadata.uid)
                self._observe(live, update.item, now)
                if update.kind is UpdateKind.DELETED:
                    self._gone(live.metadata.uid, now)

    def _observe(self, live: LivePod, raw: msgspec.Raw, now: float) -> None:
        uid, deleted = live.metadata.uid, live.metadata.deletion_timestamp
        if uid not in self._lives:
            if not self._plan.workload.owns(live) or status.finished(live):
                return
            if deleted:
                self.earlier.add(uid)
                return
            self._begin(live, reading.decode(raw, Pod), now)
        life = self._lives[uid]
        ready = is_ready(live)
        if ready != life.ready_at(now):
            life.readiness.append((now if self._synced else -math.inf, ready))
        if deleted and life.deleted is None:
            life.deleted, life.evicted = now, status.disruption(live) is not None
        runs = any(c.state.running is not None for c in live.status.container_statuses)
        if (deleted or status.finished(live)) and life.ended is None and not runs:
            life.ended = now

    def _begin(self, live: LivePod, pod: Pod, now: float) -> None:
        # The hooks as they stand decide a pod's delay, whatever config made them.
        shutdown = inspect(pod, Config(), Namespace(self._plan.namespace))
        containers = pod.spec.containers or ()
        asks = f"{PREFIX}max-delay" in live.metadata.annotations
        self._lives[live.metadata.uid] = PodLife(
            live.metadata.name,
            live.metadata.uid,
            created=now if self._synced else None,
            delay=shutdown.delay,
            max_delay=shutdown.max_delay,
            probed=any(c.readiness_probe or c.startup_probe for c in containers),
            lacks_max_delay=asks and not shutdown.max_delay,
        )

    def _gone(self, uid: str, now: float) -> None:
        self.earlier.discard(uid)
        if life := self._lives.get(uid):
            life.deleted = life.deleted or now
            life.ended = life.ended or now
            if life.ready_at(now):
                life.readiness.append((now, False))
