"""What a kubelet grants its pods when the node shuts down, by the kubelet's own rules."""

import re
from typing import NamedTuple

from webhook.kube.objects import KubeletConfig, PriorityPeriod

Groups = tuple[PriorityPeriod, ...]

SYSTEM_CRITICAL = 2_000_000_000
_SECONDS = {"h": 3600, "m": 60, "s": 1, "ms": 0.001}
_DURATION_PART = re.compile(r"(\d+(?:\.\d+)?)(h|ms|m|s)")  # as Go prints them: 1h2m3.5s, 500ms


class Kubelet(NamedTuple):
    groups: Groups | None = None  # None if its configuration could not be read
    too_old: str | None = None  # its version, if it skips a native sleep


def shutdown_groups(config: KubeletConfig) -> Groups:
    """The priority groups, lowest first. There are none without graceful node shutdown."""
    gates = config.feature_gates
    if not gates.get("GracefulNodeShutdown", True):
        return ()
    groups = config.shutdown_grace_period_by_pod_priority
    if groups and gates.get("GracefulNodeShutdownBasedOnPodPriority", True):
        return tuple(sorted(groups, key=lambda group: group.priority))
    total = _seconds(config.shutdown_grace_period)
    critical = _seconds(config.shutdown_grace_period_critical_pods)
    if not 0 <= critical <= total or not total:
        return ()
    return PriorityPeriod(0, int(total - critical)), PriorityPeriod(SYSTEM_CRITICAL, int(critical))


def seconds_for(priority: int, groups: Groups) -> int:
    """A pod joins the highest group that is not above it, or failing that the lowest."""
    group = next((g for g in reversed(groups) if g.priority <= priority), groups[0])
    return group.shutdown_grace_period_seconds


def _seconds(duration: str) -> float:
    return sum(float(count) * _SECONDS[unit] for count, unit in _DURATION_PART.findall(duration))
