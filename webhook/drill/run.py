"""A drill from its first request to the removal of what it made."""

import copy
import math
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from threading import Event

from webhook.cluster.client import Cluster, ClusterError
from webhook.cluster.restarting import read_workload, restart
from webhook.drill import baseline
from webhook.drill.canary import Canary, WorstLag
from webhook.drill.journal import Journal
from webhook.drill.leases import Leases, find_leftovers
from webhook.drill.lives import Lives
from webhook.drill.observation import Ending, Observation, quiet_time
from webhook.drill.plan import DrillError, DrillInterruptedError, DrillPlan
from webhook.drill.preflight import check_restartable
from webhook.drill.senders import create_load_job, following_log
from webhook.drill.sending import sending
from webhook.drill.starting import running_pods
from webhook.drill.waiting import DrillProgress, DrillStage, Waiter
from webhook.planner import Config
from webhook.termination.monitor import Monitor
from webhook.termination.records import ShutdownRecord

_NEW_POD_TRAFFIC = 2  # beyond the usual quiet, for the proxies to learn of the last new pod


@dataclass(frozen=True)
class DrillResult:
    observation: Observation
    records: list[ShutdownRecord]
    notes: list[str]


class Drill:
    """`run` raises DrillError, ClusterError or DrillInterruptedError if it ends before a rollout.

    After that point it returns what it saw, however it ends.
    """

    def __init__(
        self,
        cluster: Cluster,
        plan: DrillPlan,
        stop: Event,
        show: Callable[[DrillProgress], None],
    ) -> None:
        self._cluster, self._plan = cluster, plan
        self._leases = Leases(cluster, plan.namespace)
        self._lives = Lives(plan)
        self._monitor = Monitor(
            cluster,
            Config(),
            plan.namespace,
            labels=plan.labels,
            observer=lambda update: self._lives.update(update, time.monotonic()),
        )
        self._records: list[ShutdownRecord] = []
        self._journal = Journal(plan.load.max_time)
        self._waiter = Waiter(plan, self._journal, self._lives, stop, show)
        self._canary = Canary(cluster, plan, self._leases)
        self._notes = list(plan.warnings)

    @property
    def unremoved(self) -> list[str]:
        return self._leases.unremoved

    def run(self) -> DrillResult:
        plan = self._plan
        with self._leases, ExitStack() as running:
            running.callback(self._waiter.report, DrillStage.CLEANUP)
            if plan.leftovers:
                self._leases.remove(find_leftovers(self._cluster, plan.namespace))
            if plan.creates_canary:
                self._canary.create()
            if plan.canary:
                self._waiter.for_own_pods(DrillStage.CANARY, self._canary.started)
            self._start_watching(running)
            self._start_load(running)
            began = self._take_baseline()
            if plan.restarts:
                # Things may have changed while the user read the plan.
                workload = read_workload(self._cluster, plan.namespace, plan.workload)
                check_restartable(plan.workload, workload)
            seen = self._observe(began)
            records = [r for r in self._records + self._monitor.flush() if r.uid in self._lives]
            self._dispose(seen.ending)
        return DrillResult(seen, records, self._notes)

    def _start_watching(self, running: ExitStack) -> None:
        self._waiter.report(DrillStage.READING)
        running.enter_context(self._monitor)
        self._waiter.checks.append(lambda: self._records.extend(self._monitor.poll(0)))
        if self._plan.restarts:
            deadline = time.monotonic() + self._plan.request.timeout
            if not self._waiter.until(
                DrillStage.EARLIER_PODS, lambda: not self._lives.earlier, deadline
            ):
                raise DrillError(f"pods of an earlier rollout of {self._plan.workload} do not end")

    def _start_load(self, running: ExitStack) -> None:
        cluster, plan, waiter = self._cluster, self._plan, self._waiter
        if not plan.from_pod:
            waiter.tasks.append(running.enter_context(sending(plan.load, self._journal.add)))
            return
        job = create_load_job(cluster, plan, self._leases)
        waiter.for_own_pods(
            DrillStage.LOAD_POD, lambda: bool(running_pods(cluster, plan.namespace, job))
        )
        for pod in running_pods(cluster, plan.namespace, job):
            log = following_log(cluster, plan.namespace, job, pod, self._journal)
            waiter.tasks.append(running.enter_context(log))
        waiter.for_own_pods(DrillStage.LOAD_POD, lambda: len(self._journal) > 0)

    def _take_baseline(self) -> float:
        """Returns the time from which requests count."""
        plan, journal = self._plan, self._journal
        patience = baseline.warm_up(plan)
        start = -math.inf
        if patience:
            deadline = time.monotonic() + patience
            if self._waiter.until(
                DrillStage.BASELINE, lambda: len(journal) > journal.failed, deadline
            ):
                start = min(s.ended for s in journal.between(start, math.inf) if not s.fault)
        end = time.monotonic() + baseline.BASELINE

        def all_well() -> bool:
            over = journal.complete_until >= end
            baseline.check_succeeded(plan, journal.between(start, math.inf))
            return over

        self._waiter.until(DrillStage.BASELINE, all_well)
        samples = journal.between(start, end)
        if plan.canary:
            baseline.check_reaches_canary(plan, samples)
        self._notes += baseline.baseline_notes(samples)
        self._waiter.uncounted = journal.failed
        return samples[0].sent

    def _observe(self, began: float) -> Observation:
        journal, plan, failure = self._journal, self._plan, None
        try:
            ending = Ending.COMPLETE if self._roll() else Ending.TIMED_OUT
            ended = time.monotonic()
            self._waiter.until(self._waiter.stage, lambda: journal.complete_until >= ended)
        except DrillInterruptedError:
            ending, ended = Ending.INTERRUPTED, time.monotonic()
        except (DrillError, ClusterError) as error:
            ending, ended = Ending.BROKEN, time.monotonic()
            failure = str(error)
        if self._lives.interrupted:
            self._notes.append("The watch on the pods broke for a while, so some times are late.")
        samples = journal.between(began, ended)
        lost = samples[-1].number - samples[0].number + 1 - len(samples)
        if lost and ending is Ending.COMPLETE:
            self._notes.append(f"{lost} requests are missing from the load pod's log.")
        pods = copy.deepcopy(self._lives.pods())  # The watch goes on.
        return Observation(began, ended, samples, pods, plan.load.connection_rate, ending, failure)

    def _roll(self) -> bool:
        """Whether it ended in time."""
        plan, request = self._plan, self._plan.request
        if request.duration is not None:
            self._waiter.until(
                DrillStage.USERS_ROLLOUT, lambda: False, time.monotonic() + request.duration
            )
            return True
        deadline = time.monotonic() + request.timeout
        if not self._restart(deadline):
            return False
        if plan.canary:
            worst_lag = WorstLag(self._canary.scale, self._lives, self._journal, self._waiter)
            if not worst_lag.provoke(deadline):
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

    def _calm(self) -> bool:
        """Whether nothing has stopped, started or failed for long enough."""
        pods = self._lives.pods()
        if {pod.name for pod in pods} & {pod.name for pod in self._monitor.stopping()}:
            return False
        events = [
            self._journal.last_failure,
            *(pod.ended for pod in pods if pod.ended is not None),
            *(pod.first_ready + _NEW_POD_TRAFFIC for pod in pods if pod.first_ready is not None),
        ]
        quiet = quiet_time(self._plan.replicas / self._plan.load.connection_rate)
        return self._journal.complete_until >= max(events) + quiet

    def _dispose(self, ending: Ending) -> None:
        plan = self._plan
        if plan.changes_cluster:
            self._leases.adopt(find_leftovers(self._cluster, plan.namespace))
        if plan.canary and (note := self._canary.dispose(ending)):
            self._notes.append(note)

    def _settled(self) -> bool:
        with suppress(ClusterError):  # An API server that restarts must not end the drill.
            return read_workload(self._cluster, self._plan.namespace, self._plan.workload).settled
        return False
