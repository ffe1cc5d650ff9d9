"""Gives each container the hook that its choice and its timing make."""

from collections.abc import Sequence

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from webhook.planner import earlier
from webhook.planner.budget import Budget, Demand
from webhook.planner.choose import Blocked, Choice, LeftOut, Plain, Selected, Wrapped
from webhook.planner.hooks.unwrap import unwrap
from webhook.planner.read import SeenContainer, SeenPod, program_label
from webhook.planner.result import ContainerShutdown
from webhook.planner.settings.values import Delay
from webhook.planner.status import Action, GraceChange, Record
from webhook.planner.timing import Timing
from webhook.pod import MAX_INT64, Container, Exec, Handler, Lifecycle, Pod, Sleep

# A longer hook is not repeated in the status, which must fit among the annotations.
_LONGEST_REPLACED = 16 * 1024


class Row(Struct, frozen=True, gc=False):
    """One container, from what it came with to how it will stop."""

    seen: SeenContainer
    shutdown: ContainerShutdown
    hook: Handler | None
    choice: Choice | None = None  # None for a pod that is judged as it stands
    record: Record | None = None
    asked: Timing = Timing()  # what it would get, were there time enough
    on_node: Timing = Timing()  # the same, within what its node grants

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
    def is_set_apart(self) -> bool:
        """Whether the user left it out, or gave it a delay of its own."""
        own_way = "delay" in self.seen.settings.own_keys and not self.seen.is_main
        return own_way or not self.selected

    @property
    def demand(self) -> Demand | None:
        return None if isinstance(self.choice, LeftOut | None) else self.choice.demand

    @property
    def obstacle(self) -> str | None:
        """Why it can't be wrapped, with the cure."""
        return self.choice.obstacle if isinstance(self.choice, Blocked | Plain) else None

    @property
    def lacks_extras(self) -> bool:
        """Whether it has its delay, but not the `before`, `command` or wait that it asked for."""
        settings = self.seen.settings
        waits = settings.wait_for_connections and self.seen.slot.container.tcp_ports
        asked = settings.before or settings.command or waits
        return isinstance(self.choice, Plain) and bool(self.obstacle and asked)

    @property
    def is_stuck(self) -> bool:
        """Whether it was selected, but can't be postponed."""
        choice = self.choice
        return isinstance(choice, Blocked) or (isinstance(choice, Plain) and choice.is_stuck)

    @property
    def bare(self) -> Timing:
        """With nothing added to the hook that it will run."""
        return self.choice.demand.bare if isinstance(self.choice, Wrapped) else self.seen.bare

    @property
    def hook_is_replaced(self) -> bool:
        return isinstance(self.choice, Wrapped) and bool(self.seen.settings.command)


def render(seen: SeenPod, choices: Sequence[Choice], budget: Budget) -> tuple[Row, ...]:
    settled = zip(budget.timings, budget.asked, budget.on_node, strict=True)
    rows = []
    for each, choice in zip(seen.containers, choices, strict=True):
        if isinstance(choice, LeftOut):
            rows.append(_left_out(each, budget.after))
            continue
        timing, asked, on_node = next(settled)
        hook, record = _hook(each, choice, timing, seen.pod, budget.after)
        probes = _grown_probes(each, seen, timing, budget)
        if replaced := _replaced(earlier.authors_hook(each, seen), hook, record):
            record = replace(record, replaced=replaced)
        shutdown = ContainerShutdown(
            each.name,
            each.slot.sidecar,
            True,
            record.action,
            program_label(choice.reading if isinstance(choice, Wrapped) else each.reading),
            each.settings,
            timing,
            each.facts,
            {probe: change.after for probe, change in probes.items()},
            isinstance(choice, Blocked),
        )
        if grown := {probe: c for probe, c in probes.items() if c.after > c.before}:
            record = replace(record, probes=grown)
        rows.append(Row(each, shutdown, hook, choice, record, asked, on_node))
    return tuple(rows)


def _left_out(each: SeenContainer, grace: int) -> Row:
    hook = earlier.unwrapped_hook(each, grace)
    timing = each.standing
    if hook == each.unwrapped.hook:
        timing = replace(timing, pause=0, max_delay=0, wait=0, hold=0)
    shutdown = replace(each.standing_shutdown(), selected=False, action=Action.KEPT, timing=timing)
    return Row(each, shutdown, hook, LeftOut())


def _hook(
    each: SeenContainer, choice: Selected, timing: Timing, pod: Pod, grace: int
) -> tuple[Handler | None, Record]:
    """The hook that gives this timing, and its record for the status."""
    if isinstance(choice, Wrapped):
        if record := earlier.longer_sleep(each, timing, grace):
            return earlier.unwrapped_hook(each, grace), record
        needs_a_shell = timing.max_delay or timing.wait or (timing.pause and choice.demand.acts)
        if choice.always or needs_a_shell:
            wrapper = choice.wrapper.timed(timing, pod, choice.ports, choice.demand.stays)
            record = Record(Action.WRAPPED, timing.delay, max_delay=timing.max_delay)
            return Handler(exec=Exec(wrapper.argv())), record
    seconds = min(timing.signal, grace)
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


def _grown_probes(
    each: SeenContainer, seen: SeenPod, timing: Timing, budget: Budget
) -> dict[str, GraceChange]:
    """A probe's own grace period takes in the delay too, as far as the pod's does."""
    changes = {}
    for probe, seconds in each.slot.container.probe_graces().items():
        before = earlier.authored_probe_grace(each, seen, probe, seconds)
        most = min(max(before + budget.after - budget.before, budget.after), MAX_INT64)
        if seconds > 0:
            changes[probe] = GraceChange(before, max(seconds, min(before + timing.added, most)))
    return changes


def _replaced(authored: Handler | None, hook: Handler | None, record: Record) -> Handler | None:
    """What `inject` needs besides the new hook, in order to give the author's back."""
    if hook == authored or record.action is Action.KEPT:
        return None
    shown = unwrap(Container(lifecycle=Lifecycle(hook)), record).hook
    if shown == authored:
        return None
    if authored and authored.http_get is not None and shown and shown.http_get is not None:
        # Headers may hold secrets, and annotations travel further than a spec does.
        was, now = authored.http_get, shown.http_get
        fields = {key: was.get(key) for key in sorted({*was, *now}) if was.get(key) != now.get(key)}
        authored = Handler(http_get=fields)
    try:
        fits = len(msgspec.json.encode(authored)) <= _LONGEST_REPLACED
    except UnicodeEncodeError:  # YAML may hold a lone surrogate
        fits = False
    return (authored or Handler()) if fits else None
