"""`lameduck why`: where a terminating pod is in its timeline, and what holds it."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

import typer

from webhook.cli.cluster_options import (
    ContextOption,
    KubeconfigOption,
    NamespaceOption,
    SelectorOption,
    check_name,
    connected,
    read_workload,
)
from webhook.cli.options import ConfigOption, Output, OutputOption, fail, read_config

if TYPE_CHECKING:
    from webhook.kube.owners import WorkloadRef


def why(
    target: Annotated[
        str | None,
        typer.Argument(metavar="POD | KIND/NAME", help="A pod, or a workload such as deploy/web."),
    ] = None,
    namespace: NamespaceOption = None,
    selector: SelectorOption = None,
    output: OutputOption = Output.TEXT,
    config: ConfigOption = None,
    kubeconfig: KubeconfigOption = None,
    context: ContextOption = None,
) -> None:
    """Say where a terminating pod is in its shutdown, and what holds it. It only reads."""
    if (target is None) == (selector is None):
        fail("name one pod or one workload, or choose pods with -l")
    wanted = None if target is None else _reference(target)
    check_name("namespace", namespace)
    settings = read_config(config)

    from webhook.planner import InvalidPodError
    from webhook.report.why import gone_sentence, none_terminating, write_json, write_text
    from webhook.termination.evidence import EvidenceReader, named_pod, selected_pods

    with connected(kubeconfig, context) as cluster:
        namespace, reader = namespace or cluster.namespace, EvidenceReader(cluster, settings)
        if wanted and wanted.kind == "Pod":
            pod = named_pod(cluster, namespace, wanted.name)
            if pod is None:
                traces = reader.traces(namespace, wanted.name)
                fail(gone_sentence(namespace, wanted.name, traces, datetime.now(UTC)))
            chosen = [pod]
        else:
            pods = list(selected_pods(cluster, namespace, selector, wanted))
            if wanted and not pods:
                fail(f"there is no pod of {wanted} in {namespace}")
            chosen = [pod for pod in pods if pod.live.metadata.deletion_timestamp]
        try:
            accounts = [reader.collect(pod) for pod in chosen]
        except InvalidPodError as error:
            fail(f"cannot read the pod {error}")

    if output is Output.JSON:
        write_json(accounts, datetime.now(UTC))
    elif accounts:
        write_text(accounts, datetime.now(UTC))
    else:
        typer.echo(none_terminating(namespace, wanted))


def _reference(target: str) -> "WorkloadRef":
    from webhook.kube.owners import WorkloadRef

    if "/" not in target:
        check_name("pod", target)
        return WorkloadRef("Pod", target)
    return read_workload(target)
