"""Whether a pod that has no delay from lameduck should have had one."""

import time
from collections.abc import Callable
from functools import lru_cache

from msgspec.structs import replace

from webhook.cluster import reading
from webhook.cluster.client import Cluster, ClusterError
from webhook.cluster.installation import Installation, find_installations, registered
from webhook.kube import kinds
from webhook.kube.objects import Named
from webhook.planner import Config, Namespace, Outcome, Pod, inspect, plan

_FRESH = 10  # seconds, so that the pods of one rollout share an answer


def lacks_its_delay(pod: Pod, config: Config, namespace: Namespace) -> bool:
    """Whether it opted in, and the webhook missed it or could not delay it."""
    planned = plan(pod, config, namespace)
    if planned.outcome is Outcome.NOT_ENABLED or planned.skipped:
        return False
    current = inspect(pod, config, namespace)
    if planned.shutdown and planned.shutdown.delay > current.delay:
        return True
    return not current.delay and current.main.selected and current.main.settings.delay != 0


class OptIns:
    """Reads what a pod does not show: its namespace's label, and the webhook's scope and config."""

    def __init__(
        self, cluster: Cluster, config: Config | None, unread: Callable[[str, str], None]
    ) -> None:
        """`config` goes before the installed one. `unread` is told what was refused, and why."""
        self._cluster, self._config, self._unread = cluster, config, unread
        self._labels = lru_cache(maxsize=1024)(lambda name, _: self._read_labels(name))
        self._installations = lru_cache(maxsize=1)(lambda _: self._read_installations())

    def missed(self, pod: Pod, namespace: str) -> bool:
        period = time.monotonic() // _FRESH
        labels, installed = self._labels(namespace, period), self._installations(period)
        serving = [each for each in installed if each.registration.sees(namespace, labels)]
        config = self._config or next((each.config for each in serving if each.config), Config())
        if installed and not serving:
            config = replace(config, rules=())  # A rule for all pods does not mean kube-system's.
        return lacks_its_delay(pod, config, Namespace.labelled(namespace, labels))

    def _read_labels(self, name: str) -> dict[str, str]:
        try:
            found = reading.find(self._cluster, kinds.NAMESPACE, name, Named)
        except ClusterError as error:
            self._unread("namespaces", str(error))
            return {}
        return found.metadata.labels if found else {}

    def _read_installations(self) -> list[Installation]:
        try:
            found = (registered if self._config else find_installations)(self._cluster)
        except ClusterError as error:
            self._unread("the webhook's config", str(error))
            return []
        for installation in found:
            if installation.unread:
                self._unread("the webhook's config", installation.unread)
        return found
