"""`lameduck audit` against the real API server and kubelet."""

import json
import shlex
import socket

import pytest

from tests.e2e.harness import manifests, places
from tests.e2e.harness.cli import lameduck, unwrapped
from tests.e2e.harness.waiting import wait_until


def audit(*arguments):
    result = lameduck("audit", "-o", "json", *arguments)
    assert result.stdout, result.stderr
    return json.loads(result.stdout)


def findings(report):
    """By workload's name and then by id."""
    return {w["name"]: {f["id"]: f for f in w["findings"]} for w in report["workloads"]}


def deployment(name, settings=None, **fields):
    app = manifests.container(readinessProbe={"exec": {"command": ["true"]}}, **fields)
    return manifests.workload("Deployment", manifests.busybox_pod(name, app, settings=settings))


@pytest.fixture
def reader(kubectl, tmp_path):
    """A kubeconfig whose user may get and list pods in the test's namespace, and nothing else."""
    kubectl("create", "serviceaccount", "reader")
    kubectl("create", "role", "reader", "--verb=get,list", "--resource=pods")
    account = f"--serviceaccount={kubectl.namespace}:reader"
    kubectl("create", "rolebinding", "reader", "--role=reader", account)
    config = json.loads(kubectl("config", "view", "--raw", "-o", "json").stdout)
    config["users"][0]["user"]["token"] = kubectl("create", "token", "reader").stdout.strip()
    config["contexts"][0]["context"]["namespace"] = kubectl.namespace
    (tmp_path / "kubeconfig").write_text(json.dumps(config))
    return tmp_path / "kubeconfig"


def test_it_finds_the_pod_that_came_during_an_outage_and_its_command_cures_it(kubectl, serve):
    webhook = serve(failure_policy="Ignore")
    kubectl.apply(deployment("web", {"delay": "1s"}))
    [first] = wait_until(lambda: kubectl.items("pods"), "the first pod")
    webhook.stop()
    kubectl("scale", "deployment/web", "--replicas=2")
    [missed] = wait_until(lambda: kubectl.items("pods", "-l", "!lameduck.io/managed"), "the second")
    webhook.start()

    found = findings(audit("-n", kubectl.namespace))["web"]
    assert list(found) == ["not-applied"]
    assert found["not-applied"]["pods"] == [missed["metadata"]["name"]]
    assert first["metadata"]["labels"]["lameduck.io/managed"] == "true"

    kubectl(*shlex.split(found["not-applied"]["command"])[1:])
    kubectl.wait_rollout("deployment/web")
    cured = lameduck("audit", "-n", kubectl.namespace, "--strict")
    assert cured.returncode == 0
    assert "2 pods in 1 workload, 2 with a delay" in cured.stdout


def test_nodes_reports_the_pod_that_a_shutdown_would_cut_short(kubectl, webhook):
    # The kubelet grants 20 s, and 10 s to critical pods. Each pod needs its delay and 5 s.
    kubectl.apply(
        manifests.busybox_pod("fits", settings={"delay": "15s"}),
        manifests.busybox_pod("too-slow", settings={"delay": "16s"}),
        manifests.busybox_pod(
            "critical", settings={"delay": "15s"}, priorityClassName="system-cluster-critical"
        ),
    )
    kubectl("wait", "--for=condition=PodScheduled", "pod", "--all")

    report = audit("-n", kubectl.namespace, "--nodes")
    found = findings(report)
    assert found["fits"] == {}
    assert "only 20s of the 21s needed" in found["too-slow"]["node-budget"]["message"]
    assert "only 10s of the 20s needed" in found["critical"]["node-budget"]["message"]
    groups = [{"priority": 0, "seconds": 20}, {"priority": 2_000_000_000, "seconds": 10}]
    assert report["nodes"] == [{"name": places.NODE_NAME, "shutdown": groups, "findings": []}]
    assert report["missing"] == []


def test_a_fleet_that_has_not_opted_in_and_its_preview(kubectl, webhook, tmp_path):
    overruns = manifests.container(hook=["sh", "-c", "sleep 60"])
    static = manifests.busybox_pod("static")
    static["metadata"]["namespace"] = kubectl.namespace
    file = places.static_pods() / "static.json"
    file.write_text(json.dumps(static))
    try:
        kubectl.apply(
            deployment("web"),
            manifests.service("web"),
            manifests.busybox_pod("slow", overruns),
            manifests.workload("StatefulSet", manifests.busybox_pod("db"), replicas=3),
            manifests.workload("StatefulSet", manifests.busybox_pod("idle"), replicas=0),
        )
        wait_until(lambda: len(kubectl.items("pods", "-l", "app in (web,static)")) == 2, "the pods")
        (tmp_path / "config.yaml").write_text("defaults: {delay: 7s}")
        now = audit("-n", kubectl.namespace)
        preview = audit(
            *("-n", kubectl.namespace, "-l", "app=web"),
            *("--assume-enabled", "--config", tmp_path / "config.yaml"),
        )
    finally:
        file.unlink()

    assert {name: list(found) for name, found in findings(now).items()} == {
        "web": ["no-delay", "eviction-outage"],
        "slow": ["over-budget"],
        "db": ["statefulset-scale-down"],
        "idle": ["statefulset-at-zero"],
        "static": ["static-pod"],
    }
    [web] = preview["workloads"]
    assert web["grace"] == {"before": 30, "after": 37}
    assert [finding["id"] for finding in web["findings"]] == ["eviction-outage", "grace-extended"]


def test_the_hooks_that_it_calls_broken_fail_and_their_events_are_shown(kubectl):
    hooks = {
        "operand": ["sh", "-c", "sleep", "1"],
        "one-word": ["sleep 1"],
        "variable": ["sleep", "$(HOLD)"],
        "port": {"httpGet": {"port": "absent"}},
        "mode": ["/hooks/stop.sh"],
        "sound": ["sh", "/hooks/stop.sh"],
    }
    fields = {
        "env": [{"name": "HOLD", "value": "1"}],
        "volumeMounts": [{"name": "hooks", "mountPath": "/hooks"}],
    }
    workloads = [deployment(name, hook=hook, **fields) for name, hook in hooks.items()]
    for each in workloads:
        volume = {"name": "hooks", "configMap": {"name": "hooks"}}
        each["spec"]["template"]["spec"]["volumes"] = [volume]
    kubectl("create", "configmap", "hooks", "--from-literal=stop.sh=#!/bin/sh\nsleep 1")
    kubectl.apply(*workloads)
    kubectl("wait", "--for=condition=Available", "deployment", "--all", "--timeout=90s")
    kubectl("delete", "pods", "--all")
    failures = ("events", "--field-selector=reason=FailedPreStopHook")
    wait_until(lambda: len(kubectl.items(*failures)) >= len(hooks) - 1, "the events")

    found = {name: list(each) for name, each in findings(audit("-n", kubectl.namespace)).items()}
    assert found == {key: ["hook-broken", "hook-failed"] for key in hooks} | {"sound": []}


def test_missing_rights_give_a_partial_report(kubectl, reader):
    kubectl.create(
        manifests.busybox_pod("web", settings={"delay": "1s"}, nodeName=places.NODE_NAME)
    )

    report = audit("-A", "--nodes", f"--kubeconfig={reader}")
    assert list(findings(report)["web"]) == ["not-applied"]
    missing = {gap["what"]: gap["reason"] for gap in report["missing"]}
    assert list(missing) == [
        "namespaces",
        "mutatingwebhookconfigurations",
        "services",
        "poddisruptionbudgets",
        f"pods outside {kubectl.namespace}",
        "statefulsets",
        "events",
        "nodes",
        "the kubelet configuration of node",
    ]
    assert 'cannot get resource "nodes/proxy"' in missing["the kubelet configuration of node"]

    refused = lameduck("audit", "-n", "default", f"--kubeconfig={reader}")
    assert (refused.returncode, refused.stdout) == (2, "")
    assert 'cannot list resource "pods"' in refused.stderr

    why = lameduck("why", "web", f"--kubeconfig={reader}")
    assert why.returncode == 0
    assert "Could not read - the node:" in unwrapped(why.stdout)


def test_a_dead_node_gives_a_partial_report(oldest_cluster):
    kubectl = oldest_cluster
    with socket.socket() as deaf:  # bound, so that the port is ours, but not listening
        deaf.bind((places.NODE_IP, 0))
        status = {
            "conditions": [{"type": "Ready", "status": "True"}],
            "addresses": [{"type": "InternalIP", "address": places.NODE_IP}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": deaf.getsockname()[1]}},
        }
        for name, fields in (("just-died", {"status": status}), ("long-dead", {})):
            kubectl.create(
                {"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}} | fields
            )
        kubectl.create(manifests.busybox_pod("stranded", nodeName="long-dead"))
        kubectl("delete", "pod", "stranded", "--wait=false")
        report = audit("-A", "--nodes", f"--kubeconfig={kubectl.kubeconfig}")

    just_died, long_dead = report["missing"]
    assert just_died["what"] == "the kubelet configuration of just-died"
    assert "connection refused" in just_died["reason"]
    assert long_dead["reason"] == "the node is not ready"
    why = lameduck("why", "stranded", f"--kubeconfig={kubectl.kubeconfig}")
    assert "held by its node: no kubelet confirms" in unwrapped(why.stdout)


def test_no_cluster_and_bad_input_give_one_line(cluster, tmp_path):
    kubeconfig = cluster.kubeconfig.read_text()
    [port] = places.free_ports(1)
    (tmp_path / "down").write_text(kubeconfig.replace(":6443", f":{port}"))
    (tmp_path / "expired").write_text(kubeconfig.replace('token: "', 'token: "old'))
    for arguments, cause in (
        ([f"--kubeconfig={tmp_path}/down"], "cannot reach the cluster at https://127.0.0.1:"),
        ([f"--kubeconfig={tmp_path}/expired"], "did not accept the kubeconfig's credentials"),
        (["-n", "nowhere"], 'namespaces "nowhere" not found'),
        (["-l", "a=b=c"], "'a=b=c' is no label selector"),
    ):
        result = lameduck("audit", *arguments)
        assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
        assert cause in result.stderr
