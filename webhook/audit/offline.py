"""Judges the workloads in manifests, with no cluster."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from webhook.audit.entrances import entrances
from webhook.audit.judging import judge, read_workload
from webhook.audit.results import FILE, Judged, Report, Result, Unread
from webhook.audit.workload import Workload
from webhook.audit.world import N, World
from webhook.kube import kinds
from webhook.kube.kinds import Kind
from webhook.kube.objects import Place
from webhook.kube.owners import WorkloadId
from webhook.kube.registration import MutatingConfiguration
from webhook.manifests.objects import Inventory, WorkloadManifest
from webhook.planner import ACCEPT_ANNOTATION, Config, FindingId, Namespace, Pod, Severity


@dataclass
class ManifestReport(Report):
    inventory: Inventory

    def unread(self) -> Iterator[Unread]:
        for problem in self.inventory.problems:
            yield Unread(Severity.ERROR, problem.message, problem.file, problem.line)
        for problem in self.inventory.passed_over:
            yield Unread(Severity.WARNING, problem.message, problem.file, problem.line)

    def with_manifests(self) -> Iterable[tuple[WorkloadManifest, Judged]]:
        return zip(self.inventory.workloads, self.workloads, strict=True)


def judge_manifests(
    inventory: Inventory, config: Config, by_webhook: bool = True
) -> ManifestReport:
    """Without `by_webhook` the patch comes from `inject`, which reaches every namespace."""
    world = _Manifests(inventory, config, by_webhook)
    world.workloads = [_read(manifest, world) for manifest in inventory.workloads]
    for workload in world.workloads:  # Only now is it known which is nearest to each Service.
        workload.entrances = entrances(workload, world)
    others: dict[WorkloadId, list[Result]] = {}
    for found in inventory.file_findings():
        result = Result.of(found.finding, place=Place(found.file, found.line))
        others.setdefault(WorkloadId("", FILE, found.file), []).append(result)
    return ManifestReport([judge(each, world) for each in world.workloads], others, inventory)


def for_inject(report: ManifestReport, wanted: Collection[FindingId]) -> list[Result]:
    """What `inject` says: the webhook's warnings, the input's slips, and what is asked for."""
    found = []
    for manifest, (workload, results) in report.with_manifests():
        own = {each.message for each in (*workload.assessment.plan.findings, *manifest.findings)}
        for result in results:
            is_own = result.message in own or result.field == ACCEPT_ANNOTATION
            if (is_own and result.severity is not Severity.INFO) or result.id in wanted:
                found.append(result)
    return found + [result for results in report.others.values() for result in results]


def _read(manifest: WorkloadManifest, world: World) -> Workload:
    metadata = manifest.controller.metadata
    workload = read_workload(
        WorkloadId(metadata.namespace, manifest.kind, manifest.name),
        manifest.pod,
        manifest.placement,
        lambda: manifest.mounts,
        manifest.controller,
        world,
    )
    workload.manifest = manifest
    return workload


class _Manifests(World):
    def __init__(self, inventory: Inventory, config: Config, by_webhook: bool) -> None:
        super().__init__(inventory.assume_enabled)
        self._inventory, self._config, self._by_webhook = inventory, config, by_webhook

    def read(self, kind: Kind[N]) -> Iterable[N]:
        return self._inventory.objects.get(kind, ())

    def script(self, namespace: str, config_map: str, key: str, near: str | None) -> str | None:
        found = self.named(kinds.CONFIG_MAP, namespace, config_map, near)
        return found.data.get(key) if found else None

    def namespace(self, name: str, pod: Pod) -> Namespace:
        return Namespace(name, self._inventory.labelled.get(name))

    def config(self, namespace: str) -> Config:
        return self._config

    def registrations(self) -> Sequence[MutatingConfiguration] | None:
        ours = [each for each in self.of(kinds.MUTATING_WEBHOOK) if each.ours]
        return ours if self._by_webhook else None
