"""Whether a pod's spec shows that it serves requests, for the setting `only-serving`."""

import re
from collections.abc import Iterable

from webhook.pod import Container

# Port names have at most 15 characters, so "httpmetrics" and "http-envoy-prom" both occur.
_FOR_OPERATORS = re.compile(
    r"metric|prometheus|telemetry|monitoring|health|liveness|readiness|pprof|profiling|profiler"
    r"|\b(?:prom|probes?|livez|readyz)\b"
)


def is_for_operators(port_name: str) -> bool:
    return _FOR_OPERATORS.search(port_name) is not None


def shows_serving(containers: Iterable[Container]) -> bool:
    for container in containers:
        if container.readiness_probe is not None:
            return True
        if any(not is_for_operators(port.name or "") for port in container.ports or ()):
            return True
    return False
