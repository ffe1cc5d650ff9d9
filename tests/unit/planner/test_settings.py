import json

import pytest

from tests.support import pods
from tests.support.planner import grace_of, ids, message, mutate, summary
from tests.support.pods import container
from webhook.planner.settings import values

GATE = {"allowAnnotationCommands": True}


def settings_of(pod, config=None, **where):
    return [planned.settings for planned in mutate(pod, config, **where)[1].containers]


@pytest.mark.parametrize(
    ("text", "seconds"),
    {
        "30": 30, "30s": 30, " 1M30S ": 90, "1m 30s": 90, "1.5m": 90, "500ms": 1, "0": 0, "010": 10,
        "2h": 7200, ".5": 1, "0.1m": 6, "1001MS": 2, "8760h": values.MAX_SECONDS,
    }.items(),
)  # fmt: skip
def test_durations_round_up_to_whole_seconds(text, seconds):
    assert values.duration(text) == seconds


@pytest.mark.parametrize(
    "text", ["", "-1", "1e3", "nan", "inf", "1d", "s", "1m30", "\u0661", "1_0", "8761h", "9" * 5000]
)
def test_other_durations_are_refused(text):
    with pytest.raises(ValueError, match="a duration such as"):
        values.duration(text)


@pytest.mark.parametrize(
    ("text", "command"),
    [
        ('["app", "a b"]', ("app", "a b")),
        ('[ "app" ]', ("app",)),
        ("[ -f x ] && app", "[ -f x ] && app"),
        ('[ "$A" = b ] && app', '[ "$A" = b ] && app'),
        ("[[ -f x ]]", "[[ -f x ]]"),
    ],
)
def test_a_command_is_an_array_or_shell_text(text, command):
    assert values.command(text) == command


@pytest.mark.parametrize(
    "text", [" ", "[]", '["app",]', "['app']", "[app, stop]", '["a", 1]', '[""]', '["\\u0000"]']
)
def test_a_broken_array_is_not_run_as_shell_text(text):
    with pytest.raises(ValueError, match="JSON array"):
        values.command(text)


@pytest.mark.parametrize(
    ("key", "value", "accepted"),
    [
        ("delay", "10; reboot", "max, or a duration"),
        ("order", "first", "delay-first, hook-first"),
        ("enabled", "maybe", "true or false"),
        ("profile", "aws-elb", "such as aws-"),
        ("containers", "app,ap", "names from: app"),
    ],
)
def test_a_bad_value_is_named_and_changes_no_spec(key, value, accepted):
    pod = pods.pod(settings={key: value})
    stored, plan = mutate(pod)
    assert stored["spec"] == pod["spec"] and "labels" not in stored["metadata"]
    warning = message(plan, "invalid-setting")
    assert f'lameduck.io/{key} is "{value}"' in warning and accepted in warning


def test_a_hostile_value_gives_a_short_printable_warning():
    warning = message(mutate(pods.pod(settings={"delay": "\x1b[2J\n" * 999}))[1], "invalid-setting")
    assert warning.isprintable() and warning.endswith("up to a year")


def test_a_command_annotation_names_its_gate():
    plan = mutate(pods.pod(settings={"command.app": "reboot"}))[1]
    assert "allowAnnotationCommands" in message(plan, "invalid-setting")


def test_a_whole_pod_setting_takes_no_container():
    assert ids(mutate(pods.pod(settings={"grace-policy.app": "fit"}))[1]) == ["invalid-setting"]


def test_a_typo_alone_opts_nothing_in_but_is_reported():
    plan = mutate(pods.pod(settings={"Dealy": "5s"}))[1]
    assert plan.patch == () and "did you mean delay?" in message(plan, "unknown-setting")


def test_a_setting_for_an_absent_container_is_reported():
    plan = mutate(pods.pod(settings={"delay.web": "5s"}))[1]
    assert "delay.web names none of: app" in message(plan, "unknown-setting")


def test_many_typos_do_not_hide_a_bad_value_or_an_opt_out():
    typos = {f"typo{n}": "x" for n in range(500)}
    plan = mutate(pods.pod(settings=typos | {"delay": "soon"}))[1]
    assert plan.outcome == "invalid-setting" and len(plan.findings) < 20
    assert mutate(pods.pod(settings=typos | {"delay": "soon", "enabled": "no"}))[1].findings == ()


@pytest.mark.parametrize(
    ("settings", "rule", "label", "planned"),
    [
        ({}, None, None, False),
        ({"status": "{}"}, None, None, False),
        ({"reserve": "1"}, None, None, True),
        ({}, None, True, True),
        ({}, {"enabled": True}, None, True),
        ({}, {"delay": 5}, None, False),
        ({}, {"enabled": False}, True, False),
        ({"delay": "5"}, {"enabled": False}, None, True),
        ({"enabled": "Off", "delay": "5"}, {"enabled": True}, True, False),
        ({"enabled": "true"}, {"enabled": True}, False, False),
    ],
)
def test_opting_in_and_out(settings, rule, label, planned):
    config = {"rules": [{"settings": rule}]} if rule else {}
    stored, _ = mutate(pods.pod(settings=settings), config, enabled=label)
    assert ("lifecycle" in stored["spec"]["containers"][0]) == planned


def test_precedence_and_where_each_value_came_from():
    config = {
        "defaults": {"delay": 1, "reserve": 1, "hook-time": 1, "node-budget": 100},
        "profiles": {"slow": {"reserve": 20, "hook-time": 20}},
        "rules": [
            {"namespaces": ["other"], "settings": {"delay": 99}},
            {
                "matchLabels": {"app": "a"},
                "settings": {"delay.app": 2, "reserve": 2, "shell": "image"},
            },
            {"settings": {"order": "hook-first"}},
        ],
    }
    pod = pods.pod(
        settings={"delay": "3", "profile": "slow", "hook-time": "3"}, labels={"app": "a"}
    )
    (found,) = settings_of(pod, config)
    assert (found.delay, found.reserve, found.hook_time, found.order) == (3, 20, 3, "delay-first")
    assert found.sources == {
        "delay": "annotation",
        "hook-time": "annotation",
        "profile": "annotation",
        "reserve": "profile slow",
        "shell": "rule 2",
        "node-budget": "defaults",
    }


def test_among_profiles_the_longest_delay_and_the_smallest_budget_win():
    pod = pods.pod(settings={"profile": "aws-nlb, aws-alb, gke-spot, aws-spot, solr, Varnish"})
    (found,) = settings_of(pod)
    assert (found.delay, found.node_budget, found.order) == (180, 15, "hook-first")


def test_a_bare_command_means_the_main_container():
    pod = pods.pod(container(), container(name="web"), settings={"before": "a", "hook-time": "9"})
    pod["metadata"]["annotations"]["kubectl.kubernetes.io/default-container"] = "web"
    assert [(s.before, s.hook_time) for s in settings_of(pod, GATE)] == [((), None), (("a",), 9)]


def test_a_profile_for_one_container_aims_its_commands_there_and_not_its_policy():
    config = {"profiles": {"edge": {"before": "a", "grace-policy": "deny"}}}
    pod = pods.pod(container(), container(name="web"), settings={"profile.web": "edge"})
    found = settings_of(pod, config)
    assert [(s.before, s.grace_policy) for s in found] == [((), "extend"), (("a",), "extend")]


def test_a_mirror_pod_is_left_alone():
    pod = pods.pod(settings={"delay": "5"})
    pod["metadata"]["annotations"]["kubernetes.io/config.mirror"] = "1"
    assert mutate(pod)[1].patch == ()


def test_status_never_takes_the_annotations_past_their_limit():
    pod = pods.pod(settings={"delay": "5"})
    pod["metadata"]["annotations"]["notes"] = "\u00e9" * (128 * 1024 - 30)
    stored, plan = mutate(pod)
    assert stored == pod and ids(plan) == ["annotations-full"]


@pytest.mark.parametrize("labels", [None, {"app": "web"}])
def test_only_a_pod_under_deny_is_labelled_for_validation(labels):
    label, deny = "lameduck.io/validate", {"defaults": {"grace-policy": "deny"}}
    strict, _ = mutate(pods.pod(container(), settings={"delay": "5s"}, labels=labels), deny)
    assert strict["metadata"]["labels"][label] == "true"
    assert mutate(strict, deny)[1].patch == ()
    lenient, _ = mutate(strict)
    assert lenient["metadata"]["labels"] == (labels or {}) | {"lameduck.io/managed": "true"}


def test_status_and_label():
    stored, _ = mutate(pods.pod(container(["sleep", "4"]), settings={"enabled": "true"}))
    assert summary(pods.pod(), stored) == ["sleep 10"] and grace_of(stored) == 36
    assert stored["metadata"]["labels"] == {"lameduck.io/managed": "true"}
    record = {"action": "sleep", "delay": 10, "seconds": 10, "authored": 4}
    assert json.loads(stored["metadata"]["annotations"]["lameduck.io/status"]) == {
        "version": 1,
        "grace": {"before": 30, "after": 36},
        "containers": {"app": record | {"replaced": {"exec": {"command": ["sleep", "4"]}}}},
        "findings": ["grace-extended"],
    }
