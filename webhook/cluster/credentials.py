"""Who a kubeconfig's user is to the API server, for as long as a command runs."""

import math
import threading
import time
from base64 import b64encode, urlsafe_b64decode
from dataclasses import dataclass, field, replace
from urllib.parse import quote

import msgspec

from webhook.cluster.errors import CredentialsError
from webhook.cluster.kubeconfig import Context, ExecConfig, KubeconfigError, UserEntry, read_user
from webhook.cluster.plugin import run_plugin
from webhook.text import decode_text

_REPLACEMENTS = {"gcp": "gke-gcloud-auth-plugin", "azure": "kubelogin"}

# As client-go does. The kubelet replaces a pod's token minutes before it expires.
_READ_EVERY = 60
_OIDC_MARGIN = 10  # As client-go, so that a token does not expire on its way.


@dataclass(frozen=True, repr=False)
class Credential:
    authorization: str = ""  # the header's value
    certificate: tuple[bytes, bytes] | None = None  # with its key, in PEM
    expires: float = field(default=math.inf, compare=False)  # in Unix time

    def hide_in(self, text: str) -> str:
        """The text without the token, which a proxy may repeat in its refusal."""
        secret = self.authorization.partition(" ")[2]
        return text.replace(secret, "[token]") if len(secret) >= 8 else text


class CredentialCache:
    """Fetches when first asked, and again after an expiry or a refusal. Threads may share it."""

    def __init__(self, context: Context) -> None:
        self._context = context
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

    def _fetch(self) -> Credential:
        """As in client-go, a token or a password wins, and a certificate wins over a plugin."""
        if not self._context.cluster.has_tls:
            return Credential()  # Anybody on the way could read it.
        user = self._context.user
        if not (user.token or user.token_file or user.username):
            if user.auth_provider:
                return _from_provider(user.auth_provider.name, user)
            if user.exec and not (user.client_certificate or user.client_certificate_data):
                return _from_plugin(user.exec, self._context)
        try:
            return _from_files(user)
        except CredentialsError:
            if self._current is None:
                raise
            # A file that is being replaced may be missing or empty for a moment.
            return replace(self._current, expires=time.time() + _READ_EVERY)


def _from_files(user: UserEntry) -> Credential:
    try:
        authorization = _authorization(user)
        certificate = user.pem(user.client_certificate_data, user.client_certificate)
        key = certificate and user.pem(user.client_key_data, user.client_key)
    except OSError as error:
        raise CredentialsError(f"cannot read {error.filename}: {error.strerror}") from None
    if certificate is None:
        return Credential(authorization, None, time.time() + _READ_EVERY)
    if key is None:
        raise CredentialsError("the kubeconfig has a client certificate, but no client-key")
    return Credential(authorization, (certificate, key), time.time() + _READ_EVERY)


def _authorization(user: UserEntry) -> str:
    if user.token_file:
        path = user.path(user.token_file)
        try:
            return _bearer(decode_text(path.read_bytes(), "replace"), f"the token in {path}")
        except (OSError, CredentialsError):
            if not user.token:
                raise
    if user.token:
        return _bearer(user.token, "the kubeconfig's token")
    if user.username:
        return "Basic " + b64encode(f"{user.username}:{user.password}".encode()).decode()
    return ""


def _from_plugin(config: ExecConfig, context: Context) -> Credential:
    status = run_plugin(config, context)
    certificate, key = status.client_certificate_data, status.client_key_data
    return Credential(
        _bearer(status.token, "the credential plugin's token") if status.token else "",
        (certificate.encode(), key.encode()) if certificate and key else None,
        status.expiration_timestamp.timestamp() if status.expiration_timestamp else math.inf,
    )


def _from_provider(name: str, user: UserEntry) -> Credential:
    """The stored ID token. Renewing it may spend the refresh token, so that is left to kubectl."""
    if name != "oidc":
        plugin = _REPLACEMENTS.get(name, "a credential plugin")
        raise CredentialsError(f"kubectl has no auth-provider {name!r}: use {plugin}")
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
    return Credential(_bearer(token, "the id-token"), _from_files(user).certificate, expires)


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
    given = [("User", user.as_user), ("Uid", user.as_uid), *(("Group", g) for g in user.as_groups)]
    for key, values in user.as_user_extra.items():
        given += [(f"Extra-{quote(key, safe='')}", value) for value in values]
    headers = [(f"Impersonate-{name}", value) for name, value in given if value]
    if headers and not user.as_user:
        raise KubeconfigError("as-uid, as-groups and as-user-extra need a user in `as`")
    if not all(value.isprintable() for _, value in headers):
        raise KubeconfigError("a name to impersonate holds a control character")
    # The API server reads UTF-8, and Python sends each character of a header as one byte.
    return [(name, value.encode().decode("latin-1")) for name, value in headers]
