"""The checks on a pod's shutdown. Each is a pure function from a Subject to its findings."""

from collections.abc import Callable, Iterable

from webhook.planner.checks import broken, grace, hooks, order, waits
from webhook.planner.checks.subject import Subject
from webhook.planner.findings import Finding

__all__ = ["CHECKS", "Subject", "run_checks"]

CHECKS: tuple[Callable[[Subject], Iterable[Finding]], ...] = (
    grace.zero_grace,
    grace.over_budget,
    grace.mesh_hook_overruns,
    hooks.hook_broken,
    broken.hook_cannot_work,
    hooks.missing_shell,
    hooks.flag_file_unwritable,
    hooks.hook_not_wrapped,
    order.held_back,
    hooks.hook_stops_server,
    waits.delay_fixed,
    grace.delay_shortened,
    grace.probe_grace,
    hooks.no_ports,
    order.stops_early,
    waits.stays_to_limit,
    order.istio_override,
    order.drains_itself,
    order.holds_job,
    grace.node_budget,
    hooks.hook_time_unknown,
    hooks.hook_announces,
    grace.grace_extended,
    hooks.toolbox_added,
    hooks.toolbox_missing,
)


def run_checks(subject: Subject) -> list[Finding]:
    return [finding for check in CHECKS for finding in check(subject)]
