"""What `lameduck watch` serves as the observer: /metrics and /healthz.

Prometheus' increase() misses the count that a series is born with. So a workload's series are
exported at 0 while it has a running pod, before any of them is stopped.
"""

import os
import socket
import sys
import threading
import time
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    disable_created_metrics,
    generate_latest,
)

from webhook.kube.owners import WorkloadId
from webhook.planner import printable
from webhook.termination.monitor import Monitor
from webhook.termination.records import ShutdownOutcome, ShutdownRecord

_Labels = tuple[str, str]  # a namespace and a workload

OTHER = "(other)"  # No object can have this name.
MOST_WORKLOADS, MOST_NAMESPACES = 2000, 500
IDLE_SECONDS = 3600
_BUCKETS = (1, 2, 5, 10, 15, 20, 30, 45, 60, 120, 300, 600)
_LONGEST_NAME = 253
_SHORT_LIVED = ("Pod", "Job")  # Each run has a new name.
# A restart forgets the pods that are stopping, so it must not follow every short outage.
UNHEALTHY_AFTER = 300


class ShutdownMetrics:
    """The series are bounded in number. One that is idle for long makes room for another."""

    def __init__(self, monitor: Monitor, clock: Callable[[], float] = time.monotonic) -> None:
        self._monitor, self._clock = monitor, clock
        self._lock = threading.Lock()
        # When each was last used. A namespace has the histogram, and its workload `(other)`.
        self._namespaces: dict[_Labels, float] = {}
        self._workloads: dict[_Labels, float] = {}
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self._registry = registry = CollectorRegistry()
        self._shutdowns = Counter(
            "lameduck_shutdowns",
            "Running pods that were stopped.",
            ["namespace", "workload", "outcome"],
            registry=registry,
        )
        self._seconds = Histogram(
            "lameduck_shutdown_seconds",
            "Time from a pod's deletion to the end of its last container.",
            ["namespace"],
            buckets=_BUCKETS,
            registry=registry,
        )
        self._connected = Gauge(
            "lameduck_watch_connected", "1 while the watch on pods works.", registry=registry
        )
        self._pods = Gauge(
            "lameduck_watch_pods", "Pods that are followed.", ["state"], registry=registry
        )
        ProcessCollector(registry=registry)
        self._start_at_0(OTHER, OTHER)

    def add(self, record: ShutdownRecord) -> None:
        with self._lock:
            namespace, workload = self._labels_of(record.workload)
            self._shutdowns.labels(*workload, record.outcome.value).inc()
            if record.seconds is not None:
                self._seconds.labels(namespace).observe(record.seconds)

    def render(self) -> bytes:
        stopping = len(self._monitor.stopping())
        self._connected.set(self._monitor.out_of_touch is None)
        self._pods.labels("running").set(max(0, self._monitor.pod_count - stopping))
        self._pods.labels("stopping").set(stopping)
        with self._lock:
            for workload in sorted(self._monitor.workloads()):
                self._labels_of(workload)
            self._expire(self._workloads)
            self._expire(self._namespaces)
            return generate_latest(self._registry)

    def _labels_of(self, workload: WorkloadId) -> tuple[str, _Labels]:
        """Under which its seconds are counted, and under which its outcomes."""
        rest = workload.namespace, OTHER
        if not self._use(rest, self._namespaces, MOST_NAMESPACES):
            rest = OTHER, OTHER
        # An owner's name is any text, unlike the name of a namespace.
        own = workload.namespace, printable(workload.name, _LONGEST_NAME)
        lasts = workload.kind not in _SHORT_LIVED and workload.name != OTHER
        return rest[0], own if lasts and self._use(own, self._workloads, MOST_WORKLOADS) else rest

    def _use(self, labels: _Labels, used: dict[_Labels, float], most: int) -> bool:
        """False if there is no room for them."""
        if labels not in used:
            if len(used) >= most:
                return False
            self._start_at_0(*labels)
        used[labels] = self._clock()
        return True

    def _start_at_0(self, namespace: str, workload: str) -> None:
        for outcome in ShutdownOutcome:
            self._shutdowns.labels(namespace, workload, outcome.value)
        if workload == OTHER:
            self._seconds.labels(namespace)

    def _expire(self, used: dict[_Labels, float]) -> None:
        for namespace, workload in list(used):
            if self._clock() - used[namespace, workload] >= IDLE_SECONDS:
                del used[namespace, workload]
                for outcome in ShutdownOutcome:
                    self._shutdowns.remove(namespace, workload, outcome.value)
                if workload == OTHER:
                    self._seconds.remove(namespace)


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
        elif not self.server.monitor.began:
            self._answer(HTTPStatus.SERVICE_UNAVAILABLE, b"the pods have not been listed yet\n")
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
