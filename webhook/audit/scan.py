"""Walks the cluster once. Each pod is planned as it arrives, and those alike are kept as one."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from http import HTTPStatus
from operator import attrgetter

import msgspec
from msgspec.structs import replace

from webhook.audit.advice import Drain, drain
from webhook.audit.entrances import entrances
from webhook.audit.events import attach_events
from webhook.audit.evictions import is_evicted
from webhook.audit.judging import judge, read_workload
from webhook.audit.kubelets import node_findings, read_kubelets
from webhook.audit.live import LiveWorld
from webhook.audit.results import WEBHOOK, Judged, Report, Result, Unread
from webhook.audit.webhooks import DEFAULTS, NamedConfig, Webhooks, no_webhook
from webhook.audit.workload import Entrance, Replica, Workload
from webhook.cluster import reading
from webhook.cluster.access import Access, Gap
from webhook.cluster.client import Cluster
from webhook.cluster.errors import ClusterError
from webhook.kube import kinds
from webhook.kube.node_shutdown import Kubelet
from webhook.kube.objects import Controller, Event, LivePod, Named, Placement
from webhook.kube.owners import WorkloadId, WorkloadRef, workload_of
from webhook.kube.volumes import Mounts
from webhook.planner import (
    ENABLED_LABEL,
    MANAGED_LABEL,
    PREFIX,
    STATUS_ANNOTATION,
    Finding,
    FindingId,
    InvalidPodError,
    Pod,
    Severity,
)
from webhook.planner.settings.namespaces import namespace_settings
from webhook.wording import some

_UNFINISHED = "status.phase!=Succeeded,status.phase!=Failed"
# By these a drain hangs, or loses requests.
_IN_A_DRAIN = (
    FindingId.EVICTION_BLOCKED,
    FindingId.EVICTION_OUTAGE,
    FindingId.NO_DELAY,
    FindingId.DELAY_SHORT,
    FindingId.NOT_APPLIED,
    FindingId.STAYS_IN_SERVICE,
)


@dataclass(frozen=True)
class AuditScope:
    namespace: str | None  # None: all
    selector: str | None = None
    nodes: bool = False
    assume_enabled: bool = False
    workload: WorkloadRef | None = None
    draining: str | None = None  # a node
    kubectl_flags: Sequence[str] = ()  # make a command go to the cluster that is read

    @property
    def is_whole(self) -> bool:
        return not (self.namespace or self.selector or self.workload)


@dataclass
class ClusterReport(Report):
    webhooks: Webhooks
    kubelets: Mapping[str, Kubelet]
    gaps: list[Gap]
    drain: Drain | None = None

    def unread(self) -> Iterator[Unread]:
        for gap in self.gaps:
            yield Unread(
                Severity.WARNING, f"Could not read {gap.what}, so {gap.effect}: {gap.reason}"
            )

    @property
    def rests_on_defaults(self) -> bool:
        """Whether a finding might be gone with the webhook's config, which was not found."""
        return any(
            result.id in (FindingId.STALE, FindingId.INVALID_SETTING)
            and self.webhooks.config_for(subject.namespace) is DEFAULTS
            for subject, result in self.everything()
        )


class _Mounted(msgspec.Struct):
    spec: Mounts = Mounts()


def scan(
    cluster: Cluster, scope: AuditScope, config: NamedConfig | None, progress: Callable[[str], None]
) -> ClusterReport:
    """With no config, the installed one is used. Raises ClusterError if pods can't be listed."""
    return _Scan(cluster, scope, config, progress).run()


class _Scan:
    def __init__(
        self,
        cluster: Cluster,
        scope: AuditScope,
        config: NamedConfig | None,
        progress: Callable[[str], None],
    ) -> None:
        self._scope, self._progress = scope, progress
        progress("namespaces")
        self._access = Access(cluster, scope.namespace)
        progress("the webhook")
        self._world = LiveWorld(self._access, config, scope.assume_enabled)
        self._world.kubectl_flags = scope.kubectl_flags
        self._world.draining = scope.draining
        self._variants: dict[WorkloadId, list[Workload]] = defaultdict(list)
        # Each pod of a large StatefulSet may have its own Service and budget, so these are indexed.
        self._by_surroundings: dict[Hashable, list[Workload]] = defaultdict(list)
        self._entrances: set[Hashable] = set()

    def run(self) -> ClusterReport:
        world = self._world
        if world.draining:
            self._check_node(world.draining)
        self._read_pods()
        self._progress("StatefulSets")
        self._read_idle_stateful_sets()
        for _, variants in sorted(self._variants.items()):
            variants.sort(key=lambda variant: -len(variant.pods))
            for variant in variants:
                variant.variants = variants
            world.workloads += variants
        workloads = [each for each in world.workloads if each is each.variants[0]]
        if world.draining:
            return self._before_drain(world.draining, workloads)
        if workloads:
            self._progress("events")
            kind, failed = kinds.EVENT, "reason=FailedPreStopHook"
            attach_events(self._access.each(kind, Event, kind.without, fields=failed), workloads)
        if self._scope.nodes:
            self._read_nodes()
        judged = [judge(workload, world) for workload in workloads]
        others: dict[WorkloadId, list[Result]] = {}
        for subject, finding in self._other_findings():
            others.setdefault(subject, []).append(Result.of(finding))
        return ClusterReport(judged, others, world.webhooks, world.kubelets, world.gaps())

    def _before_drain(self, node: str, workloads: list[Workload]) -> ClusterReport:
        world, judged = self._world, []
        for workload in workloads:
            here = {pod.name for pod in workload.all_pods if pod.node == node}
            if here and is_evicted(workload, world):
                results = [
                    replace(result, pods=tuple(sorted(here.intersection(result.pods))))
                    for result in judge(workload, world).results
                    if result.id in _IN_A_DRAIN and result.severity is not Severity.INFO
                ]
                if results := [result for result in results if result.pods]:
                    judged.append(Judged(workload, results))
        moved = [w for w, results in judged if any(result.command for result in results)]
        steps = drain(node, moved, world)
        if not self._scope.is_whole:
            steps.notes.append("Only the chosen pods were checked, and a drain takes all.")
        return ClusterReport(judged, {}, world.webhooks, {}, world.gaps(), steps)

    def _check_node(self, name: str) -> None:
        """A misspelt name would pass for a node that is safe to drain."""
        try:
            reading.get(self._access.cluster, kinds.NODE, name, Named)
        except ClusterError as error:
            if error.status != HTTPStatus.FORBIDDEN:
                raise
            self._access.gaps.append(Gap(f"the node {name}", str(error), "it may not exist"))

    def _other_findings(self) -> Iterator[tuple[WorkloadId, Finding]]:
        for finding in no_webhook(self._world.webhooks, self._world.workloads):
            yield WEBHOOK, finding
        for name, namespace in self._access.namespaces.items():
            metadata = namespace.metadata
            for finding in namespace_settings(name, metadata.labels, metadata.annotations):
                yield WorkloadId("", kinds.NAMESPACE.name, name), finding
        for name, kubelet in self._world.kubelets.items():
            for finding in node_findings(kubelet):
                yield WorkloadId("", kinds.NODE.name, name), finding

    def _read_pods(self) -> None:
        unreadable = defaultdict(list)
        pods = self._access.each(
            kinds.POD,
            msgspec.Raw,
            "the report leaves out the pods that were not read",
            labels=self._scope.selector,
            fields=_UNFINISHED,
            required=True,
        )
        chosen = self._scope.workload
        for number, raw in enumerate(pods):
            if number % 100 == 0:
                self._progress(f"pods: {number:,}")
            live = reading.decode(raw, LivePod)
            metadata = live.metadata
            if metadata.deletion_timestamp or (chosen and not chosen.owns(live)):
                continue
            try:
                self._add_pod(live, raw)
            except (InvalidPodError, msgspec.DecodeError) as error:
                unreadable[str(error)].append(f"{metadata.namespace}/{metadata.name}")
        for reason, names in unreadable.items():
            self._access.gaps.append(Gap(f"the pods {some(names)}", reason, "they are left out"))

    def _add_pod(self, live: LivePod, raw: msgspec.Raw) -> None:
        identity = workload_of(live)
        controller = self._controller(identity)
        new = read_workload(
            identity,
            _with_todays_settings(msgspec.json.decode(raw, type=Pod), controller),
            live.spec,
            lambda: msgspec.json.decode(raw, type=_Mounted).spec,
            controller,
            self._world,
        )
        new.assessment = new.assessment.without_patch()
        ways_in = entrances(new, self._world)
        alike = self._variant_like(new, ways_in)
        ready = any(c.type == "Ready" and c.status == "True" for c in live.status.conditions)
        started = live.status.phase != "Pending"
        alike.pods.append(Replica(live.metadata.name, live.spec.node_name, started, ready))
        for entrance in ways_in:
            key = (alike, entrance.service.metadata.name, *entrance[1:])
            if key not in self._entrances:
                self._entrances.add(key)
                alike.entrances.append(entrance)

    def _variant_like(self, new: Workload, ways_in: list[Entrance]) -> Workload:
        """The one whose pods get the same findings. The first of its sort becomes that."""
        surroundings = (
            new.id,
            new.placement.priority,
            bool(new.placement.readiness_gates),
            frozenset(map(id, self._world.selecting(kinds.BUDGET, new))),
            frozenset(entrance.traits for entrance in ways_in),
        )
        planned = attrgetter("assessment", "shutdown", "findings", "accepted")
        for variant in self._by_surroundings[surroundings]:
            if planned(variant) == planned(new):
                return variant
        self._by_surroundings[surroundings].append(new)
        self._variants[new.id].append(new)
        return new

    def _controller(self, identity: WorkloadId) -> Controller | None:
        kind = kinds.REPLICATED.get(identity.kind)
        return self._world.named(kind, identity.namespace, identity.name) if kind else None

    def _read_idle_stateful_sets(self) -> None:
        kind, scope = kinds.STATEFUL_SET, self._scope
        idle = [each for each in self._world.of(kind) if each.spec.replicas == 0]
        if idle and scope.selector:
            # With no pods to match, the selector is tried on the StatefulSet itself.
            found = self._access.each(kind, Controller, kind.without, labels=scope.selector)
            idle = [each for each in found if each.spec.replicas == 0]
        for controller in idle:
            namespace, name = controller.metadata.namespace, controller.metadata.name
            identity, template = WorkloadId(namespace, kind.name, name), controller.spec.template
            chosen = scope.workload in (None, WorkloadRef(kind.name, name))
            if not chosen or identity in self._variants:
                continue
            try:
                self._variants[identity] = [
                    read_workload(identity, template, Placement(), Mounts, controller, self._world)
                ]
            except InvalidPodError as error:
                what = f"the StatefulSet {namespace}/{name}"
                self._access.gaps.append(Gap(what, str(error), "it is left out"))

    def _read_nodes(self) -> None:
        self._progress("nodes")
        world = self._world
        hosts = {pod.node for workload in world.workloads for pod in workload.pods if pod.node}
        world.kubelets = read_kubelets(self._access, hosts, self._scope.is_whole, self._progress)


def _with_todays_settings(pod: Pod, controller: Controller | None) -> Pod:
    """The template may have gained settings that no rollout has brought to this pod yet."""
    if controller is None or pod.metadata is None:
        return pod
    template = controller.spec.template

    def ours(found: Mapping[str, str | None]) -> dict[str, str | None]:
        records = (STATUS_ANNOTATION, MANAGED_LABEL)
        return {k: v for k, v in found.items() if k.startswith(PREFIX) and k not in records}

    annotations = pod.annotations | ours(template.annotations)
    if STATUS_ANNOTATION in template.annotations:  # injected, so it has opted in
        annotations.setdefault(ENABLED_LABEL, "true")
    metadata = replace(
        pod.metadata, annotations=annotations, labels=pod.labels | ours(template.labels)
    )
    return replace(pod, metadata=metadata)
