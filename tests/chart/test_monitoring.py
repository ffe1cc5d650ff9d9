"""The alerts, the dashboard and the ServiceMonitors."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.e2e.harness.places import CACHE
from tests.support.chart import EVERYTHING, NAME, OBSERVER, objects, queries, render
from webhook.server.metrics import Metrics
from webhook.termination.records import ShutdownOutcome

ALERT_TESTS = Path(__file__).with_name("alerts.yaml")


@pytest.fixture(scope="module")
def rendered():
    return objects(render(EVERYTHING))


def promtool(folder, rules, *arguments):
    (folder / "rules.yaml").write_text(json.dumps(rules))
    command = [CACHE / "promtool", *arguments]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def alerts(rendered):
    groups = rendered["PrometheusRule", NAME]["spec"]["groups"]
    return {rule["alert"] for group in groups for rule in group["rules"]}


def test_every_alert_fires_when_it_should_and_not_before(rendered, tmp_path):
    shutil.copy(ALERT_TESTS, tmp_path)
    promtool(tmp_path, rendered["PrometheusRule", NAME]["spec"], "test", "rules", ALERT_TESTS.name)
    tests = yaml.safe_load(ALERT_TESTS.read_text())["tests"]
    checks = [check for test in tests for check in test["alert_rule_test"]]
    assert {check["alertname"] for check in checks if "exp_alerts" in check} == alerts(rendered)


def test_the_dashboards_queries_are_valid(rendered, tmp_path):
    rules = [
        {"record": f"query:{number}", "expr": re.sub(r"\$__\w+", "5m", query)}
        for number, query in enumerate(queries(rendered))
    ]
    promtool(
        tmp_path, {"groups": [{"name": "all", "rules": rules}]}, "check", "rules", "rules.yaml"
    )


def test_a_failed_drain_is_what_fails_watch(rendered):
    lists = re.findall(r'outcome=~"(.+?)"', "\n".join(queries(rendered)))
    failing = frozenset(outcome.value for outcome in ShutdownOutcome if outcome.fails)
    assert {frozenset(each.split("|")) for each in lists} == {failing}


def test_without_the_observer_alerts_need_only_the_webhooks_metrics():
    rendered = objects(render(EVERYTHING | {"observer": {"enabled": False}}))
    assert not [name for _, name in rendered if name == OBSERVER]
    metrics = Metrics(lambda: 1.0)
    metrics.recorder("/mutate")
    exposed = set(re.findall(r"^lameduck_\w+", metrics.render().decode(), re.MULTILINE))
    used = set(re.findall(r"lameduck_\w+", str(rendered["PrometheusRule", NAME]["spec"])))
    assert used
    assert used <= exposed


@pytest.mark.parametrize("name", [NAME, OBSERVER])
def test_each_service_monitor_scrapes_its_own_service(rendered, name):
    monitor = rendered["ServiceMonitor", name]["spec"]
    [service] = [
        each
        for (kind, _), each in rendered.items()
        if kind == "Service"
        and monitor["selector"]["matchLabels"].items() <= each["metadata"]["labels"].items()
    ]
    [endpoint] = monitor["endpoints"]
    assert service["metadata"]["name"] == name
    assert endpoint["port"] in {port["name"] for port in service["spec"]["ports"]}
    assert endpoint.get("honorLabels", False) == (name == OBSERVER)


def test_the_dashboard_goes_where_grafana_looks(rendered):
    key = "ConfigMap", f"{NAME}-dashboard"
    assert rendered[key]["metadata"]["labels"]["grafana_dashboard"] == "1"
    dashboard = {"enabled": True, "namespace": "grafana", "labels": {"boards": "yes"}}
    metadata = objects(render({"metrics": {"dashboard": dashboard}}))[key]["metadata"]
    assert (metadata["namespace"], metadata["labels"]["boards"]) == ("grafana", "yes")
