"""A pod as it arrives: its settings, its authors' hooks, and what an earlier pass did to it."""

from webhook.planner.budget import Grace, pod_need
from webhook.planner.containers import ContainerDraft, read_container
from webhook.planner.hooks.unwrap import unwrap
from webhook.planner.names import MANAGED_LABEL
from webhook.planner.order import main_index
from webhook.planner.result import Shutdown, SkipReason
from webhook.planner.serving import shows_serving
from webhook.planner.settings.policy import Config, Namespace
from webhook.planner.settings.resolve import PodSettings
from webhook.planner.status import Action, Record, Status, read_status
from webhook.pod import Pod
from webhook.programs import facts_of
from webhook.shell import CostBudget


class IncomingPod:
    """Raises InvalidPodError."""

    def __init__(self, pod: Pod, settings: PodSettings) -> None:
        self.pod, self.settings = pod, settings
        self.cost = CostBudget()
        slots = pod.slots()
        status = read_status(pod)
        records = status.containers if status else {}
        names = [slot.container.name for slot in slots]
        unwrapped = [unwrap(slot.container, records.get(slot.container.name)) for slot in slots]
        facts = [facts_of(s.container, u.hook) for s, u in zip(slots, unwrapped, strict=True)]
        self.main_index = main = main_index(pod, slots, facts)
        self.containers = [
            read_container(slots[at], own, facts[at], unwrapped[at], at == main, self.cost)
            for at, own in enumerate(settings.for_containers(names, names[main]))
        ]
        self.main = self.containers[main]

        marked = any(each.marked for each in unwrapped)
        self.has_delay = marked and pod.labels.get(MANAGED_LABEL) == "true"
        # Status that the spec does not bear out was copied from another pod, or made up.
        self.status = status if status and (marked or self._bears_out(status)) else None
        self.lowered_to = self.status.lowered_to(pod.grace) if self.status else None
        self.grace = self._read_grace()

    def _bears_out(self, status: Status) -> bool:
        """For a pod with no hook of ours."""
        if status.grace.after == self.pod.grace:
            return True
        kept = {d.name: Record(Action.KEPT, d.incoming_timing().delay) for d in self.containers}
        return bool(status.containers) and status.containers.items() <= kept.items()

    def _read_grace(self) -> Grace:
        grace = self.pod.grace
        limits = (self.main.settings.max_grace, self.lowered_to)
        limit = min((seconds for seconds in limits if seconds is not None), default=None)
        if self.status:
            lowered = grace < self.status.grace.after
            return Grace(grace, self.status.authored_grace(grace), limit=limit, lowered=lowered)
        added = [d.incoming_timing().added for d in self.containers if d.unwrapped.wrapper]
        return Grace(grace, already_added=max(added, default=0), limit=limit)

    def skip_reason(self) -> SkipReason | None:
        """Why a pod that opted in should get no delay."""
        if self.pod.is_mirror:
            return SkipReason.STATIC_POD
        if not self.settings.annotated:
            if self.pod.runs_to_completion:
                return SkipReason.RUNS_TO_COMPLETION
            if self.main.settings.only_serving and not self._serves():
                return SkipReason.NOT_SERVING
        if self.drains_itself and not any(d.selected and d.named for d in self.containers):
            return SkipReason.DRAINS_ITSELF
        return None

    @property
    def drains_itself(self) -> bool:
        return any(draft.facts.drains_itself for draft in self.containers)

    def _serves(self) -> bool:
        # A mesh gives its proxy ports and a probe in every pod, a worker's too.
        own = (d for d in self.containers if d is self.main or not d.facts.mesh)
        return shows_serving(draft.slot.container for draft in own)

    def shutdown(self) -> Shutdown:
        """How it would stop if it were created as it is."""
        pod, drafts = self.pod, self.containers
        containers = tuple(d.shutdown(_incoming_action(d), d.incoming_timing()) for d in drafts)
        need = pod_need([(c.timing, c.sidecar) for c in containers if c.selected])
        managed = any(draft.unwrapped.wrapper or draft.unwrapped.marked for draft in drafts)
        # A pod whose own hook was long enough has only the label to show.
        if not managed and pod.labels.get(MANAGED_LABEL) == "true" and pod.grace:
            managed = self.settings.enabled and self.settings.valid and not self.skip_reason()
        return Shutdown(pod.grace, need, containers, managed, self.main_index)


def inspect(pod: Pod, config: Config, namespace: Namespace) -> Shutdown:
    """How the pod stops as it stands, opted in or not. Raises InvalidPodError."""
    return IncomingPod(pod, PodSettings(pod, config, namespace)).shutdown()


def _incoming_action(draft: ContainerDraft) -> Action:
    hook = draft.slot.container.pre_stop
    if draft.unwrapped.wrapper:
        return Action.WRAPPED
    return Action.SLEEP if hook and hook.sleep else Action.KEPT
