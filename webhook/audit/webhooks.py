"""The installed webhooks, and the config that each namespace is judged by."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from webhook.audit.workload import Workload, names_of
from webhook.cluster.installation import Installation
from webhook.invocation import LAMEDUCK
from webhook.planner import Config, Finding, FindingId, Severity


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
    if webhooks.installations == []:
        cure = "install the chart if pods are to get their delays from it"
        if left := names_of(each for each in workloads if each.delayed_by_webhook):
            cure = (
                f"restart {left} to remove what it left, or keep their delays with "
                f"`{LAMEDUCK} inject`"
            )
        yield _finding(workloads, "no lameduck webhook is registered", cure)
    for installation in webhooks.installations or ():
        if installation.ready is False:
            served = [w for w in workloads if webhooks.serving(w.id.namespace) is installation]
            state = f"the webhook {installation.name} is not ready: {installation.fault}"
            yield _finding(served, state, "look at its pods and their log")


def _finding(workloads: Sequence[Workload], state: str, cure: str) -> Finding:
    if dependants := names_of(filter(_depends, workloads)):
        message = f"{state}, so new pods of {dependants} get no delay from it; {cure}"
        return FindingId.NO_WEBHOOK.finding(message)
    message = f"{state}, so only `{LAMEDUCK} inject` gives a pod a delay; {cure}"
    return FindingId.NO_WEBHOOK.finding(message, severity=Severity.INFO)


def _depends(workload: Workload) -> bool:
    """Whether it is known to get its delay from the webhook, and not from `inject`."""
    if workload.controller is None or workload.is_injected or workload.excluded:
        return False
    assessment = workload.assessment
    gets_one = assessment.current.managed or (assessment.opted_in and assessment.expected.managed)
    return gets_one and FindingId.NO_WEBHOOK not in workload.accepted
