"""Checks that rest on the table of known programs."""

from collections.abc import Iterator

from webhook.planner.checks.subject import Subject
from webhook.planner.findings import Finding, FindingId, Severity
from webhook.planner.settings.declarations import Order
from webhook.planner.status import Action
from webhook.shell.commands import READABLE_SHELLS, program_name


def missing_shell(subject: Subject) -> Iterator[Finding]:
    for container, draft in subject.containers():
        hook = draft.unwrapped.hook
        replaced = subject.planned and draft.wrapper and draft.settings.command
        if draft.facts.shell is not False or hook is None or not hook.argv or replaced:
            continue
        program = program_name(hook.argv[0])
        if program not in READABLE_SHELLS and program != "sleep":
            continue
        fault = f"its hook starts {program}, which this image does not have"
        if subject.planned and container.action is Action.SLEEP:
            message = f"{fault}; a native sleep takes its place"
            yield FindingId.HOOK_BROKEN.finding(message, draft.name, severity=Severity.INFO)
        else:
            cure = "use a native sleep, or a program that the image has"
            yield FindingId.HOOK_BROKEN.finding(f"{fault}, so it fails at once; {cure}", draft.name)


def hook_announces(subject: Subject) -> Iterator[Finding]:
    for container, draft in subject.containers():
        timing = container.timing
        held_back = timing.order is Order.DELAY_FIRST and timing.pause
        chosen = "order" in draft.settings.sources
        if draft.facts.announces and held_back and not chosen:
            message = (
                "its hook only announces or hands over, and the delay holds it back for "
                f"{timing.pause}s; set lameduck.io/order: hook-first to start it at once"
            )
            yield FindingId.HOOK_ANNOUNCES.finding(message, draft.name)
