"""A workload's findings, shown to whoever applies it. Its pods' warnings go to a controller."""

from webhook.kube.objects import Named
from webhook.planner import Namespace, Outcome
from webhook.server.plans import Plans
from webhook.server.response import NOT_OURS, Response, allowed, denied
from webhook.server.review import Request, read, read_pod
from webhook.server.validate.objects import from_control_plane, template_of


def at_apply(request: Request, plans: Plans, namespace: Namespace) -> Response:
    template = template_of(request.object, request.kind)
    if template is None or from_control_plane(request):
        return NOT_OURS
    # Scaling, or removing a finalizer. The API server writes both objects in the same way.
    if template == template_of(request.old_object, request.kind):
        return NOT_OURS
    if _is_stamped_out(request):
        return NOT_OURS
    pod = read_pod(template)
    if not pod.spec.containers:  # A Rollout with workloadRef has a template with nothing in it.
        return NOT_OURS
    planned = plans.plan(pod, namespace)
    return (
        denied(planned.findings)
        if planned.outcome is Outcome.DENIED
        else allowed(*planned.findings)
    )


def _is_stamped_out(request: Request) -> bool:
    """A Deployment's ReplicaSet, or a CronJob's Job: its template was judged in its owner.

    Refusing it here could stall a rollback. An operator's StatefulSet is another matter, since
    we never saw the resource that it was made from.
    """
    if request.kind.kind not in ("ReplicaSet", "Job"):
        return False
    owners = read(request.object, Named).metadata.owner_references
    return any(owner.controller for owner in owners)
