"""The record of one pod's shutdown."""

from datetime import datetime
from enum import StrEnum

from msgspec import Struct

from webhook.kube.owners import WorkloadId


class StopCause(StrEnum):
    DELETE = "delete"
    EVICTION = "eviction"
    PREEMPTION = "preemption"
    TAINT = "taint"
    GARBAGE_COLLECTION = "garbage-collection"
    DISRUPTION = "disruption"  # for a reason that is not known here
    KUBELET_EVICTION = "kubelet-eviction"
    NODE_SHUTDOWN = "node-shutdown"
    ACTIVE_DEADLINE = "active-deadline"


class ShutdownOutcome(StrEnum):
    """A shutdown has the first of these that fits."""

    CUT_SHORT = "cut-short"
    UNKNOWN = "unknown"
    STOPPED_EARLY = "stopped-early"
    KILLED = "killed"
    OVERRAN = "overran"
    NO_DELAY = "no-delay"
    DRAINED = "drained"

    @property
    def fails(self) -> bool:
        return self in (self.CUT_SHORT, self.STOPPED_EARLY, self.KILLED, self.OVERRAN)


class ContainerRecord(Struct, frozen=True, gc=False):
    name: str
    delay: int
    seconds: int | None = None  # from the deletion to its end
    exit_code: int | None = None
    hook_failed: bool | None = None  # None if events could not be read
    out_of_memory: bool = False


class ShutdownRecord(Struct, frozen=True, gc=False):
    namespace: str
    pod: str
    uid: str
    workload: WorkloadId
    node: str
    ip: str
    cause: StopCause
    deleted_at: datetime | None  # on the API server's clock, in whole seconds
    seen_at: datetime | None  # on our clock: when the watch brought the delete
    granted: int | None
    need: int
    delay: int  # the main container's
    outcome: ShutdownOutcome
    containers: tuple[ContainerRecord, ...]

    @property
    def seconds(self) -> int | None:
        """From the deletion to the end of the last container."""
        return max((c.seconds for c in self.containers if c.seconds is not None), default=None)
