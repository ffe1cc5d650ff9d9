"""Gives each event to its workload. The pod has mostly gone, so its name is all there is."""

import re
from collections.abc import Iterable, Iterator, Mapping

from webhook.audit.model import LiveWorkload
from webhook.kube.objects import Event
from webhook.kube.owners import WorkloadId

_RANDOM = "[bcdfghjklmnpqrstvwxz2456789]"  # The API server and the controllers use no vowels.
_POD_NAMES = (
    (re.compile(rf"(.+)-{_RANDOM}{{4,10}}-{_RANDOM}{{5}}"), ("Deployment", "Rollout")),
    (re.compile(r"(.+)-\d+"), ("StatefulSet",)),
    (re.compile(rf"(.+)-{_RANDOM}{{5}}"), ("DaemonSet", "Job", "ReplicaSet")),
)
_LONGEST_NAME, _KEPT = 63, 58  # A longer generateName is cut, to leave room for its suffix.


def attach_events(events: Iterable[Event], workloads: Mapping[WorkloadId, LiveWorkload]) -> None:
    by_pod: dict[tuple[str, str], LiveWorkload] = {}
    by_cut_name: dict[tuple[str, str], LiveWorkload] = {}
    for (namespace, _, name), workload in workloads.items():
        by_cut_name[namespace, f"{name}-"[:_KEPT]] = workload
        for variant in workload.variants:
            by_pod |= {(namespace, pod.name): workload for pod in variant.pods}
    for event in events:
        namespace, pod = event.involved_object.namespace, event.involved_object.name
        candidates = [by_pod.get((namespace, pod)), *map(workloads.get, _owners(namespace, pod))]
        if len(pod) == _LONGEST_NAME:
            candidates += (by_cut_name.get((namespace, pod[:end])) for end in range(_KEPT, 0, -1))
        if owner := next(filter(None, candidates), None):
            owner.failed_hooks.append(event)


def _owners(namespace: str, pod: str) -> Iterator[WorkloadId]:
    for pattern, kinds in _POD_NAMES:
        if match := pattern.fullmatch(pod):
            yield from (WorkloadId(namespace, kind, match[1]) for kind in kinds)
