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
from webhook.planner.result import Operation, Outcome, Plan, Shutdown
from webhook.planner.settings.policy import Config, Namespace
from webhook.planner.settings.resolve import PodSettings
from webhook.planner.stale import why_stale
from webhook.planner.status import Action
from webhook.planner.undo import patched, undo, with_its_toolbox
from webhook.pod import Pod


class PodState(Enum):
    CURRENT = auto()  # a new pod would stop no more safely
    NOT_APPLIED = auto()
    STALE = auto()
    PREVIEW = auto()  # it would change, but has opted in only by --assume-enabled


class Assessment(Struct, frozen=True, gc=False):
    current: Shutdown
    current_findings: tuple[Finding, ...]
    undo: tuple[Operation, ...]  # the patch that leads to the author's pod
    plan: Plan  # for that one
    state: PodState
    changes: bool  # it would stop differently, as opposed to only getting a status
    stale: str | None  # what it has that a restart would make safer
    left_with: int | None  # the grace period that we gave it, if that has been lowered since
    opted_in: bool  # for real, and not only by --assume-enabled
    could_opt_in: bool  # it hasn't, and it hasn't opted out either

    @property
    def patch(self) -> tuple[Operation, ...]:
        return (*self.undo, *self.plan.patch)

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

    def without_patch(self) -> "Assessment":
        """Smaller, for those who keep thousands."""
        return replace(self, undo=(), plan=replace(self.plan, patch=()))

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
    enabled = settings.enabled or (settings.could_opt_in and assume_enabled)

    def standing(pod: Pod) -> Subject:
        seen = read(pod, settings)
        return Subject.standing(seen, recall(seen))

    now = standing(pod)
    findings = (*(() if settings.opted_out else now.seen.faults), *run_checks(now))
    # A typo in a setting takes no delay away.
    is_mistyped = enabled and not now.seen.valid
    undoing = [] if is_mistyped else undo(replace(now.seen, enabled=enabled), now.earlier, config)
    authors = standing(patched(pod, undoing)) if undoing else now
    if enabled:
        config = with_its_toolbox(config, pod) if undoing else config
        planned = plan_seen(replace(authors.seen, enabled=True), authors.earlier, config)
    else:
        planned = not_enabled(authors.seen.pod, settings)

    changes, stale = planned.changes_spec, None
    if now.shutdown.managed or undoing:
        new = patched(authors.seen.pod, planned.patch)
        changes = enabled and _essence(new) != _essence(pod)
        lost = next((each.message for each in findings if each.id is FindingId.NOT_APPLIED), None)
        if now.shutdown.managed and planned.outcome is not Outcome.DENIED:
            stale = lost or (why_stale(now, standing(new)) if new.spec != pod.spec else None)
    status = now.earlier.status
    return Assessment(
        now.shutdown,
        findings,
        tuple(undoing),
        planned,
        _state(now.shutdown, planned, changes, stale, settings.enabled),
        changes or planned.outcome is Outcome.DENIED,
        stale,
        status.grace.after if status and pod.grace < status.grace.after else None,
        settings.enabled,
        settings.could_opt_in and not assume_enabled,
    )


def _essence(pod: Pod) -> tuple[object, ...]:
    containers = [slot.container for slot in pod.slots()]
    return pod.grace, [(each.pre_stop, each.probe_graces()) for each in containers]


def _state(
    current: Shutdown, planned: Plan, changes: bool, stale: str | None, opted_in: bool
) -> PodState:
    if current.managed:
        return PodState.STALE if stale else PodState.CURRENT
    if planned.shutdown is None or not changes or _does_as_well(current, planned.shutdown):
        return PodState.CURRENT
    return PodState.NOT_APPLIED if opted_in else PodState.PREVIEW


def _does_as_well(current: Shutdown, planned: Shutdown) -> bool:
    """Whether the patch would only respell the pod's own sleep, which is no reason to restart."""
    return current.grace == planned.grace and all(
        new.action is not Action.WRAPPED and new.timing.delay <= old.timing.delay
        for old, new in zip(current.containers, planned.containers, strict=True)
    )
