"""Which of a container's ports take requests that somebody would miss."""

import re
from collections.abc import Iterable

from webhook.pod import Container

# Port names have at most 15 characters, so "httpmetrics" and "http-envoy-prom" both occur.
_FOR_OPERATORS = re.compile(
    r"metric|exporter|prometheus|telemetry|monitoring|liveness|readiness|pprof|profiling|profiler"
    r"|healthz?\b|^(?:(?:https?|tcp|grpc)-)?healthcheck(?:-port)?$|\b(?:prom|probes?|livez|readyz)\b"
)
_ONLY_SCRAPED = re.compile(
    r"kube-state-metrics|kube-rbac-proxy|cadvisor|.*config-reloader|configmap-reload"
)
_EXPORTERS_PORTS = range(9100, 10000)  # Prometheus keeps a list of who has which


def is_for_operators(container: Container, port_name: str) -> bool:
    """A port that is named after the program, as Prometheus's own may be, is its main one."""
    is_its_own = _program(container) in port_name.split("-")
    return _FOR_OPERATORS.search(port_name) is not None and not is_its_own


def is_only_scraped(container: Container, port: int) -> bool:
    """An exporter of metrics or one of its sidecars, and not an exporter of, say, invoices."""
    program = _program(container)
    if program.endswith("exporter"):
        by_name = re.search("prom|metric|_exporter", container.image or "")
        return port in _EXPORTERS_PORTS or by_name is not None
    return _ONLY_SCRAPED.fullmatch(program) is not None


def shows_serving(containers: Iterable[Container]) -> bool:
    """For the setting `only-serving`."""
    for container in containers:
        if container.readiness_probe is not None:
            return True
        if any(not is_for_operators(container, port.name or "") for port in container.ports or ()):
            return True
    return False


def _program(container: Container) -> str:
    """The last part of its image's repository."""
    return (container.image or "?").partition("@")[0].rpartition("/")[2].partition(":")[0]
