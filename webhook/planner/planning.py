"""From a pod to its plan: settings, hooks, budget, findings, patch."""

from msgspec.structs import replace

from webhook.planner import patch
from webhook.planner.budget import settle
from webhook.planner.checks import Subject, run_checks
from webhook.planner.checks.grace import ZERO_GRACE
from webhook.planner.choosing import choose_hooks
from webhook.planner.containers import ContainerDraft
from webhook.planner.findings import Finding, FindingId
from webhook.planner.incoming import IncomingPod
from webhook.planner.result import ContainerShutdown, Operation, Outcome, Plan, Shutdown, SkipReason
from webhook.planner.settings.declarations import GracePolicy
from webhook.planner.settings.policy import Config, Namespace
from webhook.planner.settings.resolve import PodSettings
from webhook.planner.settings.values import MAX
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
        return Plan(Outcome.NOT_ENABLED, pod.grace, pod.grace, findings=_typos(settings))
    incoming = IncomingPod(pod, settings)
    skipped = incoming.skip_reason()
    if skipped and skipped is not SkipReason.DRAINS_ITSELF:
        typos = _typos(settings)
        return Plan(Outcome.LEFT_ALONE, pod.grace, pod.grace, findings=typos, skipped=skipped)
    if not settings.valid:
        return _unchanged(incoming, config, Outcome.INVALID_SETTING, settings.findings)
    if pod.grace == 0:
        return _unchanged(incoming, config, Outcome.LEFT_ALONE, [*settings.findings, ZERO_GRACE])
    if skipped:
        found = run_checks(Subject(incoming, incoming.shutdown(), pod.grace))
        result = _unchanged(incoming, config, Outcome.LEFT_ALONE, [*settings.findings, *found])
        return replace(result, skipped=skipped)

    subject, records = _add_delays(incoming, config)
    shutdown = subject.shutdown
    findings = (*settings.findings, *run_checks(subject))
    result = Plan(Outcome.PLANNED, subject.authored_grace, shutdown.grace, shutdown, findings)
    if subject.policy is GracePolicy.DENY and shutdown.need > shutdown.grace:
        return replace(result, outcome=Outcome.DENIED, shutdown=replace(shutdown, managed=False))
    hooks = [(draft.slot, draft.hook) for draft in incoming.containers]
    spec = patch.spec_patch(pod, hooks, shutdown.grace, config)
    return _with_status(result, incoming, spec, records, shutdown.managed)


def _typos(settings: PodSettings) -> tuple[Finding, ...]:
    """A mistyped key opts nothing in, but its author should hear of it."""
    return () if settings.opted_out or settings.annotated else tuple(settings.findings)


def _add_delays(incoming: IncomingPod, config: Config) -> tuple[Subject, dict[str, Record]]:
    """Settle the budget, and give each container the hook that follows from it."""
    choose_hooks(incoming, config)
    policy = incoming.main.settings.grace_policy
    demands = {draft.name: draft.demand() for draft in incoming.containers if draft.selected}
    mains = demands.get(incoming.main.name)
    budget = settle(list(demands.values()), mains, incoming.grace, policy, config.max_extension)

    records: dict[str, Record] = {}
    containers: list[ContainerShutdown] = []
    settled = zip(budget.timings, budget.asked, strict=True)
    for draft in incoming.containers:
        if not draft.selected:
            draft.hook = draft.untouched(budget.after)
            containers.append(_left_out(draft))
            continue
        timing, asked = next(settled)
        draft.hook, records[draft.name] = draft.hook_for(timing, budget.after)
        containers.append(draft.shutdown(records[draft.name].action, timing))
        if draft.follows and asked.pause and draft.delay != MAX:
            draft.delay = max(draft.delay, asked.delay)
    managed = any(
        record.action is Action.WRAPPED or record.delay
        for name, record in records.items()
        if name != incoming.main.name or not incoming.main.unwrappable
    )
    shutdown = Shutdown(budget.after, budget.need, tuple(containers), managed, incoming.main_index)
    return Subject(incoming, shutdown, budget.before, policy), records


def _left_out(draft: ContainerDraft) -> ContainerShutdown:
    timing = draft.incoming_timing()
    if draft.hook == draft.unwrapped.hook:
        timing = replace(timing, pause=0, wait=0)
    return draft.shutdown(Action.KEPT, timing)


def _unchanged(
    incoming: IncomingPod, config: Config, outcome: Outcome, findings: list[Finding]
) -> Plan:
    """The spec stays as it is, and so does the record of an earlier pass."""
    pod, earlier = incoming.pod, incoming.status
    before = earlier.authored_grace(pod.grace) if earlier and pod.grace else pod.grace
    result = Plan(outcome, before, pod.grace, findings=tuple(findings))
    records = earlier.containers if earlier else {}
    spec, managed = [], incoming.has_delay
    hooks = [(draft.slot, draft.valid_hook(pod.grace)) for draft in incoming.containers]
    if any(hook != slot.container.pre_stop for slot, hook in hooks):
        # The grace period was lowered, and the API server would refuse a sleep of ours.
        spec = patch.spec_patch(pod, hooks, pod.grace, config)
        records, managed = {}, False
    return _with_status(result, incoming, spec, records, managed)


def _with_status(
    result: Plan,
    incoming: IncomingPod,
    spec: list[Operation],
    records: dict[str, Record],
    managed: bool,
) -> Plan:
    ids = sorted({finding.id.value for finding in result.findings})
    pod, earlier = incoming.pod, incoming.status
    grace = GraceChange(result.grace_before, result.grace_after, incoming.lowered_to)
    fresh = Status(1, grace, records, ids)
    status = (earlier if earlier and not spec and earlier.still_tells(fresh) else fresh).text()
    if not patch.status_fits(pod, status):
        return Plan(Outcome.LEFT_ALONE, pod.grace, pod.grace, findings=(_ANNOTATIONS_FULL,))
    operations = (*spec, *patch.metadata_patch(pod, status, managed))
    if not patch.can_be_stored(pod, operations):
        return Plan(Outcome.LEFT_ALONE, pod.grace, pod.grace, findings=(_POD_TOO_LARGE,))
    return replace(result, patch=operations)
