"""Finds the webhook in a cluster, whatever its release is called.

The way leads from the registration to its Service, the Deployment behind that, and its config:
an annotation of its pods as the chart writes it, or a ConfigMap mounted where `--config` points.
"""

from dataclasses import dataclass
from itertools import pairwise

import msgspec

from webhook.cluster import reading
from webhook.cluster.client import Cluster, ClusterError
from webhook.cluster.reading import OPTIONAL_TIMEOUT
from webhook.config import ConfigError, parse_config
from webhook.kube import kinds
from webhook.kube.objects import ConfigMap, Named, Partial, Service
from webhook.kube.registration import MutatingConfiguration, ServiceReference
from webhook.kube.volumes import Mounts
from webhook.planner import Config

_CONFIG_ANNOTATION = "config.yaml"


class _Program(Partial, frozen=True):
    name: str = ""
    image: str = ""
    command: tuple[str, ...] = ()
    args: tuple[str, ...] = ()


class _Reference(Partial, frozen=True):
    name: str = ""


class _Programs(Partial, frozen=True):
    containers: tuple[_Program, ...] = ()
    image_pull_secrets: tuple[_Reference, ...] = ()


class _Template(Named, frozen=True):
    spec: msgspec.Raw = msgspec.Raw(b"{}")


class _DeploymentSpec(Partial, frozen=True):
    template: _Template = _Template()


class _DeploymentStatus(Partial, frozen=True):
    ready_replicas: int = 0


class _Deployment(Named, frozen=True):
    spec: _DeploymentSpec = _DeploymentSpec()
    status: _DeploymentStatus = _DeploymentStatus()


@dataclass
class Installation:
    """What could be learnt of one. A part that is None is not known, and `unread` says why."""

    registration: MutatingConfiguration
    namespace: str | None = None  # None for a webhook that is registered by its URL
    ready: bool | None = None
    fault: str | None = None  # why it is not ready
    image: str | None = None
    pull_secrets: tuple[str, ...] = ()
    config: Config | None = None
    config_source: str | None = None  # such as "Deployment lameduck/lameduck"
    unread: str | None = None  # None too if there was nothing more to read

    @property
    def name(self) -> str:
        return self.registration.metadata.name


def registered(cluster: Cluster) -> list[Installation]:
    """With their registrations alone. Raises ClusterError."""
    registrations = reading.each(
        cluster, kinds.MUTATING_WEBHOOK, MutatingConfiguration, timeout=OPTIONAL_TIMEOUT
    )
    return [Installation(registration) for registration in registrations if registration.ours]


def find_installations(cluster: Cluster) -> list[Installation]:
    """Those that are ready come first. Raises ClusterError if registrations can't be listed."""
    found = registered(cluster)
    for installation in found:
        try:
            _follow(cluster, installation)
        except (ClusterError, ConfigError) as error:
            installation.unread = str(error)
    return sorted(found, key=lambda installation: installation.ready is False)


def find_installation(cluster: Cluster) -> Installation | None:
    return next(iter(find_installations(cluster)), None)


def _follow(cluster: Cluster, installation: Installation) -> None:
    clients = [webhook.client_config for webhook in installation.registration.ours]
    service = clients[0].service
    if service is None:
        return
    installation.namespace = service.namespace
    if not all(client.ca_bundle for client in clients):
        installation.ready, installation.fault = False, "its registration has no caBundle"
    deployments = _deployments_behind(cluster, service)
    if not deployments:
        installation.ready = False
        installation.fault = f"nothing runs behind its Service {service.namespace}/{service.name}"
        return
    deployment = max(deployments, key=lambda each: each.status.ready_replicas)
    name = f"Deployment {service.namespace}/{deployment.metadata.name}"
    if not deployment.status.ready_replicas:
        installation.fault = f"its {name} has no ready replica"
    installation.ready = installation.fault is None

    spec = reading.decode(deployment.spec.template.spec, _Programs)
    server = next((c for c in spec.containers if "serve" in (*c.command, *c.args)), None)
    server = server or spec.containers[0]
    installation.image = server.image
    installation.pull_secrets = tuple(secret.name for secret in spec.image_pull_secrets)
    source, text = name, deployment.spec.template.metadata.annotations.get(_CONFIG_ANNOTATION)
    if text is None:
        mounts = reading.decode(deployment.spec.template.spec, Mounts)
        source, text = _mounted_config(cluster, service.namespace, server, mounts)
    try:
        installation.config, installation.config_source = parse_config(text), source
    except ConfigError as error:
        raise ConfigError(f"{source}: {error}") from None


def _deployments_behind(cluster: Cluster, reference: ServiceReference) -> list[_Deployment]:
    namespace = reference.namespace
    service = reading.find(cluster, kinds.SERVICE, reference.name, Service, namespace)
    if service is None:
        return []
    if not service.spec.selector:
        raise ClusterError(f"the Service {namespace}/{reference.name} has no selector to follow")
    deployments = reading.each(
        cluster, kinds.DEPLOYMENT, _Deployment, namespace, timeout=OPTIONAL_TIMEOUT
    )
    return [
        deployment
        for deployment in deployments
        if service.spec.selector.items() <= deployment.spec.template.metadata.labels.items()
    ]


def _mounted_config(
    cluster: Cluster, namespace: str, server: _Program, mounts: Mounts
) -> tuple[str, str]:
    """Where it comes from, and its text."""
    words = [part for word in (*server.command, *server.args) for part in word.split("=", 1)]
    path = next((value for flag, value in pairwise(words) if flag == "--config"), None)
    if path is None:
        return "the defaults", ""
    for file in mounts.files_at(server.name, path):
        found = reading.find(cluster, kinds.CONFIG_MAP, file.config_map, ConfigMap, namespace)
        if found and file.key in found.data:
            return f"ConfigMap {namespace}/{file.config_map}", found.data[file.key]
    raise ConfigError(f"its config file {path} comes from no ConfigMap")
