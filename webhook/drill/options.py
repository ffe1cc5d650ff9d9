"""From the words of a command line to a request. Each mistake gets a sentence of its own."""

import base64
import re
import ssl
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal

from msgspec import structs
from yarl import URL

from webhook.drill.load import LEAST_RATE, MOST_RATE, Load
from webhook.drill.plan import DrillError, DrillRequest
from webhook.planner.settings.values import duration
from webhook.text import decode_text

Header = tuple[str, str | None]

_LONGEST = 6 * 3600
_MOST_DATA = 256 * 1024  # It must fit in a Secret.
_METHOD = re.compile(r"(?!CONNECT$)[A-Z][-A-Z]*")
_HEADER = re.compile(r"([-!#$%&'*+.^_`|~\w]+)(?::([^\x00-\x08\x0a-\x1f\x7f]*)|;)", re.ASCII)


def check(request: DrillRequest, canary: bool, no_restart: bool) -> None:
    """Raises DrillError if the options do not go together."""
    load = request.load
    writes = load.method != "GET" or load.body is not None
    connects_only = load.connects_only or request.scheme == "tcp"
    agent = any(name.lower() == "user-agent" for name, _ in load.headers)
    mistakes = {
        "name one workload, such as deployment/web, or use --canary": (
            bool(request.workload) == canary
        ),
        "give either --url or --service, not both": load.url and request.service,
        "--url sends from this machine, so it takes no --senders": load.url and request.senders,
        "--evict takes the place of the restart, so it takes no --no-restart or --canary": (
            request.evict and (no_restart or canary)
        ),
        "the canary answers only GET, so it takes no -X or --data": canary and writes,
        "a drill that only connects takes no -X or --data": connects_only and writes,
        "-X is an HTTP method, such as POST": not _METHOD.fullmatch(load.method),
        "--canary has a Service of its own, so it takes no --service": canary and request.service,
        "--canary restarts its own pods, so it takes no --no-restart": canary and no_restart,
        "--keep goes with --canary": request.keep and not canary,
        "--no-restart and --for DURATION go together": no_restart != bool(request.duration),
        "--path and --scheme go with a workload's Service; a URL holds its own": (
            (request.path or request.scheme) and (load.url or canary)
        ),
        "--scheme is http, https or tcp": request.scheme not in (None, "http", "https", "tcp"),
        "the canary answers with its name, so --url must be http or https": canary
        and connects_only,
        "the canary knows a drill by its User-Agent, so -H cannot set that": canary and agent,
        f"--rate is from {LEAST_RATE} to {MOST_RATE} requests a second": (
            not LEAST_RATE <= load.rate <= MOST_RATE
        ),
    }
    for sentence, made in mistakes.items():
        if made:
            raise DrillError(sentence)


def read_seconds(option: str, text: str) -> int:
    with suppress(ValueError):
        if 0 < (seconds := duration(text)) <= _LONGEST:
            return seconds
    raise DrillError(f"{option} is a duration from 1s to 6h, such as 90s or 5m, not {text!r}")


def read_senders(text: str) -> int | Literal["all"]:
    if text.strip().lower() == "all":
        return "all"
    if not re.fullmatch(r"[1-9][0-9]{0,5}", text.strip()):
        raise DrillError(f"--senders is a number from 1, or all, not {text!r}")
    return int(text)


def read_service(text: str) -> tuple[str, str | None]:
    """Its name and its port."""
    kind, _, rest = text.strip().rpartition("/")
    name, _, port = rest.partition(":")
    if not name or kind not in ("", "svc", "service", "services"):
        raise DrillError("--service is NAME or NAME:PORT, and its path goes in --path")
    return name, port or None


def read_load(
    load: Load, url: str | None, method: str | None, headers: list[str], data: list[str]
) -> Load:
    """Adds to `load` what the options say that are as curl's."""
    url, credentials = ("", []) if url is None else read_url(url)
    given = read_headers(headers)
    if not any(name.lower() == "authorization" for name, _ in given):
        given += credentials
    method = ("POST" if data else "GET") if method is None else method.strip().upper()
    body = read_data(data) if data else None
    return structs.replace(load, url=url, method=method, headers=tuple(given), body=body)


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
