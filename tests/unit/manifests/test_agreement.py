"""One answer everywhere: explain, inject, audit and the webhook, on every fixture and example."""

import json
import random

import pytest
import yaml

from tests.fixtures import cases
from tests.support import pods, worlds
from tests.support.cluster import audit
from tests.support.commands import CONFIG, MANIFESTS, explained, ids, run
from tests.support.reviews import patched, response_in, review, warned
from webhook.config import load_config
from webhook.kube.kinds import template_path
from webhook.planner import ENABLED_LABEL, STATUS_ANNOTATION
from webhook.server.admission import ROUTES, Admission
from webhook.server.metrics import Metrics


def admit(pod, config, namespace="default", path="/mutate"):
    """The pod as the webhook leaves it, and the response."""
    (route,) = (route for route in ROUTES if route.path == path)
    body = review({"kind": "Pod", **pod}, namespace=namespace)
    response = response_in(Admission(route, load_config(config), Metrics()).review(body)[1])
    return patched(pod, response) if "patch" in response else pod, response


def check_report(report, pod, response):
    spec = pod["spec"]
    assert report["grace"]["after"] == spec.get("terminationGracePeriodSeconds", 30)
    by_name = {c["name"]: c for c in spec["containers"] + spec.get("initContainers", [])}
    for container in report["containers"]:
        assert container["preStop"] == by_name[container["name"]].get("lifecycle", {}).get(
            "preStop"
        )
    if status := pod["metadata"].get("annotations", {}).get(STATUS_ANNOTATION):
        assert sorted(set(ids(report))) == json.loads(status)["findings"]
        serious = [f for f in report["findings"] if f["severity"] != "info"]
        assert sorted(f["id"] for f in serious) == sorted(warned(response))
        assert all(any(f["message"][:80] in w for w in response["warnings"]) for f in serious)


@pytest.mark.parametrize(("pod", "settings"), [pytest.param(*c, id=name) for name, *c in cases()])
def test_fixture(pod, settings, tmp_path):
    config = tmp_path / "config.yaml"
    config.write_text(json.dumps(settings))
    stored, response = admit(pod, config)
    text = yaml.dump(pod, Dumper=yaml.CSafeDumper)
    (report,) = explained(text, "--config", config)
    result = run("inject", "--config", config, "-", stdin=text)

    if not response["allowed"]:
        assert (report["outcome"], result.exit_code, result.stdout) == ("denied", 1, "")
        assert "over-budget" in ids(report) and "over-budget" in result.stderr
        return
    check_report(report, stored, response)
    assert yaml.load(result.stdout, yaml.CSafeLoader) == stored
    said = [line.split(": ", 3)[3] for line in result.stderr.splitlines()]
    assert sorted(said) == sorted(response.get("warnings", []))
    assert run("inject", "--config", config, "-", stdin=result.stdout).stdout == result.stdout
    assert "patch" not in admit(stored, config)[1]


DISAGREED_ONCE = [
    ("bad-value", pods.pod(pods.container(["sleep", "60"]), settings={"delay": "soon"}), {}),
    ("no-space-for-status", pods.pod(settings={"delay": "5", "x": "x" * (256 * 1024 - 60)}), {}),
]


@pytest.mark.parametrize(
    ("pod", "settings"), [pytest.param(*c, id=name) for name, *c in (*cases(), *DISAGREED_ONCE)]
)
def test_audit_finds_in_a_pod_what_explain_does(pod, settings, tmp_path):
    config = tmp_path / "config.yaml"
    config.write_text(json.dumps(settings))
    live = pod | {"metadata": pod["metadata"] | {"namespace": "default"}}
    (report,) = explained(live, "--config", config)
    [(_, entries)] = audit(live, config=load_config(config)).workloads

    # Each command alone knows these: that a pod is running, and what the patch would change.
    apart = {"not-applied", "stale", "static-pod", "grace-extended", "toolbox-added"}
    offline = {(f["id"], f["message"]) for f in report["findings"] if f["id"] not in apart}
    assert {(f.id, f.message) for f in entries if f.id not in apart} == offline


def random_world(seed):
    choose = random.Random(seed).choice
    kind = choose(["Deployment", "Deployment", "StatefulSet"])
    settings = choose([None, worlds.ON, {"delay": "30s"}, {"max-delay": "2m", "shell": "image"}])
    app = worlds.server(choose([None, ["sleep", "5"]]))
    template = pods.pod(app, settings=settings, labels=worlds.LABELS)
    strategy = {"type": choose(["RollingUpdate"] * 3 + ["Recreate"] * (kind == "Deployment"))}
    local = {"type": "LoadBalancer", "externalTrafficPolicy": "Local"}
    limit = {choose(["minAvailable", "maxUnavailable"]): choose([0, 1, 2, "1%", "50%", "80%"])}
    return [
        worlds.workload(template, kind=kind, replicas=choose([1, 2, 4]), strategy=strategy),
        worlds.service(**choose([{}, {}, {"clusterIP": "None"}, local])),
        *choose([[], [worlds.budget(**limit)]]),
        *choose([[], [], [worlds.autoscaler(choose([1, 2]), kind)]]),
        *choose([[], [], [worlds.ingress(choose(["alb", "traefik"]))]]),
    ]


def test_audit_and_explain_agree_on_services_budgets_and_severities():
    seen = set()
    for seed in range(80):
        found = worlds.agreed(*random_world(seed))
        seen |= {(name, each["severity"]) for name, each in found.items()}
        for opposed in (
            {"no-delay", "delay-short"},
            {"no-delay", "no-spare-replica"},
            {"eviction-outage", "eviction-blocked"},
            {"eviction-outage", "no-budget"},
        ):
            assert not opposed <= set(found), seed
    warnings = (
        "no-delay",
        "delay-short",
        "no-spare-replica",
        "eviction-outage",
        "eviction-blocked",
    )
    assert seen >= {("no-budget", "info"), *((name, "warning") for name in warnings)}


def template_of(workload):
    for key in template_path(workload["kind"], workload["apiVersion"]):
        workload = workload[key]
    return workload


@pytest.mark.parametrize("file", MANIFESTS, ids=lambda file: file.name)
def test_example(file):
    config, text = CONFIG, file.read_text()
    output = run("inject", "--config", config, file).stdout
    pairs = list(zip(yaml.safe_load_all(text), yaml.safe_load_all(output), strict=True))
    opted_in = {
        old["metadata"]["name"]
        for old, _ in pairs
        if old["metadata"].get("labels", {}).get(ENABLED_LABEL) == "true"
    }
    reports = iter(explained(text, "--config", config))
    for old, new in pairs:
        if template_path(old["kind"], old["apiVersion"]) is None:
            assert new == old
            continue
        namespace = old["metadata"].get("namespace", "default")
        path = "/mutate/namespace" if namespace in opted_in else "/mutate"
        stored, response = admit(template_of(old), config, namespace, path)
        check_report(next(reports), stored, response)
        assert template_of(new) == stored
        assert "patch" not in admit(stored, config, namespace, path)[1]
    assert next(reports, None) is None
