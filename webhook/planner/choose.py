"""Chooses what each container gets, and how it follows the main one. The times come later."""

from msgspec import Struct
from msgspec.structs import replace

from webhook.planner import earlier
from webhook.planner.budget import Demand, Follows
from webhook.planner.hooks.shells import CannotWrapError, Shells
from webhook.planner.hooks.unwrap import read_hook
from webhook.planner.hooks.wrapper import Wrapper
from webhook.planner.read import SeenContainer, SeenPod
from webhook.planner.settings.values import MAX, Command, Delay
from webhook.planner.timing import bare_timing, whole_seconds
from webhook.pod import Handler
from webhook.programs import Role
from webhook.shell import Reading


class LeftOut(Struct, frozen=True, gc=False):
    sleep_does_harm: bool = False  # so that one from an earlier pass comes off


class Blocked(Struct, frozen=True, gc=False):
    """It needs a wrapper and can't have one, so it keeps its hook and gets no delay."""

    demand: Demand
    reason: str  # with the cure


class Plain(Struct, frozen=True, gc=False):
    """It gets a native sleep, or its own hook waits long enough."""

    demand: Demand
    reason: str | None = None  # why it lacks what only a wrapper could do


class Wrapped(Struct, frozen=True, gc=False):
    demand: Demand
    wrapper: Wrapper  # with no times yet
    reading: Reading  # of the hook that it wraps
    # With `before`, `command` or a wait it is wrapped even if the budget leaves nothing to add:
    # the wrapper may be the only proof of a shell that the next pass has.
    always: bool


Selected = Blocked | Plain | Wrapped
Choice = LeftOut | Selected


def choose(seen: SeenPod, shells: Shells) -> list[Choice]:
    """One for each container. The main one is chosen first, since the others follow it."""
    main = seen.main
    mains: Choice = LeftOut()
    if main.selected and (main.named or not seen.drains_itself):
        mains = _choose(main, seen, shells)
    # To delay only the others helps nobody, and breaks a drain such as Knative's.
    only_named = seen.drains_itself or isinstance(mains, Blocked)
    others = {
        each.name
        for each in seen.containers
        if each is not main and each.selected and (each.named or not only_named)
    }
    if others and isinstance(mains, Wrapped) and main.unwrapped.wrapper:
        # Were it unwrappable next time, they would lose their delays.
        mains = replace(mains, always=True, demand=replace(mains.demand, least_pause=0))
    leader = mains.demand if isinstance(mains, Plain | Wrapped) else None

    def choice(each: SeenContainer) -> Choice:
        if each is main:
            return mains
        if each.name in others:
            return _choose(each, seen, shells, leader)
        return LeftOut(isinstance(mains, Blocked) and each.facts.role is Role.HELPER)

    return [choice(each) for each in seen.containers]


def _follows(each: SeenContainer, main: SeenContainer, leader: Demand) -> Follows | None:
    """How a container keeps its place in the order."""
    only_sleeps = each.reading.only_sleeps and not each.settings.command
    if "delay" in each.settings.own_keys or each.waits_for_its_app:
        return None
    if each.slot.sidecar:
        # Its signal waits for the regular containers anyway. Only a hook could stop it sooner.
        return None if only_sleeps else Follows.AT_LEAST
    if each.facts.role is Role.HELPER:
        return Follows.AHEAD if each.bare.signal < leader.bare.signal else Follows.IN_STEP
    if each.facts.role is not Role.PROXY or not only_sleeps:
        return Follows.AT_LEAST
    if each.reading.sleeps >= 1000:
        return Follows.IN_STEP
    # A native sleep as long as a worker's would hold the pod long after its work is done.
    return Follows.AT_LEAST if main.waits_for_its_app else Follows.OUTLASTS


def _choose(
    each: SeenContainer, seen: SeenPod, shells: Shells, leader: Demand | None = None
) -> Choice:
    """A native sleep where that will do. `leader` is the main container's, for the others."""
    settings, container, sidecar = each.settings, each.slot.container, each.slot.sidecar
    least_pause = 0
    if each.reading.only_sleeps:
        standing = whole_seconds(each.reading.sleeps) + each.unwrapped.extra_sleep
        least_pause = standing - each.bare.sleeps
    idle = Demand(each.bare, 0, 0, sidecar, least_pause)
    has_hook = container.pre_stop or settings.before or settings.command
    # A sidecar without a hook is stopped only after the others. In a Job, its hook runs at
    # every completion.
    if sidecar and (seen.pod.runs_to_completion or not has_hook):
        return Plain(idle)

    follows = _follows(each, seen.main, leader) if leader else None
    helps = follows and not sidecar and each.facts.role is Role.HELPER
    pauses = earlier.pauses(each, seen.main) if helps else None
    shifted = leader and (leader.wanted().shift or leader.least_pause or leader.delay == MAX)
    postponed = bool(follows and (shifted or pauses))
    delay = settings.delay if follows in (None, Follows.AT_LEAST) else 0
    plain = replace(idle, delay=delay, follows=follows, earlier=pauses)
    wait = settings.wait_for_connections if container.tcp_ports else 0
    extras = bool(settings.before or settings.command or wait)
    if not extras and (
        each.reading.only_sleeps or (_lead_covers(each.reading, delay) and not postponed)
    ):
        return Plain(plain)

    hook: Handler | Command | None = each.unwrapped.hook
    reading = each.reading
    # Only status says that a native sleep is ours. So it gives way to a delay that is as long,
    # and otherwise goes into the wrapper whole.
    outlasts = each.native_sleep > (0 if settings.delay == MAX else settings.delay)
    if settings.command or (extras and outlasts):
        hook = settings.command or container.pre_stop
        reading = read_hook(hook, container, seen.cost)
    try:
        wrapper = shells.wrapper(container, settings, hook, each.facts.shell)
    except CannotWrapError as error:
        if not (each.reading.only_sleeps or (delay and _lead_covers(each.reading, delay))):
            return Blocked(idle, f"it gets no delay: {error}")
        if not each.reading.only_sleeps:
            plain = replace(plain, follows=None)
        # With no extras it only fails to follow, and `stops-early` says if that matters.
        return Plain(plain, f"before, command and waits are off: {error}" if extras else None)
    if follows is Follows.OUTLASTS and reading.sleeps >= 1000:
        follows = Follows.IN_STEP  # as the next pass, which finds a hook, will have it
    demand = Demand(bare_timing(reading, settings), delay, wait, sidecar, 0, follows, pauses)
    return Wrapped(demand, wrapper, reading, extras)


def _lead_covers(reading: Reading, delay: Delay) -> bool:
    return delay != MAX and reading.lead // 1000 >= delay
