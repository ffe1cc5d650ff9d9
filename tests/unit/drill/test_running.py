"""The parts of a run that need no cluster: the journal, the pods' lives, and the canary."""

import json
import math
import threading
import time
import urllib.request

import msgspec
import pytest

from tests.support import shutdowns
from tests.support.rollouts import drill_plan
from webhook.cluster.watching import Update, UpdateKind
from webhook.drill import journal as journal_module
from webhook.drill.canary_server import CanaryServer
from webhook.drill.journal import Journal
from webhook.drill.lives import Lives
from webhook.drill.load import USER_AGENT, ClientKind, Sample


@pytest.fixture
def arrive(monkeypatch):
    """arrive(journal, number, sent, ended, at): a sample of a clock 100 s behind ours."""

    def add(journal, number, sent, ended, at):
        with monkeypatch.context() as patch:
            patch.setattr(journal_module.time, "monotonic", lambda: 100 + at)
            journal.add(Sample(number, ClientKind.NEW, sent, ended))

    return add


def test_the_fastest_line_of_the_log_sets_the_clock_and_repeats_are_dropped(arrive):
    journal = Journal(max_time=5)
    arrive(journal, 0, 1, 2, at=9)
    arrive(journal, 1, 8, 9, at=9.25)
    arrive(journal, 1, 8, 9, at=12)
    assert [sample.sent for sample in journal.between(0, math.inf)] == [101.25, 108.25]


def test_a_request_in_flight_holds_the_journal_back_but_a_lost_line_does_not(arrive):
    journal = Journal(max_time=5)
    arrive(journal, 0, 1, 1, at=1)
    arrive(journal, 2, 3, 3, at=3)
    assert journal.complete_until == 101
    arrive(journal, 3, 20, 20, at=20)
    assert journal.complete_until == 114


def pod(name, ready=True):
    made = shutdowns.running(name=name)
    made["status"]["conditions"] = [{"type": "Ready", "status": str(ready)}]
    return made


def feed(lives, now, kind, manifest=None):
    raw = manifest and msgspec.Raw(json.dumps(manifest).encode())
    lives.update(Update(kind, raw), now)


def listed(lives, now, *pods):
    feed(lives, now, UpdateKind.LISTING)
    for each in pods:
        feed(lives, now, UpdateKind.LISTED, each)
    feed(lives, now, UpdateKind.SYNCED)


def test_a_life_has_the_first_sight_of_each_step():
    lives, old, other = Lives(drill_plan()), pod("web-abc-1"), pod("web-abc-9")
    other["metadata"]["ownerReferences"] = []
    listed(lives, 1, old, other, shutdowns.deleted(pod("web-abc-0")))
    feed(lives, 2, UpdateKind.CHANGED, pod("web-abc-2", ready=False))
    feed(lives, 3, UpdateKind.CHANGED, pod("web-abc-2"))
    for now, (_, state) in enumerate(shutdowns.shutdown_events(old, 10), start=4):
        feed(lives, now, UpdateKind.CHANGED, state)
    first, second = lives.pods()
    assert (first.created, first.delay, first.deleted, first.ended) == (None, 10, 4, 5)
    assert (second.created, second.first_ready, second.deleted) == (2, 3, None)
    assert lives.earlier == {"uid-of-web-abc-0"}

    listed(lives, 20)
    assert (first.ended, second.ended, lives.earlier) == (5, 20, set())


def test_the_canary_announces_its_stop_and_outlasts_a_drill_but_not_a_health_check():
    with CanaryServer("127.0.0.1", 0, "canary-1") as server:
        serving = threading.Thread(target=server.serve_until_drained, args=(1,))
        serving.start()

        def get(agent):
            url = f"http://127.0.0.1:{server.socket.getsockname()[1]}/any"
            request = urllib.request.Request(url, headers={"User-Agent": agent})
            with urllib.request.urlopen(request, timeout=5) as response:
                return response.read(), response.headers["Connection"]

        assert get(USER_AGENT) == (b"canary-1\n", None)
        server.stopping.set()
        for _ in range(15):
            time.sleep(0.1)
            assert get(USER_AGENT) == (b"canary-1\n", "close")
        last = server.last_request
        get("ELB-HealthChecker/2.0")
        assert server.last_request == last
        serving.join(10)
        assert not serving.is_alive()
