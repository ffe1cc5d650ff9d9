"""Checks on each container's hook and its wrapper."""

from collections.abc import Iterator

from webhook.planner.checks.subject import Subject
from webhook.planner.choose import Blocked
from webhook.planner.findings import Finding, FindingId, Severity
from webhook.planner.hooks import toolbox
from webhook.planner.hooks.toolbox import StandingToolbox
from webhook.planner.settings.declarations import Order

_INIT_CONTAINER_ADDED = (
    f"the init container {toolbox.NAME} brings a shell; kubectl drain needs --delete-emptydir-data"
)
_IMAGE_VOLUME_ADDED = (
    f"the image volume {toolbox.NAME} brings a shell; the API server and the node must support "
    "image volumes"
)
_IMAGE_VOLUME_DROPPED = (
    "the toolbox's image volume was dropped, so neither the delay nor the hook will run; turn on "
    "the API server's feature gate ImageVolume, or set toolboxMode: init-container"
)


def hook_not_wrapped(subject: Subject) -> Iterator[Finding]:
    for row in subject.rows:
        if isinstance(row.choice, Blocked) and row.obstacle:
            yield FindingId.HOOK_NOT_WRAPPED.finding(f"no delay: {row.obstacle}", row.name)
        elif row.lacks_extras and (row.seen.is_main or row.seen.named):
            message = f"before, command and waits are off: {row.obstacle}"
            yield FindingId.HOOK_NOT_WRAPPED.finding(message, row.name)


def hook_stops_server(subject: Subject) -> Iterator[Finding]:
    for row in subject.rows:
        if row.seen.order_refused and row.seen.is_meant_by("order") and row.timing.added:
            yield FindingId.HOOK_STOPS_SERVER.finding(
                "its hook stops the server, which would end the delay, so hook-first is not "
                "followed; set lameduck.io/order: delay-first",
                row.name,
                severity=None if row.seen.settings.is_pods_own("order") else Severity.INFO,
            )


def hook_time_unknown(subject: Subject) -> Iterator[Finding]:
    grown = subject.shutdown.grace - subject.authored_grace
    for container in subject.shutdown.containers:
        if not container.selected or container.timing.hook_known:
            continue
        taken = container.timing.added - grown
        message = f"the spec does not show how long {container.hook_name} takes"
        if taken > 0:
            message += f", and the delay takes {taken}s from it"
        severity = Severity.WARNING if taken > 0 else Severity.INFO
        yield FindingId.HOOK_TIME_UNKNOWN.finding(
            f"{message}; set hook-time", container.name, severity=severity
        )


def toolbox_added(subject: Subject) -> Iterator[Finding]:
    programs = {toolbox.program_of(row.hook) for row in subject.rows}
    if toolbox.MOUNTED_BUSYBOX not in programs:
        if toolbox.BUSYBOX in programs:
            yield FindingId.TOOLBOX_ADDED.finding(_INIT_CONTAINER_ADDED)
    elif StandingToolbox(subject.seen.pod).image_volume_was_dropped:
        message = f"the image volume was dropped, so {_INIT_CONTAINER_ADDED}"
        yield FindingId.TOOLBOX_ADDED.finding(message)
    else:
        yield FindingId.TOOLBOX_ADDED.finding(_IMAGE_VOLUME_ADDED)


def toolbox_missing(subject: Subject) -> Iterator[Finding]:
    """A plan mends this, so it is news only about a pod as it stands."""
    users = [
        row.seen.slot.container
        for row in subject.rows
        if row.seen.unwrapped.wrapper and row.seen.unwrapped.wrapper.shell in toolbox.SHELLS
    ]
    if not users:
        return
    standing = StandingToolbox(subject.seen.pod)
    for container in users:
        if standing.image_volume_was_dropped and not standing.init:
            yield FindingId.NOT_APPLIED.finding(_IMAGE_VOLUME_DROPPED, container.name)
        elif part := standing.missing_part(container):
            yield FindingId.NOT_APPLIED.finding(
                f"the toolbox has lost its {part}, so neither the delay nor the hook will run; "
                "look for a later webhook that removes it",
                container.name,
            )


def hook_announces(subject: Subject) -> Iterator[Finding]:
    for row in subject.rows:
        container = row.shutdown
        timing = container.timing
        held_back = timing.order is Order.DELAY_FIRST and timing.pause
        chosen = "order" in row.seen.settings.sources
        if row.seen.facts.announces and held_back and not chosen:
            message = (
                "its hook only announces or hands over, and the delay holds it back for "
                f"{timing.pause}s; set lameduck.io/order: hook-first to start it at once"
            )
            yield FindingId.HOOK_ANNOUNCES.finding(message, row.name)
