"""--fail-on, lameduck.io/accept, SARIF, and how explain's report ends."""

import json

import pytest
import yaml

from tests.support.commands import run
from tests.support.pods import container, pod

LABELS = {"app": "web"}
SERVICE = {
    "apiVersion": "v1",
    "kind": "Service",
    "metadata": {"name": "web"},
    "spec": {"selector": LABELS},
}
ON = {"enabled": "true"}


def served(settings=None, hook=None, name="web"):
    template = pod(container(hook), settings=settings, labels=LABELS)
    spec = {"replicas": 2, "template": template}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": spec}


def said(result):
    return " ".join(result.stdout.split())


@pytest.mark.parametrize("command", ["explain", "inject"])
@pytest.mark.parametrize(
    ("settings", "flags", "status"),
    [
        (None, [], 0),
        (ON, ["--strict"], 0),
        (None, ["--fail-on", "no-delay"], 1),
        (None, ["--fail-on", "stale, no-delay"], 1),
        (None, ["--fail-on", "no-delay", "--fail-on", "stale"], 1),
        (None, ["--fail-on", "stale"], 0),
        (ON, ["--fail-on", "no-delay"], 0),
        ({"accept": "no-delay"}, ["--strict", "--fail-on", "no-delay"], 0),
        ({"accept": "stale"}, ["--fail-on", "no-delay"], 1),
        ({"accept": "no-dealy"}, ["--strict"], 1),
        ({"delay": "soon"}, [], 1),
        ({"delay": "soon", "accept": "invalid-setting,no-delay"}, ["--strict"], 0),
        (None, ["--fail-on", "no-dealy"], 2),
        (None, ["--fail-on", ""], 2),
    ],
)
def test_exit_status(command, settings, flags, status):
    assert run(command, *flags, "-", stdin=[served(settings), SERVICE]).exit_code == status


def test_an_accepted_finding_is_listed_as_accepted():
    objects = [served({"accept": "over-budget"}, ["sleep", "60"]), pod()]
    text = said(run("explain", "-", stdin=objects))
    assert "accepted over-budget" in text and "0 errors, 0 warnings, 1 accepted" in text
    assert run("explain", "-q", "-", stdin=objects).stdout == ""
    invalid = served({"delay": "soon", "accept": "invalid-setting"})
    assert ": accepted: invalid-setting" in run("inject", "-", stdin=invalid).stderr


def test_quiet_shows_what_fails_the_run():
    objects = [served(ON), SERVICE]
    assert run("explain", "-q", "-", stdin=objects).stdout == ""
    assert "info no-budget" in said(run("explain", "-q", "--fail-on=no-budget", "-", stdin=objects))


def test_strict_fails_on_a_workload_that_would_drop_requests():
    assert run("explain", "--strict", "-", stdin=[served(), SERVICE]).exit_code == 1


def test_workloads_with_no_hook_take_a_line_each_and_the_worst_come_first():
    overruns = served(hook=["sleep", "60"], name="slow")
    five = [served(name=f"web-{n}") for n in range(5)]
    text = run("explain", "-", stdin=[*five, SERVICE]).stdout
    assert len(text.splitlines()) < 40 and text.count("annotate the pod template") == 1
    lines = run("explain", "-", stdin=[*five, overruns, SERVICE]).stdout.splitlines()
    headings = [line for line in lines if line.startswith(("error", "warning", "info"))]
    assert lines[0] == "error over-budget" and headings[1:3] == [
        "warning no-delay",
        "info no-budget",
    ]
    assert [line.split()[1] for line in lines if line.startswith("Deployment")] == ["slow"]


def test_it_says_what_the_input_does_not_show():
    assert "With no Service in the input" in said(run("explain", "-", stdin=served()))
    cloud = {"apiVersion": "solr.apache.org/v1beta1", "kind": "SolrCloud", "spec": {"replicas": 3}}
    text = said(run("explain", "-", stdin=cloud | {"metadata": {"name": "search"}}))
    assert "pods of the SolrCloud search are its operator's, and `lameduck audit` sees" in text


def test_a_namespace_that_the_webhook_never_sees():
    def explain(manifest, *flags):
        return run("explain", "--strict", "-n", "kube-system", *flags, "-", stdin=manifest)

    result = explain(served(ON))
    assert result.exit_code == 1
    assert "warning namespace-excluded" in said(result) and "Gets its delay" not in said(result)
    assert "info namespace-excluded" in said(explain(served(), "--assume-enabled"))
    assert "namespace-excluded" not in said(explain(served()))
    injected = run("inject", "--strict", "-n", "kube-system", "-", stdin=served(ON))
    assert (injected.exit_code, injected.stderr) == (0, "")
    assert "Already has its delay" in said(explain(injected.stdout))


def test_the_verdict_goes_by_the_main_container():
    def verdict(*containers, **settings):
        return said(run("explain", "-", stdin=pod(*containers, settings=ON | settings)))

    stuck, plain = container(["/drain"], "stuck"), container(name="plain")
    assert "Opted in, but gets no delay" in verdict(stuck, plain)
    assert "its main container stuck gets no delay" in verdict(stuck, plain, **{"delay.plain": "5"})
    assert "Opted in, but gets no delay" in verdict(plain, stuck)
    manager = container(["contour", "envoy", "shutdown"], "shutdown-manager")
    text = verdict(plain, manager)
    assert "Left alone: it drains itself" in text and "this hook drains by itself" in text


def test_sarif(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    file = tmp_path / "my app.yaml"
    overruns = served({"accept": "no-readiness-probe"}, ["sh", "-c", "nginx -s quit; sleep 60"])
    file.write_text(yaml.safe_dump_all([overruns, SERVICE]))
    (tmp_path / "broken.yaml").write_text("a: [")
    result = run("explain", "-o", "sarif", tmp_path)
    log = json.loads(result.stdout)
    [scan] = log["runs"]
    assert (result.exit_code, log["version"]) == (2, "2.1.0")

    results = {each["ruleId"]: each for each in scan["results"]}
    rules = scan["tool"]["driver"]["rules"]
    assert all(rules[each["ruleIndex"]]["id"] == name for name, each in results.items())
    levels = {name: each["level"] for name, each in results.items()}
    assert levels == {"over-budget": "error", "no-delay": "warning", "no-budget": "note"}
    hashes = {each["partialFingerprints"]["primaryLocationLineHash"] for each in scan["results"]}
    assert len(hashes) == 3
    place = results["over-budget"]["locations"][0]["physicalLocation"]
    assert place["artifactLocation"] == {"uri": "my%20app.yaml"}
    assert "preStop:" in file.read_text().splitlines()[place["region"]["startLine"] - 1]
    [invocation] = scan["invocations"]
    [notice] = invocation["toolExecutionNotifications"]
    assert not invocation["executionSuccessful"]
    assert notice["locations"][0]["physicalLocation"]["artifactLocation"] == {"uri": "broken.yaml"}
