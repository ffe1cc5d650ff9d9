"""One release's life, from `helm install` to `helm uninstall`, with failurePolicy: Fail."""

import json
import re
import time

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.e2e.harness import manifests
from tests.e2e.harness.kubectl import KubectlError
from tests.e2e.harness.waiting import wait_until
from tests.e2e.install.release import OPTED_IN, bundles, creating_pods, hook, release_in, set_bundle
from tests.support.chart import (
    CHART,
    EVERYTHING,
    MUTATING,
    NAME,
    OBSERVER,
    VALIDATING,
    objects,
    queries,
    render,
)

DEPLOYMENT = f"deployment/{NAME}"


@pytest.fixture(scope="module")
def release(cluster, lameduck_image):
    with release_in(cluster) as release:
        release.install()
        yield release


def test_pods_are_mutated_and_workloads_validated_through_the_service(release, new_namespace):
    plain, labelled = new_namespace(), new_namespace({"lameduck.io/enabled": "true"})
    assert hook(plain.create(OPTED_IN)) == {"sleep": {"seconds": 7}}
    assert hook(labelled.create(manifests.busybox_pod("web"), dry_run=True)) == {
        "sleep": {"seconds": 10}
    }
    mistyped = manifests.workload(
        "Deployment", manifests.busybox_pod("web", settings={"delay": "soon"})
    )
    assert "invalid-setting" in plain("create", "--dry-run=server", "-f-", stdin=mistyped).stderr


def test_replicas_that_started_together_share_one_ca(release):
    secret = release.secret()
    assert len(release.addresses()) == 2
    assert release.served() == {secret["tls.crt"]}
    assert bundles(release.kubectl) == {secret["ca.crt"]}


def test_metrics_count_the_reviews_and_show_the_expiry(release):
    def total(pattern):
        pages = "".join(release.page(address, "/metrics") for address in release.addresses())
        return sum(map(float, re.findall(rf"^{pattern} (\S+)$", pages, re.MULTILINE)))

    patched = r'lameduck_reviews_total\{outcome="patched",route="/?mutate"\}'
    before = total(patched)
    assert release.mutates()
    assert total(patched) > before
    days_left = (total("lameduck_certificate_expiry_timestamp_seconds") / 2 - time.time()) / 86400
    assert 364 < days_left < 365


def test_no_creation_fails_over_a_restart_an_upgrade_and_a_rotation(release, kubectl):
    own = release.kubectl
    cache = manifests.busybox_pod("cache")
    rule = {"matchLabels": {"app": "cache"}, "settings": {"enabled": True, "delay": "21s"}}
    old = release.secret()

    def only_two_replicas():
        return len(own.items("pods")) == 2

    with creating_pods(kubectl) as outcomes:
        own("rollout", "restart", DEPLOYMENT)
        own.wait_rollout(DEPLOYMENT)

        assert hook(kubectl.create(cache, dry_run=True)) is None
        release.upgrade(config={"rules": [rule]})
        assert bundles(own) == {old["ca.crt"]}
        wait_until(only_two_replicas, "the old replicas to exit", interval=0.5)
        assert hook(kubectl.create(cache, dry_run=True)) == {"sleep": {"seconds": 21}}

        own("delete", "secret", f"{NAME}-tls")
        deleted = time.monotonic()
        new = wait_until(release.secret, "a new Secret", timeout=60)
        wait_until(lambda: release.served() == {new["tls.crt"]}, "the new certificate", timeout=60)
        print(f"both replicas served a new certificate after {time.monotonic() - deleted:.1f} s")
        assert all(old[key] != new[key] for key in ("ca.crt", "tls.crt", "tls.key"))
        (bundle,) = bundles(own)
        assert old["ca.crt"] in bundle

        # A changed bundle also makes the API server connect anew, and so verify the new chain.
        set_bundle(own, MUTATING, new["ca.crt"])
        wait_until(lambda: bundles(own) == {new["ca.crt"]}, "the old CA to be gone")
        enough = max(outcomes.total() + 100, 500)
        wait_until(lambda: outcomes.total() >= enough, "enough creations")

    print(dict(outcomes))
    assert set(outcomes) == {"mutated"}


@pytest.mark.slow
def test_a_wiped_bundle_is_repaired(release):
    authority = release.secret()["ca.crt"]
    for kind in (MUTATING, VALIDATING):
        set_bundle(release.kubectl, kind, "")
    wiped = time.monotonic()
    wait_until(lambda: bundles(release.kubectl) == {authority}, "the caBundle", timeout=60)
    print(f"repaired after {time.monotonic() - wiped:.1f} s")
    wait_until(release.mutates, "pods to be mutated again", timeout=5)


def test_the_observer_counts_how_pods_stop(release, kubectl):
    own = release.kubectl
    for name, delay in (("rolled", "3s"), ("forced", "30s")):
        pod = manifests.busybox_pod(name, settings={"delay": delay})
        kubectl.apply(manifests.workload("Deployment", pod, replicas=2))
    kubectl.apply(manifests.busybox_pod("older"))
    kubectl("label", "namespace", kubectl.namespace, "lameduck.io/enabled=true")
    release.helm("upgrade", CHART, "--reset-then-reuse-values", "--set=observer.enabled=true")
    own.wait_rollout(f"deployment/{OBSERVER}")
    [observer] = own.items("pods", f"--selector=app.kubernetes.io/name={OBSERVER}")

    def page():
        return release.page(observer["status"]["podIP"], "/metrics")

    def shutdowns():
        return {
            (sample.labels["workload"], sample.labels["outcome"]): sample.value
            for family in text_string_to_metric_families(page())
            for sample in family.samples
            if sample.name == "lameduck_shutdowns_total"
            and sample.labels["namespace"] == kubectl.namespace
        }

    # An alert sees a workload's first failure only if its series was there before, at 0.
    kubectl.wait_ready()
    zeros = {("rolled", "drained"): 0, ("forced", "cut-short"): 0}
    wait_until(lambda: zeros.items() <= shutdowns().items(), "the observer to know both workloads")

    forced = kubectl.items("pods", "--selector=app=forced")[0]["metadata"]["name"]
    kubectl("rollout", "restart", "deployment/rolled")
    kubectl("delete", "pod", forced, "--force")
    kubectl("delete", "pod", "older", "--wait=false")
    wait_until(lambda: sum(shutdowns().values()) >= 4, "four shutdowns", timeout=60)
    counted = {key: count for key, count in shutdowns().items() if count}
    assert counted == {
        ("rolled", "drained"): 2,
        ("forced", "cut-short"): 1,
        ("(other)", "not-applied"): 1,
    }

    lines = own("logs", f"deployment/{OBSERVER}").stdout.splitlines()
    assert not [line for line in lines if "cannot" in line], "the observer lacks a right"
    records = [json.loads(line) for line in lines if line.startswith("{")]
    assert [each["outcome"] for each in records if each.get("pod") == forced] == ["cut-short"]

    pages = page() + release.page(release.addresses()[0], "/metrics")
    queried = set(re.findall(r"lameduck_\w+", str(queries(objects(render(EVERYTHING))))))
    assert queried <= set(re.findall(r"^lameduck_\w+", pages, re.MULTILINE))
    [endpoints] = own.items("endpointslices", f"--selector=kubernetes.io/service-name={NAME}")
    assert observer["status"]["podIP"] not in [e["addresses"][0] for e in endpoints["endpoints"]]


def test_with_every_replica_down_only_pods_that_opted_in_are_refused(release, kubectl):
    own = release.kubectl
    own("scale", DEPLOYMENT, "--replicas=0")
    own("delete", "pods", f"--selector=app.kubernetes.io/name={NAME}", "--now")
    with pytest.raises(KubectlError, match="failed calling webhook"):
        kubectl.create(OPTED_IN, dry_run=True)

    bare, annotated = manifests.busybox_pod("bare"), manifests.busybox_pod("annotated")
    bare["metadata"] = {"name": "bare"}
    annotated["metadata"]["annotations"] = {"example.com/delay": "5s"}
    opted_out = manifests.busybox_pod("opted-out", settings={"enabled": "false"})
    for pod in (bare, annotated, opted_out):
        assert hook(kubectl.create(pod)) is None
    kubectl.create(manifests.workload("Deployment", OPTED_IN), dry_run=True)

    # Not even a label on its own namespace makes it wait for itself.
    own("label", "namespace", own.namespace, "lameduck.io/enabled=true")
    own("scale", DEPLOYMENT, "--replicas=2")
    wait_until(release.mutates, "a replica to answer", timeout=90)


def test_uninstalling_leaves_nothing_behind(release):
    release.helm("uninstall")
    for kind in (MUTATING, VALIDATING, "ClusterRole", "ClusterRoleBinding"):
        assert release.kubectl.get(kind, NAME) is None
        assert release.kubectl.get(kind, OBSERVER) is None
    release.kubectl.wait_gone("secrets", timeout=30)
