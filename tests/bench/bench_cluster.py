"""With a real API server: what lameduck adds to a pod's creation, and its memory as installed."""

import json
import random
import time
from statistics import median, quantiles

from tests.bench import servers, solr
from tests.bench.api import Api
from tests.bench.in_cluster import self_managed
from tests.bench.servers import MB
from tests.bench.table import print_table
from tests.bench.wrk import clean_load
from tests.e2e.harness.control_plane import control_plane
from tests.e2e.harness.places import setting
from tests.e2e.harness.waiting import wait_until
from tests.e2e.harness.webhook import running_webhook
from tests.support.chart import local_registrations

ROUNDS, PODS, WARM_UP = 5, 200, 50
WITH_POLICIES = (
    "--feature-gates=MutatingAdmissionPolicy=true",
    "--runtime-config=admissionregistration.k8s.io/v1beta1=true",
)
# Each peer has a namespace with this label, and sees no other.
PEER_LABEL = "bench.test/by"
PEERS = {
    "nothing": "nothing",
    "policy": "a MutatingAdmissionPolicy",
    "chart": "lameduck",
    "every-pod": "lameduck, `validation.newPods: true`",
}
CHART_VALUES = {"chart": {}, "every-pod": {"validation": {"newPods": True}}}


def register(kubectl, webhook):
    kubectl("apply", "-f", servers.HERE / "policy.yaml")
    for peer, values in CHART_VALUES.items():
        for configuration in local_registrations(webhook.port, webhook.cert_dir / "ca.crt", values):
            configuration["metadata"]["name"] = peer
            for each in configuration["webhooks"]:
                each["namespaceSelector"]["matchLabels"] = {PEER_LABEL: peer}
            kubectl.apply(configuration)


def solr_pod(number):
    pod = solr.solrcloud_pod()
    del pod["metadata"]["managedFields"], pod["metadata"]["namespace"]
    del pod["metadata"]["ownerReferences"]
    return solr.numbered(json.dumps(pod).encode(), number)


def check_same_work(namespaces):
    """All must wrap the hook in the same way, or the race means nothing."""

    def spec(peer):
        stored = namespaces[peer].create(json.loads(solr_pod(0)), dry_run=True)
        return stored["spec"] if "lameduck.io/managed" in stored["metadata"]["labels"] else None

    specs = [wait_until(lambda peer=peer: spec(peer), peer) for peer in ("policy", *CHART_VALUES)]
    assert {each["terminationGracePeriodSeconds"] for each in specs} == {75}, specs
    assert len({str(each["containers"][0]["lifecycle"]) for each in specs}) == 1, specs


def creation_times(kubectl, namespaces):
    """Seconds for each pod. Turns are shuffled, as a creation leaves work that slows the next."""
    times = {peer: [] for peer in PEERS}
    turns = random.Random(0)
    with Api(kubectl).connect(timeout=30) as send:
        for number in range(WARM_UP + ROUNDS * PODS):
            body = solr_pod(number)
            for peer in turns.sample(list(PEERS), len(PEERS)):
                path = f"/api/v1/namespaces/{namespaces[peer].namespace}/pods"
                started = time.perf_counter()
                status, stored = send("POST", path, body)
                times[peer].append(time.perf_counter() - started)
                assert status == 201, stored[:500]
                assert (b"lameduck.io/managed" in stored) == (peer != "nothing"), stored[:500]
    return {peer: each[WARM_UP:] for peer, each in times.items()}


def added(times, peer, part=slice(None)):
    return median(times[peer][part]) - median(times["nothing"][part])


def milliseconds(seconds):
    return f"{seconds * 1000:.2f} ms"


def row(times, peer):
    own = times[peer]
    cells = [PEERS[peer], milliseconds(median(own)), milliseconds(quantiles(own, n=20)[-1])]
    if peer == "nothing":
        return [*cells, "", ""]
    cells.append(milliseconds(added(times, peer)))
    if peer == "policy":
        return [*cells, "1"]
    rounds = [slice(start, start + PODS) for start in range(0, ROUNDS * PODS, PODS)]
    ratios = [added(times, peer, part) / added(times, "policy", part) for part in rounds]
    whole = added(times, peer) / added(times, "policy")
    return [*cells, f"{whole:.2f} ({min(ratios):.2f} to {max(ratios):.2f})"]


def main():
    version = setting("K8S")
    with control_plane(version, flags=WITH_POLICIES) as kubectl:
        namespaces = {peer: kubectl.new_namespace({PEER_LABEL: peer}) for peer in PEERS}
        with running_webhook() as webhook:
            register(kubectl, webhook)
            check_same_work(namespaces)
            times = creation_times(kubectl, namespaces)
        with self_managed(kubectl) as server:
            clean_load(server, [(server.path, solr.NO_TWO_ALIKE)], 5)
            memory = server.memory()

    print(f"{ROUNDS} rounds of {PODS} Solr pods for each row, on Kubernetes {version}.\n")
    print_table(
        ["pod wrapped by", "median", "95th percentile", "added", "added / policy's (target ≤ 1.5)"],
        [row(times, peer) for peer in PEERS],
    )
    print_table(
        ["measure", "lameduck", "target"],
        [["memory after load, with the chart's defaults", f"{memory / MB:.0f} MB", "≤ 120 MB"]],
    )


if __name__ == "__main__":
    main()
