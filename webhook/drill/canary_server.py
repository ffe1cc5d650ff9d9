"""What the canary's pods run: a server that answers with its name and outlasts any lag."""

import signal
import socket
import threading
import time
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from webhook.drill.load import PRODUCT

PORT = 8080


class CanaryServer(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, host: str, port: int, name: str) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        super().__init__((host, port), _Handler)
        self.name = name
        self.stopping = threading.Event()
        self.last_request = 0.0

    def serve_until_drained(self, silence: float) -> None:
        """Told to stop, it serves until a drill's requests have stayed away for `silence`."""
        threading.Thread(target=self.serve_forever, daemon=True).start()
        self.stopping.wait()
        while (remaining := self.last_request + silence - time.monotonic()) > 0:
            time.sleep(remaining)
        self.shutdown()

    def server_bind(self) -> None:
        # HTTPServer's own looks its name up in DNS, which takes long where a policy drops that.
        self.socket.bind(self.server_address)


class _Handler(BaseHTTPRequestHandler):
    server: CanaryServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        # Health checks go on for as long as the pod is there, so they must not keep it.
        if self.headers.get("User-Agent", "").startswith(PRODUCT):
            self.server.last_request = time.monotonic()
        body = f"{self.server.name}\n".encode()
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", "text/plain")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")
        if self.server.stopping.is_set():
            self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *arguments: object) -> None:
        pass


def serve_canary(host: str, name: str, silence: float) -> None:
    with CanaryServer(host, PORT, name) as server:
        signal.signal(signal.SIGTERM, lambda *_: server.stopping.set())
        server.serve_until_drained(silence)
