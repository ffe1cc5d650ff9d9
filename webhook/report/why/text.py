"""The account of one pod: what was seen is kept apart from what is inferred."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from webhook.kube.owners import WorkloadRef
from webhook.report.terminal import Line, Span, Style, Terminal
from webhook.report.why.inferences import forecast_sentences, termination_sentences
from webhook.report.why.observations import moment, observations
from webhook.termination.inferences import Termination, infer
from webhook.termination.model import Evidence, Traces
from webhook.wording import some, span


def write_text(pods: Iterable[Evidence], now: datetime) -> None:
    terminal = Terminal.detect()
    for number, evidence in enumerate(pods):
        if number:
            terminal.write([[]])
        terminal.write(account_lines(terminal, evidence, now))


def none_terminating(namespace: str, workload: WorkloadRef | None) -> str:
    chosen = f"of {workload}" if workload else "with those labels"
    return f"No pod {chosen} is terminating in {namespace}."


def gone_sentence(namespace: str, name: str, traces: Traces | None, now: datetime) -> str:
    missing = f"there is no pod {name} in {namespace}"
    if traces is None:
        return missing
    facts = [f"its kubelet began to stop it at {moment(traces.began, now)}"]
    if traces.failed_hooks:
        names = some(traces.failed_hooks)
        facts.append(f"the hook of container {names} failed or stopped its own container")
    return f"{missing} any more; {', and '.join(facts)}; `lameduck watch` shows how pods end"


def account_lines(terminal: Terminal, evidence: Evidence, now: datetime) -> Iterator[Line]:
    metadata = evidence.pod.metadata
    found = infer(evidence, now)
    if isinstance(found, Termination):
        state = f"was deleted {'' if found.start_known else 'at least '}{span(found.age)} ago"
        inferred = termination_sentences(found, now)
    else:
        state, inferred = "is not terminating", forecast_sentences(found)
    title = Span(f"Pod {metadata.namespace}/{metadata.name}", Style.BOLD)
    yield from terminal.wrap([title, Span(state)])
    yield from _section(terminal, "Seen", observations(evidence, now))
    yield from _section(terminal, "Could not read", evidence.unread)
    yield from _section(terminal, "Inferred, from its spec and this machine's clock", inferred)


def _section(terminal: Terminal, title: str, items: Iterable[str]) -> Iterator[Line]:
    for number, item in enumerate(items):
        if number == 0:
            yield []
            yield from terminal.wrap([Span(title, Style.BOLD)])
        yield from terminal.wrap([Span(f"- {item}")], indent=2, hang=2)
