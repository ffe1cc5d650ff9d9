"""From a pod to its plan: read, choose, budget, render, check, patch."""

from collections.abc import Sequence

from msgspec.structs import replace

from webhook.planner import patch
from webhook.planner.budget import Limits, settle
from webhook.planner.checks import Subject, run_checks
from webhook.planner.checks.grace import ZERO_GRACE
from webhook.planner.choose import Choice, LeftOut, choose, choose_nothing
from webhook.planner.earlier import Earlier, recall, valid_hook
from webhook.planner.findings import Finding, FindingId
from webhook.planner.hooks.shells import Shells
from webhook.planner.names import MANAGED_LABEL, VALIDATE_LABEL
from webhook.planner.overtaking import Overtaking
from webhook.planner.read import SeenPod, read
from webhook.planner.render import render
from webhook.planner.result import Operation, Outcome, Plan, Shutdown, SkipReason
from webhook.planner.settings.declarations import GracePolicy
from webhook.planner.settings.policy import Config, Namespace
from webhook.planner.settings.resolve import PodSettings
from webhook.planner.status import Action, GraceChange, Record, Status
from webhook.pod import Pod

_ANNOTATIONS_FULL = FindingId.ANNOTATIONS_FULL.finding(
    "the pod gets no delay, since its status would take the annotations past the API server's "
    "256 KiB; remove some"
)
_POD_TOO_LARGE = FindingId.POD_TOO_LARGE.finding(
    "the pod gets no delay, since that would take it past the 1.5 MB that etcd stores; move long "
    "variables and arguments to a ConfigMap"
)


def plan(pod: Pod, config: Config, namespace: Namespace) -> Plan:
    """What the webhook does with this pod. Raises InvalidPodError."""
    settings = PodSettings(pod, config, namespace)
    if not settings.enabled:
        return not_enabled(pod, settings)
    seen = read(pod, settings)
    return plan_seen(seen, recall(seen), config)


def not_enabled(pod: Pod, settings: PodSettings) -> Plan:
    # A mistyped key opts nothing in, but its author should hear of it.
    typos = () if settings.opted_out else tuple(settings.findings)
    return Plan(Outcome.NOT_ENABLED, pod.grace, pod.grace, findings=typos)


def plan_seen(seen: SeenPod, earlier: Earlier, config: Config) -> Plan:
    """For a pod that has opted in."""
    pod, skipped = seen.pod, seen.skip_reason()
    if skipped and skipped is not SkipReason.DRAINS_ITSELF:
        typos = () if seen.annotated else seen.faults
        return Plan(Outcome.LEFT_ALONE, pod.grace, pod.grace, findings=typos, skipped=skipped)
    if not seen.valid:
        return _unchanged(seen, earlier, config, Outcome.INVALID_SETTING)
    if pod.grace == 0:
        return _unchanged(seen, earlier, config, Outcome.LEFT_ALONE, [ZERO_GRACE])
    if skipped:
        found = run_checks(Subject.standing(seen, earlier))
        result = _unchanged(seen, earlier, config, Outcome.LEFT_ALONE, found)
        return replace(result, skipped=skipped)

    subject = _add_delays(seen, earlier, config)
    shutdown, rows = subject.shutdown, subject.rows
    findings = (*seen.faults, *run_checks(subject))
    result = Plan(Outcome.PLANNED, subject.authored_grace, shutdown.grace, shutdown, findings)
    if subject.policy is GracePolicy.DENY and shutdown.need > shutdown.grace:
        return replace(result, outcome=Outcome.DENIED, shutdown=replace(shutdown, managed=False))
    spec = [
        # First, since the toolbox's init container moves the sidecars along.
        *(op for row in rows for op in patch.probe_patch(row.seen.slot, row.shutdown.probe_graces)),
        *patch.spec_patch(pod, [(row.seen.slot, row.hook) for row in rows], shutdown.grace, config),
    ]
    records = {row.name: row.record for row in rows if row.record}
    return _with_status(result, seen, earlier, spec, records, shutdown.managed)


def _add_delays(seen: SeenPod, earlier: Earlier, config: Config) -> Subject:
    """As much as does no harm: first the main container's waits go, and then every delay."""
    shells = Shells(seen.pod, config)
    subject = _settled(seen, earlier, config, choose(seen, shells))
    harm = _harm(subject)
    if harm and subject.main.timing.slack:
        subject = _settled(seen, earlier, config, choose(seen, shells, main_may_wait=False))
        subject, harm = replace(subject, no_waits_for=harm), _harm(subject)
    if harm:
        return replace(_settled(seen, earlier, config, choose_nothing(seen)), no_delay_for=harm)
    return subject


def _harm(subject: Subject) -> Overtaking | None:
    """A container that would lose its place in the order, though the user never said it may."""
    if not subject.main.selected or subject.main.shutdown.unwrappable:
        return None  # whoever has a delay then was named for it
    for each in subject.overtakings():
        if not (each.row.is_set_apart or each.is_in_doubt or subject.is_cut_by_policy(each.row)):
            return each
    return None


def _settled(seen: SeenPod, earlier: Earlier, config: Config, choices: list[Choice]) -> Subject:
    demands, node_budgets = [], []
    for each, choice in zip(seen.containers, choices, strict=True):
        if not isinstance(choice, LeftOut):
            demands.append(choice.demand)
            node_budgets.append(each.settings.node_budget)
    node_budget = min((seconds for seconds in node_budgets if seconds is not None), default=None)
    mains, policy = choices[seen.main_index], seen.main.settings.grace_policy
    limits = Limits(earlier.grace, policy, config.max_extension, node_budget)
    budget = settle(demands, None if isinstance(mains, LeftOut) else mains.demand, limits)
    rows = render(seen, choices, budget)
    managed = any(
        row.record.action is Action.WRAPPED or row.record.delay
        for row in rows
        if row.record and not row.shutdown.unwrappable
    )
    containers = tuple(row.shutdown for row in rows)
    shutdown = Shutdown(budget.after, budget.need, containers, managed, seen.main_index)
    return Subject(seen, earlier, rows, shutdown, budget.before, policy)


def _unchanged(
    seen: SeenPod, earlier: Earlier, config: Config, outcome: Outcome, found: Sequence[Finding] = ()
) -> Plan:
    """The spec stays as it is, and so does the record of an earlier pass."""
    pod, status = seen.pod, earlier.status
    before = status.authored_grace(pod.grace) if status and pod.grace else pod.grace
    result = Plan(outcome, before, pod.grace, findings=(*seen.faults, *found))
    hooks = [(each.slot, valid_hook(each, pod.grace)) for each in seen.containers]
    if any(hook != slot.container.pre_stop for slot, hook in hooks):
        # The grace period was lowered, and the API server would refuse a sleep of ours.
        spec = patch.spec_patch(pod, hooks, pod.grace, config)
        return _with_status(result, seen, earlier, spec, {}, managed=False)
    records = status.containers if status else {}
    return _with_status(result, seen, earlier, [], records, earlier.has_delay)


def _with_status(
    result: Plan,
    seen: SeenPod,
    earlier: Earlier,
    spec: list[Operation],
    records: dict[str, Record],
    managed: bool,
) -> Plan:
    pod = seen.pod
    ids = sorted({finding.id.value for finding in result.findings})
    before, after = result.grace_before, result.grace_after
    grace = GraceChange(before, after, earlier.lowered_to, earlier.grace_unset and after > before)
    status = earlier.status_to_store(Status(1, grace, records, ids), bool(spec)).text()
    if not patch.status_fits(pod, status):
        return Plan(Outcome.LEFT_ALONE, pod.grace, pod.grace, findings=(_ANNOTATIONS_FULL,))
    labels = [MANAGED_LABEL] if managed else []
    if managed and seen.main.settings.grace_policy is GracePolicy.DENY:
        labels.append(VALIDATE_LABEL)  # A later webhook may yet take its time away.
    operations = (*spec, *patch.metadata_patch(pod, status, labels))
    if not patch.can_be_stored(pod, operations):
        return Plan(Outcome.LEFT_ALONE, pod.grace, pod.grace, findings=(_POD_TOO_LARGE,))
    return replace(result, patch=operations)
