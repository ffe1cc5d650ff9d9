"""Time and peak memory of `lameduck audit -A` on a real API server, beside kubectl's.

The fleet grows tenfold in between, and the time must grow no faster.

Needs root and micromamba. Alone: tests/bench/run audit
"""

import json
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.bench import fleet
from tests.bench.api import Api
from tests.bench.commands import measure, summary
from tests.bench.table import print_table
from tests.e2e.harness import manifests
from tests.e2e.harness.control_plane import control_plane
from tests.e2e.harness.places import setting
from tests.e2e.harness.webhook import LAMEDUCK

NAMESPACES, DEPLOYMENTS, REPLICAS = 20, 500, 10
RUNS = 3
TARGET_SECONDS, TARGET_MEGABYTES, TARGET_GROWTH = 15, 200, 13


def injected_pods(namespaces):
    """One pod for each Deployment. Of every ten, six have their delay and one missed it."""
    pods = [
        fleet.replica_pod(namespaces[n % len(namespaces)], f"app-{n}", n, opted_in=n % 10 < 7)
        for n in range(DEPLOYMENTS)
    ]
    admitted = {"apiVersion": "v1", "kind": "List", "items": []}
    missed = []
    for n, pod in enumerate(pods):
        (missed if n % 10 == 6 else admitted["items"]).append(pod)
    injected = subprocess.run(
        [LAMEDUCK, "inject", "-"], input=json.dumps(admitted), capture_output=True, text=True
    )
    assert injected.stdout, injected.stderr
    return json.loads(injected.stdout)["items"] + missed


def beside(pod):
    """Its Service, its Deployment and its budget, each after the API that takes it."""
    name = pod["metadata"]["labels"]["app"]
    service = manifests.service(name)
    service["spec"]["clusterIP"] = "None"  # There are more Services than addresses.
    template = {"metadata": {key: pod["metadata"][key] for key in ("labels", "annotations")}}
    selector, metadata = {"matchLabels": {"app": name}}, {"name": name}
    spec = {
        "replicas": REPLICAS,
        "selector": selector,
        "template": template | {"spec": pod["spec"]},
    }
    yield "/api/v1", "services", service
    yield "/apis/apps/v1", "deployments", {"metadata": metadata, "spec": spec}
    spec = {"selector": selector, "maxUnavailable": 1}
    yield "/apis/policy/v1", "poddisruptionbudgets", {"metadata": metadata, "spec": spec}


def populate(kubectl, pods):
    api = Api(kubectl)

    def deploy(pod):
        with api.connect(timeout=60) as request:

            def send(method, path, body, root="/api/v1"):
                path = f"{root}/namespaces/{pod['metadata']['namespace']}/{path}"
                status, answer = request(method, path, json.dumps(body))
                assert status < 300, answer
                return json.loads(answer)

            for root, plural, body in beside(pod):
                send("POST", plural, body, root)
            for _ in range(REPLICAS):
                made = send("POST", "pods", pod)
                made["status"] |= fleet.running(made)
                send("PUT", f"pods/{made['metadata']['name']}/status?fieldManager=kubelet", made)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(deploy, pods))


def check(report):
    """A fast answer counts only if it is whole and right."""
    workloads = report["workloads"]
    assert not report["missing"], report["missing"]
    assert sum(workload["pods"] for workload in workloads) == DEPLOYMENTS * REPLICAS
    ids = [finding["id"] for workload in workloads for finding in workload["findings"]]
    assert (ids.count("not-applied"), ids.count("stale")) == (DEPLOYMENTS // 10, 0)


def main():
    version = setting("K8S")
    # The other controllers would delete pods whose owners and nodes don't exist.
    with control_plane(version, "serviceaccount") as kubectl, tempfile.TemporaryDirectory() as tmp:
        pods = injected_pods([kubectl.new_namespace().namespace for _ in range(NAMESPACES)])
        report, listing = Path(tmp, "report"), Path(tmp, "listing")
        audit = [LAMEDUCK, "audit", "-A", "-o", "json", f"--kubeconfig={kubectl.kubeconfig}"]
        get = kubectl.command("get", "pods", "-A", "-o", "json")
        smaller = []
        for more in ([], pods[::10]):
            populate(kubectl, more)
            smaller.append(summary([measure(audit, report) for _ in range(RUNS)])[0])
        populate(kubectl, [pod for n, pod in enumerate(pods) if n % 10])
        runs = [(measure(audit, report), measure(get, listing)) for _ in range(RUNS)]
        check(json.loads(report.read_text()))
        page = kubectl("get", "--raw", "/api/v1/pods?limit=100").stdout
    ours, theirs = map(summary, zip(*runs, strict=True))
    empty, tenth = smaller
    growth = (ours[0] - empty) / (tenth - empty)

    print(
        f"{DEPLOYMENTS * REPLICAS:,} pods of {len(page) / 100 / 1000:.1f} kB each on Kubernetes "
        f"{version}: the median time and the highest memory of {RUNS} runs.\n"
    )
    print_table(
        ["command", "seconds", "peak MB"],
        [
            ["`lameduck audit -A -o json`", f"{ours[0]:.1f}", f"{ours[1]:.0f}"],
            ["`kubectl get pods -A -o json`", f"{theirs[0]:.1f}", f"{theirs[1]:.0f}"],
            ["ratio", f"{ours[0] / theirs[0]:.2f}", f"{ours[1] / theirs[1]:.2f}"],
            ["target for audit", TARGET_SECONDS, TARGET_MEGABYTES],
        ],
    )
    print(
        f"With no pods it takes {empty:.2f} s, and with a tenth of the fleet {tenth:.2f} s. "
        f"Past that start, ten times the objects take {growth:.1f} times as long."
    )
    if ours[0] > TARGET_SECONDS or ours[1] > TARGET_MEGABYTES or growth > TARGET_GROWTH:
        sys.exit("audit missed its target")


if __name__ == "__main__":
    main()
