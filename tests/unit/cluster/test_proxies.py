"""Proxies on loopback. Each leads to the test's server, whatever name it is asked for."""

import base64
import select
import socket
import threading
from socketserver import StreamRequestHandler, ThreadingTCPServer

import pytest

from tests.unit.cluster.scripted import SECRET
from webhook.cluster.client import ClusterError
from webhook.cluster.kubeconfig import ClusterEntry
from webhook.cluster.transport import choose_proxy, parse_url

PRIVATE = "https://api.cluster.invalid:6443"  # Only the proxy knows this name.


class Tunnel(StreamRequestHandler):
    rbufsize = 0

    def setup(self):
        if self.server.tls:
            self.request = self.server.tls.wrap_socket(self.request, server_side=True)
        super().setup()

    def handle(self):
        first = self.rfile.read(1)
        self.server.asked.append(self.socks() if first == b"\x05" else self.connect())
        with socket.create_connection(("127.0.0.1", self.server.target)) as upstream:
            other = {upstream: self.connection, self.connection: upstream}
            while data := (ready := select.select(other, [], [])[0][0]).recv(65536):
                other[ready].sendall(data)

    def connect(self):
        target = self.rfile.readline().split()[1].decode()
        lines = (line.decode().strip() for line in iter(self.rfile.readline, b"\r\n"))
        login = dict(line.split(": ") for line in lines)["proxy-authorization"].split()[1]
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        return target, base64.b64decode(login).decode()

    def socks(self):
        def field():
            return self.rfile.read(self.rfile.read(1)[0]).decode()

        field()  # the ways to log in
        self.wfile.write(b"\x05\x02")
        self.rfile.read(1)
        login = f"{field()}:{field()}"
        self.wfile.write(b"\x01\x00")
        assert self.rfile.read(4) == b"\x05\x01\x00\x03"  # connect, by name
        target = f"{field()}:{int.from_bytes(self.rfile.read(2))}"
        self.wfile.write(b"\x05\x00\x00\x01" + bytes(6))
        return target, login


@pytest.fixture
def proxy(server):
    with ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as proxy:
        proxy.daemon_threads, proxy.target, proxy.asked = True, server.server_port, []
        proxy.tls = None
        threading.Thread(target=proxy.serve_forever, args=(0.01,)).start()
        yield proxy
        proxy.shutdown()


@pytest.mark.parametrize("scheme", ["http", "https", "socks5"])
def test_a_proxy_gets_the_servers_name_and_its_own_login(server, connect, proxy, scheme):
    if scheme == "https":
        proxy.tls = server.socket.context
    address = f"{scheme}://me:p%40ss@localhost:{proxy.server_address[1]}"
    assert connect(server=PRIVATE, **{"proxy-url": address}).get("/") == {}
    assert proxy.asked == [("api.cluster.invalid:6443", "me:p@ss")]
    assert "Proxy-Authorization" not in server.seen[0].headers


@pytest.mark.parametrize("scheme", ["http", "https", "socks5"])
def test_a_dead_proxy_is_named_without_its_password(connect, scheme):
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        address = f"{scheme}://me:{SECRET}@127.0.0.1:{dead.getsockname()[1]}"
        with pytest.raises(ClusterError, match=r"through the proxy .*refused") as raised:
            connect(**{"proxy-url": address}).get("/")
    assert SECRET not in str(raised.value)


@pytest.mark.parametrize(
    ("server", "own", "exceptions", "chosen"),
    [
        (PRIVATE, "", "", "http://env.invalid:3128"),
        (PRIVATE, "", "other.invalid, .cluster.invalid", None),
        (PRIVATE, "", "*.cluster.invalid", None),
        ("https://192.0.2.1", "", "192.0.2.0/24", None),
        ("https://127.0.0.1:6443", "", "", None),
        ("https://[::1]:6443", "", "", None),
        ("https://localhost:6443", "http://own.invalid", "*", "http://own.invalid"),
    ],
)
def test_the_proxy_is_the_one_that_kubectl_would_choose(
    monkeypatch, server, own, exceptions, chosen
):
    monkeypatch.setenv("HTTPS_PROXY", "env.invalid:3128")
    monkeypatch.setenv("NO_PROXY", exceptions)
    found = choose_proxy(ClusterEntry(proxy_url=own), parse_url(server, "the server"))
    assert (found and found.url) == chosen
