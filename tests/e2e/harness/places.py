"""Where the harness keeps things, and how to run a command beyond the cluster's network."""

import ctypes
import os
import socket
import subprocess
from contextlib import ExitStack
from pathlib import Path

HARNESS = Path(__file__).parent
PROJECT = HARNESS.parents[2]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "lameduck"
SOLR_PREFIX = CACHE / "solr-9"
SERVERS_PREFIX = CACHE / "servers"  # nginx and Caddy
POSTGRES_PREFIX = CACHE / "postgres"
HAPROXY = CACHE / "haproxy"
VARNISH_ROOT = CACHE / "roots" / "varnish"
PYTHON_ROOT = CACHE / "roots" / "python"
NODE_NAME = "node"
NODE_IP = "10.200.0.1"
NODE_IPS = {NODE_NAME: NODE_IP, "node2": "10.200.2.1", "node3": "10.200.3.1"}
SWITCH = "switch"  # the network between the nodes, with no kube-proxy: a load balancer's place
SWITCH_IP = "10.202.0.254"
REGISTRY = "localhost:5000"  # on every node, over plain HTTP
CLONE_NEWNET = 0x40000000


def setting(name):
    """A value from the file "settings", which the scripts read too."""
    script = f'source "$0" && echo "${name}"'
    return subprocess.check_output(["bash", "-c", script, HARNESS / "settings"], text=True).strip()


def tools(version):
    """The folder with kubectl, helm and the servers of one Kubernetes version."""
    return CACHE / f"k8s-{version}" / "bin"


def node_folder(node):
    return Path(os.environ["E2E_STATE"], node)


def static_pods():
    """The folder whose manifests the kubelet runs as static pods."""
    return node_folder(NODE_NAME) / "static-pods"


def outside(*command):
    """The command, changed to run in the machine's own network, where packages can be fetched."""
    return ["nsenter", "--target", os.environ["E2E_OUTSIDE_PID"], "--net", "--", *command]


def on(place, *command):
    """The command, changed to run in the network of a node or of the SWITCH."""
    return ["nsenter", f"--net={_network(place)}", "--", *command]


def enter(place):
    """Move the calling thread to the network of a node or of the SWITCH."""
    with _network(place).open() as network:
        assert ctypes.CDLL(None).setns(network.fileno(), CLONE_NEWNET) == 0


def _network(place):
    return Path("/proc", os.environ["E2E_CLUSTER_PID"], "root/run/netns", place)


def ctr(node):
    """The start of a command for one node's containerd."""
    address = node_folder(node) / "fs/run/containerd/containerd.sock"
    return [Path(setting("CONTAINERD"), "ctr"), f"--address={address}"]


def free_ports(count):
    with ExitStack() as stack:
        listeners = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [listener.getsockname()[1] for listener in listeners]
