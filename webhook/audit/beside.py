"""Reads from a cluster what lies beside its pods. What can't be read is a gap."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from http import HTTPStatus
from typing import Any, TypeVar

import msgspec

from webhook.cluster import reading
from webhook.cluster.access import Access, Gap
from webhook.cluster.errors import ClusterError, CredentialsError, StalledError
from webhook.cluster.installation import Installation, find_installations
from webhook.cluster.reading import OPTIONAL_TIMEOUT
from webhook.kube import kinds
from webhook.kube.objects import ConfigMap, Event
from webhook.kube.routes import (
    GATEWAY_GROUP,
    ROUTE_KINDS,
    ControllerClass,
    Gateway,
    GatewayRoute,
    Ingress,
    Routing,
)
from webhook.kube.volumes import may_take_time
from webhook.planner import FindingId
from webhook.wording import some

T = TypeVar("T")

_NO_BALANCERS = "a delay that is too short for a load balancer may be missed"
_GATEWAY_VERSIONS = ("v1", "v1beta1", "v1alpha2")


class _Served(msgspec.Struct):
    name: str


class _Discovery(msgspec.Struct):
    resources: list[_Served] = []


class Beside:
    def __init__(self, access: Access) -> None:
        self._access, self._cluster = access, access.cluster
        self.narrow_gaps: dict[Gap, frozenset[FindingId]] = {}
        self._scripts: dict[tuple[str, str], dict[str, str]] = {}
        self._unread_scripts: dict[str, list[str]] = defaultdict(list)  # by reason
        self._stall: str | None = None

    @contextmanager
    def only_for(self, *ids: FindingId) -> Iterator[None]:
        """The gaps that open meanwhile hide no findings but these."""
        known = len(self._access.gaps)
        yield
        self.narrow_gaps |= dict.fromkeys(self._access.gaps[known:], frozenset(ids))

    def installations(self, config_given: bool) -> list[Installation] | None:
        effect = "it is not known whether a webhook is ready"
        by_defaults = "pods are judged by the default config"
        with self.only_for(FindingId.NO_WEBHOOK, FindingId.NAMESPACE_EXCLUDED):
            found = self._try(
                lambda: find_installations(self._cluster),
                kinds.MUTATING_WEBHOOK.plural,
                effect if config_given else f"{effect}, and {by_defaults}",
            )
            for each in found or ():
                effects = [effect] if each.ready is None else []
                if not config_given:
                    effects.append(by_defaults)
                if each.unread and effects:
                    what = f"the installation {each.name}"
                    self._access.gaps.append(Gap(what, each.unread, ", and ".join(effects)))
        return found

    def routing(self) -> Routing:
        routing = Routing()
        with self.only_for(FindingId.DELAY_SHORT):
            routing.ingresses += self._access.each(kinds.INGRESS, Ingress, _NO_BALANCERS)
            if routing.ingresses:
                routing.ingress_classes += self._everywhere(kinds.INGRESS_CLASS, ControllerClass)
            served = self._try(self._gateway_api, "the Gateway API's kinds", _NO_BALANCERS) or {}
            for kind in ROUTE_KINDS:
                if resource := served.get(f"{kind.lower()}s"):
                    routing.routes += self._access.each(resource, GatewayRoute, _NO_BALANCERS)
            if routing.routes and {"gateways", "gatewayclasses"} <= served.keys():
                routing.gateways += self._everywhere(served["gateways"], Gateway)
                routing.gateway_classes += self._everywhere(
                    served["gatewayclasses"], ControllerClass
                )
        return routing

    def script(self, namespace: str, name: str, key: str) -> str | None:
        if (namespace, name) not in self._scripts:
            self._scripts[namespace, name] = self._read_scripts(namespace, name)
        return self._scripts[namespace, name].get(key)

    def note_unread_scripts(self) -> None:
        effect = "hooks that run a script from there are not timed"
        with self.only_for(FindingId.OVER_BUDGET):
            for reason, names in self._unread_scripts.items():
                self._access.gaps.append(Gap(f"the ConfigMaps {some(names)}", reason, effect))

    def failed_hooks(self) -> list[Event]:
        effect, fields = "hooks that failed lately are not shown", "reason=FailedPreStopHook"
        with self.only_for(FindingId.HOOK_FAILED):
            return list(self._access.each(kinds.EVENT, Event, effect, fields=fields))

    def _read_scripts(self, namespace: str, name: str) -> dict[str, str]:
        if self._stall:  # A hundred ConfigMaps that all stall would take minutes.
            self._unread_scripts[self._stall].append(f"{namespace}/{name}")
            return {}
        try:
            data = reading.get(
                self._cluster,
                kinds.CONFIG_MAP,
                name,
                ConfigMap,
                namespace,
                timeout=OPTIONAL_TIMEOUT,
            ).data
        except ClusterError as error:
            if isinstance(error, StalledError):
                self._stall = str(error)
            if error.status != HTTPStatus.NOT_FOUND:
                # Without its name, so that many that fail alike make one gap.
                reason = str(error).replace(f' "{name}"', "")
                self._unread_scripts[reason].append(f"{namespace}/{name}")
            return {}
        return {key: text for key, text in data.items() if may_take_time(text)}

    def _gateway_api(self) -> dict[str, kinds.Kind[Any]]:
        """What is installed, by plural. Anyone may ask that, so a missing CRD is never a gap."""
        served: dict[str, kinds.Kind[Any]] = {}
        every: list[kinds.Kind[Any]] = [*kinds.ROUTES, kinds.GATEWAY, kinds.GATEWAY_CLASS]
        known = {kind.plural: kind for kind in every}
        for version in _GATEWAY_VERSIONS:
            root = f"/apis/{GATEWAY_GROUP}/{version}"
            try:
                found = reading.decode(
                    self._cluster.request("GET", root, timeout=OPTIONAL_TIMEOUT), _Discovery
                )
            except ClusterError as error:
                if error.status == HTTPStatus.NOT_FOUND:
                    continue
                raise
            for each in found.resources:
                if each.name in known:
                    served.setdefault(each.name, replace(known[each.name], api_version=root[6:]))
        return served

    def _everywhere(self, resource: kinds.Kind[Any], type_: type[T]) -> list[T]:
        listing = reading.each(self._cluster, resource, type_, timeout=OPTIONAL_TIMEOUT)
        return self._try(lambda: list(listing), resource.plural, _NO_BALANCERS) or []

    def _try(self, read: Callable[[], T], what: str, effect: str) -> T | None:
        try:
            return read()
        except CredentialsError:
            raise
        except ClusterError as error:
            self._access.gaps.append(Gap(what, str(error), effect))
            return None
