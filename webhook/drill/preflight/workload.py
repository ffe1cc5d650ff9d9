"""Which workloads a drill may restart."""

from webhook.cluster.restarting import RollingWorkload
from webhook.drill.errors import DrillError
from webhook.kube.owners import WorkloadRef
from webhook.kube.rollouts import leaves_none_ready, operator_of

INSTEAD = "`--no-restart --for DURATION` measures a rollout that you start"


def check_restartable(reference: WorkloadRef, workload: RollingWorkload) -> None:
    if reason := _not_ours_to_restart(workload):
        raise DrillError(f"{reference} was not restarted, because {reason}. {INSTEAD}")
    if workload.rolling:
        raise DrillError(f"{reference} is in the middle of a rollout. Try again when that is over")
    if not workload.settled:
        raise DrillError(
            f"{reference} was not restarted, because only {workload.available} of its "
            f"{workload.replicas} pods are available"
        )


def outage_warning(workload: RollingWorkload) -> str | None:
    if leaves_none_ready(workload.kind, workload.spec, workload.replicas):
        return "Its rollout stops every pod at once, so it will be down until a new one is ready."
    return None


def _not_ours_to_restart(workload: RollingWorkload) -> str | None:
    # An operator may have to move data or leadership off a pod before that pod can go.
    if owner := operator_of(workload):
        return f"the operator of {owner} owns it"
    if workload.spec.update_strategy.type == "OnDelete":
        return "its update strategy is OnDelete"
    if workload.spec.update_strategy.rolling_update.partition:
        return "its rollouts are partitioned"
    if workload.spec.paused:
        return "it is paused"
    if workload.metadata.deletion_timestamp:
        return "it is being deleted"
    return None
