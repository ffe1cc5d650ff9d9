"""Which workload a pod belongs to, and which one a user means by KIND/NAME."""

import re
from typing import NamedTuple

from webhook.kube.kinds import WORKLOADS
from webhook.kube.names import validate_name
from webhook.kube.objects import LivePod

STATIC_POD = "StaticPod"
# These name a ReplicaSet after themselves and a label of its pods, so no ReplicaSet need be read.
_HASH_LABELS = {"pod-template-hash": "Deployment", "rollouts-pod-template-hash": "Rollout"}
_KINDS = {
    spelling: name
    for name, kind in WORKLOADS.items()
    for spelling in (name.lower(), kind.plural, kind.short)
}
# kubectl lets a version and a group follow the kind, as in deployments.v1.apps/web.
_REFERENCE = re.compile(r"([A-Za-z][A-Za-z0-9]*)(?:\.[-A-Za-z0-9.]+)?/([^/]+)")


class WorkloadId(NamedTuple):
    namespace: str
    kind: str
    name: str


def workload_of(pod: LivePod) -> WorkloadId:
    metadata = pod.metadata
    if pod.static:
        name = metadata.name.removesuffix(f"-{pod.spec.node_name}")
        return WorkloadId(metadata.namespace, STATIC_POD, name)
    owner = next((owner for owner in metadata.owner_references if owner.controller), None)
    if owner is None:
        return WorkloadId(metadata.namespace, "Pod", metadata.name)
    if owner.kind == "ReplicaSet":
        for label, kind in _HASH_LABELS.items():
            name = owner.name.removesuffix(f"-{metadata.labels.get(label)}")
            if name != owner.name:
                return WorkloadId(metadata.namespace, kind, name)
    return WorkloadId(metadata.namespace, owner.kind, owner.name)


class WorkloadRef(NamedTuple):
    """KIND/NAME. A well-known kind is spelled as in a manifest, and any other as it was typed."""

    kind: str
    name: str

    def __str__(self) -> str:
        return f"{self.kind.lower()}/{self.name}"

    def owns(self, pod: LivePod) -> bool:
        """Whether the pod belongs to this workload, or is this pod. It ignores namespaces."""
        if self.kind == "Pod":
            return pod.metadata.name == self.name
        workload = workload_of(pod)
        if self.kind == "CronJob":
            # A CronJob names each Job after itself and the minute for which it was scheduled.
            cron_job, _, minute = workload.name.rpartition("-")
            return workload.kind == "Job" and cron_job == self.name and minute.isdigit()
        owners = [(o.kind, o.name) for o in pod.metadata.owner_references if o.controller]
        return any(
            name == self.name and self.kind.lower() in (kind.lower(), f"{kind.lower()}s")
            for kind, name in [(workload.kind, workload.name), *owners]
        )


def parse_workload(text: str) -> WorkloadRef:
    """Read KIND/NAME as kubectl does. Raises ValueError with a sentence for the user."""
    match = _REFERENCE.fullmatch(text.strip())
    if not match:
        raise ValueError(f"{text!r} is not KIND/NAME, such as deployment/web or sts/solr")
    kind, name = match.groups()
    validate_name("workload", name)
    return WorkloadRef(_KINDS.get(kind.lower(), kind), name)
