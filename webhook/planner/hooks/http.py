"""An httpGet hook as arguments for a wrapper, and back, and the shell text that sends it."""

import re
from typing import Any
from urllib.parse import quote

import msgspec
from msgspec import Struct

from webhook.planner.hooks.text import Text
from webhook.pod import Container

POD_IP = "LAMEDUCK_POD_IP"
POD_IP_VARIABLE = {"name": POD_IP, "valueFrom": {"fieldRef": {"fieldPath": "status.podIP"}}}

_TARGET = re.compile(r":([0-9]{1,5})(/.*)", re.DOTALL)
_HEADER_NAME = re.compile(r"[-!#$%&'*+.^_`|~0-9A-Za-z]+")
# Scheme, host, path and query. Not urlsplit, whose cache would keep each pod's path.
_URL = re.compile(r" *+(?:[A-Za-z][-+.A-Za-z0-9]*+:)?(?://[^/?#]*+)?([^?#]*+)(?:\?([^#]*+))?")
_MAX_PATH = 128 * 1024  # of one argument
_URL_PUNCTUATION = "/%?:@!$&'()*+,;=[]"
_DEFAULT_HEADERS = {"host": "$host:$port", "user-agent": "kube-lifecycle/lameduck", "accept": "*/*"}
# As the kubelet does, this follows redirects on the pod's own address only, reads 10 KiB of the
# body, and fails only if no response comes. BusyBox's wget would follow a redirect anywhere, and
# with no -e its nc would half-close the connection, which servers take for a client that has left.
_SEND = Text(r"""# Send the httpGet hook's request.
get='printf "%s\r\n" "$@" "Connection: close" ""
  IFS=$(printf " \t\r") size=10240; read -r x status x || exit
  while IFS=:$IFS read -r name value && [ "$name" ]; do case $status$name in
    30[12378][Ll]ocation) echo "$value" >&7;;
    ???[Cc]ontent-[Ll]ength) [ $value -gt $size ] || size=$value;; esac; done
  @tool head -c $size >/dev/null; true'
host=$LAMEDUCK_POD_IP; case $host in *:*) host="[$host]";; esac; url=http://$host$1; shift
for x; do shift; [ "$x" = --header ] || set -- "$@" "$x"; done
for hop in 1 2 3 4 5 6 7 8 9 10; do
  port=${url#"http://$host"}; path=/${port#*/}; port=${port%%/*}; port=${port#:}
  url=$(@tool nc $LAMEDUCK_POD_IP "${port:=80}" -e @tool sh -c "$get" get \
    "GET ${path%%#*} HTTP/1.1" @defaults"$@" 7>&1) || exit 1
  case $url in //*) url=http:$url;; /*) url=http://$host:$port$url;; ""|*://*) ;;
    *) path=${path%%\?*}; url=http://$host:$port${path%/*}/$url;; esac
  case $url in "http://$host"/*|"http://$host":*/*) ;; *) exit 0;; esac
done; exit 1""")


class _Header(Struct):
    name: str
    value: str | None = None


class _Request(Struct, rename="camel", forbid_unknown_fields=True):
    port: int | str
    path: str | None = None
    host: str | None = None
    scheme: str | None = None
    http_headers: list[_Header] | None = None


def arguments_of(http_get: dict[str, Any], container: Container) -> tuple[str, ...]:
    """`:PORT/PATH`, then the headers. Raises ValueError if the kubelet's request would differ."""
    try:
        request = msgspec.convert(http_get, _Request)
    except msgspec.ValidationError:
        raise ValueError("its httpGet has a field that lameduck cannot send") from None
    if request.host or (request.scheme or "HTTP") != "HTTP":
        raise ValueError("its httpGet uses HTTPS or a host, which only the kubelet can send")
    arguments = [f":{_port(request.port, container)}{_target(request.path or '')}"]
    for header in request.http_headers or ():
        value = header.value or ""
        if not _HEADER_NAME.fullmatch(header.name) or not value.replace("\t", " ").isprintable():
            raise ValueError("its httpGet has a header that is not valid HTTP")
        arguments += ["--header", f"{header.name}: {value}"]
    return tuple(arguments)


def http_get(arguments: tuple[str, ...]) -> dict[str, Any] | None:
    """The inverse, but for the port's name. None if these are not arguments of ours."""
    target = _TARGET.fullmatch(arguments[0]) if len(arguments) % 2 else None
    if not target or any(flag != "--header" for flag in arguments[1::2]):
        return None
    request: dict[str, Any] = {"path": target[2], "port": int(target[1]), "scheme": "HTTP"}
    if pairs := [header.partition(": ") for header in arguments[2::2]]:
        request["httpHeaders"] = [{"name": name, "value": value} for name, _, value in pairs]
    return request


def sending(arguments: tuple[str, ...], busybox: str) -> str:
    given = {header.partition(":")[0].lower() for header in arguments[2::2]}
    defaults = [f'"{k.title()}: {v}" ' for k, v in _DEFAULT_HEADERS.items() if k not in given]
    return _SEND.fill(tool=busybox, defaults="".join(defaults))


def _port(port: int | str, container: Container) -> int:
    if isinstance(port, str):
        named = (p.container_port for p in container.ports or () if p.name == port)
        port = next(named, int(port) if re.fullmatch(r"[0-9]{1,5}", port) else 0)
    if not 0 < port < 65536:
        raise ValueError("its httpGet names a port that the container does not have")
    return port


def _target(path: str) -> str:
    """As the kubelet does: the path is parsed as a URL, of which path and query are sent."""
    if len(path) > _MAX_PATH:
        raise ValueError("its httpGet has a path that is too long for an argument")
    url = _URL.match(path)
    assert url  # each part is optional
    target = quote(f"{url[1]}?{url[2]}" if url[2] else url[1], _URL_PUNCTUATION, errors="replace")
    if target.startswith("//") or not path.isprintable():
        raise ValueError("its httpGet has a path that is not a plain URL path")
    return target if target.startswith("/") else "/" + target
