"""The workloads among a document's objects, with their namespaces and what lies beside them."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import msgspec

from webhook.kube.kinds import WORKLOADS, Kind, kind_of, template_path
from webhook.kube.objects import Controller, Named, Placement
from webhook.kube.volumes import Mounts
from webhook.manifests.documents import Document, read_documents
from webhook.manifests.lines import FileFinding, FileFindings, Lines, as_finding
from webhook.manifests.mistakes import check_other_kind, find_mistakes
from webhook.manifests.neighbours import (
    read_controller,
    read_mounts,
    read_object,
    read_placement,
    unread_controller,
)
from webhook.manifests.pods import check_metadata, read_template
from webhook.manifests.sources import Problem, Source
from webhook.manifests.tree import NodeKind, Path, TextError, YamlNode
from webhook.planner import ENABLED_LABEL, PREFIX, Finding, FindingId, Namespace, Pod

_CUSTOM_GROUP = re.compile(r"[^/]*\.[^/]*(?<!\.k8s\.io)/")


@dataclass(frozen=True, slots=True)
class WorkloadManifest:
    kind: str
    name: str
    namespace: str | None
    pod: Pod
    controller: Controller
    placement: Placement
    mounts: Mounts
    findings: tuple[Finding, ...]  # about what lies outside the pod, which the planner never sees
    file: str
    lines: Lines
    document: Document | None
    path: Path  # from the document's root to the pod or pod template


@dataclass
class Inventory:
    """What the input holds. Unless documents are kept, memory follows the largest of them."""

    default_namespace: str
    assume_enabled: bool
    keeps_documents: bool = False
    files: int = 0
    documents: dict[Source, list[Document]] = field(default_factory=dict)
    workloads: list[WorkloadManifest] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    objects: dict[Kind[Any], list[Any]] = field(default_factory=lambda: defaultdict(list))
    labelled: dict[str, bool] = field(default_factory=dict)  # the namespaces that opt in or out
    custom_resources: list[str] = field(default_factory=list)  # an operator may make pods of them
    # Faults in what only adds findings. They are named, and fail only a gate.
    passed_over: list[Problem] = field(default_factory=list)
    _file_findings: FileFindings = field(default_factory=FileFindings)

    def add(self, source: Source | Problem) -> None:
        self.files += 1
        if isinstance(source, Problem):
            self.problems.append(source)
            return
        kept = self.documents.setdefault(source, []) if self.keeps_documents else None
        for document in read_documents(source):
            if isinstance(document, Problem):
                self.problems.append(document)
                continue
            self._add(document, document.root, (), ("", ""))
            if kept is not None:
                kept.append(document)

    def file_findings(self) -> list[FileFinding]:
        """Ask once all is added."""
        return list(self._file_findings.given(workload.pod for workload in self.workloads))

    def _add(
        self, document: Document, node: YamlNode, path: Path, implied: tuple[str, str]
    ) -> None:
        fields = node.fields()
        kind = _text(fields.get("kind")) or implied[0]
        version = _text(fields.get("apiVersion")) or implied[1]
        mistakes = find_mistakes(node, kind, version)
        try:
            if node.target.kind is NodeKind.SEQUENCE:
                for index, item in enumerate(node.items()):
                    if item.target.kind is NodeKind.MAPPING:
                        self._add(document, item, (*path, index), implied)
            elif kind.endswith("List") and "items" in fields:
                # The items of the API's own lists, such as a PodList, don't repeat their kind.
                of_items = ("", "") if kind == "List" else (kind.removesuffix("List"), version)
                self._add(document, fields["items"], (*path, "items"), of_items)
            elif (kind, version) == ("Namespace", "v1"):
                self._add_namespace(document, node, mistakes)
                self._add_object(document, node, kind, version)
            elif (inner := template_path(kind, version)) is not None and version:
                self._add_workload(document, node, kind, path, inner, mistakes)
                return
            else:
                check_other_kind(node, kind, version, mistakes)
                if (kind, version) == ("Service", "v1") and not mistakes:
                    self._file_findings.add_service(document.source, node)
                self._add_object(document, node, kind, version)
            self._file_findings.add_mistakes(document.source, mistakes)
        except TextError as error:
            self.problems.append(document.source.problem(error.offset, str(error)))

    def _add_object(self, document: Document, node: YamlNode, name: str, version: str) -> None:
        kind = kind_of(name, version)
        if kind is None and _CUSTOM_GROUP.match(version) and node.find(("spec",)):
            self.custom_resources.append(f"{name} {_text(node.find(('metadata', 'name')))}")
        elif kind and issubclass(kind.type, Named):
            with self._if_readable(document, node, f"this {name}"):
                found = read_object(kind, document.source, node, self.default_namespace)
                self.objects[kind].append(found)

    @contextmanager
    def _if_readable(self, document: Document, node: YamlNode, what: str) -> Iterator[None]:
        try:
            yield
        except msgspec.ValidationError as error:
            cause = f"{what} cannot be read, and is passed over: {error}"
            self.passed_over.append(document.source.problem(node.key_start, cause))

    def _add_namespace(self, document: Document, node: YamlNode, mistakes: list[TextError]) -> None:
        check_metadata(node)
        name = _text(node.find(("metadata", "name")))
        label = _text(node.find(("metadata", "labels", ENABLED_LABEL)))
        if (enabled := Namespace.labelled(name, {ENABLED_LABEL: label}).enabled) is not None:
            self.labelled[name] = enabled
        self._file_findings.add_namespace(document.source, name, node, has_mistakes=bool(mistakes))

    def _add_workload(
        self,
        document: Document,
        node: YamlNode,
        kind: str,
        path: Path,
        inner: Path,
        mistakes: list[TextError],
    ) -> None:
        if kind == "Rollout" and node.find(("spec", "workloadRef")):
            self._file_findings.add_mistakes(document.source, mistakes)
            return  # its pods are those of the Deployment that it names
        check_metadata(node)
        pod = read_template(node, inner)
        name, prefix, namespace = (
            _text(node.find(("metadata", key))) for key in ("name", "generateName", "namespace")
        )
        source, placement, mounts = document.source, Placement(), Mounts()
        controller = unread_controller(source, node, self.default_namespace)
        with self._if_readable(document, node, f"the rollout of this {kind}"):
            controller = read_controller(source, node, self.default_namespace)
        with self._if_readable(document, node, f"a claim or readiness gate of this {kind}"):
            placement = read_placement(node.nearest(inner))
        with self._if_readable(document, node, f"a volume of this {kind}"):
            mounts = read_mounts(node.nearest(inner))
        workload = WorkloadManifest(
            kind=kind,
            name=name or prefix,
            namespace=namespace or None,
            pod=pod,
            controller=controller,
            placement=placement,
            mounts=mounts,
            findings=(*_misplaced(node, kind, pod), *map(as_finding, mistakes, count())),
            file=document.source.name,
            lines=Lines.of(document.source, node, node.nearest(inner), mistakes),
            document=document if self.keeps_documents else None,
            path=(*path, *inner),
        )
        self.workloads.append(workload)
        self.objects[WORKLOADS[kind]].append(controller)


def _misplaced(workload: YamlNode, kind: str, pod: Pod) -> Iterator[Finding]:
    for key in workload.fields_at("metadata", "annotations"):
        if key.startswith(PREFIX) and key not in pod.annotations:
            yield FindingId.UNKNOWN_SETTING.finding(
                f"{key} does nothing on the {kind} itself; move it to the pod template", field=key
            )


def _text(node: YamlNode | None) -> str:
    value = node.target.value if node else None
    return value if isinstance(value, str) else ""
