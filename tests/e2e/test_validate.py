"""The warnings that a person sees in kubectl, and the silence when all is well."""

import itertools
import time

import pytest

from tests.e2e.harness import manifests
from tests.e2e.harness.waiting import wait_until
from tests.e2e.harness.webhook import KINDS, registered_webhook

DELAY = 3
STOP = ["sh", "-c", "solr stop"]


@pytest.fixture(scope="module", autouse=True)
def webhook(cluster):
    with registered_webhook(cluster) as webhook:
        yield webhook


def warnings(result):
    """Ours, without the one that kubectl itself prints for --force."""
    lines = [line.removeprefix("Warning: ") for line in result.stderr.splitlines()]
    return [line for line in lines if not line.startswith("Immediate deletion")]


def test_apply_prints_a_template_s_findings(kubectl):
    pod = manifests.busybox_pod("web", settings={"delay": "10 secnds"})
    deployment = manifests.workload("Deployment", pod, replicas=0)

    [warning] = warnings(kubectl.apply(deployment))

    assert warning.startswith("invalid-setting") and "10 secnds" in warning
    template = kubectl.get("deployment", "web")["spec"]["template"]
    assert template["metadata"]["annotations"] == pod["metadata"]["annotations"]
    assert warnings(kubectl("label", "deployment", "web", "team=search")) == []


def test_deny_refuses_a_template_but_no_other_update(new_namespace):
    kubectl = new_namespace({"lameduck.io/enabled": "false"})
    pod = manifests.busybox_pod("web", settings={"delay": "60s", "grace-policy": "deny"})
    kubectl.apply(manifests.workload("Deployment", pod, replicas=1))
    kubectl("label", "namespace", kubectl.namespace, "lameduck.io/enabled-")

    def restart():
        patch = '{"spec": {"template": {"metadata": {"labels": {"restarted": "yes"}}}}}'
        return kubectl("patch", "deployment/web", "--dry-run=server", "-p", patch, check=False)

    wait_until(lambda: "over-budget" in restart().stderr, "the template to be refused")
    assert restart().returncode
    assert warnings(kubectl("patch", "deployment/web", "-p", '{"spec": {"replicas": 0}}')) == []
    wait_until(lambda: kubectl.items("replicasets")[0]["spec"]["replicas"] == 0, "the scale-down")


def test_the_final_pod_is_checked_when_the_mutation_was_missed(cluster, kubectl, webhook):
    def create():
        pod = manifests.busybox_pod("web", settings={"delay": "5s"})
        return warnings(kubectl("create", "--dry-run=server", "-f-", stdin=pod))

    assert create() == []
    mutating = webhook.configuration("mutate", "Fail")
    cluster("delete", KINDS["mutate"], mutating["metadata"]["name"])
    try:
        [warning] = wait_until(create, "the API server to stop mutating")
    finally:
        cluster.apply(mutating)
        wait_until(lambda: not create(), "the API server to mutate again")
    assert warning.startswith("not-applied")


def test_only_a_delete_that_cuts_the_drain_short_warns(kubectl, webhook):
    names = ["forced", "deleted", "evicted", "twice"]
    app = manifests.container(hook=STOP)
    kubectl.apply(
        *(manifests.busybox_pod(name, app, settings={"delay": f"{DELAY}s"}) for name in names)
    )
    kubectl.apply(
        manifests.busybox_pod("unscheduled", settings={"delay": "3s"}, schedulerName="none")
    )
    kubectl.wait_ready(*names)
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "evicted"}}
    path = f"/api/v1/namespaces/{kubectl.namespace}/pods/evicted/eviction"

    [forced] = warnings(kubectl("delete", "pod", "forced", "--force"))
    assert warnings(kubectl("delete", "pod", "deleted", "twice", "--wait=false")) == []
    [twice] = warnings(kubectl("delete", "pod", "twice", "--force"))
    assert warnings(kubectl("create", "--raw", path, "-f-", stdin=eviction)) == []
    assert warnings(kubectl("delete", "pod", "unscheduled", "--force")) == []
    kubectl.wait_gone("pods")

    assert forced.startswith("force-delete") and "`solr stop` never starts" in forced
    assert twice.startswith("force-delete") and "not interrupted" in twice
    # The kubelet's last delete has a grace period of 0 too, and only the log would show it.
    told = [line for line in webhook.log().splitlines() if "force-delete" in line]
    assert not [line for line in told if '"deleted"' in line or '"evicted"' in line]


@pytest.mark.slow
def test_a_statefulset_scales_down_in_order_and_then_goes_quietly(kubectl, recorder):
    app = manifests.container(hook=["sh", "-c", recorder.stamp("hook")], command=recorder.app())
    pod = recorder.attach(manifests.busybox_pod("db", app, settings={"delay": f"{DELAY}s"}))
    kubectl.apply(manifests.workload("StatefulSet", pod, replicas=3, serviceName="db"))
    kubectl.wait_rollout("statefulset/db")
    [early] = warnings(kubectl("delete", "statefulset/db", "--dry-run=server"))
    assert early.startswith("statefulset-delete") and "3 replicas" in early

    scaled = time.time()
    assert warnings(kubectl("scale", "statefulset/db", "--replicas=0")) == []
    wait_until(lambda: not kubectl.get("statefulset/db")["status"]["replicas"], "the scale-down")

    events = recorder.events()
    assert [(event.pod, event.name) for event in events] == list(
        itertools.product(["db-2", "db-1", "db-0"], ["hook", "signal"])
    )
    turns_began = [scaled, *(event.time for event in recorder.events("signal"))]
    for began, hook in zip(turns_began, recorder.events("hook"), strict=False):
        assert hook.time - began >= DELAY - 0.05
    assert warnings(kubectl("delete", "statefulset/db")) == []
