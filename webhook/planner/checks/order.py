"""Checks on the order in which a pod's containers stop."""

from collections.abc import Iterator

from webhook.planner.checks.subject import Subject
from webhook.planner.choose import Wrapped
from webhook.planner.findings import Finding, FindingId, Severity
from webhook.planner.read import is_override
from webhook.planner.render import Row
from webhook.planner.settings.declarations import Order
from webhook.planner.status import Action
from webhook.planner.timing import Timing


def stops_early(subject: Subject) -> Iterator[Finding]:
    if not subject.planned or len(subject.shutdown.containers) == 1:
        return
    # Whatever is left out may be needed by any container that serves, not only by the main one.
    longest = max(subject.rows, key=lambda row: row.timing.delay if row.selected else -1)
    for row in subject.rows:
        container, facts = row.shutdown, row.seen.facts
        waits_its_turn = container.sidecar and (not container.has_own_hook or facts.mesh)
        if waits_its_turn or is_override(row.seen.slot.container):
            continue
        for other in [subject.main] if row.selected or facts.role else [subject.main, longest]:
            if other is not row and (change := _overtaken(subject, row, other)):
                severity = Severity.INFO if _may_wait_for_its_app(row) else None
                message = f"{change}; {_cure(subject, row)}"
                yield FindingId.STOPS_EARLY.finding(message, row.name, severity=severity)
                break


def _overtaken(subject: Subject, row: Row, other: Row) -> str | None:
    """How the container now stops too soon for the other one, if it did not before."""
    was, is_now = row.bare, row.timing
    others_was, others_now = other.bare, other.timing
    grace, wait = subject.shutdown.grace, others_now.wait
    busy = "may still wait for connections" if wait else "serves"

    # A mesh proxy's hook drains it and leaves it running, so there only the signal counts.
    begins, others_begins = _begins_to_stop(is_now), min(_begins_to_stop(others_now) + wait, grace)
    began_no_sooner = _begins_to_stop(was) >= _begins_to_stop(others_was)
    if began_no_sooner and begins < others_begins and not row.seen.facts.mesh:
        return f"it stops after {begins}s, while {other.name} {busy} until {others_begins}s"

    signal, others_signal = min(is_now.signal, grace), min(others_now.signal + wait, grace)
    gap = min(was.signal, subject.authored_grace) - min(others_was.signal, subject.authored_grace)
    if row.shutdown.sidecar or gap < 0:
        return None
    if signal < others_signal:
        verb = "stops" if is_now.hook_known else "may stop"
        return f"it {verb} after {signal}s, while {other.name} {busy} until {others_signal}s"
    if gap > 0 and signal == others_signal:
        return f"it outlasted {other.name} by {gap}s, and now both stop after {signal}s"
    return None


def _may_wait_for_its_app(row: Row) -> bool:
    """A mesh's drain hook that shows no time of its own often lasts until the app is idle."""
    timing = row.bare
    return row.seen.facts.mesh and not (row.selected or timing.hook_known or timing.sleeps)


def _begins_to_stop(timing: Timing) -> int:
    """A hook that runs first only announces. Any other may stop its container."""
    return timing.signal if timing.order is Order.HOOK_FIRST else timing.delay


def _cure(subject: Subject, row: Row) -> str:
    if row.seen.facts.mesh and not row.selected:
        return "run the proxy as a native sidecar, or make its hook wait longer"
    if not row.selected and subject.main.shutdown.unwrappable:
        return "if that matters, give it a delay by name"
    if not row.selected:
        return "it is left out; if others depend on it, include it in lameduck.io/containers"
    if row.seen.slot.sidecar and subject.seen.pod.runs_to_completion:
        return "a delay here would hold up every completion, so remove its hook if that matters"
    if not (isinstance(row.choice, Wrapped) or row.seen.reading.only_sleeps):
        return "its hook could not be wrapped, so give it a shell or remove the hook"
    if row.seen.slot.sidecar:
        return "if that matters, give it a longer delay by name, or remove its hook"
    return "if that matters, give it a longer delay by name, or make it a native sidecar"


def istio_override(subject: Subject) -> Iterator[Finding]:
    if not subject.planned:
        return
    for row in subject.rows:
        expects_a_delay = row.seen.named or row is subject.main
        if is_override(row.seen.slot.container) and expects_a_delay and row.seen.settings.enabled:
            yield FindingId.HOOK_NOT_WRAPPED.finding(
                "Istio merges a container with image auto into its own proxy, so it gets no hook "
                "here; the webhook delays the proxy once Istio has injected it",
                row.name,
                severity=Severity.INFO,
            )


def drains_itself(subject: Subject) -> Iterator[Finding]:
    if not subject.seen.enabled:
        return
    if row := next((r for r in subject.rows if r.seen.facts.drains_itself), None):
        yield FindingId.DRAINS_ITSELF.finding(
            "this hook drains the pod by itself, and a delay would only hold that back; a "
            "container still gets one if lameduck.io/delay.NAME names it",
            row.name,
        )


def holds_job(subject: Subject) -> Iterator[Finding]:
    if not (subject.planned and subject.seen.pod.runs_to_completion):
        return
    for row in subject.rows:
        container = row.shutdown
        authored = row.seen.unwrapped.hook
        was_native = authored and authored.sleep and not container.timing.pause
        if container.action is Action.SLEEP and not was_native:
            yield FindingId.HOLDS_JOB.finding(
                f"once deleted, the pod stays for {container.timing.delay}s even if its work ends "
                "sooner, since a native sleep outlasts the app; opt it out unless it serves",
                container.name,
            )
            return
