"""The line that each finding sends its reader to, within a workload or elsewhere in the input."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from webhook.manifests.keys import containers_of
from webhook.manifests.sources import Source
from webhook.manifests.tree import TextError, YamlNode
from webhook.planner import ENABLED_LABEL, PREFIX, Finding, FindingId, Pod, printable
from webhook.planner.findings import GRACE_FIELD, HOOK_FIELD
from webhook.planner.settings.namespaces import namespace_settings

_PROBE_FIELDS = (f"livenessProbe.{GRACE_FIELD}", f"startupProbe.{GRACE_FIELD}")


@dataclass(frozen=True, slots=True)
class Lines:
    workload: int
    fields: dict[tuple[str | None, str], int]  # by container and field, as a finding has them

    @classmethod
    def of(
        cls, source: Source, workload: YamlNode, template: YamlNode, mistakes: Sequence[TextError]
    ) -> Self:
        nodes: dict[tuple[str | None, str], YamlNode] = {
            (None, key): node
            for owner in (workload, template)
            for key, node in owner.fields_at("metadata", "annotations").items()
            if key.startswith(PREFIX)
        }
        nodes[None, GRACE_FIELD] = template.nearest(("spec", GRACE_FIELD))
        spec = workload.fields_at("spec")
        rollout = (spec[key] for key in ("strategy", "updateStrategy", "replicas") if key in spec)
        nodes[None, "strategy"] = next(rollout, workload)
        for container in containers_of(template):
            name = str(container.nearest(("name",)).target.value)
            nodes[name, HOOK_FIELD] = container  # its own line, if it has no hook
            nodes[name, "readinessProbe"] = container
            for field in (HOOK_FIELD, *_PROBE_FIELDS):
                if node := container.find(tuple(field.split("."))):
                    nodes[name, field] = node
        lines = {key: source.line(node.key_start) for key, node in nodes.items()}
        for number, mistake in enumerate(mistakes):
            lines[None, as_finding(mistake, number).field] = source.line(mistake.offset)
        return cls(source.line(workload.key_start), lines)

    def of_finding(self, finding: Finding) -> int:
        return self.fields.get((finding.container, finding.field), self.fields[None, GRACE_FIELD])


def as_finding(mistake: TextError, number: int) -> Finding:
    """The number tells an object's mistakes apart, as a finding's line goes by its field."""
    return FindingId.MANIFEST_SLIP.finding(str(mistake), field=f"mistake {number}")


@dataclass(frozen=True, slots=True)
class FileFinding:
    file: str
    line: int
    finding: Finding

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}"


class FileFindings:
    def __init__(self) -> None:
        self._found: list[FileFinding] = []

    def add_mistakes(self, source: Source, mistakes: Sequence[TextError]) -> None:
        for mistake in mistakes:
            self._add(source, mistake.offset, as_finding(mistake, len(self._found)))

    def add_namespace(self, source: Source, name: str, node: YamlNode, has_mistakes: bool) -> None:
        labels, annotations = (node.fields_at("metadata", key) for key in ("labels", "annotations"))
        for finding in namespace_settings(name, _values(labels), _values(annotations)):
            if not (has_mistakes and finding.field == ENABLED_LABEL):
                self._add(source, (annotations | labels)[finding.field].key_start, finding)

    def add_service(self, source: Source, node: YamlNode) -> None:
        for key, child in node.fields_at("metadata", "annotations").items():
            if key.startswith(PREFIX):
                message = (
                    f"{printable(key, 80)} is ignored on a Service; move it to the pod template"
                )
                self._add(
                    source, child.key_start, FindingId.MANIFEST_SLIP.finding(message, field=key)
                )

    def given(self, pods: Iterable[Pod]) -> Iterator[FileFinding]:
        """Charts copy common annotations to every object, which hides nothing if pods get them."""
        on_pods = {key for pod in pods for key in pod.annotations if key.startswith(PREFIX)}
        for found in self._found:
            if (
                found.finding.id is not FindingId.MANIFEST_SLIP
                or found.finding.field not in on_pods
            ):
                yield found

    def _add(self, source: Source, offset: int, finding: Finding) -> None:
        self._found.append(FileFinding(source.name, source.line(offset), finding))


def _values(fields: dict[str, YamlNode]) -> dict[str, str | None]:
    return {key: node.data() for key, node in fields.items()}
