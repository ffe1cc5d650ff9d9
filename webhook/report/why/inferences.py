"""What was inferred about a pod, put into words."""

from collections.abc import Iterator
from datetime import datetime

from webhook.report.ends import end_clause
from webhook.report.why.observations import moment
from webhook.report.why.phases import phase_clause
from webhook.termination.clock import Clock
from webhook.termination.holds import Hold, Holder
from webhook.termination.inferences import FailedHook, Forecast, Termination, Underway
from webhook.wording import span

_HOLDERS = {
    Holder.NODE_GONE: "its node, which is gone: the pod garbage collector should remove it soon",
    Holder.NODE_SILENT: (
        "its node: no kubelet confirms that it has stopped, and it may still run. It goes when "
        "the node returns, is deleted, or gets the taint node.kubernetes.io/out-of-service"
    ),
    Holder.OVERDUE_CONTAINER: "a container that outlived its deadline: look at the kubelet's log",
    Holder.SHUTDOWN: "its own shutdown, which is on time",
    Holder.KUBELET: "the kubelet, which has yet to remove its sandbox and unmount its volumes",
}
_FINALIZER_OWNERS = {
    "batch.kubernetes.io/job-tracking": "the Job controller",
    "foregroundDeletion": "the garbage collector",
    "orphan": "the garbage collector",
}


def termination_sentences(termination: Termination, now: datetime) -> Iterator[str]:
    if termination.behind:
        behind = span(termination.behind)
        yield f"this machine's clock is {behind} or more behind the cluster's: times are off"
    if termination.underway:
        yield from _underway(termination.underway, termination.clock, now)
    for end in termination.ends:
        if clause := end_clause(end.container, end.outcome):
            yield f"container {end.container.name} {clause}"
    for hook in termination.failed_hooks:
        yield _failed_hook(hook)
    for hold in termination.holds:
        if hold.by is Holder.SHUTDOWN and not termination.as_planned:
            yield "held by its own shutdown, until the kill deadline at the latest"
        else:
            yield f"held by {_holder(hold)}"


def forecast_sentences(forecast: Forecast) -> Iterator[str]:
    if not forecast.stops:
        yield "no container runs, so a delete would run no hook"
    for container, stop in forecast.stops:
        known = container.timing.hook_known
        signal = f"after {span(stop.signal)}" if known else f"when {container.hook_name} ends"
        yield (
            f"if deleted, container {container.name} keeps serving for "
            f"{span(min(container.timing.delay, stop.signal))}, gets its stop signal {signal}, "
            f"and is killed after {span(stop.kill)}"
        )


def _underway(underway: Underway, clock: Clock, now: datetime) -> Iterator[str]:
    if clock.deleted_again:
        yield (
            "it was deleted again with less time, which interrupts nothing: the kubelet most "
            f"likely still counts the spec's {clock.granted}s"
        )
    elif underway.granted_less:
        lost = f", so {underway.lost}" if underway.lost else ""
        yield (
            f"the delete granted less than the spec{lost}; if it was a second delete, the first "
            "one's time still holds and what follows is too early"
        )
    for phase in underway.phases:
        yield f"container {phase.container.name} {phase_clause(phase)}"
    yield f"the kill deadline is {moment(underway.deadline, now)}"


def _failed_hook(hook: FailedHook) -> str:
    after = "" if hook.seconds is None else f" after {span(hook.seconds)}"
    failed = f"the hook of container {hook.container} failed{after}"
    if hook.lost_delay:
        return (
            f"{failed}, which cut its {span(hook.lost_delay)} delay short: the hook could not "
            "start, as when the image has no shell, or the app ended under it"
        )
    return f"{failed}, or it stopped its own container, which leaves the same event"


def _holder(hold: Hold) -> str:
    if hold.finalizer is None:
        return _HOLDERS[hold.by]
    owner = _FINALIZER_OWNERS.get(hold.finalizer, "whoever added it")
    return f"the finalizer {hold.finalizer}, with no deadline, until {owner} removes it"
