"""`lameduck inject`: the manifests with the webhook's patch applied, for GitOps without one."""

import typer

from webhook.cli.gate import FailOnOption, read_gate
from webhook.cli.options import (
    AssumeEnabledOption,
    ConfigOption,
    DefaultNamespaceOption,
    ExitStatus,
    PathsArgument,
    StrictOption,
    fail,
    read_config,
)
from webhook.report.errors import complain


def inject(
    paths: PathsArgument,
    strict: StrictOption = False,
    fail_on: FailOnOption = None,
    config: ConfigOption = None,
    namespace: DefaultNamespaceOption = "default",
    assume_enabled: AssumeEnabledOption = False,
) -> None:
    """Print the manifests with their delays already in place."""
    from webhook.audit.offline import for_inject, judge_manifests
    from webhook.manifests.objects import Inventory
    from webhook.manifests.output import EditError, patched_stream
    from webhook.manifests.sources import read_sources
    from webhook.planner import Outcome

    gate = read_gate(strict, fail_on)
    settings = read_config(config)
    inventory = Inventory(namespace, assume_enabled, keeps_documents=True)
    for source in read_sources(paths):
        inventory.add(source)
    for problem in inventory.problems:
        complain(str(problem))
    if inventory.problems:
        raise typer.Exit(ExitStatus.BAD_INPUT)
    if not inventory.workloads:
        complain("the input holds no workload")

    report = judge_manifests(inventory, settings, by_webhook=False)
    assessed = [(w, judged.workload.assessment) for w, judged in report.with_manifests()]
    results = for_inject(report, gate.fail_on)
    for result in results:
        level = "accepted" if result.accepted else result.severity
        complain(f"{result.place}: {level}: {result.warning()}")
    for workload, each in assessed:
        if each.undo and each.plan.outcome is Outcome.NOT_ENABLED:
            complain(f"{workload.kind} {workload.name} is not opted in, so its delay is taken off")
    failed = any(gate.stops(result) and not result.accepted for result in results)
    # A pipe into kubectl would apply a refused pod, whatever our exit status.
    if refused := [w for w, each in assessed if each.plan.outcome is Outcome.DENIED]:
        names = ", ".join(f"{workload.kind} {workload.name}" for workload in refused)
        fail(f"nothing is printed, since grace-policy deny refuses {names}", ExitStatus.FINDINGS)
    try:
        text = patched_stream(inventory.documents, [(w, each.patch) for w, each in assessed])
    except EditError as error:
        fail(str(error))
    typer.echo(text.encode(), nl=False)  # bytes, so that no line ending is translated
    raise typer.Exit(ExitStatus.FINDINGS if failed else ExitStatus.OK)
