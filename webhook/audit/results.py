"""What was found. Text, JSON, SARIF and the exit status all read this."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from msgspec.structs import asdict

from webhook.audit.workload import Workload
from webhook.kube.objects import Place
from webhook.kube.owners import WorkloadId
from webhook.planner import Finding, FindingId, Severity
from webhook.planner.findings import quoted
from webhook.planner.settings.layer import nearest

WEBHOOK = WorkloadId("", "Webhook", "")
FILE = "File"  # the kind of a subject that is a file of the input
_IDS = {each.value: each for each in FindingId}
_MOST_NAMED = 16


class Result(Finding, frozen=True, gc=False):
    """A finding with where it is, and with its cure in a form that can be pasted."""

    place: Place | None = None
    pods: tuple[str, ...] = ()
    command: str | None = None
    yaml: str | None = None  # an object to add
    accepted: bool = False

    @classmethod
    def of(cls, finding: Finding, **more: Any) -> Self:
        return cls(**asdict(finding) | more)

    @property
    def with_command(self) -> str:
        return f"{self.message}: {self.command}" if self.command else self.message


class Judged(NamedTuple):
    workload: Workload  # the most usual of its variants
    results: list[Result]


class Unread(NamedTuple):
    """Something that could not be read, so that the report may lack findings."""

    severity: Severity
    message: str
    file: str | None = None
    line: int | None = None


@dataclass
class Report:
    workloads: list[Judged]
    others: dict[WorkloadId, list[Result]]  # of the webhook, a namespace, a node or a file

    def unread(self) -> Iterator[Unread]:
        raise NotImplementedError

    def everything(self) -> Iterator[tuple[WorkloadId, Result]]:
        for workload, results in self.workloads:
            yield from ((workload.id, result) for result in results)
        for subject, results in self.others.items():
            yield from ((subject, result) for result in results)

    def findings(self) -> list[Result]:
        """But for those that are accepted."""
        return [result for _, result in self.everything() if not result.accepted]

    def about(self, kind: str) -> dict[str, Sequence[Result]]:
        """The others of this kind, by name."""
        return {each.name: results for each, results in self.others.items() if each.kind == kind}


def read_ids(text: str) -> tuple[frozenset[FindingId], list[str]]:
    """The ids in a list with commas or spaces, and a clause on each word that is none."""
    words = dict.fromkeys(re.findall(r"[^\s,]+", text.lower()))
    unknown = [word for word in words if word not in _IDS][:_MOST_NAMED]
    faults = [f"{quoted(w)} is no finding's id; did you mean {nearest(w, _IDS)}?" for w in unknown]
    return frozenset(_IDS[word] for word in words if word in _IDS), faults
