"""Follows the workload's pods: when each became ready, was deleted, and ended."""

import math
import threading

import msgspec

from webhook.cluster import reading
from webhook.cluster.watching import Update, UpdateKind
from webhook.drill.observation import PodLife
from webhook.drill.plan import DrillPlan
from webhook.kube.objects import LivePod
from webhook.planner import Config, Namespace, Pod, inspect
from webhook.termination import status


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
        self.synced = False
        self.interrupted = False

    def __contains__(self, uid: str) -> bool:
        return uid in self._lives

    def pods(self) -> list[PodLife]:
        with self._lock:
            return list(self._lives.values())

    def update(self, update: Update[msgspec.Raw], now: float) -> None:
        with self._lock:
            if update.kind is UpdateKind.LISTING:
                self._listed = set()
            elif update.kind is UpdateKind.SYNCED:
                self.synced = True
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
            life.readiness.append((now if self.synced else -math.inf, ready))
        if deleted and life.deleted is None:
            life.deleted, life.evicted = now, status.disruption(live) is not None
        runs = any(c.state.running is not None for c in live.status.container_statuses)
        if (deleted or status.finished(live)) and life.ended is None and not runs:
            life.ended = now

    def _begin(self, live: LivePod, pod: Pod, now: float) -> None:
        # The hooks as they stand decide a pod's delay, whatever config made them.
        shutdown = inspect(pod, Config(), Namespace(self._plan.namespace))
        containers = pod.spec.containers or ()
        self._lives[live.metadata.uid] = PodLife(
            live.metadata.name,
            live.metadata.uid,
            created=now if self.synced else None,
            delay=shutdown.delay,
            max_delay=shutdown.max_delay,
            probed=any(c.readiness_probe or c.startup_probe for c in containers),
        )

    def _gone(self, uid: str, now: float) -> None:
        self.earlier.discard(uid)
        if life := self._lives.get(uid):
            life.deleted = life.deleted or now
            life.ended = life.ended or now
            if life.ready_at(now):
                life.readiness.append((now, False))
