"""What the kubelet reports of a pod's stop: who caused it, its events, and each container's end."""

from datetime import datetime, timedelta
from enum import StrEnum

from webhook.kube.objects import Condition, ContainerState, Event, Exit, LivePod


class StopCause(StrEnum):
    DELETE = "delete"
    EVICTION = "eviction"
    PREEMPTION = "preemption"
    TAINT = "taint"
    GARBAGE_COLLECTION = "garbage-collection"
    DISRUPTION = "disruption"  # for a reason that is not known here
    KUBELET_EVICTION = "kubelet-eviction"
    NODE_SHUTDOWN = "node-shutdown"
    ACTIVE_DEADLINE = "active-deadline"


# The deletion is timed by the API server and the end by the node, each in whole seconds.
TOLERANCE = 1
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
FAILED_HOOK = "FailedPreStopHook"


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


def is_stop(event: Event) -> bool:
    """Whether it begins a pod's shutdown. A restart leaves the same reason with another message."""
    return event.reason == "Killing" and event.message.startswith("Stopping container")


def is_failed_hook(event: Event, began: datetime) -> bool:
    """Whether a hook failed in the shutdown that began then. Restarts run the hook too."""
    since = began - timedelta(seconds=TOLERANCE)
    time = event.last_timestamp
    return event.reason == FAILED_HOOK and time is not None and time >= since
