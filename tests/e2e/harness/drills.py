"""Workloads to drill, and `lameduck drill` in the background, so that several run side by side."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

from tests.e2e.harness import manifests
from tests.e2e.harness.load import Client, load
from tests.e2e.harness.waiting import wait_until
from tests.e2e.harness.webhook import LAMEDUCK

WEB = "deployment/web"
DELAY = 8  # kube-proxy takes up to 3 s, on a machine that is busy with many drills
ONE_AT_A_TIME = {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}
PROBE = {"httpGet": {"port": 8080}, "periodSeconds": 1, "timeoutSeconds": 5}


def httpd(delay=None, startup=0, probe=PROBE, max_delay=None, cpu="50m"):
    """The pod "web": BusyBox's server, which answers with its name and keeps no connection."""
    script = (
        f"trap exit TERM; hostname >/tmp/index.html; sleep {startup}; "
        "httpd -p 8080 -h /tmp; sleep 3600 & wait"
    )
    # It forks for each request, and with no share of a busy machine's CPU they would time out.
    share = {"requests": {"cpu": cpu}}
    container = manifests.container(
        command=["sh", "-c", script], readinessProbe=probe, resources=share
    )
    given = {"delay": delay, "max-delay": max_delay}
    settings = {name: f"{seconds}s" for name, seconds in given.items() if seconds}
    return manifests.busybox_pod("web", container, settings=settings or None)


def knowing_of_restarts(pod):
    """In a pod that a restart made, RESTARTED is set."""
    restarted = {"fieldPath": "metadata.annotations['kubectl.kubernetes.io/restartedAt']"}
    pod["spec"]["containers"][0]["env"] = [
        {"name": "RESTARTED", "valueFrom": {"fieldRef": restarted}}
    ]
    return pod


def budget(**spec):
    """A PodDisruptionBudget for the pods "web"."""
    selector = {"matchLabels": {"app": "web"}}
    manifest = {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget"}
    return manifest | {"metadata": {"name": "web"}, "spec": {"selector": selector, **spec}}


def varnish(image, delay):
    """The pod "web": Varnish, which keeps its connections."""
    vcl = (
        "vcl 4.1; backend default none; sub vcl_recv { return (synth(200)); } "
        "sub vcl_synth { set resp.http.X-Pod = server.hostname; }"
    )
    script = (
        'echo "$0" >/tmp/a.vcl && exec varnishd -F -a :8080 -f /tmp/a.vcl -p thread_pool_min=10'
    )
    container = manifests.container(
        image=image, command=["sh", "-c", script, vcl], readinessProbe=PROBE
    )
    return manifests.busybox_pod("web", container, settings={"delay": f"{delay}s"})


def deploy(kubectl, pod, kind="Deployment", port=8080, path="/", **spec):
    """Returns the Service's URL, once it serves."""
    name = pod["metadata"]["name"]
    defaults = {"replicas": 2, "strategy": ONE_AT_A_TIME} if kind == "Deployment" else {}
    kubectl.apply(manifests.workload(kind, pod, **defaults | spec), manifests.service(name, port))
    kubectl.wait_rollout(f"{kind}/{name}")
    address = kubectl.get("service", name)["spec"]["clusterIP"]
    # New connections in a row reach every pod that kube-proxy knows.
    client = Client(address, port, timeout=1)
    wait_until(lambda: not any(client.fault(path) for _ in range(20)), f"the Service {name}")
    return f"http://{address}:{port}{path}"


def start_drill(kubectl, *arguments):
    command = [LAMEDUCK, "drill", "-n", kubectl.namespace, *map(str, arguments)]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, text=True)


def await_stage(process, words):
    """Read the progress until a line has these words."""
    lines = []
    for line in process.stderr:
        if words in line:
            return
        lines.append(line)
    raise AssertionError(f"the drill ended before {words!r}:\n{''.join(lines)}")


def finish(process):
    try:
        stdout, stderr = process.communicate(timeout=240)
    finally:
        process.kill()
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


def drill(kubectl, *arguments):
    return finish(start_drill(kubectl, *arguments))


def report_of(result):
    """The JSON that a drill printed, with its exit status as "status"."""
    assert result.stdout, result.stderr
    print(
        result.args[4:], result.returncode, json.dumps(json.loads(result.stdout) | {"pods": None})
    )
    return json.loads(result.stdout) | {"status": result.returncode}


def drill_report(kubectl, *arguments):
    return report_of(drill(kubectl, *arguments, "--yes", "-o", "json"))


def counted_twice(kubectl, url, *arguments, place="node"):
    """A drill's report, and the failures of clients that share no code with it."""
    process = start_drill(kubectl, *arguments, "--yes", "-o", "json")
    await_stage(process, "Checking that requests succeed")
    parts = urlsplit(url)
    with load(parts.hostname, parts.port, parts.path, clients=4, place=place) as tally:
        report = report_of(finish(process))
    print("The other clients lost", tally)
    assert tally.successes
    return report, tally.failures


def causes(report):
    return [failure["cause"] for failure in report["failures"]]


def side_by_side(cluster, subtests, *scenarios):
    """Call each function at once, with a namespace of its own. Each is a subtest."""

    def run(scenario):
        kubectl = cluster.new_namespace()
        try:
            scenario(kubectl)
        finally:
            kubectl.delete_namespace()

    with ThreadPoolExecutor(len(scenarios)) as threads:
        runs = [threads.submit(run, scenario) for scenario in scenarios]
    for scenario, finished in zip(scenarios, runs, strict=True):
        with subtests.test(getattr(scenario, "func", scenario).__name__):
            finished.result()
