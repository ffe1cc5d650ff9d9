"""What the user asked for, what a drill will do about it, and what ends it early."""

import shlex
from collections.abc import Sized
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self

from msgspec import structs

from webhook.drill.load import Load
from webhook.invocation import LAMEDUCK
from webhook.kube.objects import LivePod
from webhook.kube.owners import WorkloadRef

CANARY_REPLICAS = 4


class DrillError(Exception):
    """The drill cannot begin or go on. The message says why, and holds no header's value."""


class NotHttpError(DrillError):
    """A port that was only guessed to speak HTTP takes connections, and gives no response."""


class DrillInterruptedError(Exception):
    """The user ended the drill."""


@dataclass(frozen=True)
class DrillRequest:
    namespace: str
    workload: WorkloadRef | None  # None for the canary
    load: Load  # its URL is empty if the requests go to a Service
    timeout: int
    service: str | None = None
    port: str | None = None  # its number or its name
    scheme: str | None = None
    path: str | None = None
    duration: int | None = None  # given if the user starts the rollout
    evict: bool = False
    senders: int | Literal["all"] | None = None
    image: str | None = None
    pull_secrets: tuple[str, ...] = ()
    mesh: bool = False
    keep: bool = False
    kubeconfig: Path | None = None
    context: str | None = None

    @property
    def restarts(self) -> bool:
        return self.duration is None and not self.evict

    def command(self, words: str, program: str = LAMEDUCK) -> str:
        """In backticks, for the same cluster and namespace."""
        given = {"--kubeconfig": self.kubeconfig, "--context": self.context}
        options = [f"{name}={value}" for name, value in given.items() if value]
        return f"`{program} {words} {shlex.join(['-n', self.namespace, *options])}`"


@dataclass(frozen=True)
class DrillPlan:
    request: DrillRequest
    server: str
    workload: WorkloadRef
    replicas: int
    labels: str | None  # a selector that takes in the workload's pods
    load: Load  # of all senders together
    direct: bool = False  # no proxy on the way answers in a pod's place
    lets_go: bool = True  # the Service drops a pod that is deleted
    guessed: bool = False  # nothing says that the port speaks HTTP
    senders: int = 1
    nodes: tuple[str, ...] = ()  # those that could run a sender
    node_count: int | None = None  # of all that are ready, if the user may list them
    victims: tuple[LivePod, ...] = ()  # to be evicted
    image: str | None = None
    creates_canary: bool = False
    leftovers: tuple[str, ...] = ()  # of earlier drills, as KIND/NAME
    outage: str | None = None  # why the drill will take the workload down
    warnings: tuple[str, ...] = ()  # on what the result can show

    @property
    def namespace(self) -> str:
        return self.request.namespace

    @property
    def canary(self) -> bool:
        return self.request.workload is None

    @property
    def from_pod(self) -> bool:
        return not self.request.load.url

    @property
    def changes_cluster(self) -> bool:
        return self.request.duration is None or self.from_pod

    @property
    def share(self) -> Load:
        """Each sender's part of the load."""
        return structs.replace(self.load, rate=self.load.rate / self.senders)

    @property
    def spacing(self) -> float:
        """The mean time between two of one sender's new connections to one pod."""
        return self.replicas / self.share.connection_rate

    def on_every_node(self, sending: Sized) -> bool:
        return self.node_count is not None and len(sending) >= self.node_count

    def with_load(self, **changes: object) -> Self:
        return replace(self, load=structs.replace(self.load, **changes))

    def connecting_only(self) -> Self:
        host = self.load.url.split("/")[2]
        return replace(self, guessed=False).with_load(url=f"tcp://{host}")
