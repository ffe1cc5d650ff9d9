"""What the user asked for, what a drill will do about it, and what ends it early."""

import shlex
from collections.abc import Sized
from dataclasses import dataclass, replace
from typing import NamedTuple

from msgspec import structs

from webhook.drill.load import Load
from webhook.invocation import LAMEDUCK
from webhook.kube.objects import LivePod
from webhook.kube.owners import WorkloadRef

CANARY_REPLICAS = 4
SENDERS = 3


class DrillError(Exception):
    """The drill cannot begin or go on. The message says why, and holds no header's value."""


class DrillInterruptedError(Exception):
    """The user ended the drill."""


class ServiceChoice(NamedTuple):
    name: str
    port: str | None = None  # its number or its name


@dataclass(frozen=True)
class DrillRequest:
    namespace: str
    workload: WorkloadRef | None  # None for the canary
    load: Load  # its URL is empty if the requests go to a Service
    timeout: int
    service: ServiceChoice | None = None
    scheme: str | None = None
    path: str | None = None
    duration: int | None = None  # given if the user starts the rollout
    evict: bool = False
    senders: int | None = SENDERS  # None for one on every node
    image: str | None = None
    pull_secrets: tuple[str, ...] = ()
    mesh: bool = False
    keep: bool = False
    cluster_options: tuple[str, ...] = ()  # --kubeconfig and --context, as they were given

    @property
    def restarts(self) -> bool:
        return self.duration is None and not self.evict

    def kubectl(self, words: str) -> str:
        """A command in backticks, for the same cluster and namespace."""
        return f"`kubectl {words} {self._where}`"

    def lameduck(self, words: str) -> str:
        return f"`{LAMEDUCK} {words} {self._where}`"

    @property
    def _where(self) -> str:
        return shlex.join(["-n", self.namespace, *self.cluster_options])


class Route(NamedTuple):
    """What is known of the way from a sender to the pods."""

    direct: bool = False  # no proxy on it answers in a pod's place
    lets_go: bool = True  # its Service drops a pod that is deleted
    guessed: bool = False  # nothing says that the port speaks HTTP


@dataclass(frozen=True)
class DrillPlan:
    request: DrillRequest
    server: str
    workload: WorkloadRef
    replicas: int
    labels: str | None  # a selector that takes in the workload's pods
    load: Load  # of all senders together
    route: Route = Route()  # noqa: RUF009 (a tuple)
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
    def restarts(self) -> bool:
        return self.request.restarts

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

    def connecting_only(self) -> "DrillPlan":
        """For a port that has turned out not to speak HTTP."""
        host = self.load.url.split("/")[2]
        load = structs.replace(self.load, url=f"tcp://{host}")
        return replace(self, load=load, route=self.route._replace(guessed=False))
