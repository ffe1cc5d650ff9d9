"""Starts those who send a drill's requests, and sees that these succeed before any pod stops.

A sender is this machine, or a pod whose log holds its samples.
"""

import math
import secrets
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from functools import partial
from http import HTTPStatus
from itertools import takewhile

import msgspec

from webhook.background import in_background
from webhook.cluster.client import Cluster, ClusterError
from webhook.drill import manifests
from webhook.drill.journal import Journal
from webhook.drill.leases import LEASE, Leases
from webhook.drill.lives import PodLife
from webhook.drill.load import TIMED_OUT, Sample
from webhook.drill.plan import DrillError, DrillPlan, NotHttpError
from webhook.drill.sending import sending
from webhook.drill.waiting import STARTUP, Stage, Waiter
from webhook.kube import kinds

_BASELINE = 3.0
# How long the first success may take. Routes from a new pod, or to a new Service, come late.
_WARM_UP = 60
_REOPEN = 10  # seconds of silence, after which a log is opened again
_GIVE_UP = 30


class Senders:
    def __init__(self, cluster: Cluster, plan: DrillPlan, leases: Leases, waiter: Waiter) -> None:
        self._cluster, self._plan, self._leases, self._waiter = cluster, plan, leases, waiter
        self._job = f"lameduck-load-{secrets.token_hex(3)}"
        self._closed = threading.Event()
        self._tasks: list[Future[None]] = []
        self.journals: list[Journal] = []

    @property
    def complete_until(self) -> float:
        return min(journal.complete_until for journal in self.journals)

    def start(self, running: ExitStack, pods: Callable[[], list[PodLife]]) -> None:
        """They send until `running` is closed. It returns when each has been heard from."""
        plan = self._plan
        if plan.from_pod:
            running.callback(self._closed.set)
            for pod, node in self._start_pods().items():
                self.journals.append(journal := Journal(node, plan.share, pods, warms_up=True))
                self._tasks.append(in_background(partial(self._follow, pod, journal)))
        else:
            self.journals.append(journal := Journal(None, plan.share, pods, plan.creates_canary))
            self._tasks.append(running.enter_context(sending(plan.load, journal.add)))
        self._waiter.checks.append(self._check)
        stage = Stage.SENDERS if plan.from_pod else Stage.BASELINE
        self._waiter.for_own_pods(stage, lambda: all(each.started for each in self.journals))

    def take_baseline(self) -> None:
        plan = self._plan
        for journal in self.journals:
            self._await_a_success(journal)
        end = time.monotonic() + _BASELINE
        self._waiter.until(
            Stage.BASELINE,
            lambda: self.complete_until >= end or any(each.kept for each in self.journals),
        )
        for journal in self.journals:
            if failures := [sample for sample, _ in journal.kept if sample.fault]:
                raise _refusal(plan, journal, failures, journal.sent.total())
            journal.stall = journal.lost = 0  # They hid nothing, as no pod was stopping.
        if plan.canary and not all(journal.reached for journal in self.journals):
            name = plan.workload.name
            raise DrillError(f"{plan.load.url} answers, but not from the Service {name}")

    def _await_a_success(self, journal: Journal) -> None:
        def refused_by_the_app() -> list[Sample]:
            """The last failures, if they show that the routes are there and the app is at fault."""
            last = list(takewhile(lambda s: s.accepted, reversed(journal.warm_up_failures.copy())))
            lasting = self._plan.direct and last and last[0].sent - last[-1].sent >= _BASELINE
            return last if lasting else []

        self._waiter.until(
            Stage.BASELINE,
            lambda: journal.began < math.inf or refused_by_the_app(),
            time.monotonic() + _WARM_UP,
        )
        if journal.began == math.inf:
            failures = refused_by_the_app() or list(journal.warm_up_failures)
            if self._plan.guessed and all(each.accepted and not each.status for each in failures):
                raise NotHttpError
            raise _refusal(self._plan, journal, failures, len(failures))

    def _start_pods(self) -> dict[str, str]:
        plan, load = self._plan, self._plan.share
        if plan.canary:  # Its Service had no address when the plan was made.
            service = self._cluster.get(kinds.SERVICE.path(plan.namespace, plan.workload.name))
            load = msgspec.structs.replace(load, address=service["spec"]["clusterIP"])
        seconds = (plan.request.duration or 0) + plan.request.timeout + 2 * STARTUP
        manifest = manifests.load_job(plan, self._job, load, seconds, LEASE)
        job = self._leases.create(kinds.JOB, manifest)
        if manifests.needs_secret(load):
            secret = manifests.load_secret(job, load)
            self._cluster.create(kinds.SECRET.path(plan.namespace), secret)
        self._waiter.for_own_pods(Stage.SENDERS, lambda: len(self._running()) >= plan.senders)
        if len(pods := self._running()) < plan.senders:
            raise DrillError("a pod that was to send the requests has gone")
        return pods

    def _running(self) -> dict[str, str]:
        return self._leases.running_pods(self._job, self._plan.senders)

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
            for line in takewhile(lambda _: not self._closed.is_set(), lines):
                with suppress(msgspec.DecodeError):  # such as a warning of Python's
                    journal.add(msgspec.json.decode(line, type=Sample))

    def _check(self) -> None:
        for task in self._tasks:
            if task.done():
                task.result()
        long_ago = time.monotonic() - self._plan.load.max_time - _GIVE_UP
        if any(journal.started and journal.last_heard < long_ago for journal in self.journals):
            raise DrillError(f"a sender has not been heard from for {_GIVE_UP}s")


def _refusal(plan: DrillPlan, journal: Journal, failures: list[Sample], sent: int) -> DrillError:
    [(fault, _)] = Counter(sample.fault for sample in failures).most_common(1)
    commonest = next(sample for sample in failures if sample.fault == fault)
    source = f" from {journal.node}" if journal.node else ""
    return DrillError(
        f"{len(failures)} of {sent} requests{source} to {plan.load.url} failed before any "
        f"rollout ({fault}).{_hint(plan, commonest)} Nothing was restarted or evicted."
    )


def _hint(plan: DrillPlan, sample: Sample) -> str:
    status, place = sample.status or 0, "--path" if plan.from_pod else "--url"
    if str(sample.fault).startswith("certificate refused"):
        return " --cacert names an authority to trust, and --insecure trusts any."
    if sample.fault == TIMED_OUT and plan.from_pod and not sample.accepted:
        return " Does a NetworkPolicy keep the drill's pods out?"
    if sample.cut:
        return " The server closes kept connections unannounced, even outside a rollout."
    if sample.limited:
        return " Lower --rate, or exempt the drill's requests from the limit."
    if HTTPStatus.MULTIPLE_CHOICES <= status < HTTPStatus.BAD_REQUEST:
        return f" A redirect does not show that the app serves, so give {place} a page that does."
    if status == HTTPStatus.NOT_FOUND:
        return f" Give {place} a page that exists."
    return ""
