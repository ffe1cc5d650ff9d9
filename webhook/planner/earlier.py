"""All that a pass does about an earlier one, so that twice is once.

A pod comes back when another webhook has changed it, or when `inject` has been there before.
"""

from msgspec import Struct

from webhook.planner.budget import EarlierPauses, Grace
from webhook.planner.names import MANAGED_LABEL
from webhook.planner.read import SeenContainer, SeenPod, is_override
from webhook.planner.status import Action, Record, Status
from webhook.planner.timing import Timing
from webhook.pod import Handler, Sleep


class Earlier(Struct, frozen=True, gc=False):
    status: Status | None  # if the spec bears it out
    has_delay: bool
    lowered_to: int | None  # what someone has lowered the grace period to, on purpose
    grace: Grace

    def status_to_store(self, fresh: Status, spec_changes: bool) -> Status:
        if self.status and not spec_changes and self.status.still_tells(fresh):
            return self.status
        return fresh


def recall(seen: SeenPod) -> Earlier:
    pod, status = seen.pod, seen.status
    marked = any(each.unwrapped.marked for each in seen.containers)
    # Status that the spec does not bear out was copied from another pod, or made up.
    if status and not (marked or _bears_out(seen, status)):
        status = None
    lowered_to = status.lowered_to(pod.grace) if status else None
    limits = (seen.main.settings.max_grace, lowered_to)
    limit = min((seconds for seconds in limits if seconds is not None), default=None)
    if status:
        lowered = pod.grace < status.grace.after
        grace = Grace(pod.grace, status.authored_grace(pod.grace), limit=limit, lowered=lowered)
    else:
        added = [each.standing.added for each in seen.containers if each.unwrapped.wrapper]
        grace = Grace(pod.grace, already_added=max(added, default=0), limit=limit)
    return Earlier(status, marked and pod.labels.get(MANAGED_LABEL) == "true", lowered_to, grace)


def _bears_out(seen: SeenPod, status: Status) -> bool:
    """For a pod with no hook of ours."""
    if status.grace.after == seen.pod.grace:
        return True
    kept = {each.name: Record(Action.KEPT, each.standing.delay) for each in seen.containers}
    return bool(status.containers) and status.containers.items() <= kept.items()


def has_our_sleep(container: SeenContainer) -> bool:
    return container.unwrapped.marked and not container.unwrapped.wrapper


def pauses(helper: SeenContainer, main: SeenContainer) -> EarlierPauses | None:
    if helper.unwrapped.wrapper:
        return EarlierPauses(helper.standing.pause, main.standing.pause)
    return None


def longer_sleep(container: SeenContainer, timing: Timing, grace: int) -> Record | None:
    """A native sleep that a wrapper with this timing would shorten, and that therefore stays."""
    # The API server refuses a native sleep that is longer than the grace period.
    standing = min(container.native_sleep, grace)
    if timing.delay >= standing or container.settings.command:
        return None
    authored = min(container.native_sleep - container.unwrapped.extra_sleep, grace)
    return Record(Action.SLEEP, standing, standing, authored)


def unwrapped_hook(
    container: SeenContainer, grace: int, sleep_does_harm: bool = False
) -> Handler | None:
    """Its hook with no wrapper. A native sleep of ours stays, as far as the pod is valid."""
    if container.unwrapped.wrapper:
        return container.unwrapped.hook
    if has_our_sleep(container) and (sleep_does_harm or is_override(container.slot.container)):
        return container.unwrapped.hook
    return valid_hook(container, grace)


def valid_hook(container: SeenContainer, grace: int) -> Handler | None:
    """The hook that it came with, but with no sleep of ours that exceeds the grace period."""
    if has_our_sleep(container) and container.native_sleep > grace:
        return Handler(sleep=Sleep(grace)) if grace else None
    return container.slot.container.pre_stop
