"""Restarting a Deployment, StatefulSet or DaemonSet, and following its rollout, as kubectl does."""

from datetime import UTC, datetime

from webhook.cluster import reading
from webhook.cluster.client import Cluster
from webhook.kube.kinds import WORKLOADS
from webhook.kube.objects import Controller, ControllerStatus, ObjectMeta
from webhook.kube.owners import WorkloadRef

MERGE_PATCH = "application/merge-patch+json"
RESTARTABLE = {name: kind for name, kind in WORKLOADS.items() if kind.rolls}


class _Metadata(ObjectMeta, frozen=True):
    generation: int = 0


class _Status(ControllerStatus, frozen=True):
    observed_generation: int = 0
    updated_replicas: int = 0
    available_replicas: int = 0
    # A DaemonSet's words for the same
    desired_number_scheduled: int = 0
    updated_number_scheduled: int = 0
    number_available: int = 0


class RollingWorkload(Controller, frozen=True):
    kind: str = ""
    metadata: _Metadata = _Metadata()
    status: _Status = _Status()

    @property
    def replicas(self) -> int:
        if self.kind == "DaemonSet":
            return self.status.desired_number_scheduled
        return self.spec.replicas

    @property
    def available(self) -> int:
        return self.status.available_replicas or self.status.number_available

    @property
    def rolling(self) -> bool:
        status = self.status
        updated = status.updated_replicas or status.updated_number_scheduled
        unseen = status.observed_generation < self.metadata.generation
        return unseen or updated < max(self.replicas, status.replicas)

    @property
    def settled(self) -> bool:
        return not self.rolling and self.available >= self.replicas


def read_workload(cluster: Cluster, namespace: str, workload: WorkloadRef) -> RollingWorkload:
    resource = RESTARTABLE[workload.kind]
    return reading.get(cluster, resource, workload.name, RollingWorkload, namespace)


def restart(
    cluster: Cluster, namespace: str, workload: WorkloadRef, *, dry_run: bool = False
) -> None:
    now = datetime.now(UTC).isoformat(timespec="seconds")
    annotations = {"kubectl.kubernetes.io/restartedAt": now}
    cluster.request(
        "PATCH",
        RESTARTABLE[workload.kind].path(namespace, workload.name),
        query={"fieldManager": "kubectl-rollout"} | ({"dryRun": "All"} if dry_run else {}),
        body={"spec": {"template": {"metadata": {"annotations": annotations}}}},
        content_type=MERGE_PATCH,
    )


def scale(cluster: Cluster, namespace: str, workload: WorkloadRef, replicas: int) -> None:
    path = RESTARTABLE[workload.kind].path(namespace, workload.name)
    cluster.patch(path, {"spec": {"replicas": replicas}}, MERGE_PATCH)
