"""A workload's timeline: the bars, the settings and each way of stopping."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from webhook.audit.workload import Workload
from webhook.planner import (
    Action,
    Assessment,
    ContainerShutdown,
    Order,
    Outcome,
    Settings,
    ways_of_stopping,
)
from webhook.planner.settings.declarations import SETTINGS
from webhook.report.explain_bars import Bar, legend, phases_of
from webhook.report.explain_table import stopping_table
from webhook.report.findings import LEFT_ALONE, title_of
from webhook.report.terminal import Line, Span, Style, Terminal
from webhook.wording import some

DEFAULT = "default"
_BAR_MARGIN = len("    before ")
_SOURCES = {DEFAULT: "by default", "defaults": "from the config", "annotation": "from annotations"}


class SettingInForce(NamedTuple):
    key: str
    value: Any
    source: str

    def __str__(self) -> str:
        return f"{self.key} {SETTINGS[self.key].show(self.value)}"


def settings_in_force(settings: Settings, planned: bool) -> tuple[SettingInForce, ...]:
    """Those that were chosen, and the defaults that shape every timeline."""
    return tuple(
        SettingInForce(key, settings.value_of(key), settings.sources.get(key, DEFAULT))
        for key, setting in SETTINGS.items()
        if (planned or setting.measures_any_pod)
        and (key in settings.sources or setting.always_shown)
    )


def pages(terminal: Terminal, workloads: Iterable[Workload], alone: bool) -> Iterator[Line]:
    """Workloads that stop alike share one."""
    titles: dict[tuple[tuple[Span, ...], ...], list[Line]] = defaultdict(list)
    for workload in workloads:
        place = workload.controller.place() if workload.controller else ""
        title = terminal.flow([title_of(workload), [Span(str(place), Style.DIM)]], hang=2)
        titles[tuple(map(tuple, _page(terminal, workload, alone)))].extend(title)
    for page, lines in titles.items():
        yield from (*lines, *map(list, page), [])


def _page(terminal: Terminal, workload: Workload, alone: bool) -> Iterator[Line]:
    yield from terminal.wrap(_verdict(terminal, workload), 2)
    yield from _bars(terminal, workload, named=alone or bool(workload.shutdown.containers[1:]))
    if not (alone or workload.assessment.opted_in):
        return
    yield []
    yield from _settings(terminal, workload)
    yield from _facts(terminal, workload)
    yield []
    ways = ways_of_stopping(workload.pod, workload.assessment.expected)
    yield from stopping_table(terminal, list(ways))


def _verdict(terminal: Terminal, workload: Workload) -> list[Span]:
    before, after = workload.assessment.current.grace, workload.assessment.expected.grace
    grace = f"{before}s {terminal.symbol('→', '->')} {after}s" if after != before else f"{after}s"
    if (authored := workload.assessment.plan.grace_before) < before == after:
        grace += f" ({authored}s before lameduck)"
    return [_state(workload), Span(f"Grace period {grace}.")]


def _state(workload: Workload) -> Span:
    assessment = workload.assessment
    outcome, expected = assessment.plan.outcome, assessment.expected
    if outcome is Outcome.INVALID_SETTING:
        return Span("Left as it is, because a setting is invalid.", Style.RED)
    if workload.excluded and assessment.changes:
        sentence = "The webhook never sees its namespace, so this is only what `inject` would do."
        return Span(sentence, Style.YELLOW)
    if outcome is Outcome.DENIED:
        return Span("Refused by grace-policy deny.", Style.RED)
    if expected.managed:
        return _delayed(assessment)
    if outcome is Outcome.NOT_ENABLED:
        choice = "Not opted in" if assessment.could_opt_in else "Opted out"
        return Span(f"{choice}, so checked as it stands.")
    if outcome is Outcome.PLANNED:
        return Span("Opted in, but gets no delay.", Style.YELLOW)
    if assessment.plan.skipped:
        return Span(f"Left alone: {LEFT_ALONE[assessment.plan.skipped]}.")
    return Span("Left alone.")


def _delayed(assessment: Assessment) -> Span:
    expected, main = assessment.expected, assessment.expected.main
    if main.unwrappable or not (expected.delay or main.action is Action.WRAPPED):
        return Span(f"Partly delayed: its main container {main.name} gets no delay.", Style.YELLOW)
    if expected.partly_delayed:
        names = some([container.name for container in expected.containers if container.unwrappable])
        return Span(f"Partly delayed: no delay for {names}.", Style.YELLOW)
    if not expected.delay:
        return Span("Its hook is wrapped, with no delay.")
    if not assessment.changes:
        return Span("Already has its delay.", Style.GREEN)
    return Span(f"Gets {'a new' if assessment.current.managed else 'its'} delay.", Style.GREEN)


def _facts(terminal: Terminal, workload: Workload) -> Iterator[Line]:
    """What lameduck knows about the programs. The JSON report has each fact's source."""
    containers = workload.assessment.expected.containers
    for container in containers:
        for fact in container.facts.used:
            where = f" in {container.name}" if containers[1:] else ""
            known = [Span(f"known{where}:", Style.DIM), Span(f"{fact.program}: {fact.statement}")]
            yield from terminal.wrap(known, 2, hang=2)


def _bars(terminal: Terminal, workload: Workload, named: bool) -> Iterator[Line]:
    shutdowns = {"now": workload.assessment.expected}
    if workload.assessment.changes:
        last = "asked" if workload.assessment.plan.outcome is Outcome.DENIED else "after"
        shutdowns = {
            "before": workload.assessment.current,
            last: workload.assessment.expected,
        }
    rows = {title: phases_of(shutdown) for title, shutdown in shutdowns.items()}
    lengths = (sum(phase.seconds for phase in row) for each in rows.values() for row in each)
    horizon = max(workload.assessment.expected.grace, *lengths)
    cells = max(8, terminal.width - _BAR_MARGIN - len(f"| {horizon}s"))
    for index, container in enumerate(workload.assessment.expected.containers):
        yield []
        name = [Span(container.name, Style.BOLD)] if named else []
        yield from terminal.wrap([*name, Span(_describe(container, workload), Style.DIM)], 2, 2)
        unlabelled = []
        for title, shutdown in shutdowns.items():
            bar = Bar(terminal, rows[title][index], shutdown.grace, horizon, cells)
            yield [Span(f"    {title}".ljust(_BAR_MARGIN)), *bar.line]
            unlabelled += bar.unlabelled
        yield [Span(" " * _BAR_MARGIN), *bar.axis()]
        yield from terminal.flow(legend(terminal, unlabelled), _BAR_MARGIN)


def _describe(container: ContainerShutdown, workload: Workload) -> str:
    notes = ["native sidecar"] if container.sidecar else []
    expected = workload.assessment.expected
    if container is expected.main and expected.containers[1:]:
        notes.append("main container")
    if not container.selected and workload.assessment.plan.containers:
        notes.append("left out")
    hook, timing = container.hook_name, container.timing
    if container.action is Action.SLEEP:
        notes.append("a native sleep")
    elif container.program is None:
        notes.append("no hook of its own" if container.action is Action.WRAPPED else "no hook")
    elif container.program == "sleep":
        notes.append("its hook only sleeps")
    elif timing.lead and not timing.added:
        notes.append(f"{hook} runs after the hook's own sleep")
    elif (
        container.action is Action.KEPT
        or not timing.pause + timing.linger + timing.wait + timing.hold
    ):
        notes.append(f"{hook} runs at once")
    elif timing.order is Order.HOOK_FIRST:
        notes.append(f"{hook} runs at once, beside the {timing.pause}s delay")
    else:
        notes.append(f"{hook} runs after the {'wait' if timing.wait else 'delay'}")
    if timing.max_delay:
        notes.append("stays while connections arrive")
    if container.settings.before and container.action is Action.WRAPPED:
        notes.append("announced by `before`")
    return f"({'; '.join(notes)})"


def _settings(terminal: Terminal, workload: Workload) -> Iterator[Line]:
    """By source. What holds for only some of the containers says for which."""
    containers = [c for c in workload.assessment.expected.containers if c.selected]
    holders: dict[SettingInForce, list[str]] = {}
    for container in containers:
        for setting in settings_in_force(
            container.settings, bool(workload.assessment.plan.containers)
        ):
            holders.setdefault(setting, []).append(container.name)
    by_source: dict[str, list[str]] = {}
    for setting, names in sorted(holders.items(), key=lambda item: item[0].source == DEFAULT):
        scope = "" if len(names) == len(containers) else f" ({', '.join(names)})"
        title = _SOURCES.get(setting.source, f"from {setting.source}")
        by_source.setdefault(title, []).append(f"{setting}{scope}")
    width = max(map(len, by_source), default=0)
    for title, texts in by_source.items():
        items = [[Span(text)] for text in (*(f"{text}," for text in texts[:-1]), texts[-1])]
        label = [Span(title.ljust(width + 1), Style.DIM)]
        hang = width + 2 if terminal.width - width > 40 else 2
        yield from terminal.flow([label, *items], 2, hang, gap=" ")
