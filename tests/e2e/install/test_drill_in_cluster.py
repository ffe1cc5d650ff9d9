"""Drills that run pods of the chart's image. With -s, this prints the lags."""

import json
import signal

import pytest

from tests.e2e.harness.drills import (
    await_stage,
    deploy,
    drill,
    drill_report,
    finish,
    httpd,
    side_by_side,
    start_drill,
    varnish,
)
from tests.e2e.harness.images import BUSYBOX
from tests.e2e.harness.kube_proxy import DEFAULT_PERIOD, sync_period
from tests.e2e.harness.waiting import wait_until
from tests.e2e.install.release import release_in

RESTRICTED = "pod-security.kubernetes.io/enforce=restricted"
DRILLS = ("jobs,secrets,deployments,replicasets,services,pods", "-l", "lameduck.io/drill")
WEB = "deployment/web"


@pytest.fixture(scope="module", autouse=True)
def release(cluster, lameduck_image):
    with release_in(cluster, replicas=1) as release:
        release.install()
        yield release


def made_by_drills(kubectl):
    return sorted(each["kind"] for each in kubectl.items(*DRILLS))


def restrict(kubectl):
    # A namespace that has opted in shows that the drill's own pods get no delay.
    kubectl("label", "namespace", kubectl.namespace, RESTRICTED, "lameduck.io/enabled=true")
    return kubectl


@pytest.fixture(scope="module")
def kept_canary(cluster):
    """Its namespace, and the report of the drill that left it there."""
    kubectl = restrict(cluster.new_namespace())
    try:
        yield kubectl, drill_report(kubectl, "--canary", "--keep")
    finally:
        kubectl.delete_namespace()


def test_the_canary_finds_the_lag_and_its_delay_loses_nothing(cluster, kept_canary, varnish_image):
    _, slow = kept_canary
    print(f"\nkube-proxy syncs every 3 s: lag {slow['lag']} s, delay {slow['suggestedDelay']} s")
    assert (slow["status"], slow["failures"]) == (0, [])
    assert 2 <= slow["lag"] <= 4

    def rollout(kubectl):
        url = deploy(kubectl, varnish(varnish_image, slow["suggestedDelay"], announces=True))
        return drill_report(kubectl, WEB, "--url", url)

    reports = [run.result() for run in side_by_side(cluster, [rollout] * 5)]
    assert [(report["status"], report["failures"]) for report in reports] == [(0, [])] * 5
    assert all(len(report["pods"]) == 2 for report in reports)


def test_the_kept_canary_shows_the_default_proxys_shorter_lag_through_a_url(kept_canary):
    kubectl, _ = kept_canary
    kept = kubectl.get("deployment", "lameduck-canary")
    assert kept["spec"]["replicas"] == 4 and "Job" not in made_by_drills(kubectl)
    assert "lameduck.io/drill-expires" not in kept["metadata"]["labels"]
    url = f"http://{kubectl.get('service', 'lameduck-canary')['spec']['clusterIP']}/"
    with sync_period("node", DEFAULT_PERIOD):
        fast = drill_report(kubectl, "--canary", "--url", url)
    print(f"\nkube-proxy's default: lag {fast['lag']} s, delay {fast['suggestedDelay']} s")
    assert fast["status"] == 0 and fast["lag"] <= 1.6
    assert made_by_drills(kubectl) == []


def from_a_pod(kubectl):
    deploy(kubectl, httpd(), replicas=4)
    process = start_drill(kubectl, WEB, "--service=web", "-H", "Key: s3cret", "-y", "-ojson")
    await_stage(process, "Restarting")
    visible = kubectl("get", "jobs,pods", "-ojson").stdout
    visible += kubectl("logs", "-l", "lameduck.io/drill", "--tail=-1").stdout
    return finish(process), visible, made_by_drills(kubectl)


def interrupted(kubectl):
    process = start_drill(restrict(kubectl), "--canary", "-H", "Key: s3cret", "--yes")
    await_stage(process, "Restarting")
    pods, during = kubectl.items("pods"), made_by_drills(kubectl)
    process.send_signal(signal.SIGINT)
    result = finish(process)
    return result, pods, during, made_by_drills(kubectl)


def killed(kubectl):
    url = deploy(kubectl, httpd(8), replicas=1)
    process = start_drill(kubectl, "--canary", "--yes")
    await_stage(process, "Checking that requests succeed")
    process.kill()
    finish(process)
    wait_until(lambda: "Job" not in made_by_drills(kubectl), "the load to end by itself")
    left = made_by_drills(kubectl)
    later = drill(kubectl, WEB, "--url", f"{url}typo", "--yes")
    return left, later, made_by_drills(kubectl)


def failing(kubectl):
    deploy(kubectl, httpd(), replicas=1)
    mistakes = {
        "(HTTP 404)": "--path=/typo$(HOME)",
        "cannot start": "--image=Not A Name",
        "lameduck's image": f"--image={BUSYBOX}",
    }
    results = {
        words: drill(kubectl, WEB, "--service=web:8080", option, "--yes")
        for words, option in mistakes.items()
    }
    kubectl("create", "quota", "full", "--hard=pods=1")
    wait_until(lambda: kubectl.get("quota", "full")["status"], "the quota to be counted")
    results["exceeded quota"] = drill(kubectl, WEB, "--service=web", "--yes")
    return results, kubectl.get(WEB)["metadata"]["generation"], made_by_drills(kubectl)


@pytest.fixture(scope="module")
def runs(cluster):
    scenarios = [from_a_pod, interrupted, killed, failing]
    return dict(zip(scenarios, side_by_side(cluster, scenarios), strict=True))


def test_a_service_is_drilled_from_a_pod_of_the_installed_image(runs):
    result, visible, left = runs[from_a_pod].result()
    report = json.loads(result.stdout)
    assert result.returncode == 1 and report["failures"][0]["cause"] == "stopped-too-soon"
    assert 0 < report["lag"] < 6 and len(report["pods"]) == 4
    assert "keep-alive" in visible and "s3cret" not in visible + result.stdout + result.stderr
    assert left == []


def test_an_interrupted_drill_leaves_nothing(runs):
    result, pods, during, after = runs[interrupted].result()
    assert {"Deployment", "Job", "Secret", "Service"} < set(during)
    assert (result.returncode, after) == (130, [])
    for pod in pods:
        assert pod["metadata"]["labels"]["sidecar.istio.io/inject"] == "false"
        assert "lifecycle" not in pod["spec"]["containers"][0]


def test_a_killed_drills_load_ends_by_itself_and_the_next_drill_clears_the_rest(runs):
    left, later, after = runs[killed].result()
    assert "Deployment" in left and "remove what an earlier drill left" in later.stderr
    assert after == []


def test_a_load_that_cannot_work_restarts_nothing_and_leaves_nothing(runs):
    results, generation, left = runs[failing].result()
    for words, result in results.items():
        assert result.returncode == 2 and words in result.stderr.splitlines()[-1], result.stderr
    assert (generation, left) == (1, [])
