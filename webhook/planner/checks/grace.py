"""Checks on whether the shutdown fits the grace period, and the stops that grant less."""

from collections.abc import Iterator

from webhook.planner.budget import SHRINKING
from webhook.planner.checks.subject import Subject
from webhook.planner.findings import GRACE_FIELD, Finding, FindingId, Severity
from webhook.planner.names import PREFIX
from webhook.planner.render import Row
from webhook.planner.settings.declarations import KNOWN_PROGRAM, GracePolicy, Order
from webhook.planner.settings.values import MAX
from webhook.planner.status import Action
from webhook.planner.timeline import loss, shortfall
from webhook.planner.timing import Timing

_AUTOSCALER = 600  # the default of its --max-graceful-termination-sec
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
    drains = worst.settings.sources.get("reserve") == KNOWN_PROGRAM
    if policy is None and not (timing.duration or drains):
        return
    for_sidecars = need - timing.need
    total = _sum(timing) + (f" + {for_sidecars}s for sidecars" if for_sidecars else "")
    cure = _cure(subject, policy) if policy else f"raise terminationGracePeriodSeconds to {need}"
    is_shortened = subject.main.timing.delay < subject.main.asked.delay
    effect = f", so the delay is {shutdown.delay}s" if is_shortened else ""
    message = f"needs {need}s ({total}) but the grace period is {grace}s{effect}; {cure}"
    # Nobody chose the reserve of a pod that has not opted in, so missing only that is no error.
    only_reserve = policy is None and not shutdown.managed and timing.duration < grace
    kind = FindingId.RESERVE_SHORT if only_reserve else FindingId.OVER_BUDGET
    yield kind.finding(message, worst.name)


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
    shutdown, policy = subject.shutdown, subject.policy
    if policy is None or (shutdown.need > shutdown.grace and policy in SHRINKING):
        return  # over-budget names the cause
    # The others are shortened along with the main container.
    mains = list(_shortened(subject, subject.main, policy))
    yield from mains or (f for row in subject.rows for f in _shortened(subject, row, policy))


def _shortened(subject: Subject, row: Row, policy: GracePolicy) -> Iterator[Finding]:
    timing, asked, demand, shutdown = row.timing, row.asked, row.demand, subject.shutdown
    if demand is None:
        return
    if demand.delay == MAX and not timing.delay:
        yield FindingId.DELAY_SHORTENED.finding(
            f"delay max is 0s, since {_sum(timing)} fill the grace period of {shutdown.grace}s; "
            "set hook-time to what the hook really takes",
            row.name,
        )
        return
    # A pause may be longer than the delay needs: for a wait's sake, or for another container's.
    wanted = asked.delay if demand.follows or demand.delay == MAX else demand.delay
    severity = None
    if timing.delay < min(wanted, asked.delay):
        change = f"the delay is {timing.delay}s instead of {wanted}s"
    elif timing.wait < asked.wait:
        change = f"the wait is {timing.wait}s instead of {asked.wait}s"
    elif 0 < timing.max_delay < asked.max_delay:
        change = f"max-delay is {timing.max_delay}s instead of {asked.max_delay}s"
        severity = Severity.INFO
    else:
        return
    if timing == row.on_node:
        reason = f"the {shutdown.node_budget}s of a node shutdown; run the pod on other nodes"
    else:
        reason = f"the grace period of {shutdown.grace}s; {_cure(subject, policy)}"
    message = f"{change}, to fit {reason}"
    yield FindingId.DELAY_SHORTENED.finding(message, row.name, severity=severity)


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
    serves = max(timing.pause, timing.max_delay)
    beside = timing.order is Order.HOOK_FIRST
    terms = {
        "max-delay" if timing.linger else "delay": (
            timing.hold if beside and timing.hook >= serves else serves + timing.hold
        ),
        "wait": timing.wait,
        "hook": 0 if beside and timing.hook < serves else timing.hook,
        "reserve": timing.reserve,
    }
    return " + ".join(f"{seconds}s {name}" for name, seconds in terms.items() if seconds) or "0s"


def probe_grace(subject: Subject) -> Iterator[Finding]:
    for container in subject.shutdown.containers:
        if not container.selected or (container.action is Action.KEPT and not container.program):
            continue
        need, chosen = container.timing.need, "reserve" in container.settings.sources
        for probe, granted in container.probe_graces.items():
            # One that grants the whole grace period is no more at fault than that is.
            if granted < need and granted != subject.shutdown.grace:
                only_reserve = granted > container.timing.duration
                yield FindingId.PROBE_GRACE.finding(
                    f"a failed {probe.removesuffix('Probe')} probe grants {granted}s of the "
                    f"{need}s needed, so {loss(container, granted)[1]}; raise its {GRACE_FIELD}",
                    container.name,
                    field=f"{probe}.{GRACE_FIELD}",
                    severity=Severity.INFO if only_reserve and not chosen else None,
                )


def node_budget(subject: Subject) -> Iterator[Finding]:
    shutdown = subject.shutdown
    granted = shutdown.node_budget
    if granted is not None and (lost := shortfall(shutdown, granted)):
        if any(row.on_node.delay < row.asked.delay for row in subject.rows):
            return  # delay-shortened names the cause
        annotation = f"{PREFIX}node-budget"
        if annotation not in subject.seen.pod.annotations:
            annotation = f"{PREFIX}profile"
        yield FindingId.NODE_BUDGET.finding(
            f"a node shutdown grants {granted}s of the {shutdown.need}s needed, so {lost}; "
            "shorten the delay, or run the pod on other nodes",
            field=annotation,
        )
    elif shutdown.grace > _AUTOSCALER and (lost := shortfall(shutdown, _AUTOSCALER)):
        yield FindingId.NODE_BUDGET.finding(
            f"cluster-autoscaler grants {_AUTOSCALER}s of the {shutdown.need}s needed, so {lost}; "
            "if you run it, raise its --max-graceful-termination-sec",
            severity=Severity.INFO,
        )
