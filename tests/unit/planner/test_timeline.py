import pytest

from tests.support import pods
from tests.support.planner import message, mutate
from tests.support.pods import container
from webhook.planner import Config, Namespace, assess, inspect, read_pod, shortfall, stops

SOLR = container(["solr", "stop"], env=[{"name": "SOLR_STOP_WAIT", "value": "20"}])


def planned(*containers, grace=30, spec=None, **settings):
    settings = {key.replace("_", "-"): value for key, value in settings.items()}
    pod = pods.pod(*containers, settings={"enabled": "true"} | settings, grace=grace, **spec or {})
    return mutate(pod)[1]


def found_as_it_stands(pod):
    findings = assess(read_pod(pod), Config(), Namespace("shop")).current_findings
    return sorted(finding.id for finding in findings)


def as_it_stands(pod):
    return inspect(read_pod(pod), Config(), Namespace("shop"))


@pytest.mark.parametrize(
    ("granted", "times", "lost"),
    [
        (40, (10, 30, 40), None),
        (33, (10, 30, 33), "the app has 3s to exit, of the 5s reserved"),
        (15, (10, 15, 17), "`solr stop` is cut short"),
        (0, (None, 1, 3), "`solr stop` never starts"),
    ],
)
def test_what_a_pod_gets_in_the_time_granted(granted, times, lost):
    plan = planned(SOLR).shutdown
    (stop,) = stops(plan, granted)
    assert ((stop.hook_start, stop.signal, stop.kill), shortfall(plan, granted)) == (times, lost)


def test_sidecars_are_signalled_last_to_first():
    sidecars = [container(name=name, restartPolicy="Always") for name in ("first", "second")]
    plan = planned(spec={"initContainers": sidecars}).shutdown
    assert [stop.signal for stop in stops(plan, 40)] == [10, 20, 15]
    assert shortfall(plan, 20) == "the sidecars run out of time to exit"


def test_short_budgets_say_what_becomes_of_the_hook():
    probe = {"livenessProbe": {"terminationGracePeriodSeconds": 8}}
    plan = planned(SOLR | probe, grace=45, delay="20", node_budget="15", grace_policy="warn")
    assert "grants 28s of the 45s needed, so `solr stop` is cut short" in message(
        plan, "probe-grace"
    )
    assert "grants 15s of the 45s needed, so `solr stop` never starts" in message(
        plan, "node-budget"
    )


def test_a_refusal_gives_the_sum_and_the_cure():
    assert message(planned(SOLR, grace_policy="deny"), "over-budget") == (
        "over-budget: container app: needs 35s (10s delay + 20s hook + 5s reserve) but the grace "
        "period is 30s; shorten the delay or hook, or use grace-policy extend"
    )


@pytest.mark.parametrize(("policy", "severity"), [("extend", "info"), ("fit", "warning")])
def test_an_unknown_hook_is_a_warning_when_the_delay_takes_from_it(policy, severity):
    findings = planned(container(["/stop.sh"]), grace_policy=policy).findings
    assert [f.severity for f in findings if f.id == "hook-time-unknown"] == [severity]


@pytest.mark.parametrize(
    ("hook", "grace", "found"),
    [
        (["sleep", "25"], 30, []),
        (["sleep", "28"], 30, ["reserve-short"]),
        (["sleep", "30"], 30, ["over-budget"]),
        (None, 1, []),
        (["/stop.sh"], 0, ["zero-grace"]),
    ],
)
def test_a_pod_that_has_not_opted_in_is_judged_as_it_stands(hook, grace, found):
    assert found_as_it_stands(pods.pod(container(hook), grace=grace)) == found


def severities(pod):
    findings = assess(read_pod(pod), Config(), Namespace("shop")).findings
    return {finding.id: finding.severity for finding in findings}


@pytest.mark.parametrize(
    ("command", "hook", "severity"),
    [
        (["gunicorn", "--graceful-timeout=60"], None, "warning"),
        (["gunicorn", "--graceful-timeout=25"], ["sleep", "10"], "warning"),
        (["gunicorn", "--graceful-timeout=20"], ["sleep", "10"], None),
        (["skipper"], None, "warning"),
    ],
)
def test_an_apps_own_drain_must_fit(command, hook, severity):
    assert severities(pods.pod(container(hook, command=command))).get("reserve-short") == severity


def test_so_must_a_meshs():
    pod = pods.pod()
    pod["metadata"]["annotations"] = {"proxy.istio.io/config": "terminationDrainDuration: 2m"}
    assert severities(pod) == {"reserve-short": "warning"}
    assert mutate(pod, enabled=True)[1].grace_after == 130


@pytest.mark.parametrize(
    ("script", "hook", "spec", "severity"),
    [
        ("server | tee log", None, {}, "warning"),
        ("server | tee log", ["sleep", "5"], {}, "warning"),
        ("server | tee log", ["/hook.sh"], {}, "info"),
        ("server | tee log", ["sh", "-c", "sleep 5; pkill server"], {}, None),
        ("server | tee log", None, {"restartPolicy": "Never"}, None),
        ("./migrate && server", None, {}, "info"),
        ("./migrate && exec server", None, {}, None),
        ("npm start", None, {}, "info"),
    ],
)
def test_a_command_that_keeps_the_signal(script, hook, spec, severity):
    pod = pods.pod(container(hook, command=["sh", "-c"], args=[script]), **spec)
    assert severities(pod).get("signal-lost") == severity


def test_a_get_that_envoy_refuses_is_a_broken_hook():
    hook = {"httpGet": {"path": "/healthcheck/fail", "port": 9901}}
    pod = pods.pod(container(hook, image="envoyproxy/envoy:v1.34.1"))
    assert severities(pod) == {"hook-broken": "warning"}


def test_in_a_crowded_pod_only_the_main_container_waits():
    crowd = [container(name=f"c{n}", image="nginx:1.27") for n in range(32)]
    app = container(image="nginx:1.27", ports=[{"containerPort": 80}])
    plan = planned(app, *crowd, max_delay="60", wait_for_connections="20")
    timings = {(c.timing.delay, c.timing.max_delay, c.timing.wait) for c in plan.containers}
    assert timings == {(10, 0, 20), (30, 0, 0)}
    assert "more than 32 containers" in message(plan, "delay-fixed")


def test_max_fills_no_more_than_every_sleep_program_takes():
    sidecar = container({"sleep": {"seconds": 30}}, "logs", restartPolicy="Always")
    plan = planned(grace=2**63 - 3, delay="max", spec={"initContainers": [sidecar]})
    assert plan.shutdown.delay == 365 * 24 * 3600


def test_a_managed_pod_whose_grace_period_was_lowered_is_over_budget():
    pod, _ = mutate(pods.pod(SOLR, settings={"enabled": "true"}))
    assert found_as_it_stands(pod) == []
    pod["spec"]["terminationGracePeriodSeconds"] = 32
    assert found_as_it_stands(pod) == ["over-budget"]


@pytest.mark.parametrize("hook", [["/bin/sleep", "20"], ["sh", "-c", "sleep 20; app stop"]])
def test_no_delay_is_claimed_through_a_program_that_the_image_lacks(hook):
    images = ["gcr.io/distroless/static:nonroot", "example.test/unknown"]
    delays = [as_it_stands(pods.pod(container(hook, image=image))).delay for image in images]
    assert delays == [0, 20]


def test_a_mesh_proxy_whose_hook_shows_no_time_only_may_stop_early():
    plan = planned(container(), container(["pilot-agent", "wait"], "istio-proxy", args=["proxy"]))
    assert [f.severity for f in plan.findings if f.id == "stops-early"] == ["info"]
