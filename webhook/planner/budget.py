"""Fits the containers' timings and the grace period to each other."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from enum import Enum, auto
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from webhook.planner.settings.declarations import GracePolicy, Order
from webhook.planner.settings.values import MAX, MAX_SECONDS, Delay
from webhook.planner.timing import Timing
from webhook.pod import MAX_INT64

# The policies under which a pod that doesn't fit gets less than it asked for.
SHRINKING = (GracePolicy.EXTEND, GracePolicy.FIT)


class Follows(Enum):
    """How far a container is postponed when the main one is shifted."""

    AT_LEAST = auto()  # by the shift, or by more if its own delay asks for more
    IN_STEP = auto()  # by exactly the shift, which grows if its own delay asks for more
    OUTLASTS = auto()  # until the main container's hook has done its known sleeping


class Demand(Struct, frozen=True, gc=False):
    """What one selected container asks of the grace period."""

    bare: Timing  # with nothing added
    sidecar: bool
    acts: bool  # its hook does more than sleep
    delay: Delay = 0
    max_delay: int = 0
    wait: int = 0
    least_pause: int = 0  # what it keeps of a sleep that it came with
    follows: Follows | None = None
    trail: int = 0  # by how much it outlasts, if it does
    # While the main container waits for traffic or for connections:
    stays: bool = False  # it must not stop
    watches: bool = False  # it waits in the same way. One that only stays sits out the whole limit

    def own(self, shift: int = 0) -> Timing:
        """What it asks for itself, with this shift at least. `max` takes only what is left over."""
        timing = self.bare.delayed(0 if self.delay == MAX else self.delay, self.wait)
        pause = max(timing.pause, self.bare.postponed(shift).pause)
        return replace(timing, pause=pause, max_delay=self.max_delay).tidied()

    def keeping_its_sleep(self, timing: Timing) -> Timing:
        if timing.pause >= self.least_pause:
            return timing
        return replace(timing, pause=self.least_pause).tidied()

    def behind(self, main: Timing) -> Timing:
        """The least that keeps its place in the order."""
        outlasts = self.follows is Follows.OUTLASTS
        if not (main.slack and (self.stays or self.watches)):
            return self.bare.postponed(main.signal + self.trail if outlasts else main.shift)
        added = main.duration + self.trail if outlasts else main.added
        if not self.watches:
            return self.bare.postponed(added)
        timing = replace(self.bare.postponed(main.shift), max_delay=main.max_delay, wait=main.wait)
        if not self.stays:
            return timing.tidied()
        # Were it to look sooner than the main container, it might leave in a lull.
        beside = main.sleeps if main.order is Order.HOOK_FIRST else 0
        timing = replace(timing, pause=max(main.pause, beside)).tidied()
        # A hook that runs first does its sleeping during the wait, so its gap must come after.
        gap = timing.sleeps - beside if timing.order is Order.HOOK_FIRST else 0
        return replace(timing, hold=max(0, gap, added - timing.added))


class Grace(Struct, frozen=True, gc=False):
    incoming: int
    authored: int | None = None  # before an earlier pass extended it, where status tells
    already_added: int = 0  # by wrappers that came without status
    limit: int | None = None  # the most that it may become


class Limits(Struct, frozen=True, gc=False):
    grace: Grace
    policy: GracePolicy
    max_extension: int
    node_budget: int | None


class Budget(Struct, frozen=True, gc=False):
    before: int
    after: int
    need: int
    timings: Sequence[Timing]
    asked: Sequence[Timing]  # what each container would get, were there time enough
    on_node: Sequence[Timing]  # the same, within what its node grants


# Whether a container has the time for a timing.
_Fits = Callable[[Demand, Timing], bool]


def pod_need(containers: Sequence[tuple[Timing, bool]]) -> int:
    """For timings paired with "is a sidecar". Hooks run side by side; sidecars exit in turn."""
    together = in_turn = 0
    for timing, sidecar in containers:
        together = max(together, timing.duration if sidecar else timing.need)
        in_turn += timing.reserve if sidecar else 0
    return together + in_turn


def settle(demands: list[Demand], main: Demand | None, limits: Limits) -> Budget:
    """`main` is one of the demands, unless the main container is left out."""
    grace, sidecars = limits.grace, [demand.sidecar for demand in demands]
    for_sidecars = sum(demand.bare.reserve for demand in demands if demand.sidecar)
    asked = on_node = _timings(demands, main, 0, None)
    fits_node = None
    if limits.node_budget is not None:
        fits_node = _node_rule(demands, main, limits, limits.node_budget, for_sidecars)
        on_node = _timings(demands, main, 0, fits_node)

    before, after = grace.authored or grace.incoming, grace.incoming
    need = pod_need(list(zip(on_node, sidecars, strict=True)))
    if limits.policy is GracePolicy.EXTEND:
        added = max((timing.added for timing in on_node), default=0)
        before = max(1, before - min(added, grace.already_added))
        limit = MAX_INT64 if grace.limit is None else grace.limit
        after = max(after, min(max(before + added, need), before + limits.max_extension, limit))
    if need <= after and not any(each.delay == MAX or each.least_pause for each in demands):
        return Budget(before, after, need, on_node, asked, on_node)

    shrinks = limits.policy in SHRINKING
    fills = main is not None and main.delay == MAX

    def fits(demand: Demand, timing: Timing) -> bool:
        if fits_node and not fits_node(demand, timing):
            return False
        if not (shrinks or demand.delay == MAX or (fills and demand.follows)):
            return True
        available = after - for_sidecars - (0 if demand.sidecar else timing.reserve)
        # A hook that overruns by itself is no reason to shorten a delay that runs beside it.
        cut = replace(timing, hook=min(timing.hook, max(0, available)))
        return cut.duration <= available or not timing.added

    timings = _timings(demands, main, after, fits, keep_sleeps=True)
    need = pod_need(list(zip(timings, sidecars, strict=True)))
    return Budget(before, after, need, timings, asked, on_node)


def _node_rule(
    demands: list[Demand], main: Demand | None, limits: Limits, granted: int, for_sidecars: int
) -> _Fits:
    """A node's budget ends max-delay in time, and shortens the rest if a hook would be lost."""

    def lingers_in_time(demand: Demand, timing: Timing) -> bool:
        return not (timing.linger and demand.max_delay) or timing.need + for_sidecars <= granted

    def could_start(demand: Demand) -> bool:
        return demand.acts and demand.bare.lead < granted

    def leaves_the_hook_time(demand: Demand, timing: Timing) -> bool:
        # The hook and the app keep what they need, or half if they need more than that.
        latest = max(granted - demand.bare.need, (granted - timing.lead) // 2)
        in_time = not could_start(demand) or timing.hook_start <= latest
        return in_time and lingers_in_time(demand, timing)

    timings = _timings(demands, main, granted, lingers_in_time)
    is_lost = limits.policy is not GracePolicy.WARN and any(
        could_start(demand) and timing.hook_start + timing.lead >= granted
        for demand, timing in zip(demands, timings, strict=True)
    )
    return leaves_the_hook_time if is_lost else lingers_in_time


def _timings(
    demands: list[Demand],
    main: Demand | None,
    longest: int,
    fits: _Fits | None,
    keep_sleeps: bool = False,
) -> list[Timing]:
    """The main container's timing comes first, since the others follow it."""

    def kept(demand: Demand, timing: Timing) -> Timing:
        return demand.keeping_its_sleep(timing) if keep_sleeps else timing

    mains = _mains_timing(main, demands, longest, fits, keep_sleeps) if main else None

    def timing_of(demand: Demand) -> Timing:
        if mains and demand is main:
            return mains
        own = _own_timing(demand, 0, longest, partial(fits, demand) if fits else None)
        if not (mains and demand.follows):
            return kept(demand, own)
        least = demand.behind(mains)
        timing = replace(
            least,
            pause=max(least.pause, own.pause if demand.follows is Follows.AT_LEAST else 0),
            max_delay=max(least.max_delay, own.max_delay),
            wait=max(least.wait, own.wait),
        ).tidied()
        if fits and not fits(demand, timing):
            timing = _shrunk(least, demand.bare.postponed(least.shift), partial(fits, demand))
        return kept(demand, timing)

    return [timing_of(demand) for demand in demands]


def _mains_timing(
    main: Demand, demands: list[Demand], longest: int, fits: _Fits | None, keep_sleep: bool
) -> Timing:
    """Long enough for all that keep in step with it, and short enough for all to keep up."""
    in_step = (demand for demand in demands if demand.follows is Follows.IN_STEP)
    shift = max((demand.own().shift for demand in in_step), default=0)
    if fits is None:
        return _own_timing(main, shift, longest, None)
    bound = [demand for demand in demands if demand.follows and (demand.acts or demand.stays)]
    # A gap in which nothing else happens may narrow, to the time that the main container exits in.
    least_gap = None if any(demand.acts for demand in bound) else max(1, main.bare.reserve)

    def keeps_up(demand: Demand, option: Timing) -> bool:
        least = demand.behind(option)
        if least_gap and not (option.slack and demand.watches):
            spare = max(0, demand.bare.signal - main.bare.signal - least_gap)
            least = replace(least, pause=max(0, least.pause - spare))
        return fits(demand, least)

    def all_fit(option: Timing) -> bool:
        return fits(main, option) and all(keeps_up(demand, option) for demand in bound)

    timing = _own_timing(main, shift, longest, all_fit)
    longer = main.keeping_its_sleep(timing) if keep_sleep else timing
    return longer if longer is timing or all(keeps_up(d, longer) for d in bound) else timing


def _own_timing(
    demand: Demand, shift: int, longest: int, fits: Callable[[Timing], bool] | None
) -> Timing:
    """`longest` bounds the delay `max`."""
    timing = demand.own(shift)
    if fits is None:
        return timing
    if not fits(timing):
        return _shrunk(timing, replace(demand, max_delay=0, wait=0).own(shift), fits)
    if demand.delay == MAX:
        return _most(replace(timing, pause=max(longest, timing.pause)), "pause", fits)
    return timing


def _shrunk(timing: Timing, waitless: Timing, fits: Callable[[Timing], bool]) -> Timing:
    """max-delay gives way first, then the wait, then the pause."""
    if fits(timing):
        return timing
    if (option := _most(timing, "max_delay", fits)).max_delay > option.delay:
        return option
    if (option := _most(replace(timing, max_delay=0), "wait", fits)).wait:
        return option
    return _most(waitless, "pause", fits)


def _most(timing: Timing, field: str, fits: Callable[[Timing], bool]) -> Timing:
    """With as much of this field as fits."""

    def with_only(seconds: int) -> Timing:
        return replace(timing, **{field: seconds}).tidied()

    options = range(1, min(getattr(timing, field), MAX_SECONDS) + 1)
    return with_only(bisect_left(options, True, key=lambda seconds: not fits(with_only(seconds))))
