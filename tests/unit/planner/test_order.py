"""No pod stops worse than it did, as judged by a model of the kubelet."""

from itertools import permutations
from random import Random

import pytest

from tests.support import pods
from tests.support.generate import THOROUGH
from tests.support.kubelet import Traffic, lives
from tests.support.planner import grace_of, ids, mutate

OTHERS = ["logs", "agent", "cache", "daprd", "config-reloader", "cloud-sql-proxy", "linkerd-proxy"]
PORTS = dict(zip(["app", *OTHERS], range(0xBEA0, 0xBEA8), strict=True))
IDLE = Traffic(0, {})


def any_hook(random):
    first, second = (random.choice([0, 0, 1, 3, 5, 12, 20]) for _ in range(2))
    return random.choice(
        [
            *[None] * 3,
            {"sleep": {"seconds": first}},
            ["sleep", str(first)],
            *[["sh", "-c", f"sleep {first}; /act; sleep {second}"]] * 3,
            ["/act"],
            {"httpGet": {"path": "/act", "port": 80}},
        ]
    )


def any_settings(random):
    """None of these names a container or says `warn`, so none excuses any harm."""
    choices = {
        "delay": ["2", "15", "40", "max"],
        "max-delay": ["25", "90"],
        "wait-for-connections": ["8", "60"],
        "order": ["hook-first"],
        "grace-policy": ["fit"],
        "max-grace": ["70"],
        "node-budget": ["15", "30"],
        "reserve": ["1", "12"],
        "shell": ["image"],
    }
    found = {key: random.choice(each) for key, each in choices.items() if random.random() < 0.3}
    return {"enabled": "true"} | found


class Case:
    def __init__(self, seed):
        self.seed, random = seed, Random(seed)
        containers = [
            pods.container(any_hook(random), name)
            | ({"ports": [{"containerPort": PORTS[name]}]} if random.random() < 0.5 else {})
            for name in ["app", *random.sample(OTHERS, random.randint(1, 3))]
        ]
        sidecars = [containers.pop() | {"restartPolicy": "Always"}] if random.random() < 0.2 else []
        self.settings = any_settings(random)
        grace = random.choice([45, 60, 120])
        self.pod = pods.pod(
            *containers, settings=self.settings, grace=grace, initContainers=sidecars
        )
        self.config = {"toolboxImage": "busybox:musl"} if random.random() < 0.5 else {}
        self.stored, self.plan = mutate(self.pod, self.config)
        self.before = lives(self.pod, IDLE)
        # A mesh's hook may well wait until the app is idle, which the model can't show.
        for name in [f.container for f in self.plan.findings if f.id == "stops-early"]:
            if name == "linkerd-proxy":
                del self.before[name]
        if sidecars and sidecars[0]["name"] == "linkerd-proxy":
            del self.before["linkerd-proxy"]
        busy = [Traffic(1000, dict.fromkeys(PORTS.values(), 1000))]
        busy += [
            Traffic(random.randrange(100), {port: random.randrange(150) for port in PORTS.values()})
        ]
        self.afters = [lives(self.stored, traffic) for traffic in (IDLE, *busy)]

    def __repr__(self):
        return f"Case({self.seed})"


@pytest.fixture(scope="module")
def cases():
    return [Case(seed) for seed in range(1000 * THOROUGH)]


def test_what_one_container_did_before_anothers_signal_still_comes_first(cases):
    postponed = 0
    for case in cases:
        for one, other in permutations(case.before, 2):
            acted, signal = case.before[one].acts, case.before[other].signal
            if acted is None or signal is None or acted >= signal:
                continue
            for after in case.afters:
                assert after[one].acts is not None, (case, one)
                assert after[one].acts < after[other].signal, (case, one, other)
                postponed += after[one].acts >= signal
    assert postponed > 300


def test_what_outlasted_the_main_container_or_stopped_with_it_still_does(cases):
    waited = 0
    for case in cases:
        main = case.before["app"]
        for name, life in case.before.items():
            if life.signal is None or life.signal < main.signal:
                continue
            for after in case.afters:
                gap = after[name].signal - after["app"].signal
                assert gap > 0 or gap == 0 == life.signal - main.signal, (case, name)
                waited += name != "app" and after["app"] != case.afters[0]["app"]
    assert waited > 150


def test_nothing_comes_sooner_and_no_hook_is_lost(cases):
    for case in cases:
        for after in case.afters:
            for name, life in case.before.items():
                assert (after[name].signal or 0) >= (life.signal or 0), (case, name)
                assert (after[name].acts is None) == (life.acts is None), (case, name)


def test_a_hook_that_ran_at_a_nodes_shutdown_still_does(cases):
    kept = 0
    for case in cases:
        granted = int(case.settings.get("node-budget", 0))
        busy = Traffic(1000, dict.fromkeys(PORTS.values(), 1000))
        after = lives(case.stored, busy, granted)
        for name, life in lives(case.pod, IDLE, granted).items() if granted else ():
            assert (after[name].acts is None) == (life.acts is None), (case, name)
            kept += bool(after[name].acts)
    assert kept > 60


def test_the_plan_tells_how_long_the_main_container_serves(cases):
    for case in cases:
        idle, busy = (after["app"] for after in case.afters[:2])
        timing = case.plan.shutdown.main.timing
        assert (idle.signal, busy.signal) == (timing.signal, timing.sleeps + timing.added), case
        assert timing.max_delay <= int(case.settings.get("max-delay", 0)), case


def test_a_pod_gets_its_delay_or_a_warning_that_says_why_not(cases):
    delayed = 0
    for case in cases:
        asked = case.settings.get("delay", "10")
        if asked != "max" and case.plan.shutdown.delay < int(asked):
            causes = {"delay-shortened", "hook-not-wrapped", "over-budget", "stops-early"}
            assert causes & set(ids(case.plan)), case
        else:
            delayed += 1
    assert delayed > len(cases) * 0.6


def test_max_delay_holds_no_idle_pod_longer_than_the_delay_alone(cases):
    compared = 0
    for case in cases:
        if case.plan.shutdown.max_delay and "node-budget" not in case.settings:
            fixed = case.pod | {"metadata": {"annotations": {}}}
            fixed["metadata"]["annotations"] = case.pod["metadata"]["annotations"] | {
                "lameduck.io/max-delay": "off"
            }
            alone = lives(mutate(fixed, case.config)[0], IDLE)["app"]
            assert case.afters[0]["app"].signal <= alone.signal, case
            compared += 1
    assert compared > 30


def test_twice_is_once(cases):
    for case in cases:
        assert mutate(case.stored, case.config)[1].patch == (), case
        assert grace_of(case.stored) >= grace_of(case.pod), case
