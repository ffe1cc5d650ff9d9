"""The steps that only a drill of the canary takes."""

import time
from collections.abc import Callable

from webhook.cluster.client import Cluster, ClusterError
from webhook.cluster.restarting import read_workload, scale
from webhook.drill import manifests
from webhook.drill.journal import Journal
from webhook.drill.leases import Leased, Leases
from webhook.drill.lives import PodLife
from webhook.drill.plan import DrillPlan
from webhook.drill.waiting import Stage, Waiter
from webhook.kube import kinds

# A connection picks its pod at random, so a round can see the update late.
ROUNDS = 3
# A load balancer that keeps a client with one pod may never try the new one.
_PATIENCE = 60
_QUICK_TICK = 0.02  # the time that we take to react is missing from the lag


class Canary:
    def __init__(self, cluster: Cluster, plan: DrillPlan, leases: Leases, waiter: Waiter) -> None:
        self._cluster, self._plan, self._leases, self._waiter = cluster, plan, leases, waiter

    def start(self) -> None:
        plan, name = self._plan, self._plan.workload.name
        if plan.creates_canary:
            self._leases.create(kinds.SERVICE, manifests.canary_service(name))
            self._leases.create(kinds.DEPLOYMENT, manifests.canary_deployment(plan))
        self._waiter.for_own_pods(
            Stage.CANARY,
            lambda: (
                self._leases.running_pods(name, plan.replicas)
                and read_workload(self._cluster, plan.namespace, plan.workload).settled
            ),
        )

    def provoke_worst_lag(
        self, pods: Callable[[], list[PodLife]], journals: list[Journal], deadline: float
    ) -> bool:
        """A rollout meets the worst lag only by chance. Returns whether this ended in time.

        A proxy that limits its updates is slowest for a pod that is deleted just after one. The
        first answer from a new pod shows that an update has just happened, and the last sender to
        get one is on the slowest node.
        """
        until = self._waiter.until

        def leave_one_pod() -> bool:
            self._scale(1)
            return until(Stage.SCALING, lambda: sum(not p.deleted for p in pods()) == 1, deadline)

        def add_a_pod() -> bool:
            known = set(pods())
            self._scale(2)
            return until(
                Stage.SCALING,
                lambda: all(set(journal.reached) - known for journal in journals),
                min(deadline, time.monotonic() + _PATIENCE),
                every=_QUICK_TICK,
            )

        for _ in range(ROUNDS):
            if not leave_one_pod():
                return False
            if not add_a_pod():
                break
        return leave_one_pod() and time.monotonic() < deadline

    def dispose(self, interrupted: bool) -> str | None:
        """Keep it, or have it removed with the leases. Returns a note if it was to stay."""
        plan, name = self._plan, self._plan.workload.name
        objects = [Leased(kinds.SERVICE, name), Leased(kinds.DEPLOYMENT, name)]
        # An interrupted drill leaves the canary as it found it: there, or not.
        stays = not plan.creates_canary if interrupted else plan.request.keep
        if not stays:
            self._leases.adopt(objects)
            return None
        try:
            self._scale(plan.replicas)
            self._leases.keep(objects)
        except ClusterError as error:
            return f"The canary could not be kept as it was: {error}"
        removal = plan.request.command(f"delete deployment,service {name}", "kubectl")
        return f"The canary stays. {removal} removes it."

    def _scale(self, replicas: int) -> None:
        scale(self._cluster, self._plan.namespace, self._plan.workload, replicas)
