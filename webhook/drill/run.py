"""A drill from its first request to the removal of what it made."""

import copy
import math
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from threading import Event

from webhook.cluster.client import Cluster, ClusterError
from webhook.cluster.restarting import read_workload, restart
from webhook.drill.baseline import take_baseline
from webhook.drill.canary import Canary, WorstLag
from webhook.drill.eviction import Eviction
from webhook.drill.leases import Leases, find_leftovers
from webhook.drill.lives import Lives
from webhook.drill.observation import Ending, Observation, quiet_time
from webhook.drill.plan import DrillError, DrillInterruptedError, DrillPlan
from webhook.drill.preflight import check_restartable
from webhook.drill.senders import Senders
from webhook.drill.waiting import DrillProgress, DrillStage, Pulse, Waiter
from webhook.termination.monitor import Monitor
from webhook.termination.records import ShutdownRecord

_NEW_POD_TRAFFIC = 2  # beyond the usual quiet, for the proxies to learn of the last new pod


class Drill:
    """`run` raises DrillError, ClusterError or DrillInterruptedError if it ends before a rollout.

    After that point it returns what it saw, however it ends.
    """

    def __init__(
        self, cluster: Cluster, plan: DrillPlan, stop: Event, show: Callable[[DrillProgress], None]
    ) -> None:
        self._cluster, self._plan, self._show = cluster, plan, show
        self._leases = Leases(cluster, plan.namespace)
        self._lives = Lives(plan)
        self._monitor = Monitor(
            cluster,
            None,
            plan.namespace,
            labels=plan.labels,
            observer=lambda update: self._lives.update(update, time.monotonic()),
        )
        self._records: list[ShutdownRecord] = []
        self._senders = Senders(cluster, plan, self._lives.pods)
        self._waiter = Waiter(plan.request, stop, self._report)
        self._canary = Canary(cluster, plan, self._leases)
        self._eviction = Eviction(cluster, plan, self._waiter)

    @property
    def unremoved(self) -> list[str]:
        return self._leases.unremoved

    def run(self) -> Observation:
        plan = self._plan
        if plan.victims:
            self._eviction.await_budget()
        with self._leases, ExitStack() as running:
            running.callback(self._waiter.report, DrillStage.CLEANUP)
            if plan.leftovers:
                self._leases.remove(find_leftovers(self._cluster, plan.namespace))
            if plan.creates_canary:
                self._canary.create()
            if plan.canary:
                self._waiter.for_own_pods(DrillStage.CANARY, self._canary.started)
            self._start_watching(running)
            self._senders.start(running, self._leases, self._waiter)
            take_baseline(plan, self._senders.journals, self._waiter)
            self._check_again()
            self._waiter.go_on()
            seen = self._observe()
            if plan.changes_cluster:
                self._leases.adopt(find_leftovers(self._cluster, plan.namespace))
            if plan.canary and (note := self._canary.dispose(seen.ending)):
                seen.notes.append(note)
        return seen

    def _start_watching(self, running: ExitStack) -> None:
        self._waiter.report(DrillStage.READING)
        running.enter_context(self._monitor)
        self._waiter.checks.append(lambda: self._records.extend(self._monitor.poll(0)))
        if self._plan.request.duration is None:
            deadline = time.monotonic() + self._plan.request.timeout
            if not self._waiter.until(
                DrillStage.EARLIER_PODS, lambda: not self._lives.earlier, deadline
            ):
                raise DrillError(f"pods of an earlier rollout of {self._plan.workload} do not end")

    def _check_again(self) -> None:
        """Things may have changed while the user read the plan."""
        plan = self._plan
        if plan.restarts:
            workload = read_workload(self._cluster, plan.namespace, plan.workload)
            check_restartable(plan.workload, workload)
        elif plan.victims:
            serving = self._serving()
            if len(serving) < plan.replicas or {p.metadata.uid for p in plan.victims} - serving:
                raise DrillError(
                    f"nothing was evicted, as the pods of {plan.workload} have changed"
                )

    def _observe(self) -> Observation:
        journals, error = self._senders.journals, None
        for journal in journals:
            journal.forget_gaps()  # They hid nothing, as no pod was stopping.
        with Pulse() as pulse:
            try:
                ending = Ending.COMPLETE if self._roll() else Ending.TIMED_OUT
                ended = time.monotonic()
                for journal in journals:
                    journal.ends = ended
                self._waiter.until(self._waiter.stage, lambda: self._senders.complete_until > ended)
            except DrillInterruptedError:
                ending, ended = Ending.INTERRUPTED, time.monotonic()
            except (DrillError, ClusterError) as failure:
                ending, ended, error = Ending.BROKEN, time.monotonic(), str(failure)
        notes = list(self._plan.warnings)
        if self._lives.interrupted:
            notes.append("The watch on the pods broke for a while, so some times are late.")
        return Observation(
            began=min(journal.began for journal in journals),
            ended=ended,
            senders=[journal.close() for journal in journals],
            pods=copy.deepcopy(self._lives.pods()),  # The watch goes on.
            spacing=self._plan.spacing,
            ending=ending,
            error=error or self._eviction.refusal,
            records=[r for r in self._records + self._monitor.flush() if r.uid in self._lives],
            suspension=pulse.longest_gap,
            notes=notes,
        )

    def _roll(self) -> bool:
        """Whether it ended in time."""
        request = self._plan.request
        if request.duration is not None:
            end = time.monotonic() + request.duration
            self._waiter.until(DrillStage.USERS_ROLLOUT, lambda: False, end)
            # The user's rollout may go on, so this waits only for the pods that have begun to stop.
            begun = {pod.uid for pod in self._lives.pods() if pod.deleted_by(end)}
            deadline = end + request.timeout
            return self._waiter.until(DrillStage.AFTERMATH, lambda: self._calm(begun), deadline)
        deadline = time.monotonic() + request.timeout
        if not (self._evict(deadline) if request.evict else self._restart(deadline)):
            return False
        if self._plan.canary:
            worst = WorstLag(self._canary.scale, self._lives, self._senders.journals, self._waiter)
            if not worst.provoke(deadline):
                return False
        return self._waiter.until(DrillStage.AFTERMATH, self._calm, deadline)

    def _restart(self, deadline: float) -> bool:
        old = self._lives.pods()
        restart(self._cluster, self._plan.namespace, self._plan.workload)
        return self._waiter.until(
            DrillStage.ROLLOUT,
            lambda: all(pod.ended is not None for pod in old) and self._settled(),
            deadline,
        )

    def _evict(self, deadline: float) -> bool:
        victims = {pod.metadata.uid for pod in self._plan.victims}
        return self._eviction.evict(deadline) and self._waiter.until(
            DrillStage.EVICTION,
            lambda: len(self._serving() - victims) >= self._plan.replicas,
            deadline,
        )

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
        pods = self._lives.pods()
        return {pod.uid for pod in pods if pod.deleted is None and pod.ready_at(math.inf)}

    def _settled(self) -> bool:
        with suppress(ClusterError):  # An API server that restarts must not end the drill.
            return read_workload(self._cluster, self._plan.namespace, self._plan.workload).settled
        return False

    def _report(self, stage: DrillStage, seconds: float) -> None:
        journals = self._senders.journals
        sent, failed = sum(j.sent for j in journals), sum(j.failed for j in journals)
        stopped = sum(pod.ended is not None for pod in self._lives.pods())
        self._show(DrillProgress(stage, seconds, sent, failed, stopped))
