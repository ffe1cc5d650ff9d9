"""What `lameduck watch` serves as the observer: /metrics and /healthz.

Prometheus' increase() misses the count that a series is born with. So a workload's series are
exported at 0 while it has a running pod, before any of them is stopped.
"""

import os
import socket
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Generic, Self, TypeVar

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector

from webhook.kube.owners import WorkloadId
from webhook.planner import printable
from webhook.termination.monitor import Monitor
from webhook.termination.records import ShutdownOutcome, ShutdownRecord

K = TypeVar("K")

OTHER = "(other)"  # No object can have this name.
MOST_WORKLOADS, MOST_NAMESPACES = 2000, 500
IDLE_SECONDS = 3600
_BUCKETS = (1, 2, 5, 10, 15, 20, 30, 45, 60, 120, 300, 600)
_LONGEST_NAME = 253
_SHORT_LIVED = ("Pod", "Job")  # Each run has a new name.
# A restart forgets the pods that are stopping, so it must not follow every short outage.
UNHEALTHY_AFTER = 300


@dataclass(slots=True)
class _Counts:
    used: float = 0
    outcomes: Counter[ShutdownOutcome] = field(default_factory=Counter)
    seconds: Counter[float] = field(default_factory=Counter)  # by the bucket's upper bound
    seconds_sum: int = 0


class _Series(Generic[K]):
    """Counts for a bounded number of keys. One that is idle for long makes room for another."""

    def __init__(self, most: int) -> None:
        self.counts: dict[K, _Counts] = {}
        self._most = most

    def use(self, key: K, now: float) -> _Counts | None:
        """None if there is no room."""
        if key not in self.counts:
            if len(self.counts) >= self._most:
                return None
            self.counts[key] = _Counts()
        self.counts[key].used = now
        return self.counts[key]

    def expire(self, now: float) -> None:
        self.counts = {key: c for key, c in self.counts.items() if now - c.used < IDLE_SECONDS}


class ShutdownMetrics(Collector):
    def __init__(self, monitor: Monitor, clock: Callable[[], float] = time.monotonic) -> None:
        self._monitor, self._clock = monitor, clock
        self._lock = threading.Lock()
        self._workloads = _Series[tuple[str, str]](MOST_WORKLOADS)
        # A namespace holds the histogram, and the outcomes of its workloads that have no series.
        self._namespaces = _Series[str](MOST_NAMESPACES)
        self._elsewhere = _Counts()
        self._registry = CollectorRegistry()
        self._registry.register(self)
        ProcessCollector(registry=self._registry)

    def add(self, record: ShutdownRecord) -> None:
        with self._lock:
            namespace, workload = self._use(record.workload)
            workload.outcomes[record.outcome] += 1
            if (seconds := record.seconds) is not None:
                namespace.seconds[next((b for b in _BUCKETS if seconds <= b), float("inf"))] += 1
                namespace.seconds_sum += seconds

    def render(self) -> bytes:
        with self._lock:
            for workload in sorted(self._monitor.workloads()):
                self._use(workload)
            self._workloads.expire(self._clock())
            self._namespaces.expire(self._clock())
            return generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        namespaces = self._namespaces.counts | {OTHER: self._elsewhere}
        others = {(name, OTHER): counts for name, counts in namespaces.items()}
        shutdowns = CounterMetricFamily(
            "lameduck_shutdowns",
            "Running pods that were stopped.",
            labels=["namespace", "workload", "outcome"],
        )
        for labels, counts in (self._workloads.counts | others).items():
            for outcome in ShutdownOutcome:
                shutdowns.add_metric([*labels, outcome.value], counts.outcomes[outcome])
        yield shutdowns

        seconds = HistogramMetricFamily(
            "lameduck_shutdown_seconds",
            "Time from a pod's deletion to the end of its last container.",
            labels=["namespace"],
        )
        for name, counts in namespaces.items():
            seconds.add_metric([name], list(_buckets(counts)), counts.seconds_sum)
        yield seconds
        yield from self._gauges()

    def _gauges(self) -> Iterator[Metric]:
        yield GaugeMetricFamily(
            "lameduck_watch_connected",
            "1 while the watch on pods works.",
            value=1 if self._monitor.out_of_touch is None else 0,
        )
        pods = GaugeMetricFamily("lameduck_watch_pods", "Pods that are followed.", labels=["state"])
        stopping = len(self._monitor.stopping())
        pods.add_metric(["running"], max(0, self._monitor.pod_count - stopping))
        pods.add_metric(["stopping"], stopping)
        yield pods

    def _use(self, workload: WorkloadId) -> tuple[_Counts, _Counts]:
        """Where the workload's seconds are counted, and where its outcomes."""
        now = self._clock()
        namespace = self._namespaces.use(workload.namespace, now) or self._elsewhere
        # An owner's name is any text, unlike the name of a namespace.
        name = printable(workload.name, _LONGEST_NAME)
        if workload.kind in _SHORT_LIVED or name == OTHER:
            return namespace, namespace
        return namespace, self._workloads.use((workload.namespace, name), now) or namespace


def _buckets(counts: _Counts) -> Iterator[tuple[str, int]]:
    so_far = 0
    for bound in _BUCKETS:
        so_far += counts.seconds[bound]
        yield f"{bound:.1f}", so_far
    yield "+Inf", counts.seconds.total()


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
