"""The parts of a run that need no cluster: the pods' lives, and the canary."""

import json
import threading
import time
import urllib.request

import msgspec

from tests.support import shutdowns
from tests.support.rollouts import drill_plan
from webhook.cluster.watching import Update, UpdateKind
from webhook.drill.canary_server import CanaryServer
from webhook.drill.lives import Lives
from webhook.drill.load import USER_AGENT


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
