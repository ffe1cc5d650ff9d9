"""POST /validate: tell the person at the keyboard when a drain will be cut short.

Only the `deny` policy refuses anything, and no rule refuses a delete.
"""

from msgspec import Raw

from webhook.kube.kinds import template_path
from webhook.kube.objects import Controller, LivePod, Named, Partial
from webhook.planner import (
    MANAGED_LABEL,
    STATUS_ANNOTATION,
    FindingId,
    Namespace,
    Outcome,
    assess,
    inspect,
    shortfall,
)
from webhook.server.plans import Plans
from webhook.server.review import (
    NOT_OURS,
    NULL,
    POD,
    GroupVersionKind,
    Request,
    Response,
    allowed,
    denied,
    read,
    read_pod,
)
from webhook.wording import count

_STATEFULSET = GroupVersionKind("StatefulSet", "apps")
_MISSED = FindingId.NOT_APPLIED.finding(
    "the pod opted in, but the mutating webhook did not answer for it, so it has no delay; "
    "check lameduck's health, then create the pod again"
)
_CONTROL_PLANE = (
    "system:apiserver",
    "system:kube-controller-manager",
    "system:kube-scheduler",
    "system:node:",
    "system:serviceaccount:kube-system:",
)


def validate(request: Request, plans: Plans, namespace: Namespace) -> Response:
    if request.sub_resource:
        return NOT_OURS
    match request.operation:
        case "CREATE" if request.kind == POD:
            return _final_pod(request, plans, namespace)
        case "CREATE" | "UPDATE" if request.kind != POD:
            return _at_apply(request, plans, namespace)
        case "DELETE" if request.kind == POD:
            return _force_delete(request, plans, namespace)
        case "DELETE" if request.kind == _STATEFULSET:
            return _statefulset_delete(request, plans, namespace)
    return NOT_OURS


def _at_apply(request: Request, plans: Plans, namespace: Namespace) -> Response:
    """A workload's findings, shown to whoever applies it. Its pods' warnings go to a controller."""
    template = _template_of(request.object, request.kind)
    if template is None or _from_control_plane(request):
        return NOT_OURS
    # Scaling, or removing a finalizer. The API server writes both objects in the same way.
    if template == _template_of(request.old_object, request.kind):
        return NOT_OURS
    if _is_stamped_out(request):
        return NOT_OURS
    pod = read_pod(template)
    if not pod.spec.containers:  # A Rollout with workloadRef has a template with nothing in it.
        return NOT_OURS
    planned = plans.plan(pod, namespace)
    if planned.outcome is Outcome.DENIED:
        return denied(planned.findings)
    return allowed(*planned.findings)


def _is_stamped_out(request: Request) -> bool:
    """A Deployment's ReplicaSet, or a CronJob's Job: its template was judged in its owner.

    Refusing it here could stall a rollback. An operator's StatefulSet is another matter, since
    we never saw the resource that it was made from.
    """
    if request.kind.kind not in ("ReplicaSet", "Job"):
        return False
    owners = read(request.object, Named).metadata.owner_references
    return any(owner.controller for owner in owners)


def _final_pod(request: Request, plans: Plans, namespace: Namespace) -> Response:
    """The pod as it will be stored. Another webhook may have changed it since we last saw it."""
    pod = read_pod(request.object)
    wanted = plans.plan(pod, namespace)
    if wanted.outcome is Outcome.DENIED:
        return denied(wanted.findings)
    # Twice is once: with no patch the pod is as we left it, and its findings have been told.
    if wanted.outcome is not Outcome.PLANNED or not wanted.patch:
        return NOT_OURS
    assessment = assess(pod, plans.config, namespace)
    if lost := assessment.missing_toolbox():
        return allowed(*assessment.missing_time(), *lost)
    delays = list(assessment.missing_delays())
    if delays and STATUS_ANNOTATION not in pod.annotations:
        return allowed(_MISSED)
    return allowed(*assessment.missing_time(), *delays)


def _force_delete(request: Request, plans: Plans, namespace: Namespace) -> Response:
    """`force-delete`: a person gives a running pod less time than its drain needs."""
    asked = _delete_options(request).grace_period_seconds
    if asked is None or _from_control_plane(request):
        return NOT_OURS
    live = read(request.old_object, LivePod)
    if not live.spec.node_name or live.status.phase in ("Pending", "Succeeded", "Failed"):
        return NOT_OURS
    pod = read_pod(request.old_object)
    # A forced delete is reviewed three times. The last review sees the pod with its time already
    # cut to 0, and so is no second delete.
    earlier = live.metadata.deletion_grace_period_seconds
    if asked >= (pod.grace if earlier is None else earlier):
        return NOT_OURS
    if pod.labels.get(MANAGED_LABEL) != "true":
        return NOT_OURS
    current = inspect(pod, plans.config, namespace)
    if asked >= current.need:
        return NOT_OURS

    if live.metadata.deletion_timestamp:
        message = (
            "the pod is already terminating, and its running hook is not interrupted: its "
            f"containers may run until {earlier or pod.grace}s after the first delete, "
            "even once the pod is gone from the API"
        )
    else:
        granted = max(asked, 1)
        lost = shortfall(current, granted) or "its shutdown is cut short"
        since = " on Kubernetes 1.31 and later" if asked == 0 else ""
        message = (
            f"the pod needs {current.need}s but the hook gets {granted}s{since}, so {lost}; "
            "delete without --force, --now or --grace-period to let it drain"
        )
    return allowed(FindingId.FORCE_DELETE.finding(message))


def _statefulset_delete(request: Request, plans: Plans, namespace: Namespace) -> Response:
    """`statefulset-delete`: the garbage collector stops all of a StatefulSet's pods at once."""
    options = _delete_options(request)
    keeps_its_pods = options.propagation_policy == "Orphan" or options.orphan_dependents
    template = _template_of(request.old_object, request.kind)
    if keeps_its_pods or template is None or _from_control_plane(request):
        return NOT_OURS
    stateful_set = read(request.old_object, Controller)
    wanted = stateful_set.spec.replicas
    replicas = wanted or stateful_set.status.replicas
    if not replicas or stateful_set.metadata.deletion_timestamp:
        return NOT_OURS
    if plans.plan(read_pod(template), namespace).outcome is Outcome.NOT_ENABLED:
        return NOT_OURS

    if stateful_set.spec.pod_management_policy == "Parallel":
        cure = "scale to 0 first, one replica at a time as it is Parallel, to keep their order"
    elif wanted:
        cure = "scale to 0 first to keep their order"
    else:
        cure = "wait for the scale to 0 to finish to keep their order"
    left = count(replicas, "replica")
    message = f"it still has {left}, and a deleted StatefulSet's pods stop together; {cure}"
    return allowed(FindingId.STATEFULSET_DELETE.finding(message))


class _DeleteOptions(Partial, frozen=True):
    grace_period_seconds: int | None = None
    propagation_policy: str | None = None
    orphan_dependents: bool | None = None


def _delete_options(request: Request) -> _DeleteOptions:
    return _DeleteOptions() if request.options == NULL else read(request.options, _DeleteOptions)


def _from_control_plane(request: Request) -> bool:
    """The kubelet and Kubernetes' own controllers: no person reads what they are told."""
    return request.user_info is not None and request.user_info.username.startswith(_CONTROL_PLANE)


def _template_of(workload: Raw, kind: GroupVersionKind) -> Raw | None:
    """None for other kinds, and for a Rollout that borrows a Deployment's template."""
    path = template_path(kind.kind, kind.api_version)
    if path is None:
        return None
    for key in path:
        if workload == NULL:
            break
        workload = read(workload, dict[str, Raw]).get(key, NULL)
    return None if workload == NULL else workload
