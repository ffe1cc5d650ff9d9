"""`force-delete`: a person gives a running pod less time than its drain needs."""

from webhook.kube.objects import LivePod
from webhook.planner import MANAGED_LABEL, FindingId, Namespace, inspect, shortfall
from webhook.server.plans import Plans
from webhook.server.response import NOT_OURS, Response, allowed
from webhook.server.review import Request, read, read_pod
from webhook.server.validate.objects import delete_options, from_control_plane


def force_delete(request: Request, plans: Plans, namespace: Namespace) -> Response:
    asked = delete_options(request).grace_period_seconds
    if asked is None or from_control_plane(request):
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
