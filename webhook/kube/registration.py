"""The webhook's registration with the API server."""

from collections.abc import Mapping

from webhook.kube.labels import LabelSelector
from webhook.kube.objects import Named, Partial

_NAME_LABEL = "kubernetes.io/metadata.name"
_WEBHOOK_SUFFIX = ".lameduck.io"
_INSTALL_CHECK = "install-check.lameduck.io"  # It sees one pod of the chart's own.


class ServiceReference(Partial, frozen=True):
    namespace: str = ""
    name: str = ""


class _ClientConfig(Partial, frozen=True):
    service: ServiceReference | None = None
    ca_bundle: str = ""


class _Webhook(Partial, frozen=True):
    name: str = ""
    client_config: _ClientConfig = _ClientConfig()
    namespace_selector: LabelSelector = LabelSelector()


class MutatingConfiguration(Named, frozen=True):
    """A MutatingWebhookConfiguration."""

    webhooks: tuple[_Webhook, ...] = ()

    @property
    def ours(self) -> list[_Webhook]:
        named = (webhook for webhook in self.webhooks if webhook.name.endswith(_WEBHOOK_SUFFIX))
        return [webhook for webhook in named if webhook.name != _INSTALL_CHECK]

    def sees(self, namespace: str, labels: Mapping[str, str] | None) -> bool:
        """Whether pods of this namespace reach the webhook. With no labels, its name decides."""
        known = {**(labels or {}), _NAME_LABEL: namespace}
        return any(
            all(
                requirement.matches(known)
                for requirement in webhook.namespace_selector.requirements
                if labels is not None or requirement.key == _NAME_LABEL
            )
            for webhook in self.ours
        )
