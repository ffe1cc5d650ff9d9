"""Checks on the order in which a pod's containers stop."""

from collections.abc import Iterator

from webhook.planner.checks.subject import Subject
from webhook.planner.choose import Blocked
from webhook.planner.findings import Finding, FindingId, Severity
from webhook.planner.overtaking import Overtaking
from webhook.planner.render import Row
from webhook.planner.status import Action


def stops_early(subject: Subject) -> Iterator[Finding]:
    """The planner lets this happen only where the user chose it, or where it is in doubt."""
    for each in subject.overtakings():
        row = each.row
        # over-budget and hook-not-wrapped name these causes.
        if not row.is_set_apart and subject.is_cut_by_policy(row):
            continue
        if isinstance(row.choice, Blocked) and not each.is_in_doubt:
            continue
        severity = Severity.INFO if each.is_in_doubt else None
        message = f"{each.change}; {_cure(subject, each)}"
        yield FindingId.STOPS_EARLY.finding(message, row.name, severity=severity)


def _cure(subject: Subject, overtaking: Overtaking) -> str:
    row = overtaking.row
    if overtaking.is_late:
        return "if that matters, remove the delay that names it"
    if overtaking.is_in_doubt:
        return "run the proxy as a native sidecar, or make its hook wait longer"
    if not row.selected and subject.main.shutdown.unwrappable:
        return "if that matters, give it a delay by name"
    if not row.selected:
        return "it is left out; include it, or if nothing depends on it, accept this finding"
    if row.shutdown.sidecar:
        return "if that matters, give it a longer delay by name, or remove its hook"
    return "if that matters, give it a longer delay by name, or make it a native sidecar"


def held_back(subject: Subject) -> Iterator[Finding]:
    """A container for whose sake the pod goes without its delay, or the main one without a wait."""
    main = subject.main.seen
    if subject.no_delay_for:
        row, loss = subject.no_delay_for.row, "nothing is delayed"
    elif subject.no_waits_for and main.settings.wait_for_connections:
        row, loss = subject.no_waits_for.row, "the wait is off"
    else:
        return
    kind = FindingId.HOOK_NOT_WRAPPED if row.obstacle else FindingId.STOPS_EARLY
    yield kind.finding(f"it would stop first, so {loss}{way_on(row)}", row.name)


def way_on(row: Row) -> str:
    """The rest of a sentence on a container that can't keep its place."""
    cure = f": {row.obstacle}" if row.obstacle else "; make it a native sidecar with no hook"
    return cure if row.seen.is_main else f'{cure}; or enabled.{row.name}: "false"'


def istio_override(subject: Subject) -> Iterator[Finding]:
    for row in subject.rows:
        expects_a_delay = row.seen.named or row.seen.is_main
        if row.seen.is_override and expects_a_delay and row.seen.settings.enabled:
            yield FindingId.HOOK_NOT_WRAPPED.finding(
                "Istio merges this container into its own proxy, so it gets no hook "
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
    if not subject.seen.pod.runs_to_completion:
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
