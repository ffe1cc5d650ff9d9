"""With the chart's defaults, no pod misses its delay when the cluster makes that hard."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.e2e.harness import kube_proxy, manifests
from tests.e2e.harness.control_plane import control_plane
from tests.e2e.harness.places import NODE_NAME, setting
from tests.e2e.harness.waiting import wait_until
from tests.e2e.install.release import release_in
from tests.support.chart import CHART, NAME, objects, render

pytestmark = pytest.mark.slow

IGNORE = {"failurePolicy": "Ignore"}
CRITICAL = ["system-node-critical", "system-cluster-critical"]
LIKE_GKE = {
    "apiVersion": "apiserver.config.k8s.io/v1",
    "kind": "ResourceQuotaConfiguration",
    "limitedResources": [
        {
            "resource": "pods",
            "matchScopes": [{"scopeName": "PriorityClass", "operator": "In", "values": CRITICAL}],
        }
    ],
}


def test_the_priority_is_allowed_where_it_is_limited_as_on_gke(cluster, tmp_path):
    admission = {
        "apiVersion": "apiserver.config.k8s.io/v1",
        "kind": "AdmissionConfiguration",
        "plugins": [{"name": "ResourceQuota", "configuration": LIKE_GKE}],
    }
    (tmp_path / "admission").write_text(json.dumps(admission))
    flags = [f"--admission-control-config-file={tmp_path / 'admission'}"]
    rendered = objects(render(namespace="default"))
    with control_plane(setting("K8S"), flags=flags) as kubectl:
        kubectl.apply(rendered["ServiceAccount", NAME], rendered["Deployment", NAME])
        wait_until(lambda: "insufficient quota" in kubectl("get", "events").stdout, "the refusal")
        assert kubectl.items("pods") == []

        kubectl.apply(rendered["ResourceQuota", NAME])
        wait_until(lambda: len(kubectl.items("pods")) == 2, "both replicas")


def test_helm_waits_for_a_slow_proxy_and_a_bad_upgrade_harms_no_replica(cluster, lameduck_image):
    with release_in(cluster, replicas=1, webhook=IGNORE) as release, ThreadPoolExecutor() as pool:
        own = release.kubectl
        with kube_proxy.stalled(NODE_NAME):
            installing = pool.submit(release.install)
            wait_until(lambda: "failed calling webhook" in own("get", "events").stdout, "the check")
            own.wait_rollout(f"deployment/{NAME}")
            assert not release.mutates()  # Without the check, `--wait` would have returned by now.
            assert not installing.done()
        installing.result()
        assert release.mutates()

        [good] = release.replicas()
        release.helm("upgrade", CHART, values=release.values | {"config": {"maxExtension": "soon"}})
        own("delete", "pod", good["metadata"]["name"], "--now")

        def states():
            statuses = (pod["status"].get("containerStatuses", ()) for pod in release.replicas())
            return {(s["ready"], s["restartCount"] > 0) for each in statuses for s in each}

        wait_until(lambda: states() == {(True, False), (False, True)}, "a good and a bad replica")
        wait_until(release.mutates, "the last release's new replica to answer")


@pytest.fixture
def important(cluster):
    """The name of a PriorityClass of 1000."""
    made = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "value": 1000}
    cluster.apply(made | {"metadata": {"name": "important"}})
    yield "important"
    cluster("delete", "priorityclass", "important")


def test_a_workload_that_fills_the_nodes_preempts_no_replica(
    cluster, lameduck_image, three_nodes, important, kubectl
):
    nodes = three_nodes[1:]
    by_name = {"key": "kubernetes.io/hostname", "operator": "In", "values": nodes}
    term = {"matchExpressions": [by_name]}
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}
    affinity = {"nodeAffinity": required}
    # Two of these fill a node, so the second fits only in a replica's place.
    half = int(cluster.get("node", nodes[0])["status"]["allocatable"]["cpu"]) / 2
    app = manifests.container(resources={"requests": {"cpu": half}})
    filler = manifests.busybox_pod("filler", app, priorityClassName=important, affinity=affinity)

    def scheduled():
        conditions = (
            c for pod in kubectl.items("pods") for c in pod["status"].get("conditions", ())
        )
        return sorted(each["status"] for each in conditions if each["type"] == "PodScheduled")

    with release_in(cluster, webhook=IGNORE, affinity=affinity, drainSeconds=0) as release:
        release.install()
        before = {pod["metadata"]["uid"]: pod["spec"]["nodeName"] for pod in release.replicas()}
        assert sorted(before.values()) == nodes

        kubectl.apply(manifests.workload("Deployment", filler, replicas=4))
        wait_until(lambda: scheduled() == ["False", "False", "True", "True"], "full nodes")
        assert {pod["metadata"]["uid"] for pod in release.replicas()} == set(before)
        assert release.mutates()

        release.helm("upgrade", CHART, values=release.values | {"priorityClassName": ""})
        wait_until(lambda: scheduled() == ["True"] * 4, "the control to be preempted", timeout=120)
        assert not release.mutates()
