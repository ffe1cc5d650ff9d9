"""Rolling restarts of real Varnish, nginx and Caddy under load. With -s, this prints the counts."""

import http.client
import time
from contextlib import ExitStack, closing
from datetime import datetime

import pytest
import yaml

from tests.bench.table import print_table
from tests.e2e.harness import manifests, places, servers
from tests.e2e.harness.load import Client
from tests.e2e.harness.servers import PORT
from tests.e2e.harness.waiting import wait_until
from webhook.drill.load import ClientKind, Load
from webhook.drill.sending import sending

EXAMPLES = places.PROJECT / "examples"
DELAY = 10  # the default
REPLICAS = 2
RATE = 15  # requests a second to each Service, a third of them on new connections
SERVERS = ("varnish", "nginx", "caddy")
DELAYED = {"enabled": "true"}


@pytest.fixture
def backend(kubectl, varnish_image):
    """The address of a pod that answers every request, and that no rollout replaces."""
    kubectl.create(servers.pod("backend", servers.nginx(varnish_image)))
    kubectl.wait_ready("backend")
    return kubectl.get("pod", "backend")["status"]["podIP"]


def deploy(kubectl, pods):
    """Give each pod a Deployment and a Service, and return the Services' addresses by name."""
    strategy = {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}
    names = [pod["metadata"]["name"] for pod in pods]
    kubectl.apply(
        *(manifests.workload("Deployment", p, replicas=REPLICAS, strategy=strategy) for p in pods),
        *(manifests.service(name, PORT) for name in names),
    )
    addresses = {s["metadata"]["name"]: s["spec"]["clusterIP"] for s in kubectl.items("services")}
    for name, address in addresses.items():
        kubectl.wait_rollout(f"deployment/{name}")
        client = Client(address, PORT, timeout=1)
        wait_until(lambda client=client: not client.fault("/"), f"the Service {name}")
    return addresses


def restart_all(kubectl):
    """Restart every Deployment, and return when each old pod was deleted, to the second."""
    old = {pod["metadata"]["name"] for pod in kubectl.items("pods", "-l", "pod-template-hash")}
    deleted = {}

    def all_gone():
        left = [pod["metadata"] for pod in kubectl.items("pods") if pod["metadata"]["name"] in old]
        for pod in left:
            if deadline := pod.get("deletionTimestamp"):
                seconds = datetime.fromisoformat(deadline).timestamp()
                deleted.setdefault(pod["name"], seconds - pod["deletionGracePeriodSeconds"])
        return not left

    kubectl("rollout", "restart", "deployment")
    wait_until(all_gone, "the old pods to go", timeout=240, interval=1)
    return deleted


def faults(samples, client):
    return [sample.fault for sample in samples if sample.client is client and sample.fault]


def count(samples, client):
    sent = [sample for sample in samples if sample.client is client]
    return f"{len(faults(samples, client))} of {len(sent)}"


def test_a_rolling_restart_loses_no_request_with_the_servers_recipe(
    kubectl, webhook, recorder, varnish_image, backend
):
    image = varnish_image
    stop = ["sh", "-c", f"{recorder.stamp('stop')}; varnishadm stop"]
    setups = {
        "varnish-bare": (servers.varnish(image, backend, stop), {}),
        "varnish-delay": (servers.varnish(image, backend, stop), DELAYED),
        "varnish-recipe": (servers.varnish(image, backend), {"profile": "varnish-announce"}),
        "nginx-bare": (servers.nginx(image), {}),
        "nginx-delay": (servers.nginx(image), DELAYED),
        "nginx-recipe": (servers.nginx(image, servers.recipe("nginx")), DELAYED),
        "caddy-bare": (servers.caddy(image), {}),
        "caddy-delay": (servers.caddy(image, servers.recipe("caddyfile")), DELAYED),
        "caddy-recipe": (
            servers.caddy(image, servers.recipe("caddyfile")),
            {"profile": "announce-file"},
        ),
    }
    pods = [servers.pod(name, server, settings=given) for name, (server, given) in setups.items()]
    addresses = deploy(kubectl, [recorder.attach(pod) for pod in pods])

    samples = {name: [] for name in setups}
    with ExitStack() as loads:
        for name, address in addresses.items():
            load = Load(f"http://{address}:{PORT}/", rate=RATE)
            loads.enter_context(sending(load, samples[name].append))
        wait_until(lambda: all(len(sent) > RATE for sent in samples.values()), "the first requests")
        deleted = restart_all(kubectl)
        # The next request on a kept connection shows whether it was cut.
        gone = time.monotonic()
        wait_until(
            lambda: all(s[-1].sent > gone + 1 for s in samples.values()), "the last requests"
        )

    rows = [
        [*name.split("-"), *(count(sent, client) for client in ClientKind)]
        for name, sent in samples.items()
    ]
    print()
    print_table(["Server", "Setup", "Failed, new connections", "Failed, keep-alive"], rows)
    assert any(faults(samples[f"{server}-bare"], ClientKind.NEW) for server in SERVERS)
    for server in SERVERS:
        bare, delay, recipe = (samples[f"{server}-{s}"] for s in ("bare", "delay", "recipe"))
        assert faults(bare, ClientKind.KEEP_ALIVE), server
        assert faults(delay, ClientKind.NEW) == [] != faults(delay, ClientKind.KEEP_ALIVE), server
        assert [sample for sample in recipe if sample.fault] == [], server
        assert len(recipe) > RATE * DELAY and any(sample.reused for sample in recipe), server

    wrapped = {pod: at for pod, at in deleted.items() if pod.startswith("varnish-delay")}
    assert len(wrapped) == REPLICAS
    for pod, at in wrapped.items():
        (stopped,) = recorder.events("stop", pod)
        assert stopped.time >= at + DELAY


def test_varnish_announces_again_after_a_controller_has_loaded_new_vcl(
    kubectl, serve, varnish_image, backend
):
    config = yaml.safe_load((EXAMPLES / "config.yaml").read_text())
    rule = config["rules"][0]
    rule["namespaces"] = [kubectl.namespace]
    # Shorter delays, so that the pod does not long outlive this test.
    rule["settings"] |= dict.fromkeys(
        ["delay", "delay.varnish-controller", "delay.metrics-exporter"], "30s"
    )
    serve(config)
    pod = yaml.safe_load((EXAMPLES / "recipes/varnish-operator.yaml").read_text())
    name = pod["metadata"]["name"]
    del pod["metadata"]["namespace"]
    pod["spec"] |= servers.pod(
        name,
        servers.varnish(varnish_image, backend) | {"name": "varnish"},
        *(manifests.container(helper["name"]) for helper in pod["spec"]["containers"][1:]),
    )["spec"]
    kubectl.create(pod)
    kubectl.wait_ready(name)
    address = kubectl.get("pod", name)["status"]["podIP"]
    seen = []

    def answers(*expected):
        with closing(http.client.HTTPConnection(address, PORT, timeout=5)) as client:
            client.request("GET", "/")
            response = client.getresponse()
        seen.append((response.status, *map(response.getheader, ("X-VCL", "Connection"))))
        return seen[-1] == expected

    assert answers(200, "1", "keep-alive")
    kubectl("delete", "pod", name, "--wait=false")
    wait_until(lambda: answers(200, "1", "close"), "the announcement", interval=0.05)
    assert {status for status, _, _ in seen} == {200}

    # What IBM's controller does whenever a backend comes or goes.
    reload = (
        "cat >/tmp/config && varnishadm -t 60 vcl.load v-2 /tmp/config && "
        "varnishadm vcl.use v-2 && varnishadm vcl.discard boot"
    )
    vcl = servers.VCL.format(backend=backend, version=2)
    kubectl("exec", "-i", name, "-c", "varnish", "--", "sh", "-c", reload, stdin=vcl)
    wait_until(lambda: answers(200, "2", "close"), "the second announcement")
