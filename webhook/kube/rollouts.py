"""What a controller does in a rollout, by the rules of Kubernetes' own controllers."""

import re

from webhook.kube.objects import ControllerSpec, Named

_AMOUNT = re.compile(r"(\d{1,9})(%?)")
_DEPLOYMENT_DEFAULT = "25%"


def operator_of(owned: Named) -> str | None:
    """The object that owns this one, such as "SolrCloud search"."""
    metadata = owned.metadata
    if owner := max(metadata.owner_references, key=lambda owner: owner.controller, default=None):
        return f"{owner.kind} {owner.name}"
    # An owner reference can't cross namespaces, so some operators leave only this label.
    manager = metadata.labels.get("app.kubernetes.io/managed-by", "")
    return manager if "operator" in manager.lower() else None


def leaves_none_ready(kind: str, spec: ControllerSpec, nodes: int | None = None) -> bool:
    """Whether a rollout may stop every pod before a new one is ready.

    `nodes` is the number of a DaemonSet's pods, where that is known.
    """
    replicas = spec.replicas
    if kind == "Deployment" and replicas:
        if spec.strategy.type == "Recreate":
            return True
        rolling = spec.strategy.rolling_update
        unavailable = pods_of(
            rolling.max_unavailable, replicas, up=False, default=_DEPLOYMENT_DEFAULT
        )
        surge = pods_of(rolling.max_surge, replicas, up=True, default=_DEPLOYMENT_DEFAULT)
        if not (unavailable or surge):
            unavailable = 1
        return unavailable >= replicas
    rolling = spec.update_strategy.rolling_update
    if kind == "StatefulSet" and replicas:
        at_once = max(1, pods_of(rolling.max_unavailable, replicas, up=False))
        return at_once >= replicas and not rolling.partition
    if kind == "DaemonSet" and spec.update_strategy.type == "RollingUpdate":
        if nodes is None:
            return rolling.max_unavailable == "100%"
        return pods_of(rolling.max_unavailable, nodes, up=True) >= nodes
    return False


def pods_of(amount: int | str | None, total: int, up: bool, default: int | str = 1) -> int:
    """A number, or a percentage of the total that is rounded up or down."""
    match = _AMOUNT.fullmatch(str(default if amount is None else amount))
    if match is None:
        return 0
    if not match[2]:
        return int(match[1])
    whole, rest = divmod(int(match[1]) * total, 100)
    return whole + 1 if up and rest else whole
