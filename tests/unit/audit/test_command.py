import json
from contextlib import nullcontext

import pytest
from typer.testing import CliRunner

from tests.support.cluster import admitted, live_pod, with_webhook
from webhook.cli.main import app
from webhook.cluster.client import Cluster

ON = {"enabled": "true"}
MIXED = [
    live_pod("web-abc-1", ON),
    admitted(live_pod("web-abc-2", ON)),
    admitted(live_pod("web-abc-3", ON)),
]


@pytest.fixture
def run(monkeypatch):
    def invoke(*arguments, **cluster):
        monkeypatch.setattr(
            Cluster, "connect", lambda *_, **__: nullcontext(with_webhook(**cluster))
        )
        return CliRunner().invoke(app, ["audit", "-A", *arguments], env={"COLUMNS": "100"})

    return invoke


def test_text(run):
    result = run("--nodes", pods=MIXED, kubelets={"n1": {}}, errors={"/services": 500})
    assert result.stdout.replace("→", "->") == (
        """\
Webhook lameduck  in lameduck  ready  config from Deployment lameduck/lameduck

warning no-graceful-shutdown
  Node n1  a reboot runs no preStop hook, and systemd's stop timeout (typically 90s) applies
  -> set shutdownGracePeriod in the kubelet's configuration, or drain the node first

warning not-applied
  Deployment shop/web  1 of 3 pods: web-abc-1
    opted in but has no delay: it is older than the opt-in, or the webhook missed it
  -> restart it
      kubectl rollout restart deployment/web -n shop

Deployment shop/web  3 pods  delay 0s -> 10s  grace 30s -> 40s
Could not read services
  failed with 500
  So pods behind a Service that have no delay are not reported.
3 pods in 1 workload, 2 with a delay: 0 errors, 2 warnings. The report is partial.
"""
    )


def test_json(run):
    report = json.loads(run("-o", "json", pods=MIXED).stdout)
    [web] = report["workloads"]
    assert (report["nodes"], report["missing"]) == ([], [])
    assert (web["kind"], web["namespace"], web["name"]) == ("Deployment", "shop", "web")
    assert (web["grace"], web["pods"]) == ({"before": 30, "after": 40}, 3)
    assert web["current"] == {"delay": 0, "grace": 30}
    [finding] = web["findings"]
    assert (finding["id"], finding["pods"]) == ("not-applied", ["web-abc-1"])
    assert finding["message"].endswith(f"restart it: {finding['command']}")


@pytest.mark.parametrize(
    ("cluster", "plain", "strict"),
    [
        ({}, 0, 0),
        ({"pods": MIXED}, 0, 1),
        ({"pods": MIXED[1:], "errors": {"/services": 403}}, 0, 1),
        ({"pods": [live_pod(hook=["sleep", "60"])]}, 1, 1),
        ({"errors": {"/pods": 403}}, 2, 2),
    ],
)
def test_exit_status(run, cluster, plain, strict):
    assert (run(**cluster).exit_code, run("--strict", **cluster).exit_code) == (plain, strict)


@pytest.mark.parametrize("unread", ["/mutatingwebhookconfigurations", "/events", "/v1/deployments"])
def test_any_gap_fails_a_gate(run, unread):
    cluster = {"pods": MIXED[1:], "errors": {unread: 500}}
    result = run(**cluster)
    assert (result.exit_code, "Could not read" in result.stdout) == (0, True)
    assert run("--strict", **cluster).exit_code == run("--fail-on=stale", **cluster).exit_code == 1


def test_a_kind_that_no_rule_asks_for_is_not_read(run):
    assert run("--strict", pods=MIXED[1:], errors={"/ingresses": 403}).exit_code == 0


def test_one_workload(run):
    pods = [*MIXED, live_pod("db-0", owner=("StatefulSet", "db"))]
    result = run("--strict", "sts/db", pods=pods)
    assert result.exit_code == 0
    assert "StatefulSet shop/db" in result.stdout and "shop/web" not in result.stdout
    absent = run("deployment/db", pods=pods)
    assert (absent.exit_code, absent.stdout) == (2, "")
    assert "no running pod of deployment/db" in absent.stderr


def test_a_command_goes_to_the_cluster_that_was_read(run):
    assert "deployment/web -n shop --context=prod" in run("--context=prod", pods=MIXED).stdout


def test_sarif_names_live_objects(run):
    [result] = json.loads(run("-o", "sarif", pods=MIXED).stdout)["runs"][0]["results"]
    [place] = result["locations"][0]["logicalLocations"]
    assert (result["ruleId"], place["fullyQualifiedName"]) == ("not-applied", "Deployment shop/web")
    file = result["locations"][0]["physicalLocation"]["artifactLocation"]
    assert file == {"uri": "shop/Deployment/web"}


def test_stale_without_a_config_says_which_config_it_went_by(run):
    stale = [admitted(live_pod(settings={"delay": "5s"}))]
    stale[0]["metadata"]["annotations"]["lameduck.io/delay"] = "20s"
    assert "pass it with --config" in run(pods=stale, errors={"/services/lameduck": 403}).stderr
    assert run(pods=stale).stderr == ""


def test_a_name_from_the_cluster_cannot_drive_the_terminal(run):
    assert "\x1b" not in run(pods=[live_pod(settings=ON, owner=("DaemonSet", "a\x1b[2Jb"))]).stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["audit", "-A", "-n", "shop"], "give -n or -A, not both"),
        (["audit", "-n", "../nodes"], "is no namespace's name"),
        (["audit", "--node", "../pods"], "is no node's name"),
        (["audit", "--node", "n1", "--nodes"], "not both"),
        (["audit", "web"], "is not KIND/NAME"),
        (["audit", "--fail-on", "stail"], "did you mean stale?"),
        (["audit", "--kubeconfig", "absent"], "no kubeconfig at absent"),
        (["why"], "name one pod or one workload, or choose pods with -l"),
        (["why", "web", "-l", "app=web"], "name one pod or one workload, or choose pods with -l"),
        (["why", "a/b/c"], "is not KIND/NAME"),
        (["why", ""], "is no pod's name"),
        (["why", "web", "--kubeconfig", "absent"], "no kubeconfig at absent"),
    ],
)
def test_a_wrong_call_gets_one_line(arguments, cause):
    result = CliRunner().invoke(app, arguments)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert cause in result.stderr
