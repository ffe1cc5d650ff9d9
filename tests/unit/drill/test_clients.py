"""The load, against servers on loopback that record what reaches them."""

import socket
import ssl
import threading
import time
from contextlib import ExitStack, suppress

import pytest

from tests.support import tls
from webhook.drill.load import ClientKind, Load
from webhook.drill.options import read_authorities, read_data, read_headers, read_url
from webhook.drill.plan import DrillError
from webhook.drill.sending import sending

OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"
LAST = b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 2\r\n\r\nok"


class Server:
    """Gives each connection these responses in turn, and closes it. None is no response."""

    def __init__(self, listener, responses, context):
        self.port = listener.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}/"
        self.requests, self.source_ports = [], []
        self._responses, self._context = responses, context
        threading.Thread(target=self._accept, args=(listener,), daemon=True).start()

    def _accept(self, listener):
        with suppress(OSError):
            while True:
                connection, (_, port) = listener.accept()
                self.source_ports.append(port)
                threading.Thread(target=self._answer, args=(connection,), daemon=True).start()

    def _answer(self, connection):
        with suppress(OSError):
            if self._context:
                connection = self._context.wrap_socket(connection, server_side=True)
            with connection:
                for response in self._responses:
                    if not (request := connection.recv(65536)):
                        return
                    self.requests.append(request.decode())
                    connection.sendall(response or b"")


@pytest.fixture
def serve():
    with ExitStack() as listeners:
        yield lambda *responses, context=None: Server(
            listeners.enter_context(socket.create_server(("127.0.0.1", 0))), responses, context
        )


def send(url, count=40, rate=150, **options):
    samples = []
    with sending(Load(url, rate, **options), samples.append) as sender:
        while len(samples) < count and not sender.done():
            time.sleep(0.01)
    return samples


def faults(samples, client=None):
    return {sample.fault for sample in samples if client in (None, sample.client)}


def test_each_request_is_sent_once_and_no_source_port_twice(serve):
    server = serve(*[OK] * 1000)
    samples = send(server.url) + send(server.url)
    assert faults(samples) == {None}
    assert len(server.requests) == len(samples)
    assert len(set(server.source_ports)) == len(server.source_ports)
    assert len(server.source_ports) == sum(not sample.reused for sample in samples)
    assert {sample.client for sample in samples if sample.reused} == {ClientKind.KEEP_ALIVE}


def test_a_request_that_hangs_holds_back_no_other_and_keeps_its_place(serve):
    samples = send(serve(OK, None, None).url, count=20, rate=30, max_time=1)
    assert [sample.number for sample in samples] == list(range(len(samples)))
    hung = next(sample for sample in samples if sample.fault == "timed out")
    assert any(sample.ended < hung.ended for sample in samples[hung.number :])


def test_a_request_that_gets_no_response_is_not_sent_again(serve):
    server = serve(OK, None)
    samples = send(server.url)
    assert len(server.requests) == len(samples)
    assert faults(samples, ClientKind.NEW) == {None}
    assert {sample.fault for sample in samples if sample.cut} == {"closed with no response"}


def test_a_connection_that_is_closed_unannounced_fails_the_next_request(serve):
    samples = send(serve(OK).url)
    reused = [sample for sample in samples if sample.reused]
    assert reused and all(sample.cut for sample in reused)
    assert "closed while idle" in faults(reused)
    assert {sample.fault for sample in samples if not sample.reused} == {None}


@pytest.mark.parametrize(
    "responses",
    [
        (OK, LAST),
        (b"HTTP/1.0 200 OK\r\nContent-Length: 2\r\n\r\nok",),
        (b"HTTP/1.1 200 OK\r\n\r\nuntil the connection ends",),
        (b"HTTP/1.1 304 Not Modified\r\nConnection: close\r\n\r\n",),
        (LAST.replace(b"OK\r\n", b"OK\r\nContent-Encoding: br\r\n"),),
        (LAST.replace(b"OK\r\n", b"OK\r\nContent-Encoding: zstd\r\n"),),
        (LAST.replace(b"OK\r\n", b"OK\r\n" + b"Set-Cookie: a=b\r\n" * 150),),
    ],
)
def test_an_announced_close_or_an_unusual_response_is_no_failure(serve, responses):
    server = serve(*responses)
    assert faults(send(server.url)) == {None}
    assert all(request.startswith("GET / ") for request in server.requests)


@pytest.mark.parametrize(
    ("responses", "fault"),
    [
        ([b"HTTP/1.1 503 No\r\nConnection: close\r\n\r\n"], "HTTP 503"),
        ([b"HTTP/1.1 302 Found\r\nLocation: /sorry\r\nConnection: close\r\n\r\n"], "HTTP 302"),
        ([b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nok"], "response cut short"),
        ([b"-ERR unknown command\r\n"], "response is not HTTP"),
        ([None, None], "timed out"),
    ],
)
def test_faults_are_named(serve, responses, fault):
    samples = send(serve(*responses).url, count=5, max_time=1)
    assert faults(samples) == {fault} and all(sample.accepted for sample in samples)


def test_data_is_sent_once_and_as_curl_sends_it(serve, tmp_path):
    (tmp_path / "data").write_text("b=Zürich\n&c=3\n", "utf-16", newline="\r\n")
    body = read_data(["a=1", f"@{tmp_path / 'data'}"])
    server = serve(b"HTTP/1.1 303 See Other\r\nContent-Length: 0\r\n\r\n", None)
    samples = send(server.url, method="PUT", body=body)
    assert len(server.requests) == len(samples) and faults(samples, ClientKind.NEW) == {None}
    head, sent = server.requests[0].split("\r\n\r\n")
    assert head.startswith("PUT / ") and sent == "a=1&b=Zürich&c=3"
    assert "Content-Type: application/x-www-form-urlencoded" in head

    server = serve(LAST)
    send(server.url, 1, method="POST", body=b"{}", headers=(("content-type", "application/json"),))
    assert server.requests[0].lower().count("content-type") == 1 and "/json" in server.requests[0]


def test_a_header_that_the_library_refuses_is_a_fault_and_is_not_shown(serve):
    samples = send(serve(OK).url, count=1, headers=(("Key", "s3cret\nMore: 1"),))
    assert faults(samples) == {"the URL or a header cannot be sent"}


@pytest.mark.parametrize("scheme", ["http", "tcp"])
def test_a_closed_port_refuses(scheme):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"{scheme}://127.0.0.1:{closed.getsockname()[1]}"
        samples = send(url, count=5)
    assert {(sample.fault, sample.accepted) for sample in samples} == {
        ("connection refused", False)
    }


def test_tcp_only_connects(serve):
    server = serve(OK)
    samples = send(f"tcp://localhost:{server.port}", count=10)
    assert {(sample.client, sample.fault) for sample in samples} == {(ClientKind.NEW, None)}
    assert server.source_ports and not server.requests


def test_the_names_of_pods_are_found_in_headers_and_body_but_never_our_own_headers(serve):
    response = (
        b"HTTP/1.1 200 OK\r\nConnection: close\r\nX-Pod: web-6d4-x7k2p\r\n\r\n"
        b"web-0.web.shop.svc cobweb-1 web-secret"
    )
    samples = send(serve(response).url, count=3, workload="web", headers=(("Key", "web-secret"),))
    assert {sample.names for sample in samples} == {("web-6d4-x7k2p", "web-0")}


def test_headers_are_as_curls(serve, tmp_path):
    (tmp_path / "headers").write_bytes(b"\xef\xbb\xbfX-File: 1\r\n\r\nX-File: 2\r\n")
    options = ["Host: shop.example", "Accept:", "X-Empty;", f"@{tmp_path / 'headers'}"]
    server = serve(LAST)
    url, credentials = read_url(f"me:pw@127.0.0.1:{server.port}/a?b=c")
    send(url, count=1, headers=(*read_headers(options), *credentials))
    first, *lines = server.requests[0].splitlines()
    assert first == "GET /a?b=c HTTP/1.1" and "pw" not in url
    assert {"Host: shop.example", "X-Empty: ", "X-File: 1", "X-File: 2"} < set(lines)
    assert "Authorization: Basic bWU6cHc=" in lines
    assert not any(line.startswith("Accept") for line in lines)


@pytest.mark.parametrize("header", ["Bearer s3cret", "Key: s3cret\r\nMore: 1", "A b: s3cret"])
def test_a_bad_header_is_refused_without_being_shown(header):
    with pytest.raises(DrillError, match="header number 2") as refusal:
        read_headers(["Good: 1", header])
    assert "s3cret" not in str(refusal.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_are_read_as_editors_and_powershell_save_them(tmp_path, encoding):
    file = tmp_path / "file"
    file.write_text("X-Town: Zürich\n\nKey: 1\n", encoding, newline="\r\n")
    assert read_headers([f"@{file}"]) == [("X-Town", "Zürich"), ("Key", "1")]

    pem = tls.issue().ca.decode()
    file.write_text(f"# Főtanúsítvány\n{pem}", encoding)
    assert read_authorities(file) == f"# Ftanstvny\n{pem}"


def test_a_header_file_in_another_encoding_is_refused_with_its_line(tmp_path):
    (tmp_path / "headers").write_text("Key: s3cret\nX-Town: Zürich\n", "latin-1")
    with pytest.raises(DrillError, match="line 2 is not valid UTF-8"):
        read_headers([f"@{tmp_path / 'headers'}"])


@pytest.mark.parametrize("url", ["", "ftp://host", "tcp://host", "http://host:port", "http://"])
def test_a_bad_url_is_refused(url):
    with pytest.raises(DrillError, match="--url"):
        read_url(url)


def test_https_is_verified_unless_insecure(serve, tmp_path):
    credentials = tls.issue()
    (tmp_path / "server.pem").write_bytes(credentials.certificate + credentials.key)
    (tmp_path / "ca.pem").write_bytes("\ufeff# Főtanúsítvány\n".encode() + credentials.ca)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "server.pem")
    port = serve(LAST, context=context).port
    trusted = {"authorities": read_authorities(tmp_path / "ca.pem")}

    def fault(host, **options):
        # Slowly, or a busy machine falls behind with the handshakes until they time out.
        samples = send(f"https://{host}:{port}", count=1, rate=6, address="127.0.0.1", **options)
        [found] = faults(samples)
        return found

    assert fault(tls.HOST, **trusted) is None
    assert fault(tls.HOST).startswith("certificate refused")
    assert "mismatch" in fault("localhost", **trusted)
    assert fault("localhost", insecure=True) is None
