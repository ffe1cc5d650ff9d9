"""How a container ended, in the words that `watch` and `why` share."""

from webhook.termination.records import ContainerRecord, ShutdownOutcome
from webhook.wording import span


def end_clause(container: ContainerRecord, outcome: ShutdownOutcome | None) -> str | None:
    """A clause that follows the container's name, or None if nothing went wrong."""
    after = "" if container.seconds is None else f" after {span(container.seconds)}"
    how = "for lack of memory" if container.out_of_memory else f"with status {container.exit_code}"
    if outcome is ShutdownOutcome.CUT_SHORT:
        return f"ended {how}{after}, as the delete granted less than the pod needs"
    if outcome is ShutdownOutcome.STOPPED_EARLY:
        return f"ended {how}{after} of its {span(container.delay)} delay"
    if outcome is ShutdownOutcome.KILLED:
        return f"did not exit in time, and was killed{after}"
    if outcome is ShutdownOutcome.OVERRAN:
        return f"ended only at the deadline,{after}, as when a hook hangs"
    return "was killed for lack of memory" if container.out_of_memory else None
