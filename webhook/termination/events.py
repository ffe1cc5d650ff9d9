"""The two events that a kubelet leaves when it stops a container."""

from datetime import datetime, timedelta

from webhook.kube.objects import Event
from webhook.termination.outcomes import TOLERANCE

FAILED_HOOK = "FailedPreStopHook"


def is_stop(event: Event) -> bool:
    """Whether it begins a pod's shutdown. A restart leaves the same reason with another message."""
    return event.reason == "Killing" and event.message.startswith("Stopping container")


def is_failed_hook(event: Event, began: datetime) -> bool:
    """Whether a hook failed in the shutdown that began then. Restarts run the hook too."""
    since = began - timedelta(seconds=TOLERANCE)
    time = event.last_timestamp
    return event.reason == FAILED_HOOK and time is not None and time >= since
