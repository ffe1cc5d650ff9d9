"""A model of how a kubelet stops a pod. It goes by the spec alone, and imports nothing of ours.

It knows the hooks that `sleep` and `act`, and it reads a wrapper's steps from its first line.
"""

import re
from typing import NamedTuple


class Life(NamedTuple):
    """Seconds after the deletion."""

    acts: int | None  # when its hook does something other than sleep, if it gets to that
    signal: int


class Traffic(NamedTuple):
    arrives_until: int
    open_until: dict[int, int]  # by port


def lives(pod, traffic, granted=None):
    """By container. A native sidecar's signal waits for the others, so it is left out as None."""
    spec = pod["spec"]
    granted = granted or spec["terminationGracePeriodSeconds"]
    found = {}
    for container in spec["containers"] + spec.get("initContainers", []):
        acts, ends = _run(container.get("lifecycle", {}).get("preStop"), traffic)
        signal = min(ends, granted) if container in spec["containers"] else None
        found[container["name"]] = Life(None if acts is None or acts >= granted else acts, signal)
    return found


def _run(hook, traffic):
    """When it acts, and when it is over."""
    if not hook:
        return None, 0
    if "sleep" in hook:
        return None, hook["sleep"]["seconds"]
    if "httpGet" in hook:
        return 0, 0
    argv = hook["exec"]["command"]
    return _run_wrapper(argv, traffic) if "lameduck" in argv else _run_command(" ".join(argv))


def _run_command(text):
    acts, now = None, 0
    for seconds in re.findall(r"sleep (\d+)|/act", text):
        now += int(seconds or 0)
        acts = acts if seconds else now
    return acts, now


def _run_wrapper(argv, traffic):
    mark = argv.index("lameduck")
    steps = dict(re.findall(r" ([a-z-]+)=?([\d,]*)", argv[mark - 1].splitlines()[0]))
    acts, takes = _run_command(" ".join(word for word in argv[mark:] if "\n" not in word))
    now = int(steps.get("pause", 0))
    if "max-delay" in steps:
        least, limit = map(int, steps["max-delay"].split(","))
        now = min(max(least, traffic.arrives_until), limit)
    if "hook-first" in steps:
        now, takes = max(now, takes), 0
    if "wait" in steps:
        watched = (end for port, end in traffic.open_until.items() if f"{port:04X}" in str(argv))
        now = min(max([now, *watched]), now + int(steps["wait"]))
    now += int(steps.get("hold", 0))
    if acts is not None and "hook-first" not in steps:
        acts += now
    return acts, now + takes
