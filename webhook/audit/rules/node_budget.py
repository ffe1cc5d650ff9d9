"""`node-budget`, `no-graceful-shutdown` and `old-kubelet`: what a node does to a drain."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from webhook.audit.model import Kubelet, LiveWorkload, WorkloadFinding
from webhook.kube.node_shutdown import seconds_for
from webhook.planner import Action, Finding, FindingId, Severity, shortfall

_NO_GRACEFUL_SHUTDOWN = FindingId.NO_GRACEFUL_SHUTDOWN.finding(
    "a reboot runs no preStop hook, and systemd's stop timeout (typically 90s) applies; set "
    "shutdownGracePeriod in the kubelet's configuration, or drain the node first"
)


def node_findings(kubelet: Kubelet) -> Iterator[Finding]:
    if kubelet.groups == ():
        yield _NO_GRACEFUL_SHUTDOWN
    if kubelet.too_old:
        yield FindingId.OLD_KUBELET.finding(
            f"its kubelet is {kubelet.too_old}, and one older than 1.30 skips a native sleep, "
            "which is the usual form of a delay; upgrade the node",
            severity=Severity.INFO,
        )


def old_kubelet(workload: LiveWorkload, nodes: Mapping[str, Kubelet]) -> Iterator[WorkloadFinding]:
    for variant in workload.variants:
        containers = variant.assessment.current.containers
        if not any(c.action is Action.SLEEP and c.timing.delay for c in containers):
            continue
        for pod in variant.pods:
            if version := nodes.get(pod.node, Kubelet()).too_old:
                finding = FindingId.OLD_KUBELET.finding(
                    f"its delay is a native sleep, which its node's kubelet {version} skips, so "
                    "it stops at once; upgrade the node to 1.30, or run the pod on another"
                )
                yield WorkloadFinding(finding, (pod.name,))


def node_budget(workload: LiveWorkload, nodes: Mapping[str, Kubelet]) -> Iterator[WorkloadFinding]:
    for variant in workload.variants:
        shutdown = variant.situation.shutdown
        # With no hook and no delay, all that it "needs" is a reserve that nobody chose.
        if not any(container.timing.duration for container in shutdown.containers):
            continue
        by_seconds = defaultdict(list)
        for pod in variant.pods:
            if groups := nodes.get(pod.node, Kubelet()).groups:
                by_seconds[seconds_for(variant.priority, groups)].append(pod.name)
        for seconds, pods in sorted(by_seconds.items()):
            granted = min(seconds, shutdown.grace)
            if seconds < shutdown.need and (lost := shortfall(shutdown, granted)):
                finding = FindingId.NODE_BUDGET.finding(
                    f"a node shutdown grants priority {variant.priority} only {seconds}s of the "
                    f"{shutdown.need}s needed, so {lost}; shorten the delay or hook, or give its "
                    "priority group more time in the kubelet's configuration"
                )
                yield WorkloadFinding(finding, tuple(pods))
