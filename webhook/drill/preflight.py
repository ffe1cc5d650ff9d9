"""From a request to a plan, by reading alone."""

import secrets
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from http import HTTPStatus
from typing import Any

from webhook.cluster import reading
from webhook.cluster.client import Cluster, ClusterError
from webhook.cluster.installation import find_installation
from webhook.cluster.restarting import RESTARTABLE, RollingWorkload, read_workload, restart
from webhook.cluster.rights import Right, may
from webhook.drill.leases import find_leftovers
from webhook.drill.lives import is_ready
from webhook.drill.load import LEAST_RATE, MOST_RATE
from webhook.drill.manifests import DRILL_LABEL, LINUX, needs_secret
from webhook.drill.plan import CANARY_REPLICAS, DrillError, DrillPlan, DrillRequest
from webhook.drill.service import service_url, with_destination
from webhook.kube import kinds
from webhook.kube.objects import LivePod, Node, Partial
from webhook.kube.owners import WorkloadRef
from webhook.kube.rollouts import leaves_none_ready, operator_of
from webhook.termination import status
from webhook.wording import some

_SENDERS = 3
_KEPT_CANARY = "lameduck-canary"
_INSTEAD = "`--no-restart --for DURATION` measures a rollout that you start"


class _NodeSpec(Partial, frozen=True):
    taints: tuple[dict[str, str], ...] = ()  # A cordon is one too.


class _Node(Node, frozen=True):
    spec: _NodeSpec = _NodeSpec()


def prepare(cluster: Cluster, request: DrillRequest) -> DrillPlan:
    """Raises DrillError or ClusterError if the drill must not, or could not, run."""
    if request.workload:
        plan = _for_workload(cluster, request, request.workload)
    else:
        plan = _for_canary(cluster, request)
    plan = plan.with_load(workload=plan.workload.name)
    missing = [str(right) for right in _rights(plan) if not may(cluster, plan.namespace, right)]
    if missing:
        raise DrillError(f"in {plan.namespace}, you lack the right to {', '.join(missing)}")
    if request.restarts and not plan.creates_canary:
        restart(cluster, plan.namespace, plan.workload, dry_run=True)  # A policy may refuse it.
    if plan.from_pod:
        plan = _with_senders(cluster, plan)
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
        raise DrillError(
            f"a drill restarts only a Deployment, StatefulSet or DaemonSet. {_INSTEAD}"
        )

    listed = reading.each(cluster, kinds.POD, LivePod, request.namespace, labels=labels)
    staying = (p for p in listed if not p.metadata.deletion_timestamp and not status.finished(p))
    pods = list(filter(reference.owns, staying))
    if not pods:
        raise DrillError(f"{reference} has no pod in {request.namespace}")
    victims = _victims(reference, pods) if request.evict else ()
    if len(victims) == len(pods):
        outage = "It has no pod on another node, so it may be down until a new one is ready."
    plan = DrillPlan(request, cluster.server, reference, len(pods), labels, request.load)
    return with_destination(cluster, replace(plan, victims=victims, outage=outage), pods)


def _victims(reference: WorkloadRef, pods: list[LivePod]) -> tuple[LivePod, ...]:
    if reference.kind == "DaemonSet":
        raise DrillError("a node's drain leaves a DaemonSet's pods alone, and so does --evict")
    if reference.kind in ("Pod", "Job", "CronJob"):
        raise DrillError("--evict takes a workload that replaces its pods, such as deployment/web")
    if unready := [pod.metadata.name for pod in pods if not is_ready(pod)]:
        raise DrillError(f"nothing was evicted, as these pods are not ready: {some(unready)}")
    [(fullest, _)] = Counter(pod.spec.node_name for pod in pods).most_common(1)
    return tuple(pod for pod in pods if pod.spec.node_name == fullest)


def _for_canary(cluster: Cluster, request: DrillRequest) -> DrillPlan:
    # Something may stand in front of a canary that is kept, so that one has a fixed name.
    kept = request.keep or bool(request.load.url)
    name = _KEPT_CANARY if kept else f"{_KEPT_CANARY}-{secrets.token_hex(2)}"
    reference = WorkloadRef("Deployment", name)
    labels = f"{DRILL_LABEL}={name}"
    plan = DrillPlan(request, cluster.server, reference, CANARY_REPLICAS, labels, request.load)
    if plan.from_pod:
        # Only new connections show a node's lag, so they get the whole rate.
        plan = plan.with_load(url=service_url(request, name, "http", 80), keep_alive=False)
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


def _with_senders(cluster: Cluster, plan: DrillPlan) -> DrillPlan:
    asked, affordable = plan.request.senders or _SENDERS, int(plan.load.rate // LEAST_RATE)
    try:
        nodes = [node for node in reading.each(cluster, kinds.NODE, _Node) if not node.unready]
    except ClusterError as error:
        if asked == "all" or error.status != HTTPStatus.FORBIDDEN:
            raise
        return replace(plan, senders=min(asked, affordable))  # Some may share a node.
    linux = [node for node in nodes if LINUX.items() <= node.metadata.labels.items()]
    if asked != "all":
        open_ = sum(all(t["effect"] == "PreferNoSchedule" for t in n.spec.taints) for n in linux)
        count = min(asked, affordable, open_)
    elif (count := len(linux)) > affordable:
        needed = count * LEAST_RATE
        cure = f"--rate {needed} or more" if needed <= MOST_RATE else "more than the highest --rate"
        raise DrillError(f"a sender on each of {count} nodes takes {cure}")
    names = tuple(node.metadata.name for node in linux)
    return replace(plan, senders=max(1, count), nodes=names, node_count=len(nodes))


def _rights(plan: DrillPlan) -> Iterator[Right]:
    yield from (Right(verb, kinds.POD) for verb in ("list", "watch"))
    owned: list[kinds.Kind[Any]] = [kinds.JOB] if plan.from_pod else []
    if plan.canary:
        owned += [kinds.DEPLOYMENT, kinds.SERVICE]
    elif plan.request.restarts:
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
    # An operator may have to move data or leadership off a pod before that pod can go.
    owner, strategy = operator_of(workload), workload.spec.update_strategy
    refusals = {
        f"the operator of {owner} owns it. {_INSTEAD}": owner,
        f"its update strategy is OnDelete. {_INSTEAD}": strategy.type == "OnDelete",
        f"its rollouts are partitioned. {_INSTEAD}": strategy.rolling_update.partition,
        f"it is paused. {_INSTEAD}": workload.spec.paused,
        "it is being deleted": workload.metadata.deletion_timestamp,
        "it is in the middle of a rollout. Try again when that is over": workload.rolling,
        f"only {workload.available} of its {workload.replicas} pods are available": (
            not workload.settled
        ),
    }
    for reason, holds in refusals.items():
        if holds:
            raise DrillError(f"{reference} was not restarted, because {reason}")
