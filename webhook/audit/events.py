"""Gives each event to its workload. The pod has mostly gone, so its name is all there is."""

import re
from collections.abc import Iterable, Iterator, Sequence

from webhook.audit.workload import Workload
from webhook.kube.kinds import WORKLOADS
from webhook.kube.objects import Event
from webhook.kube.owners import WorkloadId

_LONGEST_NAME, _KEPT = 63, 58  # A longer generateName is cut, to leave room for its suffix.


def attach_events(events: Iterable[Event], workloads: Sequence[Workload]) -> None:
    by_id = {each.id: each for each in workloads}
    by_pod = {(each.id.namespace, pod.name): each for each in workloads for pod in each.all_pods}
    by_cut_name = {(each.id.namespace, f"{each.id.name}-"[:_KEPT]): each for each in workloads}
    for event in events:
        namespace, pod = event.involved_object.namespace, event.involved_object.name
        candidates = [by_pod.get((namespace, pod)), *map(by_id.get, _owners(namespace, pod))]
        if len(pod) == _LONGEST_NAME:
            candidates += (by_cut_name.get((namespace, pod[:end])) for end in range(_KEPT, 0, -1))
        if owner := next(filter(None, candidates), None):
            owner.failed_hooks.append(event)


def _owners(namespace: str, pod: str) -> Iterator[WorkloadId]:
    for kind in WORKLOADS.values():
        if kind.pod_suffix and (match := re.fullmatch(f"(.+){kind.pod_suffix}", pod)):
            yield WorkloadId(namespace, kind.name, match[1])
