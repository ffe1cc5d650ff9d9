"""What a drill is about to do, and how far it has got, on standard error."""

import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import suppress

import typer

from webhook.drill.canary import ROUNDS
from webhook.drill.manifests import needs_secret
from webhook.drill.plan import DrillPlan
from webhook.drill.run import Progress
from webhook.drill.waiting import Stage
from webhook.report.terminal import Line, Span, Style, Terminal, is_interactive
from webhook.wording import count, some, span


def announce(plan: DrillPlan) -> None:
    terminal = Terminal.detect()
    typer.echo(terminal.render(_lines(terminal, plan)), err=True)


def _lines(terminal: Terminal, plan: DrillPlan) -> Iterator[Line]:
    where = [Span("In the namespace"), Span(plan.namespace, Style.BOLD), Span("of")]
    yield from terminal.wrap([*where, Span(f"{plan.server}, this drill will:")])
    for number, step in enumerate(_steps(plan), start=1):
        yield from terminal.wrap([Span(f"{number}.", Style.DIM), *step], indent=2, hang=3)
    outage = plan.outage if plan.request.duration is None else None
    for warning in filter(None, [outage, *plan.warnings]):
        yield from terminal.wrap([Span(warning, Style.YELLOW)])


def _steps(plan: DrillPlan) -> Iterator[Line]:
    load, request = plan.load, plan.request
    if plan.leftovers:
        yield [Span(f"remove what an earlier drill left: {some(plan.leftovers)}")]
    made = []
    if plan.creates_canary:
        made.append(f"the Deployment and Service {plan.workload.name}")
    if plan.from_pod:
        secret = " and a Secret" if needs_secret(load) else ""
        made.append(f"a Job with {count(plan.senders, 'pod')}{secret}")
    if made:
        yield [Span(f"create {', and '.join(made)}, using the image {plan.image}")]
    yield _sending(plan)

    workload = Span(str(plan.workload), Style.BOLD)
    condition = "if those all succeed for a few seconds"
    if request.duration is not None:
        yield [Span(f"watch for {span(request.duration)} while you roll out"), workload]
    elif victims := [pod.metadata.name for pod in plan.victims]:
        which = f"{len(victims)} of the {count(plan.replicas, 'pod')} of"
        where = f"on {plan.victims[0].spec.node_name} ({some(victims)}), {condition}"
        yield [Span("evict", Style.BOLD), Span(which), workload, Span(where)]
    else:
        pods = count(plan.replicas, "pod")
        yield [Span("restart", Style.BOLD), workload, Span(f"({pods}), {condition}")]

    if plan.canary:
        yield [Span(f"scale it down to one pod, then add and delete a second pod {ROUNDS} times")]

    removed = ["the canary"] if plan.canary and not request.keep else []
    if plan.from_pod:
        removed.append("the Job")
    if removed:
        yield [Span(f"remove {' and '.join(removed)}")]


def _sending(plan: DrillPlan) -> Line:
    load, source = plan.load, "this machine"
    if plan.from_pod:
        source = "that pod" if plan.senders == 1 else "those pods"
    if load.connects_only:
        rate = plan.share.connection_rate * plan.senders
        return [Span(f"connect {rate:.0f} times a second to {load.url} from {source}")]
    given = list(dict.fromkeys(name for name, value in load.headers if value is not None))
    given += ["data"] if load.body else []
    extras = f", with your {', '.join(given)}" if given else ""
    what = f"send {load.rate:g} {load.method} requests a second to {load.url} from {source}{extras}"
    if load.writes:
        return [
            Span(f"{what}."),
            Span("These are writes, and each one takes effect.", Style.YELLOW),
        ]
    return [Span(what)]


class ProgressLine:
    """One live line on a terminal, and a line for each stage in a log."""

    def __init__(self, plan: DrillPlan) -> None:
        self._duration, self._interactive = plan.request.duration or 0, is_interactive(sys.stderr)
        self._began: dict[Stage, float] = {}

    def show(self, progress: Progress) -> None:
        stage, sent, failed, stopped = progress
        if not self._interactive and stage not in self._began:
            _write(f"{stage}\n")
        seconds = int(time.monotonic() - self._began.setdefault(stage, time.monotonic()))
        if self._interactive:
            left = f"{span(max(0, self._duration - seconds))} left"
            line = f"{stage} ({left if stage is Stage.USERS_ROLLOUT else span(seconds)})"
            if sent:
                line += f": {count(stopped, 'pod')} stopped, {failed:,} of {sent:,} requests failed"
            _write(f"\r{line[: shutil.get_terminal_size().columns - 1]}\x1b[K")

    def close(self) -> None:
        _write("\r\x1b[K" if self._interactive else "\n")


def _write(text: str) -> None:
    with suppress(OSError):  # A terminal that was closed must not keep the drill from tidying up.
        print(text, end="", file=sys.stderr, flush=True)
