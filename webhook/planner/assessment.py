"""The one judgement of a pod: what it has now, what it would get, and which findings to show.

`explain`, `audit` and the validating webhook all report from it, so they cannot disagree.
"""

from collections.abc import Iterator
from enum import Enum, auto

from msgspec import Struct
from msgspec.structs import replace

from webhook.planner.checks import Subject, run_checks
from webhook.planner.earlier import recall
from webhook.planner.findings import Finding, FindingId
from webhook.planner.planning import not_enabled, plan_seen
from webhook.planner.read import read
from webhook.planner.result import ContainerShutdown, Outcome, Plan, Shutdown
from webhook.planner.settings.policy import Config, Namespace
from webhook.planner.settings.resolve import PodSettings
from webhook.planner.status import Action
from webhook.pod import Pod


class PodState(Enum):
    CURRENT = auto()  # a new pod would stop no differently
    NOT_APPLIED = auto()
    STALE = auto()
    PREVIEW = auto()  # it would change, but has opted in only by --assume-enabled


class Assessment(Struct, frozen=True, gc=False):
    current: Shutdown
    current_findings: tuple[Finding, ...]
    plan: Plan
    state: PodState
    lowered: int | None  # the delay that the settings ask for, if a sleep of ours is longer
    left_with: int | None  # the grace period that we gave it, if that has been lowered since
    opted_in: bool  # for real, and not only by --assume-enabled
    could_opt_in: bool  # it hasn't, and it hasn't opted out either

    @property
    def expected(self) -> Shutdown:
        """How the pod stops once the webhook has seen it."""
        return self.plan.shutdown or self.current

    @property
    def authored_grace(self) -> int:
        """The grace period that `expected` started from."""
        return self.plan.grace_before if self.plan.shutdown else self.current.grace

    @property
    def findings(self) -> tuple[Finding, ...]:
        """The webhook's. Where it has nothing to say, the pod is judged as it stands."""
        outcome, found = self.plan.outcome, self.plan.findings
        if outcome is Outcome.NOT_ENABLED or (outcome is Outcome.LEFT_ALONE and not found):
            return self.current_findings
        return found

    @property
    def changes(self) -> bool:
        """Whether the pod would stop differently, as opposed to only getting a status."""
        return self.plan.outcome is Outcome.DENIED or self.plan.changes_spec

    def without_patch(self) -> "Assessment":
        """Smaller, for those who keep thousands. `changes` no longer tells."""
        return replace(self, plan=replace(self.plan, patch=()))

    def missing_time(self) -> Iterator[Finding]:
        """For a pod that should have its plan by now: where its grace period falls short."""
        current, expected = self.current, self.expected
        grace = self.left_with or expected.grace
        if over := [each for each in self.current_findings if each.id is FindingId.OVER_BUDGET]:
            yield from over
        elif current.grace < grace and current.need >= expected.need:
            yield FindingId.NOT_APPLIED.finding(
                f"the grace period is {current.grace}s instead of {grace}s, so the delay "
                "takes time from the hook and the app; look for a later webhook that lowers it"
            )

    def missing_toolbox(self) -> list[Finding]:
        """The wrappers that look like a delay, but have lost their toolbox and can't start."""
        return [each for each in self.current_findings if each.id is FindingId.NOT_APPLIED]

    def missing_delays(self) -> Iterator[Finding]:
        """For a pod that should have its plan by now: the containers that lack their delay."""
        for has, needs in zip(self.current.containers, self.expected.containers, strict=True):
            if has.timing.delay < needs.timing.delay:
                yield FindingId.NOT_APPLIED.finding(
                    f"its delay is {has.timing.delay}s instead of {needs.timing.delay}s; "
                    "look for a later webhook that adds the container or changes its hook",
                    has.name,
                )


def assess(
    pod: Pod, config: Config, namespace: Namespace, assume_enabled: bool = False
) -> Assessment:
    """Raises InvalidPodError."""
    settings = PodSettings(pod, config, namespace)
    seen = read(pod, settings)
    earlier = recall(seen)
    standing = Subject.standing(seen, earlier)
    current = standing.shutdown
    findings = (*(() if settings.opted_out else seen.faults), *run_checks(standing))

    could_opt_in = settings.could_opt_in and not assume_enabled
    if settings.enabled or (settings.could_opt_in and assume_enabled):
        planned = plan_seen(replace(seen, enabled=True), earlier, config)
    else:
        planned = not_enabled(pod, settings)
    lowered = next((d for d in map(_lowered_delay, planned.containers) if d is not None), None)
    state = _state(current, planned, lowered, opted_in=settings.enabled)
    left_with = earlier.status.grace.after if earlier.status and earlier.grace.lowered else None
    return Assessment(
        current, findings, planned, state, lowered, left_with, settings.enabled, could_opt_in
    )


def _state(current: Shutdown, planned: Plan, lowered: int | None, opted_in: bool) -> PodState:
    if planned.outcome is Outcome.NOT_ENABLED:
        return PodState.STALE if current.managed else PodState.CURRENT
    if planned.shutdown is None or (not planned.changes_spec and lowered is None):
        return PodState.CURRENT
    if current.managed:
        return PodState.STALE
    if _does_as_well(current, planned.shutdown):
        return PodState.CURRENT
    return PodState.NOT_APPLIED if opted_in else PodState.PREVIEW


def _does_as_well(current: Shutdown, planned: Shutdown) -> bool:
    """Whether the patch would only respell the pod's own sleep, which is no reason to restart."""
    return current.grace == planned.grace and all(
        new.action is not Action.WRAPPED and new.timing.delay <= old.timing.delay
        for old, new in zip(current.containers, planned.containers, strict=True)
    )


def _lowered_delay(container: ContainerShutdown) -> int | None:
    """The planner never shortens a native sleep, so its patch misses a delay that was lowered."""
    timing, asked = container.timing, container.settings.delay
    if container.action is not Action.SLEEP or not isinstance(asked, int):
        return None
    # One second more than the author's own sleep may be just its fraction, rounded up.
    return asked if timing.delay > max(asked, timing.sleeps + 1) else None
