"""Checks on whether the shutdown fits the grace period, and the stops that grant less."""

from collections.abc import Iterator

from webhook.planner.checks.subject import Subject
from webhook.planner.findings import GRACE_FIELD, Finding, FindingId, Severity
from webhook.planner.names import PREFIX
from webhook.planner.settings.declarations import KNOWN_PROGRAM, GracePolicy, Order, Settings
from webhook.planner.settings.values import MAX
from webhook.planner.status import Action
from webhook.planner.timeline import loss, shortfall
from webhook.planner.timing import Timing

_CURES = {
    GracePolicy.EXTEND: "shorten the hook, set hook-time, or raise maxExtension",
    GracePolicy.FIT: "shorten the hook, set hook-time, or use grace-policy extend",
    GracePolicy.WARN: "shorten the delay or hook, or use grace-policy extend",
    GracePolicy.DENY: "shorten the delay or hook, or use grace-policy extend",
}
ZERO_GRACE = FindingId.ZERO_GRACE.finding(
    "terminationGracePeriodSeconds is 0, so no delay or hook can run; raise it"
)


def zero_grace(subject: Subject) -> Iterator[Finding]:
    if subject.shutdown.grace:
        return
    if subject.seen.enabled or any(row.hook for row in subject.rows):
        yield ZERO_GRACE


def over_budget(subject: Subject) -> Iterator[Finding]:
    shutdown, policy = subject.shutdown, subject.policy
    need, grace = shutdown.need, shutdown.grace
    if need <= grace or not grace:
        return
    selected = [container for container in shutdown.containers if container.selected]
    worst = max(selected, key=lambda c: c.timing.duration if c.sidecar else c.timing.need)
    timing = worst.timing
    if timing.duration == 0 and policy is None:
        return
    for_sidecars = need - timing.need
    total = _sum(timing) + (f" + {for_sidecars}s for sidecars" if for_sidecars else "")
    cure = _cure(subject, policy) if policy else f"raise terminationGracePeriodSeconds to {need}"
    message = f"needs {need}s ({total}) but the grace period is {grace}s; {cure}"
    # Nobody chose the reserve of a pod that has not opted in, so missing only that is no error.
    only_reserve = policy is None and not shutdown.managed and timing.duration < grace
    kind = FindingId.RESERVE_SHORT if only_reserve else FindingId.OVER_BUDGET
    # Nor did anybody ask us to hold it to its app's own drain, which is only an upper limit.
    from_table = worst.settings.sources.get("reserve") == KNOWN_PROGRAM
    fits_by_default = timing.duration + Settings().reserve + for_sidecars <= grace
    severity = Severity.INFO if only_reserve and from_table and fits_by_default else None
    yield kind.finding(message, worst.name, severity=severity)


def mesh_hook_overruns(subject: Subject) -> Iterator[Finding]:
    """Its hook is left as it is and counts for nothing in the pod's need, so it is judged alone."""
    grace = subject.shutdown.grace
    for container in subject.shutdown.containers:
        duration = container.timing.duration
        if container.facts.mesh and not container.selected and duration > grace > 0:
            yield FindingId.OVER_BUDGET.finding(
                f"its hook takes {duration}s but the grace period is {grace}s; shorten the hook, "
                "or raise terminationGracePeriodSeconds",
                container.name,
            )


def delay_shortened(subject: Subject) -> Iterator[Finding]:
    if subject.policy is None:
        return
    grace = subject.shutdown.grace
    for row in subject.rows:
        container = row.shutdown
        timing = container.timing
        if row.asked_delay == MAX and not timing.delay:
            yield FindingId.DELAY_SHORTENED.finding(
                f"delay max is 0s, since {_sum(timing)} fill the grace period of {grace}s; "
                "set hook-time to what the hook really takes",
                container.name,
            )
        if row.asked_delay != MAX and timing.delay < row.asked_delay:
            change = f"the delay is {timing.delay}s instead of {row.asked_delay}s"
        elif timing.wait < row.asked_wait:
            change = f"the wait is {timing.wait}s instead of {row.asked_wait}s"
        else:
            continue
        message = f"{change}, to fit the grace period of {grace}s; {_cure(subject, subject.policy)}"
        yield FindingId.DELAY_SHORTENED.finding(message, container.name)


def grace_extended(subject: Subject) -> Iterator[Finding]:
    before, after = subject.authored_grace, subject.shutdown.grace
    if after > before:
        yield FindingId.GRACE_EXTENDED.finding(f"the grace period grows from {before}s to {after}s")


def _cure(subject: Subject, policy: GracePolicy) -> str:
    earlier, grace = subject.earlier, subject.shutdown.grace
    if earlier.lowered_to is not None:
        return "it was lowered after lameduck set it, so shorten the delay or the hook"
    if (
        policy is GracePolicy.EXTEND
        and (limit := earlier.grace.limit) is not None
        and grace >= limit
    ):
        return "shorten the hook, set hook-time, or raise max-grace"
    return _CURES[policy]


def _sum(timing: Timing) -> str:
    beside = timing.order is Order.HOOK_FIRST
    terms = {
        "delay": 0 if beside and timing.hook >= timing.pause else timing.pause,
        "wait": timing.wait,
        "hook": 0 if beside and timing.hook < timing.pause else timing.hook,
        "reserve": timing.reserve,
    }
    return " + ".join(f"{seconds}s {name}" for name, seconds in terms.items() if seconds) or "0s"


def probe_grace(subject: Subject) -> Iterator[Finding]:
    for row in subject.rows:
        container = row.shutdown
        if not container.selected or (container.action is Action.KEPT and not container.program):
            continue
        spec, need = row.seen.slot.container, container.timing.need
        for kind, probe in (("liveness", spec.liveness_probe), ("startup", spec.startup_probe)):
            granted = probe.termination_grace_period_seconds if probe else None
            if granted and granted < need:
                yield FindingId.PROBE_GRACE.finding(
                    f"a failed {kind} probe grants {granted}s of the {need}s needed, "
                    f"so {loss(container, granted)[1]}; raise its terminationGracePeriodSeconds",
                    container.name,
                    field=f"{kind}Probe.{GRACE_FIELD}",
                )


def node_budget(subject: Subject) -> Iterator[Finding]:
    shutdown = subject.shutdown
    granted = shutdown.node_budget
    if granted is not None and (lost := shortfall(shutdown, granted)):
        annotation = f"{PREFIX}node-budget"
        if annotation not in subject.seen.pod.annotations:
            annotation = f"{PREFIX}profile"
        yield FindingId.NODE_BUDGET.finding(
            f"a node shutdown grants {granted}s of the {shutdown.need}s needed, so {lost}; "
            "shorten the delay, or run the pod on other nodes",
            field=annotation,
        )
