"""From a request to a plan, by reading alone."""

import secrets
from collections.abc import Iterator
from dataclasses import replace
from http import HTTPStatus
from typing import Any

from msgspec import structs

from webhook.cluster import reading
from webhook.cluster.client import Cluster, ClusterError
from webhook.cluster.installation import find_installation
from webhook.cluster.restarting import RESTARTABLE, RollingWorkload, read_workload, restart
from webhook.cluster.rights import Right, may
from webhook.drill.eviction import on_the_fullest_node
from webhook.drill.leases import find_leftovers
from webhook.drill.lives import is_ready
from webhook.drill.manifests import DRILL_LABEL, needs_secret
from webhook.drill.nodes import with_senders
from webhook.drill.plan import CANARY_REPLICAS, DrillError, DrillPlan, DrillRequest
from webhook.drill.service import destination, service_url
from webhook.kube import kinds
from webhook.kube.objects import LivePod
from webhook.kube.owners import WorkloadRef
from webhook.kube.rollouts import leaves_none_ready, operator_of
from webhook.termination import status
from webhook.wording import some

KEPT_CANARY = "lameduck-canary"
INSTEAD = "`--no-restart --for DURATION` measures a rollout that you start"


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
    if plan.from_pod:
        plan = with_senders(cluster, plan)
    if plan.from_pod or plan.creates_canary:
        plan = replace(plan, image=request.image or _installed_image(cluster))
    if plan.changes_cluster:
        plan = replace(plan, leftovers=tuple(map(str, find_leftovers(cluster, plan.namespace))))
    return plan


def _for_workload(cluster: Cluster, request: DrillRequest, reference: WorkloadRef) -> DrillPlan:
    labels = outage = None
    if reference.kind in RESTARTABLE:
        workload = read_workload(cluster, request.namespace, reference)
        labels = ",".join(f"{k}={v}" for k, v in workload.spec.selector.match_labels.items())
        if request.restarts:
            check_restartable(reference, workload)
        if not request.evict and leaves_none_ready(workload.kind, workload.spec, workload.replicas):
            outage = (
                "Its rollout stops every pod at once, so it will be down until a new one is ready."
            )
    elif request.restarts:
        raise DrillError(f"a drill restarts only a Deployment, StatefulSet or DaemonSet. {INSTEAD}")

    listed = reading.each(cluster, kinds.POD, LivePod, request.namespace, labels=labels)
    pods = [pod for pod in listed if reference.owns(pod) and _stays(pod)]
    if not pods:
        raise DrillError(f"{reference} has no pod in {request.namespace}")
    victims = _victims(reference, pods) if request.evict else ()
    if len(victims) == len(pods):
        outage = "It has no pod on another node, so it may be down until a new one is ready."
    url, address, route, warnings = destination(cluster, request, pods)
    load = structs.replace(request.load, url=url, address=address)
    plan = DrillPlan(request, cluster.server, reference, len(pods), labels, load, route)
    return replace(plan, victims=victims, outage=outage, warnings=warnings)


def _stays(pod: LivePod) -> bool:
    return not pod.metadata.deletion_timestamp and not status.finished(pod)


def _victims(reference: WorkloadRef, pods: list[LivePod]) -> tuple[LivePod, ...]:
    if reference.kind == "DaemonSet":
        raise DrillError("a node's drain leaves a DaemonSet's pods alone, and so does --evict")
    if reference.kind in ("Pod", "Job", "CronJob"):
        raise DrillError("--evict takes a workload that replaces its pods, such as deployment/web")
    if unready := [pod.metadata.name for pod in pods if not is_ready(pod)]:
        raise DrillError(f"nothing was evicted, as these pods are not ready: {some(unready)}")
    return on_the_fullest_node(pods)


def _for_canary(cluster: Cluster, request: DrillRequest) -> DrillPlan:
    # Something may stand in front of a canary that is kept, so that one has a fixed name.
    kept = request.keep or bool(request.load.url)
    name = KEPT_CANARY if kept else f"{KEPT_CANARY}-{secrets.token_hex(2)}"
    reference = WorkloadRef("Deployment", name)
    labels = f"{DRILL_LABEL}={name}"
    plan = DrillPlan(request, cluster.server, reference, CANARY_REPLICAS, labels, request.load)
    if plan.from_pod:
        # Only new connections show a node's lag, so they get the whole rate.
        url = service_url(request, name, "http", 80)
        plan = replace(plan, load=structs.replace(plan.load, url=url, keep_alive=False))
        if any(_may_have(cluster, entrance) for entrance in (kinds.INGRESS, kinds.GATEWAY)):
            warning = (
                "The canary measures kube-proxy only, and an Ingress or a Gateway can be slower. "
                "To measure one, put it in front of a canary that you --keep, and give its --url."
            )
            plan = replace(plan, warnings=(warning,))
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


def _may_have(cluster: Cluster, kind: kinds.Kind[Any]) -> bool:
    try:
        return bool(cluster.get(kind.path(), {"limit": 1})["items"])
    except ClusterError as error:
        return error.status != HTTPStatus.NOT_FOUND


def _rights(plan: DrillPlan) -> Iterator[Right]:
    yield from (Right(verb, kinds.POD) for verb in ("list", "watch"))
    owned: list[kinds.Kind[Any]] = [kinds.JOB] if plan.from_pod else []
    if plan.canary:
        owned += [kinds.DEPLOYMENT, kinds.SERVICE]
    elif plan.restarts:
        yield Right("patch", RESTARTABLE[plan.workload.kind], plan.workload.name)
    elif plan.victims:
        yield Right("create", kinds.POD, subresource="eviction")
    for resource in owned:
        yield from (Right(verb, resource) for verb in ("create", "get", "patch", "delete"))
    if plan.from_pod:
        yield Right("get", kinds.POD, subresource="log")
        if needs_secret(plan.load):
            yield Right("create", kinds.SECRET)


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


def check_restartable(reference: WorkloadRef, workload: RollingWorkload) -> None:
    if reason := _not_ours_to_restart(workload):
        raise DrillError(f"{reference} was not restarted, because {reason}. {INSTEAD}")
    if workload.rolling:
        raise DrillError(f"{reference} is in the middle of a rollout. Try again when that is over")
    if not workload.settled:
        raise DrillError(
            f"{reference} was not restarted, because only {workload.available} of its "
            f"{workload.replicas} pods are available"
        )


def _not_ours_to_restart(workload: RollingWorkload) -> str | None:
    # An operator may have to move data or leadership off a pod before that pod can go.
    if owner := operator_of(workload):
        return f"the operator of {owner} owns it"
    if workload.spec.update_strategy.type == "OnDelete":
        return "its update strategy is OnDelete"
    if workload.spec.update_strategy.rolling_update.partition:
        return "its rollouts are partitioned"
    if workload.spec.paused:
        return "it is paused"
    if workload.metadata.deletion_timestamp:
        return "it is being deleted"
    return None
