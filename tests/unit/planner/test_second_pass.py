"""A pod that comes back: reinvoked, injected again, or with a forged status."""

import json

import pytest

from tests.support import pods
from tests.support.planner import annotate, argv_of, grace_of, hook_of, mutate, summary
from tests.support.pods import container
from webhook.planner import InvalidPodError

STATUS = "lameduck.io/status"
SOLR = ["solr", "stop"]
TOOLBOX = {"toolboxImage": "busybox:musl"}


def stored(*containers, config=None, **settings):
    return mutate(pods.pod(*containers, settings={"enabled": "true"} | settings), config)[0]


def test_a_longer_delay_replaces_the_wrapper_and_extends_by_the_difference():
    again, _ = mutate(annotate(stored(container(SOLR)), delay="25"))
    assert argv_of(again) == argv_of(stored(container(SOLR), delay="25"))
    assert grace_of(again) == 55


def test_a_shorter_delay_never_lowers_the_grace_period():
    again, _ = mutate(annotate(stored(container(SOLR)), delay="2"))
    assert argv_of(again)[2].endswith("sleep 2") and grace_of(again) == 40


def test_a_wrapper_takes_the_place_of_our_native_sleep():
    app = container(ports=[{"containerPort": 80}])
    again, _ = mutate(annotate(stored(app, shell="image"), wait_for_connections="5"))
    assert again["spec"] == stored(app, shell="image", **{"wait-for-connections": "5"})["spec"]


def test_a_container_added_since_extends_nothing():
    pod = stored(container())
    pod["spec"]["containers"].append(container(SOLR, name="late"))
    again, _ = mutate(pod)
    assert (summary(pod, again), grace_of(again)) == (["same", "/bin/sh delay-first 10"], 40)


def test_a_wrapper_without_its_status_is_not_paid_for_twice():
    pod = stored(container(SOLR))
    del pod["metadata"]["annotations"][STATUS]
    assert mutate(pod)[0]["spec"] == pod["spec"]


@pytest.mark.parametrize(("changed_to", "final"), [(100, 100), (35, 35), (20, 20)])
def test_another_webhook_changed_the_grace_period(changed_to, final):
    pod = stored(container(SOLR))
    pod["spec"]["terminationGracePeriodSeconds"] = changed_to
    assert grace_of(mutate(pod)[0]) == final


@pytest.mark.parametrize(
    ("lowered_to", "hook"), [(25, {"sleep": {"seconds": 20}}), (4, None), (0, None)]
)
def test_our_native_sleep_shrinks_to_a_lowered_grace_period(lowered_to, hook):
    pod = stored(container(), profile="gke-neg")
    pod["spec"]["terminationGracePeriodSeconds"] = lowered_to
    again, _ = mutate(pod)
    assert (hook_of(again["spec"]["containers"][0]), grace_of(again)) == (hook, lowered_to)
    if lowered_to:
        assert grace_of(mutate(annotate(again, delay="5m"))[0]) == lowered_to


def test_a_sleep_that_we_made_native_is_cut_to_a_lowered_grace_period():
    pod = stored(container(["sleep", "28"]))
    pod["spec"]["terminationGracePeriodSeconds"] = 25
    assert hook_of(mutate(pod)[0]["spec"]["containers"][0]) == {"sleep": {"seconds": 25}}


def test_a_late_container_follows_a_sleep_that_is_longer_than_todays_delay():
    pod = annotate(stored(container(), delay="60"), delay="10")
    pod["spec"]["containers"].append(container(["sh", "-c", "flush"], "agent"))
    assert summary(pod, mutate(pod)[0]) == ["same", "sh delay-first 60"]


def test_a_late_container_that_would_stop_first_takes_the_delay_off():
    pod = stored(container())
    pod["spec"]["containers"].append(container(["/db", "quit"], "db"))
    again, _ = mutate(pod)
    assert (hook_of(again["spec"]["containers"][0]), again["metadata"]["labels"]) == (None, {})
    assert mutate(again)[1].patch == ()


def test_our_sleep_comes_off_an_istio_override():
    pod = stored(container(), container(name="istio-proxy", args=["proxy"]))
    del pod["spec"]["containers"][1]["args"]
    assert hook_of(mutate(pod)[0]["spec"]["containers"][1]) is None


def test_a_wrapper_takes_in_a_longer_sleep_whole():
    pod = stored(container(ports=[{"containerPort": 80}]), delay="60", shell="image")
    again, _ = mutate(annotate(pod, delay="10", wait_for_connections="5"))
    assert argv_of(again)[-2:] == ["sleep", "60"]
    assert mutate(again)[1].patch == ()


def test_a_wrapper_that_is_the_only_proof_of_a_shell_stays():
    pod = stored(container(["/stop"]), container(name="logs"), shell="image")
    pod["metadata"]["annotations"]["lameduck.io/shell"] = "auto"
    again, _ = mutate(annotate(pod, delay="0"))
    assert "lameduck" in argv_of(again) and mutate(again)[1].patch == ()


@pytest.mark.parametrize("keeps_status", [True, False])
def test_a_probes_grace_period_grows_only_once(keeps_status):
    pod = stored(container(SOLR, livenessProbe={"terminationGracePeriodSeconds": 8}))
    if not keeps_status:
        del pod["metadata"]["annotations"][STATUS]
    (app,) = mutate(annotate(pod, delay="12"))[0]["spec"]["containers"]
    assert app["livenessProbe"]["terminationGracePeriodSeconds"] == 20


def test_a_command_added_to_a_proxy_that_has_our_sleep_settles_in_one_pass():
    config = TOOLBOX | {"allowAnnotationCommands": True}
    pod = stored(container(["sh", "-c", "sleep 20"]), container(name="cloud-sql-proxy"))
    pod["metadata"]["annotations"]["lameduck.io/before.cloud-sql-proxy"] = "touch /tmp/x"
    again, plan = mutate(pod, config)
    assert [each.timing.delay for each in plan.containers] == [20, 20]
    assert mutate(again, config)[1].patch == ()


@pytest.mark.parametrize("hook", [{"tcpSocket": {"port": 80}}, {"sleep": {"seconds": 0}}])
def test_a_hook_that_does_nothing_gets_the_wrapper_of_no_hook(hook):
    config = {"allowAnnotationCommands": True}
    settings = {"before": "touch /tmp/x", "order": "hook-first", "shell": "image"}
    env = [{"name": "SHELLOPTS", "value": "errexit"}]
    with_it, without = (
        stored(container(h, env=env), config=config, **settings) for h in (hook, None)
    )
    assert argv_of(with_it) == argv_of(without)


@pytest.mark.parametrize(
    "hook", [["/app", "quit"], {"httpGet": {"path": "/a?b", "port": 80, "scheme": "HTTP"}}]
)
def test_a_container_that_is_left_out_gets_its_hook_back_and_the_toolbox_goes(hook):
    pod = stored(container(hook), container(name="web"), config=TOOLBOX)
    spec = mutate(annotate(pod, containers="web"), TOOLBOX)[0]["spec"]
    assert {key: value for key, value in spec["containers"][0].items() if value} == container(hook)
    assert spec["initContainers"] == spec["volumes"] == []


@pytest.mark.parametrize(
    "settings",
    [
        {"delay": "1"},
        {"delay": "20", "wait-for-connections": "5", "grace-policy": "fit", "reserve": "29"},
    ],
)
def test_status_cannot_shorten_a_native_sleep(settings):
    app = container({"sleep": {"seconds": 20}}, ports=[{"containerPort": 80}])
    pod = pods.pod(app, settings=settings | {"shell": "image"})
    record = {"action": "sleep", "delay": 20, "seconds": 20}
    forged = {
        "version": 1,
        "grace": {"before": 1, "after": 30},
        "containers": {"app": record},
        "findings": [],
    }
    pod["metadata"]["annotations"][STATUS] = json.dumps(forged)
    assert hook_of(mutate(pod)[0]["spec"]["containers"][0]) == {"sleep": {"seconds": 20}}


@pytest.mark.parametrize(
    "status",
    [
        "",
        "{",
        "[" * 100_000,
        '{"version": 2}',
        '{"version":1,"grace":{"before":1,"after":5},"containers":{},"findings":[]}',
    ],
    ids=range(5),
)
def test_status_that_the_spec_does_not_bear_out_is_ignored(status):
    pod = pods.pod(container(SOLR), settings={"enabled": "true", "status": status})
    assert mutate(pod)[0] == stored(container(SOLR))


def test_a_forged_label_is_removed_from_a_pod_that_has_no_delay():
    pod = pods.pod(
        container(["/app"]), settings={"delay": "5"}, labels={"lameduck.io/managed": "true"}
    )
    assert mutate(pod)[0]["metadata"]["labels"] == {}


def test_a_mended_typo_leaves_the_status():
    pod = stored(container(SOLR), dealy="10")
    del pod["metadata"]["annotations"]["lameduck.io/dealy"]
    assert mutate(pod)[0] == stored(container(SOLR))


@pytest.mark.parametrize(
    ("containers", "field"),
    [
        ([container({})], "exactly one"),
        ([container({"exec": {"command": ["a"]}, "sleep": {"seconds": 1}})], "exactly one"),
        ([container({"exec": {}})], "command is empty"),
        ([container({"sleep": {"seconds": -1}})], "negative"),
        ([container(), container()], "containers.1.name"),
        ([container(["sleep", 5])], r"command\[1\]"),
    ],
)
def test_an_invalid_pod_is_named_as_such(containers, field):
    with pytest.raises(InvalidPodError, match=field):
        stored(*containers)
