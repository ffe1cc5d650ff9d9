"""How many nodes send a drill's requests."""

from dataclasses import replace
from http import HTTPStatus

from webhook.cluster import reading
from webhook.cluster.client import Cluster, ClusterError
from webhook.drill.load import LEAST_RATE, MOST_RATE
from webhook.drill.manifests import LINUX
from webhook.drill.plan import DrillError, DrillPlan
from webhook.kube import kinds
from webhook.kube.objects import Node, Partial


class _Taint(Partial, frozen=True):
    effect: str = ""


class _Spec(Partial, frozen=True):
    taints: tuple[_Taint, ...] = ()


class _Node(Node, frozen=True):
    spec: _Spec = _Spec()

    @property
    def open(self) -> bool:
        """Whether it takes a pod that tolerates nothing. A cordon is a taint too."""
        return all(taint.effect == "PreferNoSchedule" for taint in self.spec.taints)


def with_senders(cluster: Cluster, plan: DrillPlan) -> DrillPlan:
    asked, affordable = plan.request.senders, int(plan.load.rate // LEAST_RATE)
    try:
        nodes = [node for node in reading.each(cluster, kinds.NODE, _Node) if not node.unready]
    except ClusterError as error:
        if asked is None or error.status != HTTPStatus.FORBIDDEN:
            raise
        return replace(plan, senders=min(asked, affordable))  # Some may share a node.
    linux = [node for node in nodes if LINUX.items() <= node.metadata.labels.items()]
    if asked is not None:
        count = min(asked, affordable, sum(node.open for node in linux))
    elif (count := len(linux)) > affordable:
        needed = count * LEAST_RATE
        cure = f"--rate {needed} or more" if needed <= MOST_RATE else "more than the highest --rate"
        raise DrillError(f"a sender on each of {count} nodes takes {cure}")
    return replace(
        plan,
        senders=max(1, count),
        nodes=tuple(node.metadata.name for node in linux),
        node_count=len(nodes),
    )
