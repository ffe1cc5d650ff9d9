"""Rolling restarts of real servers under load. With -s, this prints the counts."""

import itertools
import time
from contextlib import ExitStack

from tests.bench.table import print_table
from tests.e2e.harness import manifests, servers, varnish
from tests.e2e.harness.load import Client, Tally, load
from tests.e2e.harness.servers import PORT
from tests.e2e.harness.waiting import wait_until
from webhook.drill.load import ClientKind, Load
from webhook.drill.sending import sending

DELAY = 10  # the default
REPLICAS = 2
RATE = 15  # requests a second to each Service, a third of them on new connections
SERVERS = ("nginx", "caddy", "traefik")
DELAYED = {"enabled": "true"}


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


def restart(kubectl, kind, *names):
    """Restart these workloads side by side, and wait until their old pods have gone."""

    def pods():
        listed = kubectl.items("pods", "-l", f"app in ({','.join(names)})")
        return {pod["metadata"]["uid"] for pod in listed}

    old = pods()
    kubectl("rollout", "restart", kind, *names)
    wait_until(lambda: old.isdisjoint(pods()), "the old pods to go", timeout=300, interval=1)
    for name in names:
        kubectl.wait_rollout(f"{kind}/{name}")


def faults(samples, client):
    return [sample.fault for sample in samples if sample.client is client and sample.fault]


def count(samples, client):
    sent = [sample for sample in samples if sample.client is client]
    return f"{len(faults(samples, client))} of {len(sent)}"


def test_a_rolling_restart_loses_no_request_with_the_servers_recipe(
    kubectl, webhook, varnish_image
):
    image = varnish_image
    setups = {
        "nginx-bare": (servers.nginx(image), {}),
        "nginx-delay": (servers.nginx(image), DELAYED),
        "nginx-recipe": (servers.nginx(image, servers.recipe("nginx")), DELAYED),
        "caddy-bare": (servers.caddy(image), {}),
        "caddy-delay": (servers.caddy(image, servers.recipe("caddyfile")), DELAYED),
        "caddy-recipe": (
            servers.caddy(image, servers.recipe("caddyfile")),
            {"profile": "announce-file"},
        ),
        "traefik-bare": (servers.traefik(image), {}),
        "traefik-delay": (servers.traefik(image), DELAYED),
        "traefik-recipe": (servers.traefik(image, servers.recipe("text")), DELAYED),
    }
    pods = [servers.pod(name, server, settings=given) for name, (server, given) in setups.items()]
    addresses = deploy(kubectl, pods)

    samples = {name: [] for name in setups}
    with ExitStack() as loads:
        for name, address in addresses.items():
            requests = Load(f"http://{address}:{PORT}/", rate=RATE)
            loads.enter_context(sending(requests, samples[name].append))
        wait_until(lambda: all(len(sent) > RATE for sent in samples.values()), "the first requests")
        restart(kubectl, "deployment", *setups)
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


def test_a_self_routing_varnish_cluster_loses_no_request(kubectl, serve, varnish_image):
    rule = varnish.RULE | {"namespaces": [kubectl.namespace]}
    serve({"rules": [rule]})
    has_a_shell = {"shell.varnish-controller": "image"}  # as is known of the real one's image
    setups = {
        "delay": {"settings": {"delay": rule["settings"]["delay"]}},
        "recipe": {"labels": rule["matchLabels"], "settings": has_a_shell},
    }
    kinds = {"new": False, "kept": True}
    tallies = {(name, kind): [] for name in setups for kind in kinds}
    with ExitStack() as running:
        addresses = {
            name: running.enter_context(varnish.cluster(kubectl, varnish_image, name, **setup))
            for name, setup in setups.items()
        }
        for (name, kind), page in itertools.product(tallies, range(4)):
            requests = load(addresses[name], PORT, f"/page/{page}", kinds[kind], clients=1)
            tallies[name, kind].append(running.enter_context(requests))
        restart(kubectl, "statefulset", *setups)

    totals = {
        key: Tally(
            [success for tally in pages for success in tally.successes],
            [failure for tally in pages for failure in tally.failures],
        )
        for key, pages in tallies.items()
    }
    print()
    print_table(
        ["Setup", "Failed, new connections", "Failed, kept connections"],
        [[name, *(str(totals[name, kind]) for kind in kinds)] for name in setups],
    )
    for kind in kinds:
        assert totals["recipe", kind].failures == []
        assert len(totals["recipe", kind].successes) > 500
        # The Service had let go of the pod in time. These come from its peers.
        assert "HTTP 503" in totals["delay", kind].failures
