"""What a drill is about to do, and how far it has got, on standard error."""

import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import typer

from webhook.drill.canary import ROUNDS
from webhook.drill.manifests import needs_secret
from webhook.drill.plan import DrillPlan
from webhook.drill.waiting import DrillProgress, DrillStage
from webhook.report.terminal import Line, Span, Style, Terminal, is_interactive
from webhook.wording import count, some, span

_STAGES = {
    DrillStage.READING: "Reading the pods",
    DrillStage.EARLIER_PODS: "Waiting for the pods of an earlier rollout to end",
    DrillStage.CANARY: "Starting the canary",
    DrillStage.LOAD_POD: "Starting the pod that sends the requests",
    DrillStage.BASELINE: "Checking that requests succeed",
    DrillStage.ROLLOUT: "Restarting",
    DrillStage.SCALING: "Scaling up and down",
    DrillStage.USERS_ROLLOUT: "Start your rollout now",
    DrillStage.AFTERMATH: "Waiting for late failures",
    DrillStage.CLEANUP: "Finishing",
}
_COUNTING = (
    DrillStage.ROLLOUT,
    DrillStage.SCALING,
    DrillStage.USERS_ROLLOUT,
    DrillStage.AFTERMATH,
)


def announce(plan: DrillPlan) -> None:
    terminal = Terminal.detect()
    typer.echo(terminal.render(_lines(terminal, plan)), err=True)


def _lines(terminal: Terminal, plan: DrillPlan) -> Iterator[Line]:
    where = [Span("In the namespace"), Span(plan.namespace, Style.BOLD), Span("of")]
    yield from terminal.wrap([*where, Span(f"{plan.server}, this drill will:")])
    for number, step in enumerate(_steps(plan), start=1):
        yield from terminal.wrap([Span(f"{number}.", Style.DIM), *step], indent=2, hang=3)
    for warning in filter(None, [plan.outage, *plan.warnings]):
        yield from terminal.wrap([Span(warning, Style.YELLOW)])


def _steps(plan: DrillPlan) -> Iterator[Line]:
    load, request = plan.load, plan.request
    if plan.leftovers:
        yield [Span(f"remove what an earlier drill left: {some(plan.leftovers)}")]
    made = []
    if plan.creates_canary:
        made.append(f"the Deployment and Service {plan.workload.name}")
    if plan.from_pod:
        made.append("a Job with one pod" + (" and a Secret" if needs_secret(load) else ""))
    if made:
        yield [Span(f"create {', and '.join(made)}, using the image {plan.image}")]

    source = "that pod" if plan.from_pod else "this machine"
    if load.connects_only:
        yield [Span(f"connect {load.connection_rate:g} times a second to {load.url} from {source}")]
    else:
        names = ", ".join(dict.fromkeys(name for name, value in load.headers if value is not None))
        headers = f", with your {names}" if names else ""
        yield [Span(f"send {load.rate} GET requests a second to {load.url} from {source}{headers}")]

    workload, pods = Span(str(plan.workload), Style.BOLD), count(plan.replicas, "pod")
    if request.duration is not None:
        yield [Span(f"watch for {span(request.duration)} while you roll out"), workload]
    else:
        condition = f"({pods}), if those all succeed for a few seconds"
        yield [Span("restart", Style.BOLD), workload, Span(condition)]

    if plan.canary:
        yield [Span(f"scale it down to one pod, then add and delete a second pod {ROUNDS} times")]

    removed = ["the canary"] if plan.canary and not request.keep else []
    if plan.from_pod:
        removed.append("the Job")
    if removed:
        yield [Span(f"remove {' and '.join(removed)}")]


@contextmanager
def drill_progress(plan: DrillPlan) -> Iterator[Callable[[DrillProgress], None]]:
    interactive = is_interactive(sys.stderr)
    told: set[DrillStage] = set()

    def show(progress: DrillProgress) -> None:
        if interactive:
            _write(f"\r{_line(plan, progress)[: shutil.get_terminal_size().columns - 1]}\x1b[K")
        elif progress.stage not in told:
            told.add(progress.stage)
            _write(f"{_STAGES[progress.stage]}\n")

    try:
        yield show
    finally:
        _write("\r\x1b[K" if interactive else "\n")


def _line(plan: DrillPlan, progress: DrillProgress) -> str:
    seconds = int(progress.seconds)
    clock = span(seconds)
    if progress.stage is DrillStage.USERS_ROLLOUT:
        clock = f"{span(max(0, (plan.request.duration or 0) - seconds))} left"
    line = f"{_STAGES[progress.stage]} ({clock})"
    if progress.stage not in _COUNTING:
        return line
    pods = f"{count(progress.stopped, 'pod')} stopped"
    return f"{line}: {pods}, {progress.failed:,} of {progress.sent:,} requests failed"


def _write(text: str) -> None:
    with suppress(OSError):  # A terminal that was closed must not keep the drill from tidying up.
        print(text, end="", file=sys.stderr, flush=True)
