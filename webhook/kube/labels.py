"""Label selectors, as the API server reads them."""

from collections.abc import Mapping

from msgspec import field

from webhook.kube.objects import Partial


class LabelRequirement(Partial, frozen=True):
    key: str
    operator: str
    values: tuple[str, ...] = ()

    def matches(self, labels: Mapping[str, str]) -> bool:
        match self.operator:
            case "In":
                return labels.get(self.key) in self.values
            case "NotIn":
                return labels.get(self.key) not in self.values
            case "Exists":
                return self.key in labels
        return self.key not in labels


class LabelSelector(Partial, frozen=True):
    match_labels: dict[str, str] = field(default_factory=dict)
    match_expressions: tuple[LabelRequirement, ...] = ()

    @property
    def requirements(self) -> list[LabelRequirement]:
        exact = (LabelRequirement(key, "In", (value,)) for key, value in self.match_labels.items())
        return [*exact, *self.match_expressions]

    def matches(self, labels: Mapping[str, str]) -> bool:
        return all(requirement.matches(labels) for requirement in self.requirements)
