"""What /metrics shows. Every label's values come from a fixed list, never from a request."""

from collections.abc import Callable, Iterable, Iterator

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Histogram,
    ProcessCollector,
    disable_created_metrics,
    generate_latest,
)
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from webhook.planner import Finding, FindingId
from webhook.server import log
from webhook.server.review import Result

_BUCKETS = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 2.5)


class Metrics:
    media_type = "text/plain; version=0.0.4; charset=utf-8"

    def __init__(self, certificate_expiry: Callable[[], float | None] = lambda: None) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self._registry = registry = CollectorRegistry()
        self._reviews = Counter(
            "lameduck_reviews", "Admission reviews.", ["route", "outcome"], registry=registry
        )
        self._duration = Histogram(
            "lameduck_review_duration_seconds",
            "Time from the last byte of a review to its answer.",
            ["route"],
            buckets=_BUCKETS,
            registry=registry,
        )
        findings = Counter("lameduck_findings", "Findings in reviews.", ["id"], registry=registry)
        # Every series starts at 0, so that rate() sees its first event.
        self._findings = {each: findings.labels(each.value) for each in FindingId}
        registry.register(_Expiry(certificate_expiry))
        registry.register(log.DROPPED)
        ProcessCollector(registry=registry)

    def recorder(self, route: str) -> Callable[[Result, Iterable[Finding], float], None]:
        """Counts one review on this route. Its series are looked up once, here."""
        reviews = {result: self._reviews.labels(route, result.value) for result in Result}
        duration = self._duration.labels(route)

        def record(result: Result, findings: Iterable[Finding], seconds: float) -> None:
            reviews[result].inc()
            duration.observe(seconds)
            for finding in findings:
                self._findings[finding.id].inc()

        return record

    def render(self) -> bytes:
        return generate_latest(self._registry)


class _Expiry(Collector):
    """Absent until there is a certificate: a 0 would read as one that expired in 1970."""

    def __init__(self, not_after: Callable[[], float | None]) -> None:
        self._not_after = not_after

    def collect(self) -> Iterator[GaugeMetricFamily]:
        if (not_after := self._not_after()) is not None:
            yield GaugeMetricFamily(
                "lameduck_certificate_expiry_timestamp_seconds",
                "When the certificate being served expires, in Unix time.",
                value=not_after,
            )
