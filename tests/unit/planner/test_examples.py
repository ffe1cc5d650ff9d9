"""Each example and recipe does what its comment and the docs say."""

import json
from pathlib import Path

import pytest
import yaml

from tests.support.planner import grace_of, mutate, summary
from webhook.kube.kinds import template_path
from webhook.planner import Namespace

EXAMPLES = Path(__file__).parents[3] / "examples"
CONFIG = yaml.safe_load((EXAMPLES / "config.yaml").read_text())
EXPECTED = {
    "solr.yaml": [(75, ["/bin/sh delay-first 15"])],
    "web.yaml": [(30, ["same"])],
    "varnish.yaml": [(60, ["/bin/sh delay-first 10 20"])],
    "recipes/solr-operator.yaml": [
        (75, ["/bin/sh delay-first 15"]),
        (75, ["/bin/sh delay-first 15"]),
        (60, ["/bin/sh delay-first 45"]),
    ],
    "recipes/varnish-operator.yaml": [(70, 3 * ["/bin/sh delay-first 20 20"])],
    "recipes/cloud-load-balancer.yaml": [(100, ["sleep 70"])],
    "recipes/websocket.yaml": [(340, ["toolbox delay-first 10 300"])],
    "recipes/service-mesh.yaml": [(40, ["sleep 10", "same"])],
    "recipes/fleet.yaml": [(40, ["sleep 10"]), (30, ["same"]), (30, ["same"])],
}


def pods(name):
    """Yield (pod, namespace) for each workload in an example."""
    labels = {}
    for document in yaml.safe_load_all((EXAMPLES / name).read_text()):
        metadata = document["metadata"]
        if document["kind"] == "Namespace":
            labels = metadata["labels"]
        if (path := template_path(document["kind"], document["apiVersion"])) is not None:
            for key in path:
                document = document[key]
            document["spec"].setdefault("terminationGracePeriodSeconds", 30)
            yield document, Namespace.labelled(metadata.get("namespace", "default"), labels)


def test_every_example_is_tested():
    found = {str(path.relative_to(EXAMPLES)) for path in EXAMPLES.rglob("*.yaml")}
    assert found == {*EXPECTED, "config.yaml"}


@pytest.mark.parametrize("name", EXPECTED)
def test_an_example_gets_its_plan_and_no_warning(name):
    results = []
    for pod, namespace in pods(name):
        stored, plan = mutate(pod, CONFIG, namespace.name, namespace.enabled)
        assert [finding for finding in plan.findings if finding.severity != "info"] == []
        results.append((grace_of(stored), summary(pod, stored)))
    assert results == EXPECTED[name]


def test_the_replaced_solr_hook_is_gone():
    pod, _ = list(pods("recipes/solr-operator.yaml"))[1]
    assert mutate(pod, CONFIG)[1].containers[0].program == "true"


def test_the_review_holds_the_solr_examples_pod():
    review = json.loads((EXAMPLES / "solr-review.json").read_text())
    ((pod, _),) = pods("solr.yaml")
    assert review["request"]["object"]["spec"] == pod["spec"]
