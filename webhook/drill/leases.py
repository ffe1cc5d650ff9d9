"""What a drill creates in the cluster, which lasts only as long as the drill.

Each has a label that says when it expires, which the running drill moves on every few seconds. A
later drill removes what has expired. A Job's deadline moves with its label, so the cluster itself
ends the load of a drill that was killed.
"""

import math
import threading
import time
from contextlib import suppress
from http import HTTPStatus
from typing import Any, NamedTuple, Self

from webhook.cluster import reading
from webhook.cluster.client import Cluster, ClusterError
from webhook.cluster.restarting import MERGE_PATCH
from webhook.drill.manifests import DRILL_LABEL, Json
from webhook.drill.plan import DrillError
from webhook.kube import kinds
from webhook.kube.objects import Event, Named

EXPIRES_LABEL = f"{DRILL_LABEL}-expires"
LEASE, _RENEWAL = 15, 3
_REMOVAL = 30  # seconds to wait for objects and their pods to go
_HOPELESS = {"CreateContainerConfigError", "InvalidImageName"}
_HOPELESS |= {"ErrImageNeverPull", "ErrImagePull", "ImagePullBackOff"}


class Leased(NamedTuple):
    resource: kinds.Kind[Any]
    name: str

    def __str__(self) -> str:
        return f"{self.resource.plural.removesuffix('s')}/{self.name}"


def find_leftovers(cluster: Cluster, namespace: str) -> list[Leased]:
    """What has expired, among the kinds that the user may list."""
    found = []
    for resource in (kinds.JOB, kinds.DEPLOYMENT, kinds.SERVICE):
        with suppress(ClusterError):
            labels = f"{DRILL_LABEL},{EXPIRES_LABEL}<{int(time.time())}"
            objects = reading.each(cluster, resource, Named, namespace, labels=labels)
            found += [Leased(resource, each.metadata.name) for each in objects]
    return found


class Leases:
    """Leaving the `with` removes what is held. `unremoved` then names what may still be there."""

    def __init__(self, cluster: Cluster, namespace: str) -> None:
        self._cluster, self._namespace = cluster, namespace
        self._held: dict[Leased, float] = {}  # each with the time of its creation
        self._closed = threading.Event()
        self._renewer = threading.Thread(target=self._renew, daemon=True)

    @property
    def unremoved(self) -> list[str]:
        return [str(leased) for leased in self._held]

    def __enter__(self) -> Self:
        self._renewer.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self.remove(list(reversed(self._held)))

    def create(self, resource: kinds.Kind[Any], manifest: Json) -> Json:
        leased = Leased(resource, manifest["metadata"]["name"])
        manifest["metadata"]["labels"] |= _expiry()
        self._held[leased] = time.monotonic()  # It may come to exist although no answer does.
        try:
            created: Json = self._cluster.create(resource.path(self._namespace), manifest)
        except ClusterError as error:
            if error.status and error.status < HTTPStatus.INTERNAL_SERVER_ERROR:
                del self._held[leased]
            raise
        return created

    def running_pods(self, name: str, wanted: int) -> dict[str, str]:
        """Those of a Job or a Deployment, each with its node. Raises if one can never run."""
        query = {"labelSelector": f"{DRILL_LABEL}={name}"}
        pods = self._cluster.get(kinds.POD.path(self._namespace), query)["items"]
        pods = [pod for pod in pods if "deletionTimestamp" not in pod["metadata"]]
        for pod in pods:
            for container in pod["status"].get("containerStatuses", ()):
                _check_start(pod["metadata"]["name"], container)
        if len(pods) < wanted and (refusal := self._refusal(name)):
            raise DrillError(f"the cluster refused a pod of the drill: {refusal}")
        running = (pod for pod in pods if pod["status"].get("phase") == "Running")
        return {pod["metadata"]["name"]: pod["spec"]["nodeName"] for pod in running}

    def keep(self, kept: list[Leased]) -> None:
        """Let these stay for good, and renew nothing more."""
        self._closed.set()
        self._renewer.join()
        for leased in kept:
            self._patch(leased, {"metadata": {"labels": {EXPIRES_LABEL: None}}})
            self._held.pop(leased, None)

    def adopt(self, objects: list[Leased]) -> None:
        """Remove these too at the end."""
        self._held = dict.fromkeys(objects, time.monotonic()) | self._held

    def remove(self, objects: list[Leased]) -> None:
        """Each stays held until it is known to be gone, whatever cuts this short."""
        going = []
        for leased in objects:
            try:
                # In the foreground, an object goes only after its pods.
                self._cluster.delete(self._path(leased), {"propagationPolicy": "Foreground"})
                going.append(leased)
            except ClusterError as error:
                if error.status == HTTPStatus.NOT_FOUND:
                    self._held.pop(leased, None)
        deadline = time.monotonic() + _REMOVAL
        while going and time.monotonic() < deadline:
            if self._exists(going[-1]):
                time.sleep(0.25)
            else:
                self._held.pop(going.pop(), None)

    def _renew(self) -> None:
        while not self._closed.wait(_RENEWAL):
            for leased, created in list(self._held.items()):
                patch: Json = {"metadata": {"labels": _expiry()}}
                if leased.resource == kinds.JOB:
                    age = math.ceil(time.monotonic() - created)
                    patch["spec"] = {"activeDeadlineSeconds": age + LEASE}
                with suppress(ClusterError):  # There are several more turns before it expires.
                    self._patch(leased, patch)

    def _refusal(self, name: str) -> str | None:
        """Why a controller could not create a pod, as when a quota is used up."""
        with suppress(ClusterError):
            status = self._cluster.get(kinds.DEPLOYMENT.path(self._namespace, name))["status"]
            failures = (c for c in status.get("conditions", ()) if c["type"] == "ReplicaFailure")
            return next((condition["message"] for condition in failures), None)
        with suppress(ClusterError):
            fields = f"involvedObject.name={name},reason=FailedCreate"
            events = reading.each(self._cluster, kinds.EVENT, Event, self._namespace, fields=fields)
            return next((event.message for event in events), None)
        return None

    def _exists(self, leased: Leased) -> bool:
        try:
            self._cluster.request("GET", self._path(leased))
        except ClusterError as error:
            return error.status != HTTPStatus.NOT_FOUND
        return True

    def _patch(self, leased: Leased, patch: Json) -> None:
        self._cluster.patch(self._path(leased), patch, MERGE_PATCH)

    def _path(self, leased: Leased) -> str:
        return leased.resource.path(self._namespace, leased.name)


def _expiry() -> dict[str, str]:
    return {EXPIRES_LABEL: str(int(time.time()) + LEASE)}


def _check_start(pod: str, container: Json) -> None:
    waiting = container["state"].get("waiting", {})
    if waiting.get("reason") in _HOPELESS:
        raise DrillError(
            f"the pod {pod} cannot start: {waiting.get('message', waiting['reason'])}. "
            "--image and --image-pull-secret choose lameduck's image"
        )
    if ended := container["state"].get("terminated") or container["lastState"].get("terminated"):
        last_words = ended.get("message", "").strip().rpartition("\n")[2] or ended.get("reason", "")
        raise DrillError(
            f"the pod {pod} ended: {last_words.rstrip('.')}. "
            f"Is {container['image']} lameduck's image, of this version?"
        )
