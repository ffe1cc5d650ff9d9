"""The observer's port, with /healthz and /metrics."""

import os
import socket
import sys
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from webhook.report.watch.metrics import ShutdownMetrics
from webhook.termination.monitor import Monitor

# A restart forgets the pods that are stopping, so it must not follow every short outage.
UNHEALTHY_AFTER = 300


class MetricsEndpoint(ThreadingHTTPServer):
    """Like `serve`, it listens on all addresses only in a cluster. Raises OSError."""

    def __init__(self, port: int, monitor: Monitor) -> None:
        self.monitor, self.metrics = monitor, ShutdownMetrics(monitor)
        host = "" if "KUBERNETES_SERVICE_HOST" in os.environ else "127.0.0.1"
        both = not host and socket.has_dualstack_ipv6()
        family = socket.AF_INET6 if both else socket.AF_INET
        listener = socket.create_server((host, port), family=family, dualstack_ipv6=both)
        super().__init__((host, port), _Handler, bind_and_activate=False)
        self.socket.close()
        self.socket = listener

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, request: Any, client_address: Any) -> None:
        # A scraper that hangs up is not worth a traceback in the log.
        if not isinstance(sys.exception(), OSError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: MetricsEndpoint
    timeout = 10

    def do_GET(self) -> None:
        path = self.path.partition("?")[0]
        if path == "/metrics":
            self._answer(HTTPStatus.OK, self.server.metrics.render(), "; version=0.0.4")
        elif path != "/healthz":
            self._answer(HTTPStatus.NOT_FOUND, b"try /metrics or /healthz\n")
        elif (self.server.monitor.out_of_touch or 0) > UNHEALTHY_AFTER:
            self._answer(HTTPStatus.SERVICE_UNAVAILABLE, b"out of touch with the API server\n")
        else:
            self._answer(HTTPStatus.OK, b"ok\n")

    def log_message(self, *_: Any) -> None:
        """The log is the history of shutdowns, and probes don't belong in it."""

    def _answer(self, status: HTTPStatus, body: bytes, version: str = "") -> None:
        self.send_response(status)
        self.send_header("Content-Type", f"text/plain{version}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
