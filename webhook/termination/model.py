"""What is known about one pod."""

from dataclasses import dataclass
from datetime import datetime

from webhook.kube.objects import ContainerState, Event, LivePod, Node
from webhook.planner import Shutdown
from webhook.termination.status import container_states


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
