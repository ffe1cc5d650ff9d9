"""The world of a live cluster. What can't be read is a gap."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from webhook.audit.webhooks import NamedConfig, Webhooks
from webhook.audit.world import N, World
from webhook.cluster import reading
from webhook.cluster.access import Access, Gap
from webhook.cluster.errors import ClusterError, StalledError
from webhook.cluster.installation import Installation, find_installations
from webhook.kube import kinds
from webhook.kube.kinds import Kind
from webhook.kube.objects import ConfigMap
from webhook.kube.registration import MutatingConfiguration
from webhook.kube.volumes import may_take_time
from webhook.planner import STATUS_ANNOTATION, Config, Namespace, Pod
from webhook.wording import some


class LiveWorld(World):
    def __init__(self, access: Access, given: NamedConfig | None, assume_enabled: bool) -> None:
        super().__init__(assume_enabled)
        self._access = access
        self._scripts: dict[tuple[str, str], dict[str, str]] = {}
        self._unread_scripts: dict[str, list[str]] = defaultdict(list)  # by reason
        self._stall: str | None = None
        labels = {name: each.metadata.labels for name, each in access.namespaces.items()}
        self.webhooks = Webhooks(self._installations(given is not None), given, labels)

    def read(self, kind: Kind[N]) -> Iterable[N]:
        return self._access.objects(kind)

    def script(self, namespace: str, config_map: str, key: str, near: str | None) -> str | None:
        if (namespace, config_map) not in self._scripts:
            self._scripts[namespace, config_map] = self._read_scripts(namespace, config_map)
        return self._scripts[namespace, config_map].get(key)

    def namespace(self, name: str, pod: Pod) -> Namespace:
        if found := self._access.namespaces.get(name):
            return Namespace.labelled(name, found.metadata.labels)
        # Its label can't be read, but a pod that the webhook saw had opted in.
        return Namespace(name, True if STATUS_ANNOTATION in pod.annotations else None)

    def config(self, namespace: str) -> Config:
        return self.webhooks.config_for(namespace).config

    def registrations(self) -> Sequence[MutatingConfiguration]:
        return [installation.registration for installation in self.webhooks.installations or ()]

    def webhook_is_down(self, namespace: str) -> bool:
        return self.webhooks.is_down(namespace)

    def webhook_is_gone(self) -> bool:
        return self.webhooks.installations == []

    def gaps(self) -> list[Gap]:
        effect = "hooks that run a script from there are not timed"
        scripts = (
            Gap(f"the ConfigMaps {some(names)}", reason, effect)
            for reason, names in self._unread_scripts.items()
        )
        return list(dict.fromkeys((*self._access.gaps, *scripts)))

    def _installations(self, config_given: bool) -> list[Installation] | None:
        unready = ["it is not known whether a webhook is ready"]
        by_defaults = [] if config_given else ["pods are judged by the default config"]
        found = self._access.attempt(
            lambda: find_installations(self._access.cluster),
            kinds.MUTATING_WEBHOOK.plural,
            ", and ".join(unready + by_defaults),
        )
        for each in found or ():
            effects = unready + by_defaults if each.ready is None else by_defaults
            if each.unread and effects:
                what = f"the installation {each.name}"
                self._access.gaps.append(Gap(what, each.unread, ", and ".join(effects)))
        return found

    def _read_scripts(self, namespace: str, name: str) -> dict[str, str]:
        if self._stall:  # A hundred ConfigMaps that all stall would take minutes.
            self._unread_scripts[self._stall].append(f"{namespace}/{name}")
            return {}
        try:
            found = reading.find(self._access.cluster, kinds.CONFIG_MAP, name, ConfigMap, namespace)
        except ClusterError as error:
            if isinstance(error, StalledError):
                self._stall = str(error)
            # Without its name, so that many that fail alike make one gap.
            reason = str(error).replace(f' "{name}"', "")
            self._unread_scripts[reason].append(f"{namespace}/{name}")
            return {}
        data = found.data if found else {}
        return {key: text for key, text in data.items() if may_take_time(text)}
