"""The promises that hold for any pod and settings."""

import copy
from random import Random

import pytest

from tests.support.generate import THOROUGH, any_config, any_container, any_pod, any_settings
from tests.support.planner import grace_of, hook_of, mutate, stopped
from webhook.planner import Config, Namespace, inspect, read_pod
from webhook.planner.hooks import toolbox, wrapper
from webhook.planner.hooks.http import POD_IP

SEEDS = range(1500 * THOROUGH)


class Case:
    def __init__(self, seed):
        self.seed, self.random = seed, Random(seed)
        self.pod, self.config = any_pod(self.random), any_config(self.random)
        self.stored, self.plan = mutate(self.pod, self.config)  # raises unless the patch applies

    def __repr__(self):
        return f"Case({self.seed})"

    def containers(self):
        """(before, after, plan) for each container of a pod that was planned."""
        if self.plan.outcome != "planned":
            return []
        return zip(stopped(self.pod), stopped(self.stored), self.plan.containers, strict=True)


@pytest.fixture(scope="module")
def cases():
    return [Case(seed) for seed in SEEDS]


def without_ours(value, key=None):
    """What is left when our fields go. Null, empty and absent are the same to the API server."""
    if isinstance(value, list):
        ours = [toolbox.NAME, POD_IP]
        return [
            without_ours(v) for v in value if not (isinstance(v, dict) and v.get("name") in ours)
        ]
    if not isinstance(value, dict):
        return value
    ours = ["preStop", "lameduck.io/status", "lameduck.io/managed", "lameduck.io/validate"]
    ours += ["terminationGracePeriodSeconds"] * (key in ("spec", "livenessProbe"))
    kept = {k: without_ours(v, k) for k, v in value.items() if k not in ours}
    return {k: v for k, v in kept.items() if v not in (None, [], {})}


def assert_valid(pod, case):
    spec = pod["spec"]
    assert 0 <= grace_of(pod) < 2**63, case
    inits = [c["name"] for c in spec.get("initContainers") or []]
    volumes = [volume["name"] for volume in spec.get("volumes") or []]
    copied = [volume["name"] for volume in spec.get("volumes") or [] if "emptyDir" in volume]
    assert inits.count(toolbox.NAME) == copied.count(toolbox.NAME), case
    assert volumes.count(toolbox.NAME) <= 1, case
    busybox = toolbox.BUSYBOX if toolbox.NAME in inits else toolbox.MOUNTED_BUSYBOX
    for container in stopped(pod):
        hook = hook_of(container)
        assert hook is None or len(hook) == 1, case
        assert (hook or {}).get("sleep", {"seconds": 0})["seconds"] <= grace_of(pod), case
        mounts = container.get("volumeMounts") or []
        assert len({mount["mountPath"] for mount in mounts}) == len(mounts), case
        uses = busybox in (hook or {}).get("exec", {}).get("command", [])
        assert (toolbox.MOUNT in mounts) == uses <= (toolbox.NAME in volumes), case


def test_the_cases_reach_every_outcome_and_action(cases):
    assert len({case.plan.outcome for case in cases}) == 5
    assert len({c.action for case in cases for c in case.plan.containers}) == 3
    assert len({f.id for case in cases for f in case.plan.findings}) >= 14


def test_the_patch_leaves_a_valid_pod(cases):
    for case in cases:
        assert_valid(case.stored, case)
        for before, after, _ in case.containers():
            if hook_of(after) != hook_of(before) and "sleep" in (hook_of(after) or {}):
                assert hook_of(after)["sleep"]["seconds"] >= 1, case


def test_only_a_chosen_deny_refuses(cases):
    for case in cases:
        if case.plan.outcome == "denied":
            assert "deny" in str(case.pod) + str(case.config), case


def test_a_second_pass_is_empty(cases):
    for case in cases:
        assert mutate(case.stored, case.config)[1].patch == (), case


def test_only_our_fields_change(cases):
    for case in cases:
        assert without_ours(case.stored) == without_ours(case.pod), case
        assert grace_of(case.stored) >= grace_of(case.pod), case
        if case.plan.outcome != "planned":
            assert case.stored["spec"] == case.pod["spec"], case


def test_a_hook_keeps_its_argv_and_none_of_it_becomes_shell_text(cases):
    for case in cases:
        for before, after, plan in case.containers():
            argv = (hook_of(before) or {}).get("exec", {}).get("command")
            if not argv or plan.settings.command or "lameduck" in argv:
                continue
            if plan.action == "sleep":
                assert "sleep" in " ".join(argv), case
                continue
            wrapped = hook_of(after)["exec"]["command"]
            assert wrapped[-len(argv) :] == argv, case
            if wrapper.parse(tuple(wrapped)):
                script = wrapped[wrapped.index("-c") + 1]
                assert not any(
                    " " in word and word in script for word in argv if "sleep" not in word
                )


def test_the_delay_takes_no_time_from_the_hook_unless_the_policy_says_so(cases):
    for case in cases:
        need = case.plan.shutdown.need if case.plan.shutdown else 0
        capped = "maxExtension" in case.config or "max-grace" in str(case.pod) + str(case.config)
        fills = any(plan.settings.delay == "max" for plan in case.plan.containers)
        limited = capped or grace_of(case.pod) > 600 or need > 900
        for before, _, plan in case.containers():
            settings = plan.settings
            if settings.grace_policy != "extend" or fills or limited:
                continue
            assert grace_of(case.stored) >= need, case
            if "lameduck" not in str([hook_of(c) for c in stopped(case.pod)]):
                rounding = "sleep" in str(hook_of(before))
                assert grace_of(case.stored) + rounding >= grace_of(case.pod) + plan.timing.added, (
                    case
                )


def test_a_lowered_grace_period_stays_and_leaves_a_valid_pod(cases):
    for case in cases:
        authored = [
            (hook_of(c) or {}).get("sleep", {}).get("seconds", 0) for c in stopped(case.pod)
        ]
        ours = case.plan.outcome == "planned" and case.plan.shutdown.managed
        if not ours or max(authored) >= grace_of(case.stored):
            continue
        pod = copy.deepcopy(case.stored)
        lowered = case.random.randrange(max(authored), min(grace_of(pod), 200))
        pod["spec"]["terminationGracePeriodSeconds"] = lowered
        again, plan = mutate(pod, case.config)
        if plan.outcome != "denied":
            assert grace_of(again) == lowered, case
            assert_valid(again, case)
            assert mutate(again, case.config)[1].patch == (), case


def test_changed_settings_replace_the_wrapper(cases):
    for case in cases:
        changed = copy.deepcopy(case.stored)
        annotations = changed.setdefault("metadata", {}).get("annotations") or {}
        kept = {key: value for key, value in annotations.items() if key.endswith("/status")}
        fresh = {f"lameduck.io/{key}": value for key, value in any_settings(case.random).items()}
        changed["metadata"]["annotations"] = kept | fresh
        again, _ = mutate(changed, case.config)

        assert_valid(again, case)
        assert grace_of(again) >= grace_of(changed), case
        assert mutate(again, case.config)[1].patch == (), case
        for first, last in zip(stopped(case.pod), stopped(again), strict=True):
            marks = [str(hook_of(c)).count("'lameduck'") for c in (first, last)]
            assert marks[1] <= max(1, marks[0]), case


def test_a_container_added_later_costs_no_more_than_one_that_was_there(cases):
    for case in cases:
        if "'lameduck'" in str(case.pod) or "max" in str(case.pod) + str(case.config):
            continue
        if case.plan.shutdown and case.plan.shutdown.main.facts.role:
            continue  # the late one would be the main container
        late = any_container(case.random, "late")
        late.pop("lifecycle", None)
        results = []
        for pod in (case.pod, case.stored):
            grown = copy.deepcopy(pod)
            grown["spec"]["containers"].append(late)
            results.append(grace_of(mutate(grown, case.config)[0]))
        assert results[1] == max(results[0], grace_of(case.stored)), case


def test_another_pods_status_never_changes_a_hook(cases):
    for case, other in zip(cases, cases[1:] + cases[:1], strict=True):
        status = (other.stored.get("metadata", {}).get("annotations") or {}).get(
            "lameduck.io/status"
        )
        if not status or case.plan.outcome != "planned" or "metadata" not in case.pod:
            continue
        forged = copy.deepcopy(case.pod)
        forged["metadata"].setdefault("annotations", {})["lameduck.io/status"] = status
        stored, plan = mutate(forged, case.config)
        assert_valid(stored, case)
        if plan.outcome != "planned":
            continue
        standing = inspect(read_pod(stored), Config(), Namespace("shop")).containers
        for before, planned, now in zip(stopped(forged), plan.containers, standing, strict=True):
            sleep = (hook_of(before) or {}).get("sleep")
            if sleep and not planned.settings.command:
                assert now.timing.delay >= sleep["seconds"], case
