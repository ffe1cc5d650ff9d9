"""Chooses what each container gets, and how it follows the main one. The times come later."""

from msgspec import Struct
from msgspec.structs import replace

from webhook.planner import earlier
from webhook.planner.budget import Demand, Follows
from webhook.planner.hooks.shells import CannotWrapError, Shells
from webhook.planner.hooks.unwrap import read_hook
from webhook.planner.hooks.wrapper import Wrapper
from webhook.planner.read import ISTIO_PROXY, SeenContainer, SeenPod
from webhook.planner.settings.declarations import Order
from webhook.planner.settings.values import MAX, Delay
from webhook.planner.timing import bare_timing
from webhook.programs import Role
from webhook.shell import CostBudget, Reading

# Istio sends an httpGet hook through its proxy's agent, which stops listening at its signal.
_TIME_TO_SEND = 2
# Each container that waits has the whole pod's ports and probes in its wrapper.
_MOST_WAITING = 32
_ON_THE_HOST = "with hostNetwork it would count the whole node's connections; use a longer delay"
_IN_A_JOB = "a delay here would hold up every completion"
_SLEEPS_ALREADY = "it came with a longer native sleep of ours; run inject on its manifest again"
_A_WORKER = "its long sleep is taken for a worker's, and stays as it is"


class LeftOut(Struct, frozen=True, gc=False):
    """It gets nothing, and counts for nothing in the budget."""


class Blocked(Struct, frozen=True, gc=False):
    """It keeps its author's hook and gets no delay."""

    demand: Demand
    obstacle: str | None = None  # why it can't be wrapped, with the cure. None if another can't


class Plain(Struct, frozen=True, gc=False):
    """It gets a native sleep, or its own hook waits long enough."""

    demand: Demand
    obstacle: str | None = None  # why it can't be wrapped, if that would have helped
    is_stuck: bool = False  # so that it can't be postponed either


class Wrapped(Struct, frozen=True, gc=False):
    """It gets a wrapper, if the budget leaves one anything to do."""

    demand: Demand
    wrapper: Wrapper  # with no times yet
    reading: Reading  # of the hook that it wraps
    ports: tuple[int, ...]  # whose connections it waits for
    # With `before`, `command` or a wait it is wrapped even if the budget leaves nothing to add:
    # the wrapper may be the only proof of a shell that the next pass has.
    always: bool


Selected = Blocked | Plain | Wrapped
Choice = LeftOut | Selected


def choose(seen: SeenPod, shells: Shells, main_may_wait: bool = True) -> list[Choice]:
    """One for each container. The main one is chosen first, since the others follow it."""
    main = seen.main
    mains: Choice = LeftOut()
    if main.selected and (main.named or not seen.drains_itself):
        demand = _own_demand(main, seen)
        if not main_may_wait:
            demand = replace(demand, max_delay=0, wait=0)
        mains = _choose(main, demand, main.slot.container.tcp_ports, seen, shells)
    # To delay only the others helps nobody, and breaks a drain such as Knative's.
    only_named = seen.drains_itself or isinstance(mains, Blocked)
    others = [c for c in seen.containers if c.selected and not c.is_main]
    others = [each for each in others if each.named or not only_named]
    if others and isinstance(mains, Wrapped) and earlier.needs_its_wrapper(main):
        mains = replace(mains, always=True)

    chosen: dict[str, Choice] = {main.name: mains}
    if others and isinstance(mains, Plain | Wrapped):
        chosen |= _followers(others, mains, seen, shells)
    else:
        for each in others:
            ports = each.slot.container.tcp_ports
            chosen[each.name] = _choose(each, _own_demand(each, seen), ports, seen, shells)
    return [chosen.get(each.name, LeftOut()) for each in seen.containers]


def choose_nothing(seen: SeenPod) -> list[Choice]:
    """For a pod that any delay would harm."""
    return [Blocked(_idle(each)) if each.selected else LeftOut() for each in seen.containers]


def asks_to_linger(each: SeenContainer) -> bool:
    """A max-delay that is no longer than the delay does nothing."""
    delay = each.settings.delay
    return delay != MAX and each.settings.max_delay > max(delay, each.intended.lead)


def cannot_linger(each: SeenContainer, seen: SeenPod) -> str | None:
    """Why max-delay can't work for the container whatever its shell is, with the cure."""
    if seen.pod.spec.host_network:
        return _ON_THE_HOST
    if len(seen.containers) > _MOST_WAITING:
        return f"the pod has more than {_MOST_WAITING} containers; use a longer delay"
    if not each.is_main:
        return None
    for other in seen.containers:
        follows = other.selected and not other.goes_its_own_way
        if follows and other.is_helper and other.intended.signal < each.intended.signal:
            return (
                f"{other.name} must stop first, and can't know when that is; make it a native "
                f'sidecar, or set lameduck.io/enabled.{other.name}: "false"'
            )
    return None


def _idle(each: SeenContainer) -> Demand:
    return Demand(each.bare, each.slot.sidecar, acts=not each.reading.only_sleeps)


def _own_demand(each: SeenContainer, seen: SeenPod) -> Demand:
    settings = each.settings
    lingers = asks_to_linger(each) and not cannot_linger(each, seen)
    return Demand(
        each.bare,
        each.slot.sidecar,
        not each.reading.only_sleeps,
        settings.delay,
        settings.max_delay if lingers else 0,
        settings.wait_for_connections if each.slot.container.tcp_ports else 0,
        earlier.least_pause(each, seen),
    )


def _followers(
    others: list[SeenContainer], mains: Plain | Wrapped, seen: SeenPod, shells: Shells
) -> dict[str, Choice]:
    leader = mains.demand
    mains_ports = seen.main.slot.container.tcp_ports if leader.wait or leader.max_delay else ()
    can_watch = bool(leader.max_delay or leader.wait) and len(seen.containers) <= _MOST_WAITING
    can_shift = not (isinstance(mains, Plain) and mains.is_stuck)
    must_stay = _those_that_must_stay(others, leader)
    trail = _istio_trail(seen)

    chosen: dict[str, Choice] = {}
    for each in others:
        demand, ports = _own_demand(each, seen), each.slot.container.tcp_ports
        if follows := _follows(each, seen.main, can_shift):
            own_keys, stays = each.settings.own_keys, each.name in must_stay
            serves = _may_serve(each)
            # A wait of its own could put its hook after a signal that it used to come before.
            shares = can_watch and leader.wait and not each.acts
            joins = serves and bool(ports) and _can_join(each, leader)
            demand = replace(
                demand,
                delay=demand.delay if serves else 0,
                max_delay=demand.max_delay if "max-delay" in own_keys else 0,
                wait=demand.wait if shares or "wait-for-connections" in own_keys else 0,
                follows=follows,
                trail=trail if each.name == ISTIO_PROXY else 0,
                stays=stays,
                watches=can_watch and (stays or joins),
            )
            ports = ports if demand.wait or demand.max_delay else ()
            ports = tuple(sorted({*ports, *mains_ports})) if demand.watches else ports
        chosen[each.name] = _choose(each, demand, ports, seen, shells, leader)
    return chosen


def _follows(each: SeenContainer, main: SeenContainer, can_shift: bool) -> Follows | None:
    """How a container keeps its place in the order."""
    if each.goes_its_own_way:
        return None
    if each.slot.sidecar and not each.acts:
        return None  # its signal waits for the regular containers anyway
    if each.is_helper:
        return Follows.IN_STEP
    if each.acts:
        return Follows.IN_STEP if can_shift else Follows.AT_LEAST
    if each.facts.role is not Role.PROXY:
        return Follows.AT_LEAST
    if each.to_run.sleeps >= 1000:
        return Follows.IN_STEP
    # A native sleep as long as a worker's would hold the pod long after its work is done.
    return Follows.AT_LEAST if main.waits_for_its_app else Follows.OUTLASTS


def _those_that_must_stay(others: list[SeenContainer], leader: Demand) -> set[str]:
    """The containers that were still running when one that may now wait began to stop."""
    first = leader.bare.begins_to_stop
    staying = set()
    for each in sorted(others, key=lambda each: each.intended.signal, reverse=True):
        signal = each.intended.signal
        is_ahead = each.is_helper and signal < leader.bare.signal
        is_proxy = each.facts.role is Role.PROXY and not signal
        if signal > first or (signal == first and not is_ahead) or is_proxy:
            staying.add(each.name)
            if signal and not each.goes_its_own_way:
                first = min(first, each.intended.begins_to_stop + 1)
    return staying


def _can_join(each: SeenContainer, leader: Demand) -> bool:
    """Whether one that stopped first can wait with the main container and still do so."""
    held_back = each.acts and each.intended.order is Order.DELAY_FIRST
    return not (held_back and leader.bare.order is Order.HOOK_FIRST)


def _istio_trail(seen: SeenPod) -> int:
    times = [each.bare.hook for each in seen.containers if each.selected and each.sends_a_request]
    return max(times) + _TIME_TO_SEND if times else 0


def _may_serve(each: SeenContainer) -> bool:
    """Whether it gets a delay of its own. A known proxy or helper needs only to keep its place."""
    if each.facts.role is None or each.slot.sidecar:
        return True
    return each.acts and not each.is_helper and (each.named or not each.facts.mesh)


def _choose(
    each: SeenContainer,
    demand: Demand,
    ports: tuple[int, ...],
    seen: SeenPod,
    shells: Shells,
    leader: Demand | None = None,
) -> Selected:
    """A native sleep where that will do."""
    settings, container = each.settings, each.slot.container
    idle = replace(_idle(each), least_pause=demand.least_pause)
    if each.slot.sidecar and seen.pod.runs_to_completion:
        return Plain(idle, _IN_A_JOB, is_stuck=True)  # its hook runs at every completion
    if each.slot.sidecar and not (container.pre_stop or settings.before or settings.command):
        return Plain(idle)  # it is stopped only after the others
    if each.slot.sidecar and not each.acts:
        demand = replace(demand, max_delay=0)
    always = bool(settings.before or settings.command or demand.wait)
    plain = replace(demand, max_delay=0, wait=0, watches=False)
    if not (always or demand.acts or demand.max_delay or demand.watches):
        return Plain(plain, _A_WORKER, is_stuck=True) if each.waits_for_its_app else Plain(plain)

    hook, reading = settings.command or each.unwrapped.hook, each.to_run
    if earlier.has_a_longer_sleep(each) and not settings.command:
        if not (always and (each.is_main or each.named)):
            return Plain(plain, _SLEEPS_ALREADY)
        hook, reading = container.pre_stop, read_hook(container.pre_stop, container, CostBudget())
    bare = bare_timing(reading, settings)
    if demand.max_delay and reading.only_sleeps and bare.sleeps and _sleeps_alone(each, seen):
        bare = replace(bare, order=Order.HOOK_FIRST)
    shared = leader if leader and demand.watches else demand
    steps = replace(
        settings,
        order=bare.order,
        max_delay=demand.max_delay or shared.max_delay,
        wait_for_connections=demand.wait or shared.wait,
    )
    try:
        wrapper = shells.wrapper(container, steps, hook, each.facts.shell)
    except CannotWrapError as error:
        if not demand.acts:
            return Plain(plain, str(error), is_stuck=each.waits_for_its_app)
        if _lead_covers(each.reading, demand.delay):
            return Plain(replace(idle, delay=demand.delay), str(error), is_stuck=True)
        return Blocked(idle, str(error))
    follows = demand.follows
    if follows is Follows.OUTLASTS and reading.sleeps >= 1000:
        follows = Follows.IN_STEP  # as the next pass, which finds a hook, will have it
    acts = not reading.only_sleeps
    demand = replace(demand, bare=bare, acts=acts, follows=follows, least_pause=0)
    return Wrapped(demand, wrapper, reading, ports, always)


def _sleeps_alone(each: SeenContainer, seen: SeenPod) -> bool:
    """Then max-delay runs beside its sleep. Another's hook could not keep its distance to that."""
    others = (other for other in seen.containers if other.selected and not other.is_main)
    return each.is_main and not any(other.acts or other.intended.sleeps for other in others)


def _lead_covers(reading: Reading, delay: Delay) -> bool:
    return delay != MAX and reading.lead // 1000 >= delay
