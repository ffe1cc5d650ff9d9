"""The steps that only a drill of the canary takes."""

import time
from collections.abc import Callable

from webhook.cluster.client import Cluster, ClusterError
from webhook.cluster.restarting import read_workload, scale
from webhook.drill import manifests
from webhook.drill.journal import Journal
from webhook.drill.leases import Leased, Leases
from webhook.drill.lives import Lives
from webhook.drill.observation import Ending
from webhook.drill.plan import DrillPlan
from webhook.drill.starting import running_pods
from webhook.drill.waiting import DrillStage, Waiter
from webhook.kube import kinds

# A connection picks its pod at random, so a round can see the update late.
ROUNDS = 3
# A load balancer that keeps a client with one pod may never try the new one.
_PATIENCE = 60
_QUICK_TICK = 0.02  # the time that we take to react is missing from the lag


class Canary:
    def __init__(self, cluster: Cluster, plan: DrillPlan, leases: Leases) -> None:
        self._cluster, self._plan, self._leases = cluster, plan, leases

    def create(self) -> None:
        self._leases.create(kinds.SERVICE, manifests.canary_service(self._plan))
        self._leases.create(kinds.DEPLOYMENT, manifests.canary_deployment(self._plan))

    def started(self) -> bool:
        """Raises DrillError if it never will."""
        cluster, namespace, workload = self._cluster, self._plan.namespace, self._plan.workload
        running = running_pods(cluster, namespace, workload.name, self._plan.replicas)
        return bool(running) and read_workload(cluster, namespace, workload).settled

    def scale(self, replicas: int) -> None:
        scale(self._cluster, self._plan.namespace, self._plan.workload, replicas)

    def dispose(self, ending: Ending) -> str | None:
        """Keep it, or have it removed with the leases. Returns a note if it was to stay."""
        plan, name = self._plan, self._plan.workload.name
        objects = [Leased(kinds.SERVICE, name), Leased(kinds.DEPLOYMENT, name)]
        # An interrupted drill leaves the canary as it found it: there, or not.
        stays = not plan.creates_canary if ending is Ending.INTERRUPTED else plan.request.keep
        if not stays:
            self._leases.adopt(objects)
            return None
        try:
            self.scale(plan.replicas)
            self._leases.keep(objects)
        except ClusterError as error:
            return f"The canary could not be kept as it was: {error}"
        removal = plan.request.kubectl(f"delete deployment,service {name}")
        return f"The canary stays. {removal} removes it."


class WorstLag:
    """Provokes the canary's worst lag, which a rollout meets only by chance.

    A proxy that limits its updates is slowest for a pod that is deleted just after one. The first
    answer from a new pod shows that an update has just happened, and the last sender to get one is
    on the slowest node.
    """

    def __init__(
        self, scale: Callable[[int], None], lives: Lives, journals: list[Journal], waiter: Waiter
    ) -> None:
        self._scale, self._lives, self._journals, self._waiter = scale, lives, journals, waiter

    def provoke(self, deadline: float) -> bool:
        """Whether it ended in time."""
        if not self._leave_one_pod(deadline):
            return False
        for _ in range(ROUNDS):
            answered = self._add_a_pod(min(deadline, time.monotonic() + _PATIENCE))
            if not self._leave_one_pod(deadline):
                return False
            if not answered:
                break
        return self._waiter.until(
            DrillStage.SCALING,
            lambda: sum(pod.ended is None for pod in self._lives.pods()) == 1,
            deadline,
        )

    def _add_a_pod(self, deadline: float) -> bool:
        """Whether it answered every sender before the deadline."""
        known = self._lives.pods()
        self._scale(2)

        def answered() -> bool:
            new = [pod for pod in self._lives.pods() if pod not in known]
            return all(any(map(journal.has_reached, new)) for journal in self._journals)

        return self._waiter.until(DrillStage.SCALING, answered, deadline, _QUICK_TICK)

    def _leave_one_pod(self, deadline: float) -> bool:
        self._scale(1)
        return self._waiter.until(
            DrillStage.SCALING,
            lambda: sum(pod.deleted is None for pod in self._lives.pods()) == 1,
            deadline,
        )
