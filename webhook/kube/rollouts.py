"""What a controller does in a rollout, by the rules of Kubernetes' own controllers."""

import re

from webhook.kube.objects import Controller, ControllerSpec

_AMOUNT = re.compile(r"(\d{1,9})(%?)")
_DEPLOYMENT_DEFAULT = "25%"


def operator_of(controller: Controller) -> str | None:
    """The object that owns this workload, such as "SolrCloud search"."""
    metadata = controller.metadata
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
        unavailable = _pods(rolling.max_unavailable, _DEPLOYMENT_DEFAULT, replicas, up=False)
        if not unavailable and not _pods(rolling.max_surge, _DEPLOYMENT_DEFAULT, replicas, up=True):
            unavailable = 1
        return unavailable >= replicas
    rolling = spec.update_strategy.rolling_update
    if kind == "StatefulSet" and replicas:
        at_once = max(1, _pods(rolling.max_unavailable, 1, replicas, up=False))
        return at_once >= replicas and not rolling.partition
    if kind == "DaemonSet" and spec.update_strategy.type == "RollingUpdate":
        if nodes is None:
            return rolling.max_unavailable == "100%"
        return _pods(rolling.max_unavailable, 1, nodes, up=True) >= nodes
    return False


def _pods(amount: int | str | None, default: int | str, total: int, up: bool) -> int:
    """A number, or a percentage of the total that is rounded up or down."""
    match = _AMOUNT.fullmatch(str(default if amount is None else amount))
    if match is None:
        return 0
    if not match[2]:
        return int(match[1])
    whole, rest = divmod(int(match[1]) * total, 100)
    return whole + 1 if up and rest else whole
