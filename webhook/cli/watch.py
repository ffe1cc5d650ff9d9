"""`lameduck watch`: how each pod that is stopped meanwhile really ends."""

import math
import signal
import time
from contextlib import ExitStack
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

import typer

from webhook.cli.cluster_options import (
    AllNamespacesOption,
    ContextOption,
    KubeconfigOption,
    NamespaceOption,
    SelectorOption,
    check_namespace,
    connected,
)
from webhook.cli.options import ConfigOption, ExitStatus, Output, OutputOption, fail, read_config
from webhook.cli.signals import noted_signals

if TYPE_CHECKING:
    from webhook.termination.records import ShutdownRecord

_TICK = 0.2


def watch(
    namespace: NamespaceOption = None,
    all_namespaces: AllNamespacesOption = False,
    selector: SelectorOption = None,
    duration: Annotated[
        str | None,
        typer.Option(
            "--for",
            metavar="DURATION",
            help="Such as 90s; then it waits for the pods that are stopping.  [default: no end]",
        ),
    ] = None,
    metrics_port: Annotated[
        int | None,
        typer.Option(min=1, max=65535, metavar="PORT", help="Serve /metrics and /healthz."),
    ] = None,
    output: OutputOption = Output.TEXT,
    config: ConfigOption = None,
    kubeconfig: KubeconfigOption = None,
    context: ContextOption = None,
) -> None:
    """Show whether each pod that is stopped really drains. It only reads."""
    check_namespace(namespace, all_namespaces)
    seconds, settings = _seconds(duration), read_config(config) if config else None

    from webhook.report.observer import MetricsEndpoint
    from webhook.report.watch import WatchPrinter, WatchSummary
    from webhook.termination.monitor import Monitor

    with connected(kubeconfig, context) as cluster, ExitStack() as stack:
        chosen = None if all_namespaces else namespace or cluster.namespace
        monitor, metrics = Monitor(cluster, settings, chosen, labels=selector), None
        if metrics_port:
            try:
                metrics = stack.enter_context(MetricsEndpoint(metrics_port, monitor)).metrics
            except OSError as error:
                fail(f"cannot serve metrics on port {metrics_port}: {error.strerror}")
        stack.enter_context(monitor)
        received = stack.enter_context(noted_signals())  # so that none cuts a record in two
        printer, summary = WatchPrinter(monitor, output is Output.JSON), WatchSummary()

        def show(records: list["ShutdownRecord"]) -> None:
            for record in records:
                summary.add(record)
                if metrics:
                    metrics.add(record)
            printer.show(records)

        printer.begin(chosen, selector)
        started, end = datetime.now(UTC), time.monotonic() + seconds
        while not received and time.monotonic() < end:
            show(monitor.poll(_TICK))
        # A pod that was stuck before the watch began is not this run's.
        awaited = monitor.due_after(started)
        if awaited and not received:
            printer.overtime(len(awaited))
        while not received and awaited & monitor.due_after(datetime.now(UTC)):
            show(monitor.poll(_TICK))
        unseen = awaited & monitor.due_after(started)
        show(monitor.flush())
        printer.end(summary)

    if metrics and signal.SIGTERM in received:
        return  # The observer's own pod is being replaced, which is no failure.
    if summary.total.failed:
        raise typer.Exit(ExitStatus.FINDINGS)
    if monitor.out_of_touch is not None:
        fail("the watch ended while out of touch with the cluster, so it may have missed pods")
    if unseen:
        fail("the watch ended while pods were stopping, so it has not shown that they drain")


def _seconds(text: str | None) -> float:
    from webhook.planner.settings.values import duration

    try:
        return math.inf if text is None else duration(text)
    except ValueError as error:
        fail(f"--for takes {error}, not {text!r}")
