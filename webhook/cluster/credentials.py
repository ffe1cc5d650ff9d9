"""Who a kubeconfig's user is to the API server, for as long as a command runs."""

import math
import threading
import time
from base64 import b64encode, urlsafe_b64decode
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from urllib.parse import quote

import msgspec

from webhook.cluster.errors import CredentialsError
from webhook.cluster.kubeconfig import Context, KubeconfigError, Pem, UserEntry, read_user
from webhook.cluster.plugin import Plugin
from webhook.cluster.transport import ClientCertificate
from webhook.text import decode_text

_REPLACEMENTS = {"gcp": "gke-gcloud-auth-plugin", "azure": "kubelogin"}

# As client-go does. The kubelet replaces a pod's token minutes before it expires.
_READ_EVERY = 60
_OIDC_MARGIN = 10  # As client-go, so that a token does not expire on its way.


@dataclass(frozen=True, repr=False)
class Credential:
    authorization: str = ""  # the header's value
    certificate: ClientCertificate | None = None
    expires: float = field(default=math.inf, compare=False)  # in Unix time

    def hide_in(self, text: str) -> str:
        """The text without the token, which a proxy may repeat in its refusal."""
        secret = self.authorization.partition(" ")[2]
        return text.replace(secret, "[token]") if len(secret) >= 8 else text


class CredentialCache:
    """Fetches when first asked, and again after an expiry or a refusal. Threads may share it."""

    def __init__(self, context: Context) -> None:
        self._fetch = _source(context)
        self._lock = threading.Lock()
        self._current: Credential | None = None

    def current(self) -> Credential:
        """Raises CredentialsError."""
        with self._lock:
            if self._current is None or self._current.expires <= time.time():
                self._current = self._fetch()
            return self._current

    def renew(self, refused: Credential) -> bool:
        """Whether there is another credential to try. Of many threads, only the first fetches."""
        with self._lock:
            if self._current is refused:
                self._current = self._fetch()
            return self._current != refused


def _source(context: Context) -> Callable[[], Credential]:
    """As in client-go, a token or a password wins, and a certificate wins over a plugin."""
    if not context.cluster.has_tls:
        return Credential  # an empty one: anybody on the way could read it
    user = context.user
    files = _Files(user)
    if user.token or user.token_file or user.username:
        return files.fetch
    if provider := user.auth_provider:
        if provider.name != "oidc":
            plugin = _REPLACEMENTS.get(provider.name, "a credential plugin")
            raise KubeconfigError(f"kubectl has no auth-provider {provider.name!r}: use {plugin}")
        return partial(_from_oidc, user, files)
    if user.exec and not (user.client_certificate or user.client_certificate_data):
        return partial(_from_plugin, Plugin(user, user.exec, context.cluster))
    return files.fetch


class _Files:
    def __init__(self, user: UserEntry) -> None:
        self._user = user
        self._last: Credential | None = None

    def fetch(self) -> Credential:
        try:
            self._last = self._read()
        except CredentialsError:
            # A file that is being replaced may be missing or empty for a moment.
            if self._last is None:
                raise
        return replace(self._last, expires=time.time() + _READ_EVERY)

    def _read(self) -> Credential:
        try:
            return Credential(self._authorization(), self._certificate())
        except OSError as error:
            raise CredentialsError(f"cannot read {error.filename}: {error.strerror}") from None

    def _authorization(self) -> str:
        user = self._user
        if user.token_file:
            try:
                return self._token_from_file()
            except (OSError, CredentialsError):
                if not user.token:
                    raise
        if user.token:
            return _bearer(user.token, "the kubeconfig's token")
        if user.username:
            return "Basic " + b64encode(f"{user.username}:{user.password}".encode()).decode()
        return ""

    def _token_from_file(self) -> str:
        path = self._user.path(self._user.token_file)
        try:
            return _bearer(decode_text(path.read_bytes()), f"the token in {path}")
        except ValueError as error:
            raise CredentialsError(f"cannot read {path}: {error}") from None

    def _certificate(self) -> ClientCertificate | None:
        user = self._user
        certificate = user.pem(user.client_certificate_data, user.client_certificate)
        if certificate is None:
            return None
        key = user.pem(user.client_key_data, user.client_key)
        if key is None:
            raise CredentialsError("the kubeconfig has a client certificate, but no client-key")
        return ClientCertificate(certificate, key)


def _from_plugin(plugin: Plugin) -> Credential:
    status = plugin.fetch()
    certificate = None
    if status.client_certificate_data and status.client_key_data:
        certificate = ClientCertificate(
            Pem(status.client_certificate_data.encode()), Pem(status.client_key_data.encode())
        )
    expiry = status.expiration_timestamp
    return Credential(
        _bearer(status.token, "the credential plugin's token") if status.token else "",
        certificate,
        expiry.timestamp() if expiry else math.inf,
    )


def _from_oidc(user: UserEntry, files: _Files) -> Credential:
    """The stored ID token. Renewing it may spend the refresh token, so that is left to kubectl."""
    try:
        provider = read_user(user.file, user.name).auth_provider
    except KubeconfigError as error:
        raise CredentialsError(f"cannot read the OIDC id-token: {error}") from None
    token = provider.config.get("id-token", "") if provider else ""
    expires = _expiry(token) - _OIDC_MARGIN
    if expires <= time.time():
        raise CredentialsError(
            "the kubeconfig's OIDC id-token is missing or has expired: "
            "renew it with any kubectl command, such as `kubectl auth whoami`"
        )
    return replace(files.fetch(), authorization=_bearer(token, "the id-token"), expires=expires)


class _Claims(msgspec.Struct):
    exp: float = math.inf


def _expiry(token: str) -> float:
    """One that is no JWT counts as expired."""
    try:
        _, payload, _ = token.split(".")
        return msgspec.json.decode(urlsafe_b64decode(payload + "=="), type=_Claims).exp
    except (ValueError, msgspec.DecodeError):
        return 0


def _bearer(token: str, source: str) -> str:
    """The Authorization header. The HTTP library would quote a token that it cannot send."""
    token = token.strip()
    if not token:
        raise CredentialsError(f"{source} is empty")
    if not (token.isascii() and token.isprintable()):
        raise CredentialsError(f"{source} must be one line of ASCII")
    return f"Bearer {token}"


def impersonation(user: UserEntry) -> list[tuple[str, str]]:
    """The headers for `as`, `as-uid`, `as-groups` and `as-user-extra`."""
    headers = list(_impersonation(user))
    if headers and not user.as_user:
        raise KubeconfigError("as-uid, as-groups and as-user-extra need a user in `as`")
    if not all(value.isprintable() for _, value in headers):
        raise KubeconfigError("a name to impersonate holds a control character")
    # The API server reads UTF-8, and Python sends each character of a header as one byte.
    return [(name, value.encode().decode("latin-1")) for name, value in headers]


def _impersonation(user: UserEntry) -> Iterator[tuple[str, str]]:
    if user.as_user:
        yield "Impersonate-User", user.as_user
    if user.as_uid:
        yield "Impersonate-Uid", user.as_uid
    for group in user.as_groups:
        yield "Impersonate-Group", group
    for key, values in user.as_user_extra.items():
        for value in values:
            yield f"Impersonate-Extra-{quote(key, safe='')}", value
