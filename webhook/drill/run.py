"""A drill from its first request to the removal of what it made."""

import math
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from threading import Event
from typing import NamedTuple

from webhook.background import in_background
from webhook.cluster.client import Cluster, ClusterError
from webhook.cluster.restarting import evict, read_workload, restart
from webhook.drill.canary import Canary
from webhook.drill.leases import Leases, find_leftovers
from webhook.drill.lives import Lives
from webhook.drill.observation import Ending, Observation, quiet_time
from webhook.drill.plan import DrillError, DrillInterruptedError, DrillPlan
from webhook.drill.preflight import check_restartable
from webhook.drill.senders import Senders
from webhook.drill.waiting import TICK, Stage, Waiter
from webhook.kube.objects import LivePod
from webhook.termination.monitor import Monitor
from webhook.termination.records import ShutdownRecord
from webhook.wording import span

_NEW_POD_TRAFFIC = 2  # beyond the usual quiet, for the proxies to learn of the last new pod
_EVICT_AGAIN = 5  # as kubectl drain


class Progress(NamedTuple):
    stage: Stage
    sent: int
    failed: int
    stopped: int  # pods


class Drill:
    """`run` raises DrillError, ClusterError or DrillInterruptedError if it ends before a rollout.

    After that point it returns what it saw, however it ends.
    """

    def __init__(
        self, cluster: Cluster, plan: DrillPlan, stop: Event, show: Callable[[Progress], None]
    ) -> None:
        self._cluster, self._plan, self._show = cluster, plan, show
        self.leases = Leases(cluster, plan.namespace)
        self._waiter = Waiter(plan.request, stop, self._report)
        self._senders = Senders(cluster, plan, self.leases, self._waiter)
        self._canary = Canary(cluster, plan, self.leases, self._waiter)
        self._lives = Lives(plan)
        self._monitor = Monitor(
            cluster,
            None,
            plan.namespace,
            labels=plan.labels,
            observer=lambda update: self._lives.update(update, time.monotonic()),
        )
        self._records: list[ShutdownRecord] = []
        self._refusal: str | None = None  # of the latest eviction
        self._suspension = 0.0

    def run(self) -> Observation:
        plan = self._plan
        if plan.victims:
            self._await_budget()
        with self.leases, ExitStack() as running:
            running.callback(self._report, Stage.CLEANUP)
            if plan.leftovers:
                self.leases.remove(find_leftovers(self._cluster, plan.namespace))
            if plan.canary:
                self._canary.start()
            self._start_watching(running)
            self._senders.start(running, self._lives.pods)
            self._senders.take_baseline()
            self._check_again()
            running.callback((over := Event()).set)
            in_background(lambda: self._notice_suspensions(over))
            self._waiter.go_on()
            seen = self._observe()
            if plan.changes_cluster:
                self.leases.adopt(find_leftovers(self._cluster, plan.namespace))
            if plan.canary and (note := self._canary.dispose(seen.ending is Ending.INTERRUPTED)):
                seen.notes.append(note)
        return seen

    def _await_budget(self) -> None:
        """Before anything is created, so that a budget which allows nothing leaves no trace."""
        victims, timeout = self._plan.victims, self._plan.request.timeout

        def allowed() -> bool:
            return len(self._refused(victims, dry_run=True)) < len(victims)

        if not self._waiter.until(Stage.BUDGET, allowed, time.monotonic() + timeout, _EVICT_AGAIN):
            raise DrillError(
                f"no eviction was allowed within --timeout {span(timeout)}, so a node's drain "
                f"would hang too. {self._refusal}. Nothing was changed"
            )

    def _start_watching(self, running: ExitStack) -> None:
        self._report(Stage.READING)
        running.enter_context(self._monitor)
        self._waiter.checks.append(lambda: self._records.extend(self._monitor.poll(0)))
        deadline = time.monotonic() + self._plan.request.timeout
        if self._plan.request.duration is None and not self._waiter.until(
            Stage.EARLIER_PODS, lambda: not self._lives.earlier, deadline
        ):
            raise DrillError(f"pods of an earlier rollout of {self._plan.workload} do not end")

    def _check_again(self) -> None:
        """Things may have changed while the user read the plan."""
        plan, serving = self._plan, self._serving()
        victims = {pod.metadata.uid for pod in plan.victims}
        if plan.request.restarts:
            workload = read_workload(self._cluster, plan.namespace, plan.workload)
            check_restartable(plan.workload, workload)
        elif victims and (len(serving) < plan.replicas or victims - serving):
            raise DrillError(f"nothing was evicted, as the pods of {plan.workload} have changed")

    def _notice_suspensions(self, over: Event) -> None:
        """As by Ctrl-Z or a closed lid. The monotonic clock stands still while a machine sleeps."""
        last = time.time()
        while not over.wait(TICK):
            now = time.time()
            self._suspension, last = max(self._suspension, now - last), now

    def _observe(self) -> Observation:
        journals, error = self._senders.journals, None
        try:
            ending = Ending.COMPLETE if self._roll() else Ending.TIMED_OUT
            ended = time.monotonic()
            for journal in journals:
                journal.ends = ended
            self._waiter.until(Stage.AFTERMATH, lambda: self._senders.complete_until > ended)
        except DrillInterruptedError:
            ending, ended = Ending.INTERRUPTED, time.monotonic()
        except (DrillError, ClusterError) as failure:
            ending, ended, error = Ending.BROKEN, time.monotonic(), str(failure)
        for journal in journals:
            journal.close()
        pods = self._lives.close()
        uids = {pod.uid for pod in pods}
        late = "The watch on the pods broke for a while, so some times are late."
        return Observation(
            began=min(journal.began for journal in journals),
            ended=ended,
            senders=journals,
            pods=pods,
            spacing=self._plan.spacing,
            ending=ending,
            error=error or self._refusal,
            records=[each for each in self._records + self._monitor.flush() if each.uid in uids],
            suspension=self._suspension,
            notes=[*self._plan.warnings, *([late] if self._lives.interrupted else [])],
        )

    def _roll(self) -> bool:
        """Whether it ended in time."""
        request, until = self._plan.request, self._waiter.until
        if request.duration is not None:
            end = time.monotonic() + request.duration
            until(Stage.USERS_ROLLOUT, lambda: False, end)
            # The user's rollout may go on, so this waits only for the pods that have begun to stop.
            begun = {pod.uid for pod in self._lives.pods() if pod.deleted_by(end)}
            return until(Stage.AFTERMATH, lambda: self._calm(begun), end + request.timeout)
        deadline = time.monotonic() + request.timeout
        stopped = self._evict(deadline) if request.evict else self._restart(deadline)
        if stopped and self._plan.canary:
            journals = self._senders.journals
            stopped = self._canary.provoke_worst_lag(self._lives.pods, journals, deadline)
        return stopped and until(Stage.AFTERMATH, self._calm, deadline)

    def _restart(self, deadline: float) -> bool:
        plan, old = self._plan, self._lives.pods()

        def replaced() -> bool:
            with suppress(ClusterError):  # An API server that restarts must not end the drill.
                if all(pod.ended for pod in old):
                    return read_workload(self._cluster, plan.namespace, plan.workload).settled
            return False

        restart(self._cluster, plan.namespace, plan.workload)
        return self._waiter.until(Stage.ROLLOUT, replaced, deadline)

    def _evict(self, deadline: float) -> bool:
        """As a node's drain does: all at once, and again while a budget refuses."""
        left, until = list(self._plan.victims), self._waiter.until
        victims = {pod.metadata.uid for pod in left}

        def all_evicted() -> bool:
            left[:] = self._refused(left, dry_run=False)
            return not left

        return until(Stage.EVICTION, all_evicted, deadline, _EVICT_AGAIN) and until(
            Stage.EVICTION, lambda: len(self._serving() - victims) >= self._plan.replicas, deadline
        )

    def _refused(self, pods: Sequence[LivePod], dry_run: bool) -> list[LivePod]:
        with ThreadPoolExecutor() as threads:
            answers = list(threads.map(partial(evict, self._cluster, dry_run=dry_run), pods))
        self._refusal = next(filter(None, answers), None)
        return [pod for pod, refusal in zip(pods, answers, strict=True) if refusal]

    def _calm(self, only: set[str] | None = None) -> bool:
        """Whether nothing has stopped, started or failed for long enough. `only` holds uids."""
        pods = [pod for pod in self._lives.pods() if only is None or pod.uid in only]
        stopping = {pod.uid for pod in self._monitor.stopping()}  # Its sidecars may still run.
        if any(pod.uid in stopping or (pod.deleted and not pod.ended) for pod in pods):
            return False
        events = [
            *(pod.ended for pod in pods if pod.ended is not None),
            *(pod.first_ready + _NEW_POD_TRAFFIC for pod in pods if pod.first_ready is not None),
            *(journal.last_failure for journal in self._senders.journals if only is None),
        ]
        last = max(events, default=-math.inf)
        return self._senders.complete_until >= last + quiet_time(self._plan.spacing)

    def _serving(self) -> set[str]:
        """The uids of the pods that are ready, and not deleted."""
        return {pod.uid for pod in self._lives.pods() if not pod.deleted and pod.ready_at(math.inf)}

    def _report(self, stage: Stage) -> None:
        sent = sum(journal.sent.total() for journal in self._senders.journals)
        failed = sum(journal.failed.total() for journal in self._senders.journals)
        self._show(Progress(stage, sent, failed, sum(bool(p.ended) for p in self._lives.pods())))
