"""A container's phase, as a clause that follows its name."""

from webhook.planner import Order
from webhook.termination.phases import ContainerPhase, Stage
from webhook.wording import span


def phase_clause(phase: ContainerPhase) -> str:
    hook, seconds = phase.container.hook_name, span(abs(phase.left or 0))
    match phase.stage:
        case Stage.DELAY:
            return f"is in its delay for {seconds} more, still serving; {_after_delay(phase)}"
        case Stage.WAIT:
            return f"waits for its connections to close, for {seconds} more at most"
        case Stage.HOOK:
            return f"is in {hook}, for {seconds} more at most"
        case Stage.HOOK_OR_LATER:
            return f"is in {hook} or past it: the spec does not show how long that takes"
        case Stage.SIDECAR_WAIT:
            return (
                "is a sidecar, and gets its stop signal once the containers before it have exited"
            )
        case Stage.SIGNALLED:
            return "has had its stop signal, and is shutting down or ignoring it"
        case Stage.OVERDUE:
            return f"should have been killed {seconds} ago"


def _after_delay(phase: ContainerPhase) -> str:
    container = phase.container
    hook = container.hook_name
    if container.has_own_hook and container.timing.order is Order.HOOK_FIRST:
        return f"{hook} started first"
    if phase.then is Stage.WAIT:
        return "then comes the wait for connections"
    if phase.then is Stage.HOOK:
        return f"then comes {hook}"
    if container.has_own_hook:
        return f"then comes the stop signal, since there is no time for {hook}"
    return "then comes the stop signal"
