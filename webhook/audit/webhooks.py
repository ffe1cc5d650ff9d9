"""The installed webhooks, and the config that each namespace is judged by."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from webhook.audit.workload import Workload
from webhook.cluster.installation import Installation
from webhook.planner import STATUS_ANNOTATION, Config, Finding, FindingId, Severity
from webhook.wording import some


class NamedConfig(NamedTuple):
    config: Config
    source: str


DEFAULTS = NamedConfig(Config(), "the defaults")


@dataclass(frozen=True)
class Webhooks:
    installations: list[Installation] | None  # None if the registrations could not be read
    given: NamedConfig | None  # by --config, which goes before any that is installed
    namespace_labels: Mapping[str, Mapping[str, str]]

    def serving(self, namespace: str) -> Installation | None:
        """The one that sees this namespace, or else any."""
        every = self.installations or []
        if len(every) > 1:
            labels = self.namespace_labels.get(namespace)
            every = [each for each in every if each.registration.sees(namespace, labels)] or every
        return every[0] if every else None

    def config_for(self, namespace: str) -> NamedConfig:
        return self.config_of(self.serving(namespace))

    def config_of(self, installation: Installation | None) -> NamedConfig:
        if self.given:
            return self.given
        if installation and installation.config and installation.config_source:
            return NamedConfig(installation.config, installation.config_source)
        return DEFAULTS

    def is_down(self, namespace: str) -> bool:
        """Whether it is known that no webhook would give a new pod its delay."""
        installation = self.serving(namespace)
        return installation.ready is False if installation else self.installations is not None


def no_webhook(webhooks: Webhooks, workloads: Sequence[Workload]) -> Iterator[Finding]:
    installations = webhooks.installations
    if installations == []:
        yield _finding(
            webhooks, workloads, None, "no lameduck webhook is registered", "install the chart"
        )
    for each in installations or ():
        if each.ready is False:
            state = f"the webhook {each.name} is not ready: {each.fault}"
            yield _finding(webhooks, workloads, each, state, "look at its pods and their log")


def _finding(
    webhooks: Webhooks,
    workloads: Sequence[Workload],
    installation: Installation | None,
    state: str,
    cure: str,
) -> Finding:
    dependants = sorted(
        {
            f"{each.id.namespace}/{each.id.name}"
            for each in workloads
            if webhooks.serving(each.id.namespace) is installation and _depends(each)
        }
    )
    if not dependants:
        message = f"{state}, so only `lameduck inject` gives a pod a delay; to change that, {cure}"
        return FindingId.NO_WEBHOOK.finding(message, severity=Severity.INFO)
    message = f"{state}, so new pods of {some(dependants)} get no delay from it; {cure}"
    return FindingId.NO_WEBHOOK.finding(message)


def _depends(workload: Workload) -> bool:
    """Whether it is known to get its delay from the webhook, and not from `inject`."""
    controller = workload.controller
    if controller is None or STATUS_ANNOTATION in controller.spec.template.annotations:
        return False
    if FindingId.NO_WEBHOOK in workload.accepted or workload.excluded:
        return False
    assessment = workload.assessment
    return assessment.current.managed or (assessment.opted_in and assessment.expected.managed)
