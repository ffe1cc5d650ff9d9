"""The account of each pod as JSON."""

import json
from collections.abc import Iterable
from datetime import datetime
from typing import Any

import typer

from webhook.kube.owners import workload_of
from webhook.planner import ContainerShutdown
from webhook.report.watch import timestamp
from webhook.termination.evidence import Evidence
from webhook.termination.inferences import Forecast, Termination, infer
from webhook.termination.status import cause_of_delete, exit_of


def write_accounts(pods: Iterable[Evidence], now: datetime) -> None:
    typer.echo(json.dumps({"pods": [account_json(evidence, now) for evidence in pods]}, indent=2))


def account_json(evidence: Evidence, now: datetime) -> dict[str, Any]:
    """Every key is always there, and is null or empty where it does not apply."""
    pod, found = evidence.pod, infer(evidence, now)
    workload = workload_of(pod)
    termination = found if isinstance(found, Termination) else None
    start = termination.clock if termination and termination.start_known else None
    underway = termination.underway if termination else None
    holds = termination.holds if termination else ()
    return {
        "namespace": pod.metadata.namespace,
        "pod": pod.metadata.name,
        "workload": {"kind": workload.kind, "name": workload.name},
        "node": pod.spec.node_name or None,
        "terminating": termination is not None,
        "cause": cause_of_delete(pod).value if termination else None,
        "deletedAt": timestamp(start.deleted) if start else None,
        "granted": termination.granted if termination else None,
        "grace": evidence.shutdown.grace,
        "killDeadline": timestamp(underway.deadline) if underway else None,
        "containers": [_container(evidence, found, c) for c in evidence.shutdown.containers],
        "holds": [{"by": hold.by.value, "finalizer": hold.finalizer} for hold in holds],
        "unread": list(evidence.unread),
    }


def _container(
    evidence: Evidence, found: Termination | Forecast, container: ContainerShutdown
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
    if isinstance(found, Forecast):
        for _, stop in found.stops:
            if stop.container == name:
                signal = stop.signal if container.timing.hook_known else None
                data["ifDeleted"] = {"signal": signal, "kill": stop.kill}
        return data
    if evidence.events_read:
        data["hookFailed"] = any(failure.container == name for failure in found.failed_hooks)
    for phase in found.underway.phases if found.underway else ():
        if phase.container.name == name:
            data |= {"phase": phase.stage.value, "secondsLeft": phase.left}
    for end in found.ends:
        if end.container.name == name:
            data |= {"seconds": end.container.seconds, "outcome": end.outcome.value}
    return data
