"""Watch against a small server on loopback."""

import threading

import pytest

from tests.support.cluster import named
from tests.support.shutdowns import CUT, END, watched_api
from webhook.cluster import watching
from webhook.cluster.client import Cluster, ClusterError
from webhook.cluster.watching import Watch
from webhook.kube.kinds import POD
from webhook.kube.objects import Named


@pytest.fixture
def api(monkeypatch):
    monkeypatch.setattr(watching, "FIRST_PAUSE", 0.001)
    with watched_api() as api:
        api.items["pods"] = [named("a")]
        yield api


@pytest.fixture
def watch(api, tmp_path):
    with Cluster.connect(api.write_kubeconfig(tmp_path / "config"), retries=0) as cluster:
        yield Watch(cluster, POD, Named, "shop", labels="app=web")


def take(updates, count):
    taken = (next(updates) for _ in range(count))
    return [f"{u.kind.name} {u.item.metadata.name}" if u.item else u.kind.name for u in taken]


@pytest.fixture
def updates(watch):
    updates = iter(watch)
    assert take(updates, 3) == ["LISTING", "LISTED a", "SYNCED"]
    return updates


def versions(api):
    return [query["resourceVersion"] for query in api.calls["watch", "pods"]]


def test_it_resumes_from_the_last_event_or_bookmark(api, updates):
    api.send(("ADDED", named("b")), END, ("BOOKMARK", {}), CUT, ("DELETED", named("a")))
    assert take(updates, 4) == ["CHANGED b", "INTERRUPTED", "RESUMED", "DELETED a"]
    assert versions(api) == ["100", "101", "102"]
    assert len(api.calls["list", "pods"]) == 1
    assert {query["labelSelector"] for query in api.calls["watch", "pods"]} == {"app=web"}


def test_it_lists_again_after_a_410_event(api, updates):
    api.items["pods"] = [named("b")]
    api.expire()
    assert take(updates, 3) == ["LISTING", "LISTED b", "SYNCED"]


def test_it_lists_again_after_a_410_status_until_a_list_succeeds(api, updates):
    api.refused = {("watch", "pods"): 410, ("list", "pods"): 500}
    api.send(END)
    assert take(updates, 2) == ["LISTING", "INTERRUPTED"]
    api.refused = {}
    assert take(updates, 4) == ["LISTING", "LISTED a", "SYNCED", "RESUMED"]


@pytest.mark.parametrize("verb", ["list", "watch"])
def test_a_missing_right_is_raised_before_the_watch_is_said_to_work(api, watch, verb):
    api.refused = {(verb, "pods"): 403}
    with pytest.raises(ClusterError, match=f"cannot {verb} pods"):
        take(iter(watch), 3)


def test_a_silent_connection_is_replaced(api, watch, monkeypatch):
    monkeypatch.setattr(watching, "SILENCE", 0.5)
    assert take(iter(watch), 5)[3:] == ["INTERRUPTED", "RESUMED"]


def test_another_thread_can_stop_it(watch, updates):
    threading.Timer(0.05, watch.stop).start()
    assert list(updates) == []
