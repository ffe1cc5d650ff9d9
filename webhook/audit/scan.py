"""Walks the cluster once. Each pod is judged as it arrives, and only the judgement is kept."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace

import msgspec

from webhook.audit.advice import CONTROLLERS
from webhook.audit.balancers import Balancers
from webhook.audit.beside import Beside
from webhook.audit.events import attach_events
from webhook.audit.kubelets import read_kubelets
from webhook.audit.model import Fleet, LiveWorkload, Replica, Variant
from webhook.audit.situation import Situation, Surroundings
from webhook.audit.webhooks import NamedConfig, Webhooks
from webhook.cluster import reading
from webhook.cluster.access import Access, Gap
from webhook.cluster.client import Cluster
from webhook.kube import kinds
from webhook.kube.objects import Controller, LivePod, Service
from webhook.kube.owners import WorkloadId, WorkloadRef, workload_of
from webhook.kube.routes import Routing
from webhook.kube.services import Services
from webhook.kube.volumes import Mounts
from webhook.planner import STATUS_ANNOTATION, FindingId, InvalidPodError, Namespace, Pod
from webhook.planner.settings.namespaces import namespace_settings
from webhook.wording import some

_UNFINISHED = "status.phase!=Succeeded,status.phase!=Failed"
_NO_COMMANDS = "no command to replace their pods is given"


@dataclass(frozen=True)
class AuditScope:
    namespace: str | None  # None: all
    selector: str | None = None
    nodes: bool = False
    assume_enabled: bool = False
    workload: WorkloadRef | None = None


class _Mounted(msgspec.Struct):
    spec: Mounts = Mounts()


def scan(
    cluster: Cluster, scope: AuditScope, config: NamedConfig | None, progress: Callable[[str], None]
) -> Fleet:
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
        self._beside = Beside(self._access)
        progress("the webhook")
        labels = {name: each.labels for name, each in self._access.namespace_metadata.items()}
        webhooks = Webhooks(self._beside.installations(config is not None), config, labels)
        self._fleet = Fleet(webhooks, self._access.gaps)
        progress("Services")
        self._surroundings = self._read_surroundings(webhooks)

    def run(self) -> Fleet:
        fleet = self._fleet
        self._check_namespaces()
        self._read_pods()
        self._beside.note_unread_scripts()
        self._progress("controllers")
        self._read_stateful_sets()
        self._read_other_controllers()
        if fleet.workloads:
            self._progress("events")
            attach_events(self._beside.failed_hooks(), fleet.workloads)
        if self._scope.nodes:
            self._read_nodes()
        fleet.gaps = list(dict.fromkeys(fleet.gaps))
        fleet.narrow_gaps |= self._beside.narrow_gaps
        return fleet

    def _read_surroundings(self, webhooks: Webhooks) -> Surroundings:
        effect = "pods behind a Service that have no delay are not reported"
        services = list(self._access.each(kinds.SERVICE, Service, effect))
        return Surroundings(
            Services(services),
            Balancers(self._beside.routing() if services else Routing()),
            self._beside.script,
            [installation.registration for installation in webhooks.installations or ()],
            webhooks.namespace_labels,
        )

    def _check_namespaces(self) -> None:
        for name, metadata in self._access.namespace_metadata.items():
            if found := list(namespace_settings(name, metadata.labels, metadata.annotations)):
                self._fleet.namespaces[name] = found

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
            self._fleet.gaps.append(Gap(f"the pods {some(names)}", reason, "they are left out"))

    def _add_pod(self, live: LivePod, raw: msgspec.Raw) -> None:
        situation = self._judge(
            msgspec.json.decode(raw, type=Pod),
            live.metadata.namespace,
            lambda: msgspec.json.decode(raw, type=_Mounted).spec,
        )
        replica = Replica(live.metadata.name, live.spec.node_name)
        identity = workload_of(live)
        workload = self._fleet.workloads.setdefault(identity, LiveWorkload(identity))
        workload.add(Variant(situation, live.spec.priority, [replica]))

    def _read_stateful_sets(self) -> None:
        effect = f"scale-down times and StatefulSets at 0 are left out, and {_NO_COMMANDS}"
        idle = [each for each in self._attach("StatefulSet", effect) if each.spec.replicas == 0]
        if idle and self._scope.selector:
            # With no pods to match, the selector is tried on the StatefulSet itself.
            selector = self._scope.selector
            found = self._access.each(kinds.STATEFUL_SET, Controller, effect, labels=selector)
            idle = [each for each in found if each.spec.replicas == 0]
        for stateful_set in idle:
            namespace, name = stateful_set.metadata.namespace, stateful_set.metadata.name
            identity = WorkloadId(namespace, "StatefulSet", name)
            chosen = self._scope.workload in (None, WorkloadRef("StatefulSet", name))
            if not chosen or identity in self._fleet.workloads:
                continue
            try:
                variant = Variant(self._judge(stateful_set.spec.template, namespace, Mounts))
            except InvalidPodError as error:
                what = f"the StatefulSet {namespace}/{name}"
                self._fleet.gaps.append(Gap(what, str(error), "it is left out"))
            else:
                self._fleet.workloads[identity] = LiveWorkload(identity, [variant], stateful_set)

    def _read_other_controllers(self) -> None:
        found = {identity.kind for identity in self._fleet.workloads} & CONTROLLERS
        if "DaemonSet" in found:
            self._attach("DaemonSet", _NO_COMMANDS)
        with self._beside.only_for(FindingId.NO_SPARE_REPLICA):
            for kind in sorted(found - {"DaemonSet", "StatefulSet"}):
                self._attach(kind, f"their strategies are not checked, and {_NO_COMMANDS}")

    def _attach(self, kind: str, effect: str) -> list[Controller]:
        """Give each workload of this kind its controller, and return the controllers left over."""
        podless = []
        for controller in self._access.each(kinds.WORKLOADS[kind], Controller, effect):
            identity = WorkloadId(controller.metadata.namespace, kind, controller.metadata.name)
            if workload := self._fleet.workloads.get(identity):
                workload.controller = controller
            elif kind == "StatefulSet":
                podless.append(controller)
        return podless

    def _read_nodes(self) -> None:
        self._progress("nodes")
        scope = self._scope
        variants = (v for workload in self._fleet.workloads.values() for v in workload.variants)
        hosts = {pod.node for variant in variants for pod in variant.pods if pod.node}
        every_node = not (scope.namespace or scope.selector or scope.workload)
        read_kubelets(self._access.cluster, self._fleet, hosts, every_node, self._progress)

    def _judge(self, pod: Pod, namespace: str, mounts: Callable[[], Mounts]) -> Situation:
        known = self._access.namespaces.get(namespace) or _guess_namespace(namespace, pod)
        config = self._fleet.webhooks.config_for(namespace).config
        situation = self._surroundings.situate(
            pod, mounts, known, config, self._scope.assume_enabled
        )
        return replace(situation, assessment=situation.assessment.without_patch())


def _guess_namespace(name: str, pod: Pod) -> Namespace:
    """For a namespace whose label can't be read: a pod that the webhook saw had opted in."""
    return Namespace(name, True if STATUS_ANNOTATION in pod.annotations else None)
