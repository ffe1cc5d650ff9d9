"""Asks each node's kubelet what it grants at shutdown, and whether it runs a native sleep."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor

from webhook.cluster import reading
from webhook.cluster.access import Access, Gap
from webhook.cluster.client import ClusterError
from webhook.cluster.errors import StalledError
from webhook.kube import kinds
from webhook.kube.node_shutdown import Kubelet, shutdown_groups
from webhook.kube.objects import KubeletConfig
from webhook.planner import Finding, FindingId, Severity
from webhook.wording import some

_AT_ONCE = 8
_MOST_STALLS = 16  # Behind a firewall all stall, and a thousand would take ten minutes.
_NATIVE_SLEEP_SINCE = (1, 30)
_UNCHECKED = "pods there are not checked against a node shutdown"


def read_kubelets(
    access: Access, hosts: Collection[str], every_node: bool, progress: Callable[[str], None]
) -> dict[str, Kubelet]:
    """Those of the hosts of the scanned pods, or of every node."""
    cluster, kubelets, failures = access.cluster, {}, defaultdict(list)
    nodes = {node.metadata.name: node for node in access.objects(kinds.NODE)}
    names = {*hosts, *nodes} if every_node else set(hosts)
    stalled: list[str] = []  # since the last answer

    def ask(name: str) -> KubeletConfig | str:
        if name in nodes and nodes[name].unready:
            return "the node is not ready"
        if len(stalled) >= _MOST_STALLS:
            return f"not asked, after {_MOST_STALLS} kubelets in a row gave no answer"
        try:
            config = reading.kubelet_config(cluster, name)
        except ClusterError as error:
            if isinstance(error, StalledError):
                stalled.append(name)
            # Without its name, so that a thousand nodes that fail alike make one gap.
            return str(error).replace(f' "{name}"', "")
        stalled.clear()
        return config

    pool = ThreadPoolExecutor(_AT_ONCE)
    try:
        ordered = sorted(names)
        for done, (name, result) in enumerate(zip(ordered, pool.map(ask, ordered), strict=True)):
            progress(f"kubelets: {done + 1:,} of {len(ordered):,}")
            version = nodes[name].status.node_info.kubelet_version if name in nodes else ""
            if isinstance(result, str):
                failures[result].append(name)
                kubelet = Kubelet(None, _if_too_old(version, KubeletConfig()))
            else:
                kubelet = Kubelet(shutdown_groups(result), _if_too_old(version, result))
            if kubelet != Kubelet():
                kubelets[name] = kubelet
    finally:
        pool.shutdown(cancel_futures=True)  # so that Ctrl-C does not wait for the whole queue
    for reason, failed in failures.items():
        access.gaps.append(Gap(f"the kubelet configuration of {some(failed)}", reason, _UNCHECKED))
    return kubelets


def node_findings(kubelet: Kubelet) -> Iterator[Finding]:
    if kubelet.groups == ():
        yield FindingId.NO_GRACEFUL_SHUTDOWN.finding(
            "a reboot runs no preStop hook, and systemd's stop timeout (typically 90s) applies; "
            "set shutdownGracePeriod in the kubelet's configuration, or drain the node first"
        )
    if kubelet.too_old:
        yield FindingId.OLD_KUBELET.finding(
            f"its kubelet is {kubelet.too_old}, and one older than 1.30 skips a native sleep, "
            "which is the usual form of a delay; upgrade the node",
            severity=Severity.INFO,
        )


def _if_too_old(version: str, config: KubeletConfig) -> str | None:
    numbers = re.match(r"v?(\d+)\.(\d+)", version)
    if not numbers or config.feature_gates.get("PodLifecycleSleepAction"):
        return None
    return version if tuple(map(int, numbers.groups())) < _NATIVE_SLEEP_SINCE else None
