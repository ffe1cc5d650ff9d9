"""Credentials are found as kubectl finds them, and renewed for as long as a command runs."""

import base64
import json
import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from kubernetes.config import incluster_config

from tests.unit.cluster.scripted import SECRET, kubeconfig, scripted_server
from webhook.cluster import plugin
from webhook.cluster.client import Cluster, ClusterError

VERSION = "client.authentication.k8s.io/v1"


def tokens(server):
    return [seen.headers.get("Authorization", "").removeprefix("Bearer ") for seen in server.seen]


@pytest.mark.parametrize("saved", [b"one\n", b"one\r\n", "one\r\n".encode("utf-16")])
def test_a_token_file_is_trimmed_and_wins_over_a_token(server, connect, tmp_path, saved):
    (tmp_path / "token").write_bytes(saved)
    connect({"tokenFile": "token", "token": "older"}).get("/")
    assert tokens(server) == ["one"]


def test_a_token_file_is_read_again_after_a_minute_or_a_refusal(server, connect, tmp_path, later):
    file = tmp_path / "token"
    cluster = connect({"tokenFile": "token"})
    for content, seconds in (("one", 0), ("two", 0), ("two", 61), ("", 61)):
        file.write_text(content)
        later(seconds)
        cluster.get("/")
    file.write_text("three")
    server.answers = [(401, b"")]
    cluster.create("/pods", {})
    assert tokens(server) == ["one", "one", "two", "two", "two", "three"]


def test_a_refused_token_that_cannot_be_renewed_is_sent_once(server, cluster):
    server.answers = [(401, b"")]
    with pytest.raises(ClusterError, match="401"):
        cluster.get("/")
    assert len(server.seen) == 1


def test_a_pods_token_rotates(server, tmp_path, monkeypatch, later):
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "localhost")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(server.server_port))
    monkeypatch.setattr(incluster_config, "SERVICE_TOKEN_FILENAME", str(tmp_path / "token"))
    monkeypatch.setattr(incluster_config, "SERVICE_CERT_FILENAME", str(tmp_path / "ca.crt"))
    (tmp_path / "namespace").write_text("shop")
    (tmp_path / "token").write_text("one")
    with Cluster.connect() as cluster:
        cluster.get("/")
        (tmp_path / "token").write_text("two")
        later(61)
        cluster.get("/")
    assert (cluster.namespace, tokens(server)) == ("shop", ["one", "two"])


def test_a_password(server, connect):
    connect({"username": "me", "password": "pw"}).get("/")
    assert tokens(server) == ["Basic bWU6cHc="]


def test_a_client_certificate_in_the_kubeconfig(server, connect, tmp_path):
    files = {"client-certificate-data": "alice.crt", "client-key-data": "server.key"}
    user = {k: base64.b64encode((tmp_path / v).read_bytes()).decode() for k, v in files.items()}
    connect(user).get("/")
    assert server.seen[0].certificate == "alice"


def test_a_renewed_client_certificate_gets_a_new_connection(server, connect, tmp_path, later):
    cluster = connect({"client-certificate": "alice.crt", "client-key": "server.key"})
    cluster.get("/")
    (tmp_path / "bob.crt").replace(tmp_path / "alice.crt")
    later(61)
    cluster.get("/")
    assert [seen.certificate for seen in server.seen] == ["alice", "bob"]


def exec_user(script, **more):
    config = {"apiVersion": VERSION, "command": "sh", "args": ["-c", script, SECRET]}
    return {"exec": config | more}


def printing(**status):
    return f"printf %s '{json.dumps({'apiVersion': VERSION, 'status': status})}'"


@pytest.fixture
def counting(tmp_path):
    """A plugin whose tokens are 1, 2, 3 and so on, and last for an hour."""
    expiry = (datetime.now(UTC) + timedelta(hours=1)).isoformat()
    prints = printing(token="N", expirationTimestamp=expiry)
    return exec_user(f"cd {tmp_path}; echo >> runs; {prints} | sed s/N/$(grep -c '' runs)/")


def test_a_plugin_runs_again_when_its_token_expires_or_is_refused(server, connect, counting, later):
    cluster = connect(counting)
    cluster.get("/")
    cluster.get("/")
    server.answers = [(401, b"")]
    cluster.get("/")
    later(3601)
    cluster.get("/")
    assert tokens(server) == ["1", "1", "1", "2", "3"]


def test_a_plugin_whose_tokens_are_all_refused_is_given_up_on(server, connect, counting):
    server.answers = [(401, b"")] * 3
    with pytest.raises(ClusterError, match="401"):
        connect(counting).get("/")
    assert tokens(server) == ["1", "2"]


def test_threads_share_one_run_of_a_plugin(server, connect, counting):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(connect(counting).get, ["/"] * 4))
    assert tokens(server) == ["1"] * 4


def test_a_plugin_may_give_a_certificate(server, connect, tmp_path):
    certificate, key = ((tmp_path / name).read_text() for name in ("bob.crt", "server.key"))
    connect(exec_user(printing(clientCertificateData=certificate, clientKeyData=key))).get("/")
    assert (server.seen[0].certificate, tokens(server)) == ("bob", [""])


def test_a_plugin_beside_the_kubeconfig_gets_its_variables_and_the_cluster(connect, tmp_path):
    script = f'#!/bin/sh\necho "$KUBERNETES_EXEC_INFO" > "$OUT"\n{printing(token="t")}'
    (tmp_path / "login").write_text(script)
    (tmp_path / "login").chmod(0o700)
    env = [{"name": "OUT", "value": str(tmp_path / "info")}]
    user = exec_user("", command="./login", args=None, env=env, provideClusterInfo=True)
    extension = {"name": "client.authentication.k8s.io/exec", "extension": {"audience": "a"}}
    cluster = connect(user, extensions=[extension])
    cluster.get("/")
    assert json.loads((tmp_path / "info").read_text())["spec"] == {
        "interactive": False,
        "cluster": {
            "server": cluster.server,
            "tls-server-name": "localhost",
            "certificate-authority-data": base64.b64encode(
                (tmp_path / "ca.crt").read_bytes()
            ).decode(),
            "config": {"audience": "a"},
        },
    }


@pytest.mark.parametrize(
    ("user", "message"),
    [
        (exec_user("echo $0; echo please log in >&2; exit 3"), "status 3: please log in$"),
        (exec_user("echo $0"), "did not print an ExecCredential"),
        (exec_user(printing(token=SECRET, expirationTimestamp="soon")), "did not print an Exec"),
        (exec_user(printing()), "neither a token nor a certificate"),
        (exec_user(printing(token=SECRET), apiVersion=f"{VERSION}beta1"), "apiVersion"),
        (exec_user("", command="no-such-plugin", installHint="brew it"), "executable: brew it$"),
        (exec_user("", interactiveMode="Always"), "needs a terminal"),
    ],
)
def test_a_failed_plugin_stops_the_call(server, connect, user, message):
    with pytest.raises(ClusterError, match=message) as raised:
        connect(user).get("/")
    assert SECRET not in str(raised.value)
    assert not server.seen


def test_a_plugin_that_hangs_is_ended(connect, monkeypatch):
    monkeypatch.setattr(plugin, "TIMEOUT", 0.1)
    with pytest.raises(ClusterError, match=r"did not finish in 0\.1s$"):
        connect(exec_user("exec sleep 3600")).get("/")


def id_token(lasts):
    claims = json.dumps({"exp": int(time.time()) + lasts}).encode()
    return f"header.{base64.urlsafe_b64encode(claims).decode().rstrip('=')}.signature"


def oidc_user(token):
    config = {"id-token": token, "refresh-token": SECRET, "idp-issuer-url": "https://127.0.0.1:1"}
    return {"auth-provider": {"name": "oidc", "config": config}}


def test_an_id_token_that_kubectl_renewed_is_picked_up(server, connect, tmp_path, later):
    first, second = id_token(60), id_token(3600)
    cluster = connect(oidc_user(first))
    cluster.get("/")
    kubeconfig(tmp_path / "config", server.server_port, user=oidc_user(second))
    later(61)
    cluster.get("/")
    assert tokens(server) == [first, second]


@pytest.mark.parametrize("token", [id_token(-1), "", SECRET], ids=["expired", "none", "no JWT"])
def test_an_unusable_id_token_is_left_to_kubectl(server, connect, tmp_path, token):
    cluster = connect(oidc_user(token))
    before = (tmp_path / "config").read_bytes()
    with pytest.raises(ClusterError, match="has expired: renew it with any kubectl command"):
        cluster.get("/")
    assert not server.seen
    assert (tmp_path / "config").read_bytes() == before


@pytest.mark.parametrize("scheme", ["http://", "HTTP://", ""])
@pytest.mark.parametrize(
    "user",
    [
        {"token": SECRET},
        {"username": "me", "password": SECRET},
        exec_user("exit 1"),
        oidc_user(id_token(10**6)),
    ],
    ids=["token", "password", "plugin", "oidc"],
)
def test_no_credential_goes_over_plain_http(tmp_path, scheme, user):
    with scripted_server(tmp_path, tls=False) as server:
        address = f"{scheme}127.0.0.1:{server.server_port}"
        path = kubeconfig(tmp_path / "config", 0, user=user | {"as": "bob"}, server=address)
        with Cluster.connect(path) as cluster:
            cluster.get("/")
    assert tokens(server) == [""]
    assert server.seen[0].headers["Impersonate-User"] == "bob"


PREFERENCE = "apiVersion: kubectl.config.k8s.io/v1beta1\nkind: Preference\n"
DENY = f"{PREFERENCE}credentialPluginPolicy: DenyAll\n"
ALLOW = f"{PREFERENCE}credentialPluginPolicy: Allowlist\ncredentialPluginAllowlist: "


@pytest.fixture
def kuberc(tmp_path):
    (tmp_path / ".kube").mkdir()
    return tmp_path / ".kube/kuberc"


@pytest.mark.parametrize(
    "text",
    [
        "",
        f"{PREFERENCE}aliases: [{{name: g, command: get}}]",
        f"{PREFERENCE}credentialPluginPolicy: AllowAll",
        f"{ALLOW}[{{command: other}}, {{command: sh}}]",
        f"{ALLOW}[{{name: {shutil.which('sh')}}}]",
    ],
)
def test_a_kuberc_allows_a_plugin(server, connect, counting, kuberc, text):
    kuberc.write_text(text)
    connect(counting).get("/")
    assert tokens(server) == ["1"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (DENY.encode(), "kuberc is DenyAll$"),
        (DENY.replace("\n", "\r\n").encode("utf-16"), "kuberc is DenyAll$"),
        (f"---\n---\napiVersion: kubectl.config.k8s.io/v9\n---\n{DENY}".encode(), "is DenyAll$"),
        (f"{ALLOW}[{{command: other}}, {{}}]".encode(), "/sh is not in the credentialPluginAllow"),
        (f"{ALLOW}[]".encode(), "is not in the credentialPluginAllowlist"),
        (f"{ALLOW}[sh]".encode(), r"got `str` - at `credentialPluginAllowlist\[0\]`"),
        (f"{PREFERENCE}credentialPluginAllowlist: [{{name: sh}}]".encode(), "is not Allowlist$"),
        (DENY.replace("DenyAll", "denyall").encode(), "'denyall' - at `credentialPluginPolicy`"),
        (b"credentialPluginPolicy: DenyAll", "needs the apiVersion"),
        (f"{DENY}\tx: y".encode(), "line 4 of kuberc: indent with spaces"),
    ],
)
def test_a_plugin_that_a_kuberc_forbids_never_runs(
    server, connect, counting, kuberc, tmp_path, text, message
):
    kuberc.write_bytes(text)
    with pytest.raises(ClusterError, match=f"plugin sh may not run: .*{message}"):
        connect(counting).get("/")
    assert not server.seen
    assert not (tmp_path / "runs").exists()


@pytest.mark.parametrize("command", ["./my-login", "my-login"])
def test_a_kubeconfig_cannot_bring_its_own_program_of_an_allowed_name(
    connect, kuberc, tmp_path, command
):
    kuberc.write_text(f"{ALLOW}[{{command: my-login}}]")
    (tmp_path / "my-login").symlink_to(shutil.which("sh"))
    env = [{"name": "PATH", "value": str(tmp_path)}]
    with pytest.raises(ClusterError, match="is not in the credentialPluginAllowlist"):
        connect(exec_user(printing(token="t"), command=command, env=env)).get("/")


def test_variables_choose_another_kuberc_or_none(server, connect, counting, kuberc, monkeypatch):
    kuberc.write_text(DENY)
    connect().get("/")  # only plugins are affected
    for other in (os.devnull, "off"):
        monkeypatch.setenv("KUBERC", other)
        connect(counting).get("/")
    monkeypatch.setenv("KUBERC", f"{kuberc}.absent")
    with pytest.raises(ClusterError, match=r"cannot read .*absent"):
        connect(counting).get("/")
    monkeypatch.setenv("KUBECTL_KUBERC", "false")
    connect(counting).get("/")
    assert tokens(server) == [SECRET, "1", "2", "3"]
