"""Which Services select a pod."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from webhook.kube.objects import Service

_Label = tuple[str, str, str]  # namespace, key and value


class Services:
    """Each is indexed by its selector's rarest label, so a pod is tried against only a few."""

    def __init__(self, services: Iterable[Service]) -> None:
        selecting = [s for s in services if s.spec.selector and s.spec.type != "ExternalName"]
        uses = Counter(label for service in selecting for label in _labels(service))
        self._by_label: dict[_Label, list[Service]] = defaultdict(list)
        for service in selecting:
            self._by_label[min(_labels(service), key=uses.__getitem__)].append(service)

    def selecting(self, namespace: str, labels: Mapping[str, str | None]) -> list[Service]:
        return [
            service
            for key, value in labels.items()
            for service in self._by_label.get((namespace, key, value or ""), ())
            if service.spec.selector.items() <= labels.items()
        ]


def _labels(service: Service) -> list[_Label]:
    return [(service.metadata.namespace, *pair) for pair in service.spec.selector.items()]
