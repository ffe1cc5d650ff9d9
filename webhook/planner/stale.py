"""Whether a restart would make a pod safer. That it would only be different is no reason."""

from collections.abc import Iterator

from webhook.planner.checks import Subject
from webhook.planner.hooks import toolbox
from webhook.planner.render import Row
from webhook.planner.settings.values import MAX
from webhook.planner.timing import Timing


def why_stale(now: Subject, new: Subject) -> str | None:
    """Both are pods as they stand: the one that runs, and the one that would take its place."""
    return next(_gains(now, new), None)


def _gains(now: Subject, new: Subject) -> Iterator[str]:
    pairs = sorted(zip(now.rows, new.rows, strict=True), key=lambda pair: not pair[0].seen.is_main)
    for row, new_row in pairs:
        where = f" in container {row.name}" if now.rows[1:] else ""
        for has, cause in _container_gains(row, new_row, now.shutdown.node_budget):
            yield f"has {has}{where}{cause}"
    remaining = {each.row.name for each in new.overtakings()}
    for each in now.overtakings():
        if each.row.name not in remaining and not each.is_in_doubt:
            yield f"stops container {each.row.name} out of order: {each.change}"
    grace, new_grace = now.shutdown.grace, new.shutdown.grace
    is_short = now.shutdown.need > grace or _time_left(now) < _time_left(new)
    if grace < new_grace and is_short:
        yield f"has a grace period of {grace}s, where the settings now give {new_grace}s"


def _container_gains(row: Row, new: Row, node_budget: int | None) -> Iterator[tuple[str, str]]:
    """What it has, and the rest of the sentence."""
    has, gets, settings = row.timing, new.timing, row.seen.settings
    wrapper, new_wrapper = row.seen.unwrapped.wrapper, new.seen.unwrapped.wrapper
    # More than its own delay would only keep the order, which is judged by itself.
    if has.delay < (gets.delay if settings.delay == MAX else min(gets.delay, settings.delay)):
        yield f"a delay of {has.delay}s", f", where the settings now give {gets.delay}s"
    if max(has.max_delay, has.delay) < gets.max_delay:
        had = f"a max-delay of {has.max_delay}s" if has.max_delay else "a fixed delay"
        yield had, f", where the settings now give a max-delay of {gets.max_delay}s"
    if has.wait < gets.wait and has.waits_until < gets.waits_until:
        yield f"a wait of {has.wait}s", f", where the settings now give {gets.wait}s"
    for probe, seconds in row.shutdown.probe_graces.items():
        if seconds < min(new.shutdown.probe_graces[probe], has.need):
            yield f"a {probe} that grants {seconds}s", f", of the {has.need}s needed"
    hook_budget = node_budget if row.shutdown.has_own_hook else None
    if hook_budget and _starts(gets, hook_budget) and not _starts(has, hook_budget):
        yield "a hook", f" that never starts in the {node_budget}s of a node shutdown"
    if row.seen.is_override and row.hook and not new.hook:
        yield "a sleep of ours", ", which clashes with the hook that Istio gives it"
    if wrapper and wrapper.harm:
        yield "a wrapper", f" that {wrapper.harm}"
    if wrapper and wrapper.shell not in toolbox.SHELLS and new.seen.facts.shell is False:
        yield "a wrapper", " whose shell is not in its image"
    if new_wrapper and _commands_differ(row, new):
        yield "a wrapper", " that lacks the commands or the order that the settings now give"


def _commands_differ(row: Row, new: Row) -> bool:
    wrapper, settings = row.seen.unwrapped.wrapper, row.seen.settings
    running = " ".join(word for argv in wrapper.before for word in argv) if wrapper else ""
    wanted = (each if isinstance(each, str) else " ".join(each) for each in settings.before)
    if any(command not in running for command in wanted):
        return True
    if settings.command and row.seen.unwrapped.hook != new.seen.unwrapped.hook:
        return True
    return row.shutdown.has_own_hook and bool(wrapper) and row.timing.order is not new.timing.order


def _starts(timing: Timing, granted: int) -> bool:
    return timing.hook_start + timing.lead < granted


def _time_left(subject: Subject) -> int:
    """For the hooks and the apps."""
    return subject.shutdown.grace - max(row.timing.added for row in subject.rows)
