"""`lameduck explain`: each workload's shutdown timeline and findings, with no cluster."""

from typing import Annotated

import typer

from webhook.cli.gate import FailOnOption, ReportFormat, ReportFormatOption, read_gate
from webhook.cli.options import (
    AssumeEnabledOption,
    ConfigOption,
    DefaultNamespaceOption,
    ExitStatus,
    PathsArgument,
    StrictOption,
    read_config,
)
from webhook.report.errors import complain

QuietOption = Annotated[
    bool, typer.Option("-q", "--quiet", help="Show only errors and warnings, without timelines.")
]


def explain(
    paths: PathsArgument,
    output: ReportFormatOption = ReportFormat.TEXT,
    strict: StrictOption = False,
    fail_on: FailOnOption = None,
    quiet: QuietOption = False,
    config: ConfigOption = None,
    namespace: DefaultNamespaceOption = "default",
    assume_enabled: AssumeEnabledOption = False,
) -> None:
    """Show how each workload in the manifests will shut down."""
    from webhook.audit.offline import judge_manifests
    from webhook.manifests.objects import Inventory
    from webhook.manifests.sources import read_sources
    from webhook.report.explain import no_workload, write_text
    from webhook.report.findings_json import write_explained
    from webhook.report.sarif import write_sarif
    from webhook.report.terminal import Terminal

    gate = read_gate(strict, fail_on)
    settings = read_config(config)
    inventory = Inventory(namespace, assume_enabled)
    for source in read_sources(paths):
        inventory.add(source)
    report = judge_manifests(inventory, settings)
    if output is ReportFormat.JSON:
        write_explained(report)
    elif output is ReportFormat.SARIF:
        write_sarif(report, gate.fail_on)
    else:
        write_text(Terminal.detect(), report, quiet, gate.fail_on)
    if output is not ReportFormat.TEXT and not (report.workloads or inventory.problems):
        complain(no_workload(report))
    for problem in (*inventory.passed_over, *inventory.problems):
        complain(str(problem))
    if inventory.problems:
        raise typer.Exit(ExitStatus.BAD_INPUT)
    raise typer.Exit(gate.status(report))
