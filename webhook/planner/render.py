"""Gives each container the hook that its choice and its timing make."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from webhook.planner import earlier
from webhook.planner.budget import Budget
from webhook.planner.choose import Blocked, Choice, LeftOut, Selected, Wrapped
from webhook.planner.read import SeenContainer, SeenPod, program_label
from webhook.planner.result import ContainerShutdown
from webhook.planner.settings.values import MAX, Delay
from webhook.planner.status import Action, Record
from webhook.planner.timing import Timing
from webhook.pod import Exec, Handler, Pod, Sleep


class Row(Struct, frozen=True, gc=False):
    """One container, from what it came with to how it will stop."""

    seen: SeenContainer
    shutdown: ContainerShutdown
    hook: Handler | None
    choice: Choice | None = None  # None for a pod that is judged as it stands
    record: Record | None = None
    asked_delay: Delay = 0  # were the grace period long enough
    asked_wait: int = 0

    @property
    def name(self) -> str:
        return self.shutdown.name

    @property
    def timing(self) -> Timing:
        return self.shutdown.timing

    @property
    def selected(self) -> bool:
        return self.shutdown.selected

    @property
    def bare(self) -> Timing:
        """With nothing added to the hook that it will run."""
        return self.choice.demand.bare if isinstance(self.choice, Wrapped) else self.seen.bare

    @property
    def hook_is_replaced(self) -> bool:
        return isinstance(self.choice, Wrapped) and bool(self.seen.settings.command)


def render(seen: SeenPod, choices: Sequence[Choice], budget: Budget) -> tuple[Row, ...]:
    settled = zip(budget.timings, budget.asked, strict=True)
    return tuple(
        _left_out(each, choice, budget.after)
        if isinstance(choice, LeftOut)
        else _row(each, choice, *next(settled), budget.after, seen.pod)
        for each, choice in zip(seen.containers, choices, strict=True)
    )


def _left_out(each: SeenContainer, choice: LeftOut, grace: int) -> Row:
    hook = earlier.unwrapped_hook(each, grace, choice.sleep_does_harm)
    timing = each.standing
    if hook == each.unwrapped.hook:
        timing = replace(timing, pause=0, wait=0)
    shutdown = replace(each.standing_shutdown(), selected=False, action=Action.KEPT, timing=timing)
    return Row(each, shutdown, hook, choice)


def _row(
    each: SeenContainer,
    choice: Selected,
    timing: Timing,
    asked: Timing,
    grace: int,
    pod: Pod,
) -> Row:
    demand = choice.demand
    hook, record = _hook(each, choice, timing, grace, pod)
    shutdown = ContainerShutdown(
        each.name,
        each.slot.sidecar,
        True,
        record.action,
        program_label(choice.reading if isinstance(choice, Wrapped) else each.reading),
        each.settings,
        timing,
        each.facts,
        isinstance(choice, Blocked),
    )
    delay = demand.delay
    if demand.follows and asked.pause and delay != MAX:
        delay = max(delay, asked.delay)
    return Row(each, shutdown, hook, choice, record, delay, demand.wait)


def _hook(
    each: SeenContainer, choice: Selected, timing: Timing, grace: int, pod: Pod
) -> tuple[Handler | None, Record]:
    """The hook that gives this timing, and its record for the status."""
    if isinstance(choice, Wrapped):
        if record := earlier.longer_sleep(each, timing, grace):
            return earlier.unwrapped_hook(each, grace), record
        if choice.always or timing.pause:
            wrapper = choice.wrapper.timed(timing, pod, each.slot.container.tcp_ports, False)
            return Handler(exec=Exec(wrapper.argv())), Record(Action.WRAPPED, timing.delay)
    seconds = min(timing.pause + timing.sleeps, grace)
    if _becomes_native(each, choice.demand.delay, timing, seconds):
        record = Record(Action.SLEEP, seconds, seconds, min(timing.sleeps, seconds))
        return Handler(sleep=Sleep(seconds)), record
    hook = None if earlier.has_our_sleep(each) else earlier.unwrapped_hook(each, grace)
    return hook, Record(Action.KEPT, timing.delay)


def _becomes_native(each: SeenContainer, delay: Delay, timing: Timing, seconds: int) -> bool:
    if not each.reading.only_sleeps or not seconds or each.waits_for_its_app:
        return False
    if earlier.has_our_sleep(each):
        return True
    return bool(delay or timing.pause or each.lacks_its_shell) and seconds >= timing.sleeps
