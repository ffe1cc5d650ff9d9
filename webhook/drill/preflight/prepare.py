"""From a request to a plan, by reading alone."""

import secrets
from collections.abc import Iterator
from dataclasses import replace
from http import HTTPStatus

from msgspec import structs

from webhook.cluster import reading
from webhook.cluster.client import Cluster, ClusterError
from webhook.cluster.installation import find_installation
from webhook.cluster.restarting import RESTARTABLE, read_workload, restart
from webhook.cluster.rights import Right, may
from webhook.drill.errors import DrillError
from webhook.drill.plan import CANARY_REPLICAS, DrillPlan, DrillRequest
from webhook.drill.preflight.service import destination, service_url
from webhook.drill.preflight.workload import INSTEAD, check_restartable, outage_warning
from webhook.drill.resources.leases import JOBS, SECRETS, find_leftovers
from webhook.drill.resources.manifests import DRILL_LABEL, needs_secret
from webhook.kube.objects import LivePod
from webhook.kube.owners import WorkloadRef

KEPT_CANARY = "lameduck-canary"


def prepare(cluster: Cluster, request: DrillRequest) -> DrillPlan:
    """Raises DrillError or ClusterError if the drill must not, or could not, run."""
    if request.workload:
        plan = _for_workload(cluster, request, request.workload)
    else:
        plan = _for_canary(cluster, request)
    plan = replace(plan, load=structs.replace(plan.load, workload=plan.workload.name))
    missing = [str(right) for right in _rights(plan) if not may(cluster, plan.namespace, right)]
    if missing:
        raise DrillError(f"in {plan.namespace}, you lack the right to {', '.join(missing)}")
    if plan.restarts and not plan.creates_canary:
        restart(cluster, plan.namespace, plan.workload, dry_run=True)  # A policy may refuse it.
    if plan.from_pod or plan.creates_canary:
        plan = replace(plan, image=request.image or _installed_image(cluster))
    if plan.changes_cluster:
        plan = replace(plan, leftovers=tuple(map(str, find_leftovers(cluster, plan.namespace))))
    return plan


def _for_workload(cluster: Cluster, request: DrillRequest, reference: WorkloadRef) -> DrillPlan:
    restarts, labels, outage = request.duration is None, None, None
    if reference.kind in RESTARTABLE:
        workload = read_workload(cluster, request.namespace, reference)
        labels = ",".join(f"{k}={v}" for k, v in workload.spec.selector.match_labels.items())
        if restarts:
            check_restartable(reference, workload)
            outage = outage_warning(workload)
    elif restarts:
        raise DrillError(f"a drill restarts only a Deployment, StatefulSet or DaemonSet. {INSTEAD}")

    listed = reading.each(cluster, reading.PODS, LivePod, request.namespace, labels=labels)
    pods = [pod for pod in listed if reference.owns(pod) and not pod.metadata.deletion_timestamp]
    if not pods:
        raise DrillError(f"{reference} has no pod in {request.namespace}")
    plan = DrillPlan(
        request, cluster.server, reference, len(pods), labels, request.load, outage=outage
    )
    if not request.service:
        return plan
    url, address, warnings = destination(cluster, request, request.service, pods)
    load = structs.replace(request.load, url=url, address=address)
    return replace(plan, load=load, warnings=warnings)


def _for_canary(cluster: Cluster, request: DrillRequest) -> DrillPlan:
    # Something may stand in front of a canary that is kept, so that one has a fixed name.
    kept = request.keep or bool(request.load.url)
    name = KEPT_CANARY if kept else f"{KEPT_CANARY}-{secrets.token_hex(2)}"
    reference = WorkloadRef("Deployment", name)
    load = request.load
    if not load.url:
        load = structs.replace(load, url=service_url(request, name, "http", 80))
    plan = DrillPlan(
        request, cluster.server, reference, CANARY_REPLICAS, f"{DRILL_LABEL}={name}", load
    )
    try:
        workload = read_workload(cluster, request.namespace, reference)
    except ClusterError as error:
        if error.status != HTTPStatus.NOT_FOUND:
            raise
        return replace(plan, creates_canary=True)
    if workload.metadata.labels.get(DRILL_LABEL) != name:
        raise DrillError(f"{reference} exists in {request.namespace}, and no drill made it")
    if str(reference) in map(str, find_leftovers(cluster, request.namespace)):
        return replace(plan, creates_canary=True)
    return replace(plan, replicas=workload.replicas)


def _rights(plan: DrillPlan) -> Iterator[Right]:
    yield from (Right(verb, reading.PODS) for verb in ("list", "watch"))
    owned = [JOBS] if plan.from_pod else []
    if plan.canary:
        owned += [reading.DEPLOYMENTS, reading.SERVICES]
    elif plan.restarts:
        yield Right("patch", RESTARTABLE[plan.workload.kind], plan.workload.name)
    for resource in owned:
        yield from (Right(verb, resource) for verb in ("create", "get", "patch", "delete"))
    if plan.from_pod:
        yield Right("get", reading.PODS, subresource="log")
        if needs_secret(plan.load):
            yield Right("create", SECRETS)


def _installed_image(cluster: Cluster) -> str:
    try:
        installation = find_installation(cluster)
    except ClusterError as error:
        reason = str(error)
    else:
        if installation and installation.image:
            return installation.image
        reason = (installation and installation.unread) or "it is not installed in this cluster"
    raise DrillError(f"name lameduck's image with --image. The installed one is unknown: {reason}")
