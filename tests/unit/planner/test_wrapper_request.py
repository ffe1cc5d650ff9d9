"""A wrapped httpGet hook, sent by the toolbox to servers on loopback."""

import socket
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.support.shells import ORDERS, Image, hurried, under_init

SECRET = {"name": "Authorization", "value": "Bearer made-up"}


class Recording(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, self.headers))
        status, location = self.server.replies.get(self.path, (200, None))
        self.send_response(status)
        if location:
            self.send_header("Location", location)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def serve():
    def start(address="127.0.0.1", handler=Recording):
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        try:
            server = type("Server", (HTTPServer,), {"address_family": family})(
                (address, 0), handler
            )
        except OSError:
            pytest.skip("this machine has no IPv6 loopback")
        server.requests, server.replies = [], {}
        stack.enter_context(server)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        stack.callback(server.shutdown)
        return server

    with ExitStack() as stack:
        yield start


@pytest.fixture
def send(tmp_path):
    def run(address, path="/a/quit", headers=(SECRET,), **settings):
        hook = {"httpGet": {"port": "admin", "path": path, "httpHeaders": list(headers)}}
        ports = [{"name": "admin", "containerPort": address[1]}]
        argv = hurried(image.wrap(hook, {"ports": ports}, **settings))
        env = {"LAMEDUCK_POD_IP": address[0], "http_proxy": "http://127.0.0.1:1"}
        return image.run(under_init(argv), **env)

    image = Image(tmp_path, "toolbox")
    return run


def paths(server):
    return [path for path, _ in server.requests]


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("status", [200, 500])
@pytest.mark.parametrize("address", ["127.0.0.1", "::1"])
def test_a_request_is_sent_once_and_its_status_is_ignored(serve, send, address, status, order):
    server = serve(address)
    server.replies["/leave%20now?a=1&b=$x"] = (status, "/not-a-redirect")
    headers = [{"name": "X-Why", "value": "$(id) 'a b'"}, {"name": "Host", "value": "shop.test"}]
    assert send(server.server_address, "leave now?a=1&b=$x", headers, order=order) == 0
    ((path, received),) = server.requests
    assert (path, received["X-Why"]) == ("/leave%20now?a=1&b=$x", "$(id) 'a b'")
    assert received.get_all("Host") == ["shop.test"]


@pytest.mark.parametrize("settings", [{}, {"before": "sleep 30"}])
def test_no_response_fails_the_hook(send, settings):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        assert send(unheard.getsockname(), **settings) == 1


@pytest.mark.parametrize(
    ("location", "path"),
    [
        ("/b?x=http://y/#z", "/b?x=http://y/"),
        ("now", "/a/now"),
        ("http://{own}/b", "/b"),
        ("//{own}/b", "/b"),
    ],
)
def test_a_redirect_on_the_pods_own_address_is_followed(serve, send, location, path):
    server = serve()
    own = f"127.0.0.1:{server.server_port}"
    server.replies["/a/quit"] = (307, location.format(own=own))
    assert send(server.server_address) == 0
    assert paths(server) == ["/a/quit", path]
    assert {(h["Host"], h["Authorization"]) for _, h in server.requests} == {(own, SECRET["value"])}


@pytest.mark.parametrize("location", ["http://{other}/", "//{other}/"])
def test_a_redirect_to_another_host_is_not(serve, send, location):
    server, other = serve(), serve("127.0.0.10")
    server.replies["/a/quit"] = (302, location.format(other=f"127.0.0.10:{other.server_port}"))
    assert send(server.server_address) == 0
    assert (paths(server), paths(other)) == (["/a/quit"], [])


def test_a_loop_of_redirects_fails_after_ten_requests(serve, send):
    server = serve()
    server.replies["/a/quit"] = (301, "/a/quit")
    assert send(server.server_address) == 1
    assert len(server.requests) == 10


def test_the_connection_stays_open_until_the_body_has_come_and_no_longer(serve, send):
    class Slow(Recording):
        def do_GET(self):
            self.wfile.write(b"HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\n")
            self.connection.settimeout(0.3)
            with pytest.raises(TimeoutError):
                self.connection.recv(1)
            self.server.requests.append("still open")
            self.wfile.write(b"ok")
            self.connection.settimeout(60)
            self.connection.recv(1)

    server = serve(handler=Slow)
    assert send(server.server_address) == 0
    assert server.requests == ["still open"]


@pytest.mark.parametrize("order", ORDERS)
def test_it_is_sent_once_with_max_delay_and_a_wait(serve, send, order):
    server = serve()
    settings = {"order": order, "max_delay": "2", "wait_for_connections": "5"}
    assert send(server.server_address, "/flush", **settings) == 0
    assert paths(server) == ["/flush"]
