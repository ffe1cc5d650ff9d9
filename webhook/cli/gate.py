"""What the commands that report findings share: their formats, and which findings fail a run."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from webhook.cli.options import ExitStatus, fail

if TYPE_CHECKING:
    from webhook.audit.results import Report
    from webhook.planner import Finding, FindingId


class ReportFormat(StrEnum):
    TEXT = "text"
    JSON = "json"
    SARIF = "sarif"


ReportFormatOption = Annotated[
    ReportFormat, typer.Option("-o", "--output", help="The output format.")
]
FailOnOption = Annotated[
    list[str] | None,
    typer.Option("--fail-on", metavar="ID,...", help="Exit with 1 on these findings too."),
]


class Gate(NamedTuple):
    strict: bool
    fail_on: "frozenset[FindingId]"

    def stops(self, finding: "Finding") -> bool:
        failing = ("error", "warning") if self.strict else ("error",)
        return finding.severity in failing or finding.id in self.fail_on

    def status(self, report: "Report") -> ExitStatus:
        # A gate that could not see everything has not passed.
        partial = (self.strict or self.fail_on) and any(report.unread())
        fails = partial or any(map(self.stops, report.findings()))
        return ExitStatus.FINDINGS if fails else ExitStatus.OK


def read_gate(strict: bool, fail_on: list[str] | None) -> Gate:
    """A gate with a misspelt id would pass for ever, so that ends the command."""
    from webhook.audit.results import read_ids

    ids, faults = read_ids(",".join(fail_on or ()))
    if faults or (fail_on and not ids):
        fail(f"--fail-on: {faults[0] if faults else 'it names no finding'}")
    return Gate(strict, ids)
