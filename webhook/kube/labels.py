"""Label selectors, as the API server reads them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Generic, TypeVar

from msgspec import Struct, field

T = TypeVar("T")
_Label = tuple[str, str | None]


class LabelRequirement(Struct, frozen=True, rename="camel", omit_defaults=True):
    key: str
    operator: str
    values: tuple[str, ...] = ()

    def matches(self, labels: Mapping[str, str | None]) -> bool:
        match self.operator:
            case "In":
                return labels.get(self.key) in self.values
            case "NotIn":
                return labels.get(self.key) not in self.values
            case "Exists":
                return self.key in labels
        return self.key not in labels


class LabelSelector(Struct, frozen=True, rename="camel", omit_defaults=True):
    match_labels: dict[str, str] = field(default_factory=dict)
    match_expressions: tuple[LabelRequirement, ...] = ()

    @property
    def requirements(self) -> list[LabelRequirement]:
        exact = (LabelRequirement(key, "In", (value,)) for key, value in self.match_labels.items())
        return [*exact, *self.match_expressions]

    def matches(self, labels: Mapping[str, str | None]) -> bool:
        return all(requirement.matches(labels) for requirement in self.requirements)


class SelectorIndex(Generic[T]):
    """Each selector is filed under its rarest label, so a pod is tried against only a few."""

    def __init__(self, entries: Iterable[tuple[str, LabelSelector, T]]) -> None:
        """Each entry is a namespace, a selector and its owner."""
        every = [(namespace, selector, _labels(selector), t) for namespace, selector, t in entries]
        uses = Counter((namespace, label) for namespace, _, labels, _ in every for label in labels)
        self._filed: dict[tuple[str, _Label | None], list[tuple[LabelSelector, T]]]
        self._filed = defaultdict(list)
        for namespace, selector, labels, owner in every:
            rarest = min(labels, key=lambda label: uses[namespace, label], default=None)
            self._filed[namespace, rarest].append((selector, owner))

    def matching(self, namespace: str, labels: Mapping[str, str | None]) -> list[T]:
        return [
            owner
            for label in (*labels.items(), None)
            for selector, owner in self._filed.get((namespace, label), ())
            if selector.matches(labels)
        ]


def _labels(selector: LabelSelector) -> list[_Label]:
    exact = (r for r in selector.requirements if r.operator == "In" and len(r.values) == 1)
    return [(requirement.key, requirement.values[0]) for requirement in exact]
