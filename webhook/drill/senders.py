"""Creates the pod that sends the requests, and reads the samples from its log."""

import secrets
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress

import msgspec

from webhook.background import in_background
from webhook.cluster.client import Cluster, ClusterError
from webhook.drill import manifests
from webhook.drill.journal import Journal
from webhook.drill.leases import LEASE, Leases
from webhook.drill.load import Sample
from webhook.drill.plan import DrillError, DrillPlan, ServiceChoice
from webhook.drill.service import destination
from webhook.drill.starting import running_pods
from webhook.drill.waiting import STARTUP
from webhook.kube import kinds

_SILENCE = 10


def create_load_job(cluster: Cluster, plan: DrillPlan, leases: Leases) -> str:
    """Returns its name."""
    request, load = plan.request, plan.load
    if plan.canary:  # Its Service had no address when the plan was made.
        found = destination(cluster, request, ServiceChoice(plan.workload.name), [])
        load = msgspec.structs.replace(load, address=found.address)
    name = f"lameduck-load-{secrets.token_hex(3)}"
    seconds = (request.duration or request.timeout) + STARTUP
    job = leases.create(kinds.JOB, manifests.load_job(plan, name, load, seconds, LEASE))
    if manifests.needs_secret(load):
        cluster.create(kinds.SECRET.path(plan.namespace), manifests.load_secret(job, load))
    return name


@contextmanager
def following_log(
    cluster: Cluster, namespace: str, job: str, pod: str, journal: Journal
) -> Iterator[Future[None]]:
    closed = threading.Event()

    def read() -> None:
        # Proxies and kubelets cut a long answer, so the log is opened again where it broke off.
        since = int(time.monotonic() - journal.last_heard) + _SILENCE
        query = {"container": manifests.CONTAINER, "follow": "true", "sinceSeconds": str(since)}
        path = f"{kinds.POD.path(namespace, pod)}/log"
        with cluster.stream(path, query, silence=_SILENCE) as lines:
            for line in lines:
                if closed.is_set():
                    return
                with suppress(msgspec.DecodeError):  # such as a warning of Python's
                    journal.add(msgspec.json.decode(line, type=Sample))

    def follow() -> None:
        while not closed.is_set():
            try:
                read()
            except ClusterError as error:
                if not len(journal) and pod in running_pods(cluster, namespace, job):
                    raise DrillError(f"cannot read the log of the pod {pod}: {error}") from error
            with suppress(ClusterError):
                if not closed.wait(0.5) and pod not in running_pods(cluster, namespace, job):
                    raise DrillError(f"the pod {pod}, which sent the requests, has gone")

    try:
        yield in_background(follow)
    finally:
        closed.set()
