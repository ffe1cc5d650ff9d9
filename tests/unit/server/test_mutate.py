import json

import pytest

from tests.support.reviews import (
    SILENT,
    SOLR_STOP,
    patched,
    review,
    solr_container,
    solr_pod,
    warned,
    workload,
)


def test_a_new_pod_gets_its_delay_once(admit):
    result = patched(solr_pod(), admit(review(solr_pod())))

    hook = result["spec"]["containers"][0]["lifecycle"]["preStop"]["exec"]["command"]
    assert "sleep 15" in hook[2] and hook[-4:] == SOLR_STOP
    assert result["spec"]["terminationGracePeriodSeconds"] == 45
    assert admit(review(result)) == SILENT


def test_the_namespace_route_opts_a_pod_in_unless_it_opts_out(admit):
    plain = review(solr_pod(settings={}))
    assert admit(plain) == SILENT
    assert "patch" in admit(plain, "/mutate/namespace")
    assert admit(review(solr_pod(settings={"enabled": "false"})), "/mutate/namespace") == SILENT


@pytest.mark.parametrize(
    "body",
    [
        review(solr_pod(), "UPDATE", oldObject=solr_pod()),
        review(solr_pod(), "DELETE"),
        review(solr_pod(), "CONNECT"),
        review(solr_pod(), subResource="status"),
        review(solr_pod(), kind={"group": "example.test", "version": "v1", "kind": "Pod"}),
        review(workload("Deployment", solr_pod())),
    ],
)
def test_only_the_creation_of_a_pod_is_mutated(admit, logged, body):
    assert admit(body) == SILENT
    assert logged() == []


def test_deny_refuses_with_the_sum(admit):
    response = admit(
        review(solr_pod(settings={"delay": "40", "grace-policy": "deny", "dealy": "1"}))
    )

    assert not response["allowed"] and "patch" not in response
    assert response["status"]["code"] == 403
    assert response["status"]["message"].startswith("over-budget")
    assert "unknown-setting" in warned(response) and "over-budget" not in warned(response)


def test_warnings_stay_within_what_the_api_server_passes_on(admit):
    many = [solr_container(f"c{index}", ["sh", "-c", "sleep", "5"]) for index in range(40)]
    response = admit(review(solr_pod(solr_container(), *many)))

    assert warned(response) == ["hook-broken"] * 16


def test_an_opted_in_pod_gets_one_log_line(admit, logged):
    admit(review(solr_pod(settings={})))
    admit(review(solr_pod(solr_container(hook=None)), dryRun=True))

    [line] = logged()
    assert line.pop("time").endswith("Z")
    assert line == {
        "level": "info",
        "message": "reviewed",
        "route": "/mutate",
        "uid": "the-uid",
        "operation": "CREATE",
        "kind": "Pod",
        "namespace": "search",
        "name": "solr-",
        "dryRun": True,
        "outcome": "patched",
        "findings": ["grace-extended"],
        "grace": {"before": 30, "after": 45},
        "containers": [{"name": "solr", "action": "sleep", "delay": 15}],
    }


@pytest.mark.parametrize("settings", [{"delay": "5"}, {"delay": "hunter2"}, {"before": "hunter2"}])
@pytest.mark.parametrize("value", ["hunter2", ["hunter2"]])
def test_the_log_holds_no_secret(admit, logged, settings, value):
    secretive = solr_container(hook=["solr", "hunter2"], env=[{"name": "PASSWORD", "value": value}])
    admit(review(solr_pod(secretive, settings=settings)))

    [line] = logged()
    assert "hunter2" not in json.dumps(line)


def test_metrics_count_reviews_and_findings(handle, metrics):
    handle(review(solr_pod()))
    handle(review(solr_pod(settings={"delay": "soon"})), "/mutate/namespace")
    handle(review(solr_pod(grace="long")))
    handle(b"{")

    samples = metrics.render().decode().splitlines()
    for sample in [
        'lameduck_reviews_total{outcome="patched",route="/mutate"} 1.0',
        'lameduck_reviews_total{outcome="invalid",route="/mutate"} 1.0',
        'lameduck_reviews_total{outcome="rejected",route="/mutate"} 1.0',
        'lameduck_reviews_total{outcome="error",route="/validate"} 0.0',
        'lameduck_findings_total{id="invalid-setting"} 1.0',
        'lameduck_review_duration_seconds_count{route="/mutate"} 3.0',
    ]:
        assert sample in samples
    assert not [sample for sample in samples if "certificate" in sample]
