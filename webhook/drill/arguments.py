"""From the words of a command line to a request. Each mistake gets a sentence of its own."""

import base64
import re
import ssl
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from yarl import URL

from webhook.drill.load import LEAST_RATE, MOST_RATE, Load
from webhook.drill.plan import SENDERS, DrillError, DrillRequest, ServiceChoice
from webhook.kube.owners import WorkloadRef, parse_workload
from webhook.planner.settings.values import duration
from webhook.text import decode_text

_LONGEST = 6 * 3600
_MOST_DATA = 256 * 1024  # It must fit in a Secret.
Header = tuple[str, str | None]

_METHOD = re.compile(r"(?!CONNECT$)[A-Z][-A-Z]*", re.ASCII | re.IGNORECASE)
_HEADER = re.compile(r"([-!#$%&'*+.^_`|~\w]+)(?::([^\x00-\x08\x0a-\x1f\x7f]*)|;)", re.ASCII)


@dataclass(frozen=True, kw_only=True)
class DrillArguments:
    workload: str | None
    canary: bool
    keep: bool
    url: str | None
    service: str | None
    path: str | None
    scheme: str | None
    method: str | None
    data: list[str]
    headers: list[str]
    cacert: Path | None
    insecure: bool
    rate: int
    max_time: str
    senders: str | None
    evict: bool
    no_restart: bool
    duration: str | None
    timeout: str
    image: str | None
    pull_secrets: list[str]
    mesh: bool
    kubeconfig: Path | None
    context: str | None

    def request(self, namespace: str | None) -> DrillRequest:
        """With no namespace, the request's is empty."""
        if mistake := self._mistake():
            raise DrillError(mistake)
        cluster = {"--kubeconfig": self.kubeconfig, "--context": self.context}
        return DrillRequest(
            namespace=namespace or "",
            workload=self._workload(),
            load=self._load(),
            timeout=_seconds("--timeout", self.timeout),
            service=self._service(),
            scheme=self.scheme,
            path=self.path,
            evict=self.evict,
            senders=self._senders(),
            duration=None if self.duration is None else _seconds("--for", self.duration),
            image=self.image,
            pull_secrets=tuple(self.pull_secrets),
            mesh=self.mesh,
            keep=self.keep,
            cluster_options=tuple(f"{name}={value}" for name, value in cluster.items() if value),
        )

    def _mistake(self) -> str | None:
        url, service = self.url is not None, self.service is not None
        writes = self.method is not None or bool(self.data)
        mistakes = {
            "name one workload, such as deployment/web, or use --canary": (
                (self.workload is not None) == self.canary
            ),
            "give either --url or --service, not both": url and service,
            "--url sends from this machine, so it takes no --senders": (
                url and self.senders is not None
            ),
            "--evict takes the place of the restart, so it takes no --no-restart or --canary": (
                self.evict and (self.no_restart or self.canary)
            ),
            "the canary answers only GET, so it takes no -X or --data": self.canary and writes,
            "a drill that only connects sends nothing, so it takes no -X or --data": (
                writes and (self.scheme == "tcp" or (self.url or "").strip().startswith("tcp://"))
            ),
            "-X is an HTTP method, such as POST": (
                self.method is not None and not _METHOD.fullmatch(self.method.strip())
            ),
            "--canary has a Service of its own, so it takes no --service": self.canary and service,
            "--canary restarts its own pods, so it takes no --no-restart": (
                self.canary and self.no_restart
            ),
            "--keep goes with --canary": self.keep and not self.canary,
            "--no-restart and --for DURATION go together": (
                self.no_restart != (self.duration is not None)
            ),
            "--path and --scheme go with a workload's Service; a URL holds its own": (
                bool(self.path or self.scheme) and (url or self.canary)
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

    def _senders(self) -> int | None:
        text = str(SENDERS) if self.senders is None else self.senders.strip().lower()
        if text == "all":
            return None
        if not re.fullmatch(r"[1-9][0-9]{0,5}", text):
            raise DrillError(f"--senders is a number from 1, or all, not {self.senders!r}")
        return int(text)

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
            method=(self.method or ("POST" if self.data else "GET")).strip().upper(),
            body=read_data(self.data) if self.data else None,
        )


def _seconds(option: str, text: str) -> int:
    try:
        seconds = duration(text)
    except ValueError:
        seconds = 0
    if not 0 < seconds <= _LONGEST:
        raise DrillError(f"{option} is a duration from 1s to 6h, such as 90s or 5m, not {text!r}")
    return seconds


def read_url(text: str) -> tuple[str, list[Header]]:
    """The URL without its user and password, and the header that stands for those."""
    text = text.strip()
    try:
        url = URL(text if "://" in text else f"http://{text}")
    except ValueError:
        raise DrillError("--url has no valid host or port") from None
    if url.scheme not in ("http", "https", "tcp") or not url.host:
        raise DrillError("--url must be http://HOST, https://HOST or tcp://HOST:PORT")
    if not url.port:
        raise DrillError(f"--url needs a port, as in {url.scheme}://HOST:5432")
    if url.user is None and url.password is None:
        return str(url), []
    credentials = base64.b64encode(f"{url.user or ''}:{url.password or ''}".encode()).decode()
    return str(url.with_user(None)), [("Authorization", f"Basic {credentials}")]


def read_headers(options: Iterable[str]) -> list[Header]:
    """`Name: value` sets a header, `Name:` drops one, `Name;` is empty, and `@FILE` has many."""
    headers: list[Header] = []
    for number, line in enumerate(_lines(options), start=1):
        match = _HEADER.fullmatch(line.strip())
        if not match:
            raise DrillError(f"header number {number} is not one line of the form 'Name: value'")
        name, value = match.groups()
        headers.append((name, "" if value is None else value.strip() or None))
    return headers


def read_data(options: Iterable[str]) -> bytes:
    """They are joined by `&`, and `@FILE` loses its line breaks."""
    parts = (re.sub("[\r\n]", "", _read(Path(o[1:]))) if o[:1] == "@" else o for o in options)
    data = "&".join(parts).encode(errors="surrogateescape")
    if len(data) > _MOST_DATA:
        raise DrillError(
            f"--data holds {len(data):,} bytes, and a drill sends {_MOST_DATA:,} at most"
        )
    return data


def read_authorities(path: Path) -> str:
    # OpenSSL takes only ASCII, and only a bundle's comments can be anything else.
    pem = _read(path, errors="ignore").encode("ascii", "ignore").decode()
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=pem)
    except (ssl.SSLError, ValueError):
        raise DrillError(f"{path} holds no certificate in PEM form") from None
    return pem


def _lines(options: Iterable[str]) -> Iterator[str]:
    for option in options:
        if option.startswith("@"):
            yield from filter(str.strip, _read(Path(option[1:])).splitlines())
        else:
            yield option


def _read(path: Path, errors: str = "strict") -> str:
    try:
        return decode_text(
            sys.stdin.buffer.read() if path == Path("-") else path.read_bytes(), errors
        )
    except OSError as error:
        raise DrillError(f"cannot read {path}: {error.strerror}") from error
    except ValueError as error:
        raise DrillError(f"cannot read {path}: {error}") from None
