"""What scales a workload."""

from collections.abc import Iterator

from webhook.kube.objects import Partial, Pointing, Target


class _ScaleTarget(Partial, frozen=True):
    kind: str = "Deployment"
    name: str = ""


class _AutoscalerSpec(Partial, frozen=True):
    scale_target_ref: _ScaleTarget = _ScaleTarget()
    min_replicas: int = 1


class Autoscaler(Pointing, frozen=True):
    spec: _AutoscalerSpec = _AutoscalerSpec()

    def targets(self) -> Iterator[Target]:
        target = self.spec.scale_target_ref
        yield target.kind, self.metadata.namespace, target.name
