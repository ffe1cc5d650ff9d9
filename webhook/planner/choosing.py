"""Chooses what each container gets: a native sleep, a wrapper, or neither."""

from webhook.planner.budget import Follows
from webhook.planner.containers import ContainerDraft
from webhook.planner.hooks.shells import CannotWrapError, Shells
from webhook.planner.hooks.unwrap import read_hook
from webhook.planner.incoming import IncomingPod
from webhook.planner.order import follow
from webhook.planner.settings.policy import Config
from webhook.planner.settings.values import MAX, Command, Delay
from webhook.pod import Handler, Pod
from webhook.programs import Role
from webhook.shell import CostBudget, Reading


def choose_hooks(incoming: IncomingPod, config: Config) -> None:
    """The main container first, since the others follow it."""
    pod, main = incoming.pod, incoming.main
    shells = Shells(pod, config)
    if incoming.drains_itself:
        _leave_out_the_unnamed(incoming.containers)
    if main.selected:
        _choose_hook(main, pod, shells, incoming.cost)
    others = [draft for draft in incoming.containers if draft is not main]
    if main.unwrappable:
        # To delay only the others helps nobody, and breaks a drain such as Knative's.
        _leave_out_the_unnamed(others)
        for draft in others:
            draft.sleep_does_harm = draft.facts.role is Role.HELPER
    others = [draft for draft in others if draft.selected]
    if not others:
        return
    if main.wrapper and main.unwrapped.wrapper:
        main.always_wrapped = True  # were it unwrappable next time, they would lose their delays
    demand = main.demand()
    shifted = bool(demand.wanted().shift or demand.least_pause) or demand.delay == MAX
    for draft in others:
        if main.selected and not main.unwrappable:
            follow(draft, main)
        postponed = bool(draft.follows and (shifted or draft.earlier_pauses))
        _choose_hook(draft, pod, shells, incoming.cost, postponed)


def _leave_out_the_unnamed(drafts: list[ContainerDraft]) -> None:
    for draft in drafts:
        draft.selected = draft.selected and draft.named


def _choose_hook(
    draft: ContainerDraft, pod: Pod, shells: Shells, cost: CostBudget, postponed: bool = False
) -> None:
    """Give a selected container its delay, and a wrapper where a native sleep won't do.

    `postponed` says that it must stop later than it does, whatever its own delay is.
    """
    settings, container = draft.settings, draft.slot.container
    has_hook = container.pre_stop or settings.before or settings.command
    # A sidecar without a hook is stopped only after the others. In a Job, its hook runs at
    # every completion.
    if draft.slot.sidecar and (pod.runs_to_completion or not has_hook):
        draft.follows = None
        return
    delay = settings.delay if draft.follows in (None, Follows.AT_LEAST) else 0
    wait = settings.wait_for_connections if container.tcp_ports else 0
    extras = bool(settings.before or settings.command or wait)
    hook: Handler | Command | None = draft.unwrapped.hook
    reading = draft.reading
    # Only status says that a native sleep is ours. So it gives way to a delay that is as long,
    # and otherwise goes into the wrapper whole.
    outlasts = draft.native_sleep > (0 if settings.delay == MAX else settings.delay)
    if settings.command or (extras and outlasts):
        hook = settings.command or container.pre_stop
        reading = read_hook(hook, container, cost)
    if not extras and (reading.only_sleeps or (_lead_covers(reading, delay) and not postponed)):
        draft.delay = delay
        return
    try:
        draft.wrapper = shells.wrapper(container, settings, hook, draft.facts.shell)
    except CannotWrapError as error:
        _do_without_a_wrapper(draft, delay, extras, str(error))
    else:
        draft.reading, draft.delay, draft.wait = reading, delay, wait
        draft.always_wrapped = extras
        if draft.follows is Follows.OUTLASTS and reading.sleeps >= 1000:
            draft.follows = Follows.IN_STEP  # as the next pass, which finds a hook, will have it


def _do_without_a_wrapper(draft: ContainerDraft, delay: Delay, extras: bool, reason: str) -> None:
    has_its_delay = draft.reading.only_sleeps or (delay and _lead_covers(draft.reading, delay))
    if not draft.reading.only_sleeps:
        draft.follows = None
    if not has_its_delay:
        draft.obstacle, draft.unwrappable = f"it gets no delay: {reason}", True
        return
    draft.delay = delay
    if extras:  # otherwise it only fails to follow, and `stops-early` says if that matters
        draft.obstacle = f"before, command and waits are off: {reason}"


def _lead_covers(reading: Reading, delay: Delay) -> bool:
    return delay != MAX and reading.lead // 1000 >= delay
