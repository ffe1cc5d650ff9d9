"""What the rules judge: a pod template in a manifest, or running pods that are alike."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from webhook.kube.objects import Controller, Event, Placement, Service
from webhook.kube.owners import STATIC_POD, WorkloadId
from webhook.manifests.objects import WorkloadManifest
from webhook.planner import STATUS_ANNOTATION, Assessment, Config, Finding, FindingId, Pod, Shutdown
from webhook.wording import some


class Replica(NamedTuple):
    name: str
    node: str
    started: bool
    ready: bool


class Balancer(NamedTuple):
    """A load balancer that sends straight to the pods."""

    profile: str
    shown_by: str  # such as "Ingress shop"
    certain: bool = True
    auto_mode: bool = False  # of EKS


class Entrance(NamedTuple):
    """One way in which a Service's requests reach a container."""

    service: Service
    container: str
    routed: bool  # an Ingress, a route or a target group leads to it
    for_peers: bool  # they call this very pod, so no delay can send them to another
    to_a_store: bool  # of data, such as a database or a queue
    balancers: frozenset[Balancer]

    @property
    def traits(self) -> tuple[object, ...]:
        """Without any name, since each pod of a StatefulSet may have a Service of its own."""
        profiles = frozenset(balancer.profile for balancer in self.balancers)
        return self.container, self.routed, self.for_peers, profiles


@dataclass(eq=False)
class Workload:
    """Where the running pods of a workload differ, each sort of them is one of these."""

    id: WorkloadId
    pod: Pod  # the template, or the first of the running pods
    placement: Placement
    controller: Controller | None
    config: Config
    assessment: Assessment
    shutdown: Shutdown  # what a new pod really gets, with the time of its scripts
    excluded: bool  # the webhook never sees its namespace
    findings: tuple[Finding, ...]  # about its scripts and what it accepts
    accepted: frozenset[FindingId]
    manifest: WorkloadManifest | None = None
    entrances: list[Entrance] = field(default_factory=list)
    pods: list[Replica] = field(default_factory=list)
    failed_hooks: list[Event] = field(default_factory=list)
    variants: list["Workload"] = field(default_factory=list)  # itself too; the most usual first

    @property
    def file(self) -> str | None:
        return self.manifest.file if self.manifest else None

    @property
    def for_clients(self) -> list[Entrance]:
        return [entrance for entrance in self.entrances if not entrance.for_peers]

    @property
    def serves(self) -> bool:
        """Whether it is missed when all of its pods are gone. A StatefulSet's callers know them."""
        return bool(self.entrances if self.id.kind == "StatefulSet" else self.for_clients)

    @property
    def is_drained(self) -> bool:
        """A node's drain leaves a DaemonSet's pods, and static ones."""
        return self.id.kind not in ("DaemonSet", STATIC_POD)

    @property
    def is_injected(self) -> bool:
        """Whether its template has the delay, so that it needs no webhook."""
        template = self.controller.spec.template if self.controller else Pod()
        return STATUS_ANNOTATION in template.annotations

    @property
    def delayed_by_webhook(self) -> bool:
        return (
            bool(self.pods and self.controller)
            and self.assessment.current.managed
            and not self.is_injected
        )

    @property
    def all_pods(self) -> list[Replica]:
        return [pod for variant in self.variants for pod in variant.pods]

    @property
    def of_new_pod(self) -> Shutdown:
        """As the planner has it, without the time of its scripts."""
        return self.assessment.current if self.excluded else self.assessment.expected

    @property
    def worst_off(self) -> tuple[int, int]:
        """The shortest delay among the pods that run now, and that pod's grace period."""
        shutdowns = (variant.assessment.current for variant in self.variants)
        return min((shutdown.delay, shutdown.grace) for shutdown in shutdowns)


def names_of(workloads: Iterable[Workload]) -> str:
    return some(sorted({f"{each.id.namespace}/{each.id.name}" for each in workloads}))
