import time
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from tests.unit.cluster.scripted import kubeconfig, scripted_server
from webhook.cluster import client, reading
from webhook.cluster.client import Cluster


@pytest.fixture(autouse=True)
def _no_cluster_of_the_users(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("KUBERC", "KUBECTL_KUBERC"):
        monkeypatch.delenv(name, raising=False)
    for name in ("KUBECONFIG", "KUBERNETES_SERVICE_HOST", "HTTPS_PROXY", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.lower(), raising=False)


@pytest.fixture
def pauses(monkeypatch):
    """The pauses between attempts, which are recorded instead of slept."""
    pauses = []
    clock = SimpleNamespace(sleep=pauses.append, monotonic=time.monotonic)
    for module in (client, reading):
        monkeypatch.setattr(module, "time", clock)
    return pauses


@pytest.fixture
def later(monkeypatch):
    """later(seconds) moves the wall clock on."""

    def move(seconds):
        clock = time.time
        monkeypatch.setattr(time, "time", lambda: clock() + seconds)

    return move


@pytest.fixture
def server(tmp_path):
    with scripted_server(tmp_path) as server:
        yield server


@pytest.fixture
def connect(server, tmp_path, pauses):
    """connect(user, **cluster) writes a kubeconfig for the server, and connects with it."""
    with ExitStack() as cleanup:

        def make(user=None, **cluster):
            path = kubeconfig(tmp_path / "config", server.server_port, user=user, **cluster)
            return cleanup.enter_context(Cluster.connect(path))

        yield make


@pytest.fixture
def cluster(connect):
    return connect()
