"""Starts the server on its two ports, and drains it when told to stop."""

import signal
import socket
import ssl
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import uvicorn
from starlette.types import ASGIApp

from webhook import __version__
from webhook.planner import Config
from webhook.server import limits, log, runtime
from webhook.server.admission import ROUTES, Admission
from webhook.server.http.app import health_app, webhook_app
from webhook.server.http.connection import Connection
from webhook.server.http.listener import Listener, bind
from webhook.server.metrics import Metrics
from webhook.tls import SelfManaged, ServingCertificate, keep_certificate


@dataclass(frozen=True)
class Options:
    host: str | None
    port: int
    health_port: int
    cert_dir: Path
    self_managed: SelfManaged | None
    drain_seconds: int


def run(config: Config, options: Options) -> None:
    """Serve until SIGTERM or SIGINT. Raises ListenError or CertificateError if it can't start."""
    log.capture_logging()
    # Once it has drained, uvicorn raises the signal again for the handler that it found.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: sys.exit(0))
    with (
        bind(options.host, options.port) as webhook_socket,
        bind(options.host, options.health_port) as health_socket,
        keep_certificate(options.cert_dir, options.self_managed) as certificate,
    ):
        _Server(config, certificate, options.drain_seconds).run([webhook_socket, health_socket])


class _Server(uvicorn.Server):
    """uvicorn on our listeners. In its lame-duck period, each reply closes its connection."""

    def __init__(self, config: Config, certificate: ServingCertificate, drain_seconds: int) -> None:
        self._certificate = certificate
        metrics = Metrics(lambda: certificate.not_after)
        self._health = _configure(health_app(metrics, self._why_not_ready))
        webhook = webhook_app(Admission(route, config, metrics) for route in ROUTES)
        every_second = {"callback_notify": _tidy_up, "timeout_notify": 0}
        super().__init__(_configure(webhook, timeout_lame_duck=drain_seconds, **every_second))

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        assert sockets
        webhook_socket, health_socket = sockets
        await super().startup([])
        self._listen(webhook_socket, self.config, self._certificate.context, limits.MAX_CONNECTIONS)
        self._listen(health_socket, self._health, None, limits.MAX_HEALTH_CONNECTIONS)
        runtime.tune()
        host, port = webhook_socket.getsockname()[:2]
        health_port = health_socket.getsockname()[1]
        log.write(
            "info", "listening", version=__version__, host=host, port=port, healthPort=health_port
        )

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        log.write("info", "draining", seconds=self.config.timeout_lame_duck)
        await super().shutdown()
        log.write("info", "stopped")

    def _listen(
        self, sock: socket.socket, config: uvicorn.Config, tls: ssl.SSLContext | None, capacity: int
    ) -> None:
        new_connection = partial(Connection, config, self.server_state, {})
        self.servers.append(Listener(sock, tls, new_connection, capacity))  # type: ignore[arg-type]

    def _why_not_ready(self) -> str | None:
        if self.should_exit:
            return "shutting down"
        return None if self._certificate.ready else "no valid certificate"


async def _tidy_up() -> None:
    runtime.return_free_memory()
    log.flush()


def _configure(app: ASGIApp, **more: Any) -> uvicorn.Config:
    return uvicorn.Config(
        app,
        http=Connection,
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        date_header=False,
        timeout_keep_alive=limits.KEEP_ALIVE,
        # Only a backstop: every connection has ended by then.
        timeout_graceful_shutdown=int(limits.LINGER) + 1,
        **more,
    )
