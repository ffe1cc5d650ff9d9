"""PodDisruptionBudgets, with the arithmetic of Kubernetes' disruption controller."""

from webhook.kube.labels import LabelSelector
from webhook.kube.objects import Partial, Selecting
from webhook.kube.rollouts import pods_of


class _BudgetSpec(Partial, frozen=True):
    selector: LabelSelector | None = None  # None takes no pod, and an empty one takes all
    min_available: int | str | None = None
    max_unavailable: int | str | None = None
    unhealthy_pod_eviction_policy: str = "IfHealthyBudget"


class _BudgetStatus(Partial, frozen=True):
    observed_generation: int = 0  # 0 until the controller has counted
    disruptions_allowed: int = 0
    current_healthy: int = 0
    desired_healthy: int = 0


class Budget(Selecting, frozen=True):
    spec: _BudgetSpec = _BudgetSpec()
    status: _BudgetStatus = _BudgetStatus()

    def selector(self) -> LabelSelector | None:
        return self.spec.selector

    def allows(self, pods: int) -> int:
        """How many of so many ready pods may be evicted at once. Percentages round up."""
        if self.spec.max_unavailable is not None:
            return min(pods, pods_of(self.spec.max_unavailable, pods, up=True))
        if self.spec.min_available is not None:
            return max(0, pods - pods_of(self.spec.min_available, pods, up=True))
        return 0  # With neither, the controller expects no pods and so allows nothing.

    @property
    def needs_scale(self) -> bool:
        """Whether it counts the replicas that controllers ask for, and not the pods themselves."""
        return not isinstance(self.spec.min_available, int)

    @property
    def holds_unready_pods(self) -> bool:
        """Whether it now refuses to evict even a running pod that is not ready."""
        short = self.status.current_healthy < self.status.desired_healthy
        return short and self.spec.unhealthy_pod_eviction_policy != "AlwaysAllow"

    @property
    def limit(self) -> str:
        """As its manifest has it."""
        if self.spec.max_unavailable is not None:
            return f"maxUnavailable: {self.spec.max_unavailable}"
        if self.spec.min_available is not None:
            return f"minAvailable: {self.spec.min_available}"
        return "no limit set"
