"""A workload with what lies beside it. Each case goes through both explain and audit."""

from collections import defaultdict

import pytest

from tests.support.cluster import admitted, audit
from tests.support.commands import explained, ids, run
from tests.support.pods import container, pod

ON = {"enabled": "true"}
LABELS = {"app": "web"}
PROBE = {"tcpSocket": {"port": 80}}
ONLY_LIVE = {"statefulset-scale-down"}
ONLY_OFFLINE = {"grace-extended"}
GATEWAY_API = "gateway.networking.k8s.io/v1"
AWS = "service.beta.kubernetes.io/aws-load-balancer-"


def server(hook=None, name="app", port=80, port_name="http", **fields):
    ports = [{"name": port_name, "containerPort": port}]
    return container(hook, name, **{"ports": ports, "readinessProbe": PROBE} | fields)


def thing(kind, version="v1", name="web", annotations=None, namespace="shop", **fields):
    metadata = {"name": name, "namespace": namespace, "annotations": annotations or {}}
    return {"apiVersion": version, "kind": kind, "metadata": metadata, **fields}


def service(*ports, annotations=None, name="web", **spec):
    spec = {"selector": LABELS, "ports": list(ports) or [{"port": 80}], **spec}
    return thing("Service", name=name, annotations=annotations, spec=spec)


def ingress(class_name=None, annotations=None, port=80):
    backend = {"service": {"name": "web", "port": {"number": port}}}
    spec = {"rules": [{"http": {"paths": [{"backend": backend}]}}]}
    if class_name:
        spec["ingressClassName"] = class_name
    return thing("Ingress", "networking.k8s.io/v1", annotations=annotations, spec=spec)


def gateway(class_name):
    parents = [{"name": "edge", "namespace": "infra"}]
    rules = [{"backendRefs": [{"name": "web", "port": 80}]}]
    return [
        thing("Gateway", GATEWAY_API, "edge", None, "infra", spec={"gatewayClassName": class_name}),
        thing("HTTPRoute", GATEWAY_API, spec={"parentRefs": parents, "rules": rules}),
    ]


def judged(*containers, beside=None, settings=None, kind="Deployment", rollout=None, **spec):
    """The findings by id, once it is seen that a running pod gets the same ones."""
    beside = [service()] if beside is None else beside
    template = pod(
        *containers or [server()], name="web-0", settings=settings, labels=LABELS, **spec
    )
    workload = thing(kind, "apps/v1", spec={"replicas": 3, "template": template} | (rollout or {}))
    [report] = explained([workload, *beside])

    lists = defaultdict(list)
    for each in (workload, *beside):
        name = each["kind"].lower()
        lists[f"{name}es" if name.endswith("s") else f"{name}s"].append(each)
    live = admitted(template)
    owner = {"kind": kind, "name": "web", "controller": True}
    live["metadata"] |= {"namespace": "shop", "ownerReferences": [owner]}
    [(_, entries)] = audit(live, **lists).workloads

    offline = [f for f in report["findings"] if f["id"] not in ONLY_OFFLINE]
    assert {(f["id"], f["container"], f["message"], f["accepted"]) for f in offline} == {
        (e.id, e.container, e.message, e.accepted) for e in entries if e.id not in ONLY_LIVE
    }
    return {finding["id"]: finding for finding in offline}


def test_no_delay_is_info_in_a_manifest():
    found = judged()
    assert list(found) == ["no-delay"]
    assert (found["no-delay"]["severity"], found["no-delay"]["container"]) == ("info", "app")
    assert not judged(settings=ON)
    assert not judged(beside=[])


@pytest.mark.parametrize(
    ("port", "reached"),
    [
        ({"port": 80}, "app"),
        ({"port": 1, "targetPort": "http"}, "app"),
        ({"port": 1, "targetPort": 9000}, None),
        ({"port": 1, "targetPort": "admin"}, None),
        ({"port": 7777}, "app"),  # declared by none, so taken to be the main container's
        ({"port": 9000, "protocol": "UDP"}, "app"),
        ({"port": 1, "targetPort": "absent"}, None),
        ({"port": 80, "name": "metrics"}, None),
    ],
)
def test_no_delay_is_about_the_container_that_the_port_reaches(port, reached):
    waits = server(["sleep", "20"], "logs", 9000, "admin")
    found = judged(server(), waits, beside=[service(port)])
    assert found.get("no-delay", {}).get("container") == reached


def test_a_metrics_port_counts_when_an_ingress_leads_to_it():
    assert "no-delay" in judged(beside=[service({"port": 80, "name": "http-metrics"}), ingress()])


def test_a_native_sidecar_serves_for_as_long_as_the_main_container():
    proxy = server(name="edge", port=443, restartPolicy="Always")
    behind = {"beside": [service({"port": 443})], "initContainers": [proxy]}
    assert not judged(server(["sleep", "10"]), **behind)
    assert judged(server(), **behind)["no-delay"]["container"] == "edge"


@pytest.mark.parametrize("settings", [None, ON])
def test_a_pod_that_drains_itself_lacks_no_delay(settings):
    manager = container(["contour", "envoy", "shutdown"], "shutdown-manager")
    assert "no-delay" not in judged(server(), manager, settings=settings)


def test_a_pod_that_only_serving_passes_over_lacks_no_delay(tmp_path):
    config = tmp_path / "config.yaml"
    config.write_text("rules: [{settings: {enabled: true, only-serving: true}}]")
    objects = [pod(labels=LABELS), service()]
    [report] = explained(objects, "--config", config, "-n", "shop")
    assert (ids(report), report["leftAlone"]) == (["no-readiness-probe"], "not-serving")
    text = run("explain", "--config", config, "-n", "shop", "-", stdin=objects).stdout
    assert "Left alone: only-serving is set" in text


def test_a_job_that_shares_the_labels_is_not_behind_the_service():
    assert not judged(restartPolicy="Never")


NLB = {"type": "LoadBalancer"}
ALB_CLASS = thing(
    "IngressClass",
    "networking.k8s.io/v1",
    "public",
    {"ingressclass.kubernetes.io/is-default-class": "true"},
    spec={"controller": "ingress.k8s.aws/alb"},
)
NLB_CLASS = thing("GatewayClass", GATEWAY_API, "x", spec={"controllerName": "gateway.k8s.aws/nlb"})
STORED_BY_GKE = service(annotations={"cloud.google.com/neg": '{"ingress": true}'})
STORED_BY_GKE["metadata"]["uid"] = "1"


@pytest.mark.parametrize(
    ("beside", "profile"),
    [
        ([service(annotations={f"{AWS}nlb-target-type": "ip"}, **NLB)], "aws-nlb"),
        ([service(annotations={f"{AWS}type": "nlb-ip"}, **NLB)], "aws-nlb"),
        ([service(annotations={f"{AWS}nlb-target-type": "instance"}, **NLB)], None),
        ([service(**NLB)], None),
        ([service(), ingress("alb", {"alb.ingress.kubernetes.io/target-type": "ip"})], "aws-alb"),
        ([service(type="NodePort"), ingress("alb")], None),
        ([service(), ingress("alb", port=81)], None),
        ([service(), ingress("public"), ALB_CLASS], "aws-alb"),
        ([service(), ingress(), ALB_CLASS], "aws-alb"),
        (
            [
                service(),
                ingress(None, {"kubernetes.io/ingress.class": "azure/application-gateway"}),
            ],
            "azure-agic",
        ),
        ([service(), ingress("nginx")], None),  # its profile asks for the default delay
        ([service(annotations={"cloud.google.com/neg": '{"ingress": true}'})], "gke-neg"),
        ([service(annotations={"cloud.google.com/neg": '{"exposed_ports":{"80":{}}}'})], "gke-neg"),
        ([service(annotations={"cloud.google.com/neg": "[broken"})], None),
        ([STORED_BY_GKE], None),
        ([STORED_BY_GKE, ingress("gce")], "gke-neg"),
        ([service(), *gateway("gke-l7-global-external-managed")], "gke-neg"),
        ([service(), *gateway("x"), NLB_CLASS], "aws-nlb"),
        ([service(), *gateway("istio")], None),
    ],
)
def test_delay_short_names_the_profile_that_cures_it(beside, profile):
    found = judged(beside=beside, settings=ON)
    if profile is None:
        assert not found
    else:
        assert f"set lameduck.io/profile: {profile}," in found["delay-short"]["message"]
        assert not judged(beside=beside, settings={"profile": profile})


def test_no_readiness_probe():
    bare = container(ports=[{"containerPort": 80}])
    assert list(judged(bare, settings=ON)) == ["no-readiness-probe"]
    assert not judged(bare | {"startupProbe": PROBE}, settings=ON)
    assert not judged(bare, settings=ON, beside=[])
    assert not judged(server(), container(name="logs"), settings=ON)


def rolling(replicas, **values):
    return {"replicas": replicas, "strategy": {"rollingUpdate": values}}


@pytest.mark.parametrize(
    ("kind", "rollout", "said"),
    [
        ("Deployment", {"strategy": {"type": "Recreate"}}, "its delay lengthens that gap by 10s"),
        ("Deployment", {"replicas": 1}, None),
        ("Deployment", {"replicas": 0, "strategy": {"type": "Recreate"}}, None),
        ("Deployment", rolling(1, maxUnavailable=1), "its maxUnavailable"),
        ("Deployment", rolling(1, maxSurge=0), "its maxUnavailable"),  # 25% of 1 then becomes 1
        ("Deployment", rolling(2, maxUnavailable="99%"), None),
        ("Deployment", rolling(2, maxUnavailable="100%"), "its maxUnavailable"),
        ("StatefulSet", {"replicas": 1}, "a single replica"),
        ("StatefulSet", {"replicas": 2}, None),
        ("DaemonSet", {}, None),
        ("DaemonSet", {"updateStrategy": {"rollingUpdate": {"maxUnavailable": "100%"}}}, "its max"),
    ],
)
def test_no_spare_replica(kind, rollout, said):
    found = judged(settings=ON, kind=kind, rollout=rollout)
    if said:
        assert said in found.pop("no-spare-replica")["message"]
    assert not found
    assert not judged(settings=ON, kind=kind, rollout=rollout, beside=[])


def test_an_autoscaler_stands_in_for_the_replicas():
    template = pod(server(), settings=ON, labels=LABELS)
    target = {"scaleTargetRef": {"kind": "StatefulSet", "name": "web"}, "minReplicas": 2}
    objects = [thing("StatefulSet", "apps/v1", spec={"template": template}), service()]
    scaler = thing("HorizontalPodAutoscaler", "autoscaling/v2", spec=target)
    assert "no-spare-replica" in run("explain", "-", stdin=objects).stdout
    assert "no-spare-replica" not in run("explain", "-", stdin=[*objects, scaler]).stdout


def test_stays_in_service():
    peers = service(name="peers", publishNotReadyAddresses=True)
    found = judged(settings=ON, beside=[service(), peers])
    assert "in the Service peers until" in found["stays-in-service"]["message"]


def scripted(hook, script="#!/bin/sh\nsleep 80\n", mount=None, volume=None, **options):
    mounts = [{"name": "hooks", "mountPath": "/hooks"} | (mount or {})]
    source = volume or {"configMap": {"name": "web", "defaultMode": 0o755}}
    return judged(
        server(hook, volumeMounts=mounts),
        beside=[service(), thing("ConfigMap", data={"stop.sh": script})],
        volumes=[{"name": "hooks", **source}],
        **options,
    )


@pytest.mark.parametrize(
    "hook",
    [
        ["/hooks/stop.sh"],
        ["sh", "/hooks/stop.sh"],
        ["/bin/bash", "-ec", "/hooks/stop.sh "],
        ["sh", "-c", "echo bye; . /hooks/stop.sh > /proc/1/fd/1"],
        ["sh", "-c", "cd / && exec /hooks/stop.sh"],
    ],
)
def test_a_script_in_a_config_map_that_overruns(hook):
    finding = scripted(hook)["over-budget"]
    assert finding["severity"] == "warning"
    assert "stop.sh from the ConfigMap web" in finding["message"]


@pytest.mark.parametrize(
    ("path", "where"),
    [
        ("/bye", {"mount": {"mountPath": "/bye", "subPath": "stop.sh"}}),
        (
            "/hooks/a/b",
            {
                "volume": {
                    "configMap": {"name": "web", "items": [{"key": "stop.sh", "path": "a/b"}]}
                }
            },
        ),
        (
            "/hooks/stop.sh",
            {"volume": {"projected": {"sources": [{"configMap": {"name": "web"}}]}}},
        ),
    ],
)
def test_the_script_is_found_however_it_is_mounted(path, where):
    assert "over-budget" in scripted(["sh", path], **where)
    assert "over-budget" not in scripted(["sh", f"{path}x"], **where)


def test_a_script_gets_its_arguments_and_may_be_a_delay():
    assert "over-budget" in scripted(["/hooks/stop.sh", "80"], '#!/bin/sh\nsleep "$1"')
    assert not scripted(["/hooks/stop.sh", "8"], '#!/bin/sh\nsleep "$1"')
    assert "over-budget" not in scripted(["cat", "/hooks/stop.sh"])
    assert "over-budget" not in scripted(["/hooks/stop.sh"], "#!/usr/bin/perl\nsleep 80")


def test_a_script_changes_findings_and_hook_time_changes_the_patch():
    settings = {"shell": "image"}
    message = scripted(["/hooks/stop.sh"], settings=settings)["over-budget"]["message"]
    assert "the grace period is 40s" in message and "set hook-time to 80s" in message
    assert not scripted(["/hooks/stop.sh"], settings=settings | {"hook-time": "80s"})


def test_a_script_that_is_not_executable():
    volume = {"configMap": {"name": "web"}}
    assert set(scripted(["/hooks/stop.sh"], volume=volume)) == {"hook-broken", "no-delay"}
    assert set(scripted(["sh", "/hooks/stop.sh"], volume=volume)) == {"over-budget"}


def test_accept_marks_a_finding_and_names_an_unknown_id():
    found = judged(settings={"accept": " No-Delay ,no-dealy"})
    assert found["no-delay"]["accepted"] and not found["unknown-setting"]["accepted"]
    assert (
        '"no-dealy" is no finding\'s id; did you mean no-delay?'
        in (found["unknown-setting"]["message"])
    )


def test_a_service_that_cannot_be_read_is_named_and_fails_nothing():
    result = run("explain", "--strict", "-", stdin=[pod(), service({"port": "eighty"})])
    assert result.exit_code == 0
    assert "this Service cannot be read" in result.stderr and "spec.ports[0].port" in result.stderr
