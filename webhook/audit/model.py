"""What a scan of the cluster saw. Pods that are judged alike are kept once, as a variant."""

from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace

from webhook.audit.accepted import accepted_by
from webhook.audit.situation import Situation
from webhook.audit.webhooks import Webhooks
from webhook.cluster.access import Gap
from webhook.kube.node_shutdown import Groups
from webhook.kube.objects import Controller, Event
from webhook.kube.owners import WorkloadId
from webhook.planner import Assessment, Finding, FindingId


class Replica(NamedTuple):
    name: str
    node: str


@dataclass
class Variant:
    situation: Situation
    priority: int = 0
    pods: list[Replica] = field(default_factory=list, compare=False)
    # Without the Services' names, since each pod of a StatefulSet may have a Service of its own.
    _ways_in: set[tuple[object, ...]] = field(init=False)

    def __post_init__(self) -> None:
        self._ways_in = {
            (way.container, way.probed, way.keeps_unready, way.balancer and way.balancer.profile)
            for way in self.situation.entrances
        }

    @property
    def assessment(self) -> Assessment:
        return self.situation.assessment

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(pod.name for pod in self.pods)


@dataclass
class LiveWorkload:
    id: WorkloadId
    variants: list[Variant] = field(default_factory=list)
    controller: Controller | None = None
    failed_hooks: list[Event] = field(default_factory=list)

    @property
    def pods(self) -> int:
        return sum(len(variant.pods) for variant in self.variants)

    @property
    def typical(self) -> Situation:
        return max(self.variants, key=lambda variant: len(variant.pods)).situation

    @property
    def worst_off(self) -> tuple[int, int]:
        """The shortest delay among the pods that run now, and that pod's grace period."""
        shutdowns = (variant.assessment.current for variant in self.variants)
        return min((shutdown.delay, shutdown.grace) for shutdown in shutdowns)

    @property
    def accepted(self) -> frozenset[FindingId]:
        """By its pods, or by its template: accepting a finding should not take a restart."""
        ids = accepted_by(self.controller.spec.template)[0] if self.controller else frozenset()
        return ids.union(*(variant.situation.accepted for variant in self.variants))

    def add(self, variant: Variant) -> None:
        known = next((each for each in self.variants if each == variant), None)
        if known is None:
            self.variants.append(variant)
        else:
            known.pods.extend(variant.pods)
            known.situation.entrances.update(variant.situation.entrances)


@dataclass(frozen=True)
class Kubelet:
    groups: Groups | None = None  # None if its configuration could not be read
    too_old: str | None = None  # its version, if it skips a native sleep


@dataclass
class Fleet:
    webhooks: Webhooks
    gaps: list[Gap]
    # The gaps that hide only a few findings, with the ids of those.
    narrow_gaps: dict[Gap, frozenset[FindingId]] = field(default_factory=dict)
    workloads: dict[WorkloadId, LiveWorkload] = field(default_factory=dict)
    nodes: dict[str, Kubelet] = field(default_factory=dict)
    namespaces: dict[str, list[Finding]] = field(default_factory=dict)


class WorkloadFinding(NamedTuple):
    """A finding, the pods that it is about, and a command that cures it."""

    finding: Finding
    pods: tuple[str, ...] = ()
    command: str | None = None
    accepted: bool = False

    @property
    def with_command(self) -> Finding:
        if self.command is None:
            return self.finding
        return replace(self.finding, message=f"{self.finding.message}: {self.command}")
