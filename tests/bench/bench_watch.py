"""The memory of `lameduck watch -A` over a fleet, and as shutdown follows shutdown.

Needs root and micromamba. Alone: tests/bench/run watch
"""

import http.client
import json
import re
import subprocess
import sys
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

from tests.bench.bench_audit import DEPLOYMENTS, NAMESPACES, REPLICAS, injected_pods, populate
from tests.bench.table import print_table
from tests.e2e.harness.control_plane import control_plane
from tests.e2e.harness.places import free_ports, setting
from tests.e2e.harness.waiting import wait_until
from tests.e2e.harness.webhook import LAMEDUCK
from tests.support import shutdowns

PODS = DEPLOYMENTS * REPLICAS
WARM_UP = PODS  # Replacing each pod once fills what is kept of recent pods and events.
SHUTDOWNS, STEP = 10_000, 2_500
TARGET_MEGABYTES, MOST_GROWTH = 120, 2
NAME = "the-pods-name"


class Observer:
    def __init__(self, process, port):
        self.process, self.port = process, port

    def metric(self, prefix):
        """The sum of the series that start so, from a scrape as Prometheus would make it."""
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)) as connection:
            connection.request("GET", "/metrics")
            lines = connection.getresponse().read().decode().splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith(prefix))

    def wait_for(self, shutdowns, running=PODS):
        def done():
            counts = self.metric("lameduck_shutdowns_total"), self.metric("lameduck_watch_pods")
            return counts == (shutdowns, running)

        wait_until(done, f"{shutdowns} shutdowns", interval=0.5)

    def megabytes(self):
        """Resident now, and at the most."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        found = (re.search(rf"{key}:\s+(\d+)", status)[1] for key in ("VmRSS", "VmHWM"))
        return [int(kibibytes) * 1024 / 1e6 for kibibytes in found]


@contextmanager
def observer(kubeconfig, log):
    [port] = free_ports(1)
    command = [LAMEDUCK, "watch", "-A", "-o", "json", f"--metrics-port={port}"]
    with (
        log.open("w") as records,
        subprocess.Popen(
            [*command, f"--kubeconfig={kubeconfig}"], stdout=records, stderr=subprocess.PIPE
        ) as process,
    ):
        try:
            greeting = process.stderr.readline().decode()
            assert f"watching {PODS:,} running pods" in greeting, greeting
            yield Observer(process, port)
        finally:
            process.terminate()


def on_a_real_api_server(folder):
    """A row of the table, and one pod of each Deployment as the API server sends it."""
    # The other controllers would delete pods whose owners and nodes don't exist.
    with control_plane(setting("K8S"), "serviceaccount") as kubectl:
        namespaces = [kubectl.new_namespace().namespace for _ in range(NAMESPACES)]
        populate(kubectl, injected_pods(namespaces))
        pods = json.loads(kubectl("get", "--raw", "/api/v1/pods").stdout)["items"]
        namespace = pods[0]["metadata"]["namespace"]
        doomed = sum(pod["metadata"]["namespace"] == namespace for pod in pods)
        with observer(kubectl.kubeconfig, folder / "real") as watch:
            everything = f"/api/v1/namespaces/{namespace}/pods?gracePeriodSeconds=0"
            kubectl("delete", "--raw", everything)
            watch.wait_for(doomed, PODS - doomed)
            row = ["real", doomed, *watch.megabytes()]
    return row, list({pod["metadata"]["generateName"]: pod for pod in pods}.values())


def named(pod, name):
    return pod | {"metadata": pod["metadata"] | {"name": name, "uid": name}}


def lines_of(pod):
    """The watch events of a pod's start, and those of its shutdown, with NAME to be replaced."""
    pod = named(pod, NAME)
    pod["status"].setdefault("initContainerStatuses", [])
    events = [("ADDED", pod), *shutdowns.shutdown_events(pod, seconds=15)]
    lines = [json.dumps({"type": kind, "object": state}) for kind, state in events]
    return lines[0], "\n".join(lines[1:])


def under_churn(folder, templates):
    """Pod N stops and pod N + PODS takes its place, with a failed hook's event for each."""
    lines = [lines_of(pod) for pod in templates]
    with shutdowns.watched_api() as api:
        api.items["pods"] = [named(templates[n % DEPLOYMENTS], f"pod-{n}") for n in range(PODS)]
        with observer(api.write_kubeconfig(folder / "kubeconfig"), folder / "churn") as watch:
            for first in range(0, WARM_UP + SHUTDOWNS, STEP):
                for n in range(first, first + STEP):
                    start, stop = lines[n % DEPLOYMENTS]
                    api.events["pods"].put(start.replace(NAME, f"pod-{n + PODS}").encode())
                    api.events["pods"].put(stop.replace(NAME, f"pod-{n}").encode())
                    api.send(shutdowns.failed_hook(f"pod-{n}", 15), resource="events")
                watch.wait_for(first + STEP)
                yield ["stand-in", first + STEP, *watch.megabytes()]
    names = [json.loads(line)["pod"] for line in (folder / "churn").read_text().splitlines()]
    assert names == [f"pod-{n}" for n in range(WARM_UP + SHUTDOWNS)], "a record is lost or doubled"


def main():
    with tempfile.TemporaryDirectory() as folder:
        real, templates = on_a_real_api_server(Path(folder))
        churn = list(under_churn(Path(folder), templates))
    size = sum(len(json.dumps(pod, separators=",:")) for pod in templates) / len(templates)
    resident = {count: megabytes for _, count, megabytes, _ in churn}
    rows, growth = [real, *churn], resident[WARM_UP + SHUTDOWNS] - resident[WARM_UP]

    print(f"`lameduck watch -A` over {PODS:,} pods of {size / 1000:.1f} kB each.\n")
    print_table(
        ["API server", "shutdowns so far", "memory, MB", "peak, MB"],
        [[api, f"{count:,}", f"{now:.1f}", f"{peak:.1f}"] for api, count, now, peak in rows],
    )
    print(f"Growth over the last {SHUTDOWNS:,} shutdowns: {growth:.1f} MB.")
    if max(peak for *_, peak in rows) > TARGET_MEGABYTES or growth > MOST_GROWTH:
        sys.exit(f"watch missed its target: {TARGET_MEGABYTES} MB, and {MOST_GROWTH} MB of growth")


if __name__ == "__main__":
    main()
