"""The objects around the workloads. `explain` and `audit` differ only in where these come from."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

from webhook.audit.workload import Workload
from webhook.kube import kinds
from webhook.kube.kinds import Kind
from webhook.kube.labels import SelectorIndex
from webhook.kube.node_shutdown import Kubelet
from webhook.kube.objects import Named, Pointing, Selecting
from webhook.kube.registration import MutatingConfiguration
from webhook.planner import Config, Namespace, Pod

N = TypeVar("N", bound=Named)
P = TypeVar("P", bound=Pointing)
S = TypeVar("S", bound=Selecting)
T = TypeVar("T")


class World(ABC):
    """A kind is read when a rule first asks for it, so an audit needs only the rights it uses."""

    def __init__(self, assume_enabled: bool) -> None:
        self.assume_enabled = assume_enabled
        self.workloads: list[Workload] = []  # whole by the time that the rules run
        # Only a cluster has these:
        self.kubelets: Mapping[str, Kubelet] = {}
        self.kubectl_flags: Sequence[str] = ()  # make a command go to this cluster
        self._made: dict[tuple[str, Kind[Any]], Any] = {}

    @abstractmethod
    def read(self, kind: Kind[N]) -> Iterable[N]:
        """Called once for each kind."""

    @abstractmethod
    def script(self, namespace: str, config_map: str, key: str, near: str | None) -> str | None:
        """A ConfigMap's value, if it may take time."""

    @abstractmethod
    def namespace(self, name: str, pod: Pod) -> Namespace:
        """Whether it has opted in."""

    @abstractmethod
    def config(self, namespace: str) -> Config:
        """The one that its pods are judged by."""

    @abstractmethod
    def registrations(self) -> Sequence[MutatingConfiguration] | None:
        """Those of lameduck's that are known. None if its pods need no webhook."""

    def webhook_is_down(self, namespace: str) -> bool:
        """Whether it is known that no webhook would give a new pod its delay."""
        return False

    def of(self, kind: Kind[N]) -> Sequence[N]:
        return self._once("all", kind, lambda: list(self.read(kind)))

    def named(self, kind: Kind[N], namespace: str, name: str, near: str | None = None) -> N | None:
        return next(reversed(self._all_named(kind, namespace, name)), None)

    def selecting(self, kind: Kind[S], workload: Workload) -> list[S]:
        """The objects whose selector takes its pods."""
        index = self._once("selectors", kind, lambda: _by_selector(self.of(kind)))
        return index.matching(workload.id.namespace, workload.pod.labels)

    def pointing_at(self, kind: Kind[P], target_kind: Kind[N], target: N) -> list[P]:
        """The objects that name the target, as an Ingress names a Service."""
        index = self._once("targets", kind, lambda: _grouped(self.of(kind), lambda p: p.targets()))
        return index.get((target_kind.name, target.metadata.namespace, target.metadata.name), [])

    def excludes(self, namespace: str) -> bool:
        """Whether the webhook never sees its pods."""
        registrations = self.registrations()
        if registrations is None:
            return False
        if not registrations:
            return namespace == "kube-system"
        found = self.named(kinds.NAMESPACE, "", namespace)
        labels = found.metadata.labels if found else None
        return not any(each.sees(namespace, labels) for each in registrations)

    def _all_named(self, kind: Kind[N], namespace: str, name: str) -> list[N]:
        def keys(each: N) -> list[tuple[str, str]]:
            return [(each.metadata.namespace if kind.namespaced else "", each.metadata.name)]

        index = self._once("names", kind, lambda: _grouped(self.of(kind), keys))
        return index.get((namespace, name), [])

    def _once(self, what: str, kind: Kind[Any], make: Callable[[], T]) -> T:
        if (what, kind) not in self._made:
            self._made[what, kind] = make()
        made: T = self._made[what, kind]
        return made


def _by_selector(objects: Iterable[S]) -> SelectorIndex[S]:
    return SelectorIndex(
        (each.metadata.namespace, selector, each)
        for each in objects
        if (selector := each.selector()) is not None
    )


def _grouped(items: Iterable[T], keys: Callable[[T], Iterable[object]]) -> dict[object, list[T]]:
    groups = defaultdict(list)
    for item in items:
        for key in set(keys(item)):
            groups[key].append(item)
    return groups
