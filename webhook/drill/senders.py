"""Those who send a drill's requests: this machine, or pods whose logs hold the samples."""

import secrets
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from functools import partial

import msgspec

from webhook.background import in_background
from webhook.cluster.client import Cluster, ClusterError
from webhook.drill import manifests
from webhook.drill.journal import Journal
from webhook.drill.leases import LEASE, Leases
from webhook.drill.load import Sample
from webhook.drill.observation import PodLife
from webhook.drill.plan import DrillError, DrillPlan
from webhook.drill.sending import sending
from webhook.drill.service import cluster_ip
from webhook.drill.starting import running_pods
from webhook.drill.waiting import STARTUP, DrillStage, Waiter
from webhook.kube import kinds

_REOPEN = 10  # seconds of silence, after which a log is opened again
_GIVE_UP = 30


class Senders:
    def __init__(
        self, cluster: Cluster, plan: DrillPlan, pods: Callable[[], list[PodLife]]
    ) -> None:
        self._cluster, self._plan, self._pods = cluster, plan, pods
        self._job = f"lameduck-load-{secrets.token_hex(3)}"
        self._closed = threading.Event()
        self._tasks: list[Future[None]] = []
        self.journals: list[Journal] = []

    @property
    def complete_until(self) -> float:
        return min(journal.complete_until for journal in self.journals)

    def start(self, running: ExitStack, leases: Leases, waiter: Waiter) -> None:
        """They send until `running` is closed. It returns when each has been heard from."""
        if self._plan.from_pod:
            running.callback(self._closed.set)
            self._start_pods(leases, waiter)
        else:
            load = sending(self._plan.load, self._new_journal(None).add)
            self._tasks.append(running.enter_context(load))
        waiter.checks.append(self._check)
        stage = DrillStage.SENDERS if self._plan.from_pod else DrillStage.BASELINE
        waiter.for_own_pods(stage, lambda: all(journal.started for journal in self.journals))

    def _new_journal(self, node: str | None) -> Journal:
        warms_up = self._plan.from_pod or self._plan.creates_canary
        self.journals.append(Journal(node, self._plan.share, self._pods, warms_up))
        return self.journals[-1]

    def _start_pods(self, leases: Leases, waiter: Waiter) -> None:
        plan, load = self._plan, self._plan.share
        if plan.canary:  # Its Service had no address when the plan was made.
            address = cluster_ip(self._cluster, plan.namespace, plan.workload.name)
            load = msgspec.structs.replace(load, address=address)
        seconds = (plan.request.duration or 0) + plan.request.timeout + 2 * STARTUP
        job = leases.create(kinds.JOB, manifests.load_job(plan, self._job, load, seconds, LEASE))
        if manifests.needs_secret(load):
            self._cluster.create(
                kinds.SECRET.path(plan.namespace), manifests.load_secret(job, load)
            )
        waiter.for_own_pods(DrillStage.SENDERS, lambda: len(self._running()) >= plan.senders)
        pods = self._running()
        if len(pods) < plan.senders:
            raise DrillError("a pod that was to send the requests has gone")
        for pod, node in pods.items():
            self._tasks.append(in_background(partial(self._follow, pod, self._new_journal(node))))

    def _running(self) -> dict[str, str]:
        return running_pods(self._cluster, self._plan.namespace, self._job, self._plan.senders)

    def _follow(self, pod: str, journal: Journal) -> None:
        while not self._closed.is_set():
            try:
                self._read_log(pod, journal)
            except ClusterError as error:
                if error.status and not journal.started and pod in self._running():
                    raise DrillError(f"cannot read the log of the pod {pod}: {error}") from error
            with suppress(ClusterError):
                if not self._closed.wait(0.5) and pod not in self._running():
                    raise DrillError(f"the pod {pod}, which sent requests, has gone")

    def _read_log(self, pod: str, journal: Journal) -> None:
        # Proxies and kubelets cut a long answer, so the log is opened again where it broke off.
        since = int(time.monotonic() - journal.last_heard) + _REOPEN
        query = {"container": manifests.CONTAINER, "follow": "true", "sinceSeconds": str(since)}
        path = f"{kinds.POD.path(self._plan.namespace, pod)}/log"
        with self._cluster.stream(path, query, silence=_REOPEN) as lines:
            for line in lines:
                if self._closed.is_set():
                    return
                with suppress(msgspec.DecodeError):  # such as a warning of Python's
                    journal.add(msgspec.json.decode(line, type=Sample))

    def _check(self) -> None:
        for task in self._tasks:
            if task.done():
                task.result()
        long_ago = time.monotonic() - self._plan.load.max_time - _GIVE_UP
        if any(journal.started and journal.last_heard < long_ago for journal in self.journals):
            raise DrillError(f"a sender has not been heard from for {_GIVE_UP}s")
