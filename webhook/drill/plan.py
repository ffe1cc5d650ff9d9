"""What the user asked for, what a drill will do about it, and what ends it early."""

from dataclasses import dataclass
from typing import NamedTuple

from webhook.drill.load import Load
from webhook.kube.owners import WorkloadRef

CANARY_REPLICAS = 4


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
    path: str = "/"
    duration: int | None = None  # given if the user starts the rollout
    image: str | None = None
    pull_secrets: tuple[str, ...] = ()
    mesh: bool = False
    keep: bool = False


@dataclass(frozen=True)
class DrillPlan:
    request: DrillRequest
    server: str
    workload: WorkloadRef
    replicas: int
    labels: str | None  # a selector that takes in the workload's pods
    load: Load
    image: str | None = None
    creates_canary: bool = False
    leftovers: tuple[str, ...] = ()  # of earlier drills, as KIND/NAME
    outage: str | None = None  # why the restart will take the workload down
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
        return self.request.duration is None

    @property
    def changes_cluster(self) -> bool:
        return self.restarts or self.from_pod


class DrillError(Exception):
    """The drill cannot begin or go on. The message says why, and holds no header's value."""


class DrillInterruptedError(Exception):
    """The user ended the drill."""
