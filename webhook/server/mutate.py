"""POST /mutate: give a new pod its delay."""

import msgspec

from webhook.planner import Namespace, Outcome
from webhook.server.plans import Plans
from webhook.server.review import (
    NOT_OURS,
    POD,
    Request,
    Response,
    Result,
    denied,
    read_pod,
    warnings_of,
)


def mutate(request: Request, plans: Plans, namespace: Namespace) -> Response:
    # Hooks and the grace period are immutable, so patching anything later would block it.
    if request.operation != "CREATE" or request.kind != POD or request.sub_resource:
        return NOT_OURS
    pod = read_pod(request.object)
    planned = plans.plan(pod, namespace)
    findings = planned.findings
    if planned.outcome is Outcome.NOT_ENABLED and not (findings or planned.patch):
        return NOT_OURS
    name = (pod.metadata and (pod.metadata.name or pod.metadata.generate_name)) or None
    if planned.outcome is Outcome.DENIED:
        return denied(findings, name)
    return Response(
        Result.PATCHED if planned.patch else Result.UNCHANGED,
        findings,
        warnings_of(findings),
        patch=msgspec.json.encode(planned.patch) if planned.patch else None,
        plan=planned,
        name=name,
    )
