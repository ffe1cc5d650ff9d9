"""The autoscalers, which decide how few replicas a workload may have."""

from collections.abc import Iterator

import msgspec

from webhook.kube.objects import Partial, Pointing, Target


class _ScaleTarget(Partial, frozen=True):
    kind: str = "Deployment"
    name: str = ""


class _AutoscalerSpec(Partial, frozen=True):
    scale_target_ref: _ScaleTarget = _ScaleTarget()
    min_replicas: int = 1


class Autoscaler(Pointing, frozen=True):
    """A HorizontalPodAutoscaler."""

    spec: _AutoscalerSpec = _AutoscalerSpec()

    def targets(self) -> Iterator[Target]:
        target = self.spec.scale_target_ref
        yield target.kind, self.metadata.namespace, target.name


class _ScaledObjectSpec(_AutoscalerSpec, frozen=True):
    min_replicas: int = msgspec.field(name="minReplicaCount", default=0)


class ScaledObject(Autoscaler, frozen=True):
    """KEDA's."""

    spec: _ScaledObjectSpec = _ScaledObjectSpec()
