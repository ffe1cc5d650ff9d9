"""Restarts, scales and evicts, and follows a rollout, as kubectl does."""

from contextlib import suppress
from datetime import UTC, datetime
from http import HTTPStatus

import msgspec

from webhook.cluster import reading
from webhook.cluster.client import Cluster, ClusterError
from webhook.kube.kinds import POD, WORKLOADS
from webhook.kube.objects import Controller, ControllerStatus, LivePod, ObjectMeta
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


def evict(cluster: Cluster, pod: LivePod, *, dry_run: bool = False) -> str | None:
    """Returns the reason if it is refused for now, as by a disruption budget."""
    metadata = pod.metadata
    eviction = {
        "apiVersion": "policy/v1",
        "kind": "Eviction",
        "metadata": {"name": metadata.name},
        "deleteOptions": {"preconditions": {"uid": metadata.uid}},  # never a successor of its name
    }
    path = f"{POD.path(metadata.namespace, metadata.name)}/eviction"
    query = {"dryRun": "All"} if dry_run else None
    try:
        cluster.request("POST", path, query=query, body=eviction, once=True)
    except ClusterError as error:
        if error.status == HTTPStatus.TOO_MANY_REQUESTS:
            with suppress(msgspec.DecodeError, LookupError):
                return str(msgspec.json.decode(error.body)["details"]["causes"][0]["message"])
            return str(error)
        if error.status != HTTPStatus.NOT_FOUND:
            raise
    return None
