"""Pods of real web servers, each on port 8080. They run in `varnish_image`, which has a libc."""

import re

from tests.e2e.harness import manifests, places

PORT = 8080
_PREFIX = str(places.SERVERS_PREFIX)


def recipe(language):
    """The one block in this language in docs/servers.md, so that the tests run what it says."""
    page = (places.PROJECT / "docs/servers.md").read_text()
    (block,) = re.findall(rf"^```{language}\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    return block


def nginx(image, lines=""):
    paths = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    config = f"""
        daemon off; user root; pid /tmp/pid; events {{}}
        http {{
            access_log off; {" ".join(f"{name}_temp_path /tmp/{name};" for name in paths)}
            {lines}
            server {{ listen {PORT}; return 200; }}
        }}"""
    # The official image has STOPSIGNAL SIGQUIT.
    start = f"{_PREFIX}/sbin/nginx -e stderr -c /tmp/config & trap 'kill -QUIT $!' TERM; wait; wait"
    return _server(image, config, start)


def caddy(image, lines=""):
    config = f"{{\nadmin off\n}}\n:{PORT} {{\n{lines}\nrespond 200\n}}"
    return _server(image, config, f"exec {_PREFIX}/bin/caddy run -a caddyfile -c /tmp/config")


def traefik(image, lines=""):
    config = "http: {routers: {all: {rule: 'PathPrefix(`/`)', service: ping@internal}}}"
    flags = f"--entryPoints.web.address=:{PORT} --ping.manualRouting --global.checkNewVersion=false"
    flags += f" --providers.file.filename=/tmp/config.yml {' '.join(lines.split())}"
    start = f"mv /tmp/config /tmp/config.yml; exec {_PREFIX}/bin/traefik {flags}"
    return _server(image, config, start)


def pod(name, *containers, **fields):
    volumes = [{"name": "servers", "hostPath": {"path": _PREFIX}}, *fields.pop("volumes", ())]
    return manifests.busybox_pod(name, *containers, volumes=volumes, **fields)


def _server(image, config, start):
    return manifests.container(
        "server",
        image=image,
        command=["sh", "-c", f'printf "%s\\n" "$0" >/tmp/config; {start}', config],
        ports=[{"containerPort": PORT}],
        readinessProbe={"httpGet": {"port": PORT}, "periodSeconds": 1, "timeoutSeconds": 5},
        volumeMounts=[{"name": "servers", "mountPath": _PREFIX}],
    )
