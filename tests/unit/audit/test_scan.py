import pytest

from tests.support.cluster import audit, live_pod, named
from webhook.cluster import reading
from webhook.cluster.errors import ClusterError, StalledError

PODS = [live_pod(f"web-abc-{n}") for n in range(5)]
READY = {"conditions": [{"type": "Ready", "status": "True"}]}


def test_every_page_is_read_and_pods_that_are_alike_are_kept_once():
    [(workload, _)] = audit(*PODS).workloads
    assert (workload.id, len(workload.pods)) == (("shop", "Deployment", "web"), 5)
    assert len(workload.variants) == 1


@pytest.mark.parametrize(("name", "found"), [("lameduck", []), ("shop", ["no-delay", "no-budget"])])
def test_the_webhooks_own_pods_need_no_delay(name, found):
    served = live_pod()
    served["metadata"]["labels"]["app.kubernetes.io/name"] = name
    report = audit(served, services=[named("web", spec={"selector": {"app": "web"}})])
    assert [finding.id for finding in report.findings()] == found


def test_a_terminating_pod_is_left_out():
    leaving = live_pod()
    leaving["metadata"]["deletionTimestamp"] = "2025-01-01T00:00:00Z"
    assert audit(leaving).workloads == []


@pytest.mark.parametrize("status", [410, 500, None])
def test_a_list_of_pods_that_breaks_off_gives_no_report(status):
    with pytest.raises(ClusterError, match=f"could not be finished: failed with {status}"):
        audit(*PODS, errors={"/pods@4": status})


def test_without_a_cluster_role_each_namespace_is_tried():
    errors = {"/v1/pods": 403, "/bank/pods": 403}
    report = audit(*PODS, namespaces=[named("bank"), named("shop")], errors=errors)
    assert len(report.workloads[0].workload.pods) == 5
    assert [gap.what for gap in report.gaps] == ["pods in bank"]
    assert audit(*PODS, errors={"/v1/pods": 403}).gaps == []


@pytest.mark.parametrize(
    "errors", [{"/pods": 403}, {"/namespaces": None}, {"/services": 401}, {"/pods": 400}]
)
def test_with_nothing_to_report_the_error_is_raised(errors):
    with pytest.raises(ClusterError):
        audit(*PODS, errors=errors)


def test_a_pod_that_cannot_be_planned_is_named_and_the_rest_are_judged():
    report = audit(live_pod("odd", containers=[]), *PODS)
    assert len(report.workloads[0].workload.pods) == 5
    assert [gap[:2] for gap in report.gaps] == [("the pods shop/odd", "spec.containers is empty")]


def test_kubelets_that_all_stall_are_not_all_waited_for(monkeypatch):
    asked = []

    def stall(_, name):
        asked.append(name)
        raise StalledError("timed out")

    monkeypatch.setattr(reading, "kubelet_config", stall)
    report = audit(nodes=[named(f"n{n}", status=READY) for n in range(100)], kubelets={})
    assert 16 <= len(asked) < 16 + 8
    assert {gap.reason.partition(",")[0] for gap in report.gaps} == {"timed out", "not asked"}


def test_nodes_that_fail_alike_make_one_gap():
    nodes = [named(f"n{n}", status=READY) for n in range(1, 7)] + [named("dead")]
    errors = {f"/n{n}/proxy/configz": 503 for n in range(2, 7)}
    report = audit(nodes=nodes, kubelets={"n1": {}}, errors=errors)
    assert list(report.kubelets) == ["n1"]
    assert [gap[:2] for gap in report.gaps] == [
        ("the kubelet configuration of dead", "the node is not ready"),
        ("the kubelet configuration of n2, n3, n4 and 2 more", "failed with 503"),
    ]
