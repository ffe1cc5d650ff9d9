"""`lameduck audit`: which pods of a live cluster would lose requests or overrun when they stop."""

from typing import Annotated

import typer

from webhook.cli.cluster_options import (
    AllNamespacesOption,
    ContextOption,
    KubeconfigOption,
    NamespaceOption,
    SelectorOption,
    check_namespace,
    connected,
    read_workload,
)
from webhook.cli.gate import FailOnOption, ReportFormat, ReportFormatOption, read_gate
from webhook.cli.options import (
    AssumeEnabledOption,
    ConfigOption,
    StrictOption,
    fail,
    read_config,
)
from webhook.kube.names import validate_name
from webhook.report.errors import complain


def audit(
    workload: Annotated[
        str | None,
        typer.Argument(metavar="[KIND/NAME]", help="Only this workload, such as deployment/web."),
    ] = None,
    namespace: NamespaceOption = None,
    all_namespaces: AllNamespacesOption = False,
    selector: SelectorOption = None,
    nodes: Annotated[
        bool, typer.Option("--nodes", help="Check pods against what their nodes do.")
    ] = False,
    node: Annotated[
        str | None,
        typer.Option(
            "--node",
            metavar="NAME",
            help="Only what a drain of this node would take down or hang on, in every namespace.",
        ),
    ] = None,
    output: ReportFormatOption = ReportFormat.TEXT,
    strict: StrictOption = False,
    fail_on: FailOnOption = None,
    assume_enabled: AssumeEnabledOption = False,
    config: ConfigOption = None,
    kubeconfig: KubeconfigOption = None,
    context: ContextOption = None,
) -> None:
    """Check the live cluster's pods, by workload. It only reads."""
    check_namespace(namespace, all_namespaces)
    gate = read_gate(strict, fail_on)
    if node is not None:
        if nodes:
            fail("give --node NAME to check a drain or --nodes to check the kubelets, not both")
        try:
            validate_name("node", node)
        except ValueError as error:
            fail(str(error))

    from webhook.audit.scan import AuditScope, scan
    from webhook.audit.webhooks import NamedConfig
    from webhook.report.audit import report_lines
    from webhook.report.findings_json import write_audited
    from webhook.report.sarif import write_sarif
    from webhook.report.terminal import Terminal, progress_line

    target = None if workload is None else read_workload(workload)
    given = NamedConfig(read_config(config), str(config)) if config else None
    # A command that is pasted must reach the cluster that was read.
    access = {"--kubeconfig": kubeconfig and kubeconfig.absolute(), "--context": context}
    flags = [f"{flag}={value}" for flag, value in access.items() if value]
    with connected(kubeconfig, context) as cluster, progress_line() as progress:
        everywhere = all_namespaces or (node and not target)
        chosen = namespace or (None if everywhere else cluster.namespace)
        scope = AuditScope(chosen, selector, nodes, assume_enabled, target, node, flags)
        report = scan(cluster, scope, given, progress)
    if target and not (report.drain.pods if report.drain else report.workloads):
        place = f"on {node}" if node else f"in {chosen or 'any namespace'}"
        fail(f"found no running pod of {target} {place}")

    if output is ReportFormat.JSON:
        write_audited(report)
    elif output is ReportFormat.SARIF:
        write_sarif(report, gate.fail_on)
    else:
        terminal = Terminal.detect()
        terminal.write(report_lines(terminal, report, gate.fail_on, every=bool(target)))
    if report.rests_on_defaults:
        complain("judged by the default config; if the webhook has its own, pass it with --config")
    raise typer.Exit(gate.status(report))
