"""Drills that send from pods of the project's image. With -s, this prints each report."""

import os
import shlex
import signal
import subprocess
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import pytest

from tests.e2e.harness import manifests, varnish
from tests.e2e.harness.cli import unwrapped
from tests.e2e.harness.drills import (
    DELAY,
    WEB,
    await_stage,
    causes,
    counted_twice,
    deploy,
    drill,
    drill_report,
    finish,
    httpd,
    report_of,
    side_by_side,
    start_drill,
)
from tests.e2e.harness.images import BUSYBOX
from tests.e2e.harness.kube_proxy import sync_period
from tests.e2e.harness.load import Client, load
from tests.e2e.harness.waiting import wait_until
from tests.e2e.install.image import REPOSITORY, TAG
from tests.e2e.install.release import release_in

pytestmark = pytest.mark.usefixtures("lameduck_image")

IMAGE = f"--image={REPOSITORY}:{TAG}"
RESTRICTED = "pod-security.kubernetes.io/enforce=restricted"
DRILLS = ("jobs,secrets,deployments,replicasets,services,pods", "-l", "lameduck.io/drill")
SLOW_NODE, SLOW_SYNC = "node3", 10


def made_by_drills(kubectl):
    return sorted(each["kind"] for each in kubectl.items(*DRILLS))


def restrict(kubectl):
    # A namespace that has opted in shows that the drill's own pods get no delay.
    kubectl("label", "namespace", kubectl.namespace, RESTRICTED, "lameduck.io/enabled=true")
    return kubectl


def the_service_is_found_and_drilled_from_each_node(kubectl, nodes):
    deploy(kubectl, httpd(), replicas=4)
    process = start_drill(kubectl, WEB, "-H", "Key: s3cret", "-y", "-ojson")
    await_stage(process, "Restarting")
    visible = kubectl("get", "jobs,pods", "-ojson").stdout
    visible += kubectl("logs", "-l", "lameduck.io/drill", "--tail=-1").stdout
    result = finish(process)
    report = report_of(result)
    assert report["status"] == 1 and causes(report)[0] == "stopped-too-soon"
    assert [sender["node"] for sender in report["senders"]] == nodes
    assert 20 < sum(sender["sent"] for sender in report["senders"]) / report["seconds"] <= 31
    assert 0 < report["lag"] < 6 and len(report["pods"]) == 4
    assert "keep-alive" in visible and "s3cret" not in visible + result.stdout + result.stderr
    assert made_by_drills(kubectl) == []


def an_interrupted_drill_leaves_nothing(kubectl):
    process = start_drill(restrict(kubectl), "--canary", "--senders=1", "-H", "Key: s3cret", "-y")
    await_stage(process, "Restarting")
    pods = kubectl.items("pods")
    assert {"Deployment", "Job", "Secret", "Service"} < set(made_by_drills(kubectl))
    process.send_signal(signal.SIGINT)
    assert (finish(process).returncode, made_by_drills(kubectl)) == (130, [])
    for pod in pods:
        assert pod["metadata"]["labels"]["sidecar.istio.io/inject"] == "false"
        assert "lifecycle" not in pod["spec"]["containers"][0]


def a_load_that_cannot_work_restarts_nothing_and_leaves_nothing(kubectl):
    def refuses(words, *options):
        result = drill(kubectl, WEB, *options, "--yes")
        assert result.returncode == 2 and words in result.stderr.splitlines()[-1], result.stderr

    deploy(kubectl, httpd(), replicas=1)
    refuses("(HTTP 404)", "--senders=1", "--path=/typo$(HOME)")
    refuses("cannot start", "--senders=1", "--image=Not A Name")
    refuses("lameduck's image", "--senders=1", f"--image={BUSYBOX}")
    kubectl("create", "quota", "full", "--hard=pods=2")
    wait_until(lambda: kubectl.get("quota", "full")["status"], "the quota to be counted")
    refuses("exceeded quota")
    assert (kubectl.get(WEB)["metadata"]["generation"], made_by_drills(kubectl)) == (1, [])


def test_drills_with_the_installed_image(cluster, subtests, three_nodes):
    with release_in(cluster, replicas=1) as release:
        release.install()
        side_by_side(
            cluster,
            subtests,
            partial(the_service_is_found_and_drilled_from_each_node, nodes=three_nodes),
            an_interrupted_drill_leaves_nothing,
            a_load_that_cannot_work_restarts_nothing_and_leaves_nothing,
        )


def the_slow_node_is_named_and_the_advice_loses_nothing(kubectl):
    url = deploy(kubectl, httpd(4), replicas=4)
    report, failures = counted_twice(kubectl, url, WEB, IMAGE, place=SLOW_NODE)
    assert (report["status"], causes(report), bool(failures)) == (1, ["stopped-too-soon"], True)
    assert max(report["senders"], key=lambda each: each["lag"])["node"] == SLOW_NODE
    assert f"from {SLOW_NODE}" in " ".join(report["notes"]) and report["suggestedMaxDelay"]
    kubectl("delete", WEB, "--wait=false")

    names, addresses = [f"web{number}" for number in range(5)], []
    for name in names:
        pod = httpd(report["suggestedDelay"], max_delay=report["suggestedMaxDelay"])
        pod["metadata"] |= {"name": name, "labels": {"app": name}}
        kubectl.apply(manifests.workload("Deployment", pod, replicas=2), manifests.service(name))
        addresses.append(kubectl.get("service", name)["spec"]["clusterIP"])
    for name in names:
        kubectl.wait_rollout(f"deployment/{name}")
    process = start_drill(kubectl, "deployment/web0", IMAGE, "--yes", "-ojson")
    await_stage(process, "Restarting")
    old = [
        pod["metadata"]["name"] for pod in kubectl.items("pods", "-l", "app notin (web,web0),app")
    ]
    with ExitStack() as loads:
        tallies = [
            loads.enter_context(load(at, 8080, clients=3, place=SLOW_NODE)) for at in addresses
        ]
        kubectl("rollout", "restart", "deployment", *names[1:])
        assert report_of(finish(process))["status"] == 0
        kubectl.wait_gone("pods", *old)
    print("Five rollouts with that advice, from the slow node:", *tallies, sep="  ")
    assert all(tally.successes and not tally.failures for tally in tallies)


def the_canary_finds_each_nodes_lag_and_is_kept_for_what_stands_in_front(kubectl):
    backend = {"service": {"name": "other", "port": {"number": 80}}}
    ingress = {"apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "metadata": {"name": "a"}}
    kubectl.create(ingress | {"spec": {"defaultBackend": backend}})
    report = drill_report(restrict(kubectl), "--canary", "--keep", "--senders=all", IMAGE)
    lags = {sender["node"]: sender["lag"] for sender in report["senders"]}
    assert (report["status"], len(lags)) == (0, 3) and "kube-proxy only" in report["notes"][0]
    assert SLOW_SYNC - 2 <= lags.pop(SLOW_NODE) <= SLOW_SYNC + 2 and max(lags.values()) < 5

    kept = kubectl.get("deployment", "lameduck-canary")
    assert kept["spec"]["replicas"] == 4 and "Job" not in made_by_drills(kubectl)
    assert "lameduck.io/drill-expires" not in kept["metadata"]["labels"]

    front = manifests.service("front")
    front["spec"]["selector"] = {"lameduck.io/drill": "lameduck-canary"}
    address = kubectl.create(front)["spec"]["clusterIP"]
    kubectl.wait_rollout("deployment/lameduck-canary")
    wait_until(lambda: not Client(address, 8080, timeout=1).fault("/"), "the Service in front")
    report = drill_report(kubectl, "--canary", "--url", f"http://{address}:8080/")
    assert report["status"] == 0 and 2 <= report["lag"] < 5 and made_by_drills(kubectl) == []


@pytest.mark.slow
def test_with_one_slow_node(cluster, subtests, webhook, three_nodes):
    with sync_period(SLOW_NODE, SLOW_SYNC):
        side_by_side(
            cluster,
            subtests,
            the_slow_node_is_named_and_the_advice_loses_nothing,
            the_canary_finds_each_nodes_lag_and_is_kept_for_what_stands_in_front,
        )


def the_advised_max_delay_saves_an_evicted_lone_pod(kubectl):
    # One pod takes all the requests, on a machine that is busy with other drills.
    lone = partial(httpd, 5, startup=10, cpu="500m")
    url = deploy(kubectl, lone(), replicas=1)
    report, failures = counted_twice(kubectl, url, WEB, "--evict", IMAGE)
    assert (report["status"], causes(report), bool(failures)) == (1, ["no-endpoints"], True)

    deploy(kubectl, lone(max_delay=report["suggestedMaxDelay"]), replicas=1)
    report, failures = counted_twice(kubectl, url, WEB, "--evict", IMAGE)
    assert (report["status"], failures) == (0, [])
    [pod] = report["pods"]
    assert (pod["cause"], pod["outcome"]) == ("eviction", "drained")


def varnishs_peers_are_still_routed(kubectl, image):
    with varnish.cluster(kubectl, image, "cache", settings={"delay": f"{DELAY}s"}) as address:
        # Each pod owns some of the pages, so one of them must go.
        url = f"http://{address}:{varnish.PORT}/page/1"
        report, failures = counted_twice(kubectl, url, "sts/cache", "--path=/page/1", IMAGE)
    assert report["status"] == 1 and "HTTP 503" in failures
    assert causes(report)[0] == "still-routed" and "stopped-too-soon" not in causes(report)
    assert report["suggestedDelay"] is None


def a_port_that_is_not_http_is_only_connected_to(kubectl):
    pod = httpd(DELAY, probe={"tcpSocket": {"port": 8080}, "periodSeconds": 1})
    script = "trap exit TERM; nc -ll -p 8080 -e echo hello & wait"
    pod["spec"]["containers"][0]["command"][-1] = script
    kubectl.apply(manifests.workload("Deployment", pod), manifests.service("web"))
    kubectl.wait_rollout(WEB)
    result = drill(kubectl, WEB, IMAGE, "--senders=1", "--rate=6", "--yes")
    assert result.returncode == 0 and "does not speak HTTP" in result.stderr, result.stdout
    assert "connections failed" in unwrapped(result.stdout)


def gaps_in_what_was_seen_get_no_tick(kubectl):
    deploy(kubectl, httpd(12), replicas=1)
    process = start_drill(kubectl, WEB, IMAGE, "--senders=2", "--rate=18", "--yes", "-ojson")
    await_stage(process, "Restarting")
    search = ["pgrep", "--full", f"drill-load .*{kubectl.namespace}"]
    stalling, losing = map(int, subprocess.check_output(search).split())
    for pid in (process.pid, stalling):
        os.kill(pid, signal.SIGSTOP)
    time.sleep(4)
    for pid in (process.pid, stalling):
        os.kill(pid, signal.SIGCONT)
    with Path(f"/proc/{losing}/fd/1").open("rb", buffering=0) as log:
        for _ in range(5):
            log.read(4096)
    report = report_of(finish(process))
    assert (report["status"], report["failures"]) == (2, [])
    for gap in ("was suspended", "sent nothing for", "lost the results"):
        assert gap in " ".join(report["notes"])


def a_second_ctrl_c_names_what_is_left(kubectl):
    where = f"--kubeconfig={kubectl.kubeconfig}"
    process = start_drill(kubectl, "--canary", "--senders=1", IMAGE, where, "--yes")
    await_stage(process, "Restarting")
    # A finalizer holds the removal, so that the second Ctrl-C comes in the middle of it.
    canary = kubectl("get", "deployments", "-oname").stdout.strip()
    kubectl("patch", canary, "-p", '{"metadata": {"finalizers": ["e2e.test/held"]}}')
    process.send_signal(signal.SIGINT)
    wait_until(lambda: "deletionTimestamp" in kubectl.get(canary)["metadata"], "the removal")
    process.send_signal(signal.SIGINT)
    result = finish(process)
    kubectl("patch", canary, "--type=merge", "-p", '{"metadata": {"finalizers": null}}')
    command = shlex.split(result.stderr.split("`")[1])
    assert result.returncode == 130 and {where, canary.replace(".apps", "")} < set(command)
    subprocess.run(command, check=True)
    wait_until(lambda: not made_by_drills(kubectl), "the canary's pods to go")


def a_killed_drills_load_ends_by_itself_and_the_next_drill_clears_the_rest(kubectl):
    url = deploy(kubectl, httpd(), replicas=1)
    process = start_drill(kubectl, "--canary", "--senders=1", IMAGE, "--yes")
    await_stage(process, "Checking that requests succeed")
    process.kill()
    finish(process)
    wait_until(lambda: "Job" not in made_by_drills(kubectl), "the load to end by itself")
    assert "Deployment" in made_by_drills(kubectl)
    later = drill(kubectl, WEB, "--url", f"{url}typo", "--yes")
    assert "remove what an earlier drill left" in later.stderr and made_by_drills(kubectl) == []


@pytest.mark.slow
def test_drains_peers_and_mishaps(cluster, subtests, webhook, three_nodes, varnish_image):
    side_by_side(
        cluster,
        subtests,
        the_advised_max_delay_saves_an_evicted_lone_pod,
        partial(varnishs_peers_are_still_routed, image=varnish_image),
        a_port_that_is_not_http_is_only_connected_to,
        gaps_in_what_was_seen_get_no_tick,
        a_second_ctrl_c_names_what_is_left,
        a_killed_drills_load_ends_by_itself_and_the_next_drill_clears_the_rest,
    )
