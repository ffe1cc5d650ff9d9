"""One workload's page: the bars, the settings, each way of stopping, and the findings."""

from collections.abc import Iterable, Iterator

from webhook.audit.offline import Explanation
from webhook.manifests.objects import WorkloadManifest
from webhook.planner import (
    Action,
    Assessment,
    ContainerShutdown,
    Finding,
    Order,
    Outcome,
    Severity,
    ways_of_stopping,
)
from webhook.report.explain.bars import Bar, legend
from webhook.report.explain.phases import phases_of
from webhook.report.explain.settings import DEFAULT, SettingInForce, settings_in_force
from webhook.report.explain.table import stopping_table
from webhook.report.findings import LEFT_ALONE, finding_lines
from webhook.report.terminal import Line, Span, Style, Terminal
from webhook.wording import some

_BAR_MARGIN = len("    before ")
_SOURCES = {DEFAULT: "by default", "defaults": "from the config", "annotation": "from annotations"}


def page(terminal: Terminal, explanation: Explanation) -> Iterator[Line]:
    workload = explanation.workload
    yield from heading(terminal, workload)
    yield from terminal.wrap(verdict(terminal, explanation), 2)
    yield from _bars(terminal, explanation)
    yield []
    yield from _settings(terminal, explanation)
    yield from _facts(terminal, explanation)
    yield []
    yield from stopping_table(
        terminal, list(ways_of_stopping(workload.pod, explanation.assessment.expected))
    )
    if explanation.findings:
        yield []
        yield from findings(terminal, explanation, explanation.findings)


def heading(terminal: Terminal, workload: WorkloadManifest) -> Iterator[Line]:
    name = f"{workload.namespace}/{workload.name}" if workload.namespace else workload.name
    title = [Span(f"{workload.kind} "), Span(name or "(no name)", Style.BOLD)]
    place = [Span(workload.place(), Style.DIM)]
    yield from terminal.flow([title, place], hang=2)


def findings(
    terminal: Terminal, explanation: Explanation, found: Iterable[Finding]
) -> Iterator[Line]:
    def rank(finding: Finding) -> tuple[bool, int]:
        return explanation.accepts(finding), list(Severity).index(finding.severity)

    for finding in sorted(found, key=rank):
        place = explanation.workload.place(finding)
        yield from finding_lines(terminal, finding, place, explanation.accepts(finding))


def verdict(terminal: Terminal, explanation: Explanation) -> list[Span]:
    before, after = explanation.assessment.current.grace, explanation.assessment.expected.grace
    grace = f"{before}s {terminal.symbol('→', '->')} {after}s" if after != before else f"{after}s"
    if (authored := explanation.assessment.plan.grace_before) < before == after:
        grace += f" ({authored}s before lameduck)"
    return [_state(explanation), Span(f"Grace period {grace}.")]


def _state(explanation: Explanation) -> Span:
    assessment = explanation.assessment
    outcome, expected = assessment.plan.outcome, assessment.expected
    if outcome is Outcome.INVALID_SETTING:
        return Span("Left as it is, because a setting is invalid.", Style.RED)
    if explanation.situation.excluded and assessment.changes:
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


def _facts(terminal: Terminal, explanation: Explanation) -> Iterator[Line]:
    """What lameduck knows about the programs. The JSON report has each fact's source."""
    containers = explanation.assessment.expected.containers
    for container in containers:
        for fact in container.facts.used:
            where = f" in {container.name}" if containers[1:] else ""
            known = [Span(f"known{where}:", Style.DIM), Span(f"{fact.program}: {fact.statement}")]
            yield from terminal.wrap(known, 2, hang=2)


def _bars(terminal: Terminal, explanation: Explanation) -> Iterator[Line]:
    shutdowns = {"now": explanation.assessment.expected}
    if explanation.assessment.changes:
        last = "asked" if explanation.assessment.plan.outcome is Outcome.DENIED else "after"
        shutdowns = {
            "before": explanation.assessment.current,
            last: explanation.assessment.expected,
        }
    rows = {title: phases_of(shutdown) for title, shutdown in shutdowns.items()}
    lengths = (sum(phase.seconds for phase in row) for each in rows.values() for row in each)
    horizon = max(explanation.assessment.expected.grace, *lengths)
    cells = max(8, terminal.width - _BAR_MARGIN - len(f"| {horizon}s"))
    for index, container in enumerate(explanation.assessment.expected.containers):
        yield []
        about = Span(_describe(container, explanation), Style.DIM)
        yield from terminal.wrap([Span(container.name, Style.BOLD), about], 2, hang=2)
        unlabelled = []
        for title, shutdown in shutdowns.items():
            bar = Bar(terminal, rows[title][index], shutdown.grace, horizon, cells)
            yield [Span(f"    {title}".ljust(_BAR_MARGIN)), *bar.line]
            unlabelled += bar.unlabelled
        yield [Span(" " * _BAR_MARGIN), *bar.axis()]
        yield from terminal.flow(legend(terminal, unlabelled), _BAR_MARGIN)


def _describe(container: ContainerShutdown, explanation: Explanation) -> str:
    notes = ["native sidecar"] if container.sidecar else []
    expected = explanation.assessment.expected
    if container is expected.main and expected.containers[1:]:
        notes.append("main container")
    if not container.selected and explanation.assessment.plan.containers:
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
    elif container.action is Action.KEPT or not timing.pause + timing.wait:
        notes.append(f"{hook} runs at once")
    elif timing.order is Order.HOOK_FIRST:
        notes.append(f"{hook} runs at once, beside the {timing.pause}s delay")
    else:
        notes.append(f"{hook} runs after the {'wait' if timing.wait else 'delay'}")
    if container.settings.before and container.action is Action.WRAPPED:
        notes.append("announced by `before`")
    return f"({'; '.join(notes)})"


def _settings(terminal: Terminal, explanation: Explanation) -> Iterator[Line]:
    """By source. What holds for only some of the containers says for which."""
    containers = [c for c in explanation.assessment.expected.containers if c.selected]
    holders: dict[SettingInForce, list[str]] = {}
    for container in containers:
        for setting in settings_in_force(
            container.settings, bool(explanation.assessment.plan.containers)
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
