"""A container as the planner sees it: what it came with, and the hook that a timing gives it."""

from msgspec import Struct
from msgspec.structs import replace

from webhook.planner.budget import Demand, EarlierPauses, Follows
from webhook.planner.hooks import toolbox
from webhook.planner.hooks.unwrap import (
    Unwrapped,
    bare_timing,
    read_hook,
    standing_timing,
    whole_seconds,
)
from webhook.planner.hooks.wrapper import Wrapper
from webhook.planner.result import UNNAMED, ContainerShutdown
from webhook.planner.settings.declarations import KNOWN_PROGRAM, Settings
from webhook.planner.settings.values import MAX, Delay
from webhook.planner.status import Action, Record
from webhook.planner.timing import Timing
from webhook.pod import Container, Exec, Handler, Sleep, Slot
from webhook.programs import Facts, facts_of
from webhook.shell import CostBudget, Reading, shell_of
from webhook.shell.commands import program_name

# An exec sleep ends when its app exits, and a native one does not. One that exceeds the delay
# by more than this is a worker's "wait until I am done".
_LONG_SLEEP = 60


class ContainerDraft(Struct, gc=False):
    """One container on its way through the planner."""

    slot: Slot
    settings: Settings
    facts: Facts
    unwrapped: Unwrapped
    selected: bool
    reading: Reading
    hook: Handler | None  # the one that it came with, until the budget is settled
    follows: Follows | None = None
    earlier_pauses: EarlierPauses | None = None
    delay: Delay = 0  # what it can be given, which may be less than its settings ask
    wait: int = 0
    wrapper: Wrapper | None = None
    obstacle: str | None = None  # why it can't have the wrapper that it needs, and the cure
    sleep_does_harm: bool = False  # so that one from an earlier pass comes off
    unwrappable: bool = False  # the obstacle costs it its delay too
    # With `before`, `command` or a wait it is wrapped even if the budget leaves nothing to add:
    # the wrapper may be the only proof of a shell that the next pass has.
    always_wrapped: bool = False

    @property
    def name(self) -> str:
        return self.slot.container.name

    @property
    def named(self) -> bool:
        """Whether the user singled it out."""
        return bool(self.settings.own_keys) or self.name in (self.settings.containers or ())

    @property
    def native_sleep(self) -> int:
        """The seconds of the native sleep that it came with, if any."""
        hook = self.slot.container.pre_stop
        return hook.sleep.seconds if hook and hook.sleep else 0

    @property
    def has_our_sleep(self) -> bool:
        return self.unwrapped.marked and not self.unwrapped.wrapper

    @property
    def waits_for_its_app(self) -> bool:
        hook, delay = self.unwrapped.hook, self.settings.delay
        if not (hook and hook.exec and self.reading.only_sleeps) or self.facts.shell is False:
            return False
        if delay == MAX or self.settings.command:
            return False
        return self.reading.sleeps > (delay + _LONG_SLEEP) * 1000

    def bare_timing(self) -> Timing:
        return bare_timing(self.reading, self.settings)

    def incoming_timing(self) -> Timing:
        if _lacks_its_shell(self.slot.container.pre_stop, self.facts):
            return Timing(reserve=self.settings.reserve)
        return standing_timing(self.bare_timing(), self.unwrapped)

    def demand(self) -> Demand:
        bare, least_pause = self.bare_timing(), 0
        if self.reading.only_sleeps and not self.always_wrapped:
            standing = whole_seconds(self.reading.sleeps) + self.unwrapped.extra_sleep
            least_pause = standing - bare.sleeps
        return Demand(
            bare,
            self.delay,
            self.wait,
            self.slot.sidecar,
            least_pause,
            self.follows,
            self.earlier_pauses,
        )

    def hook_for(self, timing: Timing, grace: int) -> tuple[Handler | None, Record]:
        """The hook that gives this timing, and its record for the status."""
        # The API server refuses a native sleep that is longer than the grace period.
        standing = min(self.native_sleep, grace)
        if self.wrapper and timing.delay < standing and not self.settings.command:
            authored = min(self.native_sleep - self.unwrapped.extra_sleep, grace)
            return self.untouched(grace), Record(Action.SLEEP, standing, standing, authored)
        if self.wrapper and (self.always_wrapped or timing.pause):
            ports = self.slot.container.tcp_ports if timing.wait else ()
            wrapper = replace(
                self.wrapper, order=timing.order, pause=timing.pause, wait=timing.wait, ports=ports
            )
            return Handler(exec=Exec(wrapper.argv())), Record(Action.WRAPPED, timing.delay)
        seconds = min(timing.pause + timing.sleeps, grace)
        if self._becomes_native(timing, seconds):
            record = Record(Action.SLEEP, seconds, seconds, min(timing.sleeps, seconds))
            return Handler(sleep=Sleep(seconds)), record
        hook = None if self.has_our_sleep else self.untouched(grace)
        return hook, Record(Action.KEPT, timing.delay)

    def _becomes_native(self, timing: Timing, seconds: int) -> bool:
        if not self.reading.only_sleeps or not seconds or self.waits_for_its_app:
            return False
        if self.has_our_sleep:
            return True
        wanted = self.delay or timing.pause or _lacks_its_shell(self.unwrapped.hook, self.facts)
        return bool(wanted) and seconds >= timing.sleeps

    def untouched(self, grace: int) -> Handler | None:
        """Its hook with no wrapper. A native sleep of ours stays, as far as the pod is valid."""
        if self.unwrapped.wrapper:
            return self.unwrapped.hook
        if self.has_our_sleep and (self.sleep_does_harm or is_override(self.slot.container)):
            return self.unwrapped.hook
        return self.valid_hook(grace)

    def valid_hook(self, grace: int) -> Handler | None:
        """The hook that it came with, but with no sleep of ours that exceeds the grace period."""
        if self.has_our_sleep and self.native_sleep > grace:
            return Handler(sleep=Sleep(grace)) if grace else None
        return self.slot.container.pre_stop

    def shutdown(self, action: Action, timing: Timing) -> ContainerShutdown:
        program = self.reading.program or (None if self.reading.only_sleeps else UNNAMED)
        return ContainerShutdown(
            self.name,
            self.slot.sidecar,
            self.selected,
            action,
            program,
            self.settings,
            timing,
            self.facts,
            self.unwrappable,
        )


def is_override(container: Container) -> bool:
    """Istio merges such a container into its own sidecar, where our hook would be a second one."""
    return container.image == "auto"


def read_container(
    slot: Slot, settings: Settings, facts: Facts, unwrapped: Unwrapped, main: bool, cost: CostBudget
) -> ContainerDraft:
    """The container with its own hook read, and nothing planned for it yet."""
    container = slot.container
    if command := settings.command:  # the next pass will see only this hook
        argv = ("sh", "-c", command) if isinstance(command, str) else command
        facts = facts_of(container, Handler(exec=Exec(argv)))
    if facts.reserve and facts.reserve > settings.reserve and "reserve" not in settings.sources:
        sources = {**settings.sources, "reserve": KNOWN_PROGRAM}
        settings = replace(settings, reserve=facts.reserve, sources=sources)
    reading = read_hook(unwrapped.hook, container, cost)
    # One that only sleeps keeps its time, since a native sleep can stand in for it.
    if _lacks_its_shell(unwrapped.hook, facts) and not reading.only_sleeps:
        reading = Reading(program=reading.program)
    listed = settings.containers is None or container.name in settings.containers
    selected = settings.enabled and listed and not is_override(container)
    draft = ContainerDraft(slot, settings, facts, unwrapped, selected, reading, container.pre_stop)
    drains_a_mesh = facts.mesh and unwrapped.hook and (slot.sidecar or not reading.only_sleeps)
    if drains_a_mesh and not (main or draft.named):
        draft.selected = False
    return draft


def _lacks_its_shell(hook: Handler | None, facts: Facts) -> bool:
    """Whether it names a shell or `sleep` in an image known to lack them, and so fails."""
    if facts.shell is not False or hook is None:
        return False
    if hook.argv and program_name(hook.argv[0]) == "sleep":
        return True
    return shell_of(hook.argv) not in (None, *toolbox.SHELLS)
