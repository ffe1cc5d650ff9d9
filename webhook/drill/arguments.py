"""From the words of a command line to a request. Each mistake gets a sentence of its own."""

from dataclasses import dataclass
from pathlib import Path

from webhook.drill.errors import DrillError
from webhook.drill.load.model import LEAST_RATE, MOST_RATE, Load
from webhook.drill.load.options import read_authorities, read_headers, read_url
from webhook.drill.plan import DrillRequest, ServiceChoice
from webhook.kube.owners import WorkloadRef, parse_workload
from webhook.planner.settings.values import duration

_LONGEST = 6 * 3600  # Every sample is kept in memory.


@dataclass(frozen=True, kw_only=True)
class DrillArguments:
    workload: str | None
    canary: bool
    keep: bool
    url: str | None
    service: str | None
    path: str | None
    scheme: str | None
    headers: list[str]
    cacert: Path | None
    insecure: bool
    rate: int
    max_time: str
    no_restart: bool
    duration: str | None
    timeout: str
    image: str | None
    pull_secrets: list[str]
    mesh: bool

    def request(self, namespace: str | None) -> DrillRequest:
        """With no namespace, the request's is empty."""
        if mistake := self._mistake():
            raise DrillError(mistake)
        return DrillRequest(
            namespace=namespace or "",
            workload=self._workload(),
            load=self._load(),
            timeout=_seconds("--timeout", self.timeout),
            service=self._service(),
            scheme=self.scheme,
            path=self.path or "/",
            duration=None if self.duration is None else _seconds("--for", self.duration),
            image=self.image,
            pull_secrets=tuple(self.pull_secrets),
            mesh=self.mesh,
            keep=self.keep,
        )

    def _mistake(self) -> str | None:
        url, service = self.url is not None, self.service is not None
        mistakes = {
            "name one workload, such as deployment/web, or use --canary": (
                (self.workload is not None) == self.canary
            ),
            "say where the requests go, with either --url or --service": (
                not self.canary and url == service
            ),
            "--canary has a Service of its own, so it takes no --service": self.canary and service,
            "--canary restarts its own pods, so it takes no --no-restart": (
                self.canary and self.no_restart
            ),
            "--keep goes with --canary": self.keep and not self.canary,
            "--no-restart and --for DURATION go together": (
                self.no_restart != (self.duration is not None)
            ),
            "--path and --scheme go with --service; a URL holds its own": (
                bool(self.path or self.scheme) and not service
            ),
            "--scheme is http, https or tcp": self.scheme not in (None, "http", "https", "tcp"),
            f"--rate is from {LEAST_RATE} to {MOST_RATE} requests a second": (
                not LEAST_RATE <= self.rate <= MOST_RATE
            ),
        }
        return next((sentence for sentence, made in mistakes.items() if made), None)

    def _workload(self) -> WorkloadRef | None:
        try:
            return None if self.workload is None else parse_workload(self.workload)
        except ValueError as error:
            raise DrillError(str(error)) from None

    def _service(self) -> ServiceChoice | None:
        if self.service is None:
            return None
        kind, _, rest = self.service.strip().rpartition("/")
        name, _, port = rest.partition(":")
        if not name or kind not in ("", "svc", "service", "services"):
            raise DrillError("--service is NAME or NAME:PORT, and its path goes in --path")
        return ServiceChoice(name, port or None)

    def _load(self) -> Load:
        url, credentials = ("", []) if self.url is None else read_url(self.url)
        headers = read_headers(self.headers)
        if not any(name.lower() == "authorization" for name, _ in headers):
            headers += credentials
        if self.canary and url.startswith("tcp://"):
            raise DrillError("the canary's name is in its answer, so --url must be http or https")
        if self.canary and any(name.lower() == "user-agent" for name, _ in headers):
            raise DrillError("the canary knows a drill by its User-Agent, so -H cannot set that")
        return Load(
            url,
            self.rate,
            _seconds("--max-time", self.max_time),
            tuple(headers),
            read_authorities(self.cacert) if self.cacert else None,
            self.insecure,
        )


def _seconds(option: str, text: str) -> int:
    try:
        seconds = duration(text)
    except ValueError:
        seconds = 0
    if not 0 < seconds <= _LONGEST:
        raise DrillError(f"{option} is a duration from 1s to 6h, such as 90s or 5m, not {text!r}")
    return seconds
