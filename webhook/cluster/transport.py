"""One HTTP exchange with the API server: TLS and proxies as kubectl has them, and a deadline."""

import contextlib
import ipaddress
import ssl
import threading
from collections.abc import Mapping
from http import HTTPStatus
from http.client import HTTPException
from typing import NamedTuple
from urllib.parse import unquote, urlencode
from urllib.request import getproxies

import urllib3
from kubernetes.client import Configuration
from kubernetes.client.rest import RESTClientObject, should_bypass_proxies
from urllib3 import BaseHTTPResponse
from urllib3.exceptions import ConnectTimeoutError, HTTPError, ProxyError, ReadTimeoutError
from urllib3.util import Url

from webhook import __version__
from webhook.background import in_background
from webhook.cluster.credentials import Credential, impersonation
from webhook.cluster.errors import ClusterError, CredentialsError, StalledError, root_cause
from webhook.cluster.kubeconfig import ClusterEntry, Context, KubeconfigError
from webhook.trust import client_context, present

CONNECT_TIMEOUT = 5.0
SILENCE = 30.0  # after which an attempt is given up for another

# kubectl lets a SOCKS proxy resolve the server's name, which urllib3 calls socks5h.
_PROXY_SCHEMES = {"http": "http", "https": "https", "socks5": "socks5h", "socks5h": "socks5h"}


class Request(NamedTuple):
    method: str
    path: str
    query: Mapping[str, str | int] | None
    headers: dict[str, str]
    body: bytes | None = None
    stream_silence: float | None = None  # for an answer that goes on, whose body is left unread


class NetworkError(ClusterError):
    """The connection failed in a way that may pass."""


class UnsentError(NetworkError):
    """It failed before the server got the request."""


class Transport:
    """Threads may share it."""

    def __init__(self, context: Context) -> None:
        self._entry = entry = context.cluster
        url = parse_url(entry.server, "the server's address")
        if url.scheme not in ("http", "https"):
            raise KubeconfigError("the server's address must start with https:// or http://")
        self.server = _without_secrets(url).rstrip("/")
        self._proxy = choose_proxy(entry, url)
        self._headers = [("User-Agent", f"lameduck/{__version__}"), *impersonation(context.user)]
        self._lock = threading.Lock()
        self._pool: urllib3.PoolManager | None = None
        self._certificate: tuple[bytes, bytes] | None = None

    def exchange(
        self, request: Request, credential: Credential, seconds: float
    ) -> BaseHTTPResponse:
        """The answer within `seconds`, whatever its status."""
        pool = self._pool_for(credential.certificate)
        headers = urllib3.HTTPHeaderDict(self._headers, **request.headers)
        if credential.authorization:
            headers["Authorization"] = credential.authorization
        if not (request.stream_silence or self._entry.disable_compression):
            headers["Accept-Encoding"] = "gzip"
        query = f"?{urlencode(request.query)}" if request.query else ""
        silence = request.stream_silence or min(seconds, SILENCE)

        def work() -> BaseHTTPResponse:
            response = pool.urlopen(
                request.method,
                self.server + request.path + query,
                headers=headers,
                body=request.body,
                timeout=urllib3.Timeout(connect=min(CONNECT_TIMEOUT, seconds), read=silence),
                retries=False,
                redirect=False,
                preload_content=False,
            )
            if not request.stream_silence or response.status != HTTPStatus.OK:
                response.read(cache_content=True)
            return response

        try:
            # Socket timeouts bound neither a name's lookup nor an answer that comes a byte at a
            # time. They say more about the cause, so this one comes a little later.
            return in_background(work).result(seconds + 0.2)
        except (TimeoutError, ReadTimeoutError) as error:
            message = f"cannot reach the cluster at {self.server}: its answer timed out"
            raise StalledError(message) from error
        except (HTTPError, HTTPException, OSError) as error:
            raise self._failure(error) from error

    def close(self) -> None:
        with self._lock:
            if self._pool:
                self._pool.clear()
            self._pool = None

    def _failure(self, error: Exception) -> ClusterError:
        through = f" through the proxy {_without_secrets(self._proxy)}" if self._proxy else ""
        cause = root_cause(error).rpartition(">: ")[2]  # urllib3 starts some with an object's repr
        message = f"cannot reach the cluster at {self.server}{through}: {cause}"
        if isinstance(error.__cause__ or error.__context__, ssl.SSLCertVerificationError):
            self.close()  # The next call reads the CA's file again, in case it was rotated.
            return ClusterError(message)
        unsent = isinstance(error, ConnectTimeoutError | ProxyError)
        return UnsentError(message) if unsent else NetworkError(message)

    def _pool_for(self, certificate: tuple[bytes, bytes] | None) -> urllib3.PoolManager:
        """A connection presents its certificate once, so a new one needs new connections."""
        with self._lock:
            if self._pool is None or certificate != self._certificate:
                self._pool, self._certificate = self._new_pool(certificate), certificate
            return self._pool

    def _new_pool(self, certificate: tuple[bytes, bytes] | None) -> urllib3.PoolManager:
        settings = Configuration(host=self.server, proxy="", no_proxy="")
        settings.keep_alive = True  # TCP probes, so that a load balancer keeps a quiet watch
        settings.verify_ssl = not self._entry.insecure_skip_tls_verify
        settings.tls_server_name = self._entry.tls_server_name
        if self._proxy:
            settings.proxy = self._proxy.url
            if self._proxy.auth and self._proxy.scheme != "socks5h":
                login = unquote(self._proxy.auth)
                settings.proxy_headers = urllib3.make_headers(proxy_basic_auth=login)
            if self._proxy.scheme == "https":  # kubectl trusts the cluster's CA for its proxy too.
                settings.proxy_ssl_context = _tls_context(self._entry, None)
                settings.proxy_ssl_context.load_default_certs()
        pool: urllib3.PoolManager = RESTClientObject(settings).pool_manager
        if self._entry.has_tls:
            pool.connection_pool_kw["ssl_context"] = _tls_context(self._entry, certificate)
        return pool


def _tls_context(entry: ClusterEntry, certificate: tuple[bytes, bytes] | None) -> ssl.SSLContext:
    source = entry.certificate_authority or "certificate-authority-data"
    try:
        authority = entry.pem(entry.certificate_authority_data, entry.certificate_authority)
        trusted = None if authority is None else authority.decode("ascii", "ignore")
        if trusted == "":  # Python would trust the system's authorities instead.
            raise ValueError
        context = client_context(trusted, entry.insecure_skip_tls_verify)
    except (ssl.SSLError, ValueError):
        raise CredentialsError(f"the CA in {source} is not a PEM certificate") from None
    except OSError as error:
        raise CredentialsError(f"cannot read the CA in {source}: {root_cause(error)}") from None
    if entry.insecure_skip_tls_verify:
        urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)
    if certificate:
        try:
            present(context, *certificate)
        except (OSError, ValueError):
            cause = "they are not a PEM certificate and its unencrypted key"
            raise CredentialsError(f"cannot use the client certificate and key: {cause}") from None
    return context


def parse_url(text: str, what: str) -> Url:
    with contextlib.suppress(ValueError):
        url = urllib3.util.parse_url(text.strip())
        if url.host:
            return url
    raise KubeconfigError(f"{what} is not a URL")


def _without_secrets(url: Url) -> str:
    return url._replace(auth=None, query=None, fragment=None).url


def choose_proxy(entry: ClusterEntry, server: Url) -> Url | None:
    """The kubeconfig's proxy is for every address. The environment's is never for this machine."""
    text, what = entry.proxy_url, "proxy-url"
    if not text and not _is_loopback(str(server.host)):
        proxies = getproxies()
        exceptions = proxies.get("no", "").replace("*.", ".")
        if not should_bypass_proxies(_without_secrets(server), exceptions):
            text, what = proxies.get(str(server.scheme), ""), f"${server.scheme}_proxy".upper()
    if not text:
        return None
    proxy = parse_url(text if "://" in text else f"http://{text}", what)
    if proxy.scheme not in _PROXY_SCHEMES:
        raise KubeconfigError(f"{what} must start with http://, https:// or socks5://")
    return proxy._replace(scheme=_PROXY_SCHEMES[proxy.scheme])


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"
