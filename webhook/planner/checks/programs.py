"""Checks on what a container's own command and hook are known to do."""

from collections.abc import Iterator

from webhook.planner.checks.subject import Subject
from webhook.planner.findings import Finding, FindingId, Severity
from webhook.shell import CostBudget, Keeper, signal_keeper

_USE_EXEC = "start the server last, with `exec` and outside any pipeline"
_KEPT = {
    Keeper.SCRIPT: "its script keeps the stop signal, so the server is killed with its requests "
    f"when the grace period ends; {_USE_EXEC}",
    Keeper.SOME_SHELLS: f"its shell may keep the stop signal from the server; {_USE_EXEC}",
    Keeper.PACKAGE_MANAGER: "npm and yarn may keep the stop signal from the server; start that "
    "directly, as in [node, server.js]",
}


def signal_lost(subject: Subject) -> Iterator[Finding]:
    if subject.seen.pod.runs_to_completion:
        return
    budget = CostBudget()
    for row in subject.rows:
        container, hook = row.seen.slot.container, row.seen.reading
        if not (row is subject.main or container.ports) or row.hook_is_replaced or hook.stops:
            continue
        keeper = signal_keeper(container.command or (), container.args or (), budget)
        if keeper is None:
            continue
        certain = keeper is Keeper.SCRIPT and hook.only_sleeps  # any other hook may stop it
        yield FindingId.SIGNAL_LOST.finding(
            _KEPT[keeper],
            row.name,
            field="command" if container.command else "args",
            severity=Severity.WARNING if certain else Severity.INFO,
        )


def get_is_refused(subject: Subject) -> Iterator[Finding]:
    for row in subject.rows:
        if path := row.seen.facts.refused_path:
            yield FindingId.HOOK_BROKEN.finding(
                f"Envoy answers a GET of {path} with 405, so its hook does nothing; send a POST, "
                "as with `curl -X POST`",
                row.name,
            )
