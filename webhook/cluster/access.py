"""Reads as much as the user's rights allow, and records the rest as gaps."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from http import HTTPStatus
from typing import Any, NamedTuple, TypeVar, cast

from webhook.cluster import reading
from webhook.cluster.client import TIMEOUT, Cluster
from webhook.cluster.errors import ClusterError, CredentialsError, StalledError
from webhook.kube import kinds
from webhook.kube.objects import Named, Partial
from webhook.wording import some

T = TypeVar("T")

# The report is partial by then, and a dozen lists that all stall should not take minutes.
_TIMEOUT_AFTER_A_STALL = 2.0


class Gap(NamedTuple):
    """Something that could not be read, and what the report lacks for it."""

    what: str
    reason: str
    effect: str


class _Served(Partial, frozen=True):
    name: str


class _Discovery(Partial, frozen=True):
    resources: tuple[_Served, ...] = ()


class Access:
    """To one namespace, or with None to all. Raises ClusterError if there is no cluster to ask."""

    def __init__(self, cluster: Cluster, namespace: str | None) -> None:
        self.cluster = cluster
        self.gaps: list[Gap] = []
        self._namespace = namespace
        self._optional_timeout = reading.OPTIONAL_TIMEOUT
        self._served: dict[str, set[str]] = {}  # the plurals under each API root
        self.namespaces = {each.metadata.name: each for each in self._read_namespaces()}

    def objects(self, kind: kinds.Kind[T]) -> Iterable[T]:
        """Those of this kind that bear on the namespaces in reach."""
        if kind is kinds.NAMESPACE:
            return cast(Iterable[T], self.namespaces.values())
        served = self.attempt(lambda: self._as_served(kind), kind.plural, kind.without)
        if served is None:
            return ()
        if kind.namespaced and not kind.shared:
            return self.each(served, kind.type, kind.without)
        listing = reading.each(self.cluster, served, kind.type, timeout=self._optional_timeout)
        return self.attempt(lambda: list(listing), kind.plural, kind.without) or ()

    def attempt(self, read: Callable[[], T], what: str, effect: str) -> T | None:
        try:
            return read()
        except ClusterError as error:
            self._do_without(what, error, effect)
            return None

    def each(
        self,
        resource: kinds.Kind[Any],
        type_: type[T],
        effect: str,
        *,
        labels: str | None = None,
        fields: str | None = None,
        required: bool = False,
    ) -> Iterator[T]:
        """The objects in reach, each once. What could not be read is a gap with that `effect`.

        If they are `required`, only a namespace that the user may not read can be a gap, and any
        other failure raises ClusterError.
        """
        refusals: dict[str | None, ClusterError] = {}
        scopes = [self._namespace]
        for scope in scopes:
            timeout = TIMEOUT if required else self._optional_timeout
            listing = reading.each(
                self.cluster, resource, type_, scope, labels=labels, fields=fields, timeout=timeout
            )
            try:
                yield from listing
            except ClusterError as error:
                if error.status == HTTPStatus.FORBIDDEN and not listing.began:
                    refusals[scope] = error
                    if scope is None:
                        # Roles in single namespaces may still allow what no ClusterRole does.
                        scopes += self.namespaces or [self.cluster.namespace]
                elif not required:
                    self._do_without(resource.plural, error, effect)
                    return
                elif listing.began:
                    message = f"the list of {resource.plural} could not be finished: {error}"
                    raise ClusterError(message, error.status) from error
                else:
                    raise
        if required and len(refusals) == len(scopes):
            raise refusals[self._namespace]
        if refusals:
            self._note_refusals(resource.plural, scopes, refusals, effect)

    def _as_served(self, kind: kinds.Kind[T]) -> kinds.Kind[T] | None:
        """Anyone may ask what is installed, so a CRD that is missing is never a gap."""
        if not kind.custom:
            return kind
        for version in (kind.api_version, *(f"{kind.group}/{v}" for v in kind.older)):
            candidate = replace(kind, api_version=version)
            if candidate.root not in self._served:
                self._served[candidate.root] = self._discover(candidate.root)
            if kind.plural in self._served[candidate.root]:
                return candidate
        return None

    def _discover(self, root: str) -> set[str]:
        try:
            answer = self.cluster.request("GET", root, timeout=self._optional_timeout)
        except ClusterError as error:
            if error.status == HTTPStatus.NOT_FOUND:
                return set()
            raise
        return {each.name for each in reading.decode(answer, _Discovery).resources}

    def _note_refusals(
        self,
        plural: str,
        scopes: list[str | None],
        refusals: dict[str | None, ClusterError],
        effect: str,
    ) -> None:
        reason = str(refusals[self._namespace])
        refused = [scope for scope in refusals if scope]
        if len(refusals) == len(scopes):
            self.gaps.append(Gap(plural, reason, effect))
        elif not self.namespaces:
            self.gaps.append(Gap(f"{plural} outside {scopes[1]}", reason, effect))
        elif refused:
            self.gaps.append(Gap(f"{plural} in {some(refused)}", str(refusals[refused[0]]), effect))

    def _do_without(self, what: str, error: ClusterError, effect: str) -> None:
        wrong_call = error.status in (HTTPStatus.BAD_REQUEST, HTTPStatus.UNAUTHORIZED)
        if wrong_call or isinstance(error, CredentialsError):
            raise error
        if isinstance(error, StalledError):
            self._optional_timeout = min(self._optional_timeout, _TIMEOUT_AFTER_A_STALL)
        self.gaps.append(Gap(what, str(error), effect))

    def _read_namespaces(self) -> list[Named]:
        cluster, name, timeout = self.cluster, self._namespace, self._optional_timeout
        try:
            if name:
                found = [reading.get(cluster, kinds.NAMESPACE, name, Named, timeout=timeout)]
            else:
                found = list(reading.each(cluster, kinds.NAMESPACE, Named, timeout=timeout))
        except ClusterError as error:
            # This is the first call, so it is the one that finds a wrong address.
            no_cluster = error.status is None and not isinstance(error, StalledError)
            if no_cluster or error.status == HTTPStatus.NOT_FOUND:
                raise
            effect = "pods that opted in only by their namespace's label may be missed"
            self._do_without("namespaces", error, effect)
            return []
        return found
