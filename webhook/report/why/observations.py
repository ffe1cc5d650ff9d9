"""What the API server says about a pod, put into words and nothing more."""

from collections.abc import Iterator
from datetime import UTC, datetime

from webhook.termination.model import Evidence
from webhook.wording import span

_EVENTS = ("Killing", "FailedPreStopHook", "FailedKillPod", "ExceededGracePeriod")


def observations(evidence: Evidence, now: datetime) -> Iterator[str]:
    pod, metadata = evidence.pod, evidence.pod.metadata
    grace = f"the spec's grace period is {evidence.shutdown.grace}s"
    if metadata.deletion_timestamp:
        granted = metadata.deletion_grace_period_seconds or 0
        yield f"deletionTimestamp is {moment(metadata.deletion_timestamp, now)}"
        yield f"the latest delete granted {granted}s; {grace}"
    else:
        yield f"it has no deletionTimestamp; {grace}"
    for condition in pod.status.conditions:
        if condition.type == "DisruptionTarget" and condition.status == "True":
            yield f"it is the target of a disruption: {condition.reason}: {condition.message}"
    if metadata.finalizers:
        yield f"finalizers: {', '.join(metadata.finalizers)}"
    yield from _node(evidence, now)
    for container in evidence.shutdown.containers:
        yield f"container {container.name} {_state(evidence, container.name, now)}"
    for event in evidence.events:
        if event.reason in _EVENTS and event.last_timestamp:
            yield f"event {event.reason} at {moment(event.last_timestamp, now)}: {event.message}"


def moment(time: datetime, now: datetime) -> str:
    """Such as "14:05:09 UTC (in 26s)"."""
    time = time.astimezone(UTC)
    seconds = int((time - now.replace(microsecond=0)).total_seconds())
    day = "" if time.date() == now.date() else f"{time:%Y-%m-%d} "
    distance = f"in {span(seconds)}" if seconds > 0 else f"{span(-seconds)} ago"
    return f"{day}{time:%H:%M:%S} UTC ({distance})"


def _node(evidence: Evidence, now: datetime) -> Iterator[str]:
    name = evidence.pod.spec.node_name
    if not name:
        yield "it has no node"
    elif evidence.node_gone:
        yield f"its node {name} no longer exists"
    elif evidence.node and (unready := evidence.node.unready):
        changed = unready.last_transition_time
        since = f" since {moment(changed, now)}" if changed else ""
        yield f"its node {name} is not ready{since}: {unready.message or unready.reason}"
    elif evidence.node:
        yield f"its node {name} is ready"


def _state(evidence: Evidence, container: str, now: datetime) -> str:
    if ended := evidence.state(container).terminated:
        when = f" at {moment(ended.finished_at, now)}" if ended.finished_at else ""
        return f"exited with status {ended.exit_code}{when}"
    return "was last reported running" if evidence.runs(container) else "is not running"
