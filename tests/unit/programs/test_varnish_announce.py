"""The script of the profile varnish-announce, beside a real Varnish on loopback.

The server has the address 127.0.0.2 and lists a peer at 127.0.0.3, whose probes the tests send.
"""

import os
import re
import signal
import socket
import subprocess
import threading
import time
from contextlib import ExitStack, contextmanager
from http.client import HTTPResponse
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.support.shells import need
from webhook.planner.settings.profiles import BUILT_IN

OWN, PEER, ORIGIN, CLIENT = "127.0.0.2", "127.0.0.3", "127.0.0.4", "127.0.0.5"
PAGE = Path(__file__).parents[3] / "docs/varnish.md"
ANSWERS = "sub vcl_recv { return (synth(200)); }"
HEARTBEAT = f"GET /heartbeat HTTP/1.1\nHost: {OWN}\nConnection: close"


class Varnish:
    def __init__(self, folder, port):
        self.folder, self.port = folder, port

    def adm(self, *words):
        command = [self.folder / "varnishadm", "-t", "60", *words]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    def load(self, vcl):
        """As a controller does: the same file, under a new name."""
        for key, value in {"OWN": OWN, "PEER": PEER, "ORIGIN": ORIGIN, "PORT": self.port}.items():
            vcl = vcl.replace(f"${key}", str(value))
        head, _, included = vcl.partition("$INCLUDED")
        (self.folder / "included.vcl").write_text(included)
        (self.folder / "main.vcl").write_text(f'vcl 4.0;\n{head}\ninclude "./included.vcl";')
        name = f"v-{time.monotonic_ns()}"
        self.adm("vcl.load", name, self.folder / "main.vcl")
        self.adm("vcl.use", name)

    def ask(self, request="GET / HTTP/1.1\nHost: shop", source=CLIENT):
        with socket.create_connection((OWN, self.port), 30, (source, 0)) as connection:
            connection.sendall(f"{request}\n\n".replace("\n", "\r\n").encode())
            with HTTPResponse(connection, method="HEAD") as response:
                response.begin()
                return response

    def wait_until(self, condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline, self.adm("vcl.list")
            time.sleep(0.05)

    def wait_announced(self):
        self.wait_until(lambda: self.ask().will_close)

    @contextmanager
    def leaving(self):
        script = subprocess.Popen(
            [self.folder / "sh", "-c", BUILT_IN["varnish-announce"]["before"]],
            env={"PATH": f"{self.folder}:{os.environ['PATH']}"},
            start_new_session=True,
        )
        try:
            yield
        finally:
            os.killpg(script.pid, signal.SIGKILL)
            script.wait()

    def use_tools(self, shell, awk):
        for name, program in (("sh", shell), ("awk", awk)):
            (self.folder / name).unlink(missing_ok=True)
            (self.folder / name).symlink_to(need(program))


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("varnish")
    programs = {
        "varnishadm": f'{need("varnishadm")} -n {folder}/work "$@"',
        "hostname": f"echo {OWN}",
    }
    for name, line in programs.items():
        (folder / name).write_text(f"#!/bin/sh\nexec {line}\n")
        (folder / name).chmod(0o755)
    options = f"-F -j none -a {OWN}:0 -b {ORIGIN}:1 -s malloc,4m -p thread_pool_min=10".split()
    with ExitStack() as cleanup:
        process = subprocess.Popen([need("varnishd"), "-n", folder / "work", *options])
        cleanup.enter_context(process)
        cleanup.callback(process.terminate)
        varnish = Varnish(folder, None)
        varnish.wait_until(lambda: "running" in varnish.adm("status"))
        varnish.port = int(varnish.adm("debug.listen_address").split()[-1])
        varnish.adm("param.set", "vcc_err_unref", "off")
        yield varnish


@pytest.fixture
def varnish(server):
    server.use_tools("dash", "awk")
    return server


@contextmanager
def serving(address):
    class Origin(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Length", "0")
            self.end_headers()

    with ThreadingHTTPServer((address, 0), Origin) as origin:
        threading.Thread(target=origin.serve_forever).start()
        try:
            yield origin.server_port
        finally:
            origin.shutdown()


def peers(fields, *hosts):
    return "".join(
        f'backend b{number} {{ .host = "{host}"; .port = "$PORT"; {fields} }}\n'
        for number, host in enumerate(hosts or ("$OWN", "$PEER"))
    )


NAMED = 'probe beat { .url = "/heartbeat"; }' + peers(".probe = beat;")
BY_REQUEST = r""".request = "HEAD /up?a=\\ HTTP/1.1" "host:  shard" "Connection: close"
    {"User-Agent: "peer" $(id)"};"""
NOISE = f"""
# probe beat {{ .url = "/old"; }}
/* backend old {{
   .host = "$ORIGIN"; */ // {{
sub vcl_backend_error {{ synthetic({{"<style> p {{
  backend x {{ /* "}}); set beresp.http.a = "# }} // "; }}
{"# A VCL that is longer than the CLI shows by default." * 1500}
"""
DECLARATIONS = {
    "named": (NAMED, HEARTBEAT),
    "by request, inline": (
        peers(f".probe = {{ {BY_REQUEST} }}"),
        'HEAD /up?a=\\\\ HTTP/1.1\nHost: shard\nUser-Agent: "peer" $(id)\nConnection: close',
    ),
    "the default probe, with a host header": (
        "probe default { .interval = 5s; }" + peers('.host_header = "shard";'),
        "GET / HTTP/1.1\nHost: shard\nConnection: close",
    ),
    "without itself, the port in the host": (
        'backend b{.host="$PEER:$PORT";.probe={.url="/heartbeat";}}',
        HEARTBEAT,
    ),
    "included, after comments and strings": (
        f"{NOISE}$INCLUDED{NAMED}".replace("\n", "\r\n"),
        HEARTBEAT,
    ),
}


@pytest.mark.parametrize(
    ("declared", "tools"),
    [(name, ("dash", "awk")) for name in DECLARATIONS]
    + [(name, ("busybox", "busybox")) for name in list(DECLARATIONS)[1::3]],
)
def test_a_peers_probe_fails_however_it_is_declared(varnish, declared, tools):
    vcl, probe = DECLARATIONS[declared]
    varnish.use_tools(*tools)
    varnish.load(ANSWERS + vcl)
    assert varnish.ask(probe, PEER).status == 200
    with varnish.leaving():
        varnish.wait_announced()
        assert varnish.ask(probe, PEER).status == 503
        assert varnish.ask(probe, CLIENT).status == 200


def test_no_other_request_fails(varnish):
    origin = 'backend origin { .host = "$ORIGIN"; .port = "1"; .probe = { .url = "/health"; } }'
    varnish.load(ANSWERS + NAMED + origin + "sub vcl_synth { set resp.status = 200; }")
    origins_probe = f"GET /health HTTP/1.1\nHost: {ORIGIN}\nConnection: close"
    others = [
        origins_probe,
        HEARTBEAT.replace("/heartbeat", "/health"),
        HEARTBEAT.replace("GET", "POST"),
        HEARTBEAT.replace(OWN, "shop"),
        f"{HEARTBEAT}\nUser-Agent: kube-probe/1.34",
        f"{HEARTBEAT}\nAccept-Encoding: identity",
        f"{HEARTBEAT}\nX-Varnish: 5",  # a peer passes a client's request on
        f"{HEARTBEAT}\nX-Forwarded-For: {CLIENT}",
    ]
    with varnish.leaving():
        varnish.wait_announced()
        assert varnish.ask(HEARTBEAT, PEER).status == 503
        failed = [r for r in others for a in (PEER, ORIGIN) if varnish.ask(r, a).status != 200]
        assert failed == []


def test_it_starts_again_after_each_reload(varnish):
    varnish.load(ANSWERS + NAMED)
    with varnish.leaving():
        varnish.wait_announced()
        varnish.load(ANSWERS + NAMED.replace("/heartbeat", "/alive"))
        varnish.wait_announced()
        assert varnish.ask(HEARTBEAT, PEER).status == 200
        assert varnish.ask(HEARTBEAT.replace("/heartbeat", "/alive"), PEER).status == 503


def test_a_server_that_routes_to_itself_stays_healthy_in_its_own_eyes(varnish):
    probe = ".probe = { .interval = 0.2s; .timeout = 20s; .window = 2; .threshold = 1; }"
    # On loopback its own probes come from 127.0.0.1, so that is listed too.
    varnish.load(f"""
        import std;
        {peers(probe, "$OWN", "127.0.0.1")}
        sub vcl_recv {{
          if (req.http.Host != "shop" || std.healthy(b0)) {{ return (synth(200)); }}
          return (synth(500));
        }}""")
    with varnish.leaving():
        varnish.wait_announced()
        varnish.wait_until(lambda: re.search(r"\.b0 .* 0/2", varnish.adm("backend.list")))
        assert varnish.ask().status == 200


def test_it_switches_only_when_the_new_probes_have_passed(varnish):
    with serving(ORIGIN) as port:
        varnish.load(f"""
            backend origin {{
              .host = "$ORIGIN"; .port = "{port}";
              .probe = {{ .initial = 0; .interval = 0.4s; .timeout = 20s; .threshold = 4; }}
            }}
            sub vcl_recv {{ return (pass); }}""")
        varnish.wait_until(lambda: varnish.ask().status == 200)
        with varnish.leaving():
            varnish.wait_announced()
            assert varnish.ask().status == 200


def test_the_flag_file_lines_of_the_docs_do_the_same(varnish):
    (lines,) = re.findall(r"^```vcl\n(.*?)^```", PAGE.read_text(), re.MULTILINE | re.DOTALL)
    flag = varnish.folder / "flag"
    with serving(ORIGIN) as port:
        origin = f'backend origin {{ .host = "$ORIGIN"; .port = "{port}"; }}'
        varnish.load("import std;" + lines.replace("/tmp/lameduck", str(flag)) + origin)
        assert (varnish.ask(HEARTBEAT, PEER).status, varnish.ask().will_close) == (200, False)
        flag.touch()
        assert (varnish.ask(HEARTBEAT, PEER).status, varnish.ask().will_close) == (503, True)
        assert (varnish.ask(HEARTBEAT, OWN).status, varnish.ask().status) == (200, 200)


def test_clients_are_told_even_if_the_probes_cannot_be_matched(varnish):
    varnish.load(ANSWERS + peers('.probe = { .request = "GET / HTTP/1.1" "no header: a"; }'))
    with varnish.leaving():
        varnish.wait_announced()
