"""What is known about one pod: the pod, its node and its events. Only the pod is essential."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

import msgspec

from webhook.cluster import reading
from webhook.cluster.client import TIMEOUT, Cluster, ClusterError
from webhook.kube import kinds
from webhook.kube.objects import ContainerState, Event, LivePod, Node
from webhook.kube.owners import WorkloadRef
from webhook.planner import Config, InvalidPodError, Namespace, Pod, Shutdown, inspect
from webhook.termination.status import container_states, is_failed_hook, is_stop


@dataclass(frozen=True)
class Traces:
    """What events still say of a pod that is gone."""

    began: datetime
    failed_hooks: tuple[str, ...]  # by container


@dataclass(frozen=True)
class Evidence:
    pod: LivePod
    shutdown: Shutdown
    node: Node | None = None  # None if it has none, it is gone, or it could not be read
    node_gone: bool = False
    events: tuple[Event, ...] = ()
    events_read: bool = True
    unread: tuple[str, ...] = ()

    @property
    def node_silent(self) -> bool:
        """Whether the pod's status may be old, since no kubelet reports on it."""
        # Ready=False is the kubelet's own report. Only Unknown means that none comes.
        unready = self.node.unready if self.node else None
        return self.node_gone or bool(unready and unready.status == "Unknown")

    def state(self, container: str) -> ContainerState:
        return container_states(self.pod).get(container, ContainerState())

    def runs(self, container: str) -> bool:
        return self.state(container).running is not None

    @property
    def any_runs(self) -> bool:
        return any(self.runs(container.name) for container in self.shutdown.containers)


class FoundPod(NamedTuple):
    live: LivePod
    raw: msgspec.Raw

    def spec(self) -> Pod:
        return msgspec.json.decode(self.raw, type=Pod)

    def shutdown(self, config: Config) -> Shutdown:
        """Raises InvalidPodError, which names the pod."""
        namespace, name = self.live.metadata.namespace, self.live.metadata.name
        try:
            # The hooks as they stand decide the timeline, and the namespace's label does not.
            return inspect(self.spec(), config, Namespace(namespace))
        except (InvalidPodError, msgspec.DecodeError) as error:
            raise InvalidPodError(f"{namespace}/{name}: {error}") from error


def named_pod(cluster: Cluster, namespace: str, name: str) -> FoundPod | None:
    raw = reading.find(cluster, kinds.POD, name, msgspec.Raw, namespace, timeout=TIMEOUT)
    return None if raw is None else FoundPod(reading.decode(raw, LivePod), raw)


def selected_pods(
    cluster: Cluster, namespace: str, labels: str | None, workload: WorkloadRef | None
) -> Iterator[FoundPod]:
    for raw in reading.each(cluster, kinds.POD, msgspec.Raw, namespace, labels=labels):
        live = reading.decode(raw, LivePod)
        if workload is None or workload.owns(live):
            yield FoundPod(live, raw.copy())  # Otherwise it keeps its whole page in memory.


class EvidenceReader:
    """A call that failed is not made again for the next pod, so a stall is waited out once."""

    def __init__(self, cluster: Cluster, config: Config) -> None:
        self._cluster, self._config = cluster, config
        self._nodes: dict[str, Node | None] = {}  # None for one that is gone
        self._nodes_error: ClusterError | None = None
        self._events_error: ClusterError | None = None

    def collect(self, pod: FoundPod) -> Evidence:
        """Raises InvalidPodError."""
        shutdown, metadata = pod.shutdown(self._config), pod.live.metadata
        name, unread = pod.live.spec.node_name, []
        if name and name not in self._nodes and not self._nodes_error:
            try:
                self._nodes[name] = reading.find(self._cluster, kinds.NODE, name, Node)
            except ClusterError as error:
                self._nodes_error = error
        if name and name not in self._nodes:
            unread.append(f"the node: {self._nodes_error}")
        events = self._events(metadata.namespace, f"involvedObject.uid={metadata.uid}")
        if self._events_error:
            unread.append(f"the events: {self._events_error}")
        node = self._nodes.get(name)
        node_gone, events_read = name in self._nodes and not node, not self._events_error
        return Evidence(pod.live, shutdown, node, node_gone, events, events_read, tuple(unread))

    def traces(self, namespace: str, name: str) -> Traces | None:
        """What events still say of the last pod of this name, if they show that it was stopped."""
        events = self._events(namespace, f"involvedObject.kind=Pod,involvedObject.name={name}")
        stops = [(e.last_timestamp, e) for e in events if is_stop(e) and e.last_timestamp]
        if not stops:
            return None
        began, stop = max(stops, key=lambda pair: pair[0])
        its_own = (e for e in events if e.involved_object.uid == stop.involved_object.uid)
        failed = {e.involved_object.container for e in its_own if is_failed_hook(e, began)}
        return Traces(began, tuple(sorted(failed)))

    def _events(self, namespace: str, fields: str) -> tuple[Event, ...]:
        if self._events_error:
            return ()
        timeout = reading.OPTIONAL_TIMEOUT
        events = reading.each(
            self._cluster, kinds.EVENT, Event, namespace, fields=fields, timeout=timeout
        )
        try:
            return tuple(events)
        except ClusterError as error:
            self._events_error = error
            return ()
