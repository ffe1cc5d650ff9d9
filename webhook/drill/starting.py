"""Whether the pods that a drill asked for can start."""

from contextlib import suppress

from webhook.cluster import reading
from webhook.cluster.client import Cluster, ClusterError
from webhook.drill.manifests import DRILL_LABEL
from webhook.drill.plan import DrillError
from webhook.kube import kinds
from webhook.kube.objects import Condition, Event, Named, Partial, Placement

_HOPELESS = {
    "CreateContainerConfigError",
    "ErrImageNeverPull",
    "ErrImagePull",
    "ImagePullBackOff",
    "InvalidImageName",
}


class _State(Partial, frozen=True):
    reason: str = ""
    message: str = ""


class _States(Partial, frozen=True):
    waiting: _State | None = None
    running: _State | None = None
    terminated: _State | None = None


class _Container(Partial, frozen=True):
    image: str = ""
    state: _States = _States()
    last_state: _States = _States()


class _Status(Partial, frozen=True):
    phase: str = ""
    conditions: tuple[Condition, ...] = ()
    container_statuses: tuple[_Container, ...] = ()


class _Reporting(Named, frozen=True):
    spec: Placement = Placement()
    status: _Status = _Status()


def running_pods(cluster: Cluster, namespace: str, name: str, wanted: int) -> dict[str, str]:
    """Those of the drill's Job or Deployment, each with its node. Raises if one can never run."""
    labels = f"{DRILL_LABEL}={name}"
    pods = list(reading.each(cluster, kinds.POD, _Reporting, namespace, labels=labels))
    pods = [pod for pod in pods if not pod.metadata.deletion_timestamp]
    for pod in pods:
        for container in pod.status.container_statuses:
            _check(pod.metadata.name, container)
    if len(pods) < wanted and (refusal := _refusal(cluster, namespace, name)):
        raise DrillError(f"the cluster refused a pod of the drill: {refusal}")
    return {pod.metadata.name: pod.spec.node_name for pod in pods if pod.status.phase == "Running"}


def _check(pod: str, container: _Container) -> None:
    waiting = container.state.waiting
    if waiting and waiting.reason in _HOPELESS:
        raise DrillError(
            f"the pod {pod} cannot start: {waiting.message or waiting.reason}. "
            "--image and --image-pull-secret choose lameduck's image"
        )
    if ended := container.state.terminated or container.last_state.terminated:
        last_words = ended.message.strip().rpartition("\n")[2] or ended.reason
        raise DrillError(
            f"the pod {pod} ended: {last_words.rstrip('.')}. "
            f"Is {container.image} lameduck's image, of this version?"
        )


def _refusal(cluster: Cluster, namespace: str, name: str) -> str | None:
    """Why a controller could not create a pod, as when a quota is used up."""
    with suppress(ClusterError):
        deployment = reading.get(cluster, kinds.DEPLOYMENT, name, _Reporting, namespace)
        failures = (c for c in deployment.status.conditions if c.type == "ReplicaFailure")
        return next((condition.message for condition in failures), None)
    with suppress(ClusterError):
        fields = f"involvedObject.name={name},reason=FailedCreate"
        for event in reading.each(cluster, kinds.EVENT, Event, namespace, fields=fields):
            return event.message
    return None
