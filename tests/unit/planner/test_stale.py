"""A running pod is stale only if a restart would make it safer."""

import json
from random import Random

import pytest

from tests import fixtures
from tests.support import pods
from tests.support.generate import THOROUGH, any_config, any_pod
from tests.support.planner import mutate
from tests.support.pods import container
from tests.support.shells import CONFIG
from webhook.config import read_config
from webhook.planner import Namespace, assess, read_pod

APP = container(["sh", "-c", "app announce"], ports=[{"containerPort": 80}])


def why_stale(pod, config):
    return assess(read_pod(pod), read_config(config), Namespace("shop")).stale


def after_a_change(was, now, *containers):
    pod = pods.pod(*containers or [APP], settings={"enabled": "true"})
    return why_stale(mutate(pod, {"defaults": was})[0], {"defaults": now})


@pytest.mark.parametrize(
    ("weaker", "safer", "reason"),
    [
        ({}, {"delay": 20}, "has a delay of 10s, where the settings now give 20s"),
        ({}, {"max-delay": 60}, "has a fixed delay"),
        ({"max-delay": 30}, {"max-delay": 60}, "has a max-delay of 30s"),
        ({}, {"wait-for-connections": 30}, "has a wait of 0s"),
        ({}, {"before": "touch /tmp/x"}, "lacks the commands"),
        ({}, {"reserve": 60}, "has a grace period of 40s"),
        ({"grace-policy": "fit"}, {}, "has a grace period of 30s"),
    ],
)
def test_only_a_change_towards_safety_counts(weaker, safer, reason):
    assert reason in after_a_change(weaker, safer)
    assert after_a_change(safer, weaker) is None


def test_a_shorter_delay_counts_if_it_lets_the_hook_start_on_a_spot_node():
    assert "never starts" in after_a_change({"delay": 70}, {"delay": 70, "node-budget": 15})


def test_so_does_an_order_that_is_mended():
    logs = container(["sleep", "5"], "logs")
    assert "out of order" in after_a_change({"delay.logs": 10}, {}, container(), logs)


def test_a_wrapper_of_an_earlier_release_is_stale_only_if_it_does_harm():
    stored = json.loads((fixtures.FOLDER / "stored-pods.json").read_text())
    assert [each["name"] for each in stored if why_stale(each["pod"], CONFIG)] == [
        "hook-first and a wait",
        "errexit with a wait",
        "a shell that the image lacks",
    ]


def test_no_pod_is_stale_under_the_config_that_it_was_planned_with():
    for seed in range(600 * THOROUGH):
        random = Random(seed)
        pod, config = any_pod(random), any_config(random)
        if "'lameduck'" not in str(pod):
            assert why_stale(mutate(pod, config)[0], config) is None, seed
