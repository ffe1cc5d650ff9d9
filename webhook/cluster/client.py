"""A connection to the API server: raw JSON, a deadline on every call, retries, one error type.

The `kubernetes` client supplies the connection pools and a pod's own settings. Its models are not
used: they drop fields they don't know, and are some twenty times slower than decoding the JSON.
"""

import contextlib
import math
import os
import random
import time
from collections.abc import Iterator, Mapping
from http import HTTPStatus
from pathlib import Path
from typing import Any, Self

import msgspec
import urllib3
from kubernetes.client import Configuration
from kubernetes.config import ConfigException, incluster_config
from urllib3 import BaseHTTPResponse

from webhook.cluster.credentials import Credential, CredentialCache
from webhook.cluster.errors import ClusterError, StalledError, root_cause
from webhook.cluster.kubeconfig import (
    ClusterEntry,
    Context,
    KubeconfigError,
    UserEntry,
    read_context,
)
from webhook.cluster.transport import NetworkError, Request, Transport, UnsentError

__all__ = ["Cluster", "ClusterError", "Stream"]

TIMEOUT = 45.0  # for a whole call, with its retries
JSON = "application/json"

Query = Mapping[str, str | int]

_AS_US = {"fieldManager": "lameduck"}
_CHUNK = 64 * 1024
_MOST_WAITS = 10  # as client-go, for a server that says when to come back
_LONGEST_WAIT = 10.0
_FIRST_PAUSE = 0.25
_SHORTEST_ATTEMPT = 0.2
_PASSING = (500, 502, 503, 504)


class Stream:
    """The lines of an answer, without their ends. Use it in a `with`, which frees the connection.

    The lines end when the server ends its answer or `stop` is called. A connection that breaks or
    stays silent for too long raises ClusterError, and its unfinished line is never given out.
    """

    def __init__(self, answer: BaseHTTPResponse) -> None:
        self._answer = answer
        self._stopped = False

    def __iter__(self) -> Iterator[bytes]:
        unfinished = b""
        try:
            while not self._stopped and (chunk := self._answer.read1(_CHUNK)):
                *lines, unfinished = (unfinished + chunk).split(b"\n")
                yield from lines
        except (urllib3.exceptions.HTTPError, OSError) as error:
            if not self._stopped:
                cause = root_cause(error)
                raise ClusterError(f"the cluster's answer broke off: {cause}") from error
        if unfinished and not self._stopped:
            yield unfinished

    def stop(self) -> None:
        """End the lines. Any thread or signal handler may call it, at any time."""
        self._stopped = True
        with contextlib.suppress(ValueError, RuntimeError, OSError):  # It had ended already.
            self._answer.shutdown()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._answer.close()
        self._answer.release_conn()


class Cluster:
    """Calls to one API server. Threads may share it; `namespace` is the caller's default one."""

    def __init__(self, context: Context, *, retries: int = 3) -> None:
        self._transport = Transport(context)
        self._credentials = CredentialCache(context)
        self._retries = retries
        self.server = self._transport.server
        self.namespace = context.namespace

    @classmethod
    def in_cluster(cls, *, retries: int = 3) -> Self:
        """Connect as the pod's service account."""
        settings, token = Configuration(), Path(incluster_config.SERVICE_TOKEN_FILENAME)
        try:
            incluster_config.load_incluster_config(settings)
            cluster = ClusterEntry(server=settings.host, certificate_authority=settings.ssl_ca_cert)
            namespace = token.with_name("namespace").read_text().strip()
            context = Context(cluster, UserEntry(token_file=str(token)), namespace)
            return cls(context, retries=retries)
        except (ConfigException, KubeconfigError, OSError) as error:
            raise ClusterError(f"cannot use the pod's service account: {error}") from error

    @classmethod
    def connect(
        cls, kubeconfig: Path | None = None, context: str | None = None, *, retries: int = 3
    ) -> Self:
        """Connect as kubectl would: that file, $KUBECONFIG, ~/.kube/config, or from in a pod."""
        wanted = str(kubeconfig or os.environ.get("KUBECONFIG") or "~/.kube/config")
        names = (os.path.expanduser(part) for part in wanted.split(os.pathsep))  # noqa: PTH111
        files = [Path(name) for name in names if os.path.exists(name)]  # noqa: PTH110 (never raises)
        if not files:
            if not kubeconfig and not context and "KUBERNETES_SERVICE_HOST" in os.environ:
                return cls.in_cluster(retries=retries)
            raise ClusterError(f"no kubeconfig at {wanted}")
        try:
            return cls(read_context(files, context), retries=retries)
        except KubeconfigError as error:
            raise ClusterError(f"cannot use the kubeconfig {wanted}: {error}") from None

    def get(self, path: str, query: Query | None = None) -> Any:
        """The decoded object at `path`."""
        return self._decode(self.request("GET", path, query=query))

    def create(self, path: str, body: object) -> Any:
        """Add an object to the collection at `path`, and return it as it was stored."""
        return self._decode(self.request("POST", path, query=_AS_US, body=body))

    def delete(self, path: str, options: Mapping[str, object] | None = None) -> None:
        """Delete the object at `path`. `options` are Kubernetes' DeleteOptions."""
        self.request("DELETE", path, body=options)

    def patch(self, path: str, body: object, content_type: str) -> Any:
        """Change the object at `path`, and return it as it was stored."""
        return self._decode(
            self.request("PATCH", path, query=_AS_US, body=body, content_type=content_type)
        )

    def request(
        self,
        method: str,
        path: str,
        *,
        query: Query | None = None,
        body: object = None,
        content_type: str = JSON,
        timeout: float = TIMEOUT,
        once: bool = False,
    ) -> bytes:
        """The body of a successful answer, undecoded. `timeout` covers all attempts.

        With `once`, a refusal is final, also one that asks for another try.
        """
        headers, data = {"Accept": JSON}, None
        if body is not None:
            headers["Content-Type"], data = content_type, msgspec.json.encode(body)
        return self._call(Request(method, path, query, headers, data), timeout, once).data

    def stream(self, path: str, query: Query | None = None, *, silence: float) -> Stream:
        """GET an answer that goes on. It fails when no byte comes for `silence` seconds."""
        request = Request("GET", path, query, {"Accept": f"{JSON}, */*"}, stream_silence=silence)
        return Stream(self._call(request, min(silence, TIMEOUT), once=False))

    def close(self) -> None:
        self._transport.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _call(self, request: Request, timeout: float, once: bool) -> BaseHTTPResponse:
        credential = self._credentials.current()  # A login has a deadline of its own.
        try:
            return self._repeat(request, credential, timeout, once)
        except ClusterError as error:
            if error.status != HTTPStatus.UNAUTHORIZED or not self._credentials.renew(credential):
                raise
        return self._repeat(request, self._credentials.current(), timeout, once)

    def _repeat(
        self, request: Request, credential: Credential, timeout: float, once: bool
    ) -> BaseHTTPResponse:
        """A write is repeated only if the server cannot have acted on it."""
        deadline, reads, waits = time.monotonic() + timeout, request.method == "GET", 0
        back_offs = (_FIRST_PAUSE * 2**n * random.uniform(1, 1.4) for n in range(self._retries))
        error: ClusterError
        while True:
            pause, seconds = math.inf, max(deadline - time.monotonic(), 0.01)
            try:
                answer = self._transport.exchange(request, credential, seconds)
            except (NetworkError, StalledError) as failure:
                error = failure
                if reads or isinstance(failure, UnsentError):
                    pause = next(back_offs, math.inf)
            else:
                if 200 <= answer.status < 300:
                    return answer
                error = _refusal(request, answer, credential)
                asked = answer.headers.get("Retry-After", "")
                passing = reads and answer.status in _PASSING
                if once or waits == _MOST_WAITS:
                    raise error
                if answer.status == HTTPStatus.TOO_MANY_REQUESTS or (passing and asked.isdecimal()):
                    waits += 1
                    pause = min(float(asked), _LONGEST_WAIT) if asked.isdecimal() else 1.0
                elif passing:
                    pause = next(back_offs, math.inf)
            if time.monotonic() + pause + _SHORTEST_ATTEMPT > deadline:
                raise error
            time.sleep(pause)

    def _decode(self, data: bytes) -> Any:
        try:
            return msgspec.json.decode(data)
        except (msgspec.DecodeError, UnicodeError) as error:
            raise ClusterError(f"{self.server} did not answer with JSON: {error}") from error


def _refusal(request: Request, answer: BaseHTTPResponse, credential: Credential) -> ClusterError:
    """With the message of the API server's Status, if it sent one."""
    message = f"{request.method} {request.path}: {answer.status} {answer.reason}"
    with contextlib.suppress(msgspec.DecodeError, UnicodeError):
        message = str(msgspec.json.decode(answer.data, type=dict).get("message") or message)
    return ClusterError(credential.hide_in(message), answer.status, answer.data)
