"""A workload with its Services, balancers and scripts, through both explain and audit."""

import pytest

from tests.support.commands import explained, ids, run
from tests.support.pods import container, pod
from tests.support.worlds import (
    GATE_LABEL,
    GATEWAY_API,
    LABELS,
    ON,
    PROBE,
    agreed,
    autoscaler,
    budget,
    gateway,
    ingress,
    judged,
    namespace,
    server,
    service,
    thing,
    workload,
)

AWS = "service.beta.kubernetes.io/aws-load-balancer-"
STAYS = {"max-delay": "4m", "shell": "image"}


def test_no_delay():
    found = judged()
    assert list(found) == ["no-delay"]
    assert (found["no-delay"]["severity"], found["no-delay"]["container"]) == ("warning", "app")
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


TRAEFIK = "--entryPoints.web.transport.lifeCycle.requestAcceptGraceTimeout="


@pytest.mark.parametrize(
    ("app", "beside", "found"),
    [
        ({"image": "traefik:v3.5", "args": [f"{TRAEFIK}12s"]}, [], []),
        ({"image": "traefik:v3.5", "args": [f"{TRAEFIK}12s"]}, [ingress("alb")], ["delay-short"]),
        ({"image": "traefik:v3.5"}, [], ["no-delay"]),
        ({"command": ["gunicorn", "--graceful-timeout", "20"]}, [], ["no-delay"]),  # it refuses
    ],
)
def test_a_program_that_takes_requests_after_its_signal_has_a_delay(app, beside, found):
    assert list(judged(server(**app), beside=[service(), *beside])) == found


def test_each_container_that_is_reached_needs_its_own_delay():
    both = service({"port": 80}, {"port": 9000})
    found = judged(server(["sleep", "20"]), server(None, "grpc", 9000, "grpc"), beside=[both])
    assert (found["no-delay"]["container"], found["no-delay"]["severity"]) == ("grpc", "warning")


def test_a_pod_that_only_serving_passes_over_lacks_no_delay(tmp_path):
    config = tmp_path / "config.yaml"
    config.write_text("rules: [{settings: {enabled: true, only-serving: true}}]")
    objects = [pod(labels=LABELS), service()]
    [report] = explained(objects, "--config", config, "-n", "shop")
    assert (ids(report), report["leftAlone"]) == (
        ["eviction-outage", "no-readiness-probe"],
        "not-serving",
    )
    text = run("explain", "--config", config, "-n", "shop", "-", stdin=objects).stdout
    assert "Left alone: only-serving is set" in text
    [routed] = explained([*objects, ingress("traefik")], "--config", config, "-n", "shop")
    assert "no-delay" in ids(routed)


def test_a_job_that_shares_the_labels_is_not_behind_the_service():
    assert not judged(restartPolicy="Never")


IP_TARGETS = {"alb.ingress.kubernetes.io/target-type": "ip"}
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
AUTO_MODE = thing(
    "IngressClass", "networking.k8s.io/v1", "auto", spec={"controller": "eks.amazonaws.com/alb"}
)
WITH_PARAMS = [
    ALB_CLASS
    | {"spec": ALB_CLASS["spec"] | {"parameters": {"kind": "IngressClassParams", "name": "web"}}},
    thing("IngressClassParams", "elbv2.k8s.aws/v1beta1", spec={"targetType": "ip"}),
]


def by_action(port, spell=str):
    groups = '{"targetGroups": [{"serviceName": "web", "servicePort": PORT}]}'.replace("PORT", port)
    action = {"alb.ingress.kubernetes.io/actions.split": f'{{"forwardConfig": {groups}}}'}
    action = {key: spell(text) for key, text in action.items()}
    backend = {"service": {"name": "split", "port": {"name": "use-annotation"}}}
    made = ingress("alb", action)
    return made | {"spec": {"ingressClassName": "alb", "defaultBackend": backend}}


def binding(target_type, labels=None):
    spec = {"targetType": target_type, "serviceRef": {"name": "web", "port": 80}}
    made = thing("TargetGroupBinding", "elbv2.k8s.aws/v1beta1", spec=spec)
    made["metadata"]["labels"] = labels or {}
    return made


@pytest.mark.parametrize(
    ("beside", "profile"),
    [
        ([service(annotations={f"{AWS}nlb-target-type": "ip"}, **NLB)], "aws-nlb"),
        ([service(annotations={f"{AWS}type": "nlb-ip"}, **NLB)], "aws-nlb"),
        ([service(annotations={f"{AWS}nlb-target-type": "instance"}, **NLB)], None),
        ([service(**NLB)], None),
        ([service(), ingress("alb", IP_TARGETS)], "aws-alb"),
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
        ([STORED_BY_GKE, ingress("gce")], None),  # GKE ignores ingressClassName
        ([STORED_BY_GKE, ingress()], "gke-neg"),
        ([service(), ingress(None, {"kubernetes.io/ingress.class": "gce"})], "gke-neg"),
        (
            [service(annotations={f"{AWS}type": "external", f"{AWS}nlb-target-type": "ip"})],
            "aws-nlb",
        ),
        ([service(annotations={f"{AWS}nlb-target-type": "ip"})], None),
        ([service(loadBalancerClass="eks.amazonaws.com/nlb", **NLB)], "aws-nlb"),
        ([service(), by_action('"80"')], "aws-alb"),
        ([service(), by_action("80")], "aws-alb"),
        ([service(), by_action("80", lambda text: text.replace("serv", "Serv"))], "aws-alb"),
        ([service(), by_action("81")], None),
        ([service(), ingress("alb-internal", IP_TARGETS)], "aws-alb"),
        ([service(), ingress(None, IP_TARGETS)], "aws-alb"),
        ([service(), ingress("traefik", IP_TARGETS)], None),
        ([service(), by_action("{")], None),
        ([service(), binding("ip")], "aws-alb"),
        ([service(), binding("ip", {"service.k8s.aws/stack-name": "web"})], "aws-nlb"),
        ([service(type="NodePort"), binding("instance")], None),
        ([service(type="NodePort"), ingress("public"), *WITH_PARAMS], "aws-alb"),
        ([service(type="NodePort"), ingress("auto"), AUTO_MODE], "aws-alb"),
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
        assert found["delay-short"]["severity"] == "warning"
        assert not judged(beside=beside, settings={"profile": profile})
        [only] = judged(beside=beside).values()
        assert (only["id"], only["message"].rpartition(" ")[2]) == ("no-delay", profile)


def test_aks_application_routing_is_ingress_nginx():
    beside = [service(), ingress("webapprouting.kubernetes.azure.com")]
    found = judged(beside=beside, settings={"delay": "3s"})
    assert "profile: ingress-nginx" in found["delay-short"]["message"]


def test_an_ingress_with_no_class_may_be_gkes():
    [report] = explained([workload(), service(), ingress(), budget(maxUnavailable=1)])
    assert {f["id"]: f["severity"] for f in report["findings"]}["delay-short"] == "info"


LOCAL = service(externalTrafficPolicy="Local", **NLB)


@pytest.mark.parametrize(
    ("beside", "settings", "severity"),
    [
        ([LOCAL], ON, "warning"),
        ([LOCAL], {"delay": "25s"}, None),
        ([service(externalTrafficPolicy="Local", type="NodePort")], ON, "info"),
        ([service(externalTrafficPolicy="Local", type="NodePort"), ingress("alb")], ON, "warning"),
        ([LOCAL], STAYS, None),
        ([service(annotations={f"{AWS}type": "nlb-ip"}, **NLB)], STAYS, None),
        ([service(clusterIP="None")], ON, "info"),
        ([service(clusterIP="None"), service(name="plain")], ON, None),
        ([service(), ingress("alb")], STAYS, "warning"),  # it keeps its connections
    ],
)
def test_delay_short_for_node_checks_and_dns(beside, settings, severity):
    found = judged(beside=beside, settings=settings)
    assert found.get("delay-short", {}).get("severity") == severity


def test_no_readiness_gate():
    objects = [workload(pod(server(), settings={"profile": "aws-alb"}, labels=LABELS))]
    objects += [service(), budget(maxUnavailable=1)]
    [finding] = agreed(*objects, ingress("alb"), namespace({}), gated=False).values()
    assert (finding["id"], finding["severity"]) == ("no-readiness-gate", "warning")
    assert "elbv2.k8s.aws/pod-readiness-gate-inject: enabled" in finding["message"]
    found = agreed(*objects, ingress("auto"), AUTO_MODE, namespace({}), gated=False)
    assert "eks.amazonaws.com/pod-readiness" in found["no-readiness-gate"]["message"]
    assert not agreed(*objects, ingress("alb"), namespace(GATE_LABEL))
    assert not agreed(*objects, ingress("nginx"), namespace({}), gated=False)


@pytest.mark.parametrize(
    ("image", "port", "name", "reported"),
    [
        ("quay.io/prometheus/node-exporter:v1.9.1", 9100, "http", False),
        ("nvcr.io/nvidia/dcgm-exporter@sha256:00", 9400, "http", False),
        ("quay.io/brancz/kube-rbac-proxy:v0.19", 8443, "https", False),
        ("example.test/invoice-exporter", 8080, "http", True),
        ("prom/prometheus:v3", 9090, "prometheus", True),
        ("example.test/app", 9090, "prometheus", False),
        ("example.test/app", 8080, "healthcheck", False),
        ("example.test/app", 8080, "web-healthcheck", True),
        ("example.test/app", 8080, "healthcare", True),
        ("example.test/app", 7946, "gossip", False),
    ],
)
def test_only_a_port_that_clients_call_needs_a_delay(image, port, name, reported):
    app = server(image=image, port=port, port_name=name)
    found = judged(app, beside=[service({"name": name, "port": port})])
    assert list(found) == (["no-delay"] if reported else [])


def test_an_exporter_on_any_port_needs_no_delay_if_it_is_a_sidecar_or_is_scraped():
    exporter, to_it = server(None, "jmx-exporter", 5556, "jmx"), {"port": 5556}
    assert not judged(server(["sleep", "10"]), exporter, beside=[service({"port": 80}, to_it)])
    assert not judged(
        exporter, beside=[service(to_it, annotations={"prometheus.io/scrape": "true"})]
    )
    assert "no-delay" in judged(exporter, beside=[service(to_it)])


def test_a_service_for_metrics_needs_no_delay():
    assert not judged(beside=[service(name="web-metrics-service")])


def test_a_delay_saves_nothing_where_only_peers_call_or_a_rollout_has_a_gap():
    headless = service(clusterIP="None", name="peers")
    assert not judged(kind="StatefulSet", beside=[headless])
    assert list(judged(beside=[headless])) == ["no-delay"]
    assert list(judged(kind="StatefulSet", beside=[headless, service()])) == ["no-delay"]
    assert list(judged(kind="StatefulSet", rollout={"replicas": 1})) == ["no-spare-replica"]
    assert list(judged(rollout={"strategy": {"type": "Recreate"}})) == ["no-spare-replica"]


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
    assert set(found) <= {"eviction-outage"}
    assert not judged(settings=ON, kind=kind, rollout=rollout, beside=[])


def test_an_autoscaler_stands_in_for_the_replicas():
    def found(replicas, least):
        beside = [service(), autoscaler(least, "StatefulSet")]
        rollout = {"replicas": replicas}
        return list(judged(settings=ON, kind="StatefulSet", rollout=rollout, beside=beside))

    assert (found(1, least=2), found(3, least=1)) == ([], ["no-spare-replica"])


def test_stays_in_service():
    peers = service(name="peers", publishNotReadyAddresses=True)
    found = judged(settings=ON, beside=[service(), peers])
    assert "in the Service peers until" in found["stays-in-service"]["message"]
    assert found["stays-in-service"]["severity"] == "info"
    peers["spec"]["clusterIP"] = "None"
    assert not judged(settings=ON, beside=[service(), peers])
    public = service(publishNotReadyAddresses=True, **NLB)
    assert judged(settings=ON, beside=[public])["stays-in-service"]["severity"] == "warning"
    only_way_in = service(publishNotReadyAddresses=True)
    assert judged(settings=ON, beside=[only_way_in])["stays-in-service"]["severity"] == "warning"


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


def test_a_service_that_cannot_be_read_is_named_and_fails_only_a_gate():
    objects = [pod(), service({"port": "eighty"})]
    result = run("explain", "-", stdin=objects)
    assert (result.exit_code, run("explain", "--strict", "-", stdin=objects).exit_code) == (0, 1)
    assert "this Service cannot be read" in result.stderr and "spec.ports[0].port" in result.stderr
