"""When the canary's pods are deleted. tests/e2e/install shows the lag that this provokes."""

import math
from threading import Event
from types import SimpleNamespace

import pytest

from tests.support.rollouts import drill_plan, drill_request
from webhook.drill import canary as worst_lag
from webhook.drill import waiting
from webhook.drill.lives import PodLife


class Deployment:
    """Four pods, and a clock that only sleeping moves. A new pod answers after `first_answer`."""

    def __init__(self, first_answer):
        self.now, self.first_answer = 0.0, first_answer
        self.reached = set()
        self.lives = []
        self.scale(4)
        self.now = 100.0

    def pods(self):
        return list(self.lives)

    def scale(self, replicas):
        running = [pod for pod in self.lives if pod.deleted is None]
        for pod in running[replicas:]:
            pod.deleted = self.now
        for _ in range(replicas - len(running)):
            name = f"canary-{len(self.lives)}"
            self.lives.append(PodLife(name, name, created=self.now, delay=0, probed=True))

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds
        for pod in self.lives:
            if pod.deleted is not None and self.now >= pod.deleted + 3:
                pod.ended = pod.deleted + 3
            elif self.now >= pod.created + self.first_answer:
                self.reached.add(pod)


@pytest.fixture
def provoke(monkeypatch):
    def run(first_answer, timeout=math.inf):
        canary = Deployment(first_answer)
        for module in (waiting, worst_lag):
            monkeypatch.setattr(module, "time", canary)
        waiter = waiting.Waiter(drill_request(), Event(), lambda *_: None)
        monkeypatch.setattr(worst_lag, "scale", lambda *given: canary.scale(given[-1]))
        fast, slow = SimpleNamespace(reached=canary.lives), SimpleNamespace(reached=canary.reached)
        rounds = worst_lag.Canary(None, drill_plan(), None, waiter)
        in_time = rounds.provoke_worst_lag(canary.pods, [fast, slow], canary.now + timeout)
        return SimpleNamespace(
            in_time=in_time,
            ages=[pod.deleted - pod.created for pod in canary.lives[4:]],
            left=sum(pod.deleted is None for pod in canary.lives),
        )

    return run


def test_each_added_pod_is_deleted_just_after_its_first_answer_to_the_slowest_node(provoke):
    run = provoke(first_answer=2.3)
    assert (run.in_time, run.left) == (True, 1)
    assert run.ages == pytest.approx([2.3] * 3, abs=0.05)


def test_a_pod_that_gets_no_request_in_a_minute_ends_the_rounds(provoke):
    run = provoke(first_answer=90)
    assert (run.in_time, run.left) == (True, 1)
    assert run.ages == pytest.approx([60], abs=0.05)


def test_the_drills_timeout_ends_a_round(provoke):
    run = provoke(first_answer=90, timeout=10)
    assert not run.in_time
    assert run.ages == pytest.approx([10], abs=0.05)
