"""A connection to the API server: raw JSON, a deadline on every call, retries, one error type.

The `kubernetes` client supplies the connection pools and a pod's own settings. Its models are not
used: they drop fields they don't know, and are some twenty times slower than decoding the JSON.
"""

import contextlib
import os
import random
import time
from collections.abc import Iterator, Mapping
from http import HTTPStatus
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlencode

import msgspec
import urllib3
from kubernetes.client import Configuration
from kubernetes.config import ConfigException, incluster_config

from webhook import __version__
from webhook.cluster.credentials import Credential, CredentialCache, impersonation
from webhook.cluster.errors import ClusterError, StalledError, root_cause
from webhook.cluster.kubeconfig import (
    ClusterEntry,
    Context,
    KubeconfigError,
    UserEntry,
    read_context,
)
from webhook.cluster.transport import NetworkError, Outgoing, Received, Transport

__all__ = ["Cluster", "ClusterError", "Stream"]

TIMEOUT = 45.0  # for a whole call, with its retries
SILENCE = 30.0  # after which an attempt is given up for another
JSON = "application/json"

Query = Mapping[str, str | int]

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

    def __init__(self, answer: urllib3.BaseHTTPResponse) -> None:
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
                raise ClusterError(
                    f"the cluster's answer broke off: {root_cause(error)}"
                ) from error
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
        self._transport = Transport(context.cluster)
        self._credentials = CredentialCache(context)
        self._retries = retries
        self._compressed = not context.cluster.disable_compression
        self._headers = [("User-Agent", f"lameduck/{__version__}"), *impersonation(context.user)]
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
        query = {"fieldManager": "lameduck"}
        return self._decode(self.request("POST", path, query=query, body=body))

    def delete(self, path: str, options: Mapping[str, object] | None = None) -> None:
        """Delete the object at `path`. `options` are Kubernetes' DeleteOptions."""
        self.request("DELETE", path, body=options)

    def patch(self, path: str, body: object, content_type: str) -> Any:
        """Change the object at `path`, and return it as it was stored."""
        query = {"fieldManager": "lameduck"}
        return self._decode(
            self.request("PATCH", path, query=query, body=body, content_type=content_type)
        )

    def request(
        self,
        method: str,
        path: str,
        *,
        query: Query | None = None,
        body: object = None,
        content_type: str = JSON,
        accept: str = JSON,
        timeout: float = TIMEOUT,
        once: bool = False,
    ) -> bytes:
        """The body of a successful answer, undecoded. `timeout` covers all attempts.

        With `once`, a refusal is final, also one that asks for another try.
        """
        headers, data = {"Accept": accept}, None
        if self._compressed:
            headers["Accept-Encoding"] = "gzip"
        if body is not None:
            headers["Content-Type"], data = content_type, msgspec.json.encode(body)
        request = Outgoing(method, _target(path, query), headers, data)
        return self._call(request, timeout, once=once).data

    def stream(self, path: str, query: Query | None = None, *, silence: float) -> Stream:
        """GET an answer that goes on. It fails when no byte comes for `silence` seconds."""
        request = Outgoing("GET", _target(path, query), {"Accept": f"{JSON}, */*"})
        return Stream(self._call(request, min(silence, TIMEOUT), stream_silence=silence).response)

    def close(self) -> None:
        self._transport.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _call(
        self,
        request: Outgoing,
        timeout: float,
        stream_silence: float | None = None,
        once: bool = False,
    ) -> Received:
        credential = self._credentials.current()  # A login has a deadline of its own.
        try:
            return self._repeat(request, credential, timeout, stream_silence, once)
        except ClusterError as error:
            if error.status != HTTPStatus.UNAUTHORIZED or not self._credentials.renew(credential):
                raise
        return self._repeat(request, self._credentials.current(), timeout, stream_silence, once)

    def _repeat(
        self,
        request: Outgoing,
        credential: Credential,
        timeout: float,
        stream_silence: float | None,
        once: bool,
    ) -> Received:
        retries = _Retries(request.method, self._retries, timeout)
        signed = self._signed(request, credential)
        error: ClusterError
        while True:
            seconds = retries.seconds_left()
            silence = stream_silence or min(seconds, SILENCE)
            try:
                answer = self._transport.exchange(
                    signed, seconds, silence, streaming=stream_silence is not None
                )
            except (NetworkError, StalledError) as failure:
                error, pause = failure, retries.after_failure(failure)
            else:
                if answer.ok:
                    return answer
                error = _refusal(request, answer, credential)
                pause = None if once else retries.after_answer(answer.response)
            if pause is None:
                raise error
            time.sleep(pause)

    def _signed(self, request: Outgoing, credential: Credential) -> Outgoing:
        headers = urllib3.HTTPHeaderDict([*self._headers, *request.headers.items()])
        if credential.authorization:
            headers["Authorization"] = credential.authorization
        return request._replace(headers=headers, certificate=credential.certificate)

    def _decode(self, data: bytes) -> Any:
        try:
            return msgspec.json.decode(data)
        except (msgspec.DecodeError, UnicodeError) as error:
            raise ClusterError(f"{self.server} did not answer with JSON: {error}") from error


def _target(path: str, query: Query | None) -> str:
    return f"{path}?{urlencode(query)}" if query else path


def _refusal(request: Outgoing, answer: Received, credential: Credential) -> ClusterError:
    """With the message of the API server's Status, if it sent one."""
    status, path = answer.response.status, request.path.partition("?")[0]
    message = f"{request.method} {path}: {status} {answer.response.reason}"
    with contextlib.suppress(msgspec.DecodeError, UnicodeError):
        message = str(msgspec.json.decode(answer.data, type=dict).get("message") or message)
    return ClusterError(credential.hide_in(message), status, answer.data)


class _Retries:
    """For one call. A write is repeated only if the server cannot have acted on it."""

    def __init__(self, method: str, most_failures: int, seconds: float) -> None:
        self._reads = method == "GET"
        self._most_failures = most_failures
        self._deadline = time.monotonic() + seconds
        self._failures = self._waits = 0

    def seconds_left(self) -> float:
        return max(self._deadline - time.monotonic(), 0.01)

    def after_failure(self, error: ClusterError) -> float | None:
        """The pause before the next attempt, or None to give up."""
        unsent = isinstance(error, NetworkError) and not error.sent
        return self._back_off() if self._reads or unsent else None

    def after_answer(self, response: urllib3.BaseHTTPResponse) -> float | None:
        throttled = response.status == HTTPStatus.TOO_MANY_REQUESTS
        if not (throttled or (self._reads and response.status in _PASSING)):
            return None
        asked = response.headers.get("Retry-After", "")
        if not (throttled or asked.isdecimal()):
            return self._back_off()
        self._waits += 1
        if self._waits > _MOST_WAITS:
            return None
        return self._if_in_time(min(float(asked), _LONGEST_WAIT) if asked.isdecimal() else 1.0)

    def _back_off(self) -> float | None:
        if self._failures >= self._most_failures:
            return None
        pause = _FIRST_PAUSE * 2**self._failures * random.uniform(1, 1.4)
        self._failures += 1
        return self._if_in_time(pause)

    def _if_in_time(self, pause: float) -> float | None:
        return pause if pause + _SHORTEST_ATTEMPT < self.seconds_left() else None
