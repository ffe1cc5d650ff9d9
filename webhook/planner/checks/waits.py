"""Checks on the waits whose length depends on the traffic."""

from collections.abc import Iterator

from webhook.planner.checks.order import way_on
from webhook.planner.checks.subject import Subject
from webhook.planner.choose import Blocked, asks_to_linger, cannot_linger
from webhook.planner.findings import Finding, FindingId, Severity
from webhook.planner.render import Row


def delay_fixed(subject: Subject) -> Iterator[Finding]:
    for row in subject.rows:
        settings = row.seen.settings
        is_meant = row.seen.is_meant_by("max-delay")
        has_a_delay = row.selected and not isinstance(row.choice, Blocked)
        if not (is_meant and has_a_delay and asks_to_linger(row.seen)) or row.timing.max_delay:
            continue
        if reason := _why_fixed(subject, row):
            yield FindingId.DELAY_FIXED.finding(
                f"its delay stays at {row.timing.delay}s: {reason}",
                row.name,
                severity=None if settings.is_pods_own("max-delay") else Severity.INFO,
            )


def _why_fixed(subject: Subject, row: Row) -> str | None:
    """None where another finding names the cause, or where nothing is lost."""
    settings = row.seen.settings
    if reason := cannot_linger(row.seen, subject.seen):
        return reason
    if row.obstacle:
        return None if row.lacks_extras else row.obstacle
    if row.seen.is_main and (other := subject.no_waits_for):
        if settings.wait_for_connections:
            return None
        return f"{other.row.name} would stop first{way_on(other.row)}"
    if not row.asked.max_delay or row.timing.delay < row.asked.delay:
        return None
    if not row.on_node.max_delay:
        granted = subject.shutdown.node_budget
        return f"a node shutdown grants only {granted}s; run the pod on other nodes"
    return f"the grace period of {subject.shutdown.grace}s has no room for more; allow a longer one"


def stays_to_limit(subject: Subject) -> Iterator[Finding]:
    main = subject.main
    for row in subject.rows if main.timing.slack else ():
        demand = row.demand
        if demand and demand.follows and demand.stays and not row.timing.slack and row.obstacle:
            yield FindingId.STAYS_TO_LIMIT.finding(
                f"it can't wait with {main.name}, so it always stays for {row.timing.delay}s: "
                f"{row.obstacle}",
                row.name,
            )


def no_ports(subject: Subject) -> Iterator[Finding]:
    for row in subject.rows:
        each = row.seen
        asked = each.settings.wait_for_connections and each.is_meant_by("wait-for-connections")
        if row.selected and asked and not each.slot.container.tcp_ports:
            message = "wait-for-connections has no TCP port to watch; declare one under ports"
            yield FindingId.NO_PORTS.finding(message, row.name)
