"""How far a drill has got, on standard error: one live line, or a line a stage for a log."""

import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from webhook.drill.plan import DrillPlan
from webhook.drill.running.progress import DrillProgress, DrillStage
from webhook.report.findings import count
from webhook.report.terminal import is_interactive
from webhook.wording import span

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
