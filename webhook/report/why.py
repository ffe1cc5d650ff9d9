"""The account that `lameduck why` gives of a pod. What was seen is kept apart from the inferred."""

import json
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Any

import typer

from webhook.invocation import LAMEDUCK
from webhook.kube.owners import WorkloadRef, workload_of
from webhook.planner import ContainerShutdown, Order, shortfall
from webhook.report.terminal import Line, Span, Style, Terminal
from webhook.report.watch import end_clause, timestamp
from webhook.termination.evidence import Evidence, Traces
from webhook.termination.inferences import FailedHook, Holder, Termination, forecast
from webhook.termination.phases import ContainerPhase, Stage
from webhook.termination.status import cause_of_delete, disruption, exit_of
from webhook.wording import some, span

_EVENTS = ("Killing", "FailedPreStopHook", "FailedKillPod", "ExceededGracePeriod")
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


def write_text(pods: Iterable[Evidence], now: datetime) -> None:
    terminal = Terminal.detect()
    for number, evidence in enumerate(pods):
        if number:
            terminal.write([[]])
        terminal.write(account_lines(terminal, evidence, now))


def write_json(pods: Iterable[Evidence], now: datetime) -> None:
    typer.echo(json.dumps({"pods": [account_json(evidence, now) for evidence in pods]}, indent=2))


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
    return f"{missing} any more; {', and '.join(facts)}; `{LAMEDUCK} watch` shows how pods end"


def account_lines(terminal: Terminal, evidence: Evidence, now: datetime) -> Iterator[Line]:
    metadata = evidence.pod.metadata
    if found := Termination.of(evidence, now):
        state = f"was deleted {'' if found.start_known else 'at least '}{span(found.age)} ago"
        inferred = _termination(found)
    else:
        state, inferred = "is not terminating", _forecast(evidence)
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


def observations(evidence: Evidence, now: datetime) -> Iterator[str]:
    pod, metadata = evidence.pod, evidence.pod.metadata
    grace = f"the spec's grace period is {evidence.shutdown.grace}s"
    if metadata.deletion_timestamp:
        granted = metadata.deletion_grace_period_seconds or 0
        yield f"deletionTimestamp is {moment(metadata.deletion_timestamp, now)}"
        yield f"the latest delete granted {granted}s; {grace}"
    else:
        yield f"it has no deletionTimestamp; {grace}"
    if condition := disruption(pod):
        yield f"it is the target of a disruption: {condition.reason}: {condition.message}"
    if metadata.finalizers:
        yield f"finalizers: {', '.join(metadata.finalizers)}"
    yield from _node(evidence, now)
    for container in evidence.shutdown.containers:
        yield f"container {container.name} {_state(evidence, container.name, now)}"
    for event in evidence.events:
        if event.reason in _EVENTS and event.last_timestamp:
            yield f"event {event.reason} at {moment(event.last_timestamp, now)}: {event.message}"


def moment(time: datetime, now: datetime) -> str:
    """Such as "14:05:09 UTC (in 26s)"."""
    time = time.astimezone(UTC)
    seconds = int((time - now.replace(microsecond=0)).total_seconds())
    day = "" if time.date() == now.date() else f"{time:%Y-%m-%d} "
    distance = f"in {span(seconds)}" if seconds > 0 else f"{span(-seconds)} ago"
    return f"{day}{time:%H:%M:%S} UTC ({distance})"


def _node(evidence: Evidence, now: datetime) -> Iterator[str]:
    name = evidence.pod.spec.node_name
    if not name:
        yield "it has no node"
    elif evidence.node_gone:
        yield f"its node {name} no longer exists"
    elif evidence.node and (unready := evidence.node.unready):
        changed = unready.last_transition_time
        since = f" since {moment(changed, now)}" if changed else ""
        yield f"its node {name} is not ready{since}: {unready.message or unready.reason}"
    elif evidence.node:
        yield f"its node {name} is ready"


def _state(evidence: Evidence, container: str, now: datetime) -> str:
    if ended := evidence.state(container).terminated:
        when = f" at {moment(ended.finished_at, now)}" if ended.finished_at else ""
        return f"exited with status {ended.exit_code}{when}"
    return "was last reported running" if evidence.runs(container) else "is not running"


def _termination(termination: Termination) -> Iterator[str]:
    if termination.behind:
        behind = span(termination.behind)
        yield f"this machine's clock is {behind} or more behind the cluster's: times are off"
    if deadline := termination.deadline:
        yield from _shortened(termination)
        for phase in termination.phases:
            yield f"container {phase.container.name} {phase_clause(phase)}"
        yield f"the kill deadline is {moment(deadline, termination.now)}"
    for container, outcome in termination.ends():
        if clause := end_clause(container, outcome):
            yield f"container {container.name} {clause}"
    for name, hook in termination.failed_hooks.items():
        yield _failed_hook(name, hook)
    amiss = termination.failed_hooks or any(outcome.fails for _, outcome in termination.ends())
    if termination.holder is Holder.SHUTDOWN and amiss:
        yield "held by its own shutdown, until the kill deadline at the latest"
    elif termination.holder:
        yield f"held by {_HOLDERS[termination.holder]}"
    for finalizer in termination.evidence.pod.metadata.finalizers:
        owner = _FINALIZER_OWNERS.get(finalizer, "whoever added it")
        yield f"held by the finalizer {finalizer}, with no deadline, until {owner} removes it"


def _forecast(evidence: Evidence) -> Iterator[str]:
    if not evidence.any_runs:
        yield "no container runs, so a delete would run no hook"
    for container, stop in forecast(evidence):
        timing = container.timing
        serves = span(min(timing.delay, stop.signal))
        if timing.linger:
            serves += f", or up to {span(timing.max_delay)} while new connections arrive"
        signal = f"after {span(stop.signal)}{' at the latest' if timing.linger else ''}"
        yield (
            f"if deleted, container {container.name} keeps serving for {serves}, gets its stop "
            f"signal {signal if timing.hook_known else f'when {container.hook_name} ends'}, "
            f"and is killed after {span(stop.kill)}"
        )


def _shortened(termination: Termination) -> Iterator[str]:
    clock, shutdown = termination.clock, termination.evidence.shutdown
    if clock.deleted_again:
        yield (
            "it was deleted again with less time, which interrupts nothing: the kubelet most "
            f"likely still counts the spec's {clock.granted}s"
        )
    elif clock.granted < shutdown.grace:
        lost = f", so {lost}" if (lost := shortfall(shutdown, clock.granted)) else ""
        yield (
            f"the delete granted less than the spec{lost}; if it was a second delete, the first "
            "one's time still holds and what follows is too early"
        )


def _failed_hook(container: str, hook: FailedHook) -> str:
    after = "" if hook.seconds is None else f" after {span(hook.seconds)}"
    failed = f"the hook of container {container} failed{after}"
    if hook.lost_delay:
        return (
            f"{failed}, which cut its {span(hook.lost_delay)} delay short: the hook could not "
            "start, as when the image has no shell, or the app ended under it"
        )
    return f"{failed}, or it stopped its own container, which leaves the same event"


def phase_clause(phase: ContainerPhase) -> str:
    hook, seconds = phase.container.hook_name, span(abs(phase.left or 0))
    match phase.stage:
        case Stage.DELAY:
            return f"is in its delay for {seconds} more, still serving; {_after_delay(phase)}"
        case Stage.MAX_DELAY:
            return (
                f"is past its delay, and serves on while new connections arrive, for {seconds} "
                "more at most"
            )
        case Stage.WAIT:
            return f"waits for its connections to close, for {seconds} more at most"
        case Stage.HOOK:
            return f"is in {hook}, for {seconds} more at most"
        case Stage.HOOK_OR_LATER:
            return f"is in {hook} or past it: the spec does not show how long that takes"
        case Stage.SIDECAR_WAIT:
            return (
                "is a sidecar, and gets its stop signal once the containers before it have exited"
            )
        case Stage.SIGNALLED:
            return "has had its stop signal, and is shutting down or ignoring it"
        case Stage.OVERDUE:
            return f"should have been killed {seconds} ago"


def _after_delay(phase: ContainerPhase) -> str:
    container = phase.container
    hook = container.hook_name
    if phase.then is Stage.MAX_DELAY:
        limit = span(container.timing.max_delay)
        return f"then it serves on while new connections arrive, until {limit} after the delete"
    if container.has_own_hook and container.timing.order is Order.HOOK_FIRST:
        return f"{hook} started first"
    if phase.then is Stage.WAIT:
        return "then comes the wait for connections"
    if phase.then is Stage.HOOK:
        return f"then comes {hook}"
    if container.has_own_hook:
        return f"then comes the stop signal, since there is no time for {hook}"
    return "then comes the stop signal"


def account_json(evidence: Evidence, now: datetime) -> dict[str, Any]:
    """Every key is always there, and is null or empty where it does not apply."""
    pod, found = evidence.pod, Termination.of(evidence, now)
    workload = workload_of(pod)
    holds = [(found.holder.value, None)] if found and found.holder else []
    finalizers = [("finalizer", name) for name in pod.metadata.finalizers if found]
    return {
        "namespace": pod.metadata.namespace,
        "pod": pod.metadata.name,
        "workload": {"kind": workload.kind, "name": workload.name},
        "node": pod.spec.node_name or None,
        "terminating": found is not None,
        "cause": cause_of_delete(pod).value if found else None,
        "deletedAt": timestamp(found.clock.deleted) if found and found.start_known else None,
        "granted": found.granted if found else None,
        "grace": evidence.shutdown.grace,
        "killDeadline": timestamp(found.deadline) if found else None,
        "containers": [_container_json(evidence, found, c) for c in evidence.shutdown.containers],
        "holds": [{"by": by, "finalizer": name} for by, name in (*holds, *finalizers)],
        "unread": list(evidence.unread),
    }


def _container_json(
    evidence: Evidence, found: Termination | None, container: ContainerShutdown
) -> dict[str, Any]:
    name, ended = container.name, exit_of(evidence.state(container.name))
    data: dict[str, Any] = {
        "name": name,
        "delay": container.timing.delay,
        "maxDelay": container.timing.max_delay or None,
        "running": evidence.runs(name),
        "phase": None,
        "secondsLeft": None,
        "seconds": None,
        "exitCode": ended.exit_code if ended else None,
        "outcome": None,
        "hookFailed": None,
        "ifDeleted": None,
    }
    if found is None:
        for _, stop in forecast(evidence):
            if stop.container == name:
                signal = stop.signal if container.timing.hook_known else None
                data["ifDeleted"] = {"signal": signal, "kill": stop.kill}
        return data
    if evidence.events_read:
        data["hookFailed"] = name in found.failed_hooks
    for phase in found.phases:
        if phase.container.name == name:
            data |= {"phase": phase.stage.value, "secondsLeft": phase.left}
    for record, outcome in found.ends():
        if record.name == name:
            data |= {"seconds": record.seconds, "outcome": outcome.value}
    return data
