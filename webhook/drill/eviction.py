"""Stops pods as a node's drain does: all at once, and again while a budget refuses."""

import math
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from webhook.cluster.client import Cluster
from webhook.cluster.restarting import evict
from webhook.drill.plan import DrillError, DrillPlan
from webhook.drill.waiting import DrillStage, Waiter
from webhook.kube.objects import LivePod
from webhook.wording import span

_RETRY = 5  # as kubectl drain


def on_the_fullest_node(pods: list[LivePod]) -> tuple[LivePod, ...]:
    by_node: dict[str, list[LivePod]] = defaultdict(list)
    for pod in pods:
        by_node[pod.spec.node_name].append(pod)
    fullest = max(by_node.values(), key=len)
    return tuple(fullest)


class Eviction:
    def __init__(self, cluster: Cluster, plan: DrillPlan, waiter: Waiter) -> None:
        self._cluster, self._plan, self._waiter = cluster, plan, waiter
        self._left = list(plan.victims)
        self._next_try = -math.inf
        self.refusal: str | None = None  # the latest, while a pod is left

    def await_budget(self) -> None:
        """Before anything is created, so that a budget which allows nothing leaves no trace."""
        timeout = self._plan.request.timeout

        def allowed() -> bool:
            return len(self._refused(dry_run=True)) < len(self._left)

        if not self._waiter.until(DrillStage.BUDGET, allowed, time.monotonic() + timeout):
            raise DrillError(
                f"no eviction was allowed within --timeout {span(timeout)}, so a node's drain "
                f"would hang too. {self.refusal}. Nothing was changed"
            )
        self._next_try = -math.inf

    def evict(self, deadline: float) -> bool:
        """Whether every pod was evicted in time."""

        def all_evicted() -> bool:
            self._left = self._refused(dry_run=False)
            return not self._left

        return self._waiter.until(DrillStage.EVICTION, all_evicted, deadline)

    def _refused(self, dry_run: bool) -> list[LivePod]:
        if time.monotonic() < self._next_try:
            return self._left
        self._next_try = time.monotonic() + _RETRY
        with ThreadPoolExecutor() as threads:
            answers = list(threads.map(partial(evict, self._cluster, dry_run=dry_run), self._left))
        self.refusal = next(filter(None, answers), None)
        return [pod for pod, refusal in zip(self._left, answers, strict=True) if refusal]
