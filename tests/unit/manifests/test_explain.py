"""What `explain` finds in its input, and what it says of it."""

import json

import pytest
import yaml

from tests.support.commands import SOLR, explained, ids, injected, run
from tests.support.pods import container, pod

OVERRUN = pod(container(["sh", "-c", "drain && sleep 60"]))


def namespace(name, enabled):
    metadata = {"name": name, "labels": {"lameduck.io/enabled": enabled}}
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}


def owner(kind, version, template, *path):
    body = {"metadata": template["metadata"], "spec": template["spec"]}
    for key in reversed(path or ("spec", "template")):
        body = {key: body}
    return {"apiVersion": version, "kind": kind, "metadata": {"name": kind.lower()}, **body}


def test_the_json_report():
    (report,) = explained(SOLR)
    [patched] = yaml.safe_load(injected(SOLR))["spec"]["template"]["spec"]["containers"]
    hook = patched["lifecycle"]["preStop"]["exec"]["command"]
    assert "sleep 15" in hook[2] and hook[-4:] == ["solr", "stop", "-p", "8983"]
    (solr,) = report.pop("containers")
    assert solr.pop("settings")["delay"] == {"value": 15, "source": "annotation"}
    fact, _ = solr.pop("facts")
    assert (fact["program"], fact["statement"]) == ("Solr", "its image has a shell")
    assert "Dockerfile" in fact["source"]
    assert solr == {
        "name": "solr",
        "sidecar": False,
        "action": "wrapped",
        "order": "delay-first",
        "delay": 15,
        "maxDelay": None,
        "wait": 0,
        "hook": 55,
        "hookKnown": True,
        "reserve": 5,
        "added": 15,
        "need": 75,
        "preStop": {"exec": {"command": hook}},
    }
    assert [tuple(stop.values()) for stop in report.pop("stops")] == [
        ("delete", "solr", 75, 15, 70, 75),
        ("force-delete", "solr", 1, None, 1, 3),
    ]
    (finding,) = report.pop("findings")
    assert set(finding) == {
        "id",
        "severity",
        "container",
        "message",
        "accepted",
        "yaml",
        "file",
        "line",
    }
    assert report == {
        "kind": "StatefulSet",
        "namespace": "default",
        "name": "solr",
        "outcome": "planned",
        "grace": {"before": 60, "after": 75},
        "need": 75,
        "main": "solr",
        "delay": 15,
        "partlyDelayed": False,
        "leftAlone": None,
        "file": "<stdin>",
        "line": 3,
    }


def test_every_kind_of_workload_is_found_and_other_kinds_are_not():
    template = pod(settings={"delay": "7"})
    kinds = ["Deployment", "StatefulSet", "DaemonSet", "ReplicaSet"]
    workloads = [
        template,
        *(owner(kind, "apps/v1", template) for kind in kinds),
        owner("Job", "batch/v1", template),
        owner("CronJob", "batch/v1", template, "spec", "jobTemplate", "spec", "template"),
        owner("Rollout", "argoproj.io/v1alpha1", template),
    ]
    others = [
        owner("Service", "serving.knative.dev/v1", template),
        owner("Job", "batch.volcano.sh/v1alpha1", template),
        {"apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout", "spec": {"workloadRef": {}}},
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "x"}},
        {"replicas": 3, "spec": {"containers": []}},
    ]
    text = yaml.safe_dump_all(others + workloads)
    found = [(w["kind"], w["grace"]["after"]) for w in explained(text)]
    assert found == [(workload["kind"], 37) for workload in workloads]
    output = list(yaml.safe_load_all(injected(text)))
    assert output[: len(others)] == others
    assert [w["grace"] for w in explained(output)] == [{"before": 30, "after": 37}] * len(workloads)


def test_the_items_of_a_typed_list_need_no_kind():
    item = {"metadata": {"generateName": "web-"}, "spec": {"containers": [container()]}}
    (report,) = explained({"apiVersion": "v1", "kind": "PodList", "items": [item]})
    assert (report["kind"], report["name"], report["grace"]["before"]) == ("Pod", "web-", 30)


def test_a_workload_that_has_not_opted_in_is_checked_as_it_stands():
    (report,) = explained(OVERRUN)
    assert (report["outcome"], ids(report)) == ("not-enabled", ["over-budget"])
    assert report["grace"] == {"before": 30, "after": 30}


@pytest.mark.parametrize(
    ("others", "options", "grace"),
    [
        ([], [], 30),
        ([], ["--assume-enabled"], 40),
        ([namespace("default", "true")], [], 40),
        ([namespace("shop", "true")], [], 30),
        ([namespace("shop", "true")], ["-n", "shop"], 40),
        ([namespace("default", "false")], ["--assume-enabled"], 30),
    ],
)
def test_a_namespace_opts_in_wherever_it_stands(others, options, grace):
    assert explained([pod(), *others], *options)[0]["grace"]["after"] == grace
    output = json.loads(injected([pod(), *others], *options))
    assert output[0]["spec"]["terminationGracePeriodSeconds"] == grace


@pytest.mark.parametrize(
    ("manifest", "plain", "strict"),
    [(SOLR, 0, 0), (pod(settings={"delai": "5s"}), 0, 1), (OVERRUN, 1, 1), ("a: [", 2, 2)],
)
def test_exit_status(manifest, plain, strict):
    assert run("explain", "-", stdin=manifest).exit_code == plain
    assert run("explain", "--strict", "-", stdin=manifest).exit_code == strict


def test_a_wrong_call_exits_with_2(tmp_path):
    (tmp_path / "config.yaml").write_text("defaults: {delay: soon}")
    for arguments in ([], ["-o", "xml", "-"], [""], ["--config", tmp_path / "config.yaml", "-"]):
        assert run("explain", *arguments, stdin=SOLR).exit_code == 2


FLAWED = """\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  annotations:
    lameduck.io/reserve: 9s  # unknown-setting
spec:
  template:
    metadata:
      annotations:
        lameduck.io/delay: 20s
        lameduck.io/delay.static: 5s
        lameduck.io/oder: hook-first  # unknown-setting
        lameduck.io/node-budget: 15s  # node-budget
    spec:
      terminationGracePeriodSeconds: 30  # grace-extended
      containers:
      - name: app
        livenessProbe:
          terminationGracePeriodSeconds: 2  # probe-grace
      - name: static
        lifecycle:
          preStop:  # hook-not-wrapped hook-time-unknown
            exec: {command: [/stop]}
"""


def test_each_finding_points_at_its_line():
    (report,) = explained(FLAWED)
    marked = [
        (number, finding)
        for number, line in enumerate(FLAWED.splitlines(), 1)
        for finding in line.partition("#")[2].split()
    ]
    assert sorted((finding["line"], finding["id"]) for finding in report["findings"]) == marked


def test_a_probe_failure_and_a_node_shutdown_grant_their_own_time():
    stops = {(s["cause"], s["container"]): s for s in explained(FLAWED)[0]["stops"]}
    times = {key: (stop["granted"], stop["signal"], stop["kill"]) for key, stop in stops.items()}
    assert times["delete", "app"] == (50, 20, 50)
    assert times["probe-failure", "app"] == (22, 20, 22)
    assert times["node-shutdown", "app"] == (15, 15, 17)
    assert ("probe-failure", "static") not in times


def test_a_file_name_that_is_not_utf_8(tmp_path):
    (tmp_path / "gr\udcf6\udcdfe.yaml").write_text(SOLR)
    assert "gr\\udcf6\\udcdfe.yaml:3" in run("explain", tmp_path).stdout
    assert len(json.loads(run("explain", "-o", "json", tmp_path).stdout)["workloads"]) == 1


def test_one_bad_file_hides_no_other(tmp_path):
    for name, text in {"a.yaml": "a: [", "b.yaml": SOLR, "c.json": "{{ x }}"}.items():
        (tmp_path / name).write_text(text)
    result = run("explain", tmp_path)
    assert result.exit_code == 2
    assert "StatefulSet solr" in result.stdout
    assert "1 workload in 3 files: 0 errors, 0 warnings, 2 unreadable inputs" in result.stdout
    report = json.loads(run("explain", "-o", "json", tmp_path).stdout)
    assert [(error["file"], error["line"]) for error in report["errors"]] == [
        (str(tmp_path / "a.yaml"), 1),
        (str(tmp_path / "c.json"), 1),
    ]
    assert len(report["workloads"]) == 1 and result.stderr.count("\n") == 2


@pytest.mark.parametrize(
    ("label", "settings", "grace"),
    [("Yes", {}, 40), ("1", {}, 40), ("maybe", {}, 30), ("Off", {"delay": "5s"}, 30)],
)
def test_a_namespaces_label_is_read_as_the_chart_reads_it(label, settings, grace):
    documents = [namespace("default", label), pod(settings=settings)]
    (report,) = explained(json.dumps(documents))
    assert report["grace"]["after"] == grace
