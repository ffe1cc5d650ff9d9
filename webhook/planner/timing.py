"""One container's way to its stop, in whole seconds."""

from msgspec import Struct
from msgspec.structs import replace

from webhook.planner.settings.declarations import Order, Settings
from webhook.planner.settings.values import MAX
from webhook.shell import Reading


class Timing(Struct, frozen=True, gc=False):
    order: Order = Order.DELAY_FIRST
    pause: int = 0  # our own sleep: before the hook, or beside it
    wait: int = 0  # the limit of wait-for-connections
    hook: int = 0
    hook_known: bool = True
    sleeps: int = 0  # what the hook certainly sleeps
    lead: int = 0  # the part of that before its first other command
    reserve: int = 0
    max_delay: int = 0  # the latest that it serves on while connections arrive, from the deletion
    hold: int = 0  # a sleep after the waits, with which it outlasts the main container's hook

    @property
    def linger(self) -> int:
        """The most that max-delay adds to the pause."""
        return max(0, self.max_delay - self.pause)

    @property
    def shift(self) -> int:
        """How much later than its author wrote it stops, at the least."""
        if self.order is Order.HOOK_FIRST:
            return max(0, self.pause - self.sleeps) + self.hold
        return self.pause + self.hold

    @property
    def added(self) -> int:
        """The most time that we add to the hook."""
        serves = max(self.pause, self.max_delay)
        if self.order is Order.HOOK_FIRST:
            serves = max(0, serves - self.sleeps)
        return serves + self.wait + self.hold

    @property
    def slack(self) -> int:
        """How much of that depends on its traffic."""
        return self.added - self.shift

    @property
    def begins_to_stop(self) -> int:
        """At the earliest. A hook that runs first only announces, and any other may stop it."""
        return self.signal if self.order is Order.HOOK_FIRST else self.delay

    @property
    def signal(self) -> int:
        """When its stop signal comes, at the earliest."""
        return self.sleeps + self.shift

    @property
    def waits_until(self) -> int:
        """When max-delay and the wait are over, if both run to their limits."""
        beside = self.hook if self.order is Order.HOOK_FIRST else 0
        return max(self.pause, self.max_delay, beside) + self.wait

    @property
    def duration(self) -> int:
        """From deletion to the stop signal, at the longest."""
        return self.waits_until + self.hold + (0 if self.order is Order.HOOK_FIRST else self.hook)

    @property
    def need(self) -> int:
        return self.duration + self.reserve

    @property
    def delay(self) -> int:
        """The least time that the container keeps serving."""
        if self.order is Order.HOOK_FIRST:
            return max(self.pause, self.lead) + self.hold
        return self.pause + self.hold + self.lead

    @property
    def hook_start(self) -> int:
        """When the container's own hook starts, at the latest."""
        return 0 if self.order is Order.HOOK_FIRST else self.waits_until + self.hold

    def delayed(self, delay: int, wait: int) -> "Timing":
        """With the pause that makes up this delay."""
        # A wait comes before the hook, so the hook's own lead cannot stand in for the delay.
        lead = 0 if wait else self.lead
        if self.order is Order.HOOK_FIRST:
            return replace(self, pause=delay if delay > lead else 0, wait=wait)
        return replace(self, pause=max(0, delay - lead), wait=wait)

    def postponed(self, shift: int) -> "Timing":
        """With the pause that makes up this shift."""
        if self.order is Order.HOOK_FIRST and shift:
            return replace(self, pause=self.sleeps + shift)
        return replace(self, pause=shift)

    def tidied(self) -> "Timing":
        """Without what would change nothing."""
        beside = self.lead if self.order is Order.HOOK_FIRST else 0
        if self.max_delay > max(self.pause, beside):
            return replace(self, pause=max(self.pause, beside))  # so it looks for all that time
        pause = self.pause if self.pause > beside or self.wait else 0
        return replace(self, pause=pause, max_delay=0)


def whole_seconds(milliseconds: int) -> int:
    return -(-milliseconds // 1000)


def bare_timing(reading: Reading, settings: Settings) -> Timing:
    """The timing with nothing of ours added."""
    lead, fraction = divmod(reading.lead, 1000)
    if settings.delay == MAX or lead >= settings.delay:
        fraction = 0
    # A pause is rounded up to whole seconds, which already pays for the lead's fraction.
    paid = fraction if reading.longest == reading.sleeps else 0
    hook = whole_seconds(reading.longest - paid)
    sleeps = reading.sleeps // 1000
    order = settings.order
    if reading.only_sleeps:
        lead = sleeps = hook
        if not (hook and settings.wait_for_connections):
            order = Order.DELAY_FIRST  # the same thing here, and a native sleep can do it
    known = reading.known
    if settings.hook_time is not None and not reading.only_sleeps:
        hook, known = max(whole_seconds(reading.sleeps - fraction), settings.hook_time), True
    return Timing(order, 0, 0, hook, known, sleeps, lead, settings.reserve)
