"""Fits the containers' timings and the grace period to each other."""

from collections.abc import Sequence
from enum import Enum, auto
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from webhook.planner.settings.declarations import GracePolicy
from webhook.planner.settings.values import MAX, Delay
from webhook.planner.timing import Timing
from webhook.pod import MAX_INT64


class Follows(Enum):
    """How far a container is postponed when the main one is shifted."""

    AT_LEAST = auto()  # by the shift, or by more if its own delay asks for more
    IN_STEP = auto()  # by exactly the shift
    AHEAD = auto()  # the same, and it must get its signal first whatever an earlier pass gave it
    OUTLASTS = auto()  # until the main container's hook has done its known sleeping


class EarlierPauses(Struct, frozen=True, gc=False):
    """A follower keeps its own for as long as the main container keeps its."""

    own: int
    mains: int


class Demand(Struct, frozen=True, gc=False):
    """What one selected container asks of the grace period."""

    bare: Timing  # with nothing added
    delay: Delay
    wait: int
    sidecar: bool
    least_pause: int = 0  # what it keeps of a sleep that it came with
    follows: Follows | None = None
    earlier: EarlierPauses | None = None

    def wanted(self, main: Timing | None = None) -> Timing:
        """`max` takes only what is left over, so it asks for nothing."""
        own = self.bare.delayed(0 if self.delay == MAX else self.delay, self.wait)
        if main is None or self.follows is None:
            return own
        shift = main.signal if self.follows is Follows.OUTLASTS else main.shift
        postponed = self.bare.postponed(shift, self.wait)
        if self.earlier and self.earlier.mains == main.pause:
            postponed = self.keeping(self.earlier.own, postponed, main)
        return postponed if postponed.pause > own.pause else own

    def keeping(self, pause: int, timing: Timing, main: Timing | None) -> Timing:
        """With a longer pause that it came with, unless that would cost it its head start."""
        kept = replace(timing, pause=max(pause, timing.pause))
        if main and self.follows is Follows.AHEAD and kept.signal >= main.signal:
            return timing
        return kept


class Grace(Struct, frozen=True, gc=False):
    incoming: int
    authored: int | None = None  # before an earlier pass extended it, where status tells
    already_added: int = 0  # by wrappers that came without status
    limit: int | None = None  # the most that it may become
    lowered: bool = False  # since our last pass, so that our own sleeps may no longer fit


class Budget(Struct, frozen=True, gc=False):
    before: int
    after: int
    need: int
    timings: Sequence[Timing]
    asked: Sequence[Timing]  # what each container would get, were the grace period long enough


def pod_need(containers: Sequence[tuple[Timing, bool]]) -> int:
    """For timings paired with "is a sidecar". Hooks run side by side; sidecars exit in turn."""
    together = in_turn = 0
    for timing, sidecar in containers:
        together = max(together, timing.duration if sidecar else timing.need)
        in_turn += timing.reserve if sidecar else 0
    return together + in_turn


def settle(
    demands: list[Demand],
    main: Demand | None,
    grace: Grace,
    policy: GracePolicy,
    max_extension: int,
) -> Budget:
    """`main` is one of the demands, unless the main container is left out."""
    if demands == [main]:
        return _settle_alone(demands[0], grace, policy, max_extension)
    return _settle(demands, main, grace, policy, max_extension)


# Most pods have one container, and ask for the same few numbers. An entry is under 1 KiB.
@lru_cache(maxsize=128)
def _settle_alone(main: Demand, grace: Grace, policy: GracePolicy, max_extension: int) -> Budget:
    return _settle([main], main, grace, policy, max_extension)


def _settle(
    demands: list[Demand],
    main: Demand | None,
    grace: Grace,
    policy: GracePolicy,
    max_extension: int,
) -> Budget:
    before, after = grace.authored or grace.incoming, grace.incoming
    sidecars = [demand.sidecar for demand in demands]
    if policy is GracePolicy.EXTEND:
        mains_wish = main.wanted() if main else None
        wanted = [demand.wanted(mains_wish) for demand in demands]
        added = max((timing.added for timing in wanted), default=0)
        before = max(1, before - min(added, grace.already_added))
        enough = max(before + added, pod_need(list(zip(wanted, sidecars, strict=True))))
        limit = MAX_INT64 if grace.limit is None else grace.limit
        after = max(after, min(enough, before + max_extension, limit))

    for_hooks = after - sum(demand.bare.reserve for demand in demands if demand.sidecar)
    fitter = _Fitter(for_hooks, policy in (GracePolicy.EXTEND, GracePolicy.FIT), grace.lowered)
    mains = fitter.fit(main, None, fitter.most_shift(main, demands)) if main else None
    asked = [demand.wanted(mains) for demand in demands]
    timings = [
        mains if mains and demand is main else fitter.fit(demand, mains) for demand in demands
    ]
    need = pod_need(list(zip(timings, sidecars, strict=True)))
    return Budget(before, after, need, timings, asked)


class _Fitter(Struct, frozen=True, gc=False):
    """Fits timings to a grace period that is settled."""

    for_hooks: int  # the grace period, less what the sidecars need to exit
    shrinks: bool
    lowered: bool

    def fit(self, demand: Demand, main: Timing | None, most_shift: int | None = None) -> Timing:
        timing, available = demand.wanted(main), self._available(demand)
        if timing.duration > available and self.shrinks:
            waitless = replace(demand, wait=0).wanted(main)
            timing = _shrunk(timing, waitless, available)
        elif demand.delay == MAX:
            timing = max(timing, timing.filling(available), key=lambda option: option.pause)
        gives_way = self.shrinks or demand.delay == MAX
        if most_shift is not None and timing.shift > most_shift and gives_way:
            timing = demand.bare.postponed(most_shift, timing.wait)
        if timing.pause < demand.least_pause and not self.lowered:
            return demand.keeping(demand.least_pause, timing, main)
        return timing

    def most_shift(self, main: Demand, demands: list[Demand]) -> int | None:
        """The longest shift after which those that outlasted the main container still can."""
        limits = []
        for demand in demands:
            gap = demand.bare.signal - main.bare.signal
            if demand.follows is None or gap <= 0:
                continue
            slack = max(0, self._available(demand) - demand.bare.duration)
            # The gap may narrow to the time that the main container takes to exit, but no more.
            limits.append(slack + gap - min(gap, max(1, main.bare.reserve)))
        return min(limits, default=None)

    def _available(self, demand: Demand) -> int:
        return self.for_hooks if demand.sidecar else self.for_hooks - demand.bare.reserve


def _shrunk(timing: Timing, waitless: Timing, available: int) -> Timing:
    """The wait gives way first, then the delay."""
    wait = available - (timing.duration - timing.wait)
    if wait > 0:
        return replace(timing, wait=wait)
    return min(waitless, waitless.filling(available), key=lambda option: option.pause)
