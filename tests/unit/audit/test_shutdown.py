import msgspec
import pytest

from webhook.kube.node_shutdown import SYSTEM_CRITICAL, seconds_for, shutdown_groups
from webhook.kube.objects import KubeletConfig

BY_PRIORITY = {
    "shutdownGracePeriodByPodPriority": [
        {"priority": 1000, "shutdownGracePeriodSeconds": 120},
        {"priority": 10, "shutdownGracePeriodSeconds": 60},
    ]
}


def groups(config):
    return shutdown_groups(msgspec.convert(config, KubeletConfig))


@pytest.mark.parametrize(
    ("total", "critical", "granted"),
    [
        ("30s", "10s", (20, 10)),
        ("1h2m3s", "0s", (3723, 0)),
        ("30s", "30s", (0, 30)),
        ("10.5s", "1.75s", (8, 1)),
        ("30s", "500ms", (29, 0)),
    ],
)
def test_two_durations_make_two_groups(total, critical, granted):
    found = groups({"shutdownGracePeriod": total, "shutdownGracePeriodCriticalPods": critical})
    assert (seconds_for(SYSTEM_CRITICAL - 1, found), seconds_for(SYSTEM_CRITICAL, found)) == granted


@pytest.mark.parametrize(("priority", "seconds"), [(-5, 60), (10, 60), (999, 60), (1000, 120)])
def test_a_pod_joins_the_highest_group_that_is_not_above_it(priority, seconds):
    assert seconds_for(priority, groups(BY_PRIORITY)) == seconds


@pytest.mark.parametrize(
    "config",
    [
        {},
        {"shutdownGracePeriod": "0s", "shutdownGracePeriodCriticalPods": "0s"},
        {"shutdownGracePeriod": "30s", "featureGates": {"GracefulNodeShutdown": False}},
        BY_PRIORITY | {"featureGates": {"GracefulNodeShutdownBasedOnPodPriority": False}},
    ],
)
def test_no_graceful_shutdown(config):
    assert groups(config) == ()
