"""Asks the API server what the user may do, as `kubectl auth can-i` does."""

from typing import Any, NamedTuple

from webhook.cluster.client import Cluster
from webhook.kube.kinds import Kind

_REVIEWS = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"


class Right(NamedTuple):
    verb: str
    resource: Kind[Any]
    name: str = ""
    subresource: str = ""

    def __str__(self) -> str:
        return f"{self.verb} {self.resource.plural}/{self.subresource}".removesuffix("/")


def may(cluster: Cluster, namespace: str, right: Right) -> bool:
    attributes = {
        "namespace": namespace,
        "verb": right.verb,
        "group": right.resource.group,
        "resource": right.resource.plural,
        "subresource": right.subresource,
        "name": right.name,
    }
    review = cluster.create(_REVIEWS, {"spec": {"resourceAttributes": attributes}})
    return bool(review["status"]["allowed"])
