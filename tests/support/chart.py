"""Helm, and the objects that the chart renders."""

import base64
import json
import subprocess

import yaml

from tests.e2e.harness.places import PROJECT

CHART = PROJECT / "deploy" / "chart"
NAME = "lameduck"
MUTATING, VALIDATING = "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"
OBSERVER = f"{NAME}-observer"
EVERYTHING = {
    "observer": {"enabled": True},
    "metrics": {
        key: {"enabled": True} for key in ("serviceMonitor", "prometheusRule", "dashboard")
    },
}


class HelmError(AssertionError):
    pass


def helm(*arguments, values=None):
    command = ["helm", *arguments, *(["--values=-"] if values is not None else [])]
    result = subprocess.run(command, input=json.dumps(values), capture_output=True, text=True)
    if result.returncode:
        raise HelmError(result.stderr)
    return result.stdout


def render(values=None, namespace=NAME, release=NAME, chart=CHART):
    return helm("template", release, chart, f"--namespace={namespace}", values=values or {})


def objects(text):
    """The objects in a YAML stream, by kind and name."""
    documents = filter(None, yaml.safe_load_all(text))
    return {(each["kind"], each["metadata"]["name"]): each for each in documents}


def queries(rendered):
    """The PromQL of the alerts and of the dashboard."""
    groups = rendered["PrometheusRule", NAME]["spec"]["groups"]
    dashboard = json.loads(rendered["ConfigMap", f"{NAME}-dashboard"]["data"]["lameduck.json"])
    rules = [rule for group in groups for rule in group["rules"]]
    targets = [target for panel in dashboard["panels"] for target in panel.get("targets", ())]
    return [each["expr"] for each in (*rules, *targets)]


def local_registrations(port, ca_file, values=None, namespace=NAME):
    """The chart's two webhook configurations, changed to call a server on loopback.

    They fail closed, so that a condition that can't be evaluated or a call that is lost shows.
    """
    rendered = objects(render(values, namespace))
    configurations = [rendered[kind, NAME] for kind in (MUTATING, VALIDATING)]
    for configuration in configurations:
        for webhook in configuration["webhooks"]:
            path = webhook["clientConfig"]["service"]["path"]
            webhook["failurePolicy"] = "Fail"
            webhook["clientConfig"] = {
                "url": f"https://127.0.0.1:{port}{path}",
                "caBundle": base64.b64encode(ca_file.read_bytes()).decode(),
            }
    return configurations
