"""A kubeconfig's context, read by the rules of client-go's `clientcmd`.

The `kubernetes` package's loader differs from kubectl where it matters: it ignores `as`, takes the
last file's current context, and goes on anonymously when a credential plugin fails.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import yaml

from webhook.text import decode_text, find_stray, untabbed

T = TypeVar("T")


class KubeconfigError(Exception):
    """The message names a line or a key, and never a value, which could be a secret."""


class _Entry(msgspec.Struct, frozen=True, rename="kebab"):
    file: Path = Path()  # the kubeconfig that holds it

    def path(self, name: str) -> Path:
        """A relative path starts at the kubeconfig's folder."""
        return self.file.parent / name

    def pem(self, data: bytes, name: str) -> bytes | None:
        """What a pair of keys such as `client-key-data` and `client-key` gives."""
        return data or (self.path(name).read_bytes() if name else None)


class ClusterEntry(_Entry, frozen=True):
    server: str = ""
    certificate_authority: str = ""
    certificate_authority_data: bytes = b""
    insecure_skip_tls_verify: bool = False
    tls_server_name: str = ""
    proxy_url: str = ""
    disable_compression: bool = False
    extensions: tuple[dict[str, Any], ...] = ()

    @property
    def has_tls(self) -> bool:
        return self.server.strip().lower().startswith("https:")


class ExecEnvVar(msgspec.Struct, frozen=True):
    name: str
    value: str = ""


class ExecConfig(msgspec.Struct, frozen=True, rename="camel"):
    command: str
    api_version: str
    args: tuple[str, ...] = ()
    env: tuple[ExecEnvVar, ...] = ()
    install_hint: str = ""
    provide_cluster_info: bool = False
    interactive_mode: str = "IfAvailable"


class AuthProvider(msgspec.Struct, frozen=True):
    name: str
    config: dict[str, str] = {}


class UserEntry(_Entry, frozen=True):
    name: str = ""
    token: str = ""
    token_file: str = msgspec.field(name="tokenFile", default="")
    username: str = ""
    password: str = ""
    client_certificate: str = ""
    client_certificate_data: bytes = b""
    client_key: str = ""
    client_key_data: bytes = b""
    exec: ExecConfig | None = None
    auth_provider: AuthProvider | None = None
    as_user: str = msgspec.field(name="as", default="")
    as_uid: str = ""
    as_groups: tuple[str, ...] = ()
    as_user_extra: dict[str, tuple[str, ...]] = {}


class _ContextEntry(_Entry, frozen=True):
    cluster: str = ""
    user: str = ""
    namespace: str = ""


@dataclass(frozen=True, repr=False)
class Context:
    cluster: ClusterEntry
    user: UserEntry
    namespace: str


class _Loader(yaml.SafeLoader):
    """To kubectl, what looks like a date is a string."""


_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)


def read_context(files: Sequence[Path], name: str | None) -> Context:
    """The named context, or the current one. The first file that has a name or a value wins."""
    documents = [(file.absolute(), _read_first(file)) for file in files]
    current = (document.get("current-context") for _, document in documents)
    name = name or next(filter(None, current), None)
    if not any(document for _, document in documents):
        raise KubeconfigError("it is empty")
    if not name:
        raise KubeconfigError("it has no current context: choose one with --context")
    context = _find(documents, "context", name, _ContextEntry)
    cluster = _find(documents, "cluster", context.cluster, ClusterEntry)
    if not cluster.server:
        raise KubeconfigError(f"its cluster {context.cluster!r} has no server")
    if "://" not in cluster.server:  # kubectl takes this for plain HTTP.
        cluster = msgspec.structs.replace(cluster, server=f"http://{cluster.server}")
    # Behind `kubectl proxy`, a context may name a user that does not exist.
    exists = any(any(_entries_named(each, "user", context.user)) for _, each in documents)
    needed = context.user and (exists or cluster.has_tls)
    user = _find(documents, "user", context.user, UserEntry) if needed else UserEntry()
    return Context(cluster, user, context.namespace or "default")


def read_user(file: Path, name: str) -> UserEntry:
    return _find([(file, _read_first(file))], "user", name, UserEntry)


def read_documents(file: Path) -> Iterator[dict[str, Any]]:
    """Each is parsed when it is asked for."""
    try:
        text = decode_text(file.read_bytes())
    except OSError as error:
        raise KubeconfigError(f"cannot read {file}: {error.strerror}") from None
    except ValueError as error:
        raise KubeconfigError(f"in {file.name}, {error}") from None
    try:
        for document in yaml.load_all(untabbed(text), _Loader):
            if document and not isinstance(document, dict):
                raise KubeconfigError(f"{file.name} is no mapping of keys to values")
            yield document or {}
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise KubeconfigError(_why_not_yaml(file.name, text, error)) from None


def _read_first(file: Path) -> dict[str, Any]:
    """kubectl ignores a kubeconfig's further documents."""
    return next(read_documents(file), {})


def _why_not_yaml(name: str, text: str, error: Exception) -> str:
    """The parser's own message would quote the text."""
    if stray := find_stray(text):
        return f"line {stray[0]} of {name}: {stray[1]}"
    mark = getattr(error, "problem_mark", None)
    place = f"line {mark.line + 1} of {name}" if mark else name
    return f"{place} is not valid YAML"


def _entries_named(document: dict[str, Any], kind: str, name: str) -> Iterator[dict[str, Any]]:
    entries = document.get(f"{kind}s") or []
    if not isinstance(entries, list):
        raise KubeconfigError(f"its {kind}s are not a list")
    return (e for e in entries if isinstance(e, dict) and str(e.get("name")) == str(name))


def _find(documents: list[tuple[Path, dict[str, Any]]], kind: str, name: str, type_: type[T]) -> T:
    for file, document in documents:
        entries = list(_entries_named(document, kind, name))
        if len(entries) > 1:
            raise KubeconfigError(f"{file.name} has more than one {kind} named {name!r}")
        if entries:
            fields = entries[0].get(kind) or {}
            if not isinstance(fields, dict):
                raise KubeconfigError(f"its {kind} {name!r} is not a mapping")
            try:
                fields = _tidy(fields) | {"file": file, "name": str(name)}
                return msgspec.convert(fields, type_, dec_hook=lambda _, path: path)
            except msgspec.ValidationError as error:
                cause = str(error).replace("`$.", "`")
                raise KubeconfigError(f"in its {kind} {name!r}: {cause}") from None
    raise KubeconfigError(f"it has no {kind} named {name!r}")


def _tidy(fields: dict[str, Any]) -> dict[str, Any]:
    """As Go decodes it: a null is unset, and Base64 may be broken into lines."""
    tidied: dict[str, Any] = {}
    for key, value in fields.items():
        if isinstance(value, dict):
            tidied[key] = _tidy(value)
        elif isinstance(value, str) and str(key).endswith("-data"):
            tidied[key] = re.sub(r"\s", "", value)
        elif value is not None:
            tidied[key] = value
    return tidied
