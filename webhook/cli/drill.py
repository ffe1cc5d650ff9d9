"""`lameduck drill`: a rollout under load, and the two commands that its own pods run."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from webhook.cli.cluster_options import (
    ContextOption,
    KubeconfigOption,
    NamespaceOption,
    check_name,
    connected,
    read_workload,
)
from webhook.cli.options import ExitStatus, Output, OutputOption, fail
from webhook.cli.signals import stop_on_signal
from webhook.report.errors import complain

if TYPE_CHECKING:
    from webhook.cluster.client import Cluster
    from webhook.drill.observation import Observation
    from webhook.drill.plan import DrillPlan

_INTERRUPTED = 130  # as a shell reports Ctrl-C


def drill(
    workload: Annotated[
        str | None, Argument(metavar="KIND/NAME", help="Such as deployment/web.")
    ] = None,
    namespace: NamespaceOption = None,
    url: Annotated[
        str | None,
        Option("--url", metavar="URL", help="Send from this machine. tcp:// only connects."),
    ] = None,
    service: Annotated[
        str | None,
        Option(metavar="NAME[:PORT]", help="Send to this Service.  [default: its only one]"),
    ] = None,
    path: Annotated[
        str | None, Option("--path", metavar="PATH", help="At the Service.  [default: /]")
    ] = None,
    scheme: Annotated[
        str | None, Option(metavar="http|https|tcp", help="At the Service.  [default: by port]")
    ] = None,
    canary: Annotated[
        bool, Option("--canary", help="Measure the cluster, with a workload of lameduck's own.")
    ] = False,
    keep: Annotated[bool, Option("--keep", help="Leave the canary in place.")] = False,
    senders: Annotated[
        str | None, Option(metavar="N|all", help="How many nodes send.  [default: 3]")
    ] = None,
    evict: Annotated[
        bool, Option("--evict", help="Evict one node's pods, as a drain does, and restart none.")
    ] = False,
    no_restart: Annotated[
        bool, Option("--no-restart", help="Measure a rollout that you start.")
    ] = False,
    duration: Annotated[
        str | None, Option("--for", metavar="DURATION", help="With --no-restart: how long.")
    ] = None,
    timeout: Annotated[str, Option(metavar="DURATION", help="The longest rollout.")] = "10m",
    rate: Annotated[int, Option(metavar="N", help="Requests a second in all, 3 to 300.")] = 30,
    max_time: Annotated[str, Option(metavar="DURATION", help="The longest request.")] = "5s",
    method: Annotated[
        str | None, Option("-X", "--request", metavar="METHOD", help="As for curl.  [default: GET]")
    ] = None,
    data: Annotated[
        list[str] | None,
        Option("-d", "--data", metavar="DATA", help="A body to POST, or @FILE, as for curl."),
    ] = None,
    headers: Annotated[
        list[str] | None,
        Option("-H", "--header", metavar="HEADER", help="'Name: value' or @FILE, as for curl."),
    ] = None,
    cacert: Annotated[Path | None, Option(metavar="FILE", help="The CAs to trust.")] = None,
    insecure: Annotated[bool, Option("-k", "--insecure", help="Trust any certificate.")] = False,
    image: Annotated[
        str | None,
        Option("--image", metavar="IMAGE", help="lameduck's image.  [default: the installed one]"),
    ] = None,
    pull_secrets: Annotated[
        list[str] | None,
        Option("--image-pull-secret", metavar="NAME", help="A Secret of the namespace."),
    ] = None,
    mesh: Annotated[bool, Option("--mesh", help="Let the drill's pods join a mesh.")] = False,
    yes: Annotated[bool, Option("-y", "--yes", help="Do not ask first.")] = False,
    output: OutputOption = Output.TEXT,
    kubeconfig: KubeconfigOption = None,
    context: ContextOption = None,
) -> None:
    """Restart a workload under load, and count the requests that fail.

    It names each failure's cause and cure, and measures how long traffic goes on after a pod's
    deletion. It exits with 1 if a request failed or a pod stopped badly, and with 2 if it showed
    nothing.
    """
    from dataclasses import replace

    from webhook.drill import options
    from webhook.drill.load import Load
    from webhook.drill.plan import DrillError, DrillRequest
    from webhook.drill.preflight import prepare

    check_name("namespace", namespace)
    try:
        authorities = options.read_authorities(cacert) if cacert else None
        seconds = options.read_seconds("--max-time", max_time)
        load = Load("", rate, seconds, authorities=authorities, insecure=insecure)
        service, port = (None, None) if service is None else options.read_service(service)
        request = DrillRequest(
            namespace=namespace or "",
            workload=None if workload is None else read_workload(workload),
            load=options.read_load(load, url, method, headers or [], data or []),
            timeout=options.read_seconds("--timeout", timeout),
            service=service,
            port=port,
            scheme=scheme,
            path=path,
            duration=None if duration is None else options.read_seconds("--for", duration),
            evict=evict,
            senders=None if senders is None else options.read_senders(senders),
            image=image,
            pull_secrets=tuple(pull_secrets or ()),
            mesh=mesh,
            keep=keep,
            kubeconfig=kubeconfig,
            context=context,
        )
        options.check(request, canary, no_restart)
        with connected(kubeconfig, context) as cluster:
            plan = prepare(cluster, replace(request, namespace=namespace or cluster.namespace))
            _confirm(plan, yes)
            raise typer.Exit(_run(cluster, plan, output))
    except DrillError as error:
        fail(str(error))


def _confirm(plan: "DrillPlan", yes: bool) -> None:
    from webhook.report.drill_progress import announce

    announce(plan)
    if yes or not (plan.changes_cluster or plan.load.writes):
        return
    if not (sys.stdin and sys.stdin.isatty()):
        fail("nothing was changed, as there is no terminal to ask on. --yes goes ahead")
    try:
        if typer.confirm("Go ahead?", err=True):
            return
    except typer.Abort:
        typer.echo(err=True)
    fail("nothing was changed")


def _run(cluster: "Cluster", plan: "DrillPlan", output: Output) -> int:
    from webhook.drill.observation import Ending
    from webhook.drill.plan import DrillInterruptedError, NotHttpError
    from webhook.drill.verdict import Result, Verdict
    from webhook.report.drill import drill_json, drill_lines
    from webhook.report.terminal import Terminal

    try:
        seen = _observe(cluster, plan)
    except NotHttpError:
        complain(f"{plan.load.url} does not speak HTTP, so the drill will only connect")
        return _run(cluster, plan.connecting_only(), output)
    except DrillInterruptedError:
        complain("interrupted. Nothing was restarted or evicted")
        return _INTERRUPTED
    except KeyboardInterrupt:
        return _INTERRUPTED
    verdict = Verdict(plan, seen)
    if output is Output.JSON:
        typer.echo(drill_json(verdict))
    else:
        terminal = Terminal.detect()
        terminal.write(drill_lines(terminal, verdict))
    if seen.ending is Ending.INTERRUPTED:
        return _INTERRUPTED
    statuses = {Result.PASSED: ExitStatus.OK, Result.FAILED: ExitStatus.FINDINGS}
    return statuses.get(verdict.result, ExitStatus.BAD_INPUT)


def _observe(cluster: "Cluster", plan: "DrillPlan") -> "Observation":
    from webhook.drill.run import Drill
    from webhook.report.drill_progress import ProgressLine

    progress = ProgressLine(plan)
    with stop_on_signal() as stop:
        running = Drill(cluster, plan, stop, progress.show)
        try:
            return running.run()
        finally:
            progress.close()
            if left := " ".join(running.leases.unremoved):
                removal = plan.request.command(f"delete --ignore-not-found {left}", "kubectl")
                complain(f"not all that the drill made is gone yet. {removal} removes it")


def drill_load(load: str, seconds: Annotated[int, Option()]) -> None:
    """Send a drill's requests, and print one line for each."""
    from webhook.drill.sending import send_and_log

    send_and_log(load, seconds)


def drill_canary(
    name: Annotated[str, Option(envvar="POD_NAME")],
    host: Annotated[str, Option(envvar="POD_IP")],
    silence: Annotated[float, Option()],
) -> None:
    """Answer each request with the pod's name."""
    from webhook.drill.canary_server import serve_canary

    serve_canary(host, name, silence)
