"""Credentials that a program prints: a kubeconfig's `exec`, such as `aws eks get-token`."""

import os
import shutil
import subprocess
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, NoReturn

import msgspec

from webhook.cluster.errors import CredentialsError
from webhook.cluster.kubeconfig import (
    ClusterEntry,
    Context,
    ExecConfig,
    KubeconfigError,
    UserEntry,
    read_documents,
)

TIMEOUT = 30.0
LOGIN_TIMEOUT = 300.0  # On a terminal, a person may have to log in with a browser.
_CLUSTER_EXTENSION = "client.authentication.k8s.io/exec"
_LONGEST_COMPLAINT = 300
_KUBERC_VERSIONS = ("kubectl.config.k8s.io/v1beta1", "kubectl.config.k8s.io/v1alpha1")


class ExecStatus(msgspec.Struct, rename="camel"):
    token: str | None = None
    client_certificate_data: str | None = None
    client_key_data: str | None = None
    expiration_timestamp: datetime | None = None


class _ExecCredential(msgspec.Struct, rename="camel"):
    status: ExecStatus
    api_version: str = ""


class _Allowed(msgspec.Struct):
    command: str = ""
    name: str = ""  # what Kubernetes 1.35 called the command


class _Kuberc(msgspec.Struct):
    policy: Literal["", "AllowAll", "DenyAll", "Allowlist"] | None = msgspec.field(
        name="credentialPluginPolicy", default=None
    )
    allowlist: list[_Allowed] | None = msgspec.field(name="credentialPluginAllowlist", default=None)


def run_plugin(config: ExecConfig, context: Context) -> ExecStatus:
    """Its arguments and its standard output may hold secrets, so no error repeats them."""
    try:
        printed = msgspec.json.decode(_run(config, context), type=_ExecCredential)
    except (msgspec.DecodeError, UnicodeError):
        _fail(config, "did not print an ExecCredential with a status")
    if printed.api_version != config.api_version:
        _fail(config, f"did not answer in the kubeconfig's apiVersion, {config.api_version}")
    status = printed.status
    if not (status.token or (status.client_certificate_data and status.client_key_data)):
        _fail(config, "gave neither a token nor a certificate with its key")
    return status


def _run(config: ExecConfig, context: Context) -> bytes:
    interactive = config.interactive_mode != "Never" and os.isatty(0)
    if config.interactive_mode == "Always" and not interactive:
        _fail(config, "needs a terminal, as its interactiveMode is Always")
    # A person must see its prompts at once. In a log, they belong in the line of the error.
    watched = os.isatty(2)
    timeout = LOGIN_TIMEOUT if watched else TIMEOUT
    try:
        environment = _environment(config, context.cluster, interactive)
        done = subprocess.run(
            [_program(config, context.user, environment), *config.args],
            env=environment,
            stdin=None if interactive else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=None if watched else subprocess.PIPE,
            timeout=timeout,
        )
    except subprocess.TimeoutExpired as error:
        _fail(config, f"did not finish in {timeout:g}s", error.stderr)
    except (OSError, ValueError) as error:
        _fail(config, f"could not be started: {getattr(error, 'strerror', error)}")
    if done.returncode:
        _fail(config, f"failed with exit status {done.returncode}", done.stderr)
    return done.stdout


def _program(config: ExecConfig, user: UserEntry, environment: dict[str, str]) -> str:
    command = config.command
    if os.sep in command:
        command = os.path.normpath(user.path(command))
    found = shutil.which(command) or shutil.which(command, path=environment.get("PATH"))
    if found is None:
        _fail(config, "is not installed, or not executable", config.install_hint.encode())
    if objection := _objection(found):
        _fail(config, f"may not run: {objection}")
    return found


def _environment(config: ExecConfig, cluster: ClusterEntry, interactive: bool) -> dict[str, str]:
    spec: dict[str, Any] = {"interactive": interactive}
    if config.provide_cluster_info:
        spec["cluster"] = _cluster_info(cluster)
    info = {"apiVersion": config.api_version, "kind": "ExecCredential", "spec": spec}
    own = {variable.name: variable.value for variable in config.env}
    return {**os.environ, **own, "KUBERNETES_EXEC_INFO": msgspec.json.encode(info).decode()}


def _fail(config: ExecConfig, what: str, complaint: bytes | None = None) -> NoReturn:
    said = (complaint or b"").decode(errors="replace").strip()[-_LONGEST_COMPLAINT:]
    message = f"the credential plugin {config.command} {what}"
    raise CredentialsError(f"{message}: {said}" if said else message) from None


def _objection(program: str) -> str | None:
    """Why the user's kuberc forbids the program. One that cannot be read forbids every program."""
    chosen = os.environ.get("KUBERC")
    file = Path(chosen or os.path.expanduser("~/.kube/kuberc"))  # noqa: PTH111 (never raises)
    is_off = chosen == "off" or os.environ.get("KUBECTL_KUBERC", "").lower() == "false"
    if is_off or not (chosen or os.path.exists(file)):  # noqa: PTH110 (never raises)
        return None
    try:
        kuberc = msgspec.convert(_preferences(file), _Kuberc)
    except KubeconfigError as error:
        return str(error)
    except msgspec.ValidationError as error:
        return f"in {file}: {error}".replace("`$.", "`")
    if kuberc.policy == "DenyAll":
        return f"the credentialPluginPolicy in {file} is DenyAll"
    if kuberc.policy != "Allowlist":
        if kuberc.allowlist is None:
            return None
        return f"{file} has a credentialPluginAllowlist, but its policy is not Allowlist"
    if any(shutil.which(each.command or each.name) == program for each in kuberc.allowlist or ()):
        return None
    return f"{program} is not in the credentialPluginAllowlist in {file}"


def _preferences(kuberc: Path) -> dict[str, Any]:
    """As kubectl, this skips the documents that are meant for a later kubectl."""
    documents = [document for document in read_documents(kuberc) if document]
    known = (each for each in documents if each.get("apiVersion") in _KUBERC_VERSIONS)
    if (first := next(known, None)) is None and documents:
        raise KubeconfigError(f"{kuberc} needs the apiVersion {_KUBERC_VERSIONS[0]}")
    return first or {}


def _cluster_info(cluster: ClusterEntry) -> dict[str, Any]:
    authority = cluster.pem(cluster.certificate_authority_data, cluster.certificate_authority)
    extensions = {str(each.get("name")): each.get("extension") for each in cluster.extensions}
    info = {
        "server": cluster.server,
        "tls-server-name": cluster.tls_server_name,
        "insecure-skip-tls-verify": cluster.insecure_skip_tls_verify,
        "certificate-authority-data": authority,
        "proxy-url": cluster.proxy_url,
        "disable-compression": cluster.disable_compression,
        "config": extensions.get(_CLUSTER_EXTENSION),
    }
    return {key: value for key, value in info.items() if value}
