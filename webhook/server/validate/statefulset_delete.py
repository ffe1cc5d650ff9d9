"""`statefulset-delete`: the garbage collector stops all of a StatefulSet's pods at once."""

from webhook.kube.objects import Controller
from webhook.planner import FindingId, Namespace, Outcome
from webhook.server.plans import Plans
from webhook.server.response import NOT_OURS, Response, allowed
from webhook.server.review import Request, read, read_pod
from webhook.server.validate.objects import delete_options, from_control_plane, template_of


def statefulset_delete(request: Request, plans: Plans, namespace: Namespace) -> Response:
    options = delete_options(request)
    keeps_its_pods = options.propagation_policy == "Orphan" or options.orphan_dependents
    template = template_of(request.old_object, request.kind)
    if keeps_its_pods or template is None or from_control_plane(request):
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
    count = "1 replica" if replicas == 1 else f"{replicas} replicas"
    message = f"it still has {count}, and a deleted StatefulSet's pods stop together; {cure}"
    return allowed(FindingId.STATEFULSET_DELETE.finding(message))
