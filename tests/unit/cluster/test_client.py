"""Calls, their retries and their deadlines, against a small HTTPS server on loopback."""

import gzip
import socket
import ssl
import threading

import pytest

from tests.unit.cluster.scripted import CUT, SECRET, STALL, kubeconfig, sends
from webhook.cluster import transport
from webhook.cluster.client import Cluster, ClusterError
from webhook.cluster.errors import StalledError

CHUNKED = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"


def test_a_call_carries_the_token_and_keeps_unknown_fields(server, cluster):
    server.answers = [(200, gzip.compress(b'{"brandNew": 1}'), {"Content-Encoding": "gzip"})]
    assert cluster.get("/pods", {"labelSelector": "a=b&c", "limit": 5}) == {"brandNew": 1}
    [seen] = server.seen
    assert seen.path == "/pods?labelSelector=a%3Db%26c&limit=5"
    assert seen.headers["Authorization"] == f"Bearer {SECRET}"


def test_writes_carry_their_bodies(server, cluster):
    cluster.create("/pods", {"a": 1})
    cluster.patch("/pods/a", [{"op": "add"}], "application/json-patch+json")
    cluster.delete("/pods/a", {"gracePeriodSeconds": 0})
    assert [(s.method, s.headers["Content-Type"], s.body) for s in server.seen] == [
        ("POST", "application/json", b'{"a":1}'),
        ("PATCH", "application/json-patch+json", b'[{"op":"add"}]'),
        ("DELETE", "application/json", b'{"gracePeriodSeconds":0}'),
    ]


def test_the_servers_address_may_have_a_path(server, connect):
    connect(server=f"https://127.0.0.1:{server.server_port}/k8s/clusters/c-1/").get("/api")
    assert server.seen[0].path == "/k8s/clusters/c-1/api"


def test_an_old_ca_is_accepted_where_python_is_strict_by_default(cluster, monkeypatch):
    default_context = ssl.create_default_context

    def strict_context(**options):
        context = default_context(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", strict_context)
    assert cluster.get("/") == {}


def test_the_servers_name_is_verified_and_not_retried(connect, pauses):
    with pytest.raises(ClusterError, match="not valid for"):
        connect(**{"tls-server-name": "other"}).get("/")
    assert not pauses


def test_verifying_can_be_switched_off_and_then_warns_of_nothing(connect, recwarn):
    insecure = {"insecure-skip-tls-verify": True, "certificate-authority": None}
    assert connect(**insecure, **{"tls-server-name": None}).get("/") == {}
    assert not recwarn.list


def test_a_rotated_ca_is_read_again(cluster, tmp_path):
    right = (tmp_path / "ca.crt").read_bytes()
    (tmp_path / "ca.crt").write_bytes((tmp_path / "alice.crt").read_bytes())
    with pytest.raises(ClusterError, match="certificate verify failed"):
        cluster.get("/")
    (tmp_path / "ca.crt").write_bytes(right)
    assert cluster.get("/") == {}


def test_reads_are_retried_with_growing_pauses(server, cluster, pauses):
    server.answers = [(503, b""), CUT, sends(b""), (200, [])]
    assert cluster.get("/") == []
    assert pauses[0] < pauses[1] < pauses[2]


@pytest.mark.parametrize("method", ["GET", "POST"])
def test_a_throttled_call_waits_as_long_as_it_is_told_up_to_ten_times(
    server, cluster, pauses, method
):
    server.answers = [(429, b"", {"Retry-After": "2"})] * 9 + [(429, b""), (200, [])]
    assert cluster.request(method, "/") == b"[]"
    assert pauses == [2] * 9 + [1]
    server.answers = [(429, b"")] * 11
    with pytest.raises(ClusterError, match="429"):
        cluster.request(method, "/")


def test_no_wait_goes_past_the_deadline(server, cluster, pauses):
    server.answers = [(429, b"", {"Retry-After": "9" * 400})]
    with pytest.raises(ClusterError, match="429"):
        cluster.request("GET", "/", timeout=8)
    assert not pauses


@pytest.mark.parametrize("answer", [(500, b"", {"Retry-After": "1"}), CUT, sends(b"")])
def test_a_write_that_arrived_is_not_repeated(server, cluster, answer):
    server.answers = [answer]
    with pytest.raises(ClusterError):
        cluster.create("/pods", {"a": 1})
    assert len(server.seen) == 1


@pytest.mark.parametrize(
    ("answer", "message", "status"),
    [
        ((403, {"message": "pods is\nforbidden"}), "pods is forbidden", 403),
        ((403, {"message": f"no such token: {SECRET}"}), r"no such token: \[token\]$", 403),
        ((404, b"<html>"), "GET /thing: 404 Not Found", 404),
        ((302, b""), "GET /thing: 302 Found", 302),
        ((200, b"<html>"), "did not answer with JSON", None),
    ],
)
def test_a_bad_answer_is_one_line(server, cluster, answer, message, status):
    server.answers = [answer]
    with pytest.raises(ClusterError, match=message) as raised:
        cluster.get("/thing")
    assert raised.value.status == status


@pytest.mark.parametrize(("listens", "cause"), [(False, "refused"), (True, "timed out")])
def test_a_dead_or_silent_server_is_one_line(tmp_path, listens, cause):
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        if listens:
            dead.listen()
        address = f"https://me:{SECRET}@127.0.0.1:{dead.getsockname()[1]}"
        path = kubeconfig(tmp_path / "config", 0, server=address)
        expected = rf"^cannot reach the cluster at https://127.0.0.1:\d+: .*{cause}$"
        with Cluster.connect(path) as cluster, pytest.raises(ClusterError, match=expected):
            cluster.request("GET", "/", timeout=0.2)


@pytest.mark.parametrize(
    "start",
    [
        b"HTTP/1.1 200 OK\r\nX-Slow: ",
        b"HTTP/1.1 200 OK\r\nContent-Length: 999999\r\n\r\n",
        b"HTTP/1.1 500 Oops\r\n\r\n",
    ],
)
def test_an_answer_that_trickles_for_ever_meets_the_deadline(server, cluster, start):
    server.answers = [sends(start, "trickles")]
    with pytest.raises(StalledError):
        cluster.request("GET", "/", timeout=0.2)


def test_a_silent_attempt_is_given_up_for_another(server, cluster, monkeypatch):
    monkeypatch.setattr(transport, "SILENCE", 0.3)
    server.answers = [STALL, (200, [])]
    assert cluster.get("/") == []


def test_a_stream_gives_whole_lines(server, cluster):
    server.answers = [sends(CHUNKED + b"3\r\na\nb\r\n4\r\nc\n\nd\r\n0\r\n\r\n")]
    with cluster.stream("/log", silence=10) as lines:
        assert list(lines) == [b"a", b"bc", b"", b"d"]


@pytest.mark.parametrize("then", [None, "stalls"])
def test_a_stream_that_is_cut_or_silent_fails_without_its_half_line(server, cluster, then):
    server.answers = [sends(CHUNKED + b"3\r\na\nb\r\n", then)]
    with cluster.stream("/log", silence=0.5) as stream:
        lines = iter(stream)
        assert next(lines) == b"a"
        with pytest.raises(ClusterError, match="broke off"):
            next(lines)


def test_another_thread_stops_a_stream_that_waits(server, cluster):
    server.answers = [sends(CHUNKED + b"3\r\na\nb\r\n", "stalls")]
    with cluster.stream("/log", silence=3600) as lines:
        threading.Timer(0.1, lines.stop).start()
        assert list(lines) in ([b"a"], [])


def test_a_refused_stream_has_its_status(server, cluster):
    server.answers = [(410, {"message": "too old"})]
    with pytest.raises(ClusterError, match="too old") as raised:
        cluster.stream("/pods", silence=10)
    assert raised.value.status == 410
