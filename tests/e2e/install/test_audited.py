"""What `audit` reads and advises with the chart installed, on an API server of its own.

There is no node, so the test plays the kubelet for the webhook's pods. The workloads are created
first, and no request is ever sent to the webhook.
"""

import json

from tests.e2e.harness import manifests
from tests.e2e.harness.cli import lameduck
from tests.e2e.harness.control_plane import control_plane
from tests.e2e.harness.places import setting
from tests.e2e.harness.waiting import wait_until
from tests.support.chart import CHART, helm

CONFIG = {"rules": [{"namespaces": ["shop"], "settings": {"delay": "25s"}}]}
UNUSED_CA = "-----BEGIN CERTIFICATE-----"
VALUES = {
    "fullnameOverride": "drainer",
    "config": CONFIG,
    "webhook": {"excludeNamespaces": ["legacy"]},
    "certificates": {"mode": "files", "files": {"secretName": "tls", "caBundle": UNUSED_CA}},
    "installCheck": False,
    "observer": {"enabled": True},
}
GATEWAYS = "gateway.networking.k8s.io"
ON = {"enabled": "true"}


def workload(name, kind="Deployment", settings=ON, **spec):
    probed = manifests.container(readinessProbe={"tcpSocket": {"port": 8080}})
    pod = manifests.busybox_pod(name, probed, settings=settings)
    return manifests.workload(kind, pod, **{"replicas": 2} | spec)


def thing(version, kind, name, **fields):
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name}, **fields}


def gateway_kind(kind, plural, scope):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": GATEWAYS,
        "scope": scope,
        "names": {"kind": kind, "plural": plural},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    crd = thing("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{plural}.{GATEWAYS}")
    crd["metadata"]["annotations"] = {"api-approved.kubernetes.io": "unapproved, for a test"}
    return crd | {"spec": spec}


def injected(manifest, config):
    return json.loads(
        lameduck("inject", "-n", "shop", *config, "-", stdin=json.dumps(manifest)).stdout
    )


def populate(kubectl, tmp_path):
    (tmp_path / "config.yaml").write_text(json.dumps(CONFIG))
    kubectl.apply(
        *(thing("v1", "Namespace", name) for name in ("shop", "legacy", "ops")),
        gateway_kind("Gateway", "gateways", "Namespaced"),
        gateway_kind("GatewayClass", "gatewayclasses", "Cluster"),
        gateway_kind("HTTPRoute", "httproutes", "Namespaced"),
    )
    kubectl("annotate", "namespace", "legacy", "lameduck.io/delay=20s")
    kubectl("wait", "--for=condition=Established", "crd", "--all")
    shop = kubectl.within("shop")
    operator = shop.create(thing("v1", "ConfigMap", "search"))["metadata"]
    owned = workload("solr", "StatefulSet", podManagementPolicy="Parallel")
    owned["spec"]["updateStrategy"] = {"type": "OnDelete"}
    owner = {"apiVersion": "v1", "kind": "ConfigMap", "name": "search", "uid": operator["uid"]}
    owned["metadata"]["ownerReferences"] = [owner | {"controller": True}]
    partition = {"rollingUpdate": {"partition": 2}}
    backend = {"service": {"name": "bare", "port": {"number": 8080}}}
    route = {"parentRefs": [{"name": "edge"}], "rules": [{"backendRefs": [{"name": "correct"}]}]}
    shop.apply(
        injected(workload("correct"), ["--config", tmp_path / "config.yaml"]),
        injected(workload("stale"), []),
        workload("recreated", strategy={"type": "Recreate"}),
        workload("parted", "StatefulSet", podManagementPolicy="Parallel", updateStrategy=partition),
        owned,
        workload("bare", settings={"accept": "no-delay"}),
        *map(manifests.service, ("correct", "recreated", "bare")),
        thing(
            "networking.k8s.io/v1",
            "Ingress",
            "bare",
            spec={"ingressClassName": "alb", "defaultBackend": backend},
        ),
        thing(f"{GATEWAYS}/v1", "Gateway", "edge", spec={"gatewayClassName": "gke-l7-rilb"}),
        thing(f"{GATEWAYS}/v1", "HTTPRoute", "correct", spec=route),
    )
    kubectl.within("legacy").apply(workload("unseen"))
    wait_until(lambda: len(kubectl.items("pods", "-A")) == 14, "the pods")


def make_ready(ops):
    status = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
    wait_until(lambda: len(ops.items("pods")) == 3, "the webhook's pods and the observer")
    for pod in ops.items("pods"):
        patch = f"--patch={json.dumps({'status': status})}"
        ops("patch", "pod", pod["metadata"]["name"], "--subresource=status", patch)
    wait_until(lambda: ops.get("deployment", "drainer")["status"].get("readyReplicas"), "readiness")


def test_audit_with_the_chart_installed_and_after_it_is_removed(cluster, tmp_path):
    def audit(*arguments):
        result = lameduck("audit", "-o", "json", f"--kubeconfig={kubectl.kubeconfig}", *arguments)
        report = json.loads(result.stdout)
        assert report["missing"] == []
        found = {w["name"]: {f["id"]: f for f in w["findings"]} for w in report["workloads"]}
        return report, found, result.returncode

    def commands(found):
        every = ((name, f["command"]) for name, each in found.items() for f in each.values())
        return {name: command for name, command in every if command}

    with control_plane(setting("K8S")) as kubectl:
        populate(kubectl, tmp_path)
        release = ("edge", "--namespace=ops", f"--kubeconfig={kubectl.kubeconfig}")
        helm("install", release[0], CHART, *release[1:], values=VALUES)

        report, found, _ = audit("-n", "shop")
        [down] = report["webhook"]["findings"]
        assert "its Deployment ops/drainer has no ready replica" in down["message"]
        assert "stale" in found["stale"] and list(commands(found)) == ["bare"]

        make_ready(kubectl.within("ops"))
        report, found, _ = audit("-A")
        [installation] = report["webhook"]["installations"]
        assert (installation["ready"], installation["config"]) == (True, "Deployment ops/drainer")
        assert report["webhook"]["findings"] == []
        assert {name: sorted(each) for name, each in found.items() if each} == {
            "correct": ["delay-short", "no-budget"],
            "stale": ["stale"],
            "recreated": ["no-budget", "no-spare-replica", "not-applied"],
            "parted": ["not-applied"],
            "solr": ["not-applied"],
            "bare": ["no-budget", "no-delay", "no-readiness-gate"],
            "unseen": ["namespace-excluded"],
        }
        assert "gke-neg" in found["correct"]["delay-short"]["message"]
        assert found["bare"]["no-delay"]["accepted"]
        assert [namespace["name"] for namespace in report["namespaces"]] == ["legacy"]
        restart = "kubectl rollout restart deployment/stale -n shop"
        label = "kubectl label namespace shop elbv2.k8s.aws/pod-readiness-gate-inject=enabled"
        flag = f"--kubeconfig={kubectl.kubeconfig}"
        assert commands(found) == {"stale": f"{restart} {flag}", "bare": f"{label} {flag}"}

        _, found, status = audit("-n", "shop", "deploy/correct", "--strict")
        assert (list(found), status) == (["correct"], 1)
        assert audit("-n", "shop", "deploy/correct")[2] == 0

        helm("uninstall", *release)
        report, found, _ = audit("-n", "shop")
        [gone] = report["webhook"]["findings"]
        assert (report["webhook"]["registered"], gone["severity"]) == (False, "warning")
        assert report["webhook"]["config"] == "the defaults"
        assert "new pods of shop/parted, shop/recreated, shop/solr get no" in gone["message"]
        assert list(commands(found)) == ["bare"]
