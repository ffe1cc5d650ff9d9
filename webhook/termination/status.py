"""What a pod's status says about its stop: who caused it, and how each container ended."""

from webhook.kube.objects import Condition, ContainerState, Exit, LivePod
from webhook.termination.records import StopCause

SIGKILL_STATUS = 137
_BY_CONDITION = {
    "EvictionByEvictionAPI": StopCause.EVICTION,
    "PreemptionByScheduler": StopCause.PREEMPTION,
    "DeletionByTaintManager": StopCause.TAINT,
    "DeletionByDeviceTaintManager": StopCause.TAINT,
    "DeletionByPodGC": StopCause.GARBAGE_COLLECTION,
}
# A kubelet sets no condition when a pod passes its own limit of storage or time.
_BY_STATUS = {
    "Evicted": StopCause.KUBELET_EVICTION,
    "Preempting": StopCause.PREEMPTION,
    "Terminated": StopCause.NODE_SHUTDOWN,
    "NodeShutdown": StopCause.NODE_SHUTDOWN,
    "DeadlineExceeded": StopCause.ACTIVE_DEADLINE,
}


def finished(pod: LivePod) -> bool:
    return pod.status.phase in ("Succeeded", "Failed")


def disruption(pod: LivePod) -> Condition | None:
    conditions = (c for c in pod.status.conditions if c.type == "DisruptionTarget")
    return next((condition for condition in conditions if condition.status == "True"), None)


def cause_of_delete(pod: LivePod) -> StopCause:
    if condition := disruption(pod):
        return _BY_CONDITION.get(condition.reason, StopCause.DISRUPTION)
    return StopCause.DELETE


def stopped_by_kubelet(pod: LivePod) -> StopCause | None:
    """The cause, if the kubelet has stopped the pod with no delete. It tells only afterwards."""
    if not finished(pod):
        return None
    if cause := _BY_STATUS.get(pod.status.reason):
        return cause
    condition = disruption(pod)
    if not condition or condition.reason != "TerminationByKubelet":
        return None
    if "node shutdown" in condition.message:
        return StopCause.NODE_SHUTDOWN
    return StopCause.KUBELET_EVICTION


def container_states(pod: LivePod) -> dict[str, ContainerState]:
    statuses = (*pod.status.container_statuses, *pod.status.init_container_statuses)
    return {status.name: status.state for status in statuses}


def running_containers(pod: LivePod) -> frozenset[str]:
    states = container_states(pod).items()
    return frozenset(name for name, state in states if state.running is not None)


def exit_of(state: ContainerState | None) -> Exit | None:
    """None also for a container that the kubelet lost, whose exit status it makes up."""
    ended = state.terminated if state else None
    return ended if ended and ended.reason != "ContainerStatusUnknown" else None
