"""What the rules read of a request, beside what the planner reads."""

from msgspec import Raw

from webhook.kube.kinds import template_path
from webhook.kube.objects import Partial
from webhook.server.review import NULL, GroupVersionKind, Request, read

_CONTROL_PLANE = (
    "system:apiserver",
    "system:kube-controller-manager",
    "system:kube-scheduler",
    "system:node:",
    "system:serviceaccount:kube-system:",
)


class DeleteOptions(Partial, frozen=True):
    grace_period_seconds: int | None = None
    propagation_policy: str | None = None
    orphan_dependents: bool | None = None


def delete_options(request: Request) -> DeleteOptions:
    return DeleteOptions() if request.options == NULL else read(request.options, DeleteOptions)


def from_control_plane(request: Request) -> bool:
    """The kubelet and Kubernetes' own controllers: no person reads what they are told."""
    return request.user_info is not None and request.user_info.username.startswith(_CONTROL_PLANE)


def template_of(workload: Raw, kind: GroupVersionKind) -> Raw | None:
    """None for other kinds, and for a Rollout that borrows a Deployment's template."""
    path = template_path(kind.kind, kind.api_version)
    if path is None:
        return None
    for key in path:
        if workload == NULL:
            break
        workload = read(workload, dict[str, Raw]).get(key, NULL)
    return None if workload == NULL else workload
