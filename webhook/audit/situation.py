"""A pod together with what lies beside it. `explain` and `audit` judge it by this same code."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from webhook.audit.accepted import accepted_by
from webhook.audit.balancers import Balancers
from webhook.audit.entrances import Entrance, entrances
from webhook.audit.scripts import HookScripts, ReadScript
from webhook.kube.registration import MutatingConfiguration
from webhook.kube.services import Services
from webhook.kube.volumes import Mounts
from webhook.planner import (
    Assessment,
    Config,
    Finding,
    FindingId,
    Namespace,
    Outcome,
    Pod,
    Shutdown,
    assess,
)

# The webhook's own pods keep serving after SIGTERM, which no spec shows.
_OUR_LABEL = ("app.kubernetes.io/name", "lameduck")
_ALWAYS_EXCLUDED = "kube-system"


@dataclass(frozen=True, slots=True)
class Situation:
    assessment: Assessment
    shutdown: Shutdown  # what a new pod really gets, with the time of its scripts
    excluded: bool  # the webhook never sees its namespace
    entrances: set[Entrance] = field(compare=False)
    findings: tuple[Finding, ...]  # about its scripts and what it accepts
    accepted: frozenset[FindingId]

    @property
    def of_new_pod(self) -> Shutdown:
        """As the planner has it, without the time of its scripts."""
        return self.assessment.current if self.excluded else self.assessment.expected


@dataclass(frozen=True)
class Surroundings:
    services: Services
    balancers: Balancers
    read_script: ReadScript
    registrations: Sequence[MutatingConfiguration] | None  # None if no webhook is needed
    namespace_labels: Mapping[str, Mapping[str, str]]  # of those whose objects are at hand

    def situate(
        self,
        pod: Pod,
        mounts: Callable[[], Mounts],
        namespace: Namespace,
        config: Config,
        assume_enabled: bool,
    ) -> Situation:
        """Raises InvalidPodError."""
        assessment = assess(pod, config, namespace, assume_enabled)
        excluded = namespace.enabled is not False and self._excludes(namespace.name)
        only_on_paper = excluded or assessment.plan.outcome is Outcome.DENIED
        shutdown = assessment.current if only_on_paper else assessment.expected
        accepted, findings = accepted_by(pod)
        if any(container.has_own_hook for container in shutdown.containers):
            scripts = HookScripts(pod, mounts(), namespace, self.read_script)
            shutdown, about_scripts = scripts.apply(shutdown, config)
            findings += about_scripts
        reached = self._entrances(pod, namespace.name, shutdown.main.name)
        return Situation(assessment, shutdown, excluded, reached, findings, accepted)

    def _excludes(self, namespace: str) -> bool:
        if self.registrations is None:
            return False
        if not self.registrations:
            return namespace == _ALWAYS_EXCLUDED
        labels = self.namespace_labels.get(namespace)
        return not any(each.sees(namespace, labels) for each in self.registrations)

    def _entrances(self, pod: Pod, namespace: str, main: str) -> set[Entrance]:
        # A chart's Jobs and tests often carry the labels that its Service selects.
        if pod.runs_to_completion or _OUR_LABEL in pod.labels.items():
            return set()
        return {
            entrance
            for service in self.services.selecting(namespace, pod.labels)
            for entrance in entrances(pod, main, service, self.balancers)
        }
