"""Changes how often a node's kube-proxy may update its rules."""

import os
import signal
import subprocess
import urllib.request
from contextlib import contextmanager, suppress

from tests.e2e.harness import places
from tests.e2e.harness.waiting import wait_until

DEFAULT_PERIOD = 1  # kube-proxy's own


@contextmanager
def sync_period(node, seconds):
    """For as long as the block runs, the node's proxy updates at most once in that many seconds."""
    before = (places.node_folder(node) / "sync-period").read_text()
    try:
        _restart(node, seconds)
        yield
    finally:
        _restart(node, before)


@contextmanager
def stalled(node):
    """For as long as the block runs, the node's proxy learns of no change."""
    pid = _pid(node)
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


def last_sync(node):
    """When the node's proxy last updated its rules, as a Unix time; 0 if it has not."""
    url = f"http://{places.NODE_IPS[node]}:10249/metrics"
    with suppress(OSError), urllib.request.urlopen(url, timeout=5) as page:
        name = b"kubeproxy_sync_proxy_rules_last_timestamp_seconds"
        return max((float(line.split()[-1]) for line in page if line.startswith(name)), default=0)
    return 0


def _restart(node, seconds):
    (places.node_folder(node) / "sync-period").write_text(str(seconds))
    ended = _pid(node)
    os.kill(ended, signal.SIGKILL)
    wait_until(lambda: _pid(node) not in (None, ended) and last_sync(node), "kube-proxy to sync")


def _pid(node):
    in_this_cluster = ["--ns", os.environ["E2E_CLUSTER_PID"], "--nslist", "pid"]
    search = ["pgrep", *in_this_cluster, "--full", f"^kube-proxy --hostname-override={node} "]
    found = subprocess.run(search, capture_output=True, text=True).stdout
    return int(found) if found else None
