"""The checks on a pod's shutdown. Each is a pure function from a Subject to its findings."""

from webhook.planner.checks import broken, grace, hooks, order, waits
from webhook.planner.checks.subject import Subject
from webhook.planner.findings import Finding

__all__ = ["Subject", "run_checks"]

_ON_ANY_POD = (
    grace.zero_grace,
    grace.over_budget,
    grace.mesh_hook_overruns,
    broken.hook_broken,
    broken.signal_lost,
    grace.probe_grace,
    grace.node_budget,
    order.drains_itself,
    hooks.hook_announces,
)
_ON_A_PLAN = (
    hooks.hook_not_wrapped,
    order.held_back,
    broken.flag_file_unwritable,
    hooks.hook_stops_server,
    waits.delay_fixed,
    grace.delay_shortened,
    waits.no_ports,
    order.stops_early,
    waits.stays_to_limit,
    order.istio_override,
    order.holds_job,
    hooks.hook_time_unknown,
    grace.grace_extended,
    hooks.toolbox_added,
)


def run_checks(subject: Subject) -> list[Finding]:
    own = _ON_A_PLAN if subject.planned else (hooks.toolbox_missing,)
    return [finding for check in (*_ON_ANY_POD, *own) for finding in check(subject)]
