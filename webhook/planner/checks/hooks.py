"""Checks on each container's hook and its wrapper."""

import re
from collections.abc import Iterator
from posixpath import dirname

from webhook.planner.checks.subject import Subject
from webhook.planner.choose import Blocked, Wrapped
from webhook.planner.findings import Finding, FindingId, Severity
from webhook.planner.hooks import toolbox
from webhook.planner.hooks.toolbox import StandingToolbox
from webhook.planner.settings.declarations import Order
from webhook.planner.status import Action
from webhook.shell.commands import READABLE_SHELLS, program_name

_CREATES_A_FILE = re.compile(r"(?::\s*>|(?:/[\w/]*/)?touch\s)\s*(/[\w./-]{1,80})")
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


def hook_broken(subject: Subject) -> Iterator[Finding]:
    for row in subject.rows:
        hook = row.seen.unwrapped.hook
        if row.selected and hook and hook.tcp_socket is not None:
            message = "the kubelet always fails a tcpSocket hook; remove it"
            yield FindingId.HOOK_BROKEN.finding(message, row.name)


def hook_not_wrapped(subject: Subject) -> Iterator[Finding]:
    for row in subject.rows:
        if isinstance(row.choice, Blocked) and row.obstacle:
            yield FindingId.HOOK_NOT_WRAPPED.finding(f"no delay: {row.obstacle}", row.name)
        elif row.lacks_extras and (row.seen.is_main or row.seen.named):
            message = f"before, command and waits are off: {row.obstacle}"
            yield FindingId.HOOK_NOT_WRAPPED.finding(message, row.name)


def hook_stops_server(subject: Subject) -> Iterator[Finding]:
    for row in subject.rows if subject.planned else ():
        settings = row.seen.settings
        is_meant = row.seen.is_main or "order" in settings.own_keys
        if row.seen.order_refused and is_meant and row.timing.added:
            yield FindingId.HOOK_STOPS_SERVER.finding(
                f"{row.shutdown.hook_name} stops the server, which would end the delay, so "
                "hook-first is not followed; set lameduck.io/order: delay-first",
                row.name,
                severity=None if settings.is_pods_own("order") else Severity.INFO,
            )


def flag_file_unwritable(subject: Subject) -> Iterator[Finding]:
    for row in subject.rows:
        if not isinstance(row.choice, Wrapped):
            continue
        for command in row.seen.settings.before:
            words = command if isinstance(command, str) else " ".join(command)
            creates = _CREATES_A_FILE.fullmatch(words.strip())
            if creates and not row.seen.slot.container.can_write(creates[1]):
                yield FindingId.HOOK_BROKEN.finding(
                    f"its before can't create {creates[1]}, which is on a read-only file system; "
                    f"mount an emptyDir at {dirname(creates[1])}",
                    row.name,
                )


def no_ports(subject: Subject) -> Iterator[Finding]:
    """A wait that is set for the whole pod need only suit one of its containers."""
    waiting = [
        row.seen.slot.container
        for row in subject.rows
        if row.selected and row.seen.settings.wait_for_connections
    ]
    if subject.planned and waiting and not any(container.tcp_ports for container in waiting):
        message = "wait-for-connections has no TCP port to watch; declare one under ports"
        yield FindingId.NO_PORTS.finding(message, waiting[0].name)


def hook_time_unknown(subject: Subject) -> Iterator[Finding]:
    if not subject.planned:
        return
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
    if not subject.planned:
        return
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
    if subject.planned:
        return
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


def missing_shell(subject: Subject) -> Iterator[Finding]:
    for row in subject.rows:
        container = row.shutdown
        hook = row.seen.unwrapped.hook
        replaced = row.hook_is_replaced
        if row.seen.facts.shell is not False or hook is None or not hook.argv or replaced:
            continue
        program = program_name(hook.argv[0])
        if program not in READABLE_SHELLS and program != "sleep":
            continue
        fault = f"its hook starts {program}, which this image does not have"
        if subject.planned and container.action is Action.SLEEP:
            message = f"{fault}; a native sleep takes its place"
            yield FindingId.HOOK_BROKEN.finding(message, row.name, severity=Severity.INFO)
        else:
            cure = "use a native sleep, or a program that the image has"
            yield FindingId.HOOK_BROKEN.finding(f"{fault}, so it fails at once; {cure}", row.name)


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
