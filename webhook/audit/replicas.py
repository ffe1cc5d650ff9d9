"""How many pods a workload has when it has the fewest, and whether a rollout keeps one."""

from msgspec.structs import replace

from webhook.audit.workload import Workload
from webhook.audit.world import World
from webhook.kube import kinds
from webhook.kube.rollouts import leaves_none_ready
from webhook.kube.scaling import Autoscaler


def autoscaler_of(workload: Workload, world: World) -> Autoscaler | None:
    kind, controller = kinds.REPLICATED.get(workload.id.kind), workload.controller
    if not (kind and controller and controller.spec.replicas) or kind is kinds.DAEMON_SET:
        return None  # An autoscaler leaves a workload alone that was scaled to 0.
    for scaler_kind in (kinds.AUTOSCALER, kinds.SCALED_OBJECT):
        if found := world.pointing_at(scaler_kind, kind, controller):
            return found[0]
    return None


def least_replicas(workload: Workload, world: World) -> int:
    """Before a node's drain, it is the number of replicas now that counts."""
    if not world.draining and (scaler := autoscaler_of(workload, world)):
        return max(1, scaler.spec.min_replicas)
    if workload.controller and workload.id.kind != kinds.DAEMON_SET.name:
        return workload.controller.spec.replicas
    return len(workload.all_pods) or 1


def rollout_has_gap(workload: Workload, world: World) -> bool:
    if workload.controller is None:
        return False
    spec = replace(workload.controller.spec, replicas=least_replicas(workload, world))
    return leaves_none_ready(workload.id.kind, spec)


def is_lone_store(workload: Workload, world: World) -> bool:
    """A second pod would not have its data, so no overlap of the two is a cure."""
    services = [way.service for way in workload.entrances if way.to_a_store]
    if not (services and workload.is_drained and least_replicas(workload, world) == 1):
        return False
    behind = (each for service in services for each in world.selected_by(kinds.SERVICE, service))
    return all(each.id == workload.id for each in behind)
