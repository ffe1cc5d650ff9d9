"""The objects around the workloads. `explain` and `audit` differ only in where these come from."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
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
        self.draining: str | None = None  # the node whose drain is to be checked
        self._made: dict[Hashable, Any] = {}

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

    def webhook_is_gone(self) -> bool:
        """Whether it is known that none is registered."""
        return False

    def of(self, kind: Kind[N]) -> Sequence[N]:
        return self.once(("all", kind), lambda: list(self.read(kind)))

    def named(self, kind: Kind[N], namespace: str, name: str, near: str | None = None) -> N | None:
        """Of several with that name, the last of those nearest to the file."""
        found = reversed(self._all_named(kind, namespace, name))
        return max(found, key=lambda each: _closeness(each.file, near), default=None)

    def selecting(self, kind: Kind[S], workload: Workload) -> list[S]:
        """The objects whose selector takes its pods."""
        if workload.file is None:
            return self._matching(kind, workload)
        best = self.once(("closest", kind), lambda: self._closest_matches(kind))

        def is_for_it(each: S) -> bool:
            metadata, closeness = each.metadata, _closeness(each.file, workload.file)
            if closeness < best[id(each)]:
                return False
            namesake = self.named(kind, metadata.namespace, metadata.name, workload.file) or each
            return closeness >= _closeness(namesake.file, workload.file)

        return self.once(
            ("selecting", kind, workload),
            lambda: list(filter(is_for_it, self._matching(kind, workload))),
        )

    def selected_by(self, kind: Kind[S], selecting: S) -> list[Workload]:
        def index() -> dict[object, list[Workload]]:
            return _grouped(self.workloads, lambda each: map(id, self.selecting(kind, each)))

        return self.once(("selected", kind), index).get(id(selecting), [])

    def pointing_at(self, kind: Kind[P], target_kind: Kind[N], target: N) -> list[P]:
        """The objects that name the target, as an Ingress names a Service."""
        key = (target_kind.name, target.metadata.namespace, target.metadata.name)
        index = self.once(("targets", kind), lambda: _grouped(self.of(kind), lambda p: p.targets()))

        def means_it(pointing: P) -> bool:
            nearest = self.once(
                ("nearest", key, pointing.file),
                lambda: self.named(target_kind, *key[1:], near=pointing.file) or target,
            )
            return _closeness(pointing.file, target.file) >= _closeness(pointing.file, nearest.file)

        return list(filter(means_it, index.get(key, ())))

    def once(self, key: Hashable, make: Callable[[], T]) -> T:
        """For what every workload would work out again."""
        if key not in self._made:
            self._made[key] = make()
        made: T = self._made[key]
        return made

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

        index = self.once(("names", kind), lambda: _grouped(self.of(kind), keys))
        return index.get((namespace, name), [])

    def _matching(self, kind: Kind[S], workload: Workload) -> list[S]:
        index = self.once(("selectors", kind), lambda: _by_selector(self.of(kind)))
        return index.matching(workload.id.namespace, workload.pod.labels)

    def _closest_matches(self, kind: Kind[S]) -> dict[int, int]:
        best: dict[int, int] = defaultdict(int)
        for workload in self.workloads:
            for each in self._matching(kind, workload):
                best[id(each)] = max(best[id(each)], _closeness(each.file, workload.file))
        return best


def _closeness(file: str | None, other: str | None) -> int:
    """How many folders the two paths share.

    A repository holds many apps and many copies of each, with the same names and labels. So an
    object goes with the nearest of those that it matches.
    """
    if file is None or other is None:
        return 0
    return len(_folders(file) & _folders(other))


@cache
def _folders(file: str) -> frozenset[Path]:
    return frozenset(Path(file).resolve().parents)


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
