"""All that a pass does about an earlier one, so that twice is once.

A pod comes back when another webhook has changed it, or when `inject` has been there before.
"""

from msgspec import Struct

from webhook.planner.budget import Grace
from webhook.planner.names import MANAGED_LABEL
from webhook.planner.read import SeenContainer, SeenPod
from webhook.planner.settings.values import MAX
from webhook.planner.status import Action, Record, Status
from webhook.planner.timing import Timing
from webhook.pod import Handler, Sleep, hook_fault


class Earlier(Struct, frozen=True, gc=False):
    status: Status | None  # if the spec bears it out
    has_delay: bool
    lowered_to: int | None  # what someone has lowered the grace period to, on purpose
    grace: Grace
    grace_unset: bool  # its author left it to the default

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
        grace = Grace(pod.grace, status.authored_grace(pod.grace), limit=limit)
    else:
        added = [each.standing.added for each in seen.containers if each.unwrapped.wrapper]
        grace = Grace(pod.grace, already_added=max(added, default=0), limit=limit)
    has_delay = marked and pod.labels.get(MANAGED_LABEL) == "true"
    unset = status.grace.unset if status else pod.spec.termination_grace_period_seconds is None
    return Earlier(status, has_delay, lowered_to, grace, unset)


def _bears_out(seen: SeenPod, status: Status) -> bool:
    """For a pod with no hook of ours."""
    if status.grace.after == seen.pod.grace:
        return True
    kept = {(each.name, Action.KEPT, each.standing.delay) for each in seen.containers}
    recorded = {(name, each.action, each.delay) for name, each in status.containers.items()}
    return bool(recorded) and recorded <= kept


def has_our_sleep(container: SeenContainer) -> bool:
    return container.unwrapped.marked and not container.unwrapped.wrapper


def least_pause(container: SeenContainer, seen: SeenPod) -> int:
    """What stays of a sleep that it came with, since status alone says that it is ours."""
    was_lowered = seen.status and seen.pod.grace < seen.status.grace.after
    return 0 if was_lowered else container.unwrapped.extra_sleep


def has_a_longer_sleep(container: SeenContainer) -> bool:
    """Whether a wrapper would have to take in a sleep of ours whole, so as not to shorten it."""
    delay = container.settings.delay
    is_longer = container.native_sleep > (0 if delay == MAX else delay)
    return is_longer and bool(container.unwrapped.extra_sleep)


def needs_its_wrapper(main: SeenContainer) -> bool:
    """A wrapper may be the only proof of a shell. Without it the others would lose their delays."""
    return main.unwrapped.wrapper is not None and not main.reading.only_sleeps


def authored_probe_grace(container: SeenContainer, seen: SeenPod, probe: str, seconds: int) -> int:
    if seen.status is None:
        return max(1, seconds - container.standing.added)
    record = seen.status.containers.get(container.name)
    change = record.probes.get(probe) if record else None
    return min(change.before, seconds) if change and change.after == seconds else seconds


def authors_hook(container: SeenContainer, seen: SeenPod) -> Handler | None:
    """Going by status too. That is for the commands: the webhook takes no hook from there."""
    hook = container.unwrapped.hook
    record = seen.status and seen.status.containers.get(container.name)
    if not (container.unwrapped.marked and record and record.replaced is not None):
        return hook
    replaced = record.replaced
    if replaced.http_get is not None and hook and hook.http_get is not None:
        fields = hook.http_get | replaced.http_get
        return Handler(http_get={key: value for key, value in fields.items() if value is not None})
    if replaced == Handler():
        return None
    return hook if hook_fault(replaced) else replaced


def longer_sleep(container: SeenContainer, timing: Timing, grace: int) -> Record | None:
    """A native sleep that a wrapper with this timing would shorten, and that therefore stays."""
    standing = min(container.native_sleep, grace)
    if timing.delay >= standing or container.settings.command:
        return None
    authored = min(container.native_sleep - container.unwrapped.extra_sleep, grace)
    return Record(Action.SLEEP, standing, standing, authored)


def unwrapped_hook(container: SeenContainer, grace: int) -> Handler | None:
    """Its hook with no wrapper. A native sleep of ours stays, as far as the pod is valid."""
    if container.unwrapped.wrapper or (has_our_sleep(container) and container.is_override):
        return container.unwrapped.hook
    return valid_hook(container, grace)


def valid_hook(container: SeenContainer, grace: int) -> Handler | None:
    """The hook that it came with, but with no sleep of ours that exceeds the grace period."""
    hook = container.slot.container.pre_stop
    return within(grace, hook) if has_our_sleep(container) else hook


def within(grace: int, hook: Handler | None) -> Handler | None:
    """The API server refuses a native sleep that is longer than the grace period."""
    if hook and hook.sleep and hook.sleep.seconds > grace:
        return Handler(sleep=Sleep(grace)) if grace else None
    return hook
